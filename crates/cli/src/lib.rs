//! The `lojfer` command, as a function. A program that calls [`main`] is the whole of Lojfer, with the parts that it
//! has put in its [`Registry`]. The examples add a search, a target and an architecture.
//!
//! The command line is read in `lojfer_commands`. This crate adds the commands that link libtorch.

#[cfg(feature = "torch")]
mod libtorch;

use anyhow::Result;
use lojfer_commands::Context;
use lojfer_search::{Searcher, Searches, TreeSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Runs the command that the process's arguments name, with the program's own parts.
pub fn main(registry: Registry) -> std::process::ExitCode {
    match registry.into_context() {
        Ok(context) => lojfer_commands::main(&context),
        Err(error) => lojfer_commands::output::exit_code(Err(error.context("cannot register the program's own parts"))),
    }
}

/// A program's own parts, each under the name by which players and configs choose it.
#[derive(Default)]
#[must_use]
pub struct Registry {
    searches: Searches,
    #[cfg(feature = "torch")]
    targets: lojfer_experiment::Targets,
    #[cfg(feature = "torch")]
    architectures: lojfer_learn::Architectures,
    #[cfg(feature = "torch")]
    features: lojfer_experiment::NamedFeatures,
    /// Why parts were refused. The program reports the first, and runs no command.
    errors: Vec<anyhow::Error>,
}

impl Registry {
    /// Adds a value of the key `search`. The fields of `T` are its keys, and `T::default()` has their defaults.
    pub fn search<T, S>(mut self, name: &'static str, build: fn(T, TreeSettings) -> S) -> Self
    where
        T: Serialize + DeserializeOwned + Default + 'static,
        S: Searcher + Send + Sync + 'static,
    {
        let added = self.searches.add(name, build);
        self.note(added)
    }

    /// Adds a value of the key `replay.value_target`.
    #[cfg(feature = "torch")]
    pub fn target<T>(mut self, name: &'static str, build: fn(&lojfer_experiment::ReplaySettings) -> T) -> Self
    where
        T: lojfer_data::Target + 'static,
    {
        let added = self.targets.add(name, build);
        self.note(added)
    }

    /// Adds a value of the key `network.architecture`. The fields of `T` are its keys, and `T::default()` has their
    /// defaults. `build` gets empty parameters with the run's seed and device.
    #[cfg(feature = "torch")]
    pub fn architecture<T, A>(mut self, name: &'static str, build: fn(T, lojfer_learn::Parameters) -> A) -> Self
    where
        T: Serialize + DeserializeOwned + Default + 'static,
        A: lojfer_learn::Architecture + 'static,
    {
        let added = self.architectures.add(name, build);
        self.note(added)
    }

    /// Adds a value of the key `network.features`, which stands for these expressions over bitboards.
    #[cfg(feature = "torch")]
    pub fn features(mut self, name: &'static str, expressions: &str) -> Self {
        let added = self.features.add(name, expressions);
        self.note(added)
    }

    fn note(mut self, added: Result<(), impl Into<anyhow::Error>>) -> Self {
        self.errors.extend(added.err().map(Into::into));
        self
    }

    fn into_context(self) -> Result<Context> {
        if let Some(error) = self.errors.into_iter().next() {
            return Err(error);
        }
        #[cfg(not(feature = "torch"))]
        return Ok(Context::without_libtorch(self.searches));
        #[cfg(feature = "torch")]
        Ok(libtorch::context(lojfer_experiment::Parts {
            searches: self.searches,
            targets: self.targets,
            architectures: self.architectures,
            features: self.features,
        }))
    }
}
