//! How far a run, and its present generation, have come.

use std::time::Instant;

use super::Run;

/// When this sitting began, and how old and how far done the run was then.
#[derive(Clone, Copy)]
pub(super) struct Sitting {
    began: Instant,
    seconds: f64,
    done: f64,
}

/// `amount / limit`, where a limit of 0 is none.
pub(super) fn share(amount: f64, limit: f64) -> f64 {
    if limit > 0.0 { amount / limit } else { 0.0 }
}

impl Run<'_> {
    /// Loading a run is not on its clock.
    pub(super) fn start_clock(&mut self) {
        self.sitting = Some(Sitting { began: Instant::now(), seconds: self.seconds(), done: self.done() });
    }

    pub(super) fn seconds(&self) -> f64 {
        self.sitting
            .map_or(self.bookmark.metrics.seconds, |sitting| sitting.seconds + sitting.began.elapsed().as_secs_f64())
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        share(self.seconds(), 60.0 * self.config.run.minutes) >= 1.0
    }

    pub(super) fn generation_done(&self) -> f64 {
        let run = &self.config.run;
        let by_time = share(self.seconds() - self.bookmark.metrics.seconds, run.generation_seconds);
        let by_games = share(self.tally.games as f64, run.generation_games as f64);
        if self.harvest.is_full() { 1.0 } else { by_time.max(by_games).min(1.0) }
    }

    /// The share of the budget that is spent, by whichever limit is nearest.
    pub(super) fn done(&self) -> f64 {
        let (run, last) = (&self.config.run, &self.bookmark.metrics);
        share(self.seconds(), 60.0 * run.minutes)
            .max(share((last.games + self.tally.games) as f64, run.games as f64))
            .max(share(last.generation as f64 + self.generation_done(), run.generations as f64))
    }

    /// The share of the supervised start that is done, if the run has one. A fork has its parent's behind it.
    fn pretrained(&self) -> Option<f64> {
        let pretrain = &self.config.pretrain;
        let done = share(self.seconds(), 60.0 * pretrain.minutes)
            .max(share(self.trainer.steps() as f64, pretrain.steps as f64));
        (!pretrain.from.is_empty() && self.config.run.fork.is_empty()).then_some(done)
    }

    pub(super) fn is_pretraining(&self) -> bool {
        self.pretrained().is_some_and(|done| done < 1.0) && self.bookmark.metrics.games == 0
    }

    pub(super) fn learning_rate(&self) -> f64 {
        self.config.training.rate_with_pretraining(self.trainer.steps(), self.done(), self.pretrained().unwrap_or(0.0))
    }

    /// At this sitting's pace, when the run is `done` of the way.
    pub(super) fn seconds_left(&self, done: f64) -> Option<f64> {
        let sitting = self.sitting.filter(|sitting| done > sitting.done)?;
        Some(sitting.began.elapsed().as_secs_f64() * (1.0 - done) / (done - sitting.done))
    }
}
