//! A player's failure to move.

use super::EndReason;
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
