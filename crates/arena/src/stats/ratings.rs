//! Maximum-likelihood ratings for a pool of players, under the logistic model.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::{ELO_PER_LOGIT, Pairs, Z_95, expected_score, weighted_sum, with_virtual_pairs};

/// Each pairing gets this much of a won and of a lost pair, one game in all, which keeps a clean sweep finite.
const VIRTUAL_PAIRS: f64 = 0.25;
/// A faint pull of every rating towards zero, so that a player without games still has one.
const RIDGE: f64 = 1e-7;
const MAX_STEP_ELO: f64 = 200.0;
const MAX_NEWTON_STEPS: usize = 500;
/// The fit has converged once no rating moves by this much.
const TOLERANCE_ELO: f64 = 1e-4;

/// The games between two players of a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    /// The players' indices.
    pub players: [usize; 2],
    /// The results, for the first of them.
    pub pairs: Pairs,
}

/// A rating and half the width of its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Rating {
    pub elo: f64,
    pub elo_error: f64,
}

/// A rating for each entry of `anchors`. Those that are given stay as they are, and the intervals are relative to
/// them. With none given, ratings and intervals are relative to the pool's mean.
///
/// Intervals come from the observed spread of pair scores about the fit, so they allow for draws, for the openings
/// that pairs share, and for results that no ratings explain.
pub fn fit_ratings(anchors: &[Option<f64>], pairings: &[Pairing]) -> Vec<Rating> {
    let size = anchors.len();
    let is_floating = anchors.iter().all(Option::is_none);
    // Without anchors the first player is held still during the fit, and the ratings are centred afterwards.
    let is_fixed = |player: usize| anchors[player].is_some() || (is_floating && player == 0);
    let start = anchors.iter().flatten().next().copied().unwrap_or(0.0);
    let mut elo = DVector::from_iterator(size, anchors.iter().map(|anchor| anchor.unwrap_or(start)));
    let mut covariance = DMatrix::zeros(size, size);

    for _ in 0..MAX_NEWTON_STEPS {
        let mut gradient = DVector::zeros(size);
        let mut curvature = DMatrix::identity(size, size) * RIDGE;
        let mut gradient_variance = DMatrix::identity(size, size) * RIDGE;
        for &Pairing { players: [a, b], pairs } in pairings.iter().filter(|pairing| pairing.pairs.count() > 0) {
            let weights = with_virtual_pairs(pairs.weights(), VIRTUAL_PAIRS);
            let expected = expected_score(elo[a] - elo[b]);
            let count: f64 = weights.iter().sum();
            let residuals = weighted_sum(weights, |score| score - expected);
            let squared_residuals = weighted_sum(weights, |score| (score - expected).powi(2));
            let free_players = || [(a, 1.0), (b, -1.0)].into_iter().filter(|&(player, _)| !is_fixed(player));
            for (row, row_sign) in free_players() {
                gradient[row] += row_sign * residuals;
                for (column, column_sign) in free_players() {
                    curvature[(row, column)] += row_sign * column_sign * count * expected * (1.0 - expected);
                    gradient_variance[(row, column)] += row_sign * column_sign * squared_residuals;
                }
            }
        }
        for player in (0..size).filter(|&player| is_fixed(player)) {
            gradient_variance[(player, player)] = 0.0;
        }
        let Some(solver) = curvature.cholesky() else { break };
        let step: DVector<f64> = solver.solve(&gradient) * ELO_PER_LOGIT;
        let longest = step.iter().fold(0.0_f64, |longest, part| longest.max(part.abs()));
        elo += step * (MAX_STEP_ELO / longest).min(1.0);
        // The sandwich estimator.
        covariance = solver.solve(&solver.solve(&gradient_variance).transpose());
        if longest < TOLERANCE_ELO {
            break;
        }
    }

    if is_floating && size > 0 {
        let centring = DMatrix::identity(size, size).add_scalar(-1.0 / size as f64);
        elo = &centring * elo;
        covariance = &centring * covariance * &centring;
    }
    let error = |player| Z_95 * ELO_PER_LOGIT * f64::max(covariance[(player, player)], 0.0).sqrt();
    (0..size).map(|player| Rating { elo: elo[player], elo_error: error(player) }).collect()
}
