//! The training loop: take games from the workers, train at the set reuse, hand back weights, save each generation.

mod budget;
mod checkpoint;
mod directory;
mod generation;
mod metrics;
mod rating;
mod replay;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use budget::Sitting;
use checkpoint::{Bookmark, Harvest};
use directory::Directory;
use generation::PROGRESS_INTERVAL;
use lojfer_eval::Usage;
use lojfer_learn::Trainer;
use lojfer_selfplay::{Plan, Played, Pool};
use metrics::Tally;
pub use metrics::{Metrics, Observer, Progress, Stages};
use replay::Replay;

use crate::{Config, RunError};

/// The trainer lets this many steps fall due and takes them together, since each turn empties a worker's cache.
const STEPS_IN_A_ROW: f64 = 8.0;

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
        let mut run = Run::open(config, out, observer, stop)?;
        if run.done() < 1.0 {
            run.sit()?;
        }
        Ok(Summary { finished: run.done() >= 1.0, network: run.directory.latest(), metrics: run.bookmark.metrics })
    })
}

struct Run<'a> {
    config: &'a Config,
    observer: &'a mut dyn Observer,
    stop: &'a AtomicBool,
    directory: Directory,
    trainer: Trainer,
    /// `None` until self-play starts.
    pool: Option<Pool>,
    replay: Replay,
    bookmark: Bookmark,
    tally: Tally,
    harvest: Harvest,
    /// `None` while the clock stands.
    sitting: Option<Sitting>,
    reported: Instant,
    /// When the generation began, with the workers' pause and the devices' usage until then.
    meters: (Instant, Duration, Usage),
    /// Old games that are due to be searched again.
    reanalyses_owed: f64,
    has_blamed_trainer: bool,
}

impl<'a> Run<'a> {
    fn open(
        config: &'a Config,
        out: &Path,
        observer: &'a mut dyn Observer,
        stop: &'a AtomicBool,
    ) -> Result<Self, RunError> {
        let mut trainer = Trainer::new(&config.network, &config.training, &config.inference, config.run.seed)?;
        let directory = Directory::open(out)?;
        let restored = checkpoint::restore(&directory, &mut trainer, observer)?;
        if restored.is_none() {
            checkpoint::save(&directory, &trainer, &Bookmark::default(), Harvest::default())?;
        }
        Ok(Self {
            config,
            observer,
            stop,
            directory,
            trainer,
            pool: None,
            replay: Replay::new(&config.replay),
            bookmark: restored.unwrap_or_default(),
            tally: Tally::default(),
            harvest: Harvest::default(),
            sitting: None,
            reported: Instant::now(),
            meters: (Instant::now(), Duration::ZERO, Usage::default()),
            reanalyses_owed: 0.0,
            has_blamed_trainer: false,
        })
    }

    fn is_over(&self) -> bool {
        self.done() >= 1.0 || self.stop.load(Ordering::Relaxed)
    }

    /// Works until the budget is spent or the run is stopped.
    fn sit(&mut self) -> Result<(), RunError> {
        let (config, last) = (self.config, self.bookmark.metrics.clone());
        self.directory.publish(&self.directory.root.join("config.toml"), config.to_toml().as_bytes())?;
        if self.is_pretraining() {
            checkpoint::inherit(&config.pretrain, &mut self.replay, self.observer)?;
            let (positions, source) = (self.replay.training.positions(), &config.pretrain.from);
            self.observer.notice(&format!("learning from {positions} positions of {source}"));
        } else {
            checkpoint::refill(&self.directory, &mut self.replay, last.positions, self.observer)?;
        }
        if last.generation > 0 {
            let (generation, window) = (last.generation, self.replay.training.positions());
            self.observer
                .notice(&format!("resuming after generation {generation}, with {window} positions in the window"));
        }
        self.start_clock();
        if !(self.is_pretraining() && self.pretrain()?) {
            self.self_play()?;
        }
        (self.sitting, self.pool) = (None, None);
        Ok(())
    }

    /// Returns whether the sitting is over.
    fn pretrain(&mut self) -> Result<bool, RunError> {
        loop {
            self.step()?;
            let (is_over, goes_on) = (self.is_over(), self.is_pretraining());
            if is_over || !goes_on || self.generation_done() >= 1.0 {
                self.close_generation()?;
            }
            if is_over || !goes_on {
                return Ok(is_over || self.bookmark.metrics.generation == self.config.run.generations);
            }
        }
    }

    fn self_play(&mut self) -> Result<(), RunError> {
        let (config, first) = (self.config, self.bookmark.next_game);
        let end =
            if config.run.games > 0 { first + (config.run.games - self.bookmark.metrics.games) } else { u64::MAX };
        let plan = Plan { seed: config.run.seed, games: config.selfplay, search: config.search.clone() };
        let model = match config.rating.gating {
            true => self.rater().checkpoint(self.bookmark.ledger.champion)?,
            false => self.trainer.model()?,
        };
        self.pool = Some(Pool::start(plan, model, config.run.worker_count(), first..end)?);
        self.read_meters();

        let mut unpublished = 0;
        while let Some(pool) = &self.pool {
            if let Some(played) = pool.receive(PROGRESS_INTERVAL / 2)? {
                unpublished += played.record.positions() as u64;
                self.take(played);
            }
            let is_over = self.is_over();
            let closing = is_over || self.generation_done() >= 1.0;
            let publishing = !config.rating.gating && unpublished >= config.replay.publish_positions;
            if closing || publishing || self.bookmark.samples_owed >= STEPS_IN_A_ROW * config.training.batch_size as f64
            {
                self.catch_up()?;
            }
            if let Some(pool) = self.pool.as_ref().filter(|_| publishing) {
                pool.set_model(self.trainer.model()?);
                unpublished = 0;
            }
            if closing {
                self.close_generation()?;
            }
            if is_over {
                break;
            }
            self.report();
        }
        Ok(())
    }

    fn take(&mut self, played: Played) {
        let samples = f64::from(played.record.total_weight()) * self.config.replay.reuse;
        if let Some(ticket) = played.reanalysed {
            self.tally.counts += played.counts;
            let positions = played.record.positions() as u64;
            if self.replay.training.refresh(ticket, played.record) {
                self.tally.reanalysed_positions += positions;
                self.bookmark.samples_owed += samples;
            }
            return;
        }
        self.tally.add_game(&played);
        let (record, last) = (played.record, &self.bookmark.metrics);
        let (number, size) = (record.number, self.replay.size(last.positions + self.tally.positions));
        self.harvest.push(&record, last.generation + 1, self.config.run.sample_games);
        if self.replay.is_for_training(&record) {
            self.bookmark.samples_owed += samples;
        }
        self.bookmark.next_game = self.bookmark.next_game.max(number + 1);
        self.replay.push(record, size);

        self.reanalyses_owed += self.config.replay.reanalyse;
        while self.reanalyses_owed >= 1.0 {
            self.reanalyses_owed -= 1.0;
            let old = self.replay.training.pick_old(number << 8 | self.reanalyses_owed as u64);
            old.zip(self.pool.as_ref())
                .into_iter()
                .for_each(|((ticket, record), pool)| pool.reanalyse(ticket, record.clone()));
        }
    }

    /// Takes the steps that are due. Meanwhile no games are taken, which is what holds the workers to the reuse.
    fn catch_up(&mut self) -> Result<(), RunError> {
        let size = self.config.training.batch_size as f64;
        while self.bookmark.samples_owed >= size
            && self.replay.training.positions() >= self.config.replay.min_positions
            && !self.is_out_of_time()
            && !self.stop.load(Ordering::Relaxed)
        {
            self.step()?;
            self.bookmark.samples_owed -= size;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), RunError> {
        let (began, size) = (Instant::now(), self.config.training.batch_size);
        let samples = self.replay.training.sample(size, self.config.run.seed.rotate_left(32) ^ self.trainer.steps());
        let losses = self.trainer.step(&samples, self.done())?;
        self.tally.add_step(size, losses);
        self.tally.trainer_seconds += began.elapsed().as_secs_f64();
        self.report();
        Ok(())
    }
}
