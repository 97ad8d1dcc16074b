//! The names that `network.features` may have. A plan holds only the expressions that a name stands for, so a run
//! resumes, and its network plays, without the code.

use std::collections::BTreeMap;
use std::sync::Arc;

use lojfer_eval::sparse::Features;
use lojfer_search::keys::SettingError;
use parking_lot::Mutex;
use serde_json::Value;

use super::source::Entry;
use crate::python;

/// A program's own features by name, and those that Python has traced.
#[derive(Clone, Default)]
pub struct NamedFeatures {
    registered: BTreeMap<&'static str, Features>,
    /// A sweep reads its keys many times.
    traced: Arc<Mutex<BTreeMap<String, String>>>,
}

fn error(problem: impl ToString) -> SettingError {
    SettingError::new("features", problem.to_string())
}

impl NamedFeatures {
    /// Adds a value of the key `network.features`, which stands for these expressions.
    pub fn add(&mut self, name: &'static str, expressions: &str) -> Result<(), SettingError> {
        if self.registered.contains_key(name) || name.is_empty() || name.contains(':') {
            return Err(error(format!("the name `{name}` is taken, is empty, or has a colon")));
        }
        self.registered.insert(name, expressions.parse().map_err(error)?);
        Ok(())
    }

    /// The expressions behind an entry's value, if that is a name.
    pub(super) fn expand(&self, entry: &Entry) -> Result<Option<Value>, SettingError> {
        let Some(name) = entry.value.as_str() else { return Ok(None) };
        if !name.contains(':') {
            return Ok(self.registered.get(name).map(|features| features.text().into()));
        }
        if entry.is_stored {
            return Err(error(
                "a run's directory holds expressions, and never code; name it in `--set`, or in a file elsewhere",
            ));
        }
        let mut traced = self.traced.lock();
        if !traced.contains_key(name) {
            traced.insert(name.to_owned(), python::trace(name).map_err(error)?);
        }
        Ok(Some(traced[name].as_str().into()))
    }
}
