//! Positions, moves and games as text.

pub(crate) mod epd;
mod fen;
pub(crate) mod pgn_reader;
mod pgn_tags;
pub(crate) mod pgn_variations;
pub(crate) mod pgn_writer;
pub(crate) mod recognise;
mod san;
mod typed;
pub(crate) mod typography;
mod uci;

pub use uci::CastlingStyle;

/// Why a move's text names no legal move.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum MoveError {
    #[error("`{text}` is not a move")]
    Unreadable { text: String },
    #[error("`{text}` is illegal in {fen}")]
    Illegal { text: String, fen: String },
    #[error("`{text}` could be more than one move in {fen}")]
    Ambiguous { text: String, fen: String },
}

impl MoveError {
    fn unreadable(text: &str) -> Self {
        Self::Unreadable { text: crate::text::excerpt(text) }
    }

    fn illegal(text: &str, position: &crate::Position) -> Self {
        Self::Illegal { text: crate::text::excerpt(text), fen: position.to_string() }
    }
}
