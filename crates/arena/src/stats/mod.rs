//! Statistics over game pairs. The two games of a pair share an opening and are not independent; pairs are.

mod groups;
mod head_to_head;
mod pairs;
mod ratings;
mod sprt;
mod winner;

pub use groups::{GroupRating, fit_groups};
pub use head_to_head::fit_leads;
pub use pairs::Pairs;
pub use ratings::{Pairing, Rating, fit_ratings};
pub use sprt::{EloModel, Sprt, Verdict};
pub use winner::{Finding, Lead, leading_group};

/// The half-width of a 95% interval, in standard deviations.
pub(crate) const Z_95: f64 = 1.959_963_984_540_054;
/// The quantile at the upper end of a 95% interval.
const QUANTILE_95: f64 = 0.975;
/// Elo points in one unit of log-odds.
const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;
/// The score of each pentanomial outcome: 0, ½, 1, 1½ and 2 points out of 2.
const PAIR_SCORES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

fn expected_score(elo: f64) -> f64 {
    1.0 / (1.0 + (-elo / ELO_PER_LOGIT).exp())
}

/// The sum of `term(score)` over the five outcomes, each times its weight.
fn weighted_sum(weights: [f64; 5], term: impl Fn(f64) -> f64) -> f64 {
    weights.into_iter().zip(PAIR_SCORES).map(|(weight, score)| weight * term(score)).sum()
}

fn weighted_mean(weights: [f64; 5], term: impl Fn(f64) -> f64) -> f64 {
    weighted_sum(weights, term) / weights.iter().sum::<f64>()
}

struct Moments {
    mean: f64,
    variance: f64,
}

/// The moments of the pair score under these weights.
fn moments(weights: [f64; 5]) -> Moments {
    let mean = weighted_mean(weights, |score| score);
    let variance = weighted_mean(weights, |score| (score - mean).powi(2));
    Moments { mean, variance }
}

/// Adds `count` lost pairs and as many won ones, as a prior.
fn with_virtual_pairs(mut weights: [f64; 5], count: f64) -> [f64; 5] {
    let [lost, .., won] = &mut weights;
    *lost += count;
    *won += count;
    weights
}
