//! What a program adds to the `lojfer` command.

use lojfer_search::keys::SettingError;
use lojfer_search::{Searcher, TreeSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A program's own parts, each under the name by which players and configs choose it.
#[derive(Default)]
#[must_use]
pub struct Registry {
    entries: Vec<Box<dyn FnOnce() -> Result<(), SettingError>>>,
}

impl Registry {
    /// Adds a value of the key `search`. The fields of `T` are its keys, and `T::default()` has their defaults.
    pub fn search<T, S>(mut self, name: &'static str, build: fn(T, TreeSettings) -> S) -> Self
    where
        T: Serialize + DeserializeOwned + Default + 'static,
        S: Searcher + Send + Sync + 'static,
    {
        self.entries.push(Box::new(move || lojfer_search::register(name, build)));
        self
    }

    pub(crate) fn install(self) -> Result<(), SettingError> {
        self.entries.into_iter().try_for_each(|register| register())
    }
}
