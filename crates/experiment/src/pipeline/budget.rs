//! How far a run, and its present generation, have come.

use std::sync::Arc;
use std::time::Instant;

use lojfer_learn::TrainingSettings;

use super::intake::Intake;
use super::tally::share;
use crate::machine::process_time;
use crate::python::Host;
use crate::{Metrics, Plan, PretrainSettings, RunSettings};

/// The share of the budget that a run with these totals has spent, by whichever limit is nearest.
fn share_spent(run: &RunSettings, totals: &Metrics, seconds: f64, cpu_seconds: f64, generations: f64) -> f64 {
    share(seconds, 60.0 * run.minutes)
        .max(share(cpu_seconds, run.cpu_seconds))
        .max(share(generations, run.generations as f64))
        .max(share(totals.games as f64, run.games as f64))
        .max(share(totals.evaluations as f64, run.evaluations as f64))
        .max(share(totals.samples as f64, run.samples as f64))
}

/// The CPU time of this process and of its Python host.
fn cpu_clock(host: Option<&Arc<Host>>) -> f64 {
    process_time().as_secs_f64() + host.map_or(0.0, |host| host.cpu_seconds())
}

/// The share of pretraining that is done, if the run has any. The window has this many `positions`.
fn pretraining_done(
    pretrain: Option<&PretrainSettings>,
    totals: &Metrics,
    seconds: f64,
    positions: u64,
) -> Option<f64> {
    pretrain.map(|limits| {
        share(seconds, 60.0 * limits.minutes)
            .max(share(totals.steps as f64, limits.steps as f64))
            .max(share(totals.samples as f64, limits.epochs * positions as f64))
    })
}

/// Whether a run whose last row is this has spent its budget.
pub(crate) fn is_finished(plan: &Plan, last: &Metrics) -> bool {
    share_spent(&plan.run, last, last.seconds, last.cpu_seconds, last.generation as f64) >= 1.0
        || (plan.pretrain.only && !is_pretraining(plan.pretraining(), last))
}

/// Whether a run whose last row is this goes on with pretraining.
pub(crate) fn is_pretraining(pretrain: Option<&PretrainSettings>, last: &Metrics) -> bool {
    last.games == 0
        && pretraining_done(pretrain, last, last.seconds, last.window_positions).is_some_and(|done| done < 1.0)
}

/// A run's clock and limits. Loading a run is not on the clock.
pub(super) struct Budget<'a> {
    run: &'a RunSettings,
    pretrain: Option<&'a PretrainSettings>,
    training: &'a TrainingSettings,
    host: Option<&'a Arc<Host>>,
    began: Instant,
    /// How old the run was when this launch began, and how far done.
    seconds_before: f64,
    done_before: f64,
    /// What turns the CPU clock into the run's CPU time.
    cpu_offset: f64,
}

impl<'a> Budget<'a> {
    pub fn start(plan: &'a Plan, host: Option<&'a Arc<Host>>, last: &Metrics) -> Self {
        let run = &plan.run;
        Self {
            run,
            pretrain: plan.pretraining(),
            training: &plan.training,
            host,
            began: Instant::now(),
            seconds_before: last.seconds,
            done_before: share_spent(run, last, last.seconds, last.cpu_seconds, last.generation as f64),
            cpu_offset: last.cpu_seconds - cpu_clock(host),
        }
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.cpu_offset + cpu_clock(self.host)
    }

    /// The run's age.
    pub fn seconds(&self) -> f64 {
        self.seconds_before + self.began.elapsed().as_secs_f64()
    }

    /// Reading the CPU clock takes a system call over all threads, so it is left out unless it limits the run.
    fn limited_cpu_seconds(&self) -> f64 {
        if self.run.cpu_seconds > 0.0 { self.cpu_seconds() } else { 0.0 }
    }

    /// Whether a further step would exceed the budget, though there may be credit for it.
    pub fn forbids_steps(&self, intake: &Intake) -> bool {
        let run = self.run;
        share(self.seconds(), 60.0 * run.minutes) >= 1.0
            || share(self.limited_cpu_seconds(), run.cpu_seconds) >= 1.0
            || share(intake.totals().samples as f64, run.samples as f64) >= 1.0
    }

    /// The share of `run.generation_seconds` that the generation has had.
    pub fn generation_age(&self, intake: &Intake) -> f64 {
        share(self.seconds() - intake.last_row.seconds, self.run.generation_seconds)
    }

    /// The share of the generation that is done, by time or by games.
    pub fn generation_done(&self, intake: &Intake) -> f64 {
        self.generation_age(intake).max(intake.fullness()).min(1.0)
    }

    /// The share of the budget that is spent.
    pub fn done(&self, intake: &Intake) -> f64 {
        let generations = intake.last_row.generation as f64 + self.generation_done(intake);
        let spent = share_spent(self.run, intake.totals(), self.seconds(), self.limited_cpu_seconds(), generations);
        let is_only_pretraining = self.pretrain.is_some_and(|pretrain| pretrain.only);
        if is_only_pretraining { spent.max(self.pretrained(intake).unwrap_or(0.0)) } else { spent }
    }

    fn pretrained(&self, intake: &Intake) -> Option<f64> {
        pretraining_done(self.pretrain, intake.totals(), self.seconds(), intake.window_positions())
    }

    pub fn is_pretraining(&self, intake: &Intake) -> bool {
        intake.totals().games == 0 && self.pretrained(intake).is_some_and(|done| done < 1.0)
    }

    /// The rate for the next step.
    pub fn learning_rate(&self, intake: &Intake) -> f64 {
        let pretrained = self.pretrained(intake).unwrap_or(0.0);
        self.training.rate_with_pretraining(intake.totals().steps, self.done(intake), pretrained)
    }

    /// At this launch's pace, when the run is `done` of the way.
    pub fn seconds_left(&self, done: f64) -> Option<f64> {
        (done > self.done_before).then(|| self.began.elapsed().as_secs_f64() * (1.0 - done) / (done - self.done_before))
    }
}
