//! Describing the generation under way, and closing it: validation, rating, gating and saving.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lojfer_arena::stats::Pairs;
use lojfer_selfplay::Pool;

use super::budget::share;
use super::metrics::{Stages, Tally};
use super::rating::Rater;
use super::source::Source;
use super::{Run, checkpoint};
use crate::{Progress, RunError};

pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
const VALIDATION_SAMPLES: usize = 4096;
/// Above this share of waiting, the workers are said to be held back by the trainer.
const NOTABLE_PAUSE: f64 = 0.15;

impl Run<'_> {
    pub(super) fn rater(&self) -> Rater<'_> {
        Rater { config: self.config, root: &self.directory.root, stop: self.stop }
    }

    fn progress(&self) -> Progress {
        let (mut metrics, done) = (self.tally.row(&self.bookmark.metrics, self.seconds()), self.done().min(1.0));
        metrics.learning_rate = self.learning_rate();
        metrics.window_positions = self.replay.training.positions();
        metrics.logging_seconds = self.logbook.spent.as_secs_f64();
        if let Some(pool) = self.source.as_ref().and_then(Source::pool) {
            let ((since, paused, usage), workers) = (self.meters, self.config.run.worker_count());
            let seconds = since.elapsed().as_secs_f64();
            metrics.workers_paused = share((pool.paused() - paused).as_secs_f64(), seconds * workers as f64).min(1.0);
            metrics.stages = pool.usage().map(|now| Stages::new(now - usage, seconds, workers, metrics.workers_paused));
        }
        Progress { metrics, done, seconds_left: self.seconds_left(done) }
    }

    pub(super) fn report(&mut self) {
        if self.reported.elapsed() >= PROGRESS_INTERVAL {
            self.reported = Instant::now();
            let progress = self.progress();
            self.observer.progress(&progress);
        }
    }

    /// Starts the measurement of the workers' time afresh.
    pub(super) fn read_meters(&mut self) {
        let pool = self.source.as_ref().and_then(Source::pool);
        self.meters = (
            Instant::now(),
            pool.map(Pool::paused).unwrap_or_default(),
            pool.and_then(Pool::usage).unwrap_or_default(),
        );
    }

    /// Rates the generation, and under gating lets it challenge the champion.
    fn judge(&mut self, progress: &mut Progress) -> Result<(), RunError> {
        let (model, mut ledger, row) = (self.trainer.model()?, self.bookmark.ledger.clone(), &mut progress.metrics);
        let rating = self.rater().rate(&mut ledger, Arc::clone(&model), row, progress.done)?;
        (row.elo, row.elo_error) = rating.map(|rating| (rating.elo, rating.elo_error)).unzip();
        row.rating_seconds = ledger.seconds_spent;
        if self.config.rating.gating {
            row.gate_score =
                self.rater().challenge(ledger.champion, Arc::clone(&model), row.generation)?.map(Pairs::score);
            if row.gate_score.is_some_and(|score| score >= self.config.rating.gate_score) {
                ledger.champion = row.generation;
                self.source.iter_mut().try_for_each(|source| source.take_weights(&mut self.trainer))?;
            }
            row.champion = Some(ledger.champion);
        }
        self.bookmark.ledger = ledger;
        Ok(())
    }

    pub(super) fn close_generation(&mut self) -> Result<(), RunError> {
        let mut progress = self.progress();
        self.judge(&mut progress)?;
        let count = VALIDATION_SAMPLES.min(self.replay.validation.positions() as usize);
        let losses = self.trainer.losses(&self.replay.validation.sample(count, progress.metrics.generation))?;
        progress.metrics.validation_value_loss = losses.map(|losses| losses.value);
        progress.metrics.validation_policy_loss = losses.map(|losses| losses.policy);

        self.bookmark.metrics = progress.metrics.clone();
        self.tally = Tally::default();
        checkpoint::save(&self.directory.root, &self.trainer, &self.bookmark, std::mem::take(&mut self.harvest))?;
        self.logbook.add(&self.bookmark)?;
        self.clear_out()?;
        // The workers also pause while checkpoints play, which is not the trainer's doing.
        self.read_meters();
        self.observer.generation(&progress);
        let paused = progress.metrics.workers_paused;
        if paused > NOTABLE_PAUSE && !std::mem::replace(&mut self.has_blamed_trainer, true) {
            self.observer.notice(&format!(
                "the trainer limits this run: the workers waited for it {:.0}% of the time. With cores to spare, raise \
                 `training.threads` and `training.batch_size`; or lower `replay.reuse`",
                100.0 * paused
            ));
        }
        Ok(())
    }
}
