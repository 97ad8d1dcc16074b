//! Piece values by the regression of Tomašev et al. (2020): the result is fitted as the tanh of a weighted sum of the
//! differences in material, by least squares.

use std::collections::BTreeMap;

use lojfer_data::GameRecord;
use lojfer_rules::{Position, Role};
use nalgebra::{SMatrix, SVector};

use super::SAMPLED_PLIES;
use crate::stats::Z_95;

/// The pawn to the queen, and a constant for having the move.
const TERMS: usize = 6;
/// With fewer decisive games the intervals could not be trusted.
const MIN_DECISIVE_GAMES: usize = 20;
const MAX_ITERATIONS: usize = 100;
const TOLERANCE: f64 = 1e-9;
/// Keeps the weight of a piece that never differs at 0.
const RIDGE: f64 = 1e-6;

type Vector = SVector<f64, TERMS>;
type Matrix = SMatrix<f64, TERMS, TERMS>;

/// Some positions of a game that are alike in their terms and their result, from the mover's side.
struct Observation {
    terms: Vector,
    result: f64,
    count: f64,
}

fn terms(position: &Position) -> [i32; TERMS] {
    let count = |side, role| position.pieces(side, role).len() as i32;
    let lead = |role| count(position.turn(), role) - count(!position.turn(), role);
    Role::ALL.map(|role| if role == Role::King { 1 } else { lead(role) })
}

fn observations(record: &GameRecord) -> Vec<Observation> {
    let mut counts = BTreeMap::new();
    for position in record.game().positions().iter().take(record.moves().len()).skip(SAMPLED_PLIES) {
        let result = record.winner.map_or(0, |winner| if winner == position.turn() { 1 } else { -1 });
        *counts.entry((terms(position), result)).or_default() += 1.0;
    }
    let observation = |((terms, result), count): (([i32; TERMS], i32), f64)| Observation {
        terms: terms.map(f64::from).into(),
        result: result.into(),
        count,
    };
    counts.into_iter().map(observation).collect()
}

fn squared_error(games: &[Vec<Observation>], weights: Vector) -> f64 {
    games.iter().flatten().map(|seen| seen.count * (seen.result - weights.dot(&seen.terms).tanh()).powi(2)).sum()
}

/// The weights by damped Gauss-Newton, and their covariance. A game's positions share its result, so that is the sandwich
/// estimate with each game as a cluster.
fn fit(games: &[Vec<Observation>]) -> Option<(Vector, Matrix)> {
    let mut weights = Vector::zeros();
    for _ in 0..MAX_ITERATIONS {
        let mut curvature = Matrix::identity() * RIDGE;
        let mut gradient = Vector::zeros();
        let mut scatter = Matrix::zeros();
        for game in games {
            let mut own_gradient = Vector::zeros();
            for Observation { terms, result, count } in game {
                let predicted = weights.dot(terms).tanh();
                let slope = terms * (1.0 - predicted * predicted);
                curvature += slope * slope.transpose() * *count;
                own_gradient += slope * (count * (result - predicted));
            }
            gradient += own_gradient;
            scatter += own_gradient * own_gradient.transpose();
        }
        let inverse = curvature.try_inverse()?;
        let mut step = inverse * gradient;
        let error = squared_error(games, weights);
        while step.norm_squared() >= TOLERANCE && squared_error(games, weights + step) > error {
            step /= 2.0;
        }
        weights += step;
        if step.norm_squared() < TOLERANCE {
            return Some((weights, inverse * scatter * inverse));
        }
    }
    None
}

/// Each piece's value as a multiple of the `unit`'s, with half its 95% interval. `None` unless the games show that the
/// unit is worth anything.
fn ratios(games: &[Vec<Observation>], unit: Role) -> Option<[(f64, f64); 5]> {
    let (weights, covariance) = fit(games)?;
    let unit = unit as usize;
    let ratio = |piece: usize| {
        let value = weights[piece] / weights[unit];
        // The delta method.
        let variance = covariance[(piece, piece)] - 2.0 * value * covariance[(piece, unit)]
            + value * value * covariance[(unit, unit)];
        (value, Z_95 * variance.max(0.0).sqrt() / weights[unit])
    };
    (weights[unit] > Z_95 * covariance[(unit, unit)].sqrt()).then(|| std::array::from_fn(ratio))
}

/// The [`ratios`] of these games, from the pawn to the queen.
pub(super) fn of(records: &[GameRecord], unit: Role) -> Option<[(f64, f64); 5]> {
    if records.iter().filter(|record| record.winner.is_some()).count() < MIN_DECISIVE_GAMES {
        return None;
    }
    ratios(&records.iter().map(observations).collect::<Vec<_>>(), unit)
}

#[cfg(test)]
mod tests {
    use lojfer_search::strategy::Random;
    use rand::{Rng, SeedableRng};

    use super::*;

    const TRUE_VALUES: [f64; 5] = [1.0, 3.0, 3.5, 5.0, 9.0];

    /// Games that keep one balance of material for fifty positions, and end as the model says.
    fn games(count: usize, random: &mut Random) -> Vec<Vec<Observation>> {
        let game = |_| {
            let terms = Vector::from_fn(|term, _| if term == 5 { 1.0 } else { random.random_range(-1..=1).into() });
            let expected = (0.15 * (0..5).map(|piece| TRUE_VALUES[piece] * terms[piece]).sum::<f64>()).tanh();
            let result = if random.random_bool((1.0 + expected) / 2.0) { 1.0 } else { -1.0 };
            vec![Observation { terms, result, count: 50.0 }]
        };
        (0..count).map(game).collect()
    }

    #[test]
    fn the_intervals_hold_the_true_values_about_nineteen_times_in_twenty() {
        let mut random = Random::seed_from_u64(1);
        let is_covered = |_: &usize| {
            let (value, error) = ratios(&games(8000, &mut random), Role::Pawn).unwrap()[Role::Rook as usize];
            (value - TRUE_VALUES[Role::Rook as usize]).abs() < error
        };
        let covered = (0..100).filter(is_covered).count();
        assert!((88..100).contains(&covered), "{covered}");
    }

    #[test]
    fn a_piece_that_is_never_seen_is_no_unit() {
        let mut games = games(500, &mut Random::seed_from_u64(2));
        for game in &mut games {
            game[0].terms[0] = 0.0;
        }
        assert!(ratios(&games, Role::Pawn).is_none());
        assert_eq!(ratios(&games, Role::Knight).unwrap()[1], (1.0, 0.0));
    }
}
