//! Policy targets: what a finished search says the policy should have been.

use garde::Validate;
use lojfer_eval::softmax;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::moves::Moves;
use crate::tree::{Node, NodeId, Tree};

/// A kind of policy target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PolicyTarget {
    /// The root moves' shares of the visits.
    Visits,
    /// The priors, shifted towards the moves that scored well (Danihelka et al. 2022). It needs far fewer visits.
    CompletedQ,
}

/// How a policy target is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct TargetSettings {
    /// The kind of target.
    #[garde(skip)]
    pub policy_target: PolicyTarget,
    /// A score counts as `(c_visit + most visits) × c_scale × score` logits.
    #[garde(range(min = 0.0, max = 1e6))]
    pub c_visit: f32,
    /// The weight of scores, from 0 to 1, against logits.
    #[garde(range(min = 0.0, max = 1000.0))]
    pub c_scale: f32,
    /// Whether a node's scores are first stretched to fill 0 to 1, as in mctx.
    #[garde(skip)]
    pub rescale_scores: bool,
}

/// The scores of one node's moves as logits: the paper's σ of the completed Q values.
#[derive(Clone, Copy)]
pub(super) struct Completion {
    /// The logits that a whole point of score is worth.
    weight: f32,
    /// The score given to unvisited moves: the network's value mixed with the visited moves' scores.
    unvisited: f32,
}

impl Completion {
    #[inline(always)]
    pub fn logits(self, node: &Node) -> f32 {
        self.weight * if node.visits() > 0 { node.score() } else { self.unvisited }
    }
}

impl TargetSettings {
    /// A kind of target with the default weights.
    pub fn new(policy_target: PolicyTarget) -> Self {
        Self { policy_target, c_visit: 50.0, c_scale: 0.5, rescale_scores: false }
    }

    /// The logits that a whole point of score is worth, before any rescaling.
    #[inline(always)]
    pub(super) fn score_weight(&self, most_visits: u32) -> f32 {
        (self.c_visit + most_visits as f32) * self.c_scale
    }

    #[inline(always)]
    pub(super) fn completion<'a>(&self, parent: &Node, moves: impl Iterator<Item = &'a Node>) -> Completion {
        const LEAST_RANGE: f32 = 1e-4;
        let (mut visits, mut most, mut priors, mut scores) = (0.0, 0, f32::MIN_POSITIVE, 0.0);
        let (mut low, mut high) = (1.0_f32, 0.0_f32);
        for node in moves.filter(|node| node.visits() > 0) {
            (visits, most) = (visits + node.visits() as f32, node.visits().max(most));
            (priors, scores) = (priors + node.prior(), scores + node.prior() * node.score());
            if self.rescale_scores {
                (low, high) = (low.min(node.score()), high.max(node.score()));
            }
        }
        let unvisited = (1.0 - parent.first_score() + visits * (scores / priors)) / (1.0 + visits);
        let range = if self.rescale_scores { (high.max(unvisited) - low.min(unvisited)).max(LEAST_RANGE) } else { 1.0 };
        Completion { weight: self.score_weight(most) / range, unvisited }
    }

    /// Sets `moves` to an inner node's, with their shares of the completed-Q policy.
    #[inline]
    pub(super) fn improve(&self, tree: &Tree, parent: NodeId, moves: &mut Moves) {
        let completion = self.completion(&tree[parent], tree.children(parent).map(|child| child.1));
        moves.list_inner(tree, parent, completion.unvisited);
        moves.shares.extend(moves.scores.iter().map(|score| completion.weight * score));
        softmax(&mut moves.shares, 1.0);
        moves.shares.iter_mut().zip(&moves.priors).for_each(|(share, prior)| *share *= prior);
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
        let completion = self.completion(&tree[NodeId::ROOT], moves());
        policy.extend(moves().map(|node| node.prior().ln() + completion.logits(node)));
        softmax(policy, 1.0);
    }
}
