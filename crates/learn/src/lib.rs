//! Training through libtorch: architectures, losses and the optimiser.

mod architecture;
mod batch;
mod checks;
mod custom;
mod deep;
mod device;
mod error;
mod loss;
mod module;
mod optimiser;
mod parameters;
mod sample_games;
mod settings;
mod sparse;
mod team;
mod trainer;

pub use architecture::{Architecture, NetworkSettings, forward_rate, load_model, to_onnx};
#[doc(hidden)]
pub use architecture::{Inference, NetworkSize};
#[doc(hidden)]
pub use batch::{BatchEncoder, TrainingBatch};
#[doc(hidden)]
pub use checks::{Check, check_everything, check_run};
pub use custom::{Custom, register};
#[doc(hidden)]
pub use device::{describe_device, usable_gpus};
pub use device::{gpus, libtorch_version};
pub use error::LearnError;
#[doc(hidden)]
pub use error::tells_of_full_device;
pub use lojfer_deep::{PolicyHead, ResNetShape, TransformerShape};
pub use loss::Losses;
pub use module::{ModuleSettings, Name};
pub use parameters::Parameters;
#[doc(hidden)]
pub use sample_games::sample_window;
pub use settings::{Gradients, Optimiser, Schedule, TrainingSettings};
#[doc(hidden)]
pub use sparse::sparse_in_floats;
/// The libtorch bindings that an [`Architecture`] is written with.
pub use tch;
pub use trainer::Trainer;
