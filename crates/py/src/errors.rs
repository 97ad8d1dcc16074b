//! Rust's errors as Python's exceptions.

use std::fmt::Display;
use std::path::Path;

use lojfer_arena::ArenaError;
use lojfer_store::StoreError;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// A `ValueError`, for bad input.
pub fn invalid<T: Display>(problem: T) -> PyErr {
    PyValueError::new_err(problem.to_string())
}

/// A `RuntimeError`.
pub fn failed(problem: impl Display) -> PyErr {
    PyRuntimeError::new_err(problem.to_string())
}

/// Python picks the subclass, such as `FileNotFoundError`, by the number.
pub fn os_error(path: &Path, error: &std::io::Error) -> PyErr {
    match error.raw_os_error() {
        Some(number) => PyOSError::new_err((number, error.kind().to_string(), path.as_os_str().to_owned())),
        None => invalid(format_args!("{}: {error}", path.display())),
    }
}

pub fn store_error(error: StoreError) -> PyErr {
    match error {
        StoreError::Io { path, error } => os_error(&path, &error),
        refusal => invalid(refusal),
    }
}

pub fn arena_error(error: ArenaError) -> PyErr {
    if matches!(error, ArenaError::Input(_)) { invalid(error) } else { failed(error) }
}
