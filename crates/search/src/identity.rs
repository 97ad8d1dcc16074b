//! The keys by which stored contests and sweeps know a search. They must not change when a version adds keys or
//! retunes a default.

use std::collections::BTreeSet;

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

/// The keys that were set by name. They change nothing about a search, so settings are equal whatever these are.
#[derive(Clone, Debug, Default)]
pub(crate) struct GivenKeys(BTreeSet<String>);

impl GivenKeys {
    pub fn with(&self, key: &str) -> Self {
        let mut keys = self.0.clone();
        keys.insert(key.to_owned());
        Self(keys)
    }
}

impl PartialEq for GivenKeys {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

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

    /// The keys as Lojfer 0.1 would have stored them. A key that was left at its default gets 0.1's default, or is left
    /// out if 0.1 lacked it.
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
        for key in original_keys.keys().map(String::as_str).chain([POLICY_TEMPERATURE]) {
            if own[key] == defaults[key] && !self.given.0.contains(key) {
                own[key] = original[key].clone();
            }
        }

        // The order is that of 0.1: `search`, then its alpha-beta keys, then the rest.
        let mut stored = Keys::from_iter(own.shift_remove_entry("search"));
        stored.extend(original_keys.keys().filter_map(|key| own.shift_remove_entry(key)));
        let shared = keys::of(&TreeSettings::new(purpose));
        for (key, value) in own {
            if shared.contains_key(&key) || defaults.get(&key) != Some(&value) {
                stored.insert(key, value);
            }
        }
        stored
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_set_to_its_present_default_is_stored_with_that_value() {
        let defaults = SearchSettings::alpha_beta();
        let stored = |settings: &SearchSettings| serde_json::from_str::<Keys>(&settings.identity()).unwrap();
        for (key, in_0_1) in [(POLICY_TEMPERATURE, 2.3_f32), ("pass_reduction", 3.0), ("aspiration", 25.0)] {
            assert_eq!(stored(&defaults)[key].as_f64(), Some(in_0_1.into()), "{key}");
            let present = &serde_json::json!(defaults)[key];
            let given = defaults.with(key, present, Purpose::Match).unwrap();
            let given = given.with("memory_mb", &256.into(), Purpose::Match).unwrap();
            assert_eq!(given, defaults);
            assert_eq!(&stored(&given)[key], present, "{key}");
        }
    }
}
