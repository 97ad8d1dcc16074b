//! Architectures that a program has registered under names of its own.

use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::{Map, Value};

use crate::{Architecture, Name, Parameters};

pub(crate) type Keys = Map<String, Value>;
type Build = dyn Fn(&Keys, Parameters) -> Box<dyn Architecture> + Send + Sync;

pub(crate) struct Entry {
    pub name: &'static str,
    pub defaults: Keys,
    /// Reads keys as the program's own type, and writes that back.
    pub normalise: fn(&Keys) -> serde_json::Result<Keys>,
    pub build: Box<Build>,
}

static REGISTERED: RwLock<Vec<Arc<Entry>>> = RwLock::new(Vec::new());

impl Entry {
    pub fn register(self) {
        REGISTERED.write().push(Arc::new(self));
    }
}

fn entry(name: &str) -> Option<Arc<Entry>> {
    REGISTERED.read().iter().find(|entry| entry.name == name).cloned()
}

pub(crate) fn names() -> Vec<&'static str> {
    REGISTERED.read().iter().map(|entry| entry.name).collect()
}

/// A registered architecture with its keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Custom {
    name: &'static str,
    /// As JSON.
    keys: Name,
}

impl Custom {
    fn new(name: &'static str, keys: Keys) -> Self {
        Self { name, keys: Name::new(&Value::Object(keys).to_string()) }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        entry(name).map(|entry| Self::new(entry.name, entry.defaults.clone()))
    }

    /// `None` if the description names no registered architecture.
    pub(crate) fn read(description: &Value) -> Option<serde_json::Result<Self>> {
        let entry = entry(description["architecture"].as_str()?)?;
        let mut keys = description.as_object()?.clone();
        keys.shift_remove("architecture");
        Some((entry.normalise)(&keys).map(|keys| Self::new(entry.name, keys)))
    }

    fn keys(self) -> Keys {
        serde_json::from_str(self.keys.as_str()).expect("it was written as JSON")
    }

    /// Its name and keys, as in a config and a network file.
    pub(crate) fn description(self) -> Keys {
        [("architecture".to_owned(), self.name.into())].into_iter().chain(self.keys()).collect()
    }

    pub(crate) fn build(self, parameters: Parameters) -> Box<dyn Architecture> {
        let entry = entry(self.name).expect("none is ever removed");
        (entry.build)(&self.keys(), parameters)
    }
}
