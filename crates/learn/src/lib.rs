//! Training through libtorch: architectures, losses and the optimiser.

mod architecture;
mod deep;
mod device;
mod loss;
mod optimiser;
mod parameters;
mod settings;
mod sparse;
mod trainer;

pub use architecture::{Architecture, NetworkSettings, forward_rate, load_model, to_onnx};
pub use deep::shape::{PolicyHead, ResNetShape, TransformerShape};
pub use device::{gpus, libtorch_version};
pub use loss::Losses;
pub use parameters::Parameters;
pub use settings::{Gradients, Optimiser, Schedule, TrainingSettings};
#[doc(hidden)]
pub use sparse::sparse_in_floats;
pub use trainer::{LearnError, Trainer};
