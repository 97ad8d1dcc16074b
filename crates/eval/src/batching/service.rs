//! Starts and stops the devices' threads, and owns their queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};

use crossbeam::channel::{self, Receiver, Sender};

use super::device::{Counters, Device, Job, catch_panic, serve};
use crate::planes::Encoder;
use crate::{EvalError, Placement, Usage};

/// Devices and their threads, which serve any number of weights of one architecture. The threads end with the last
/// model and evaluator that use them.
pub struct Service {
    /// `None` only while it is dropped.
    pub(super) jobs: Option<Sender<Job>>,
    threads: Vec<JoinHandle<()>>,
    pub(super) encoder: &'static dyn Encoder,
    pub(super) batch_size: usize,
    pub(super) cache_mb: usize,
    pub(super) counters: Arc<Counters>,
}

impl Service {
    /// Starts a thread for each device. `placement` gives the sizes of batches and of the cache.
    pub fn start(
        devices: Vec<Box<dyn Device>>,
        encoder: &'static dyn Encoder,
        placement: &Placement,
    ) -> Result<Arc<Self>, EvalError> {
        let (jobs, queue) = channel::unbounded();
        let counters = Arc::new(Counters::default());
        let (started, outcomes) = channel::unbounded();
        let spawn = |(index, mut device): (usize, Box<dyn Device>)| {
            let queue = Receiver::clone(&queue);
            let counters = Arc::clone(&counters);
            let started = Sender::clone(&started);
            thread::Builder::new().name(format!("device-{index}")).spawn(move || {
                started.send(catch_panic(|| device.start())).ok();
                serve(device, &queue, &counters);
            })
        };
        let threads = devices.into_iter().enumerate().map(spawn).collect::<Result<_, _>>();
        let threads = threads.map_err(|error| EvalError(format!("a device's thread could not start: {error}")))?;
        let Placement { batch_size, cache_mb, .. } = *placement;
        let service = Self { jobs: Some(jobs), threads, encoder, batch_size, cache_mb, counters };
        outcomes.iter().take(service.threads.len()).collect::<Result<(), _>>()?;
        Ok(Arc::new(service))
    }

    pub(super) fn usage(&self) -> Usage {
        let counters = &self.counters;
        let read = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
        let seconds = |nanos: &AtomicU64| read(nanos) as f64 / 1e9;
        Usage {
            positions: read(&counters.positions),
            cache_hits: read(&counters.cache_hits),
            slots: read(&counters.batches) * self.batch_size as u64,
            encode_seconds: seconds(&counters.encode_nanos),
            wait_seconds: seconds(&counters.wait_nanos),
            device_seconds: seconds(&counters.device_nanos) / self.threads.len() as f64,
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // A thread still inside libtorch when the process exits would crash it.
        self.jobs = None;
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}
