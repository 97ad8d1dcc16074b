use garde::Validate;
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Random;
use crate::Purpose;

/// Chance in the choice of the move to play.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct Temperature {
    /// Moves are drawn in proportion to `visits^(1 / temperature)`. At 0 the best is played.
    #[garde(range(min = 0.0, max = 100.0))]
    pub temperature: f32,
    /// The plies of a game for which the temperature holds; after them it is 0.
    #[garde(skip)]
    pub temperature_plies: usize,
}

impl Temperature {
    pub(super) fn new(purpose: Purpose) -> Self {
        Self { temperature: f32::from(purpose == Purpose::SelfPlay), temperature_plies: 30 }
    }

    /// Draws an index, or gives `None` if there is no chance at this ply.
    pub(super) fn draw(&self, ply: usize, weights: impl Iterator<Item = f32>, random: &mut Random) -> Option<usize> {
        if self.temperature == 0.0 || ply >= self.temperature_plies {
            return None;
        }
        let weights: Vec<_> = weights.collect();
        let most = weights.iter().copied().fold(0.0, f32::max);
        let sharpened = weights.iter().map(|weight| f64::from(weight / most).powf(1.0 / f64::from(self.temperature)));
        Some(random.sample(WeightedIndex::new(sharpened).ok()?))
    }
}
