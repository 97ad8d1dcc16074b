//! Experiments: configs, training runs and their directories, sweeps over them, and reports.

mod config;
mod error;
mod estimate;
pub mod report;
mod run;
pub mod sweep;

pub use config::{
    ClusterSettings, Config, ConfigError, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, reference,
};
pub use error::RunError;
pub use estimate::Estimate;
pub use run::{Link, Metrics, Observer, Progress, Stages, Summary, split_checkpoint, train, train_remotely};

/// Whether a folder is a run's, of any version.
pub fn is_run(folder: &std::path::Path) -> bool {
    lojfer_store::directory::RUN.marker(folder).exists()
}
