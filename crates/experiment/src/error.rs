use std::path::{Path, PathBuf};

use lojfer_learn::LearnError;
use lojfer_selfplay::SelfPlayError;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ConfigError;

/// Why a run could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RunError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The run directory, or a file in it, is not what this run needs.
    #[error("{}: {problem}", path.display())]
    Refused { path: PathBuf, problem: String },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: std::io::Error },
    #[error(transparent)]
    Learn(#[from] LearnError),
    #[error(transparent)]
    SelfPlay(#[from] SelfPlayError),
    #[error(transparent)]
    Arena(#[from] lojfer_arena::ArenaError),
    #[error("the trainer's threads could not start: {0}")]
    Threads(String),
    #[error("the cluster sent what cannot be read: {0}")]
    Remote(String),
}

impl RunError {
    /// Whether the cause lies in what the user asked for, and not in something that went wrong on the way.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Config(_)
                | Self::Refused { .. }
                | Self::Learn(LearnError::Device(_))
                | Self::Arena(lojfer_arena::ArenaError::Input(_))
        )
    }

    pub(crate) fn refused(path: &Path, problem: impl ToString) -> Self {
        Self::Refused { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, RunError>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T, RunError> {
        self.map_err(|error| RunError::Io { path: path.to_owned(), error })
    }
}

/// Reads a JSON file whose `version` is at most this one.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, known: u32) -> Result<T, RunError> {
    let damaged = |error| RunError::refused(path, format!("it is damaged ({error}); restore it or move it away"));
    let content: Value = serde_json::from_slice(&std::fs::read(path).at(path)?).map_err(damaged)?;
    if let Some(found) = content["version"].as_u64().filter(|&found| found > known.into()) {
        let problem = format!("it is version {found} of its format, and this program reads {known}: upgrade Lojfer");
        return Err(RunError::refused(path, problem));
    }
    serde_json::from_value(content).map_err(damaged)
}
