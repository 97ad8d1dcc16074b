//! Figures with their 95% intervals.

use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

use crate::stats::Z_95;

/// A figure with its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// A share of some games, with Wilson's interval, which also holds near 0 and 1.
    pub(super) fn share(count: usize, games: usize) -> Self {
        let games = games as f64;
        let value = count as f64 / games;
        let prior = Z_95 * Z_95 / games;
        let centre = (value + prior / 2.0) / (1.0 + prior);
        let error = Z_95 * ((value * (1.0 - value) + prior / 4.0) / games).sqrt() / (1.0 + prior);
        Self { value, low: (centre - error).max(0.0), high: (centre + error).min(1.0) }
    }

    /// The mean of two or more numbers.
    pub(super) fn mean(numbers: &[f64]) -> Self {
        let value = numbers.mean();
        let error = Z_95 * numbers.std_dev() / (numbers.len() as f64).sqrt();
        Self { value, low: value - error, high: value + error }
    }

    /// Half the interval's width.
    pub fn error(self) -> f64 {
        (self.high - self.low) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Newcombe (1998), table I.
    #[test]
    fn shares_have_the_published_intervals() {
        for (count, games, low, high) in [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)] {
            let share = Estimate::share(count, games);
            assert!((share.low - low).abs() < 1e-4 && (share.high - high).abs() < 1e-4, "{share:?}");
        }
    }
}
