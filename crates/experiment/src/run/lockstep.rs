//! A deterministic run: rounds of games with fixed weights, each followed by its training.
//!
//! Rounds end at fixed counts of games, their games are taken in the order of their numbers, and a run is saved only
//! between two. So neither the workers, nor the clock, nor an interruption has a say in what is learned.

use std::sync::atomic::Ordering;

use lojfer_selfplay::Pool;

use super::Run;
use super::budget::share;
use crate::RunError;

impl Run<'_> {
    pub(super) fn play_in_lockstep(&mut self) -> Result<(), RunError> {
        let (config, run) = (self.config, &self.config.run);
        while !self.is_over() {
            let (played, first) = (self.bookmark.metrics.games + self.tally.games, self.bookmark.next_game);
            let next = |every: u64| (played + 1).checked_next_multiple_of(every).unwrap_or(u64::MAX);
            let end = next(run.round_games).min(next(run.generation_games)).min(run.games);
            let (model, numbers) = (self.trainer.model()?, first..first + end - played);
            let games = Pool::play_all(config.plan(), model, run.worker_count(), numbers, || {
                self.report();
                !self.stop.load(Ordering::Relaxed)
            })?;
            let Some(games) = games else { break };
            games.into_iter().for_each(|played| self.take(played));
            self.catch_up()?;
            let is_late = share(self.seconds() - self.bookmark.metrics.seconds, run.generation_seconds) >= 1.0;
            if end == next(run.generation_games) || is_late || self.harvest.is_full() {
                self.close_generation()?;
            }
        }
        if self.tally.games > 0 { self.close_generation() } else { Ok(()) }
    }
}
