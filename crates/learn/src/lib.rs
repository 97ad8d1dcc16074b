//! Training through libtorch: architectures, losses and the optimiser.
//!
//! Start reading at [`Trainer`], which takes steps on samples and exports the weights. [`NetworkSettings`] chooses a
//! built-in architecture, [`Architecture`] is the contract for one of your own, and [`load_model`] makes any stored
//! network ready for search.
//!
//! ```
//! use lojfer_eval::Placement;
//! use lojfer_learn::{NetworkSettings, Trainer, TrainingSettings};
//!
//! // A few made-up games. A run's window is filled by self-play.
//! let window = lojfer_learn::sample_window(4);
//! let samples = window.sample(64, 0);
//!
//! let mut settings = TrainingSettings::default();
//! settings.warmup_steps = 0;
//! let mut trainer = Trainer::new(&NetworkSettings::default(), &settings, &Placement::default(), 1).unwrap();
//! let before = trainer.step(&samples, 0.0).unwrap();
//! for _ in 0..20 {
//!     trainer.step(&samples, 0.0).unwrap();
//! }
//! let after = trainer.step(&samples, 0.0).unwrap();
//! assert!(after.policy < before.policy);
//! assert_eq!(trainer.export().unwrap().architecture(), "sparse");
//! ```

mod architecture;
mod batch;
mod checks;
mod custom;
mod deep;
mod device;
mod error;
mod loss;
mod models;
mod module;
mod network_settings;
mod optimiser;
mod parameters;
mod registry;
mod sample_games;
mod settings;
mod sparse;
mod team;
mod trainer;

pub use architecture::Architecture;
#[doc(hidden)]
pub use batch::{BatchEncoder, TrainingBatch};
#[doc(hidden)]
pub use checks::{Check, check_everything, check_run};
pub use custom::Custom;
#[doc(hidden)]
pub use device::{describe_device, usable_gpus};
pub use device::{gpus, libtorch_version};
pub use error::LearnError;
#[doc(hidden)]
pub use error::tells_of_full_device;
pub use lojfer_deep::{PolicyHead, ResNetShape, TransformerShape};
pub use loss::Losses;
#[doc(hidden)]
pub use models::Inference;
pub use models::{forward_rate, load_model, to_onnx};
pub use module::{ModuleSettings, Name};
pub use network_settings::NetworkSettings;
#[doc(hidden)]
pub use network_settings::NetworkSize;
pub use parameters::Parameters;
pub use registry::register;
#[doc(hidden)]
pub use sample_games::sample_window;
pub use settings::{Gradients, Optimiser, Schedule, TrainingSettings};
#[doc(hidden)]
pub use sparse::sparse_in_floats;
/// The libtorch bindings that an [`Architecture`] is written with.
pub use tch;
pub use trainer::Trainer;
