//! The loaders sample snapshots of the window and encode the batches, ahead of the learner.

use crossbeam::channel::{Receiver, Sender};
use lojfer_data::Window;
use lojfer_learn::{BatchFormat, TrainingBatch};

use crate::RunError;

/// All that decides a batch.
pub(crate) struct BatchRequest {
    pub window: Window,
    pub size: usize,
    pub seed: u64,
}

pub(super) struct Job {
    pub request: BatchRequest,
    /// The learner waits at the other end when the batch's turn comes.
    pub batch: Sender<TrainingBatch>,
}

/// Serves `jobs` on this many threads until there are no more.
pub(super) fn run(threads: usize, batch_format: BatchFormat, jobs: &Receiver<Job>) -> Result<(), RunError> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("loader-{index}"));
    let pool = builder.build().map_err(|error| RunError::Threads(error.to_string()))?;
    pool.broadcast(|_| {
        for Job { request, batch } in jobs {
            // Nobody waits for it if the learner has failed.
            batch.send(batch_format.load(&request.window, request.size, request.seed)).ok();
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::bounded;
    use lojfer_data::SparseBatch;

    use super::*;
    use crate::pipeline::testing::{queue, window};

    #[test]
    fn each_batch_is_that_of_its_request_whichever_loader_builds_it() {
        let window = window(30);
        let format = BatchFormat::Sparse {
            encoder: Default::default(),
            policy_share: 0.5,
            tactical_weight: 1.0,
            is_fused: true,
        };
        let job = |seed| {
            let (batch, receiver) = bounded(1);
            (Job { request: BatchRequest { window: window.clone(), size: 40, seed }, batch }, receiver)
        };
        let (jobs, receivers): (Vec<_>, Vec<_>) = (0..20).map(job).unzip();
        run(3, format, &queue(jobs)).unwrap();
        for (receiver, seed) in receivers.iter().zip(0..) {
            let expected = SparseBatch::new(&window.sample(40, seed), &Default::default(), 0.5, 1.0);
            assert!(matches!(receiver.recv().unwrap(), TrainingBatch::Sparse(batch, _) if batch == expected));
        }
    }
}
