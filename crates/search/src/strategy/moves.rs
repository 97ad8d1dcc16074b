//! A node's moves as columns of numbers, for the strategies that work out a policy over them and then follow it.

use super::Choice;
use crate::math::arg_max;
use crate::tree::{Node, NodeId, Tree};

/// Below the root, all untried moves stand as one last entry.
#[derive(Clone, Debug, Default)]
pub(super) struct Moves {
    /// A move that is proven to lose has none.
    pub priors: Vec<f32>,
    pub scores: Vec<f32>,
    /// The policy to follow, in any unit. Listing the moves empties it.
    pub shares: Vec<f32>,
    /// Visits, finished or not.
    started: Vec<f32>,
    children: Vec<NodeId>,
    /// The likeliest untried move's part of that last entry.
    best_untried_part: f32,
}

impl Moves {
    #[inline(always)]
    fn clear(&mut self) {
        [&mut self.priors, &mut self.scores, &mut self.shares, &mut self.started].into_iter().for_each(Vec::clear);
        self.children.clear();
    }

    #[inline]
    pub fn list_root(&mut self, tree: &Tree, unvisited: f32) {
        let nodes = || tree.root_moves().iter().map(|&id| &tree[id]);
        self.clear();
        self.priors.extend(nodes().map(open_prior));
        self.scores.extend(nodes().map(|node| if node.visits() > 0 { node.score() } else { unvisited }));
        self.started.extend(nodes().map(started));
        self.children.extend_from_slice(tree.root_moves());
    }

    #[inline]
    pub fn list_inner(&mut self, tree: &Tree, parent: NodeId, unvisited: f32) {
        let mut untried = 1.0;
        self.clear();
        for (id, node) in tree.children(parent) {
            self.priors.push(open_prior(node));
            self.scores.push(if node.visits() > 0 { node.score() } else { unvisited });
            self.started.push(started(node));
            self.children.push(id);
            untried -= node.prior();
        }
        if let Some(best) = tree.best_untried_prior(parent) {
            self.priors.push(best.max(untried));
            self.scores.push(unvisited);
            self.started.push(0.0);
            self.best_untried_part = best / best.max(untried);
        }
    }

    /// The entry whose visits fall furthest short of its share. Taking it each time makes visits follow the shares.
    #[inline]
    pub fn most_behind(&mut self) -> usize {
        let rate = self.shares.iter().sum::<f32>() / (1.0 + self.started.iter().sum::<f32>());
        if let Some(untried) = self.shares.get_mut(self.children.len()) {
            *untried *= self.best_untried_part;
        }
        let entries = self.shares.iter().zip(&self.started).zip(&self.priors);
        let lags =
            entries.map(|((share, started), &prior)| if prior > 0.0 { share - rate * started } else { f32::MIN });
        arg_max(lags.enumerate()).unwrap_or(0)
    }

    /// [`most_behind`](Self::most_behind) at an inner node.
    #[inline]
    pub fn choose(&mut self) -> Choice {
        let index = self.most_behind();
        self.children.get(index).map_or(Choice::Untried, |&id| Choice::Child(id))
    }
}

#[inline(always)]
fn open_prior(node: &Node) -> f32 {
    if node.proof() < 0 { 0.0 } else { node.prior() }
}

#[inline(always)]
fn started(node: &Node) -> f32 {
    node.visits() as f32 + node.in_flight() as f32
}
