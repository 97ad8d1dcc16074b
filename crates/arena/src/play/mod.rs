//! Playing one game: the players' seats, outside engines, the referee, and the threads that run many games.

mod build;
mod engine;
mod group;
mod process;
mod referee;
mod seat;
mod uci_output;
pub(crate) mod worker;

pub(crate) use build::{Build, on_path};
pub(crate) use engine::{Engine, is_same_option};
use lojfer_engine::{Reply, Score};
pub use referee::{Adjudication, EndReason};
pub(crate) use referee::{FinishedGame, MoveRecord};
pub use seat::Seat;
pub(crate) use uci_output::NumericOption;

use crate::ArenaError;

/// Why a player gave no move.
#[derive(Debug)]
pub(crate) enum Fault {
    /// It loses this game. The text says what it did.
    Forfeit(EndReason, String),
    /// No game can go on.
    Fatal(ArenaError),
}

impl<E: Into<ArenaError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}
