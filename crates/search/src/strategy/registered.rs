//! The searches that a program has registered, and their settings.

use std::sync::{PoisonError, RwLock};

use crate::keys::Keys;
use crate::{AnySearcher, TreeSettings};

type Build = dyn Fn(&Keys, TreeSettings) -> AnySearcher + Send + Sync;

/// Each is registered once and lasts as long as the process.
static VARIANTS: RwLock<Vec<&'static Variant>> = RwLock::new(Vec::new());

pub(crate) struct Variant {
    pub name: &'static str,
    pub defaults: Keys,
    /// Reads keys into the variant's own type and back, which checks them.
    pub check: fn(&Keys) -> serde_json::Result<Keys>,
    pub build: Box<Build>,
}

impl Variant {
    pub fn register(self) {
        VARIANTS.write().unwrap_or_else(PoisonError::into_inner).push(Box::leak(Box::new(self)));
    }
}

fn variants() -> Vec<&'static Variant> {
    VARIANTS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    variants().into_iter().map(|variant| variant.name)
}

/// The settings of a search that a program has [`register`](crate::register)ed.
#[derive(Clone)]
pub struct RegisteredSettings {
    variant: &'static Variant,
    keys: Keys,
}

impl RegisteredSettings {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let variant = variants().into_iter().find(|variant| variant.name == name)?;
        Some(Self { variant, keys: variant.defaults.clone() })
    }

    /// These settings with the values that `keys` has for any of their keys.
    pub(crate) fn with(mut self, keys: &Keys) -> serde_json::Result<Self> {
        for (key, value) in &mut self.keys {
            if let Some(given) = keys.get(key) {
                *value = given.clone();
            }
        }
        Ok(Self { keys: (self.variant.check)(&self.keys)?, ..self })
    }

    pub(crate) fn name(&self) -> &'static str {
        self.variant.name
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.keys
    }

    pub(crate) fn searcher(&self, tree: TreeSettings) -> AnySearcher {
        (self.variant.build)(&self.keys, tree)
    }
}

impl PartialEq for RegisteredSettings {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.keys == other.keys
    }
}

impl std::fmt::Debug for RegisteredSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple(self.name()).field(&self.keys).finish()
    }
}
