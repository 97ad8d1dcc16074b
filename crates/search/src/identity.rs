//! The keys by which stored contests and sweeps know a search. They must not change when a version adds keys or
//! retunes a default.

use serde_json::{Map, Value};

use crate::strategy::StrategySettings;
use crate::{Purpose, SearchSettings, TreeSettings, keys};

type Keys = Map<String, Value>;

const POLICY_TEMPERATURE: &str = "policy_temperature";

/// The alpha-beta keys of Lojfer 0.1, in their order and with their defaults.
const FIRST_ALPHA_BETA_KEYS: &str = r#"{
    "reduction": 0.53, "policy_reduction": 0.6, "policy_pruning": 1.9, "pruning_growth": 0.76, "history_weight": 2.0,
    "answer_weight": 1.5, "correction_weight": 1.0, "trend_reduction": 0.6, "trend_margin": 30, "stand_margin": 36,
    "futility_margin": 26, "capture_margin": 170, "pass_reduction": 3, "aspiration": 25
}"#;

impl SearchSettings {
    /// The settings as a journal names them.
    #[doc(hidden)]
    pub fn identity(&self) -> String {
        let table = |settings: &Self| serde_json::json!(settings).as_object().cloned().unwrap_or_default();
        Value::Object(self.as_first_stored(Purpose::Match, table)).to_string()
    }

    /// The settings as a sweep names them.
    #[doc(hidden)]
    pub fn stored_keys(&self) -> Keys {
        self.as_first_stored(Purpose::SelfPlay, keys::of)
    }

    /// Keys that Lojfer 0.1 lacked are named only where they differ from their defaults. A default stands as it was then.
    fn as_first_stored(&self, purpose: Purpose, table: fn(&Self) -> Keys) -> Keys {
        let mut own = table(self);
        if self.syzygy_path.is_empty() {
            own.shift_remove("syzygy_path");
        }
        if !matches!(self.strategy, StrategySettings::AlphaBeta(_)) {
            return own;
        }
        let defaults = Self::named(self.name(), purpose).expect("it is built in");
        let first_keys: Keys = serde_json::from_str(FIRST_ALPHA_BETA_KEYS).expect("it is a table");
        let mut first = defaults.with_keys(&first_keys, purpose).expect("every released setting is still allowed");
        first.tree.policy_temperature = TreeSettings::new(purpose).policy_temperature;
        let first = table(&first);
        let defaults = table(&defaults);
        if own[POLICY_TEMPERATURE] == defaults[POLICY_TEMPERATURE] {
            own[POLICY_TEMPERATURE] = first[POLICY_TEMPERATURE].clone();
        }

        let mut stored = Keys::from_iter(own.shift_remove_entry("search"));
        for (key, value) in first_keys.keys().filter_map(|key| own.shift_remove_entry(key)) {
            stored.insert(key.clone(), if value == defaults[&key] { first[&key].clone() } else { value });
        }
        let shared = keys::of(&TreeSettings::new(purpose));
        stored.extend(
            own.into_iter().filter(|(key, value)| shared.contains_key(key) || defaults.get(key) != Some(value)),
        );
        stored
    }
}
