//! One module for each command, with its arguments and its output.

pub mod analyse;
pub mod bench;
pub mod compare;
mod contest;
pub mod convert;
#[cfg(feature = "torch")]
pub mod experiments;
pub mod import;
pub mod r#match;
pub mod perft;
pub mod play;
pub mod rate;
pub mod selfplay;
pub mod stats;
pub mod suite;
pub mod tournament;
pub mod tune;
pub mod watch;
