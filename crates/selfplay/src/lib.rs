//! Self-play: the driver of one game, and a pool of workers that play games with whatever model they are given.
//!
//! Start at [`Plan`], which holds all that decides a game. A [`GameDriver`] plays one game at a time on the caller's
//! thread, and a [`Pool`] runs drivers on threads of its own. A game's randomness comes from the seed and its number.
//!
//! ```
//! use std::sync::Arc;
//!
//! use lojfer_eval::Material;
//! use lojfer_selfplay::{GameDriver, Plan, Pool};
//!
//! let mut plan = Plan::seeded(1);
//! plan.games.max_plies = 10;
//!
//! let alone = GameDriver::new(&plan).play(7, &mut Material).unwrap();
//! let mut pool = Pool::start(plan, Arc::new(Material), 1, 7..8).unwrap();
//! let pooled = pool.next().unwrap().unwrap();
//! assert_eq!(pooled.record, alone.record);
//! ```

mod game;
mod kl;
mod opening;
mod pool;
mod settings;
mod throttle;
mod worker;

pub use game::{GameDriver, Played};
pub use opening::{Opening, StartPosition, Starts};
pub use pool::{Pool, SelfPlayError};
pub use settings::{Plan, SelfPlaySettings};
