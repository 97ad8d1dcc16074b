//! Evaluation on devices. Each device has one thread, and all of them take whole batches from one queue, so a search
//! thread sends one message for hundreds of games and searches other games while it waits.

mod client;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::planes::{Encoder, Packed};
use crate::{Cache, EvalError, Evaluator, Model, NetworkFile, Placement, Usage, Wdl};
use client::{Client, Snapshot};
use crossbeam::channel::{self, Receiver, Sender};

use crate::panic_message;

/// A device's answers to a [`Packed`] batch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Answers {
    /// One for each position.
    pub values: Vec<Wdl>,
    /// One for each legal move, in the batch's order.
    pub logits: Vec<f32>,
}

/// Something that runs a network. It is only ever called from its own thread.
pub trait Device: Send {
    /// Gets ready for the first batch. [`Service::start`] waits for this.
    fn start(&mut self) -> Result<(), EvalError> {
        Ok(())
    }

    /// Fills the empty `answers`. The weights change now and then, which `Arc::ptr_eq` shows.
    fn evaluate(&mut self, weights: &Arc<NetworkFile>, inputs: &Packed, answers: &mut Answers)
    -> Result<(), EvalError>;
}

/// A batch on its way to a device and back. Its buffers are used again and again.
#[derive(Default)]
struct Parcel {
    inputs: Packed,
    answers: Answers,
}

struct Job {
    weights: Arc<NetworkFile>,
    parcel: Parcel,
    reply: Sender<Result<Parcel, EvalError>>,
}

#[derive(Default)]
struct Counters {
    batches: AtomicU64,
    positions: AtomicU64,
    cache_hits: AtomicU64,
    encode_nanos: AtomicU64,
    wait_nanos: AtomicU64,
    device_nanos: AtomicU64,
}

fn add_time(counter: &AtomicU64, since: Instant) {
    counter.fetch_add(since.elapsed().as_nanos() as u64, Ordering::Relaxed);
}

/// Devices and their threads, which serve any number of weights of one architecture. The threads end with the last
/// model and evaluator that use them.
pub struct Service {
    /// `None` only while it is dropped.
    jobs: Option<Sender<Job>>,
    threads: Vec<JoinHandle<()>>,
    encoder: &'static dyn Encoder,
    batch_size: usize,
    cache_mb: usize,
    counters: Arc<Counters>,
}

impl Service {
    /// Starts a thread for each device. `placement` gives the sizes of batches and of the cache.
    pub fn start(
        devices: Vec<Box<dyn Device>>,
        encoder: &'static dyn Encoder,
        placement: &Placement,
    ) -> Result<Arc<Self>, EvalError> {
        let ((jobs, queue), counters) = (channel::unbounded(), Arc::new(Counters::default()));
        let (started, outcomes) = channel::unbounded();
        let spawn = |(index, mut device): (usize, Box<dyn Device>)| {
            let queue = Receiver::clone(&queue);
            let counters = Arc::clone(&counters);
            let started = Sender::clone(&started);
            thread::Builder::new().name(format!("device-{index}")).spawn(move || {
                started.send(caught(|| device.start())).ok();
                serve(device, &queue, &counters);
            })
        };
        let threads = devices.into_iter().enumerate().map(spawn).collect::<Result<_, _>>();
        let threads = threads.map_err(|error| EvalError(format!("a device's thread could not start: {error}")))?;
        let (batch_size, cache_mb) = (placement.batch_size, placement.cache_mb);
        let service = Self { jobs: Some(jobs), threads, encoder, batch_size, cache_mb, counters };
        outcomes.iter().take(service.threads.len()).collect::<Result<(), _>>()?;
        Ok(Arc::new(service))
    }

    /// These weights on the service's devices, with an empty cache. Earlier models go on working with their own.
    pub fn model(self: &Arc<Self>, weights: NetworkFile) -> Arc<dyn Model> {
        self.shared_model(Arc::new(weights))
    }

    /// The same for weights that the devices already know by their address.
    #[doc(hidden)]
    pub fn shared_model(self: &Arc<Self>, weights: Arc<NetworkFile>) -> Arc<dyn Model> {
        let cache = (self.cache_mb > 0).then(|| Cache::new(self.cache_mb));
        Arc::new(Served(Arc::new(Snapshot { service: Arc::clone(self), weights, cache })))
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

/// tch reports a failure by a panic.
fn caught(work: impl FnOnce() -> Result<(), EvalError>) -> Result<(), EvalError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(EvalError(panic_message(&*panic))))
}

fn serve(mut device: Box<dyn Device>, queue: &Receiver<Job>, counters: &Counters) {
    for Job { weights, mut parcel, reply } in queue {
        let (began, Parcel { inputs, answers }) = (Instant::now(), &mut parcel);
        answers.values.clear();
        answers.logits.clear();
        let outcome = caught(|| device.evaluate(&weights, inputs, answers)).and_then(|()| check(inputs, answers));
        add_time(&counters.device_nanos, began);
        counters.batches.fetch_add(1, Ordering::Relaxed);
        counters.positions.fetch_add(inputs.move_counts.len() as u64, Ordering::Relaxed);
        // The asker may have stopped in the meantime.
        reply.send(outcome.map(|()| parcel)).ok();
    }
}

fn check(inputs: &Packed, answers: &Answers) -> Result<(), EvalError> {
    let is_finite = answers
        .values
        .iter()
        .map(|value| value.score())
        .chain(answers.logits.iter().copied())
        .fold(true, |all, x| all & x.is_finite());
    if (answers.values.len(), answers.logits.len()) != (inputs.move_counts.len(), inputs.moves.len()) {
        Err(EvalError("the device did not give one value for each position and one logit for each move".to_owned()))
    } else if !is_finite {
        Err(EvalError("the network gave a number that is not finite; if it runs in fp16, try bf16 or f32".to_owned()))
    } else {
        Ok(())
    }
}

struct Served(Arc<Snapshot>);

impl Model for Served {
    fn evaluator(&self) -> Box<dyn Evaluator> {
        Box::new(Client::new(Arc::clone(&self.0)))
    }

    fn usage(&self) -> Option<Usage> {
        let Service { counters, batch_size, threads, .. } = &*self.0.service;
        let read = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
        let mut usage = Usage::default();
        (usage.positions, usage.cache_hits) = (read(&counters.positions), read(&counters.cache_hits));
        usage.slots = read(&counters.batches) * *batch_size as u64;
        usage.encode_seconds = read(&counters.encode_nanos) as f64 / 1e9;
        usage.wait_seconds = read(&counters.wait_nanos) as f64 / 1e9;
        usage.device_seconds = read(&counters.device_nanos) as f64 / 1e9 / threads.len() as f64;
        Some(usage)
    }
}
