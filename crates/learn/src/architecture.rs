use std::sync::Arc;

use garde::Validate;
use lojfer_data::Sample;
use lojfer_eval::{FileError, Model, NetworkFile, Placement};
use lojfer_sparse::{SparseNetwork, SparseShape};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::sparse::Sparse;
use crate::{LearnError, Losses, Parameters, TrainingSettings};

/// A network as the trainer sees it.
pub trait Architecture: Send {
    /// The tensors to optimise.
    fn parameters(&self) -> &Parameters;

    /// The losses on some samples, as the network would score them in play.
    fn losses(&mut self, samples: &[Sample]) -> Losses;

    /// The losses on some samples, and the gradient of their weighted sum for each of the parameters.
    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>);

    /// The present weights as a network file.
    fn export(&self) -> NetworkFile;

    /// The exported weights, ready for search.
    fn model(&mut self, file: &NetworkFile) -> Result<Arc<dyn Model>, LearnError>;
}

/// A built-in architecture, named by the key `architecture`, with its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[serde(tag = "architecture", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NetworkSettings {
    /// One wide layer over sparse inputs: the fast one on a CPU.
    Sparse(#[garde(dive)] SparseShape),
}

impl Default for NetworkSettings {
    fn default() -> Self {
        Self::Sparse(SparseShape::default())
    }
}

impl NetworkSettings {
    /// The values of the key `architecture`.
    pub const NAMES: &[&str] = &["sparse"];

    /// The named architecture at its default size.
    pub fn named(name: &str) -> Option<Self> {
        (name == "sparse").then(Self::default)
    }

    pub(crate) fn build(&self, training: &TrainingSettings, seed: u64) -> Result<Box<dyn Architecture>, LearnError> {
        match *self {
            Self::Sparse(shape) => Ok(Box::new(Sparse::new(shape, training, seed))),
        }
    }
}

/// Makes a stored network of any built-in architecture ready for search.
pub fn load_model(file: &NetworkFile, _: &Placement) -> Result<Arc<dyn Model>, FileError> {
    Ok(Arc::new(SparseNetwork::new(file)?))
}
