//! A bound on the searches that run at once.

use std::time::Duration;

use axum::http::StatusCode;
use crossbeam::channel::{self, Receiver, Sender};

use crate::error::{RequestError, Result};

/// A search that the page has just abandoned takes a moment to end.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// A semaphore. The channel holds a message for each slot that is taken.
pub(crate) struct Slots {
    take: Sender<()>,
    release: Receiver<()>,
}

/// The right to search, until it is dropped.
pub(crate) struct Slot {
    release: Receiver<()>,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        let (take, release) = channel::bounded(count);
        Self { take, release }
    }

    pub fn take(&self) -> Result<Slot> {
        let message = "too many searches are running; close another tab of this page, or try again";
        self.take.send_timeout((), MAX_WAIT).map_err(|_| RequestError::new(StatusCode::TOO_MANY_REQUESTS, message))?;
        Ok(Slot { release: self.release.clone() })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.release.try_recv().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_beyond_the_bound_is_refused_until_another_ends() {
        let slots = Slots::new(2);
        let first = slots.take().unwrap();
        let _second = slots.take().unwrap();
        assert_eq!(slots.take().err().unwrap().status, StatusCode::TOO_MANY_REQUESTS);
        drop(first);
        assert!(slots.take().is_ok());
    }
}
