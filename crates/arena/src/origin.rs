//! All that made a result, so that the games of different players, books or rules are never pooled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Purpose, SearchSettings, keys};
use lojfer_store::identity::file_digest;
use lojfer_store::{Identity, publish_json, read_versioned};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::ArenaError;
use crate::version_1::UNPROVEN;

/// That of a file which [`Origin::claim`] writes.
const VERSION: u32 = 2;
/// A message names at most this many of the things that differ.
const SHOWN_DIFFERENCES: usize = 3;

/// The digest of the program that is running.
static OWN_PROGRAM: LazyLock<Result<String, String>> = LazyLock::new(|| {
    let path = std::env::current_exe().map_err(|error| format!("cannot find this program's file: {error}"))?;
    file_digest(&path).map_err(|error| error.to_string())
});

/// The content and the resolved settings that decide some games. Each is named as a message would call it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Networks, programs, books and the like.
    pub parts: Identity,
    settings: BTreeMap<String, Value>,
    /// The settings that are at their defaults. Another release may lack one of them and still play the same games.
    defaults: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Record {
    /// Version 1 has none.
    origin: Option<Origin>,
}

impl Origin {
    /// Adds a setting that has no default.
    pub fn set(&mut self, name: impl Into<String>, value: impl Serialize) {
        self.settings.insert(name.into(), json!(value));
    }

    /// Adds a table of settings, given with the table of their defaults.
    pub fn set_keys(&mut self, keys: Map<String, Value>, defaults: &Map<String, Value>) {
        for (key, value) in keys {
            let table = if defaults.get(&key) == Some(&value) { &mut self.defaults } else { &mut self.settings };
            table.insert(format!("`{key}`"), value);
        }
    }

    /// Adds a search, with its settings and its tablebases.
    pub fn set_search(&mut self, search: &SearchSettings, purpose: Purpose) -> Result<(), ArenaError> {
        let mut defaults =
            search.searches().named(search.name(), purpose).map(|named| keys::of(&named)).unwrap_or_default();
        defaults.shift_remove("search");
        self.set_keys(keys::of(search), &defaults);
        if let Some(tablebase) = search.tablebase() {
            self.parts.add("the tablebases", json!(tablebase).to_string());
        }
        // A user's own search changes when they rebuild this program.
        if matches!(search.strategy, StrategySettings::Registered(_)) {
            let program = OWN_PROGRAM.as_ref().map_err(|problem| ArenaError::Failed(problem.clone()))?;
            self.parts.add("the program", program);
        }
        Ok(())
    }

    /// Adds all of another origin, each name followed by `of <owner>`.
    pub fn include(&mut self, owner: &str, other: Self) {
        let owned = |(name, value)| (format!("{name} of {owner}"), value);
        self.parts.include(owner, &other.parts);
        self.settings.extend(other.settings.into_iter().map(owned));
        self.defaults.extend(other.defaults.into_iter().map(owned));
    }

    /// A name that changes whenever anything does.
    pub fn key(&self) -> String {
        self.key_with(self.settings.iter().chain(&self.defaults))
    }

    /// A name that stays the same when a release adds a setting. It leaves the defaults out, so it proves nothing.
    pub fn lasting_key(&self) -> String {
        self.key_with(self.settings.iter())
    }

    fn key_with<'a>(&self, settings: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
        let mut identity = self.parts.clone();
        for (name, value) in settings {
            identity.add(name, value.to_string());
        }
        identity.key()
    }

    /// What differs from a stored origin, as a clause of a message. `None` if both make the same games.
    pub(crate) fn change_since(&self, stored: &Self) -> Option<String> {
        let names: BTreeSet<&String> =
            [self, stored].iter().flat_map(|origin| origin.settings.keys().chain(origin.defaults.keys())).collect();
        let differs = |name: &&String| match (self.setting(name), stored.setting(name)) {
            (Some(now), Some(then)) => now != then,
            _ => self.settings.contains_key(*name) || stored.settings.contains_key(*name),
        };
        let mut changed = self.parts.differences(&stored.parts);
        changed.extend(names.into_iter().filter(differs).map(String::as_str));
        let shown = changed[..changed.len().min(SHOWN_DIFFERENCES)].join(", ");
        match changed.len() {
            0 => None,
            count if count <= SHOWN_DIFFERENCES => Some(format!("changed: {shown}")),
            count => Some(format!("changed: {shown}, and {} more", count - SHOWN_DIFFERENCES)),
        }
    }

    fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.get(name).or(self.defaults.get(name))
    }

    /// Writes the file that says what makes the games of its folder.
    pub fn record(&self, path: &Path) -> Result<(), ArenaError> {
        Ok(publish_json(path, &json!({ "version": VERSION, "origin": self }))?)
    }

    /// [Records](Self::record) itself, or refuses a record of other games. `flag` is how the user named the folder.
    pub fn claim(&self, path: &Path, flag: &str) -> Result<(), ArenaError> {
        if !path.exists() {
            return self.record(path);
        }
        let Record { origin } = read_versioned(path, VERSION)?;
        let problem = match origin.map(|origin| self.change_since(&origin)) {
            Some(None) => return Ok(()),
            Some(Some(change)) => format!("it holds the games of another player or other settings ({change})"),
            None => format!("{UNPROVEN}; its games can still be read, but not added to"),
        };
        Err(ArenaError::in_file(path.parent().unwrap_or(path), format!("{problem}; choose another `{flag}`")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(settings: Value, defaults: Value) -> Origin {
        let mut origin = Origin::default();
        origin.set_keys(keys::of(&settings), &keys::of(&defaults));
        origin
    }

    #[test]
    fn a_setting_of_a_later_release_is_a_change_only_if_it_is_set() {
        let stored = origin(json!({ "a": 1 }), json!({ "a": 1 }));
        let defaults = json!({ "a": 1, "b": 2 });
        let later = origin(defaults.clone(), defaults.clone());
        assert_eq!((later.change_since(&stored), later.lasting_key()), (None, stored.lasting_key()));
        assert_eq!(origin(json!({ "a": 1, "b": 3 }), defaults).change_since(&stored).unwrap(), "changed: `b`");
    }

    #[test]
    fn a_retuned_default_is_a_change_until_the_old_value_is_given() {
        let stored = origin(json!({ "a": 1 }), json!({ "a": 1 }));
        assert_eq!(origin(json!({ "a": 2 }), json!({ "a": 2 })).change_since(&stored).unwrap(), "changed: `a`");
        assert_eq!(origin(json!({ "a": 1 }), json!({ "a": 2 })).change_since(&stored), None);
    }
}
