//! Players, matches between them, the statistics of those, and test suites.
//!
//! A [`Contest`] is a list of pairings, each played over the same openings with both colours. A match is a contest of
//! one pairing, and a tournament one of many.
//!
//! Start reading at `contest.rs`, then [`Player`], then [`stats`] for Elo and the SPRT. [`Ladder`], [`Stages`],
//! [`Tuning`] and [`compare`] are built on contests. [`balance`] judges a game, and not its players.
//!
//! ```
//! use std::sync::Arc;
//! use std::sync::atomic::AtomicBool;
//!
//! use lojfer_arena::{Allowance, Contest, Player};
//! use lojfer_eval::Material;
//! use lojfer_search::{Purpose, SearchSettings};
//!
//! let material = Player::searching("material", Arc::new(Material), SearchSettings::new(Purpose::Match));
//! let pairs = 2;
//! let mut contest = Contest::new(vec![material, Player::random()], pairs);
//! contest.allowance = Allowance::nodes(32);
//! contest.adjudication.max_moves = Some(40);
//!
//! let stop = AtomicBool::new(false);
//! let standings = contest.play(&stop, &mut |_progress| ())?;
//! let tally = &standings.tallies[0];
//! assert_eq!(tally.wins + tally.draws + tally.losses, 4);
//! println!("{:+.0} ± {:.0} Elo", tally.pairs.elo(), tally.pairs.elo_error());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod balance;
mod book;
pub mod compare;
mod contest;
mod entries;
mod error;
mod files;
mod journal;
mod ladder;
mod openings;
mod origin;
mod pgn;
mod play;
mod player;
mod stages;
pub mod stats;
pub mod suite;
mod table;
mod thinking;
mod tuning;
mod version_1;

// This crate's interface is made of these too.
pub use contest::{Contest, Standings, Tally};
pub use error::ArenaError;
pub use journal::Journal;
pub use ladder::{Anchor, Ladder, Meeting, Placing};
pub use lojfer_engine::{Allowance, Reply, Score, TimeControl};
pub use openings::Openings;
pub use origin::Origin;
pub use pgn::{check_pgn, open_pgn};
pub use play::{Adjudication, EndReason, Seat};
pub use player::{Catalogue, Player, PlayerSpec};
pub use stages::{PlayStage, Stages};
pub use table::Table;
pub use thinking::Thinking;
pub use tuning::Tuning;
