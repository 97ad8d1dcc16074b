//! Training runs: their configuration, their directory, and the loop that joins self-play to the trainer.

mod config;
mod error;
mod run;

pub use config::{Config, ConfigError, PretrainSettings, RatingSettings, ReplaySettings, RunSettings};
pub use error::RunError;
pub use run::{Metrics, Observer, Progress, Stages, Summary, train};
