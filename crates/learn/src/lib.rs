//! Training through libtorch: architectures, losses and the optimiser.

mod adamw;
mod architecture;
mod loss;
mod parameters;
mod settings;
mod sparse;
mod trainer;

pub use architecture::{Architecture, NetworkSettings, load_model};
pub use loss::Losses;
pub use parameters::Parameters;
pub use settings::{Gradients, TrainingSettings};
pub use trainer::{LearnError, Trainer};
