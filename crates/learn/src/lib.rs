//! Training through libtorch: architectures, losses and the optimiser.
//!
//! A run takes its steps through a [`Learner`]. [`Trainer`] is the learner in libtorch: an optimiser and the averaging of
//! weights around an [`Architecture`], which only computes losses and gradients. Start reading at the trainer.
//! [`NetworkSettings`] chooses one of the [`Architectures`], which also make a stored network ready for search.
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
mod architectures;
mod batch;
mod checks;
mod deep;
mod device;
mod error;
mod heads;
mod learner;
mod loss;
mod models;
mod network_settings;
mod optimiser;
mod parameters;
mod sample_games;
mod settings;
mod sparse;
mod team;
mod trainer;

pub use architecture::Architecture;
pub use architectures::{Architectures, Custom};
pub use batch::{BatchFormat, TrainingBatch};
pub use checks::{Check, check_everything, check_run};
pub use device::{describe_device, gpus, libtorch_version, usable_gpus};
pub use error::{LearnError, tells_of_full_device};
pub use heads::{Head, HeadLoss, Heads};
pub use learner::{Learner, LossTerms};
pub use lojfer_deep::{PolicyHead, ResNetShape, TransformerShape, graph::NetworkSize};
pub use lojfer_sparse::SparseShape;
pub use loss::Losses;
pub use models::{Inference, forward_rate, to_onnx};
pub use network_settings::{ModuleSettings, NetworkSettings};
pub use parameters::{Parameters, check_finite};
pub use sample_games::sample_window;
pub use settings::{Gradients, Optimiser, Schedule, TrainingSettings};
pub use sparse::{TASK_SAMPLES, sparse_in_floats};
/// The libtorch bindings that an [`Architecture`] is written with.
pub use tch;
pub use trainer::Trainer;
