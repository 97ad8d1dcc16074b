//! The loaders draw samples from snapshots of the window and encode them, ahead of the learner.

use crossbeam::channel::{Receiver, Sender};

use crate::RunError;
use crate::learner::{Draw, Loaded, Loading};

pub(super) struct Job {
    pub draw: Draw,
    /// The learner waits at the other end when the batch's turn comes.
    pub batch: Sender<Loaded>,
}

/// Serves `jobs` on this many threads until there are no more.
pub(super) fn run(threads: usize, loading: Loading, jobs: &Receiver<Job>) -> Result<(), RunError> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("loader-{index}"));
    pool.build().map_err(|error| RunError::Threads(error.to_string()))?.broadcast(|_| {
        for Job { draw, batch } in jobs {
            // Nobody waits for it if the learner has failed.
            batch.send(loading.load(draw)).ok();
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
    fn each_batch_is_that_of_its_draw_whichever_loader_builds_it() {
        let window = window(30);
        let encoder = BatchEncoder::Lists { inputs: InputSet::default(), policy_share: 0.5 };
        let (to_loaders, jobs) = unbounded();
        let order = |seed| {
            let (batch, awaited) = bounded(1);
            to_loaders.send(Job { draw: Draw { window: window.clone(), size: 40, seed }, batch }).unwrap();
            awaited
        };
        let awaited: Vec<_> = (0..20).map(order).collect();
        drop(to_loaders);
        run(3, Loading::Encoded(encoder), &jobs).unwrap();
        for (awaited, seed) in awaited.iter().zip(0..) {
            let expected = encoder.encode(&window.sample(40, seed));
            assert!(matches!(awaited.recv().unwrap(), Loaded::Encoded(batch) if batch == expected));
        }
    }
}
