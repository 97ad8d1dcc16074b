//! The `[network]` of a config: which architecture, at what size.

use garde::Validate;
use lojfer_deep::graph::NetworkSize;
use lojfer_deep::{Blueprint, ResNetShape, TransformerShape};
use lojfer_eval::Placement;
use lojfer_eval::planes::Encoding;
use lojfer_sparse::SparseShape;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use smart_default::SmartDefault;

use crate::device::{Device, Hardware};
use crate::{Custom, LearnError, TrainingSettings};

/// An architecture, named by the key `architecture`, with its sizes.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[serde(remote = "Self", tag = "architecture", rename_all = "lowercase")]
#[schemars(!remote)]
pub enum NetworkSettings {
    /// One wide layer over sparse inputs: the fast one on a CPU.
    #[default]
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
            Self::Custom(custom) => custom.serialize(serializer),
            built_in => Self::serialize(built_in, serializer),
        }
    }
}

impl NetworkSettings {
    /// Reads a description of this architecture, or of a built-in one.
    pub fn with_keys(&self, description: &Value) -> serde_json::Result<Self> {
        match self {
            Self::Custom(custom) if description["architecture"] == custom.architecture => {
                custom.with_keys(description).map(Self::Custom)
            }
            _ => Self::deserialize(description),
        }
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
    pub fn size(&self) -> NetworkSize {
        match self {
            Self::Sparse(shape) => {
                let weights = shape.tensors().iter().map(|(_, sizes)| sizes.iter().product::<usize>()).sum();
                NetworkSize { weights, activations: 2 * shape.width }
            }
            _ => self.blueprint().map(|deep| deep.graph().flattened().size()).unwrap_or_default(),
        }
    }

    /// About how many floating-point operations it takes to evaluate a position. `None` for a user's own.
    pub fn flops(&self) -> Option<usize> {
        /// The mean number of inputs that are on, and of rows that a policy reads.
        const ACTIVE_INPUTS: usize = 64;
        const POLICY_ROWS: usize = 48;
        match self {
            Self::Sparse(shape) => Some(shape.width * (ACTIVE_INPUTS + 2 * (POLICY_ROWS + shape.value_hidden + 3))),
            _ => self.blueprint().map(|deep| deep.graph().flattened().flops()),
        }
    }

    /// For the sparse network `auto` is the CPU here. Only a run makes the trial that shows whether a GPU helps.
    pub(crate) fn training_device(&self, training: &TrainingSettings) -> Result<Device, LearnError> {
        match (self, training.device.as_str()) {
            (Self::Sparse(_), "auto") => Ok(Device::on(Hardware::Cpu)),
            (_, name) => Device::named(name),
        }
    }

    /// Refuses a placement on which it cannot play.
    pub(crate) fn check_placement(&self, placement: &Placement) -> Result<(), LearnError> {
        match self {
            Self::Sparse(_) => {
                lojfer_models::require_cpu(&placement.device).map_err(|error| LearnError::Device(error.to_string()))
            }
            _ => Device::all_of(placement).map(drop),
        }
    }
}

/// A PyTorch module, which a Python process trains and evaluates for the run.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[garde(allow_unvalidated)]
pub struct ModuleSettings {
    /// The Python class or function that makes the module, as `my_net:MyNet` or `my_net:MyNet(width=64)`. Setting it
    /// chooses this architecture.
    #[default("lojfer.nn:ResNet")]
    pub module: String,
    /// The input planes.
    #[default(Encoding::Compact)]
    pub encoder: Encoding,
    /// A Python function, as `my_net:more_planes`, whose planes are added to the encoder's. Empty means none.
    pub extra_inputs: String,
}
