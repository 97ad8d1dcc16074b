//! The rules of chess and of the games that change a few of them, and their notations.
//!
//! Start with [`Position`], which reads a FEN, lists the legal [`Move`]s and plays them. A [`Game`] adds the history,
//! and so knows the [`Outcome`]. [`PgnReader`], [`PgnWriter`] and [`Epd`] read and write the usual notations.
//! Every position has its [`Rules`].
//!
//! ```
//! use lojfer_rules::{Color, Game};
//!
//! let mut game = Game::default();
//! for san in ["f3", "e5", "g4", "Qh4#"] {
//!     game.play(game.position().parse_san(san)?);
//! }
//! assert_eq!(game.outcome().unwrap().winner, Some(Color::Black));
//! # Ok::<(), lojfer_rules::MoveError>(())
//! ```

pub mod attacks;
mod bitboard;
pub mod diagram;
mod game;
mod movegen;
mod moves;
mod notation;
mod outcome;
mod perft;
mod piece;
mod position;
mod rule_set;
mod setup;
mod sink;
mod square;
mod starts;
pub mod text;
mod zobrist;

pub use bitboard::Bitboard;
pub use game::{Game, MAX_PLIES, earlier_occurrences};
pub use moves::{MAX_MOVES, Move, MoveList};
pub use notation::epd::Epd;
pub use notation::pgn_reader::{PgnError, PgnGame, PgnPlace, PgnReader};
pub use notation::pgn_variations::{PgnNode, PgnTree};
pub use notation::pgn_writer::PgnWriter;
pub use notation::recognise::{Notation, has_fen, table_separator};
pub use notation::{CastlingStyle, MoveError};
pub use outcome::{FIFTY_MOVE_PLIES, Outcome, Termination};
pub use piece::{Color, Piece, Role};
pub use position::{MAX_COUNTER, Position};
pub use rule_set::{Rules, RulesError};
pub use setup::{PositionError, Setup};
pub use square::Square;
