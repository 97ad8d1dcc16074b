use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::keys::{self, SettingError};
use crate::strategy::StrategySettings;

/// What a search is for. Each purpose has its own defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Short, noisy searches that make training data.
    SelfPlay,
    /// Searches that play as well as they can.
    Match,
}

/// The settings that every strategy shares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct TreeSettings {
    /// The network's logits are divided by this. A policy trained on short searches is too sharp for long ones.
    #[garde(range(min = 0.01, max = 100.0))]
    pub policy_temperature: f32,
    /// Whether the subtree under the moves played is kept for the next search.
    #[garde(skip)]
    pub tree_reuse: bool,
    /// Whether forced mates are proven and then trusted over statistics.
    #[garde(skip)]
    pub mate_proving: bool,
    /// Whether move orders that reach the same position share its subtree.
    #[garde(skip)]
    pub transpositions: bool,
    /// The tree's memory in megabytes. A full tree drops its least visited branches and goes on.
    #[garde(range(min = 1, max = 32768))]
    pub memory_mb: usize,
}

impl TreeSettings {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        let policy_temperature = if purpose == Purpose::SelfPlay { 1.0 } else { 2.3 };
        Self { policy_temperature, tree_reuse: true, mate_proving: true, transpositions: false, memory_mb: 256 }
    }

    /// Keeping a subtree takes a copy of it, and growing arrays leave old ones behind, so a tree may fill only
    /// three eighths of the memory.
    #[inline]
    pub(crate) fn live_bytes(&self) -> usize {
        3 * (self.memory_mb << 17)
    }
}

/// A built-in search, named by the key `search`, and all its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct SearchSettings {
    #[serde(flatten)]
    #[garde(dive)]
    pub strategy: StrategySettings,
    #[serde(flatten)]
    #[garde(dive)]
    pub tree: TreeSettings,
}

impl SearchSettings {
    /// The default search for a purpose: Gumbel for self-play, PUCT for matches.
    pub fn new(purpose: Purpose) -> Self {
        Self::named(if purpose == Purpose::SelfPlay { "gumbel" } else { "puct" }, purpose).expect("both are built in")
    }

    /// Alpha-beta with its defaults.
    pub fn alpha_beta() -> Self {
        Self::named("alphabeta", Purpose::Match).expect("it is built in")
    }

    /// The named strategy with its defaults for a purpose.
    pub fn named(name: &str, purpose: Purpose) -> Result<Self, SettingError> {
        let strategy = StrategySettings::named(name, purpose).ok_or_else(|| SettingError {
            key: "search".to_owned(),
            problem: format!("there is no search `{name}`; there are {}", StrategySettings::NAMES.join(", ")),
        })?;
        let transpositions = matches!(strategy, StrategySettings::Graph(_) | StrategySettings::AlphaBeta(_));
        Ok(Self { strategy, tree: TreeSettings { transpositions, ..TreeSettings::new(purpose) } })
    }

    /// The keys of all the strategies, each with its first default for match play.
    pub fn all_keys() -> Map<String, Value> {
        let mut all = Map::new();
        for settings in StrategySettings::NAMES.iter().flat_map(|name| Self::named(name, Purpose::Match)) {
            keys::of(&settings).into_iter().for_each(|(key, value)| _ = all.entry(key).or_insert(value));
        }
        all
    }

    /// These settings with each of `keys` set, `search` first.
    pub fn with_keys(&self, keys: &Map<String, Value>, purpose: Purpose) -> Result<Self, SettingError> {
        let mut ordered = keys.get_key_value("search").into_iter().chain(keys);
        ordered.try_fold(self.clone(), |settings, (key, value)| settings.with(key, value, purpose))
    }

    /// These settings with one key changed. Naming another `search` starts from its defaults for the purpose.
    /// A value's letter case does not matter.
    pub fn with(&self, key: &str, value: &Value, purpose: Purpose) -> Result<Self, SettingError> {
        let own = keys::of(self);
        let value = &match value.as_str().map(str::to_lowercase) {
            Some(word) => word.parse().map_or(Value::String(word), Value::Bool),
            None => value.clone(),
        };
        if key == "search" && own[key] != *value {
            return Self::named(value.as_str().unwrap_or(&value.to_string()), purpose);
        }
        let owns_key = |name: &&&str| Self::named(name, purpose).is_ok_and(|other| keys::of(&other).contains_key(key));
        if own.contains_key(key) {
            return keys::set(self, key, value);
        }
        match StrategySettings::NAMES.iter().find(owns_key) {
            Some(owner) => {
                Err(SettingError::new(key, format!("the search {} has no such key; \"{owner}\" has", own["search"])))
            }
            None => Err(SettingError::unknown(key, Self::all_keys().keys().map(String::as_str))),
        }
    }
}
