//! Keeping part of a tree: the subtree under the moves played, or its most visited nodes when memory runs out.

use std::cell::RefCell;

use lojfer_rules::Move;

use super::{Node, NodeId, State, Tree};

thread_local! {
    /// Shared by a thread's trees, of which there may be thousands.
    static SCRATCH: RefCell<Tree> = RefCell::new(Tree::new());
}

impl Tree {
    /// Makes the node that `moves` lead to the root, or empties the tree if that node was never expanded.
    pub(crate) fn advance(&mut self, moves: &[Move]) {
        let child = |id, mv: &Move| self.children(id).find(|(_, node)| node.mv == *mv).map(|(id, _)| self.resolve(id));
        let Some(root) = moves.iter().try_fold(NodeId::ROOT, child).filter(|&id| self[id].state == State::Expanded)
        else {
            return self.clear();
        };
        self.keep(root, 0);
        self.root_moves.clear();
        self.nodes[0].proof = 0;
        for node in self.nodes.iter_mut().filter(|node| node.state == State::Repeated) {
            *node = Node { sibling: node.sibling, ..Node::new(node.mv, node.prior) };
        }
    }

    /// Copies the tree into order, dropping the children of the least visited nodes until at most `bytes` are left.
    /// Those nodes keep their statistics.
    pub(crate) fn compact(&mut self, bytes: usize) {
        let moves: Vec<Move> = self.root_moves.iter().map(|&id| self[id].mv).collect();
        if self.bytes() <= bytes {
            self.keep(NodeId::ROOT, 0);
        }
        let mut min_visits = 4_u32;
        while self.bytes() > bytes && min_visits < u32::MAX {
            self.keep(NodeId::ROOT, min_visits);
            min_visits = min_visits.saturating_mul(2);
        }
        self.open_root(&moves);
    }

    /// Takes address space for growing to `bytes`, and for the copy. Only the part that is written takes memory.
    pub(crate) fn reserve(&mut self, bytes: usize) {
        fn make_room<T>(items: &mut Vec<T>, bytes: usize) {
            items.reserve_exact((bytes / size_of::<T>()).saturating_sub(items.len()));
        }
        SCRATCH.with_borrow_mut(|kept| {
            for tree in [self, kept] {
                make_room(&mut tree.nodes, bytes);
                make_room(&mut tree.edges, bytes);
            }
        });
    }

    /// Copies breadth first, which also lays siblings side by side, in their order.
    fn keep(&mut self, root: NodeId, min_visits: u32) {
        SCRATCH.with_borrow_mut(|kept| {
            kept.clear();
            kept.nodes[0] = Node { sibling: NodeId::ROOT, ..self[root] };
            // In a graph, each node's new place; the root's id stands for none.
            let mut places = vec![NodeId::ROOT; if self.is_graph { self.nodes.len() } else { 0 }];
            let mut index = 0;
            while let Some(&(mut node)) = kept.nodes.get(index) {
                if node.state == State::Expanded && index > 0 && node.visits < min_visits {
                    (node.state, node.child, node.untried) = (State::Valued, NodeId::ROOT, 0);
                } else if node.state == State::Linked {
                    let place = &mut places[node.edges as usize];
                    if *place == NodeId::ROOT {
                        *place = NodeId(kept.nodes.len() as u32);
                        kept.nodes.push(self.nodes[node.edges as usize]);
                    }
                    node.edges = place.0;
                } else if node.state == State::Expanded {
                    let untried = &self.edges[node.edges as usize..][..node.untried.into()];
                    node.edges = kept.edges.len() as u32;
                    kept.edges.extend_from_slice(untried);
                    let mut next = node.child;
                    node.child = if next == NodeId::ROOT { next } else { NodeId(kept.nodes.len() as u32) };
                    while next != NodeId::ROOT {
                        let child = self[next];
                        places
                            .get_mut(next.0 as usize)
                            .into_iter()
                            .for_each(|place| *place = NodeId(kept.nodes.len() as u32));
                        next = child.sibling;
                        let sibling = if next == NodeId::ROOT { next } else { NodeId(kept.nodes.len() as u32 + 1) };
                        kept.nodes.push(Node { sibling, ..child });
                    }
                }
                kept.nodes[index] = node;
                index += 1;
            }
            self.shareable.retain(|_, id| {
                *id = places[id.0 as usize];
                *id != NodeId::ROOT
            });
            self.nodes.clone_from(&kept.nodes);
            self.edges.clone_from(&kept.edges);
        });
    }
}
