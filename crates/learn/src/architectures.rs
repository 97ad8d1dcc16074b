//! The architectures that a program knows by name: the built-in ones, and those that it has registered.

use std::fmt::Debug;
use std::sync::Arc;

use garde::Validate;
use lojfer_eval::{FileError, NetworkFile};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Architecture, LearnError, NetworkSettings, Parameters};

/// The values of the key `network.architecture`, each at its default size. The default has the built-in ones.
#[derive(Clone)]
pub struct Architectures(Vec<(&'static str, NetworkSettings)>);

impl Default for Architectures {
    fn default() -> Self {
        Self(vec![
            ("sparse", NetworkSettings::default()),
            ("resnet", NetworkSettings::ResNet(Default::default())),
            ("transformer", NetworkSettings::Transformer(Default::default())),
            ("module", NetworkSettings::Module(Default::default())),
        ])
    }
}

impl Architectures {
    /// Adds one. The fields of `T` are its keys, and `T::default()` has their defaults. `build` gets empty parameters
    /// with the run's seed and device.
    pub fn add<T, A>(&mut self, name: &'static str, build: fn(T, Parameters) -> A) -> Result<(), LearnError>
    where
        T: Serialize + DeserializeOwned + Default + 'static,
        A: Architecture + 'static,
    {
        let refuse = |problem: &str| LearnError::Other(format!("the architecture `{name}` {problem}"));
        if self.named(name).is_some() {
            return Err(refuse("exists already"));
        }
        let keys = keys_of(&T::default()).map_err(|_| refuse("needs a struct with named fields for its keys"))?;
        self.0.push((name, NetworkSettings::Custom(Custom { architecture: name, keys, constructor: Arc::new(build) })));
        Ok(())
    }

    /// Each with its name.
    pub fn all(&self) -> &[(&'static str, NetworkSettings)] {
        &self.0
    }

    fn named(&self, name: &str) -> Option<&NetworkSettings> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, network)| network)
    }

    /// The architecture and sizes that a file names.
    pub fn of(&self, file: &NetworkFile) -> Result<NetworkSettings, FileError> {
        let name = file.architecture();
        let Some(defaults) = self.named(name) else {
            let advice = "upgrade Lojfer, or use the program that registers it";
            return Err(FileError::Mismatch(format!("this program has no architecture `{name}`: {advice}")));
        };
        let wrong = |cause: String| FileError::Mismatch(format!("its sizes are wrong: {}", cause.trim_end()));
        let network = defaults.with_keys(&file.network).map_err(|error| wrong(error.to_string()))?;
        network.validate().map_err(|report| wrong(report.to_string()))?;
        Ok(network)
    }
}

type Keys = Map<String, Value>;

/// A program's constructor, with the type of its keys hidden.
trait Constructor: Debug + Send + Sync {
    /// Reads keys as the program's own type, and writes that back.
    fn normalise(&self, keys: &Keys) -> serde_json::Result<Keys>;
    fn build(&self, keys: &Keys, parameters: Parameters) -> Box<dyn Architecture>;
}

impl<T: Serialize + DeserializeOwned, A: Architecture + 'static> Constructor for fn(T, Parameters) -> A {
    fn normalise(&self, keys: &Keys) -> serde_json::Result<Keys> {
        keys_of(&T::deserialize(keys)?)
    }

    fn build(&self, keys: &Keys, parameters: Parameters) -> Box<dyn Architecture> {
        Box::new(self(T::deserialize(keys).expect("the keys have been read as this type before"), parameters))
    }
}

fn keys_of(settings: &impl Serialize) -> serde_json::Result<Keys> {
    // By way of text, where a single-precision 0.1 is still 0.1.
    serde_json::from_str(&serde_json::to_string(settings)?)
}

/// A registered architecture with its keys.
#[derive(Clone, Debug, Serialize)]
pub struct Custom {
    pub(crate) architecture: &'static str,
    #[serde(flatten)]
    keys: Keys,
    #[serde(skip)]
    constructor: Arc<dyn Constructor>,
}

impl Custom {
    /// The same architecture with the keys of a description.
    pub(crate) fn with_keys(&self, description: &Value) -> serde_json::Result<Self> {
        let mut keys: Keys = serde_json::from_value(description.clone())?;
        keys.shift_remove("architecture");
        keys.shift_remove(NetworkFile::RULES);
        Ok(Self { keys: self.constructor.normalise(&keys)?, ..self.clone() })
    }

    pub(crate) fn build(&self, parameters: Parameters) -> Box<dyn Architecture> {
        self.constructor.build(&self.keys, parameters)
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.architecture == other.architecture && self.keys == other.keys
    }
}
