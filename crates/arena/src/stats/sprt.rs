//! The generalised sequential probability ratio test over pairs, as Michel Van den Bergh derived it for fishtest.
//! Under each hypothesis it finds the likeliest distribution of pair scores, exactly and not by a normal approximation.

use serde::Serialize;

use super::{ELO_PER_LOGIT, PAIR_SCORES, Pairs, expected_score, moments};
use crate::ArenaError;

/// What a kind of pair that never occurred is counted as, so that every hypothesis stays possible.
const UNSEEN: f64 = 1e-3;
/// Beyond this the normalized fit need not converge, and nobody tests for such differences.
const MAX_BOUND: f64 = 200.0;

/// The scale of a test's bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EloModel {
    /// Normalized Elo, where a test's length does not depend on the draw rate.
    Normalized,
    /// Ordinary Elo.
    Logistic,
}

/// The hypothesis that a test accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Verdict {
    /// The difference is `elo0` or less.
    H0,
    /// The difference is `elo1` or more.
    H1,
}

/// A test of whether a difference is `elo0` or `elo1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sprt {
    elo0: f64,
    elo1: f64,
    model: EloModel,
    alpha: f64,
    beta: f64,
    /// The LLR's descending and ascending ladders.
    #[serde(skip)]
    ladders: [Ladder; 2],
}

// Every number in it is finite.
impl Eq for Sprt {}

/// The steps by which the LLR has set new records in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Ladder {
    /// The record's distance from zero, which is also the sum of the steps.
    height: f64,
    squared_steps: f64,
}

impl Ladder {
    fn climb_to(&mut self, height: f64) {
        if height > self.height {
            self.squared_steps += (height - self.height).powi(2);
            self.height = height;
        }
    }

    /// How far the LLR is expected to pass a distant bound (Siegmund, Sequential Analysis, corollary 8.33).
    fn overshoot(self) -> f64 {
        if self.height > 0.0 { self.squared_steps / (2.0 * self.height) } else { 0.0 }
    }
}

impl Sprt {
    /// A test that accepts H1 wrongly with chance `alpha`, and H0 wrongly with chance `beta`.
    pub fn new(elo0: f64, elo1: f64, model: EloModel, alpha: f64, beta: f64) -> Result<Self, ArenaError> {
        if !(-MAX_BOUND <= elo0 && elo0 < elo1 && elo1 <= MAX_BOUND) {
            let range = format!("must rise, and lie within ±{MAX_BOUND}");
            return Err(ArenaError::Input(format!("the SPRT's bounds are {elo0} and {elo1}, and {range}")));
        }
        if ![alpha, beta].iter().all(|rate| 0.0 < *rate && *rate < 0.5) {
            return Err(ArenaError::Input("the SPRT's alpha and beta must lie between 0 and 0.5".to_owned()));
        }
        Ok(Self { elo0, elo1, model, alpha, beta, ladders: Default::default() })
    }

    /// The log-likelihood ratios at which H0 and H1 are accepted, before any correction for overshoot.
    pub fn bounds(&self) -> (f64, f64) {
        ((self.beta / (1.0 - self.alpha)).ln(), ((1.0 - self.beta) / self.alpha).ln())
    }

    /// The log-likelihood ratio of H1 to H0.
    pub fn llr(&self, pairs: Pairs) -> f64 {
        if pairs.count() == 0 {
            return 0.0;
        }
        let counts = pairs.weights().map(|count| count.max(UNSEEN));
        let observed = counts.map(|count| count / counts.iter().sum::<f64>());
        let [null, alternative] = [self.elo0, self.elo1].map(|elo| match self.model {
            EloModel::Logistic => likeliest(observed, PAIR_SCORES.map(|score| score - expected_score(elo))),
            EloModel::Normalized => likeliest_normalized(observed, elo / (std::f64::consts::SQRT_2 * ELO_PER_LOGIT)),
        });
        (0..5).map(|kind| counts[kind] * (alternative[kind] / null[kind]).ln()).sum()
    }

    /// Notes the counts after one more pair. The LLR moves in steps, and so passes a bound before the test can stop,
    /// which makes the test longer than its error rates need. A test that has observed every pair corrects for that,
    /// as fishtest does.
    pub fn observe(&mut self, pairs: Pairs) {
        let llr = self.llr(pairs);
        self.ladders[0].climb_to(-llr);
        self.ladders[1].climb_to(llr);
    }

    /// How far the lower and the upper bound are moved towards zero. Both are 0 until pairs are observed.
    pub fn overshoot(&self) -> (f64, f64) {
        (self.ladders[0].overshoot(), self.ladders[1].overshoot())
    }

    /// The hypothesis that these pairs settle on, if they do.
    pub fn verdict(&self, pairs: Pairs) -> Option<Verdict> {
        let llr = self.llr(pairs);
        let (lower, upper) = self.bounds();
        let (below, above) = self.overshoot();
        (llr >= upper - above).then_some(Verdict::H1).or((llr <= lower + below).then_some(Verdict::H0))
    }
}

/// The distribution most likely to give `observed` among those under which `terms` average to zero. It has the form
/// `observed / (1 + x × terms)`, and the average falls as the Lagrange multiplier `x` rises.
fn likeliest(observed: [f64; 5], terms: [f64; 5]) -> [f64; 5] {
    let tilted = |x: f64| std::array::from_fn::<_, 5, _>(|kind| observed[kind] / (1.0 + x * terms[kind]));
    let (mut low, mut high) =
        (-1.0 / terms.into_iter().fold(0.0, f64::max), -1.0 / terms.into_iter().fold(0.0, f64::min));
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        let average: f64 = tilted(middle).iter().zip(terms).map(|(share, term)| share * term).sum();
        *(if average > 0.0 { &mut low } else { &mut high }) = middle;
    }
    tilted((low + high) / 2.0)
}

/// As [`likeliest`], for a mean that lies `lead` standard deviations above a half. That condition is not linear, so
/// it is linearised about the last answer until the answer stands still.
fn likeliest_normalized(observed: [f64; 5], lead: f64) -> [f64; 5] {
    let mut guess = [0.2; 5];
    for _ in 0..30 {
        let (mean, variance) = moments(guess);
        let deviation_term = |score: f64| (variance + (score - mean).powi(2)) / (2.0 * variance.sqrt());
        let terms = PAIR_SCORES.map(|score| score - 0.5 - lead * deviation_term(score));
        // Nearly all draws leave so little spread that every term may have one sign, and the last answer stands.
        if terms.iter().all(|&term| term >= 0.0) || terms.iter().all(|&term| term <= 0.0) {
            break;
        }
        let previous = std::mem::replace(&mut guess, likeliest(observed, terms));
        if previous.iter().zip(guess).all(|(before, now)| (before - now).abs() < 1e-10) {
            break;
        }
    }
    guess
}
