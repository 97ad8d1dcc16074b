//! What a config may name: the built-in architectures, searches and value targets, and a program's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use lojfer_arena::Catalogue;
use lojfer_data::{Mixed, Target, TdLambda};
use lojfer_learn::Architectures;
use lojfer_search::keys::{self, SettingError};
use lojfer_search::{Purpose, SearchSettings, Searches};

use super::sections::TD_LAMBDA;
use super::{NamedFeatures, Plan, ReplaySettings};

/// The parts that a config can choose by name. The default has the built-in ones.
#[derive(Clone, Default)]
pub struct Parts {
    /// The values of `search.search`.
    pub searches: Searches,
    /// The values of `replay.value_target`.
    pub targets: Targets,
    /// The values of `network.architecture`.
    pub architectures: Architectures,
    /// The names that `network.features` may have.
    pub features: NamedFeatures,
}

impl Parts {
    /// The searches and networks that players may name.
    pub fn catalogue(&self) -> Catalogue {
        Catalogue { loader: self.architectures.loader(), searches: self.searches.clone() }
    }

    /// Each search with its defaults for self-play.
    pub(super) fn searches(&self) -> Vec<SearchSettings> {
        self.searches.names().iter().flat_map(|name| self.searches.named(name, Purpose::SelfPlay)).collect()
    }

    /// Each section with each key that it has under any architecture or search.
    pub(super) fn key_names(&self) -> Vec<(&'static str, String)> {
        let defaults = keys::of(&Plan::default());
        let mut names = Vec::new();
        for section in Plan::SECTIONS {
            let keys = match section {
                "network" => self.architectures.all().iter().flat_map(|(_, network)| keys::of(network)).collect(),
                "search" => self.searches().iter().flat_map(keys::of).collect(),
                _ => keys::of(&defaults[section]),
            };
            names.extend(keys.into_iter().map(|(key, _)| (section, key)));
        }
        names
    }
}

type BuildTarget = dyn Fn(&ReplaySettings) -> Arc<dyn Target> + Send + Sync;

/// A program's own value targets, by name.
#[derive(Clone, Default)]
pub struct Targets(BTreeMap<&'static str, Arc<BuildTarget>>);

impl Targets {
    /// Adds a value of the key `replay.value_target`. `replay.result_share` is mixed into what it gives.
    pub fn add<T: Target + 'static>(
        &mut self,
        name: &'static str,
        build: fn(&ReplaySettings) -> T,
    ) -> Result<(), SettingError> {
        if self.names().contains(&name) || name.contains(':') {
            return Err(SettingError::new("value_target", format!("the name `{name}` is taken, or has a colon")));
        }
        self.0.insert(name, Arc::new(move |settings| Arc::new(build(settings))));
        Ok(())
    }

    fn names(&self) -> Vec<&'static str> {
        [TD_LAMBDA].into_iter().chain(self.0.keys().copied()).collect()
    }

    pub(super) fn check(&self, settings: &ReplaySettings) -> Result<(), SettingError> {
        let name = settings.value_target.as_str();
        if self.names().contains(&name) || settings.has_python_target() {
            return Ok(());
        }
        let problem = format!(
            "\"{name}\" is not {}, nor a Python function such as my_net:my_target; if a program of your own registers \
             it, run that program",
            self.names().join(", ")
        );
        Err(SettingError::new("value_target", problem))
    }

    /// The target that Rust computes. A Python function starts from TD(λ).
    pub(crate) fn build(&self, settings: &ReplaySettings) -> Mixed {
        let target = match self.0.get(settings.value_target.as_str()) {
            Some(build) => build(settings),
            None => Arc::new(TdLambda(settings.td_lambda)),
        };
        Mixed { target, result_share: settings.result_share }
    }
}
