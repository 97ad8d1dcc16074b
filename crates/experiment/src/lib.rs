//! Experiments: configs, training runs and their directories, sweeps over them, and reports.

mod config;
mod directory;
mod error;
mod estimate;
pub mod report;
mod run;
pub mod sweep;

pub use config::{
    ClusterSettings, Config, ConfigError, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, reference,
};
pub use directory::is_run;
pub use error::RunError;
pub use estimate::Estimate;
pub use run::{Link, Metrics, Observer, Progress, Stages, Summary, split_checkpoint, train, train_remotely};
