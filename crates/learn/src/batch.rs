//! Batches that own their data, so that one thread can build them while another learns.

use lojfer_data::{PlaneBatch, Sample, SparseBatch, SparseLists, teaches_policy};
use lojfer_eval::planes::Encoding;
use lojfer_eval::sparse::InputSet;

/// Encoded samples for one step of a built-in architecture.
#[derive(Clone, Debug, PartialEq)]
pub enum TrainingBatch {
    /// For the sparse network's fused gradients.
    Lists(SparseLists),
    /// For the sparse network under plain autograd.
    Padded(SparseBatch),
    /// For a deep network.
    Planes(PlaneBatch),
}

/// Makes the batches that a trainer takes. It needs no libtorch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum BatchEncoder {
    Lists { inputs: InputSet, policy_share: f64 },
    Padded { inputs: InputSet, policy_share: f64 },
    Planes(Encoding),
}

impl BatchEncoder {
    /// Encodes `samples`. Padded batches and planes use the threads of the current rayon pool.
    pub fn encode(self, samples: &[Sample]) -> TrainingBatch {
        match self {
            Self::Lists { inputs, policy_share } => {
                TrainingBatch::Lists(SparseLists::new(samples, inputs, policy_share))
            }
            Self::Padded { inputs, policy_share } => TrainingBatch::Padded(padded(samples, inputs, policy_share)),
            Self::Planes(encoding) => TrainingBatch::Planes(PlaneBatch::new(samples, encoding.encoder())),
        }
    }
}

/// The policy labels are scaled so that the loss's mean over all rows is its mean over those that teach the policy.
fn padded(samples: &[Sample], inputs: InputSet, policy_share: f64) -> SparseBatch {
    let mut batch = SparseBatch::new(samples, inputs);
    let teachers = (0..samples.len()).filter(|&index| teaches_policy(index, policy_share)).count();
    for (index, mut labels) in batch.policy.rows_mut().into_iter().enumerate() {
        labels *= if teaches_policy(index, policy_share) { samples.len() as f32 / teachers as f32 } else { 0.0 };
    }
    batch
}
