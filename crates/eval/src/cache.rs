//! Remembered evaluations.

use std::hash::{DefaultHasher, Hasher};

use crate::{Batch, Wdl};

/// What an entry of some 35 moves takes, with the table's own share.
const ENTRY_BYTES: usize = 256;

/// One network's answers, shared between threads. It belongs to those weights and is dropped with them.
pub struct Cache(quick_cache::sync::Cache<u64, (Wdl, Box<[f32]>)>);

/// Covers all that an evaluator is shown, so that a remembered answer is the one it would give. The move number
/// counts only for evaluators that read history.
fn key(batch: &Batch, index: usize) -> u64 {
    let (mut hasher, frames) = (DefaultHasher::new(), batch.frames(index));
    for frame in frames {
        hasher.write_u64(frame.position.hash() ^ u64::from(frame.repetitions));
    }
    let number = if frames.len() > 1 { frames[0].position.fullmove_number() } else { 0 };
    hasher.write_u64(u64::from(number) << 16 | u64::from(frames[0].position.halfmove_clock()));
    hasher.finish()
}

impl Cache {
    /// An empty cache that grows to about this size.
    pub fn new(megabytes: usize) -> Self {
        Self(quick_cache::sync::Cache::new((megabytes << 20) / ENTRY_BYTES))
    }

    /// Answers a request if its position is remembered, and says whether it was.
    pub fn recall(&self, batch: &mut Batch, index: usize) -> bool {
        let known = self.0.get(&key(batch, index)).filter(|(_, logits)| logits.len() == batch.policy(index).0.len());
        known.map(|(value, logits)| batch.answer(index, value, &logits)).is_some()
    }

    /// Remembers an answered request, which must have asked for both value and policy.
    pub fn store(&self, batch: &Batch, index: usize) {
        self.0.insert(key(batch, index), (batch.value(index), batch.policy(index).1.into()));
    }
}
