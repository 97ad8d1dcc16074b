//! `lojfer._native`, on which the Python package is built. It links no libtorch, so it can share a process with any
//! torch. Settings cross over as JSON.

mod board;
mod contest;
mod encode;
mod environment;
mod files;
mod games;
mod host;
mod pieces;
mod player;
mod pools;
mod search;

use std::fmt::Display;
use std::path::Path;

use lojfer_store::StoreError;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

fn invalid<T: Display>(problem: T) -> PyErr {
    PyValueError::new_err(problem.to_string())
}

fn failed(problem: impl Display) -> PyErr {
    PyRuntimeError::new_err(problem.to_string())
}

/// Python picks the subclass, such as `FileNotFoundError`, by the number.
fn os_error(path: &Path, error: &std::io::Error) -> PyErr {
    match error.raw_os_error() {
        Some(number) => PyOSError::new_err((number, error.kind().to_string(), path.as_os_str().to_owned())),
        None => invalid(format_args!("{}: {error}", path.display())),
    }
}

fn store_error(error: StoreError) -> PyErr {
    match error {
        StoreError::Io { path, error } => os_error(&path, &error),
        refusal => invalid(refusal),
    }
}

fn arena_error(error: lojfer_arena::ArenaError) -> PyErr {
    if matches!(error, lojfer_arena::ArenaError::Input(_)) { invalid(error) } else { failed(error) }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        board::Board,
        contest::{Journal, contest, contest_identity},
        encode::{encode, graph, pair_places, sizes},
        environment::Environment,
        files::{check_outputs, network_bytes, read_network, read_pgn, write_network},
        games::{Games, selfplay},
        pieces::{Move, Outcome, Piece},
        player::{Player, read_player},
        pools::{rate, tournament},
        search::{evaluate, search},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
