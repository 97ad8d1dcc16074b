//! The keys that a run chooses for itself, because nobody has set them.

use serde_json::Value;

use super::{Config, recipe};

/// The keys that a deep run may choose by a trial on its devices.
const TRIAL_KEYS: [&str; 4] = ["inference.batch_size", "run.workers", "selfplay.groups", "training.batch_size"];
/// The learning settings that a sparse run chooses by its cores.
const CORE_KEYS: [&str; 4] =
    ["training.batch_size", "training.first_batch_size", "training.warmup_steps", "replay.publish_positions"];

/// The keys that a sparse run chooses once, at its start.
pub(super) fn starting_keys() -> impl Iterator<Item = &'static str> {
    recipe::keys().chain(CORE_KEYS)
}

/// Each key that a config's files left unset, with the value that it was given instead.
#[derive(Clone, Debug, Default)]
pub(crate) struct OpenKeys(Vec<(&'static str, Value)>);

/// Configs are equal if their keys are, however they came by them.
impl PartialEq for OpenKeys {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    pub(super) fn note_open_keys(&mut self, is_set: impl Fn(&str) -> bool) {
        let values = self.keys();
        let open = starting_keys().chain(TRIAL_KEYS).filter(|key| !is_set(key));
        self.open_keys = OpenKeys(open.filter_map(|key| Some((key, values.get(key)?.clone()))).collect());
    }

    /// Gives a sparse run's open keys the values that they had in `earlier`, where `is_kept` says so. A longer budget,
    /// another machine or a newer recipe then changes nothing in a run that has begun.
    pub(crate) fn keep_choices_of(&mut self, earlier: &Self, is_kept: impl Fn(&str) -> bool) {
        if !self.is_sparse() || !earlier.is_sparse() {
            return;
        }
        let values = earlier.keys();
        for key in starting_keys().filter(|key| is_kept(key)) {
            if let Some(value) = values.get(key).filter(|_| self.is_open(key)) {
                self.set_key(key, value);
            }
        }
    }

    /// A key of the recipe in which it differs from `other`.
    pub(crate) fn recipe_difference(&self, other: &Self) -> Option<&'static str> {
        let own_values = self.keys();
        let other_values = other.keys();
        recipe::keys().find(|&key| own_values.get(key) != other_values.get(key))
    }

    /// Whether neither a file, nor an override, nor a program that changed the field has set this key.
    pub(crate) fn is_open(&self, key: &str) -> bool {
        self.open_keys.0.iter().any(|(open, value)| *open == key && self.keys().get(key) == Some(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_closed_by_a_file_even_at_its_default_and_by_a_program() {
        let mut config = Config::parse("test", "selfplay.groups = 2", &[]).unwrap();
        assert!(config.is_open("inference.batch_size") && !config.is_open("selfplay.groups"));
        config.inference.batch_size = 7;
        assert!(!config.is_open("inference.batch_size") && !Config::default().is_open("run.workers"));
    }
}
