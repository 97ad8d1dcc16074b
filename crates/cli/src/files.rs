//! The files that a command is given. Each is declared here before the work, so that no output is also an input.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use lojfer_arena::ArenaError;
use lojfer_store::output::Claims;

/// A process runs one command, and that command's flags are read in many places.
static CLAIMS: Mutex<Claims> = Mutex::new(Claims::new());
static SPENT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Declares a file that the command reads.
pub fn input(path: &Path) -> Result<()> {
    Ok(locked(&CLAIMS).input(path).map_err(ArenaError::from)?)
}

/// Declares a file that the command writes.
pub fn output(path: &Path) -> Result<()> {
    Ok(locked(&CLAIMS).output(path).map_err(ArenaError::from)?)
}

/// Marks a file or folder that served only for resuming. It stays until the results have reached the user.
pub fn remove_on_success(path: PathBuf) {
    locked(&SPENT).push(path);
}

pub fn remove_spent() {
    for path in locked(&SPENT).drain(..) {
        if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }.ok();
    }
}
