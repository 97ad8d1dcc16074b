//! The threads that share a step on the CPU.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::LearnError;
use crate::device::use_threads;

/// The calling thread and its workers, which sleep between tasks.
///
/// Tasks are dealt out in turn rather than stolen. A thread then gets the same rows at every step and finds them in its
/// cache, and no thread takes over the others' work when there are fewer cores than threads.
#[derive(Clone, Default)]
pub(crate) struct Team {
    workers: Option<Arc<ThreadPool>>,
}

impl Team {
    /// A team of this many threads, the caller included.
    pub fn new(threads: usize) -> Result<Self, LearnError> {
        if threads <= 1 {
            return Ok(Self::default());
        }
        let workers = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|index| format!("learner-{}", index + 1))
            .start_handler(|_| use_threads(1))
            .build()
            .map_err(|error| LearnError::Other(format!("the learner's threads could not start: {error}")))?;
        Ok(Self { workers: Some(Arc::new(workers)) })
    }

    pub fn size(&self) -> usize {
        1 + self.workers.as_deref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Does `work` for every task, and returns when all are done.
    pub fn share<T: Send>(&self, tasks: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
        let Some(workers) = &self.workers else {
            return tasks.into_iter().for_each(work);
        };
        let mut queues: Vec<Vec<T>> = std::iter::repeat_with(Vec::new).take(self.size()).collect();
        for (index, task) in tasks.into_iter().enumerate() {
            // From the last member down, so that the caller, who has the serial work too, gets the fewest.
            queues[self.size() - 1 - index % self.size()].push(task);
        }
        let queues: Vec<_> = queues.into_iter().map(Mutex::new).collect();
        let run_queue = |member: usize| queues[member].lock().drain(..).for_each(&work);
        workers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, worker| run_queue(worker.index() + 1));
            run_queue(0);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_is_done_once_and_always_by_the_same_thread() {
        let mut names = vec![String::new(); 7];
        Team::new(3).unwrap().share(&mut names, |name| name.push_str(std::thread::current().name().unwrap()));
        let own = std::thread::current().name().unwrap().to_owned();
        assert_eq!(names, ["learner-2", "learner-1", &own, "learner-2", "learner-1", &own, "learner-2"]);
    }
}
