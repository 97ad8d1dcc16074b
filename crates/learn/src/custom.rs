//! Architectures that a program has registered under names of its own.

use std::sync::Arc;

use parking_lot::RwLock;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Architecture, LearnError, Name, NetworkSettings, Parameters};

type Keys = Map<String, Value>;
type Build = dyn Fn(&Keys, Parameters) -> Box<dyn Architecture> + Send + Sync;

struct Entry {
    name: &'static str,
    defaults: Keys,
    /// Reads keys as the program's own type, and writes that back.
    normalise: fn(&Keys) -> serde_json::Result<Keys>,
    build: Box<Build>,
}

static REGISTERED: RwLock<Vec<Arc<Entry>>> = RwLock::new(Vec::new());

fn keys_of(settings: &impl Serialize) -> serde_json::Result<Keys> {
    // By way of text, where a single-precision 0.1 is still 0.1.
    serde_json::from_str(&serde_json::to_string(settings)?)
}

fn entry(name: &str) -> Option<Arc<Entry>> {
    REGISTERED.read().iter().find(|entry| entry.name == name).cloned()
}

/// Adds a value of the key `network.architecture`. The fields of `T` are its keys, and `T::default()` has their
/// defaults. `build` gets empty parameters with the run's seed and device.
pub fn register<T, A>(name: &'static str, build: fn(T, Parameters) -> A) -> Result<(), LearnError>
where
    T: Serialize + DeserializeOwned + Default + 'static,
    A: Architecture + 'static,
{
    let refuse = |problem: &str| LearnError::Registration(format!("the architecture `{name}` {problem}"));
    if NetworkSettings::named(name).is_some() || name == lojfer_eval::NetworkFile::ONNX {
        return Err(refuse("exists already"));
    }
    let defaults = keys_of(&T::default()).map_err(|_| refuse("needs a struct with named fields for its keys"))?;
    let normalise = |keys: &Keys| keys_of(&T::deserialize(keys)?);
    let build = move |keys: &Keys, parameters| -> Box<dyn Architecture> {
        Box::new(build(T::deserialize(keys).expect("the keys have been read as this type before"), parameters))
    };
    REGISTERED.write().push(Arc::new(Entry { name, defaults, normalise, build: Box::new(build) }));
    Ok(())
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
