//! The errors of configs and runs.

use std::path::Path;

use lojfer_learn::LearnError;
use lojfer_selfplay::SelfPlayError;
use lojfer_store::StoreError;

/// What is wrong with a config, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

/// Why a run could not start or go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum RunError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The run directory, or a file in it, cannot be reached or is not what this run needs.
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Learn(#[from] LearnError),
    #[error(transparent)]
    SelfPlay(#[from] SelfPlayError),
    #[error(transparent)]
    Arena(#[from] lojfer_arena::ArenaError),
    #[error("the run's threads could not start: {0}")]
    Threads(String),
    #[error("the run's {stage} panicked: {message}")]
    Panic { stage: &'static str, message: String },
    #[error("the cluster sent what cannot be read: {0}")]
    Remote(String),
    /// The user's Python code, or what names it, is at fault.
    #[error("{0}")]
    Python(String),
    #[error("the run lost its Python process: {0}")]
    PythonLost(std::io::Error),
}

impl RunError {
    /// Whether the cause lies in what the user asked for, and not in something that went wrong on the way.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Config(_)
                | Self::Store(StoreError::Refused { .. })
                | Self::Python(_)
                | Self::Learn(LearnError::Device(_) | LearnError::External { is_bad_input: true, .. })
                | Self::Arena(lojfer_arena::ArenaError::Input(_))
        )
    }

    /// Whether a device ran out of memory, in whichever stage.
    pub(crate) fn is_out_of_memory(&self) -> bool {
        lojfer_learn::tells_of_full_device(&self.to_string())
    }

    /// Whether it has corrupted nothing, so that the run can still be saved: a full device, or the user's code.
    pub(crate) fn is_setback(&self) -> bool {
        self.is_out_of_memory()
            || matches!(self, Self::Python(_) | Self::Learn(LearnError::External { is_bad_input: true, .. }))
    }

    pub(crate) fn refused(path: &Path, problem: impl ToString) -> Self {
        Self::Store(StoreError::Refused { path: path.to_owned(), problem: problem.to_string() })
    }
}

impl From<lojfer_eval::EvalError> for RunError {
    fn from(error: lojfer_eval::EvalError) -> Self {
        Self::SelfPlay(error.into())
    }
}
