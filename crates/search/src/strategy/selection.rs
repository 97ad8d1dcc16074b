//! The PUCT rule, which several strategies use below the root.

use garde::Validate;
use serde::{Deserialize, Serialize};

use super::Choice;
use crate::Purpose;
use crate::tree::{Node, NodeId, Tree};

/// Chooses the move with the highest `score + c × prior × √N / (1 + n)`, on scores from 0 to 1, where the parent has
/// `N` visits, the move has `n`, and `c = exploration × (1 + exploration_growth × ln(1 + N / exploration_base))`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[non_exhaustive]
pub struct Selection {
    /// The weight of the prior against the score.
    #[garde(range(min = 0.0, max = 100.0))]
    pub exploration: f32,
    /// How fast that weight grows with the parent's visits.
    #[garde(range(min = 0.0, max = 100.0))]
    pub exploration_growth: f32,
    /// The visits at which the growth sets in.
    #[garde(range(min = 1.0, max = 1e9))]
    pub exploration_base: f32,
    /// First-play urgency: an unvisited move is taken to score this much less than its parent.
    #[garde(range(min = -1.0, max = 1.0))]
    pub first_play_reduction: f32,
}

/// The rule's terms that are the same for all of one node's moves.
pub(super) struct Urgency {
    weight: f32,
    first_play: f32,
}

impl Urgency {
    /// A visit in flight counts as a loss until its answer arrives.
    #[inline(always)]
    pub fn of(&self, node: &Node, prior: f32) -> f32 {
        let (visits, started) = (node.visits() as f32, node.visits() as f32 + node.in_flight() as f32);
        let mut score = if node.visits() == 0 { self.first_play } else { node.score() };
        if node.in_flight() > 0 {
            score = if node.visits() == 0 { -1.0 } else { score * visits / started };
        }
        score + self.weight * prior / (1.0 + started)
    }
}

/// `ln(x)` within 0.006 for `x >= 1`, the same on every processor.
#[inline(always)]
fn rough_ln(x: f32) -> f32 {
    let (exponent, fraction) = ((x.to_bits() >> 23) as f32 - 127.0, (x.to_bits() & 0x7f_ffff) as f32 / 8_388_608.0);
    (exponent + fraction + 0.3466 * fraction * (1.0 - fraction)) * std::f32::consts::LN_2
}

impl Selection {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        let (exploration, exploration_growth, first_play_reduction) = match purpose {
            Purpose::SelfPlay => (0.8, 0.0, 0.1),
            Purpose::Match => (0.35, 0.3, 0.03),
        };
        Self { exploration, exploration_growth, exploration_base: 200.0, first_play_reduction }
    }

    #[inline(always)]
    pub(super) fn urgency(&self, parent: &Node) -> Urgency {
        let visits = parent.visits() as f32 + parent.in_flight() as f32;
        let mut weight = self.exploration * visits.sqrt();
        if self.exploration_growth > 0.0 {
            weight *= 1.0 + self.exploration_growth * rough_ln(1.0 + visits / self.exploration_base);
        }
        Urgency { weight, first_play: 1.0 - parent.score() - self.first_play_reduction }
    }

    /// The rule's choice at an inner node. Moves that are proven to lose are passed over.
    #[inline(always)]
    pub fn select(&self, tree: &Tree, parent: NodeId) -> Choice {
        let urgency = self.urgency(&tree[parent]);
        let untried = tree.best_untried_prior(parent).map(|prior| urgency.first_play + urgency.weight * prior);
        // The root is nobody's child, so here it can stand for the untried move.
        let (mut best, mut highest) = untried.map_or((tree[parent].child, f32::MIN), |value| (NodeId::ROOT, value));
        for (id, child) in tree.children(parent) {
            let value = if child.proof() < 0 { f32::MIN } else { urgency.of(child, child.prior()) };
            best = std::hint::select_unpredictable(value > highest, id, best);
            highest = if value > highest { value } else { highest };
        }
        if best == NodeId::ROOT { Choice::Untried } else { Choice::Child(best) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rough_logarithm_is_close() {
        assert!((0..10_000).map(|step| 1.0 + step as f32 * 0.013).all(|x| (super::rough_ln(x) - x.ln()).abs() < 0.006));
    }
}
