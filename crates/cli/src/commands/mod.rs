//! One module for each command, with its arguments and its output.

pub mod bench;
pub mod perft;
pub mod train;
#[cfg(feature = "torch")]
mod train_display;
