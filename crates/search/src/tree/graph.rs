//! Graph search (Czech et al. 2020): move orders that reach one position share its subtree.
//!
//! Only a position just after a capture or a pawn move is shared. Nothing before it can recur and its fifty-move clock
//! is zero, so every verdict below it holds for every path into it, and the graph has no cycle. Orders that meet on
//! other moves are joined at the next such one.

use super::{Node, NodeId, State, Tree};

/// An entry of the table of shareable nodes, with its share of the spare room.
pub(super) const ENTRY_BYTES: usize = 32;

impl Tree {
    /// The node that holds the moves after this one. That is the node itself, unless its position is shared.
    #[inline(always)]
    pub fn resolve(&self, id: NodeId) -> NodeId {
        if self[id].state == State::Linked { NodeId(self[id].edges) } else { id }
    }

    /// Links a new node to its position if that has been evaluated on another path, and says whether it did.
    pub(crate) fn share(&mut self, id: NodeId, hash: u64) -> bool {
        self.is_graph = true;
        let first = *self.shareable.entry(hash).or_insert(id);
        if self[first].visits == 0 {
            return false;
        }
        // The position moves to a node of its own, so that each move into it counts only its own visits.
        if self[first].state != State::Linked {
            self.nodes.push(Node { sibling: NodeId::ROOT, in_flight: 0, ..self[first] });
            self.link(first, NodeId(self.nodes.len() as u32 - 1));
        }
        self.link(id, self.resolve(first));
        true
    }

    fn link(&mut self, id: NodeId, shared: NodeId) {
        let node = self.node_mut(id);
        node.state = State::Linked;
        node.edges = shared.0;
        node.child = NodeId::ROOT;
        node.untried = 0;
    }

    /// Adds a visit to the position behind a link. Returns the score and the draw chance to back up instead: those
    /// that bring the link's own means to the position's, so that its ancestors see the position's present value.
    pub(super) fn visit_shared(&mut self, link: NodeId, score: f32, draw: f32) -> (f32, f32) {
        let own = self[link];
        let shared = self.resolve(link);
        let shared = self.node_mut(shared);
        shared.add_visit(score, draw);
        let visits = f64::from(own.visits);
        let correction = |now: f64, before: f64| (now + visits * (now - before)) as f32;
        (correction(shared.score, own.score), correction(shared.draw.into(), own.draw.into()))
    }
}
