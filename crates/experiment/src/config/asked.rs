//! What was asked for: the keys that the user gave, each checked and with the place where it was given.

use std::path::Path;

use lojfer_search::Purpose;
use lojfer_search::keys::{self, SettingError};

use super::agreement::broken_rule;
use super::source::{self, Entry, Layer, Reader};
use super::{Parts, Plan};
use crate::ConfigError;

/// The tables that make a config a sweep's.
pub(crate) const SWEEP_TABLES: [&str; 4] = ["sweep", "arms", "grid", "random"];
/// Keys that name a variant. They decide which other keys there are, so each layer sets them first, in this order.
const VARIANT_KEYS: [&str; 3] = ["architecture", "module", "search"];

/// What a user has asked of a run. [`resolve`](crate::resolve) makes a [`Plan`] of it.
#[derive(Clone)]
pub struct Config {
    /// The defaults, with the given keys on top.
    pub(crate) values: Plan,
    /// The last assignment of each key that was given, the latest last.
    pub(crate) given: Vec<Entry>,
    pub(crate) parts: Parts,
    pub(crate) expected_inputs: Option<String>,
}

impl Config {
    /// Reads a TOML file, a run directory's config or the built-in config of that name, and applies overrides of the
    /// form `section.key=value`.
    pub fn load(path: &Path, overrides: &[String], parts: &Parts) -> Result<Self, ConfigError> {
        let mut reader = Reader::default();
        reader.named(Path::new(""), path)?;
        Self::from_reader(reader, overrides, parts)
    }

    /// As [`load`](Self::load), from a run directory, even if it has the name of a built-in config.
    pub fn of_run(run: &Path, overrides: &[String], parts: &Parts) -> Result<Self, ConfigError> {
        let mut reader = Reader::default();
        reader.file(Path::new(""), run)?;
        Self::from_reader(reader, overrides, parts)
    }

    /// As [`load`](Self::load), from a text that errors call `name`.
    pub fn parse(name: &str, text: &str, overrides: &[String], parts: &Parts) -> Result<Self, ConfigError> {
        let mut reader = Reader::default();
        reader.text(name, text, Path::new(""))?;
        Self::from_reader(reader, overrides, parts)
    }

    /// A config of overrides alone, separated by spaces, as in `run.minutes=5 width=64`.
    pub fn of_keys(keys: &str) -> Result<Self, ConfigError> {
        let overrides: Vec<_> = keys.split_whitespace().map(str::to_owned).collect();
        Self::parse("", "", &overrides, &Parts::default())
    }

    /// What `reader` has read, with `overrides` on top.
    pub(crate) fn from_reader(mut reader: Reader, overrides: &[String], parts: &Parts) -> Result<Self, ConfigError> {
        reader.layers.push(source::overrides(overrides)?);
        Self::from_layers(&reader.layers, parts)
    }

    pub(crate) fn from_layers(layers: &[Layer], parts: &Parts) -> Result<Self, ConfigError> {
        let values = Plan { search: parts.searches.default_for(Purpose::SelfPlay), ..Plan::default() };
        let mut config = Self { values, given: Vec::new(), parts: parts.clone(), expected_inputs: None };
        for layer in layers {
            let mut entries =
                layer.iter().filter_map(|entry| qualify(entry, parts).transpose()).collect::<Result<Layer, _>>()?;
            entries
                .sort_by_key(|entry| VARIANT_KEYS.iter().position(|key| *key == entry.path[1]).unwrap_or(usize::MAX));
            for entry in &entries {
                config.assign(entry).map_err(|error| entry.error(error.problem))?;
            }
            config.drop_replaced_limits(&entries);
        }
        let Some(rule) = broken_rule(&config.values) else { return Ok(config) };
        Err(ConfigError(match config.given.iter().rfind(|entry| rule.keys.contains(&entry.key().as_str())) {
            Some(entry) => format!("{}: {}", entry.place, rule.problem),
            None => rule.problem,
        }))
    }

    /// Allows the Python code that a run's directory or a network file has named. Without this, a run imports such
    /// code only if the user has trained with it before.
    pub fn trust_code(&mut self) {
        for entry in &mut self.given {
            entry.is_stored = false;
        }
    }

    /// Has a run refuse to start unless its inputs are those of [`SweepRun::inputs`](crate::sweep::SweepRun::inputs).
    pub fn expect_inputs(&mut self, digest: &str) {
        self.expected_inputs = Some(digest.to_owned());
    }

    /// Where `section.key` was given, if it was.
    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.given.iter().find(|entry| entry.key() == key)
    }

    /// Whether `section.key` is left for the run to choose.
    pub(crate) fn is_open(&self, key: &str) -> bool {
        self.entry(key).is_none()
    }

    /// Another architecture or search starts from its own defaults, so the keys of the last one no longer count.
    fn assign(&mut self, entry: &Entry) -> Result<(), SettingError> {
        let key = entry.key();
        let search = self.values.search.name();
        match key.as_str() {
            "network.architecture" => self.choose_architecture(&entry.value)?,
            "network.module" => self.choose_architecture(&"module".into())?,
            _ => {}
        }
        let traced = if key == "network.features" { self.parts.features.expand(entry)? } else { None };
        self.values.set(&key, traced.as_ref().unwrap_or(&entry.value))?;
        self.parts.targets.check(&self.values.replay)?;
        if self.values.search.name() != search {
            self.given.retain(|earlier| earlier.path[0] != "search" || earlier.path[1] == "syzygy_path");
        }
        self.given.retain(|earlier| earlier.path != entry.path);
        self.given.push(entry.clone());
        Ok(())
    }

    fn choose_architecture(&mut self, name: &serde_json::Value) -> Result<(), SettingError> {
        if keys::of(&self.values.network)["architecture"] == *name {
            return Ok(());
        }
        let networks = self.parts.architectures.all();
        let Some((_, network)) = networks.iter().find(|(known, _)| name == known) else {
            let names: Vec<_> = networks.iter().map(|&(known, _)| known).collect();
            let problem = format!("there is no architecture {name}; there are {}", names.join(", "));
            return Err(SettingError::new("architecture", problem));
        };
        self.values.network = network.clone();
        self.given.retain(|earlier| earlier.path[0] != "network");
        Ok(())
    }

    /// If a layer sets a limit, that replaces the default ten minutes and the limits that were only inherited. If it
    /// makes the run deterministic, earlier limits in time and generations end too.
    fn drop_replaced_limits(&mut self, layer: &Layer) {
        let sets = |key: &str| layer.iter().any(|entry| entry.key() == key);
        let limits = self.values.run.limits();
        let sets_limit = limits.iter().any(|&(key, limit)| limit > 0.0 && sets(key));
        let turns_deterministic = self.values.run.deterministic && sets("run.deterministic");
        for (key, _) in limits.into_iter().filter(|(key, _)| !sets(key)) {
            let is_replaced = sets_limit && self.entry(key).is_none_or(|entry| entry.is_inherited);
            let is_ruled_out = turns_deterministic && ["run.minutes", "run.generations"].contains(&key);
            if is_replaced || is_ruled_out {
                self.values.set(key, &0.into()).expect("any limit may be 0");
            }
        }
    }
}

/// The section of a key that stands alone. It is an error unless exactly one section has it.
fn only_section_with(key: &str, parts: &Parts) -> Result<&'static str, String> {
    let known = parts.key_names();
    let sections: Vec<_> = known.iter().filter(|(_, name)| name == key).map(|&(section, _)| section).collect();
    match sections[..] {
        [section] => Ok(section),
        [] => Err(SettingError::unknown(key, known.iter().map(|(_, name)| name.as_str()).chain(["extend"])).problem),
        _ => {
            let full_names: Vec<_> = sections.iter().map(|section| format!("`{section}.{key}`")).collect();
            Err(format!("several sections have it; write {}", full_names.join(" or ")))
        }
    }
}

/// The entry under a section and a key; `None` for an empty section. A key that only one section has may stand alone.
pub(crate) fn qualify(entry: &Entry, parts: &Parts) -> Result<Option<Entry>, ConfigError> {
    let path: Vec<&str> = entry.path.iter().flat_map(|part| part.split('.')).collect();
    let unknown_section = |name| entry.error(SettingError::unknown(name, Plan::SECTIONS).problem);
    let (section, key) = match path[..] {
        [table, ..] if SWEEP_TABLES.contains(&table) => {
            return Err(entry.error("this belongs to a sweep; run the file with `lojfer sweep`"));
        }
        [section] if entry.is_empty_table() && Plan::SECTIONS.contains(&section) => return Ok(None),
        [section] if entry.is_empty_table() => return Err(unknown_section(section)),
        [key] => (only_section_with(key, parts).map_err(|problem| entry.error(problem))?, key),
        [_, "extend"] => return Err(entry.error("`extend` must stand above the first section")),
        [section, ..] if !Plan::SECTIONS.contains(&section) => return Err(unknown_section(section)),
        [section, key] => (section, key),
        _ => return Err(entry.error("a key is written as SECTION.KEY, and takes a number, a word or a switch")),
    };
    Ok(Some(Entry { path: vec![section.to_owned(), key.to_owned()], ..entry.clone() }))
}

#[cfg(test)]
mod tests {
    use lojfer_search::SearchSettings;

    use super::*;
    use crate::{Machine, resolve};

    fn parse(text: &str, overrides: &str) -> Result<Plan, ConfigError> {
        let overrides: Vec<_> = overrides.split_whitespace().map(str::to_owned).collect();
        Ok(resolve(&Config::parse("my.toml", text, &overrides, &Parts::default())?, Machine { cores: 2 }))
    }

    #[test]
    fn the_default_run_is_the_quick_config_and_uses_the_default_of_every_struct() {
        assert_eq!(parse("", ""), Ok(Plan::default()));
        assert_eq!(parse("extend = 'quick'", ""), Ok(Plan::default()));
    }

    #[test]
    fn a_plan_reads_back_the_same() {
        let plan = parse("[search]\nnoise_alpha = 0.2\nsearch = 'puct'", "run.minutes=1 start=chess960").unwrap();
        assert_eq!(parse(&plan.to_toml(), ""), Ok(plan));
    }

    #[test]
    fn an_override_may_switch_the_search_of_a_file() {
        let plan = parse("candidates = 4\npolicy_temperature = 3", "search.search=puct").unwrap();
        assert_eq!(plan.search, SearchSettings::named("puct", Purpose::SelfPlay).unwrap());
    }

    #[test]
    fn errors_name_the_place_the_key_and_the_fix() {
        for (text, overrides, expected) in [
            ("[run]\n\nminuts = 3", "", "my.toml:3: `run.minuts`: there is no such key; did you mean `minutes`?"),
            ("[trainig]", "", "my.toml:1: `trainig`: there is no such key; did you mean `training`?"),
            ("minutes = 3", "", "my.toml:1: `minutes`: several sections have it; write `run.minutes` or"),
            ("[network]\nwidth = 100", "", "my.toml:2: `network.width`: 100 is not a multiple of 32"),
            ("[replay]\nreuse = nan", "", "my.toml:2: `replay.reuse`: \"nan\" is not a number"),
            ("[selfplay]\nnodes = -1", "", "my.toml:2: `selfplay.nodes`: -1 is not a whole number"),
            ("[run]\nminutes = 1,5", "", "my.toml: TOML parse error at line 2"),
            ("[run]\nminutes = 0", "", "my.toml:2: the run has no end"),
            ("", "training.batch_size=0", "--set training.batch_size=0: `training.batch_size`: 0 is lower than 1"),
            ("[search]\nsearch = 'policy'", "", "my.toml:2: `search.search`: \"policy\" has no target"),
            ("[selfplay]\nsettle_gain = 0.01", "", "my.toml:2: `selfplay.settle_gain` needs a search"),
            ("", "nodes", "--set nodes: write it as SECTION.KEY=VALUE"),
            ("extends = 'quick'", "", "my.toml:1: `extends`: there is no such key; did you mean `extend`?"),
            ("[run]\nextend = 'quick'", "", "my.toml:2: `run.extend`: `extend` must stand above"),
            ("\nextend = 'quik'", "", "my.toml:2: `extend`: quik: No such file"),
            (
                "[trainig]\nthreads = 1",
                "",
                "my.toml:2: `trainig.threads`: there is no such key; did you mean `training`?",
            ),
            ("deterministic = true", "", "my.toml:1: a deterministic run needs a budget in games"),
            (
                "deterministic = true\nrun.games = 9",
                "run.minutes=3",
                "--set run.minutes=3: a deterministic run needs a budget in games, and has no other",
            ),
            ("[grid]\nrun.seed = [1]", "", "my.toml:2: `grid.run.seed`: this belongs to a sweep"),
        ] {
            let message = parse(text, overrides).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn only_a_time_that_the_user_has_given_holds_beside_another_limit() {
        for (text, overrides, minutes) in [
            ("", "", 10.0),
            ("", "run.games=0", 10.0),
            ("", "run.games=5000000", 0.0),
            ("", "run.generations=9", 0.0),
            ("", "run.evaluations=9", 0.0),
            ("", "run.samples=9", 0.0),
            ("", "cpu_seconds=9", 0.0),
            ("run.games = 9", "", 0.0),
            ("run.games = 9", "run.minutes=10", 10.0),
            ("run.minutes = 10", "run.games=9", 10.0),
            ("extend = 'quick'", "run.games=9", 0.0),
            ("extend = 'module'\nrun.games = 9", "", 0.0),
            ("extend = 'hour'", "run.games=9", 60.0),
            ("run.minutes = 3", "deterministic=true run.games=9", 0.0),
        ] {
            assert_eq!(parse(text, overrides).unwrap().run.minutes, minutes, "{text} {overrides}");
        }
    }
}
