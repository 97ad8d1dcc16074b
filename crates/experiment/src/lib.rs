//! Experiments: configs, training runs and their directories, and sweeps over them.
//!
//! A [`Config`] is what a user asks of a run, and [`resolve`] makes a [`Plan`] of it. [`train`] carries that out in a
//! directory, from which it can be resumed or forked. An [`Observer`] follows it. A [`Sweep`](sweep::Sweep) trains
//! variations of a config and rates them in one pool.
//!
//! ```
//! use lojfer_experiment::{Config, Machine, resolve};
//!
//! let config = Config::of_keys("run.minutes=60 selfplay.nodes=64").unwrap();
//! let plan = resolve(&config, Machine { cores: 2 });
//! assert_eq!(plan.selfplay.nodes, 64);
//! assert_eq!(plan.training.learning_rate, 0.001, "the budget has chosen it");
//! ```
//!
//! # Reading the source
//!
//! Start at `pipeline/driver.rs`, which is the training loop. `run/mod.rs` opens the directory and starts that loop. A
//! *launch* is one start or resumption of a run, and a *generation* is the work between two checkpoints.
//!
//! A module imports only from the rows below its own:
//!
//! | Modules | Job |
//! |---|---|
//! | `sweep`, `doctor` | Many runs, and trial runs |
//! | `run` | Starting, resuming and forking a run |
//! | `disk` | Whether the disk holds a run |
//! | `estimate` | Forecasts |
//! | `devices` | Choosing devices, and the sizes that suit them |
//! | `costs` | Timing each stage |
//! | `pipeline` | The stages of a run, and the loop that drives them |
//! | `storage` | Checkpoints and logs on disk |
//! | `rating`, `replay`, `resources`, `labels`, `memory` | The parts that the stages and their checks are made of |
//! | `config` | The keys: reading, checking, resolving and documenting them |
//! | `python` | Calls to the user's Python code |
//! | `error`, `observer`, `machine` | What all of them share |

mod config;
mod costs;
mod devices;
mod disk;
pub mod doctor;
mod error;
mod estimate;
mod labels;
mod machine;
mod memory;
mod observer;
mod pipeline;
mod python;
mod rating;
mod replay;
mod resources;
mod run;
mod storage;
pub mod sweep;

pub use config::{
    ClusterSettings, Config, NamedFeatures, Parts, Plan, PretrainSettings, RatingSettings, ReplaySettings, RunSettings,
    Targets, Threads, reference, resolve,
};
pub use costs::{Costs, learner_rate};
pub use disk::DiskPlan;
pub use error::{ConfigError, RunError};
pub use estimate::Estimate;
pub use lojfer_store::metrics::{Metrics, Stages};
pub use lojfer_store::ratings::Rated;
pub use machine::Machine;
pub use observer::{Observer, Progress};
pub use pipeline::Link;
pub use run::{Summary, check_start, config_for_fork, is_run, plan_for_run, train};
