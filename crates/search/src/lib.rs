//! Monte Carlo tree search as a state machine that never calls a network: [`Search::gather`] writes leaves into the
//! caller's batch, and [`Search::apply`] takes the answers. A [`Strategy`] makes the choices.
//!
//! ```
//! use lojfer_eval::Material;
//! use lojfer_rules::Game;
//! use lojfer_search::{Purpose, Search, SearchSettings, Task};
//!
//! let game = Game::new("4k3/8/8/3q4/4P3/8/8/4K3 w - -".parse()?);
//! let mut search = Search::new(&SearchSettings::new(Purpose::Match));
//! search.begin(&game, &Task::nodes(400));
//! search.run(&mut Material)?;
//! assert_eq!(game.position().san(search.conclude().unwrap().best), "exd5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alpha_beta;
mod analysis;
pub mod keys;
mod mate_solver;
mod math;
mod search;
mod settings;
pub mod strategy;
mod task;
pub mod tree;

pub use analysis::{Conclusion, Line};
pub use search::Search;
pub use settings::{Purpose, SearchSettings, TreeSettings};
pub use strategy::Strategy;
pub use task::{Counts, Task};
