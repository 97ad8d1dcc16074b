//! Training through libtorch: architectures, losses and the optimiser.

mod architecture;
mod batch;
mod deep;
mod device;
mod loss;
mod optimiser;
mod parameters;
mod settings;
mod sparse;
mod team;
#[cfg(test)]
mod test_games;
mod trainer;

pub use architecture::{Architecture, NetworkSettings, forward_rate, load_model, to_onnx};
#[doc(hidden)]
pub use architecture::{Inference, NetworkSize};
#[doc(hidden)]
pub use batch::{BatchEncoder, TrainingBatch};
pub use deep::shape::{PolicyHead, ResNetShape, TransformerShape};
pub use device::{gpus, libtorch_version};
pub use loss::Losses;
pub use parameters::Parameters;
pub use settings::{Gradients, Optimiser, Schedule, TrainingSettings};
#[doc(hidden)]
pub use sparse::sparse_in_floats;
pub use trainer::{LearnError, Trainer};
