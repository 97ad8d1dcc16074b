//! What books and suites share: files of entries, some of which may be unusable.

use std::io::Read;
use std::path::Path;

use lojfer_rules::{Epd, Rules};
use lojfer_store::text::Lines;

use crate::ArenaError;

/// Collects a file's entries, and names the bad ones. A file with no good one gets one error instead of a flood.
pub(crate) struct Entries<'a, T> {
    path: &'a Path,
    skipped: &'a mut dyn FnMut(String),
    good: Vec<T>,
    /// The lines and faults of the bad entries that wait for a good one before they are reported.
    unreported: Vec<(usize, String)>,
}

impl<'a, T> Entries<'a, T> {
    pub fn new(path: &'a Path, skipped: &'a mut dyn FnMut(String)) -> Self {
        Self { path, skipped, good: Vec::new(), unreported: Vec::new() }
    }

    pub fn add(&mut self, line: usize, entry: Result<T, String>) {
        match entry {
            Ok(entry) => self.good.push(entry),
            Err(problem) => self.unreported.push((line, problem)),
        }
        if !self.good.is_empty() {
            for (line, problem) in self.unreported.drain(..) {
                (self.skipped)(format!("{}:{line}: skipped: {problem}", self.path.display()));
            }
        }
    }

    /// The good entries. `if_none` says what the file should have held.
    pub fn finish(self, if_none: &str) -> Result<Vec<T>, ArenaError> {
        match self.unreported.first() {
            Some((line, problem)) => Err(ArenaError::in_file(self.path, format!("{if_none}. Line {line}: {problem}"))),
            None if self.good.is_empty() => Err(ArenaError::in_file(self.path, if_none)),
            None => Ok(self.good),
        }
    }
}

/// Calls `visit` with the number and record of every line that is neither blank nor a `#` comment.
pub(crate) fn for_each_epd(
    path: &Path,
    file: impl Read,
    rules: Rules,
    mut visit: impl FnMut(usize, Result<Epd, String>),
) -> Result<(), ArenaError> {
    for (text, line) in Lines::new(file).zip(1..) {
        let text = text.map_err(|error| ArenaError::in_file(path, error))?;
        if !text.trim().is_empty() && !text.trim_start().starts_with('#') {
            visit(line, Epd::read(&text, rules).map_err(|error| error.to_string()));
        }
    }
    Ok(())
}
