//! What every stage shares: the observer, and the flags that end a run early.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Observer;

pub(crate) struct Signals<'a> {
    observer: Mutex<&'a mut dyn Observer>,
    stop: &'a AtomicBool,
    halted: AtomicBool,
}

impl<'a> Signals<'a> {
    pub fn new(observer: &'a mut dyn Observer, stop: &'a AtomicBool) -> Self {
        Self { observer: Mutex::new(observer), stop, halted: AtomicBool::new(false) }
    }

    pub fn observer(&self) -> MutexGuard<'_, &'a mut dyn Observer> {
        self.observer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the user has asked the run to save and end.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Says that a stage has failed. No further generation is closed.
    pub fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    pub fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }
}
