//! Batches that own their data, so that one thread can build them while another learns.

use lojfer_data::{PlaneBatch, Sample, SparseIndices, SparseLists};
use lojfer_eval::planes::Encoding;
use lojfer_eval::sparse::InputSet;

/// Encoded samples for one step of a built-in architecture.
#[derive(Clone, Debug, PartialEq)]
pub enum TrainingBatch {
    /// For the sparse network's fused gradients.
    Lists(SparseLists),
    /// For the sparse network under autograd, on any device.
    Indices(SparseIndices),
    /// For a deep network.
    Planes(PlaneBatch),
}

/// Makes the batches that a trainer takes. It needs no libtorch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum BatchEncoder {
    Lists { inputs: InputSet, policy_share: f64 },
    Indices { inputs: InputSet, policy_share: f64 },
    Planes(Encoding),
}

impl BatchEncoder {
    /// Encodes `samples` on the calling thread.
    pub fn encode(self, samples: &[Sample]) -> TrainingBatch {
        match self {
            Self::Lists { inputs, policy_share } => {
                TrainingBatch::Lists(SparseLists::new(samples, inputs, policy_share))
            }
            Self::Indices { inputs, policy_share } => {
                TrainingBatch::Indices(SparseIndices::new(samples, inputs, policy_share))
            }
            Self::Planes(encoding) => TrainingBatch::Planes(PlaneBatch::new(samples, encoding.encoder())),
        }
    }
}
