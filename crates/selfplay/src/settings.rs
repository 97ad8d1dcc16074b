//! The settings of self-play, and the plan that joins them with a seed and a search.

use std::sync::Arc;

use garde::Validate;
use lojfer_rules::Rules;
use lojfer_search::keys::{self, SettingError};
use lojfer_search::{Purpose, SearchSettings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smart_default::SmartDefault;

use crate::{Opening, StartPosition, Starts};

/// How self-play games are played.
#[derive(Clone, Copy, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct SelfPlaySettings {
    /// Simulations a move.
    #[garde(range(min = 1, max = 100_000_000))]
    #[default(48)]
    pub nodes: u64,
    /// Playout-cap randomisation: this share of the moves gets a fast search without noise, and is not learned from.
    #[garde(range(min = 0.0, max = 0.95))]
    pub fast_share: f64,
    /// Simulations for a fast move.
    #[garde(range(min = 1, max = 100_000_000))]
    #[default(10)]
    pub fast_nodes: u64,
    /// Policy surprise weighting: this share of a game's weight in training goes to positions by how far the target is
    /// from the priors.
    #[garde(range(min = 0.0, max = 1.0))]
    pub surprise_share: f32,
    /// A search stops early once its visits' distribution moves by fewer nats a simulation than this. 0 means never.
    #[garde(range(min = 0.0, max = 1.0))]
    pub settle_gain: f32,
    /// The simulations between two checks of `settle_gain`.
    #[garde(range(min = 1, max = 100_000_000))]
    #[default(32)]
    pub settle_nodes: u64,
    /// Where games begin: `standard`, a random array of `chess960` or `double-chess960`, or a FEN.
    #[garde(skip)]
    #[default(StartPosition::Standard)]
    pub start: StartPosition,
    /// The share of the games that begin from `run.book` or `run.starts`, if there is either.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(1.0)]
    pub book_share: f64,
    /// A game opens with 0 to this many random plies, which are not learned from.
    #[garde(range(max = 200))]
    #[default(8)]
    pub opening_plies: usize,
    /// A game is cut after this many searched plies, and its last search value stands in for the result.
    #[garde(range(min = 1, max = 20_000))]
    #[default(400)]
    pub max_plies: usize,
    /// A side resigns when both players' searches give its opponent at least this score.
    #[garde(range(min = 0.5, max = 1.0))]
    // The rest of a decided game teaches little.
    #[default(0.93)]
    pub resign_score: f32,
    /// The plies in a row for which that must hold.
    #[garde(range(min = 1))]
    #[default(6)]
    pub resign_plies: usize,
    /// The share of games that ignore resignation. They teach mating, and measure how often resigning is wrong.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.2)]
    pub play_out_share: f64,
    /// Finished games that may wait for the trainer before all workers pause. The first pauses at a quarter of it.
    /// A run takes at least two for each core.
    #[garde(range(min = 1, max = 1_000_000))]
    #[default(32)]
    pub backlog: usize,
    /// For a deep network, each worker's groups of `inference.batch_size` games. It searches in one group while the
    /// others are evaluated. A run on a GPU chooses it by a trial.
    #[garde(range(min = 1, max = 64))]
    #[default(2)]
    pub groups: usize,
}

impl SelfPlaySettings {
    /// Whether `start` has been set, although a book would leave it no game.
    pub fn is_start_unused_with_book(&self) -> bool {
        self.start != StartPosition::Standard && self.book_share == 1.0
    }
}

/// All that decides a game, beside the model and the game's number.
#[derive(Clone, Debug, SmartDefault, PartialEq)]
#[allow(missing_docs)]
pub struct Plan {
    pub seed: u64,
    /// The book and the starts must be of the same.
    pub rules: Rules,
    pub games: SelfPlaySettings,
    #[default(SearchSettings::new(Purpose::SelfPlay))]
    pub search: SearchSettings,
    /// Whether a deep network's batches hold fixed runs of games. Its rounding then does not depend on the workers,
    /// provided that it has no cache, but batches empty as their games end.
    pub fixed_batches: bool,
    /// If it has openings, games begin with one of them, before their random plies.
    pub book: Arc<[Opening]>,
    /// If there are any, they take the book's place.
    pub starts: Starts,
}

impl Plan {
    /// The default settings with this seed.
    pub fn seeded(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// This plan with some keys of a config's `[selfplay]` and `[search]` set.
    pub fn with_keys(mut self, given: &Map<String, Value>) -> Result<Self, SettingError> {
        let game_keys = keys::of(&self.games);
        let search_keys = self.search.searches().all_keys();
        let mut search = Map::new();
        for (key, value) in given {
            if game_keys.contains_key(key) {
                self.games = keys::set(&self.games, key, value)?;
            } else if search_keys.contains_key(key) {
                search.insert(key.clone(), value.clone());
            } else {
                return Err(SettingError::unknown(key, game_keys.keys().chain(search_keys.keys()).map(String::as_str)));
            }
        }
        self.search = self.search.with_keys(&search, Purpose::SelfPlay)?;
        if self.games.settle_gain > 0.0 && !self.search.strategy.has_free_visits() {
            let problem = "it needs a search whose visits settle: puct, graph, regularised or uct";
            return Err(SettingError::new("settle_gain", problem));
        }
        if !self.book.is_empty() && self.games.is_start_unused_with_book() {
            return Err(SettingError::new(
                "start",
                "all games begin from the book; set only one, or lower `book_share`",
            ));
        }
        self.check_rules()?;
        Ok(self)
    }

    /// Refuses a start or tablebases that do not go with its rules.
    pub fn check_rules(&self) -> Result<(), SettingError> {
        self.games.start.check(self.rules).map_err(|error| SettingError::new("start", error.to_string()))?;
        self.search.check_rules(self.rules)
    }
}
