use std::sync::Arc;
use std::time::Duration;

use garde::Validate;
use lojfer_data::Sample;
use lojfer_deep::Blueprint;
use lojfer_eval::{FileError, Model, NetworkFile, Placement};
use lojfer_sparse::{SparseNetwork, SparseShape};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::deep::inference::{self, Server};
use crate::deep::{self, Deep};
use crate::device::{self, Device, Hardware};
use crate::sparse::Sparse;
use crate::team::Team;
use crate::{
    BatchEncoder, LearnError, Losses, Parameters, ResNetShape, TrainingBatch, TrainingSettings, TransformerShape,
    checks,
};

/// A network as the trainer sees it.
pub trait Architecture: Send {
    /// The tensors to optimise.
    fn parameters(&self) -> &Parameters;

    /// The losses on some samples, as the network would score them in play.
    fn losses(&mut self, samples: &[Sample]) -> Losses;

    /// The losses on some samples, and the gradient of their weighted sum for each of the parameters.
    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>);

    /// What builds its batches on other threads, if they can be built there.
    #[doc(hidden)]
    fn batch_encoder(&self) -> Option<BatchEncoder> {
        None
    }

    /// As [`gradients`](Self::gradients), with the two losses left in a tensor. `None` for another encoder's batch.
    #[doc(hidden)]
    fn batch_gradients(&mut self, _batch: &TrainingBatch, _team: &Team) -> Option<(Tensor, Vec<Tensor>)> {
        None
    }

    /// The present weights as a network file.
    fn export(&self) -> NetworkFile;

    /// Takes the weights of a file that [`export`](Self::export) could have made.
    fn import(&mut self, file: &NetworkFile) {
        self.parameters().copy_from(&file.tensors);
    }

    /// Exported weights, ready for search.
    fn model(&mut self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError>;
}

/// A built-in architecture, named by the key `architecture`, with its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[serde(tag = "architecture", rename_all = "lowercase")]
#[non_exhaustive]
pub enum NetworkSettings {
    /// One wide layer over sparse inputs: the fast one on a CPU.
    Sparse(#[garde(dive)] SparseShape),
    /// AlphaZero's residual tower.
    ResNet(#[garde(dive)] ResNetShape),
    /// A transformer over the squares.
    Transformer(#[garde(dive)] TransformerShape),
}

impl Default for NetworkSettings {
    fn default() -> Self {
        Self::Sparse(SparseShape::default())
    }
}

impl NetworkSettings {
    /// The values of the key `architecture`.
    pub const NAMES: &[&str] = &["sparse", "resnet", "transformer"];

    /// The named architecture at its default size.
    pub fn named(name: &str) -> Option<Self> {
        let defaults =
            [Self::default(), Self::ResNet(ResNetShape::default()), Self::Transformer(TransformerShape::default())];
        Self::NAMES.iter().zip(defaults).find(|named| *named.0 == name).map(|named| named.1)
    }

    /// The architecture and sizes that a file names.
    pub fn of(file: &NetworkFile) -> Result<Self, FileError> {
        let unknown = || {
            FileError::Mismatch(format!("this program has no architecture `{}`: upgrade Lojfer", file.architecture()))
        };
        Self::named(file.architecture()).ok_or_else(unknown)?;
        let wrong = |cause: String| FileError::Mismatch(format!("its sizes are wrong: {}", cause.trim_end()));
        let settings = Self::deserialize(&file.network).map_err(|error| wrong(error.to_string()))?;
        settings.validate().map(|()| settings).map_err(|report| wrong(report.to_string()))
    }

    /// A deep architecture's description; `None` for the sparse network.
    pub(crate) fn blueprint(&self) -> Option<&dyn Blueprint> {
        match self {
            Self::Sparse(_) => None,
            Self::ResNet(shape) => Some(shape),
            Self::Transformer(shape) => Some(shape),
        }
    }

    /// About how many weights it has, and how many activations a sample keeps for the backward pass. It makes no tensor.
    #[doc(hidden)]
    pub fn size(self) -> NetworkSize {
        let (weights, activations) = match self {
            Self::Sparse(shape) => {
                (shape.tensors().iter().map(|(_, sizes)| sizes.iter().product::<usize>()).sum(), 2 * shape.width)
            }
            _ => self.blueprint().map(|deep| deep.graph().flattened().size()).unwrap_or_default(),
        };
        NetworkSize { weights, activations }
    }

    /// Whether a GPU helps the sparse network takes a trial, which a run makes. Without one, `auto` is the CPU.
    pub(crate) fn training_device(self, training: &TrainingSettings) -> Result<Device, LearnError> {
        match (self, training.device.as_str()) {
            (Self::Sparse(_), "auto") => Ok(Device::on(Hardware::Cpu)),
            (_, name) => Device::named(name),
        }
    }

    pub(crate) fn build(
        self,
        training: &TrainingSettings,
        device: Device,
        placement: &Placement,
        seed: u64,
    ) -> Result<Box<dyn Architecture>, LearnError> {
        Ok(match self {
            Self::Sparse(shape) => Box::new(Sparse::new(shape, training, device, seed)?),
            _ => Box::new(Deep::new(self, training, device, placement, seed)?),
        })
    }

    /// Refuses a placement on which it cannot play.
    pub(crate) fn check_placement(self, placement: &Placement) -> Result<(), LearnError> {
        match self {
            Self::Sparse(_) => device::require_cpu(&placement.device),
            _ => Device::all_of(placement).map(drop),
        }
    }
}

/// A count of floats.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct NetworkSize {
    pub weights: usize,
    pub activations: usize,
}

/// Makes models of one architecture from its weights. Those of a deep network share its devices' threads.
pub struct Inference(Option<Server>);

impl Inference {
    /// Starts the threads that `placement` asks for.
    pub fn start(network: NetworkSettings, placement: &Placement) -> Result<Self, LearnError> {
        network.check_placement(placement)?;
        Ok(Self(network.blueprint().map(|_| Server::start(network, placement)).transpose()?))
    }

    /// These weights, ready for search.
    pub fn model(&self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        match &self.0 {
            Some(server) => server.model(file),
            None => Ok(Arc::new(SparseNetwork::new(&file)?)),
        }
    }
}

/// Makes a stored network of any built-in architecture ready for search.
pub fn load_model(file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, LearnError> {
    let network = NetworkSettings::of(file)?;
    network.check_placement(placement)?;
    let Some(blueprint) = network.blueprint() else { return Ok(Arc::new(SparseNetwork::new(file)?)) };
    deep::check(file, blueprint)?;
    checks::check_player(network, placement)?;
    inference::warm_model(file.clone(), network, placement)
}

/// A deep network's positions a second in libtorch alone, measured for `time`. Self-play can at best come near it.
pub fn forward_rate(file: &NetworkFile, placement: &Placement, time: Duration) -> Result<f64, LearnError> {
    let network = NetworkSettings::of(file)?;
    network.blueprint().ok_or_else(|| FileError::Mismatch("it is not a deep network".to_owned()))?;
    inference::forward_rate(file.clone(), network, placement, time)
}

/// A deep network as an ONNX model. docs/python.md describes its inputs and outputs.
pub fn to_onnx(file: &NetworkFile) -> Result<Vec<u8>, LearnError> {
    let sparse = "it is a sparse network, whose inputs are not planes; only deep networks are exported";
    let network = NetworkSettings::of(file)?;
    let blueprint = network.blueprint().ok_or_else(|| FileError::Mismatch(sparse.to_owned()))?;
    deep::check(file, blueprint)?;
    Ok(lojfer_deep::onnx::export(file, &blueprint.graph()))
}
