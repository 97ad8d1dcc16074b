//! A training run: opening its directory, and the steps that all ways of getting games share.

mod budget;
mod checkpoint;
mod fork;
mod generation;
pub(crate) mod layout;
mod lockstep;
mod logbook;
mod metrics;
pub(crate) mod provenance;
mod rating;
mod refill;
mod remote;
pub(crate) mod replay;
mod retention;
mod source;
mod tensorboard;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use budget::Sitting;
use checkpoint::{Bookmark, Harvest};
use fork::Parent;
pub use fork::split_checkpoint;
use layout::{CONFIG, LATEST, STATES};
use logbook::Logbook;
use lojfer_eval::Usage;
use lojfer_learn::Trainer;
use lojfer_selfplay::Played;
use metrics::Tally;
pub use metrics::{Metrics, Observer, Progress, Stages};
use provenance::Provenance;
pub use remote::Link;
use replay::Replay;
use source::Source;

use crate::config::Change;
use crate::{Config, ConfigError, RunError};
use lojfer_store::Directory;
use lojfer_store::directory::RUN;
use lojfer_store::publish;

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
    train_on(None, config, out, observer, stop)
}

/// As [`train`], with the games played by whoever is at the other end of `link`. The run stops when that closes.
pub fn train_remotely(
    link: Link,
    config: &Config,
    out: &Path,
    observer: &mut dyn Observer,
    stop: &AtomicBool,
) -> Result<Summary, RunError> {
    if config.run.deterministic || config.replay.reanalyse > 0.0 {
        let problem = "a run on a cluster can have neither `run.deterministic` nor `replay.reanalyse`";
        return Err(ConfigError(problem.to_owned()).into());
    }
    train_on(Some(link), config, out, observer, stop)
}

fn train_on(
    link: Option<Link>,
    config: &Config,
    out: &Path,
    observer: &mut dyn Observer,
    stop: &AtomicBool,
) -> Result<Summary, RunError> {
    config.check()?;
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(config.training.threads).thread_name(|i| format!("trainer-{i}"));
    threads.build().map_err(|error| RunError::Threads(error.to_string()))?.install(|| {
        let (mut run, mut provenance) = Run::open(config, out, observer, stop)?;
        if run.done() < 1.0 {
            run.sit(link)?;
        }
        provenance.finished = run.done() >= 1.0;
        provenance.write(out)?;
        run.logbook.write_report()?;
        Ok(Summary { finished: provenance.finished, network: out.join(LATEST), metrics: run.bookmark.metrics })
    })
}

/// How `config` differs from that of the run's last sitting. It is an error if the run cannot go on under it.
fn changes(config: &Config, root: &Path) -> Result<Vec<Change>, RunError> {
    if !root.join(CONFIG).exists() {
        return Ok(Vec::new());
    }
    let changes = config.changes_since(&Config::load(&root.join(CONFIG), &[])?);
    match changes.iter().find_map(|change| Some((change, change.obstacle()?))) {
        Some((change, why)) => {
            Err(RunError::refused(root, format!("it cannot go on after the change of {change}: {why}")))
        }
        None => Ok(changes),
    }
}

struct Run<'a> {
    config: &'a Config,
    observer: &'a mut dyn Observer,
    stop: &'a AtomicBool,
    directory: Directory,
    trainer: Trainer,
    logbook: Logbook,
    /// `None` until self-play starts, and in a deterministic run.
    source: Option<Source>,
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
    has_cleared_out: bool,
}

impl<'a> Run<'a> {
    fn open(
        config: &'a Config,
        out: &Path,
        observer: &'a mut dyn Observer,
        stop: &'a AtomicBool,
    ) -> Result<(Self, Provenance), RunError> {
        let mut trainer = Trainer::new(&config.network, &config.training, &config.placement(), config.run.seed)?;
        let is_new = STATES.generations(out)?.is_empty();
        let parent = (is_new && !config.run.fork.is_empty()).then(|| Parent::read(config, &mut trainer)).transpose()?;
        let directory = Directory::open(out, RUN)?;
        let changes = if is_new { Vec::new() } else { changes(config, out)? };
        let (restored, known) = (checkpoint::restore(&directory, &mut trainer, observer)?, Provenance::read(out)?);
        let lineage = parent.as_ref().map(|parent| parent.lineage.clone()).unwrap_or_default();
        let mut provenance = known.filter(|_| !is_new).unwrap_or(Provenance::new(config.run.seed, lineage));
        let bookmark = match (restored, parent) {
            (Some(bookmark), _) => bookmark,
            (None, Some(parent)) => parent.bequeath(out)?,
            (None, None) => Bookmark::default(),
        };
        let mut run = Self {
            config,
            observer,
            stop,
            directory,
            trainer,
            logbook: Logbook::open(out, &bookmark, provenance.start_time())?,
            source: None,
            replay: Replay::new(&config.replay),
            bookmark,
            tally: Tally::default(),
            harvest: Harvest::default(),
            sitting: None,
            reported: Instant::now(),
            meters: (Instant::now(), Duration::ZERO, Usage::default()),
            reanalyses_owed: 0.0,
            has_blamed_trainer: false,
            has_cleared_out: false,
        };
        run.announce(&mut provenance, changes)?;
        if is_new {
            checkpoint::save(out, &run.trainer, &run.bookmark, Harvest::default())?;
        }
        Ok((run, provenance))
    }

    /// Says what has changed, and records the sitting if there is work for one.
    fn announce(&mut self, provenance: &mut Provenance, changes: Vec<Change>) -> Result<(), RunError> {
        let has_work = self.done() < 1.0;
        let heading = if has_work { "changed since the last sitting" } else { "not applied, as the run is finished" };
        changes.iter().for_each(|change| self.observer.notice(&format!("{heading}: {change}")));
        if has_work {
            provenance.begin_sitting(self.bookmark.metrics.generation, changes);
            provenance.write(&self.directory.root)?;
            publish(&self.directory.root.join(CONFIG), self.config.to_toml().as_bytes())?;
        }
        Ok(())
    }

    fn window_size(&self) -> u64 {
        let Bookmark { inherited_positions, metrics, .. } = &self.bookmark;
        replay::window_size(&self.config.replay, inherited_positions + metrics.positions + self.tally.positions)
    }

    fn is_over(&self) -> bool {
        self.done() >= 1.0 || self.stop.load(Ordering::Relaxed)
    }

    /// Works until the budget is spent or the run is stopped.
    fn sit(&mut self, link: Option<Link>) -> Result<(), RunError> {
        self.refill()?;
        let (config, generation, window) =
            (self.config, self.bookmark.metrics.generation, self.replay.training.positions());
        if self.is_pretraining() {
            self.observer.notice(&format!("learning from {window} positions of {}", config.pretrain.from));
        }
        if generation > 0 {
            self.observer
                .notice(&format!("resuming after generation {generation}, with {window} positions in the window"));
        } else if !config.run.fork.is_empty() {
            self.observer.notice(&format!("forked from {}, with {window} of its positions", config.run.fork));
        }
        self.start_clock();
        if !(self.is_pretraining() && self.pretrain()?) {
            if config.run.deterministic { self.play_in_lockstep()? } else { self.self_play(link)? }
        }
        (self.sitting, self.source) = (None, None);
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
        let (number, size) = (record.number, self.window_size());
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
            old.zip(self.source.as_ref().and_then(Source::pool))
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
            && (self.config.run.deterministic || !self.stop.load(Ordering::Relaxed))
        {
            self.step()?;
            self.bookmark.samples_owed -= size;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), RunError> {
        let (began, size) = (Instant::now(), self.config.training.batch_size);
        let samples = self.replay.training.sample(size, self.config.run.seed.rotate_left(32) ^ self.trainer.steps());
        let batch = self.trainer.batch_encoder().expect("it is built in").encode(&samples);
        self.trainer.learn(&batch, self.learning_rate())?;
        let losses = self.trainer.take_losses()?;
        self.tally.add_step(size, losses);
        self.tally.trainer_seconds += began.elapsed().as_secs_f64();
        self.report();
        Ok(())
    }
}
