//! A search thread's end of the queue: it looks in the cache, encodes what is not there, and waits for the answers.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crate::{Batch, Cache, EvalError, Evaluator, Needs, NetworkFile};
use crossbeam::channel::{self, Receiver};

use super::{Job, Parcel, Service, add_time};

/// One set of weights on a service.
pub(super) struct Snapshot {
    pub service: Arc<Service>,
    pub weights: Arc<NetworkFile>,
    pub cache: Option<Cache>,
}

pub(super) struct Client {
    snapshot: Arc<Snapshot>,
    parcel: Parcel,
    /// The requests that went to the device.
    sent: Vec<usize>,
    awaited: Option<Receiver<Result<Parcel, EvalError>>>,
}

fn gone() -> EvalError {
    EvalError("no device is running".to_owned())
}

impl Client {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self { snapshot, parcel: Parcel::default(), sent: Vec::new(), awaited: None }
    }

    fn send(&mut self, batch: &Batch) -> Result<(), EvalError> {
        if self.sent.is_empty() {
            return Ok(());
        }
        let (began, service, mut parcel) = (Instant::now(), &self.snapshot.service, std::mem::take(&mut self.parcel));
        parcel.inputs.clear();
        for &index in &self.sent {
            parcel.inputs.push(service.encoder, batch.frames(index), batch.policy(index).0);
        }
        add_time(&service.counters.encode_nanos, began);
        let (reply, awaited) = channel::bounded(1);
        self.awaited = Some(awaited);
        let job = Job { weights: Arc::clone(&self.snapshot.weights), parcel, reply };
        service.jobs.as_ref().and_then(|jobs| jobs.send(job).ok()).ok_or_else(gone)
    }
}

impl Evaluator for Client {
    fn needs(&self) -> Needs {
        Needs::batched(self.snapshot.service.batch_size, self.snapshot.service.encoder.history())
    }

    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        self.sent = (0..batch.len()).filter(|&index| !self.recall(batch, index)).collect();
        self.send(batch)?;
        self.collect(batch)
    }

    fn recall(&mut self, batch: &mut Batch, index: usize) -> bool {
        let is_known = self.snapshot.cache.as_ref().is_some_and(|cache| cache.recall(batch, index));
        if is_known {
            self.snapshot.service.counters.cache_hits.fetch_add(1, Ordering::Relaxed);
        }
        is_known
    }

    fn prefetch(&self, batch: &Batch, index: usize) {
        if let Some(cache) = &self.snapshot.cache {
            cache.prefetch(batch, index);
        }
    }

    fn submit(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        self.sent.clear();
        self.sent.extend(0..batch.len());
        self.send(batch)
    }

    fn collect(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        let Some(awaited) = self.awaited.take() else { return Ok(()) };
        let began = Instant::now();
        self.parcel = awaited.recv().map_err(|_| gone())??;
        add_time(&self.snapshot.service.counters.wait_nanos, began);
        let Parcel { inputs, answers } = &self.parcel;
        let mut first = 0;
        for ((&index, &value), count) in self.sent.iter().zip(&answers.values).zip(&inputs.move_counts) {
            batch.answer(index, value, &answers.logits[first..first + count]);
            first += count;
        }
        if let Some(cache) = &self.snapshot.cache {
            cache.store_all(batch, &self.sent);
        }
        Ok(())
    }
}
