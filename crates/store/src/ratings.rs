//! `ratings.json`: a run's Elo curve, fitted to all of its rating games so far.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::layout::RATINGS;
use crate::{StoreError, publish_json, read_versioned};

const VERSION: u32 = 1;

/// A checkpoint's rating.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rated {
    /// The checkpoint.
    pub generation: u64,
    /// Its rating, in the curve's [`elo_unit`].
    pub elo: f64,
    /// Half the width of the 95% interval.
    pub elo_error: f64,
}

/// A baseline's rating.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Baseline {
    pub elo: f64,
    pub elo_error: f64,
}

/// The fixed opponents that set the scale of an Elo curve.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// Curves on scales of one name can be compared.
    pub name: String,
    /// The opponents, weakest first.
    pub anchors: Vec<Anchor>,
}

/// An opponent whose rating is fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Anchor {
    pub player: String,
    pub elo: f64,
    /// The run's games against it.
    pub games: u64,
}

/// The whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Ratings {
    version: u32,
    /// Neither is rated under other rules than those of chess. The first checkpoint is then 0.
    pub random: Option<Baseline>,
    pub material: Option<Baseline>,
    pub checkpoints: Vec<Rated>,
    /// `None` if no game was against an anchor. The curve then compares with no other.
    pub scale: Option<Scale>,
}

impl Ratings {
    /// A run's ratings. That of `random` is 0 by definition.
    pub fn new(material: Option<Baseline>, checkpoints: Vec<Rated>, scale: Option<Scale>) -> Self {
        let random = material.map(|_| Baseline { elo: 0.0, elo_error: 0.0 });
        Self { version: VERSION, random, material, checkpoints, scale }
    }

    /// Whether its zero is the first checkpoint, and not random play.
    pub fn is_relative(&self) -> bool {
        self.random.is_none()
    }

    /// Reads the run's file.
    pub fn read(run: &Path) -> Result<Self, StoreError> {
        read_versioned(&run.join(RATINGS), VERSION)
    }

    /// Replaces the run's file.
    pub fn write(&self, run: &Path) -> Result<(), StoreError> {
        publish_json(&run.join(RATINGS), self)
    }
}

/// What a curve's ratings are called, with what they are above.
pub fn elo_unit(is_relative: bool) -> &'static str {
    if is_relative { "Elo above the first checkpoint" } else { "Elo above random play" }
}
