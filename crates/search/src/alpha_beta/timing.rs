//! Time management: how much of its allotted time a move deserves.

use super::root::Progress;
use crate::search::INLINE_STEPS;

/// The share that a move deserves is `BASE_TIME`, less `TIME_PER_NODE_SHARE` times the best move's share of the nodes.
/// The more it has taken, the more easily the others were refuted.
const BASE_TIME: f64 = 1.1;
const TIME_PER_NODE_SHARE: f64 = 0.75;
/// A factor, by the number of iterations that have ended with this best move.
const TIME_BY_STABILITY: [f64; 7] = [1.6, 1.6, 1.3, 1.1, 1.0, 0.92, 0.85];
/// A score that lies this many centipawns below its recent mean doubles the time, which is the most that it can do.
const DOUBLING_FALL: f64 = 40.0;
/// An iteration that has begun may go on until this many times what the move deserves. Most of it would be wasted.
const OVERRUN: f64 = 1.6;

impl Progress {
    /// Whether to stop, once this share of the allotted time is `spent`.
    pub fn is_decided(&self, spent: f64) -> bool {
        let Some(best) = self.moves.first() else { return false };
        let is_best_refuted = best.is_lost && self.moves.iter().any(|root| !root.is_lost);
        if self.is_failing_low || is_best_refuted {
            return false;
        }
        let nodes: u64 = self.moves.iter().map(|root| root.nodes).sum();
        let by_nodes = BASE_TIME - TIME_PER_NODE_SHARE * best.nodes as f64 / nodes.max(1) as f64;
        let by_stability = TIME_BY_STABILITY[self.stable_iterations.min(TIME_BY_STABILITY.len() - 1)];
        let fall = best.mean_score.zip(best.score).map_or(0, |(mean, score)| mean - score);
        let by_fall = 1.0 + (f64::from(fall) / DOUBLING_FALL).clamp(0.0, 1.0);
        // The driver asks at least once within so many nodes.
        let is_between_iterations = self.counts.simulations - self.iteration_start <= INLINE_STEPS as u64;
        spent > by_nodes * by_stability * by_fall * if is_between_iterations { 1.0 } else { OVERRUN }
    }
}

#[cfg(test)]
mod tests {
    use super::super::root::RootMove;
    use super::*;

    /// The share of the time at which a search stops, if it does within three times the allotment.
    fn stop(change: impl Fn(&mut Progress)) -> Option<u32> {
        let root = |nodes| RootMove { nodes, score: Some(20), mean_score: Some(20), ..RootMove::default() };
        let mut progress = Progress { moves: vec![root(700), root(300)], stable_iterations: 9, ..Progress::default() };
        change(&mut progress);
        (0..300).find(|&percent| progress.is_decided(f64::from(percent) / 100.0))
    }

    #[test]
    fn a_contested_move_gets_more_time_and_one_that_fails_low_gets_all() {
        let usual = stop(|_| {});
        assert_eq!(usual, Some(49));
        assert!(stop(|progress| progress.moves[1].nodes = 10) < usual);
        assert!(stop(|progress| progress.stable_iterations = 0) > usual);
        assert!(stop(|progress| progress.moves[0].score = Some(0)) > usual);
        assert!(stop(|progress| progress.counts.simulations = 1000) > usual);
        assert_eq!(stop(|progress| progress.is_failing_low = true), None);
    }
}
