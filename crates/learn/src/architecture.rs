use std::sync::Arc;
use std::time::Duration;

use garde::Validate;
use lojfer_data::Sample;
use lojfer_deep::{Blueprint, onnx};
use lojfer_eval::{FileError, Model, NetworkFile, Placement, TensorFile};
use lojfer_sparse::{SparseNetwork, SparseShape};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use tch::Tensor;

use crate::deep::inference::{self, Server};
use crate::deep::{self, Deep};
use crate::device::{self, Device, Hardware};
use crate::error::{Work, guarded};
use crate::sparse::Sparse;
use crate::team::Team;
use crate::{
    BatchEncoder, Custom, LearnError, Losses, ModuleSettings, Parameters, ResNetShape, TrainingBatch, TrainingSettings,
    TransformerShape, checks, custom,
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

/// An architecture, named by the key `architecture`, with its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[serde(remote = "Self", tag = "architecture", rename_all = "lowercase")]
#[schemars(!remote)]
#[non_exhaustive]
pub enum NetworkSettings {
    /// One wide layer over sparse inputs: the fast one on a CPU.
    Sparse(#[garde(dive)] SparseShape),
    /// AlphaZero's residual tower.
    ResNet(#[garde(dive)] ResNetShape),
    /// A transformer over the squares.
    Transformer(#[garde(dive)] TransformerShape),
    /// Your own PyTorch module.
    Module(#[garde(dive)] ModuleSettings),
    /// One that the program has registered.
    #[serde(skip)]
    Custom(#[garde(skip)] Custom),
}

impl Serialize for NetworkSettings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Custom(custom) => custom.description().serialize(serializer),
            built_in => Self::serialize(built_in, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for NetworkSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Default for NetworkSettings {
    fn default() -> Self {
        Self::Sparse(SparseShape::default())
    }
}

impl NetworkSettings {
    /// The architectures that Lojfer itself defines.
    pub const NAMES: &[&str] = &["sparse", "resnet", "transformer"];

    /// Every value of the key `architecture`.
    pub fn names() -> Vec<&'static str> {
        [Self::NAMES, &["module"], &custom::names()].concat()
    }

    /// The named architecture at its default size.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "sparse" => Some(Self::default()),
            "resnet" => Some(Self::ResNet(ResNetShape::default())),
            "transformer" => Some(Self::Transformer(TransformerShape::default())),
            "module" => Some(Self::Module(ModuleSettings::default())),
            _ => Custom::named(name).map(Self::Custom),
        }
    }

    fn read(description: &Value) -> serde_json::Result<Self> {
        Custom::read(description).map_or_else(|| Self::deserialize(description), |custom| custom.map(Self::Custom))
    }

    /// The architecture and sizes that a file names.
    pub fn of(file: &NetworkFile) -> Result<Self, FileError> {
        let unknown = || {
            let mend = "upgrade Lojfer, or use the program that registers it";
            FileError::Mismatch(format!("this program has no architecture `{}`: {mend}", file.architecture()))
        };
        Self::named(file.architecture()).ok_or_else(unknown)?;
        let wrong = |cause: String| FileError::Mismatch(format!("its sizes are wrong: {}", cause.trim_end()));
        let settings = Self::read(&file.network).map_err(|error| wrong(error.to_string()))?;
        settings.validate().map(|()| settings).map_err(|report| wrong(report.to_string()))
    }

    /// A deep architecture's description; `None` for the others.
    pub(crate) fn blueprint(&self) -> Option<&dyn Blueprint> {
        match self {
            Self::Sparse(_) | Self::Module(_) | Self::Custom(_) => None,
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

    /// About how many floating-point operations it takes to evaluate a position. `None` for a user's own.
    #[doc(hidden)]
    pub fn flops(self) -> Option<usize> {
        /// The mean number of inputs that are on, and of rows that a policy reads.
        const ACTIVE_INPUTS: usize = 64;
        const POLICY_ROWS: usize = 48;
        match self {
            Self::Sparse(shape) => Some(shape.width * (ACTIVE_INPUTS + 2 * (POLICY_ROWS + shape.value_hidden + 3))),
            _ => self.blueprint().map(|deep| deep.graph().flattened().flops()),
        }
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
            Self::Custom(custom) => custom.build(Parameters::new(seed, device.torch())),
            Self::Module(_) => return Err(needs_python()),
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

fn needs_python() -> LearnError {
    LearnError::Device("a PyTorch module is trained in Python, by a run".to_owned())
}

/// A count of floats.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct NetworkSize {
    pub weights: usize,
    pub activations: usize,
}

/// Makes models of one architecture from its weights. Those of a deep network share its devices' threads.
pub struct Inference(Maker);

enum Maker {
    Sparse,
    Deep(Server),
    Custom(Custom, Device),
}

impl Inference {
    /// Starts the threads that `placement` asks for.
    pub fn start(network: NetworkSettings, placement: &Placement) -> Result<Self, LearnError> {
        network.check_placement(placement)?;
        Ok(Self(match network {
            NetworkSettings::Sparse(_) => Maker::Sparse,
            NetworkSettings::Custom(custom) => Maker::Custom(custom, Device::named(&placement.device)?),
            NetworkSettings::Module(_) => return Err(needs_python()),
            _ => Maker::Deep(Server::start(network, placement)?),
        }))
    }

    /// These weights, ready for search.
    pub fn model(&self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        match &self.0 {
            Maker::Sparse => Ok(Arc::new(SparseNetwork::new(&file)?)),
            Maker::Deep(server) => server.model(file),
            Maker::Custom(custom, device) => guarded(Work::Play, || {
                let mut network = custom.build(Parameters::new(0, device.torch()));
                let own = network.export().tensors;
                let shapes = own.iter().map(|(name, array)| (name.as_str(), array.shape.clone()));
                TensorFile::check_shapes(&file.tensors, shapes)?;
                network.model(file)
            })?,
        }
    }
}

/// Makes a stored network of any architecture ready for search.
pub fn load_model(file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, LearnError> {
    if lojfer_onnx::plays(file) {
        return Ok(lojfer_onnx::load(file, placement)?);
    }
    let network = NetworkSettings::of(file)?;
    network.check_placement(placement)?;
    let Some(blueprint) = network.blueprint() else { return Inference::start(network, placement)?.model(file.clone()) };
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

/// A network as an ONNX model. docs/python.md describes its inputs and outputs.
pub fn to_onnx(file: &NetworkFile) -> Result<Vec<u8>, LearnError> {
    let network = NetworkSettings::of(file)?;
    match (network, network.blueprint()) {
        (_, Some(blueprint)) => {
            deep::check(file, blueprint)?;
            Ok(onnx::export(file, &blueprint.graph()))
        }
        (NetworkSettings::Sparse(_), _) => {
            SparseNetwork::new(file)?;
            Ok(onnx::export_sparse(file))
        }
        (NetworkSettings::Module(_), _) => Ok(onnx::export_module(file)?),
        _ => Err(FileError::Mismatch("a registered architecture has no graph to export".to_owned()).into()),
    }
}
