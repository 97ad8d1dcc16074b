//! The training loop: take games from the workers, train at the set reuse, hand back weights, save each generation.

mod checkpoint;
mod directory;
mod metrics;
mod rating;
mod replay;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use checkpoint::{Bookmark, Harvest};
use directory::Directory;
use lojfer_arena::stats::Pairs;
use lojfer_learn::Trainer;
use lojfer_selfplay::{Plan, Played, Pool};
use metrics::Tally;
pub use metrics::{Metrics, Observer, Progress};
use rating::Rater;
use replay::Replay;

use crate::{Config, RunError};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// The trainer lets this many steps fall due and takes them together, since each turn empties a worker's cache.
const STEPS_IN_A_ROW: f64 = 8.0;
const VALIDATION_SAMPLES: usize = 4096;
/// Above this share of waiting, the workers are said to be held back by the trainer.
const NOTABLE_PAUSE: f64 = 0.15;

/// How a call to [`train`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The last generation's row.
    pub metrics: Metrics,
    /// Whether the budget is spent; otherwise the run was stopped and can be resumed.
    pub finished: bool,
    /// The newest network.
    pub network: PathBuf,
}

/// Trains in the directory `out`, going on from whatever an earlier call left there, until the budget is spent or
/// `stop` is set. Either way the work is saved.
pub fn train(config: &Config, out: &Path, observer: &mut dyn Observer, stop: &AtomicBool) -> Result<Summary, RunError> {
    config.check()?;
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(config.training.threads).thread_name(|i| format!("trainer-{i}"));
    threads.build().map_err(|error| RunError::Threads(error.to_string()))?.install(|| {
        let mut run = Run::open(config, out, observer)?;
        if run.done() < 1.0 {
            run.play(stop)?;
        }
        Ok(Summary { finished: run.done() >= 1.0, network: run.directory.latest(), metrics: run.bookmark.metrics })
    })
}

struct Run<'a> {
    config: &'a Config,
    observer: &'a mut dyn Observer,
    directory: Directory,
    trainer: Trainer,
    replay: Replay,
    bookmark: Bookmark,
    tally: Tally,
    harvest: Harvest,
    /// When this sitting began, with the run's age and share done at that time. `None` while the clock stands.
    sitting: Option<(Instant, f64, f64)>,
    paused_before: Duration,
    has_blamed_trainer: bool,
}

/// `amount / limit`, where a limit of 0 is none.
fn share(amount: f64, limit: f64) -> f64 {
    if limit > 0.0 { amount / limit } else { 0.0 }
}

impl<'a> Run<'a> {
    fn open(config: &'a Config, out: &Path, observer: &'a mut dyn Observer) -> Result<Self, RunError> {
        let mut trainer = Trainer::new(&config.network, config.training, config.run.seed)?;
        let directory = Directory::open(out)?;
        let restored = checkpoint::restore(&directory, &mut trainer, observer)?;
        if restored.is_none() {
            checkpoint::save(&directory, &trainer, &Bookmark::default(), Harvest::default())?;
        }
        Ok(Self {
            config,
            observer,
            directory,
            trainer,
            replay: Replay::new(&config.replay),
            bookmark: restored.unwrap_or_default(),
            tally: Tally::default(),
            harvest: Harvest::default(),
            sitting: None,
            paused_before: Duration::ZERO,
            has_blamed_trainer: false,
        })
    }

    fn seconds(&self) -> f64 {
        self.sitting.map_or(self.bookmark.metrics.seconds, |(began, age, _)| age + began.elapsed().as_secs_f64())
    }

    fn generation_done(&self) -> f64 {
        let run = &self.config.run;
        let by_time = share(self.seconds() - self.bookmark.metrics.seconds, run.generation_seconds);
        by_time.max(share(self.tally.games as f64, run.generation_games as f64)).min(1.0)
    }

    /// The share of the budget that is spent, by whichever limit is nearest.
    fn done(&self) -> f64 {
        let (run, last) = (&self.config.run, &self.bookmark.metrics);
        share(self.seconds(), 60.0 * run.minutes)
            .max(share((last.games + self.tally.games) as f64, run.games as f64))
            .max(share(last.generation as f64 + self.generation_done(), run.generations as f64))
    }

    fn play(&mut self, stop: &AtomicBool) -> Result<(), RunError> {
        let (config, last) = (self.config, self.bookmark.metrics.clone());
        self.directory.publish(&self.directory.root.join("config.toml"), config.to_toml().as_bytes())?;
        checkpoint::refill(&self.directory, &mut self.replay, last.positions, self.observer)?;
        if last.generation > 0 {
            let (generation, window) = (last.generation, self.replay.training.positions());
            self.observer
                .notice(&format!("resuming after generation {generation}, with {window} positions in the window"));
        }
        let first = self.bookmark.next_game;
        let end = if config.run.games > 0 { first + (config.run.games - last.games) } else { u64::MAX };
        let plan = Plan { seed: config.run.seed, games: config.selfplay, search: config.search.clone() };
        let rater = Rater { config, root: &self.directory.root, stop };
        let model = if config.rating.gating {
            rater.checkpoint(self.bookmark.ledger.champion)?
        } else {
            self.trainer.model()?
        };
        let pool = Pool::start(plan, model, config.run.worker_count(), first..end)?;
        self.sitting = Some((Instant::now(), last.seconds, self.done()));

        let (mut reported, mut unpublished) = (Instant::now(), 0);
        loop {
            if let Some(played) = pool.receive(PROGRESS_INTERVAL / 2)? {
                unpublished += played.record.positions() as u64;
                self.take(played);
            }
            let (done, stopping) = (self.done(), stop.load(Ordering::Relaxed));
            let closing = done >= 1.0 || stopping || self.generation_done() >= 1.0;
            let publishing = !config.rating.gating && unpublished >= config.replay.publish_positions;
            if closing || publishing || self.bookmark.samples_owed >= STEPS_IN_A_ROW * config.training.batch_size as f64
            {
                self.catch_up(stop, &pool, &mut reported)?;
            }
            if publishing {
                pool.set_model(self.trainer.model()?);
                unpublished = 0;
            }
            if closing {
                self.close_generation(&pool, stop)?;
            }
            if done >= 1.0 || stopping {
                self.sitting = None;
                return Ok(());
            }
            self.report(&pool, &mut reported);
        }
    }

    fn take(&mut self, played: Played) {
        self.tally.add_game(&played);
        let (record, last) = (played.record, &self.bookmark.metrics);
        self.harvest.push(&record, last.generation + 1, self.config.run.sample_games);
        if self.replay.is_for_training(&record) {
            self.bookmark.samples_owed += record.positions() as f64 * self.config.replay.reuse;
        }
        self.bookmark.next_game = self.bookmark.next_game.max(record.number + 1);
        self.replay.push(record, last.positions + self.tally.positions);
    }

    /// Takes the steps that are due. Meanwhile no games are taken, which is what holds the workers to the reuse.
    fn catch_up(&mut self, stop: &AtomicBool, pool: &Pool, reported: &mut Instant) -> Result<(), RunError> {
        let (size, minutes) = (self.config.training.batch_size, self.config.run.minutes);
        while self.bookmark.samples_owed >= size as f64
            && self.replay.training.positions() >= self.config.replay.min_positions
            && share(self.seconds(), 60.0 * minutes) < 1.0
            && !stop.load(Ordering::Relaxed)
        {
            let began = Instant::now();
            let samples =
                self.replay.training.sample(size, self.config.run.seed.rotate_left(32) ^ self.trainer.steps());
            let losses = self.trainer.step(&samples, self.done())?;
            self.tally.add_step(size, losses);
            self.tally.trainer_seconds += began.elapsed().as_secs_f64();
            self.bookmark.samples_owed -= size as f64;
            self.report(pool, reported);
        }
        Ok(())
    }

    fn progress(&self, pool: &Pool) -> Progress {
        let (mut metrics, done) = (self.tally.row(&self.bookmark.metrics, self.seconds()), self.done().min(1.0));
        let worker_seconds = (metrics.seconds - self.bookmark.metrics.seconds) * self.config.run.worker_count() as f64;
        metrics.workers_paused = share((pool.paused() - self.paused_before).as_secs_f64(), worker_seconds).min(1.0);
        metrics.learning_rate = self.config.training.rate(self.trainer.steps(), done);
        metrics.window_positions = self.replay.training.positions();
        let sitting = self.sitting.filter(|&(_, _, done_before)| done > done_before);
        let seconds_left =
            sitting.map(|(began, _, before)| began.elapsed().as_secs_f64() * (1.0 - done) / (done - before));
        Progress { metrics, done, seconds_left }
    }

    fn report(&mut self, pool: &Pool, reported: &mut Instant) {
        if reported.elapsed() >= PROGRESS_INTERVAL {
            *reported = Instant::now();
            let progress = self.progress(pool);
            self.observer.progress(&progress);
        }
    }

    /// Rates the generation, and under gating lets it challenge the champion.
    fn judge(&mut self, progress: &mut Progress, pool: &Pool, stop: &AtomicBool) -> Result<(), RunError> {
        let (rater, model) = (Rater { config: self.config, root: &self.directory.root, stop }, self.trainer.model()?);
        let (ledger, row) = (&mut self.bookmark.ledger, &mut progress.metrics);
        let rating = rater.rate(ledger, Arc::clone(&model), row, progress.done)?;
        (row.elo, row.elo_error) = rating.map(|rating| (rating.elo, rating.elo_error)).unzip();
        row.rating_seconds = ledger.seconds_spent;
        if self.config.rating.gating {
            row.gate_score = rater.challenge(ledger.champion, Arc::clone(&model), row.generation)?.map(Pairs::score);
            if row.gate_score.is_some_and(|score| score >= self.config.rating.gate_score) {
                ledger.champion = row.generation;
                pool.set_model(model);
            }
            row.champion = Some(ledger.champion);
        }
        Ok(())
    }

    fn close_generation(&mut self, pool: &Pool, stop: &AtomicBool) -> Result<(), RunError> {
        let mut progress = self.progress(pool);
        self.judge(&mut progress, pool, stop)?;
        // The workers also pause while checkpoints play, which is not the trainer's doing.
        self.paused_before = pool.paused();
        let samples = self.replay.validation.sample(VALIDATION_SAMPLES, progress.metrics.generation);
        let losses = self.trainer.losses(&samples);
        progress.metrics.validation_value_loss = losses.map(|losses| losses.value);
        progress.metrics.validation_policy_loss = losses.map(|losses| losses.policy);

        self.bookmark.metrics = progress.metrics.clone();
        self.tally = Tally::default();
        checkpoint::save(&self.directory, &self.trainer, &self.bookmark, std::mem::take(&mut self.harvest))?;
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
