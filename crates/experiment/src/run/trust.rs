//! Which Python code a stored config may have imported: only what this user has trained with before.
//!
//! The record is in the user's state folder, where no run's directory can bring one along.

use std::path::{Path, PathBuf};

use lojfer_arena::Journal;
use lojfer_store::{Identity, publish_json, read_versioned};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::inputs::Code;
use crate::python::{CodeName, Source};
use crate::{Config, ConfigError, Observer, RunError};

const VERSION: u32 = 1;
const FOLDER: &str = "trusted-code";
/// An object that was passed to `lojfer.train` has this prefix, and is never imported.
const GIVEN: &str = "<given>:";
/// Lojfer's own code, which is safe with any literal arguments.
const SHIPPED: [&str; 4] = ["lojfer.nn:ResNet", "lojfer.nn:Sparse", "lojfer.nn:Transformer", "lojfer.nn:losses"];

/// A name with its arguments, and the content behind it. Each has a file, so that runs can add theirs at once.
#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    version: u32,
    key: String,
    name: String,
    content: Identity,
}

impl Record {
    fn new(code: &CodeName, source: &Source) -> Self {
        let mut content = Identity::default();
        for (part, digest) in &source.digests {
            content.add(part, digest);
        }
        Self { version: VERSION, key: code.key.to_owned(), name: code.name.clone(), content }
    }

    fn path(&self, state: &Path) -> PathBuf {
        let mut identity = self.content.clone();
        identity.add(&self.key, &self.name);
        state.join(FOLDER).join(identity.key()).with_extension("json")
    }

    fn is_kept(&self, state: &Path) -> bool {
        read_versioned::<Self>(&self.path(state), VERSION).is_ok_and(|kept| kept == *self)
    }
}

fn needs_trust(code: &CodeName) -> bool {
    let function = code.name.split('(').next().unwrap_or_default().trim();
    !code.name.starts_with(GIVEN) && !SHIPPED.contains(&function)
}

/// Refuses the code that only a stored config names, unless the user has trained with it or has allowed it.
pub(crate) fn check_trust(config: &Config, code: &Code) -> Result<(), RunError> {
    let mut unknown = Vec::new();
    let is_stored = |name: &CodeName| config.entry(name.key).is_some_and(|entry| entry.is_stored);
    for (name, source) in code.named_by(&config.values).filter(|(name, _)| needs_trust(name) && is_stored(name)) {
        if !Journal::default_folder().is_ok_and(|state| Record::new(name, source).is_kept(&state)) {
            let parts = Vec::from_iter(source.digests.keys().map(String::as_str)).join(", ");
            let place = if parts.is_empty() { parts } else { format!(" (in {parts})") };
            unknown.push(format!("`{}` = {}{place}", name.key, json!(name.name)));
        }
    }
    if unknown.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "the stored run names Python code that you have not trained with, or that has changed since: {}; read it, and \
         allow it with --trust-code (in Python, trust_code=True)",
        unknown.join(", ")
    );
    Err(ConfigError(problem).into())
}

/// Records that the user trains with the config's code.
pub(super) fn remember(config: &Config, code: &Code, observer: &mut dyn Observer) {
    for (name, source) in code.named_by(&config.values).filter(|(name, _)| needs_trust(name)) {
        let record = Record::new(name, source);
        let write = |state: PathBuf| publish_json(&record.path(&state), &record).map_err(|error| error.to_string());
        if let Err(cause) = Journal::default_folder().and_then(write) {
            observer.notice(&format!("resuming from the run's directory will need --trust-code, since {cause}"));
            return;
        }
    }
}
