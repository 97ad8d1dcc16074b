use std::sync::Arc;

use lojfer_data::Sample;
use lojfer_eval::{FileError, Model, NetworkFile, TensorFile, Tensors};
use tch::Tensor;

use crate::adamw::AdamW;
use crate::parameters::{shape_of, to_arrays, to_tensor};
use crate::{Architecture, Losses, NetworkSettings, TrainingSettings};

/// Why training cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum LearnError {
    #[error("training diverged: a loss or a weight is not a finite number; lower `training.learning_rate`")]
    Diverged,
    #[error("there are no positions to train on")]
    NoData,
    #[error(transparent)]
    File(#[from] FileError),
}

/// A network with its optimiser. Batches are encoded on the rayon pool in which its methods are called.
pub struct Trainer {
    network: Box<dyn Architecture>,
    optimiser: AdamW,
    settings: TrainingSettings,
}

impl Trainer {
    /// A built-in architecture with random weights that follow from `seed`.
    pub fn new(network: &NetworkSettings, settings: TrainingSettings, seed: u64) -> Result<Self, LearnError> {
        Ok(Self::with_architecture(network.build(&settings, seed)?, settings))
    }

    /// A trainer for any architecture.
    pub fn with_architecture(network: Box<dyn Architecture>, settings: TrainingSettings) -> Self {
        // Left alone, libtorch takes every core and fights the self-play workers for them.
        tch::set_num_threads(settings.threads as i32);
        Self { optimiser: AdamW::new(network.parameters()), network, settings }
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.optimiser.steps
    }

    /// Takes one step on `samples`, at the learning rate for when `progress` of the run, from 0 to 1, is done.
    pub fn step(&mut self, samples: &[Sample], progress: f64) -> Result<Losses, LearnError> {
        if samples.is_empty() {
            return Err(LearnError::NoData);
        }
        let (losses, gradients) = self.network.gradients(samples);
        if !(losses.value + losses.policy).is_finite() {
            return Err(LearnError::Diverged);
        }
        let rate = self.settings.rate(self.steps(), progress);
        self.optimiser.step(self.network.parameters(), gradients, rate, self.settings.weight_decay);
        Ok(losses)
    }

    /// The losses on `samples`, without learning from them. `None` if there are none.
    pub fn losses(&mut self, samples: &[Sample]) -> Option<Losses> {
        (!samples.is_empty()).then(|| tch::no_grad(|| self.network.losses(samples)))
    }

    /// The present weights as a network file.
    pub fn export(&self) -> Result<NetworkFile, LearnError> {
        let file = tch::no_grad(|| self.network.export());
        finite(&file.tensors)?;
        Ok(file)
    }

    /// The present weights, ready for search.
    pub fn model(&mut self) -> Result<Arc<dyn Model>, LearnError> {
        let file = self.export()?;
        self.network.model(&file)
    }

    /// All that [`restore`](Self::restore) needs, beside the count of steps: parameters and optimiser moments.
    pub fn state(&self) -> Result<Tensors, LearnError> {
        let state = to_arrays(self.named_state());
        finite(&state)?;
        Ok(state)
    }

    /// Goes back to a saved state. One with any other tensors or shapes is refused, and changes nothing.
    pub fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), FileError> {
        let named = self.named_state();
        TensorFile::check_shapes(state, named.iter().map(|(name, tensor)| (name.as_str(), shape_of(tensor))))?;
        for (name, tensor) in named {
            tch::no_grad(|| tensor.shallow_clone().copy_(&to_tensor(&state[&name])));
        }
        self.optimiser.steps = steps;
        Ok(())
    }

    fn named_state(&self) -> Vec<(String, &Tensor)> {
        let each = self.network.parameters().iter().zip(&self.optimiser.moments);
        let named = each.flat_map(|((name, tensor), [mean, square])| {
            [(name.to_owned(), tensor), (format!("adamw.mean.{name}"), mean), (format!("adamw.square.{name}"), square)]
        });
        named.collect()
    }
}

fn finite(tensors: &Tensors) -> Result<(), LearnError> {
    // Without a short circuit, so that it vectorises.
    let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
    if tensors.values().all(|array| is_finite(&array.values)) { Ok(()) } else { Err(LearnError::Diverged) }
}
