//! A program's own searches, as further values of the key `search`.

use std::sync::{PoisonError, RwLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::keys::{self, Keys, SettingError};
use crate::strategy::StrategySettings;
use crate::{AnySearcher, Purpose, Searcher, TreeSettings};

type Build = dyn Fn(&Keys, TreeSettings) -> AnySearcher + Send + Sync;

/// Each is registered once and lasts as long as the process.
static VARIANTS: RwLock<Vec<&'static Variant>> = RwLock::new(Vec::new());

/// The keys that a player or a search has whatever its variant.
const RESERVED_KEYS: &str =
    "search syzygy_path name player nodes movetime tc depth threads device precision batch_size cache_mb";

struct Variant {
    name: &'static str,
    defaults: Keys,
    /// Reads keys into the variant's own type and back, which checks them.
    check: fn(&Keys) -> serde_json::Result<Keys>,
    build: Box<Build>,
}

fn read<T: DeserializeOwned>(keys: &Keys) -> serde_json::Result<T> {
    T::deserialize(Value::Object(keys.clone()))
}

/// Makes `name` a value of the key `search` in this process: in players, configs, UCI, comparisons and tunings.
///
/// The fields of `T` are its keys, and `T::default()` has their defaults. `build` makes a searcher from them.
pub fn register<T, S>(name: &'static str, build: fn(T, TreeSettings) -> S) -> Result<(), SettingError>
where
    T: Serialize + DeserializeOwned + Default + 'static,
    S: Searcher + Send + Sync + 'static,
{
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
    if !is_word(name) || StrategySettings::names().contains(&name) {
        return Err(SettingError::new("search", format!("`{name}` is taken, or is not one word in lower case")));
    }
    let defaults = keys::of(&T::default());
    let shared = keys::of(&TreeSettings::new(Purpose::Match));
    for (key, value) in &defaults {
        if !is_word(key) || shared.contains_key(key) || RESERVED_KEYS.split(' ').any(|reserved| reserved == key) {
            return Err(SettingError::new(key, "the name is taken, or is not one word in lower case"));
        }
        if !(value.is_number() || value.is_boolean() || value.is_string()) {
            return Err(SettingError::new(key, "a key's value must be a number, a switch or a word"));
        }
    }
    let variant = Variant {
        name,
        defaults,
        check: |keys| Ok(keys::of(&read::<T>(keys)?)),
        build: Box::new(move |keys, tree| Box::new(build(read(keys).unwrap_or_default(), tree))),
    };
    VARIANTS.write().unwrap_or_else(PoisonError::into_inner).push(Box::leak(Box::new(variant)));
    Ok(())
}

fn variants() -> Vec<&'static Variant> {
    VARIANTS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    variants().into_iter().map(|variant| variant.name)
}

/// The settings of a search that a program has [`register`]ed.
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
