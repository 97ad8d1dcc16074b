//! How far a run, and its present generation, have come.

use std::time::Instant;

use super::Intake;
use crate::{Config, Metrics};

/// `amount / limit`, where a limit of 0 is none.
pub(super) fn share(amount: f64, limit: f64) -> f64 {
    if limit > 0.0 { amount / limit } else { 0.0 }
}

/// The share of the budget that is spent, by whichever limit is nearest.
fn done(config: &Config, seconds: f64, games: u64, generations: f64) -> f64 {
    share(seconds, 60.0 * config.run.minutes)
        .max(share(games as f64, config.run.games as f64))
        .max(share(generations, config.run.generations as f64))
}

/// The share of the supervised start that is done, if the run has one. A fork has its parent's behind it.
fn pretrained(config: &Config, seconds: f64, steps: u64) -> Option<f64> {
    let pretrain = &config.pretrain;
    let done = share(seconds, 60.0 * pretrain.minutes).max(share(steps as f64, pretrain.steps as f64));
    (!pretrain.from.is_empty() && config.run.fork.is_empty()).then_some(done)
}

/// Whether a run whose last row is this has spent its budget.
pub(crate) fn is_finished(config: &Config, last: &Metrics) -> bool {
    done(config, last.seconds, last.games, last.generation as f64) >= 1.0
}

/// Whether a run whose last row is this goes on with its supervised start.
pub(crate) fn is_pretraining(config: &Config, last: &Metrics) -> bool {
    last.games == 0 && pretrained(config, last.seconds, last.steps).is_some_and(|done| done < 1.0)
}

/// A run's clock and limits. Loading a run is not on the clock.
pub(super) struct Budget<'a> {
    config: &'a Config,
    began: Instant,
    /// How old the run was when this sitting began, and how far done.
    seconds_before: f64,
    done_before: f64,
}

impl<'a> Budget<'a> {
    pub fn start(config: &'a Config, last: &Metrics) -> Self {
        let done_before = done(config, last.seconds, last.games, last.generation as f64);
        Self { config, began: Instant::now(), seconds_before: last.seconds, done_before }
    }

    /// The run's age.
    pub fn seconds(&self) -> f64 {
        self.seconds_before + self.began.elapsed().as_secs_f64()
    }

    pub fn is_out_of_time(&self) -> bool {
        share(self.seconds(), 60.0 * self.config.run.minutes) >= 1.0
    }

    /// The share of `run.generation_seconds` that the generation has had.
    pub fn generation_age(&self, intake: &Intake) -> f64 {
        share(self.seconds() - intake.last_row().seconds, self.config.run.generation_seconds)
    }

    pub fn generation_done(&self, intake: &Intake) -> f64 {
        self.generation_age(intake).max(intake.fullness()).min(1.0)
    }

    pub fn done(&self, intake: &Intake) -> f64 {
        let generations = intake.last_row().generation as f64 + self.generation_done(intake);
        done(self.config, self.seconds(), intake.games(), generations)
    }

    pub fn is_pretraining(&self, intake: &Intake) -> bool {
        intake.games() == 0 && pretrained(self.config, self.seconds(), intake.steps()).is_some_and(|done| done < 1.0)
    }

    /// The rate for the next step.
    pub fn learning_rate(&self, intake: &Intake) -> f64 {
        let pretrained = pretrained(self.config, self.seconds(), intake.steps()).unwrap_or(0.0);
        self.config.training.rate_with_pretraining(intake.steps(), self.done(intake), pretrained)
    }

    /// At this sitting's pace, when the run is `done` of the way.
    pub fn seconds_left(&self, done: f64) -> Option<f64> {
        (done > self.done_before).then(|| self.began.elapsed().as_secs_f64() * (1.0 - done) / (done - self.done_before))
    }
}
