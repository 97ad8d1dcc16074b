//! Policy targets: what a finished search says the policy should have been.

use garde::Validate;
use lojfer_eval::softmax;
use serde::{Deserialize, Serialize};

use crate::tree::{Node, NodeId, Tree};

/// A kind of policy target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PolicyTarget {
    /// The root moves' shares of the visits.
    Visits,
    /// The priors, shifted towards the moves that scored well (Danihelka et al. 2022). It needs far fewer visits.
    CompletedQ,
}

/// How a policy target is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[non_exhaustive]
pub struct TargetSettings {
    /// The kind of target.
    #[garde(skip)]
    pub policy_target: PolicyTarget,
    /// A score counts as `(c_visit + most visits) × c_scale × score` logits.
    #[garde(range(min = 0.0, max = 1e6))]
    pub c_visit: f32,
    /// The weight of scores, from 0 to 1 and not rescaled, against logits.
    #[garde(range(min = 0.0, max = 1000.0))]
    pub c_scale: f32,
}

impl TargetSettings {
    /// A kind of target with the default weights.
    pub fn new(policy_target: PolicyTarget) -> Self {
        Self { policy_target, c_visit: 50.0, c_scale: 0.5 }
    }

    /// The logits that a whole point of score is worth: the paper's σ.
    #[inline]
    pub(super) fn score_weight(&self, most_visits: u32) -> f32 {
        (self.c_visit + most_visits as f32) * self.c_scale
    }

    /// Fills the empty `policy` with a probability for each root move.
    pub fn fill(&self, tree: &Tree, policy: &mut Vec<f32>) {
        let moves = || tree.root_moves().iter().map(|&id| &tree[id]);
        let useful_visits = |node: &Node| if node.proof() < 0 { 0.0 } else { node.visits() as f32 };
        if self.policy_target == PolicyTarget::Visits
            && let total = moves().map(useful_visits).sum::<f32>()
            && total > 0.0
        {
            return policy.extend(moves().map(|node| useful_visits(node) / total));
        }
        let (weight, mixed) = (self.score_weight(moves().map(Node::visits).max().unwrap_or(0)), mixed_score(tree));
        policy.extend(
            moves().map(|node| node.prior().ln() + weight * if node.visits() > 0 { node.score() } else { mixed }),
        );
        softmax(policy, 1.0);
    }
}

/// The score given to unvisited moves: the network's value mixed with the visited moves' scores.
fn mixed_score(tree: &Tree) -> f32 {
    let (mut visits, mut priors, mut scores) = (0.0, f32::MIN_POSITIVE, 0.0);
    for node in tree.root_moves().iter().map(|&id| &tree[id]) {
        let prior = if node.visits() > 0 { node.prior() } else { 0.0 };
        (visits, priors, scores) = (visits + node.visits() as f32, priors + prior, scores + prior * node.score());
    }
    (1.0 - tree[NodeId::ROOT].first_score() + visits * (scores / priors)) / (1.0 + visits)
}
