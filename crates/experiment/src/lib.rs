//! Experiments: configs, training runs and their directories, and sweeps over them.
//!
//! [`train`] opens a run's directory (`run/`) and starts its stages (`pipeline/`). The loop that drives them is in
//! `pipeline/driver.rs`.

mod compat;
mod config;
mod costs;
mod devices;
#[doc(hidden)]
pub mod doctor;
mod error;
mod estimate;
mod labels;
mod learner;
mod machine;
mod memory;
mod observer;
mod pipeline;
mod python;
mod rating;
mod replay;
mod run;
pub mod sweep;

#[allow(deprecated)]
pub use compat::report;
pub use config::{
    ClusterSettings, Config, ConfigError, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, Threads,
    reference,
};
#[doc(hidden)]
pub use costs::{Costs, learner_rate};
pub use error::RunError;
pub use estimate::Estimate;
pub use labels::register_target;
pub use lojfer_store::metrics::{Metrics, Stages};
pub use lojfer_store::ratings::Rated;
pub use observer::{Observer, Progress};
pub use pipeline::Link;
pub use run::{Summary, is_run, split_checkpoint, train, train_remotely};
#[doc(hidden)]
pub use run::{check_start, config_for_fork, config_for_run};
