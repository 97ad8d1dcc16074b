//! The `[network]` of a run whose model is a user's PyTorch module.

use std::borrow::Cow;
use std::collections::BTreeSet;

use garde::Validate;
use lojfer_eval::planes::Encoding;
use parking_lot::Mutex;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

/// An interned string, kept for the life of the process, so that settings which hold one can be `Copy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Name(&'static str);

impl Name {
    /// Equal texts share their memory.
    pub fn new(text: &str) -> Self {
        static INTERNED: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut interned = INTERNED.lock();
        let text = interned.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
        interned.insert(text);
        Self(text)
    }

    /// The text.
    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}

impl JsonSchema for Name {
    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A PyTorch module, which a Python process trains and evaluates for the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct ModuleSettings {
    /// The Python class or function that makes the module, as `my_net:MyNet` or `my_net:MyNet(width=64)`. Setting it
    /// chooses this architecture.
    #[garde(skip)]
    pub module: Name,
    /// The input planes.
    #[garde(skip)]
    pub encoder: Encoding,
    /// A Python function, as `my_net:more_planes`, whose planes are added to the encoder's. Empty means none.
    #[garde(skip)]
    pub extra_inputs: Name,
}

impl Default for ModuleSettings {
    fn default() -> Self {
        Self { module: Name::new("lojfer.nn:ResNet"), encoder: Encoding::Compact, extra_inputs: Name::default() }
    }
}
