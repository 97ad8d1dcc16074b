//! What a run does: a value for every key, and the cores that it plans for. It is plain data.

use lojfer_eval::Placement;
use lojfer_learn::{LearnError, NetworkSettings, Trainer, TrainingSettings};
use lojfer_search::keys::{self, SettingError};
use lojfer_search::{Purpose, SearchSettings};
use lojfer_selfplay::SelfPlaySettings;
use lojfer_store::provenance::Change;
use serde::Serialize;
use serde_json::{Map, Value};
use smart_default::SmartDefault;

use super::source::VERSION_LINE;
use super::{ClusterSettings, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, Threads};

/// Everything about a run. Each field but `cores` is a section of the TOML file. The default is the default run on
/// two cores.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Plan {
    pub run: RunSettings,
    pub network: NetworkSettings,
    pub selfplay: SelfPlaySettings,
    #[default(SearchSettings::new(Purpose::SelfPlay))]
    pub search: SearchSettings,
    pub replay: ReplaySettings,
    pub training: TrainingSettings,
    pub inference: Placement,
    pub rating: RatingSettings,
    pub pretrain: PretrainSettings,
    pub cluster: ClusterSettings,
    /// `run.cores`, or else the machine's. It is not stored, so that a run can move to another machine.
    #[serde(skip)]
    #[default(2)]
    pub cores: usize,
}

/// What follows from the keys.
impl Plan {
    /// The threads of each stage.
    pub fn threads(&self) -> Threads {
        Threads::of(self)
    }

    /// Self-play's part, but for the book, which is a file.
    pub(crate) fn games(&self) -> lojfer_selfplay::Plan {
        let mut games = lojfer_selfplay::Plan::seeded(self.run.seed);
        games.rules = self.run.rules;
        games.games = self.selfplay;
        games.search = self.search.clone();
        games.fixed_batches = self.run.deterministic;
        games
    }

    /// Where networks play. Which games a cache answers depends on timing, so a deterministic run has none.
    pub(crate) fn placement(&self) -> Placement {
        let mut placement = self.inference.clone();
        if self.run.deterministic {
            placement.cache_mb = 0;
        }
        if placement.threads == 0 {
            placement.threads = self.cores;
        }
        placement
    }

    /// An untrained trainer with this many threads.
    pub(crate) fn trainer(&self, threads: usize, seed: u64) -> Result<Trainer, LearnError> {
        Trainer::new(&self.network, &TrainingSettings { threads, ..self.training.clone() }, &self.placement(), seed)
    }

    /// The run's pretraining, if it has any.
    pub(crate) fn pretraining(&self) -> Option<&PretrainSettings> {
        (!self.pretrain.from.is_empty()).then_some(&self.pretrain)
    }

    /// The most samples of a run that ends with its pretraining. 0 means no such limit.
    pub(crate) fn most_pretraining_samples(&self) -> f64 {
        let PretrainSettings { steps, epochs, positions, only, .. } = self.pretrain;
        let limits = [steps as f64 * self.training.batch_size as f64, epochs * positions as f64];
        limits.into_iter().filter(|&limit| only && limit > 0.0).reduce(f64::min).unwrap_or(0.0)
    }

    /// A run has decided what `auto` means before it asks this.
    pub(crate) fn learns_on_gpu(&self) -> bool {
        !matches!(self.training.device.as_str(), "auto" | "cpu")
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.network, NetworkSettings::Sparse(_))
    }

    /// Whether it is one of the built-in deep architectures.
    pub(crate) fn is_deep(&self) -> bool {
        matches!(self.network, NetworkSettings::ResNet(_) | NetworkSettings::Transformer(_))
    }

    /// Whether PyTorch takes the steps, in the user's Python process.
    pub(crate) fn learns_in_python(&self) -> bool {
        self.is_module() || !self.training.loss.is_empty() || !self.training.model.is_empty()
    }

    pub(crate) fn is_module(&self) -> bool {
        matches!(self.network, NetworkSettings::Module(_))
    }
}

/// The plan as keys, each named `section.key`.
impl Plan {
    pub(super) const SECTIONS: [&str; 10] =
        ["run", "network", "selfplay", "search", "replay", "training", "inference", "rating", "pretrain", "cluster"];

    /// Every key with its value.
    pub(crate) fn keys(&self) -> Map<String, Value> {
        let mut flat = Map::new();
        for (section, table) in keys::of(self) {
            for (key, value) in keys::of(&table) {
                flat.insert(format!("{section}.{key}"), value);
            }
        }
        flat
    }

    /// A config file that gives every key.
    pub fn to_toml(&self) -> String {
        let sections =
            toml::to_string(&keys::of(self)).expect("every section is a flat table of numbers, words and switches");
        format!("{VERSION_LINE}\n{sections}")
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<(), SettingError> {
        let (section, key) = name.split_once('.').unwrap_or_default();
        match section {
            "run" => self.run = keys::set(&self.run, key, value)?,
            "network" => self.network = keys::set_by(&self.network, key, value, |keys| self.network.with_keys(keys))?,
            "selfplay" => self.selfplay = keys::set(&self.selfplay, key, value)?,
            "search" => self.search = self.search.with(key, value, Purpose::SelfPlay)?,
            "replay" => self.replay = keys::set(&self.replay, key, value)?,
            "training" => self.training = keys::set(&self.training, key, value)?,
            "inference" => self.inference = keys::set(&self.inference, key, value)?,
            "rating" => self.rating = keys::set(&self.rating, key, value)?,
            "pretrain" => self.pretrain = keys::set(&self.pretrain, key, value)?,
            "cluster" => self.cluster = keys::set(&self.cluster, key, value)?,
            _ => return Err(SettingError::unknown(section, Self::SECTIONS)),
        }
        Ok(())
    }

    /// Takes the `wanted` keys from a plan of the same architecture, as far as both have them.
    pub(crate) fn copy_keys(&mut self, source: &Self, wanted: impl Fn(&str) -> bool) {
        for Change { key, from, to } in source.changes_since(self) {
            if !from.is_null() && !to.is_null() && wanted(&key) {
                self.set(&key, &to).expect("the other plan has this value");
            }
        }
    }

    /// The keys that differ. One that a plan lacks is null there.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        let [from, to] = [earlier, self].map(Self::keys);
        let removed_keys = from.keys().filter(|key| !to.contains_key(*key));
        let change = |key: &String| {
            let [from, to] = [&from, &to].map(|keys| keys.get(key).cloned().unwrap_or_default());
            (from != to).then(|| Change { key: key.clone(), from, to })
        };
        to.keys().chain(removed_keys).filter_map(change).collect()
    }

    /// The plan of [`Config::of_keys`](crate::Config::of_keys) on two cores.
    #[cfg(test)]
    pub(crate) fn of_keys(keys: &str) -> Self {
        crate::resolve(&crate::Config::of_keys(keys).unwrap(), crate::Machine { cores: 2 })
    }
}
