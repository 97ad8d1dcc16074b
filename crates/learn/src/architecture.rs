//! The contract between the trainer and a network.

use std::sync::Arc;

use lojfer_data::Sample;
use lojfer_eval::{Model, NetworkFile};
use tch::Tensor;

use crate::team::Team;
use crate::{BatchEncoder, LearnError, Losses, Parameters, TrainingBatch};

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
