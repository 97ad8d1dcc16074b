use std::sync::LazyLock;

use garde::Validate;
use lojfer_eval::Tablebase;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::keys::{self, SettingError};
use crate::strategy::{RegisteredSettings, StrategySettings};

const SYZYGY_PATH: &str = "syzygy_path";
/// Alpha-beta reduces and prunes by the priors, and gains from sharper ones than a tree search does.
const ALPHA_BETA_POLICY_TEMPERATURE: f32 = 1.4;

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

/// A search, named by the key `search`, and all its settings.
#[derive(Clone, Debug, PartialEq, Validate, JsonSchema)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct SearchSettings {
    #[serde(flatten)]
    #[garde(dive)]
    pub strategy: StrategySettings,
    #[serde(flatten)]
    #[garde(dive)]
    pub tree: TreeSettings,
    /// Folders of Syzygy tablebases, parted by colons. A run that has any is no longer from zero.
    #[garde(skip)]
    pub syzygy_path: String,
}

/// The keys of a search as one table. `V` has those of its variant.
#[derive(Serialize, Deserialize)]
struct Flat<V> {
    #[serde(flatten)]
    variant: V,
    #[serde(flatten)]
    tree: TreeSettings,
    #[serde(default)]
    syzygy_path: String,
}

impl Serialize for SearchSettings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tree = self.tree;
        let syzygy_path = self.syzygy_path.clone();
        let StrategySettings::Registered(own) = &self.strategy else {
            return Flat { variant: &self.strategy, tree, syzygy_path }.serialize(serializer);
        };
        let mut variant = Map::from_iter([("search".to_owned(), own.name().into())]);
        variant.extend(own.keys().clone());
        Flat { variant, tree, syzygy_path }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SearchSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Flat { variant, tree, syzygy_path } = Flat::<Map<String, Value>>::deserialize(deserializer)?;
        let strategy = match variant.get("search").and_then(Value::as_str).and_then(RegisteredSettings::named) {
            Some(own) => own.with(&variant).map(StrategySettings::Registered),
            None => StrategySettings::deserialize(Value::Object(variant)),
        };
        Ok(Self { strategy: strategy.map_err(D::Error::custom)?, tree, syzygy_path })
    }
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
            problem: format!("there is no search `{name}`; there are {}", StrategySettings::names().join(", ")),
        })?;
        let mut tree = TreeSettings::new(purpose);
        tree.transpositions = matches!(strategy, StrategySettings::Graph(_) | StrategySettings::AlphaBeta(_));
        if purpose == Purpose::Match && matches!(strategy, StrategySettings::AlphaBeta(_)) {
            tree.policy_temperature = ALPHA_BETA_POLICY_TEMPERATURE;
        }
        Ok(Self { strategy, tree, syzygy_path: String::new() })
    }

    /// Its value of the key `search`.
    pub fn name(&self) -> &'static str {
        self.strategy.name()
    }

    /// The tables of `syzygy_path`. Setting it through [`with`](Self::with) has shown that they can be loaded.
    pub fn tablebase(&self) -> Option<Tablebase> {
        Tablebase::open(&self.syzygy_path).ok()
    }

    /// The keys of all the strategies, each with its first default for match play.
    pub fn all_keys() -> Map<String, Value> {
        let mut all = Map::new();
        for settings in StrategySettings::names().iter().flat_map(|name| Self::named(name, Purpose::Match)) {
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
        if key == SYZYGY_PATH {
            return self.with_syzygy_path(value.as_str().unwrap_or(&value.to_string()));
        }
        let own = keys::of(self);
        let value = &match value.as_str().map(str::to_lowercase) {
            Some(word) => word.parse().map_or(Value::String(word), Value::Bool),
            None => value.clone(),
        };
        if key == "search" && own[key] != *value {
            let named = Self::named(value.as_str().unwrap_or(&value.to_string()), purpose)?;
            return Ok(Self { syzygy_path: self.syzygy_path.clone(), ..named });
        }
        let owns_key = |name: &&&str| Self::named(name, purpose).is_ok_and(|other| keys::of(&other).contains_key(key));
        if own.contains_key(key) {
            return keys::set(self, key, value);
        }
        match StrategySettings::names().iter().find(owns_key) {
            Some(owner) => {
                Err(SettingError::new(key, format!("the search {} has no such key; \"{owner}\" has", own["search"])))
            }
            None => Err(SettingError::unknown(key, Self::all_keys().keys().map(String::as_str))),
        }
    }

    fn with_syzygy_path(&self, folders: &str) -> Result<Self, SettingError> {
        if !folders.is_empty() {
            Tablebase::open(folders).map_err(|error| SettingError::new(SYZYGY_PATH, error.to_string()))?;
        }
        Ok(Self { syzygy_path: folders.to_owned(), ..self.clone() })
    }

    /// The least and the most that any built-in search allows for a numeric key.
    pub fn range(key: &str) -> Option<(f64, f64)> {
        fn find(schema: &Value, key: &str) -> Option<(f64, f64)> {
            let own = &schema["properties"][key];
            let parts =
                schema.as_object().into_iter().flat_map(Map::values).chain(schema.as_array().into_iter().flatten());
            let ranges = own["minimum"]
                .as_f64()
                .zip(own["maximum"].as_f64())
                .into_iter()
                .chain(parts.filter_map(|part| find(part, key)));
            ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        }
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(SearchSettings).to_value());
        find(&SCHEMA, key)
    }
}
