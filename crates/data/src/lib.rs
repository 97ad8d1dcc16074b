//! Training data: game records, the shards that store them, the replay window, value targets and batches.
//!
//! Records hold games and root statistics, never tensors, so any encoder and any target can be trained from them.
//!
//! Start at [`GameRecord`]. A [`ShardWriter`] stores records, and [`read_shard`] reads them back. A [`Window`] holds
//! the newest ones with the value labels of a [`Target`], and its [`Sample`]s become a [`SparseBatch`] or a
//! [`PlaneBatch`]. [`import`] and [`convert`] read and write other programs' formats.
//!
//! ```
//! use lojfer_data::{End, GameRecord, ShardWriter, TdLambda, Window, decode_shard};
//! use lojfer_eval::Wdl;
//! use lojfer_rules::{Color, Game};
//!
//! // Fool's mate, by a search that saw a draw at every move.
//! let mut game = Game::default();
//! let mut record = GameRecord::new(0, &game);
//! for san in ["f3", "e5", "g4", "Qh4"] {
//!     let mv = game.position().parse_san(san).unwrap();
//!     record.push(mv, Wdl::DRAW, &[(mv, 1.0)]);
//!     game.play(mv);
//! }
//! record.end = End::Checkmate;
//! record.winner = Some(Color::Black);
//!
//! let mut shard = ShardWriter::default();
//! shard.push(&record);
//! assert_eq!(decode_shard(&shard.finish()).unwrap(), [record.clone()]);
//!
//! // At λ = 1 the label is the game's result, for the side to move.
//! let mut window = Window::new(TdLambda(1.0));
//! window.push(record);
//! assert_eq!(window.positions(), 4);
//! assert!(window.get(0).unwrap().value().loss > 0.99);
//! ```

pub mod convert;
mod factors;
mod formats;
pub mod import;
mod lists;
mod plane_batch;
mod record;
mod rotation;
mod sample;
mod shard;
mod sparse_batch;
mod target;
mod window;

pub use factors::FactorIndex;
pub use formats::{Format, SIGMOID_SCALE, Unit, game_to_pgn};
pub use lists::Lists;
pub use plane_batch::{MoveLabels, PlaneBatch};
pub use record::{End, GameRecord};
pub use rotation::Cursor;
pub use sample::{LabelledGame, Sample};
pub use shard::{ShardError, ShardWriter, decode_shard, read_shard};
pub use sparse_batch::{RowUses, SparseBatch};
pub use target::{Mixed, Target, TdLambda};
pub use window::{Ticket, Window};
