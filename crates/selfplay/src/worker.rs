//! One thread of self-play.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crossbeam::channel::Sender;
use lojfer_eval::{Batch, EvalError, Evaluator};

use crate::pool::Shared;
use crate::{GameDriver, Played, SelfPlayError};

fn current_evaluator(shared: &Shared) -> (u64, Box<dyn Evaluator>) {
    let version = shared.model_version.load(Ordering::Acquire);
    (version, shared.model.lock().unwrap_or_else(PoisonError::into_inner).evaluator())
}

/// Plays as many games at once as the evaluator wants positions: for the sparse network, one.
pub(crate) fn run(shared: &Shared, games: &Sender<Result<Played, SelfPlayError>>) -> Result<(), EvalError> {
    let (mut version, mut evaluator) = current_evaluator(shared);
    let mut batch = Batch::new(evaluator.needs());
    let mut drivers: Vec<_> = (0..batch.needs().batch_size).map(|_| GameDriver::new(&shared.plan)).collect();
    while !drivers.is_empty() && !shared.stop.load(Ordering::Relaxed) {
        if shared.model_version.load(Ordering::Relaxed) != version {
            (version, evaluator) = current_evaluator(shared);
        }
        batch.clear();
        drivers.retain_mut(|driver| {
            if !driver.is_playing() {
                match shared.next_game.fetch_add(1, Ordering::Relaxed) {
                    number if number < shared.end_game => driver.start(number),
                    _ => return false,
                }
            }
            driver.gather(&mut batch);
            true
        });
        evaluator.evaluate(&mut batch)?;
        for played in drivers.iter_mut().filter_map(|driver| driver.apply(&batch)) {
            let (started, must_wait) = (Instant::now(), games.is_full());
            if games.send(Ok(played)).is_err() {
                return Ok(());
            }
            if must_wait {
                shared.paused_nanos.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
            }
        }
    }
    Ok(())
}
