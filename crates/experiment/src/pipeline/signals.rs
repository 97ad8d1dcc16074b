//! What every stage shares: the observer, and the flags that end a run early.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::{Observer, RunError};

pub(crate) struct Signals<'a> {
    pub observer: Mutex<&'a mut dyn Observer>,
    stop: &'a AtomicBool,
    /// Set if `run.on_generation` has asked for the end.
    stopped_early: AtomicBool,
    halted: AtomicBool,
    /// The first [setback](RunError::is_setback). The run then saves and ends.
    pub setback: OnceLock<RunError>,
}

impl<'a> Signals<'a> {
    pub fn new(observer: &'a mut dyn Observer, stop: &'a AtomicBool) -> Self {
        let [stopped_early, halted] = Default::default();
        Self { observer: Mutex::new(observer), stop, stopped_early, halted, setback: OnceLock::new() }
    }

    /// Whether the run is to save and end.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.is_stopped_early() || self.is_set_back()
    }

    pub fn stop_early(&self) {
        self.stopped_early.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped_early(&self) -> bool {
        self.stopped_early.load(Ordering::Relaxed)
    }

    /// `None` if the work had a setback. The stage then goes on until the run has been saved.
    pub fn unless_set_back<T>(&self, outcome: Result<T, impl Into<RunError>>) -> Result<Option<T>, RunError> {
        match outcome.map_err(Into::into) {
            Err(error) if error.is_setback() => {
                self.setback.get_or_init(|| error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub fn is_set_back(&self) -> bool {
        self.setback.get().is_some()
    }

    /// Says that a stage has failed. No further generation is closed.
    pub fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    /// Whether long work, such as a match, is to be given up.
    pub fn is_stopped_or_halted(&self) -> bool {
        self.is_stopped() || self.is_halted()
    }

    pub fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }
}
