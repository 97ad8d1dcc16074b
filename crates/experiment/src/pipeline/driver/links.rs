//! The driver's ends of the channels. No wait on them is longer than [`POLL`], so that the display stays live.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, SendTimeoutError, Sender, bounded};

use crate::RunError;
use crate::learner::{Draw, Loaded};
use crate::pipeline::learner::{Learned, Order};
use crate::pipeline::loaders::Job;
use crate::pipeline::publisher::Weights;
use crate::pipeline::signals::Signals;

pub(super) const POLL: Duration = Duration::from_millis(100);

/// Why the driver cannot go on.
pub(super) enum Ended {
    Failed(RunError),
    /// Another stage has failed, and has the error.
    Halted,
}

impl From<RunError> for Ended {
    fn from(error: RunError) -> Self {
        Self::Failed(error)
    }
}

pub(in crate::pipeline) struct Links<'a, 'o> {
    pub to_loaders: Sender<Job>,
    pub to_learner: Sender<Order>,
    pub weights: Receiver<Weights>,
    /// It holds a token for each generation on its way to disk.
    pub unsaved: Sender<()>,
    pub learned: &'a Mutex<Learned>,
    pub signals: &'a Signals<'o>,
}

/// Gives the message back if there was no room for it.
fn offer<T>(channel: &Sender<T>, message: T) -> Result<Option<T>, Ended> {
    match channel.send_timeout(message, POLL) {
        Ok(()) => Ok(None),
        Err(SendTimeoutError::Timeout(message)) => Ok(Some(message)),
        Err(SendTimeoutError::Disconnected(_)) => Err(Ended::Halted),
    }
}

impl Links<'_, '_> {
    /// Has a loader build a batch. The loaders have room for more jobs than the learner has for orders.
    pub(super) fn load(&self, draw: Draw) -> Result<Receiver<Loaded>, Ended> {
        let (batch, awaited) = bounded(1);
        self.to_loaders.send(Job { draw, batch }).map_err(|_| Ended::Halted)?;
        Ok(awaited)
    }

    /// Gives the order back if the learner has no room for it yet.
    pub(super) fn try_order(&self, order: Order) -> Result<Option<Order>, Ended> {
        offer(&self.to_learner, order)
    }

    /// Whether there was room for one more generation on its way to disk.
    pub(super) fn try_reserve_save(&self) -> Result<bool, Ended> {
        Ok(offer(&self.unsaved, ())?.is_none())
    }

    pub(super) fn try_weights(&self) -> Result<Option<Weights>, Ended> {
        match self.weights.recv_timeout(POLL) {
            Ok(weights) => Ok(Some(weights)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Ended::Halted),
        }
    }

    pub(super) fn learned(&self) -> Learned {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
