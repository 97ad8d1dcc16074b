//! A run's configuration: defaults, then a TOML file, then overrides.

mod sections;
mod source;

use std::fs::File;
use std::path::Path;

use garde::Validate;
use lojfer_eval::Placement;
use lojfer_learn::{NetworkSettings, TrainingSettings};
use lojfer_rules::text::Lines;
use lojfer_search::keys::{self, SettingError};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Purpose, SearchSettings};
use lojfer_selfplay::SelfPlaySettings;
pub use sections::{PretrainSettings, RatingSettings, ReplaySettings, RunSettings};
use serde::Serialize;
use serde_json::Value;
use source::Entry;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../../configs/", $name, ".toml")))),*] };
}

const MAX_CONFIG_BYTES: usize = 1 << 20;
const BUILT_IN: &[(&str, &str)] =
    built_in!("quick", "resnet-cpu", "resnet-gpu", "transformer-gpu", "alphazero", "grow");

/// What is wrong with a config, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Everything about a run. Each field is a section of the TOML file.
#[derive(Clone, Debug, PartialEq, Serialize, Validate)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Config {
    #[garde(dive)]
    pub run: RunSettings,
    #[garde(dive)]
    pub network: NetworkSettings,
    #[garde(dive)]
    pub selfplay: SelfPlaySettings,
    #[garde(dive)]
    pub search: SearchSettings,
    #[garde(dive)]
    pub replay: ReplaySettings,
    #[garde(dive)]
    pub training: TrainingSettings,
    #[garde(dive)]
    pub inference: Placement,
    #[garde(dive)]
    pub rating: RatingSettings,
    #[garde(dive)]
    pub pretrain: PretrainSettings,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            run: RunSettings::default(),
            network: NetworkSettings::default(),
            selfplay: SelfPlaySettings::default(),
            search: SearchSettings::new(Purpose::SelfPlay),
            replay: ReplaySettings::default(),
            training: TrainingSettings::default(),
            inference: Placement::default(),
            rating: RatingSettings::default(),
            pretrain: PretrainSettings::default(),
        }
    }
}

impl Config {
    /// Reads a TOML file, or the built-in config of that name, and applies overrides of the form `section.key=value`.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, ConfigError> {
        let name = path.display().to_string();
        let built_in = BUILT_IN.iter().find(|(short, _)| *short == name && !path.is_file());
        let text = match built_in {
            Some((_, text)) => (*text).to_owned(),
            None => File::open(path).and_then(|file| Lines::new(file).read_all(MAX_CONFIG_BYTES)).map_err(|error| {
                let names: Vec<_> = BUILT_IN.iter().map(|config| config.0).collect();
                ConfigError(format!(
                    "{name}: {error}; give a TOML file or one of the built-in configs: {}",
                    names.join(", ")
                ))
            })?,
        };
        Self::parse(&name, &text, overrides)
    }

    /// As [`load`](Self::load), from a text that errors call `name`.
    pub fn parse(name: &str, text: &str, overrides: &[String]) -> Result<Self, ConfigError> {
        let mut config = Self::default();
        let defaults = keys::of(&config);
        let sections: Vec<&str> = defaults.keys().map(String::as_str).collect();
        let from_file = source::entries(name, text, &sections)?;
        let overrides = overrides.iter().map(|text| Entry::from_override(text)).collect::<Result<Vec<_>, _>>()?;
        for mut layer in [from_file, overrides] {
            // The key that names a variant decides which other keys there are.
            layer.sort_by_key(|entry| !matches!(entry.key.as_str(), "architecture" | "search"));
            for entry in layer {
                config.set(&entry.section, &entry.key, &entry.value).map_err(|error| entry.error(&error.problem))?;
            }
        }
        config.check().map_err(|error| ConfigError(format!("{name}: {error}")))?;
        Ok(config)
    }

    /// The config with every key written out.
    pub fn to_toml(&self) -> String {
        toml::to_string(&keys::of(self)).expect("every section is a flat table of numbers, words and switches")
    }

    fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<(), SettingError> {
        match section {
            "run" => self.run = keys::set(&self.run, key, value)?,
            "network" if key == "architecture" => self.set_architecture(value)?,
            "network" => self.network = keys::set(&self.network, key, value)?,
            "selfplay" => self.selfplay = keys::set(&self.selfplay, key, value)?,
            "search" => self.search = self.search.with(key, value, Purpose::SelfPlay)?,
            "replay" => self.replay = keys::set(&self.replay, key, value)?,
            "training" => self.training = keys::set(&self.training, key, value)?,
            "inference" => self.inference = keys::set(&self.inference, key, value)?,
            "pretrain" => self.pretrain = keys::set(&self.pretrain, key, value)?,
            "rating" => self.rating = keys::set(&self.rating, key, value)?,
            _ => return Err(SettingError::unknown(section, keys::of(self).keys().map(String::as_str))),
        }
        Ok(())
    }

    /// Another architecture starts from its own default sizes.
    fn set_architecture(&mut self, name: &Value) -> Result<(), SettingError> {
        if keys::of(&self.network)["architecture"] != *name {
            let problem = format!("there is no architecture {name}; there are {}", NetworkSettings::NAMES.join(", "));
            let named = name.as_str().and_then(NetworkSettings::named);
            self.network = named.ok_or_else(|| SettingError::new("architecture", problem))?;
        }
        Ok(())
    }

    /// Checks every range, and the keys that must agree with each other.
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let (run, replay) = (&self.run, &self.replay);
        let problem = if let Err(report) = self.validate() {
            report.to_string().trim_end().to_owned()
        } else if run.minutes == 0.0 && run.games == 0 && run.generations == 0 {
            "the run has no end: set `run.minutes`, `run.games` or `run.generations`".to_owned()
        } else if run.generation_seconds == 0.0 && run.generation_games == 0 {
            "a generation has no end: set `run.generation_seconds` or `run.generation_games`".to_owned()
        } else if self.pretrain.from.is_empty() != (self.pretrain.minutes == 0.0 && self.pretrain.steps == 0) {
            "pretraining needs both `pretrain.from` and one of `pretrain.minutes` and `pretrain.steps`".to_owned()
        } else if matches!(self.search.strategy, StrategySettings::Policy(_)) {
            "`search.search`: \"policy\" has no target to teach but the policy itself; choose another search".to_owned()
        } else if self.selfplay.settle_gain > 0.0 && !self.search.strategy.has_free_visits() {
            "`selfplay.settle_gain` needs a search whose visits settle: puct, graph, regularised or uct".to_owned()
        } else if replay.min_positions > replay.max_positions {
            "`replay.min_positions` is greater than `replay.max_positions`".to_owned()
        } else {
            return Ok(());
        };
        Err(ConfigError(problem))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, overrides: &[&str]) -> Result<Config, ConfigError> {
        Config::parse("my.toml", text, &overrides.iter().map(|&text| text.to_owned()).collect::<Vec<_>>())
    }

    #[test]
    fn the_quick_config_is_the_default() {
        assert_eq!(Config::load(Path::new("quick"), &[]), Ok(Config::default()));
    }

    #[test]
    fn a_resolved_config_reads_back_the_same() {
        let config =
            parse("[search]\nnoise_alpha = 0.2\nsearch = 'puct'", &["run.minutes=1", "selfplay.start=chess960"])
                .unwrap();
        assert_eq!(parse(&config.to_toml(), &[]), Ok(config));
    }

    #[test]
    fn an_override_may_switch_the_search_of_a_file() {
        let config = parse(BUILT_IN[0].1, &["search.search=puct"]).unwrap();
        assert_eq!(config.search, SearchSettings::named("puct", Purpose::SelfPlay).unwrap());
    }

    #[test]
    fn errors_name_the_place_the_key_and_the_mend() {
        for (text, overrides, expected) in [
            ("[run]\n\nminuts = 3", &[][..], "my.toml:3: `run.minuts`: there is no such key; did you mean `minutes`?"),
            ("[trainig]", &[], "my.toml:1: `trainig`: there is no such key; did you mean `training`?"),
            ("minutes = 3", &[], "my.toml:1: `minutes` must stand under one of [run], "),
            ("[network]\nwidth = 100", &[], "my.toml:2: `network.width`: 100 is not a multiple of 32"),
            (
                "[replay]\nreuse = nan",
                &[],
                "my.toml:2: `replay.reuse`: invalid type: string \"nan\", expected a number",
            ),
            (
                "[selfplay]\nnodes = -1",
                &[],
                "my.toml:2: `selfplay.nodes`: invalid value: integer `-1`, expected a whole",
            ),
            ("[run]\nminutes = 1,5", &[], "my.toml:2: this is not valid TOML"),
            ("[run]\nminutes = 0", &[], "my.toml: the run has no end"),
            ("", &["training.batch_size=0"], "--set training.batch_size=0: `training.batch_size`: 0 is lower than 1"),
            ("[search]\nsearch = 'policy'", &[], "my.toml: `search.search`: \"policy\" has no target"),
            ("[selfplay]\nsettle_gain = 0.01", &[], "my.toml: `selfplay.settle_gain` needs a search"),
            ("", &["nodes=3"], "--set nodes=3: write it as SECTION.KEY=VALUE"),
        ] {
            let message = parse(text, overrides).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
