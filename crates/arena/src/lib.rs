//! Players, matches between them, the statistics of those, and test suites.
//!
//! A [`Contest`] is a list of pairings, each played over the same openings with both colours. A match is a contest of
//! one pairing, and a tournament one of many.

mod book;
mod clock;
pub mod compare;
mod contest;
mod entries;
mod error;
mod files;
mod journal;
mod ladder;
mod openings;
mod pgn;
mod play;
mod player;
mod stages;
pub mod stats;
pub mod suite;
mod table;
mod tuning;

pub use clock::{Clock, Deadline, Limits, TimeControl};
pub use contest::{Contest, Standings, Tally};
pub use error::ArenaError;
#[doc(hidden)]
pub use journal::Journal;
pub use ladder::{Anchor, Ladder, Placing};
#[doc(hidden)]
pub use ladder::{Meeting, Played};
pub use openings::Openings;
#[doc(hidden)]
pub use pgn::{check_pgn, open_pgn};
pub use play::{Adjudication, EndReason, Reply, Score, Seat};
pub use player::{Allowance, LoadModel, Player, PlayerSpec, Strength, checkpoints};
pub use stages::{PlayStage, Stages};
pub use table::Table;
pub use tuning::Tuning;
