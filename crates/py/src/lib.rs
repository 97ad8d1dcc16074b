//! `lojfer._native`, on which the Python package is built. It links no libtorch, so it can share a process with any
//! torch. Settings cross over as JSON.
//!
//! Users import `lojfer`, never this module. Start at `python/lojfer/_native.pyi`, which lists what is exported. Here,
//! `player.rs` turns a name or a Python callable into a player, and `host.rs` runs every long call without the GIL.
//! The crate can only be loaded by Python, so its examples are in docs/python.md and its tests in tests/python.

mod answers;
mod board;
mod contest;
mod encode;
mod environment;
mod errors;
mod files;
mod games;
mod host;
mod pieces;
mod planes;
mod player;
mod pools;
mod search;
mod sparse;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        board::Board,
        contest::{Journal, contest},
        encode::{default_sizes, encode, factors, features, graph, padding, pair_places, sizes},
        environment::Environment,
        files::{check_outputs, is_deep, network_bytes, read_network, read_pgn, write_network},
        games::{Games, selfplay},
        pieces::{Move, Outcome, Piece},
        player::{Player, read_player},
        pools::{rate, tournament},
        search::{evaluate, search},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
