//! What a run asks of whatever learns, and the trainer's way of doing it.

use std::collections::BTreeMap;

use lojfer_data::Window;
use lojfer_eval::planes::Encoding;
use lojfer_eval::{NetworkFile, Tensors};
use lojfer_learn::{BatchEncoder, LearnError, NetworkSettings, Trainer, TrainingBatch};

use crate::python::{self, Message, ModuleLearner};
use crate::{Config, RunError};

/// The terms of a loss, by name.
pub(crate) type Terms = BTreeMap<String, f64>;

/// All that decides a batch.
pub(crate) struct Draw {
    pub window: Window,
    pub size: usize,
    pub seed: u64,
}

/// What the loaders make of a draw.
#[derive(Clone, Copy)]
pub(crate) enum Loading {
    Encoded(BatchEncoder),
    /// Nothing: a registered architecture encodes its own samples.
    Drawn,
    ForPython(Encoding),
}

#[expect(clippy::large_enum_variant, reason = "a batch is moved only once, from its loader to the learner")]
pub(crate) enum Loaded {
    Encoded(TrainingBatch),
    Drawn(Draw),
    ForPython(Message),
}

impl Loading {
    pub fn load(self, draw: Draw) -> Loaded {
        let samples = || draw.window.sample(draw.size, draw.seed);
        match self {
            Self::Encoded(encoder) => Loaded::Encoded(encoder.encode(&samples())),
            Self::ForPython(encoding) => Loaded::ForPython(python::encode_batch(&samples(), encoding)),
            Self::Drawn => Loaded::Drawn(draw),
        }
    }
}

pub(crate) trait Learner: Send {
    fn loading(&self) -> Loading;
    fn learn(&mut self, batch: Loaded, rate: f64) -> Result<(), RunError>;
    /// The sums of the steps' losses since the last call.
    fn take_losses(&mut self) -> Result<Terms, RunError>;
    /// The weights to play with.
    fn export(&mut self) -> Result<NetworkFile, RunError>;
    /// Starts from exported weights.
    fn import(&mut self, file: &NetworkFile) -> Result<(), RunError>;
    /// All that resuming needs.
    fn state(&mut self) -> Result<Tensors, RunError>;
    fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), RunError>;
}

/// The config's learner, untrained.
pub(crate) fn new(config: &Config) -> Result<Box<dyn Learner>, RunError> {
    Ok(match (config.network, config.host()) {
        (NetworkSettings::Module(settings), Some(host)) => Box::new(ModuleLearner::new(host, settings)?),
        _ => Box::new(Trainer::new(&config.network, &config.learner_settings(), &config.placement(), config.run.seed)?),
    })
}

impl Learner for Trainer {
    fn loading(&self) -> Loading {
        self.batch_encoder().map_or(Loading::Drawn, Loading::Encoded)
    }

    fn learn(&mut self, batch: Loaded, rate: f64) -> Result<(), RunError> {
        Ok(match batch {
            Loaded::Encoded(batch) => Trainer::learn(self, &batch, rate),
            Loaded::Drawn(draw) => self.learn_samples(&draw.window.sample(draw.size, draw.seed), rate),
            Loaded::ForPython(_) => unreachable!("batches are loaded as the learner asks"),
        }?)
    }

    fn take_losses(&mut self) -> Result<Terms, RunError> {
        let losses = Trainer::take_losses(self)?;
        Ok([("value".to_owned(), losses.value), ("policy".to_owned(), losses.policy)].into())
    }

    fn export(&mut self) -> Result<NetworkFile, RunError> {
        Ok(Trainer::export(self)?)
    }

    fn import(&mut self, file: &NetworkFile) -> Result<(), RunError> {
        Ok(Trainer::import(self, file).map_err(LearnError::File)?)
    }

    fn state(&mut self) -> Result<Tensors, RunError> {
        Ok(Trainer::state(self)?)
    }

    fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), RunError> {
        Ok(Trainer::restore(self, state, steps).map_err(LearnError::File)?)
    }
}
