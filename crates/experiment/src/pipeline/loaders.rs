//! The loaders sample snapshots of the window and encode the batches, ahead of the learner.

use crossbeam::channel::{Receiver, Sender};

use crate::RunError;
use crate::learner::{BatchFormat, BatchRequest, LoadedBatch};

pub(super) struct Job {
    pub request: BatchRequest,
    /// The learner waits at the other end when the batch's turn comes.
    pub batch: Sender<LoadedBatch>,
}

/// Serves `jobs` on this many threads until there are no more.
pub(super) fn run(threads: usize, batch_format: BatchFormat, jobs: &Receiver<Job>) -> Result<(), RunError> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("loader-{index}"));
    let pool = builder.build().map_err(|error| RunError::Threads(error.to_string()))?;
    pool.broadcast(|_| {
        for Job { request, batch } in jobs {
            // Nobody waits for it if the learner has failed.
            batch.send(batch_format.load(request)).ok();
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::{bounded, unbounded};
    use lojfer_eval::sparse::InputSet;
    use lojfer_learn::BatchEncoder;

    use super::*;
    use crate::pipeline::testing::window;

    #[test]
    fn each_batch_is_that_of_its_request_whichever_loader_builds_it() {
        let window = window(30);
        let encoder = BatchEncoder::Lists { inputs: InputSet::default(), policy_share: 0.5 };
        let (to_loaders, jobs) = unbounded();
        let order = |seed| {
            let (batch, receiver) = bounded(1);
            to_loaders.send(Job { request: BatchRequest { window: window.clone(), size: 40, seed }, batch }).unwrap();
            receiver
        };
        let receivers: Vec<_> = (0..20).map(order).collect();
        drop(to_loaders);
        run(3, BatchFormat::Encoded(encoder), &jobs).unwrap();
        for (receiver, seed) in receivers.iter().zip(0..) {
            let expected = encoder.encode(&window.sample(40, seed));
            assert!(matches!(receiver.recv().unwrap(), LoadedBatch::Encoded(batch) if batch == expected));
        }
    }
}
