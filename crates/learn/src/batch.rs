//! Batches that own their data, so that one thread can build them while another learns.

use lojfer_data::{PlaneBatch, RowUses, SparseBatch, Window};
use lojfer_eval::planes::Encoding;
use lojfer_eval::sparse::SparseEncoder;

/// The form in which a learner takes its batches.
#[derive(Clone, Debug, PartialEq)]
pub enum BatchFormat {
    /// For the sparse network.
    Sparse {
        /// The network's inputs.
        encoder: SparseEncoder,
        /// The share of the samples that get policy labels.
        policy_share: f64,
        /// The weight of a tactical position's value.
        tactical_weight: f32,
        /// Whether the batch comes with its [`RowUses`], which the fused step needs.
        is_fused: bool,
    },
    /// For a deep network or a module.
    Planes(Encoding),
    /// For an architecture that encodes its own samples.
    Samples,
}

/// The samples of one step, in a [`BatchFormat`]. `Samples` borrow from their window, so the learner draws them.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum TrainingBatch {
    Sparse(SparseBatch, Option<RowUses>),
    Planes(PlaneBatch),
    Samples { window: Window, size: usize, seed: u64 },
}

impl BatchFormat {
    /// Draws `size` samples from `window`, and encodes them on the calling thread.
    pub fn load(&self, window: &Window, size: usize, seed: u64) -> TrainingBatch {
        match *self {
            Self::Sparse { ref encoder, policy_share, tactical_weight, is_fused } => {
                let batch = SparseBatch::new(&window.sample(size, seed), encoder, policy_share, tactical_weight);
                let row_uses = is_fused.then(|| batch.row_uses());
                TrainingBatch::Sparse(batch, row_uses)
            }
            Self::Planes(encoding) => {
                TrainingBatch::Planes(PlaneBatch::new(&window.sample(size, seed), encoding.encoder()))
            }
            Self::Samples => TrainingBatch::Samples { window: window.clone(), size, seed },
        }
    }
}
