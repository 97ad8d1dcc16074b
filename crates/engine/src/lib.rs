//! A player that thinks on a clock, its strength levels, and the UCI protocol.
//!
//! A [`Player`] is a model with the settings of its search, and a [`Thinker`] is one at a board. Start reading there, and
//! then at [`uci`]. The crate opens no file and reads no clock: its caller does. Without its default features it
//! starts no thread either, and runs in WebAssembly.
//!
//! ```
//! use std::sync::Arc;
//! use std::time::{Duration, Instant};
//!
//! use lojfer_engine::{Limits, Player, Signal, Thinker};
//! use lojfer_rules::Game;
//! use lojfer_search::SearchSettings;
//!
//! let player = Player::new(Arc::new(lojfer_eval::Material), SearchSettings::alpha_beta());
//! let mut thinker = Thinker::new(&player)?;
//! let game = Game::new("4k3/8/8/3q4/4P3/8/8/4K3 w - -".parse()?);
//! let limits = Limits { depth: Some(4), move_time: Some(Duration::from_secs(60)), ..Limits::default() };
//! let began = Instant::now();
//! thinker.think(&game, &thinker.task(&limits), &limits, |_, _| Signal::Elapsed(began.elapsed()))?;
//! assert_eq!(game.position().san(thinker.conclude(began.elapsed()).unwrap().mv), "exd5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allowance;
pub mod bench;
mod clock;
pub mod diagram;
pub mod name;
mod player;
mod reply;
pub mod signature;
mod strength;
mod thinker;
pub mod uci;
mod weakening;

pub use allowance::Allowance;
pub use clock::{Clock, Limits, TimeControl};
pub use player::{Network, Player};
pub use reply::{Reply, Score};
pub use strength::{MEASURED_NETWORK, Strength};
pub use thinker::{Signal, Thinker, ranked_lines};
pub use weakening::{Skill, Weakening};
