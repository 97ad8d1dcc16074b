//! Training data: game records, the shards that store them, the replay window, value targets and batches.
//!
//! Records hold games and root statistics, never tensors, so any encoder and any target can be trained from them.

pub mod import;
mod plane_batch;
mod record;
mod sample;
mod shard;
mod sparse_batch;
mod sparse_lists;
mod target;
mod window;

pub use plane_batch::{MoveLabels, PlaneBatch};
pub use record::{End, GameRecord};
#[doc(hidden)]
pub use sample::LabelledGame;
pub use sample::Sample;
pub use shard::{ShardError, ShardWriter, decode_shard, read_shard};
pub use sparse_batch::SparseBatch;
#[doc(hidden)]
pub use sparse_lists::{LabelledMove, Lists, PolicyTerm, SparseLists, teaches_policy};
pub use target::{Mixed, Target, TdLambda};
pub use window::{Ticket, Window};
