//! A node's moves as columns of numbers, for the strategies that work out a policy over them and then follow it.

use super::Choice;
use crate::math::arg_max;
use crate::tree::{Node, NodeId, Tree};

/// Below the root, all untried moves stand as one last entry.
#[derive(Clone, Debug, Default)]
pub(super) struct MoveTable {
    /// It is 0 for a move that is proven to lose.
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

impl MoveTable {
    #[inline(always)]
    fn clear(&mut self) {
        self.priors.clear();
        self.scores.clear();
        self.shares.clear();
        self.started.clear();
        self.children.clear();
    }

    #[inline]
    pub fn list_root(&mut self, tree: &Tree, unvisited: f32) {
        self.clear();
        self.priors.extend(tree.root_nodes().map(prior_unless_lost));
        self.scores.extend(tree.root_nodes().map(|node| node.score_or(unvisited)));
        self.started.extend(tree.root_nodes().map(Node::started_visits));
        self.children.extend_from_slice(tree.root_moves());
    }

    #[inline]
    pub fn list_inner(&mut self, tree: &Tree, parent: NodeId, unvisited: f32) {
        let mut untried = 1.0;
        self.clear();
        for (id, node) in tree.children(parent) {
            self.priors.push(prior_unless_lost(node));
            self.scores.push(node.score_or(unvisited));
            self.started.push(node.started_visits());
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
        let share_per_visit = self.shares.iter().sum::<f32>() / (1.0 + self.started.iter().sum::<f32>());
        if let Some(untried) = self.shares.get_mut(self.children.len()) {
            *untried *= self.best_untried_part;
        }
        let entries = self.shares.iter().zip(&self.started).zip(&self.priors);
        let deficits = entries
            .map(|((share, started), &prior)| if prior > 0.0 { share - share_per_visit * started } else { f32::MIN });
        arg_max(deficits.enumerate()).unwrap_or(0)
    }

    /// [`most_behind`](Self::most_behind) at an inner node.
    #[inline]
    pub fn choose(&mut self) -> Choice {
        let index = self.most_behind();
        self.children.get(index).map_or(Choice::Untried, |&id| Choice::Child(id))
    }
}

#[inline(always)]
fn prior_unless_lost(node: &Node) -> f32 {
    if node.proof() < 0 { 0.0 } else { node.prior() }
}
