//! The crate's error, which always names a path.

use std::path::{Path, PathBuf};

/// Why a file or directory cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum StoreError {
    /// It is not what the caller needs.
    #[error("{}: {problem}", path.display())]
    Refused { path: PathBuf, problem: String },
    /// The system could not read or write it.
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: std::io::Error },
}

impl StoreError {
    /// A refusal of `path`.
    pub fn refused(path: &Path, problem: impl ToString) -> Self {
        Self::Refused { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// Names the file in an I/O error.
pub trait At<T> {
    /// The result, with `path` in its error.
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|error| StoreError::Io { path: path.to_owned(), error })
    }
}
