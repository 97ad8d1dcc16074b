//! A search's settings as a whole, and changing them by key.

use std::sync::LazyLock;

use garde::Validate;
use lojfer_eval::Tablebase;
use lojfer_rules::Rules;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::Searches;
use crate::keys::{self, SettingError};
use crate::strategy::StrategySettings;

const SYZYGY_PATH: &str = "syzygy_path";
/// Alpha-beta reduces and prunes by the priors, and gains from sharper ones than a tree search does.
const ALPHA_BETA_POLICY_TEMPERATURE: f32 = 1.0;
/// In self-play a wide search teaches most: a move that the policy leaves out is never found.
const GUMBEL_POLICY_TEMPERATURE: f32 = 1.25;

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
#[garde(allow_unvalidated)]
pub struct TreeSettings {
    /// The network's logits are divided by this. A policy trained on short searches is too sharp for long ones.
    #[garde(range(min = 0.01, max = 100.0))]
    pub policy_temperature: f32,
    /// Whether the subtree under the moves played is kept for the next search.
    pub tree_reuse: bool,
    /// Whether forced mates are proven and then trusted over statistics.
    pub mate_proving: bool,
    /// Whether move orders that reach the same position share its subtree.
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
        const EIGHTH_OF_A_MEGABYTE: usize = 1 << 17;
        self.memory_mb.saturating_mul(3 * EIGHTH_OF_A_MEGABYTE)
    }
}

/// A search, named by the key `search`, and all its settings.
#[derive(Clone, Debug, Serialize, Validate, JsonSchema)]
#[allow(missing_docs)]
pub struct SearchSettings {
    #[serde(flatten, serialize_with = "serialize_strategy")]
    #[garde(dive)]
    pub strategy: StrategySettings,
    #[serde(flatten)]
    #[garde(dive)]
    pub tree: TreeSettings,
    /// Folders of Syzygy tablebases, separated as in `PATH`. A run that has any is no longer from zero.
    #[garde(skip)]
    pub syzygy_path: String,
    #[serde(skip)]
    #[garde(skip)]
    searches: Searches,
}

fn serialize_strategy<S: Serializer>(strategy: &StrategySettings, serializer: S) -> Result<S::Ok, S::Error> {
    match strategy {
        StrategySettings::Registered(own) => own.serialize(serializer),
        built_in => built_in.serialize(serializer),
    }
}

/// Settings are equal if they search alike, whichever other searches they could have named.
impl PartialEq for SearchSettings {
    fn eq(&self, other: &Self) -> bool {
        self.strategy == other.strategy && self.tree == other.tree && self.syzygy_path == other.syzygy_path
    }
}

impl SearchSettings {
    /// [`Searches::default_for`], among the built-in searches.
    pub fn new(purpose: Purpose) -> Self {
        Searches::default().default_for(purpose)
    }

    /// Alpha-beta with its defaults.
    pub fn alpha_beta() -> Self {
        Self::named("alphabeta", Purpose::Match).expect("it is built in")
    }

    /// The named built-in search with its defaults for a purpose.
    pub fn named(name: &str, purpose: Purpose) -> Result<Self, SettingError> {
        Searches::default().named(name, purpose)
    }

    pub(crate) fn of_strategy(strategy: StrategySettings, purpose: Purpose, searches: Searches) -> Self {
        let mut tree = TreeSettings::new(purpose);
        tree.transpositions = matches!(strategy, StrategySettings::Graph(_) | StrategySettings::AlphaBeta(_));
        match (purpose, &strategy) {
            (Purpose::Match, StrategySettings::AlphaBeta(_)) => tree.policy_temperature = ALPHA_BETA_POLICY_TEMPERATURE,
            (Purpose::SelfPlay, StrategySettings::Gumbel(_)) => tree.policy_temperature = GUMBEL_POLICY_TEMPERATURE,
            _ => {}
        }
        Self { strategy, tree, syzygy_path: String::new(), searches }
    }

    /// Its value of the key `search`.
    pub fn name(&self) -> &'static str {
        self.strategy.name()
    }

    /// The tables of `syzygy_path`. Setting it through [`with`](Self::with) has shown that they can be loaded.
    pub fn tablebase(&self) -> Option<Tablebase> {
        Tablebase::open(&self.syzygy_path).ok()
    }

    /// Refuses tablebases under any other rules than those of chess.
    pub fn check_rules(&self, rules: Rules) -> Result<(), SettingError> {
        if rules.is_chess() || self.tablebase().is_none() {
            return Ok(());
        }
        Err(SettingError::new("syzygy_path", format!("tablebases are for standard chess, not for `{rules}`")))
    }

    /// The searches that it was chosen from, and that its key `search` may name.
    pub fn searches(&self) -> &Searches {
        &self.searches
    }

    /// These settings with each of `keys` set, `search` first.
    pub fn with_keys(&self, keys: &Map<String, Value>, purpose: Purpose) -> Result<Self, SettingError> {
        let mut settings = self.clone();
        if let Some(name) = keys.get("search") {
            settings = settings.with("search", name, purpose)?;
        }
        for (key, value) in keys {
            settings = settings.with(key, value, purpose)?;
        }
        Ok(settings)
    }

    /// These settings with one key changed. Naming another `search` starts from its defaults for the purpose.
    /// A value's letter case does not matter.
    pub fn with(&self, key: &str, value: &Value, purpose: Purpose) -> Result<Self, SettingError> {
        if key == SYZYGY_PATH {
            return self.with_syzygy_path(value.as_str().unwrap_or(&value.to_string()));
        }
        let value = &in_lower_case(value);
        if key == "search" && value != self.name() {
            let named = self.searches.named(value.as_str().unwrap_or(&value.to_string()), purpose)?;
            return Ok(Self { syzygy_path: self.syzygy_path.clone(), ..named });
        }
        if !keys::of(self).contains_key(key) {
            return Err(self.lacks(key));
        }
        let mut changed = self.clone();
        match &mut changed.strategy {
            _ if key == "search" => {}
            _ if keys::of(&self.tree).contains_key(key) => changed.tree = keys::set(&self.tree, key, value)?,
            StrategySettings::Registered(own) => *own = own.with(key, value)?,
            built_in => *built_in = keys::set(built_in, key, value)?,
        }
        Ok(changed)
    }

    /// The error for a key that this search does not have.
    fn lacks(&self, key: &str) -> SettingError {
        let Some(owner) = self.searches.all().find(|other| keys::of(other).contains_key(key)) else {
            return SettingError::unknown(key, self.searches.all_keys().keys().map(String::as_str));
        };
        let owner = owner.name();
        let problem = format!("the search \"{}\" has no such key; \"{owner}\" has", self.name());
        SettingError::new(key, format!("{problem}, so give `search={owner}` or drop the key"))
    }

    fn with_syzygy_path(&self, folders: &str) -> Result<Self, SettingError> {
        if !folders.is_empty() {
            Tablebase::open(folders).map_err(|error| SettingError::new(SYZYGY_PATH, error.to_string()))?;
        }
        Ok(Self { syzygy_path: folders.to_owned(), ..self.clone() })
    }

    /// The least and the most that any built-in search allows for a numeric key.
    pub fn range(key: &str) -> Option<(f64, f64)> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(SearchSettings).to_value());
        widest_range(&SCHEMA, key)
    }
}

/// A word in lower case, or as a switch if it is `true` or `false`. Other values stay as they are.
fn in_lower_case(value: &Value) -> Value {
    let Some(word) = value.as_str() else { return value.clone() };
    let word = word.to_lowercase();
    match word.parse() {
        Ok(switch) => Value::Bool(switch),
        Err(_) => Value::String(word),
    }
}

/// The range that covers every range given for the property `key`, at any depth of a JSON schema.
fn widest_range(schema: &Value, key: &str) -> Option<(f64, f64)> {
    let parts: Vec<&Value> = match schema {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => return None,
    };
    let property = &schema["properties"][key];
    let own = property["minimum"].as_f64().zip(property["maximum"].as_f64());
    let nested = parts.into_iter().filter_map(|part| widest_range(part, key));
    own.into_iter().chain(nested).reduce(|(min, max), (other_min, other_max)| (min.min(other_min), max.max(other_max)))
}
