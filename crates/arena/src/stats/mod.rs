//! Statistics over game pairs. The two games of a pair share an opening and are not independent; pairs are.

mod groups;
mod pairs;
mod ratings;
mod sprt;
mod winner;

pub use groups::{GroupRating, fit_groups};
pub use pairs::Pairs;
pub use ratings::{Pairing, Rating, fit_ratings};
pub use sprt::{EloModel, Sprt, Verdict};
pub use winner::{Finding, Lead, leading_group};

/// The half-width of a 95% interval, in standard deviations.
const Z_95: f64 = 1.959_963_984_540_054;
/// Elo points in one unit of log-odds.
const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;
/// The share of its points that each kind of pair scores.
const PAIR_SCORES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

fn expected_score(elo: f64) -> f64 {
    1.0 / (1.0 + (-elo / ELO_PER_LOGIT).exp())
}

/// The mean and variance of the pair score under these weights.
fn moments(weights: [f64; 5]) -> (f64, f64) {
    let total: f64 = weights.iter().sum();
    let average =
        |term: &dyn Fn(f64) -> f64| (0..5).map(|kind| weights[kind] * term(PAIR_SCORES[kind])).sum::<f64>() / total;
    let mean = average(&|score| score);
    (mean, average(&|score| (score - mean).powi(2)))
}
