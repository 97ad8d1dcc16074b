//! Training data: game records, the shards that store them, the replay window, value targets and batches.
//!
//! Records hold games and root statistics, never tensors, so any encoder and any target can be trained from them.

pub mod convert;
mod formats;
pub mod import;
mod lists;
mod plane_batch;
mod record;
mod sample;
mod shard;
mod sparse_batch;
mod sparse_indices;
mod sparse_lists;
mod target;
mod window;

pub use formats::{Format, game_to_pgn};
#[doc(hidden)]
pub use lists::Lists;
pub use plane_batch::{MoveLabels, PlaneBatch};
pub use record::{End, GameRecord};
#[doc(hidden)]
pub use sample::LabelledGame;
pub use sample::Sample;
pub use shard::{ShardError, ShardWriter, decode_shard, read_shard};
pub use sparse_batch::SparseBatch;
#[doc(hidden)]
pub use sparse_indices::SparseIndices;
#[doc(hidden)]
pub use sparse_lists::{LabelledMove, PolicyTerm, SparseLists};
pub use target::{Mixed, Target, TdLambda};
pub use window::{Ticket, Window};
