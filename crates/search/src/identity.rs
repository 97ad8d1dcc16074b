//! The keys by which stored contests and sweeps know a search. They must not change when a version adds keys or
//! retunes a default.

use serde_json::Value;

use crate::keys::{self, Keys};
use crate::strategy::StrategySettings;
use crate::{Purpose, SearchSettings, TreeSettings};

const POLICY_TEMPERATURE: &str = "policy_temperature";

/// The alpha-beta keys of Lojfer 0.1, in their order and with their defaults.
const ALPHA_BETA_KEYS_0_1: &str = r#"{
    "reduction": 0.53, "policy_reduction": 0.6, "policy_pruning": 1.9, "pruning_growth": 0.76, "history_weight": 2.0,
    "answer_weight": 1.5, "correction_weight": 1.0, "trend_reduction": 0.6, "trend_margin": 30, "stand_margin": 36,
    "futility_margin": 26, "capture_margin": 170, "pass_reduction": 3, "aspiration": 25
}"#;

impl SearchSettings {
    /// The settings as a journal names them.
    #[doc(hidden)]
    pub fn identity(&self) -> String {
        let to_keys = |settings: &Self| serde_json::json!(settings).as_object().cloned().unwrap_or_default();
        Value::Object(self.stable_keys(Purpose::Match, to_keys)).to_string()
    }

    /// The settings as a sweep names them.
    #[doc(hidden)]
    pub fn stored_keys(&self) -> Keys {
        self.stable_keys(Purpose::SelfPlay, keys::of)
    }

    /// The keys as Lojfer 0.1 would have stored them. A key at its default is given 0.1's default, or is left out if
    /// 0.1 lacked it.
    fn stable_keys(&self, purpose: Purpose, to_keys: fn(&Self) -> Keys) -> Keys {
        let mut own = to_keys(self);
        if self.syzygy_path.is_empty() {
            own.shift_remove("syzygy_path");
        }
        if !matches!(self.strategy, StrategySettings::AlphaBeta(_)) {
            return own;
        }
        let defaults = Self::named(self.name(), purpose).expect("it is built in");
        let original_keys: Keys = serde_json::from_str(ALPHA_BETA_KEYS_0_1).expect("it is a table");
        let mut original =
            defaults.with_keys(&original_keys, purpose).expect("every released setting is still allowed");
        original.tree.policy_temperature = TreeSettings::new(purpose).policy_temperature;
        let original = to_keys(&original);
        let defaults = to_keys(&defaults);
        if own[POLICY_TEMPERATURE] == defaults[POLICY_TEMPERATURE] {
            own[POLICY_TEMPERATURE] = original[POLICY_TEMPERATURE].clone();
        }

        // The order is that of 0.1: `search`, then its alpha-beta keys, then the rest.
        let mut stored = Keys::from_iter(own.shift_remove_entry("search"));
        for key in original_keys.keys() {
            if let Some(value) = own.shift_remove(key) {
                let value = if value == defaults[key] { original[key].clone() } else { value };
                stored.insert(key.clone(), value);
            }
        }
        let shared = keys::of(&TreeSettings::new(purpose));
        for (key, value) in own {
            if shared.contains_key(&key) || defaults.get(&key) != Some(&value) {
                stored.insert(key, value);
            }
        }
        stored
    }
}
