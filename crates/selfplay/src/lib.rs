//! Self-play: the driver of one game, and a pool of workers that play games with whatever model they are given.

mod compat;
mod economy;
mod game;
mod pool;
mod settings;
mod throttle;
mod worker;

#[allow(deprecated)]
pub use compat::batching;
pub use game::{GameDriver, Played};
pub use pool::{Pool, SelfPlayError};
pub use settings::{Opening, Plan, SelfPlaySettings, StartPosition};
