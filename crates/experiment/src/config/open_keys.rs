//! The keys that a run may choose by a trial on its devices, because nobody has set them.

use serde_json::Value;

use super::Config;

const KEYS: [&str; 5] =
    ["inference.batch_size", "run.workers", "selfplay.groups", "training.batch_size", "replay.publish_positions"];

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
        let open = KEYS.into_iter().filter(|key| !is_set(key));
        self.open_keys = OpenKeys(open.map(|key| (key, values[key].clone())).collect());
    }

    /// Whether neither a file, nor an override, nor a program that changed the field has set this key.
    pub(crate) fn is_open(&self, key: &str) -> bool {
        self.open_keys.0.iter().any(|(open, value)| *open == key && self.keys()[key] == *value)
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
