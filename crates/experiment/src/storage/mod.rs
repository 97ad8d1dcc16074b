//! What a run keeps on disk as it goes: checkpoints and logs, within a limit on their size.

mod checkpoint;
mod logbook;
mod retention;
mod tensorboard;

pub(crate) use checkpoint::{Checkpoint, RunState, restore, set_aside};
pub(crate) use logbook::Logbook;
pub(crate) use retention::prune;
