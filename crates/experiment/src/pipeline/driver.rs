//! The algorithm: take games, learn from them, publish weights, close generations. The work itself is the stages'.

use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, SendTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use super::Intake;
use super::budget::Budget;
use super::learner::{LearnerStats, Order};
use super::loaders::{BatchRequest, Job};
use super::meter::Meter;
use super::publisher::Weights;
use super::signals::Signals;
use super::sources::{Source, Sources};
use crate::labels::EncodedGame;
use crate::{Progress, RunError, RunSettings};

/// No wait on a channel is longer than this, so that the display stays live.
const POLL: Duration = Duration::from_millis(100);
/// How often the driver looks whether all generations are on disk.
const SAVE_POLL: Duration = Duration::from_millis(10);

/// Why the driver cannot go on.
#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error(transparent)]
    Failed(#[from] RunError),
    #[error("another stage has failed, and has the error")]
    Halted,
}

/// Gives the message back if there was no room for it.
fn offer<T>(channel: &Sender<T>, message: T) -> Result<Option<T>, Abort> {
    match channel.send_timeout(message, POLL) {
        Ok(()) => Ok(None),
        Err(SendTimeoutError::Timeout(message)) => Ok(Some(message)),
        Err(SendTimeoutError::Disconnected(_)) => Err(Abort::Halted),
    }
}

pub(super) struct Driver<'a, 'o> {
    pub run: &'a RunSettings,
    /// Whether self-play keeps its network until the rater has a new champion.
    pub is_gated: bool,
    /// Otherwise it gets new weights after this many positions.
    pub publish_positions: u64,
    pub sources: Sources,
    pub intake: Intake<'a>,
    pub budget: Budget<'a>,
    pub meter: Meter,
    /// The loaders have room for more jobs than the learner has for orders, so sending never waits.
    pub to_loaders: Sender<Job>,
    pub to_learner: Sender<Order>,
    pub weights: Receiver<Weights>,
    /// It holds a token for each generation on its way to disk.
    pub unsaved: Sender<()>,
    pub learner_stats: &'a Mutex<LearnerStats>,
    pub signals: &'a Signals<'o>,
}

impl Driver<'_, '_> {
    fn train(&mut self) -> Result<(), Abort> {
        if self.budget.is_pretraining(&self.intake) && !self.pretrain()? {
            return Ok(());
        }
        if self.run.deterministic { self.take_turns() } else { self.self_play() }
    }

    /// Self-play beside learning. While the learner is behind no games are taken, which pauses the workers.
    fn self_play(&mut self) -> Result<(), Abort> {
        let weights = if self.is_gated { self.champion()? } else { self.newest_weights()? };
        let mut source = self.sources.start(weights, self.games_left())?;
        let mut published = self.intake.totals().positions;
        self.meter.watch(source.pool());
        loop {
            self.take_game(&mut source)?;
            self.learn(Some(&source))?;
            let new_positions = self.intake.totals().positions - published;
            if !self.is_gated && new_positions >= self.publish_positions {
                self.order(Order::Publish, Some(&source))?;
                published = self.intake.totals().positions;
            }
            if let Ok(weights) = self.weights.try_recv() {
                source.set_weights(weights);
            }
            let is_generation_over = self.budget.generation_done(&self.intake) >= 1.0;
            if source.is_closed() || self.is_over() {
                return self.finish(source);
            } else if is_generation_over {
                self.close_generation(Some(&source))?;
            }
        }
    }

    /// A deterministic run: rounds of games with fixed weights, each followed by its steps.
    ///
    /// Rounds end at fixed counts of games, their games are taken in the order of their numbers, and a generation ends
    /// only between two. So neither the workers, nor the clock, nor an interruption affects what is learned.
    fn take_turns(&mut self) -> Result<(), Abort> {
        let run = self.run;
        while !self.is_over() {
            let played = self.intake.totals().games;
            let next_multiple = |every: u64| (played + 1).checked_next_multiple_of(every).unwrap_or(u64::MAX);
            let end = next_multiple(run.round_games).min(next_multiple(run.generation_games)).min(run.games);
            let Some(games) = self.play_round(end - played)? else { break };
            for game in games {
                self.intake.tally.row.evaluations += game.counts.evaluations;
                self.intake.take(game);
            }
            self.learn(None)?;
            let is_late = self.budget.generation_age(&self.intake) >= 1.0;
            if end == next_multiple(run.generation_games) || is_late || self.intake.fullness() >= 1.0 {
                self.close_generation(None)?;
            }
        }
        self.close_generation_with_games()
    }

    /// Steps on the games that the window starts with. Returns whether the launch goes on to self-play.
    fn pretrain(&mut self) -> Result<bool, Abort> {
        loop {
            let rate = self.budget.learning_rate(&self.intake);
            let request = self.intake.next_batch();
            self.step(request, rate, None)?;
            let is_generation_over = self.budget.generation_done(&self.intake) >= 1.0;
            let is_over = self.is_over();
            let is_pretrained = !self.budget.is_pretraining(&self.intake);
            if is_generation_over || is_over || is_pretrained {
                self.close_generation(None)?;
            }
            if is_over || is_pretrained {
                // Closing the generation may have spent the rest of the budget.
                return Ok(!is_over && !self.is_over());
            }
        }
    }
}

impl Driver<'_, '_> {
    /// Drives the stages until the budget is spent or the run is stopped.
    pub fn run(mut self) -> Result<(), RunError> {
        match self.train() {
            Err(Abort::Failed(error)) => Err(error),
            Err(Abort::Halted) | Ok(()) => Ok(()),
        }
    }

    fn is_over(&self) -> bool {
        self.budget.done(&self.intake) >= 1.0 || self.signals.is_stopped()
    }

    fn games_left(&self) -> std::ops::Range<u64> {
        let first = self.intake.next_game;
        match self.run.games {
            0 => first..u64::MAX,
            games => first..first + (games - self.intake.totals().games),
        }
    }

    fn take_game(&mut self, source: &mut Source) -> Result<(), Abort> {
        let received = source.receive(POLL, self.intake.last_row.generation);
        if let Some(game) = self.signals.unless_set_back(received)?.flatten() {
            self.intake.take(game);
        }
        self.intake.tally.row.dropped_games += source.take_dropped();
        while let Some((ticket, record)) = self.intake.next_reanalysis()
            && let Some(pool) = source.pool()
        {
            pool.reanalyse(ticket, record);
        }
        self.check_in(Some(source))
    }

    /// Keeps the games that were finished when the run ended. Their credit is saved with them.
    fn finish(&mut self, mut source: Source) -> Result<(), Abort> {
        for game in source.finish(self.intake.last_row.generation)? {
            if self.intake.fullness() >= 1.0 {
                if self.intake.last_row.generation + 1 == self.run.generations {
                    break;
                }
                self.close_generation(Some(&source))?;
            }
            self.intake.take(game);
        }
        self.intake.tally.row.dropped_games += source.take_dropped();
        self.close_generation(Some(&source))
    }

    /// This many games with the newest weights, in the order of their numbers. `None` if the run is stopped first.
    fn play_round(&mut self, count: u64) -> Result<Option<Vec<EncodedGame>>, Abort> {
        let first = self.intake.next_game;
        let weights = self.newest_weights()?;
        let mut source = self.sources.start(weights, first..first + count)?;
        let mut games = Vec::new();
        while (games.len() as u64) < count {
            if self.signals.is_stopped() {
                return Ok(None);
            }
            games.extend(self.signals.unless_set_back(source.receive(POLL, 0))?.flatten());
            self.check_in(None)?;
        }
        games.sort_by_key(|encoded| encoded.game.record().number);
        Ok(Some(games))
    }

    /// Orders the steps that the credit pays for.
    fn learn(&mut self, source: Option<&Source>) -> Result<(), Abort> {
        while self.intake.has_credit()
            && !self.budget.forbids_steps(&self.intake)
            && (self.run.deterministic || !self.signals.is_stopped())
        {
            let rate = self.budget.learning_rate(&self.intake);
            let request = self.intake.spend_credit();
            self.step(request, rate, source)?;
        }
        Ok(())
    }

    fn step(&mut self, request: BatchRequest, rate: f64, source: Option<&Source>) -> Result<(), Abort> {
        let size = request.size;
        let (sender, batch) = bounded(1);
        self.to_loaders.send(Job { request, batch: sender }).map_err(|_| Abort::Halted)?;
        self.order(Order::Step { batch, size, rate }, source)
    }

    /// Waits until the learner has room for an order.
    fn order(&mut self, mut order: Order, source: Option<&Source>) -> Result<(), Abort> {
        loop {
            let refused = self.meter.waiting_for_learner(|| offer(&self.to_learner, order))?;
            self.check_in(source)?;
            let Some(again) = refused else { return Ok(()) };
            order = again;
        }
    }

    /// The weights after every step that has been ordered.
    fn newest_weights(&mut self) -> Result<Weights, Abort> {
        self.order(Order::Publish, None)?;
        self.await_weights()
    }

    /// The champion's weights. The pipeline publishes them at its start, and the rater those of each successor.
    fn champion(&mut self) -> Result<Weights, Abort> {
        while !self.unsaved.is_empty() {
            std::thread::sleep(SAVE_POLL);
            self.check_in(None)?;
        }
        self.await_weights()
    }

    fn await_weights(&mut self) -> Result<Weights, Abort> {
        loop {
            match self.meter.waiting_for_learner(|| self.weights.recv_timeout(POLL)) {
                Ok(weights) => return Ok(weights),
                Err(RecvTimeoutError::Disconnected) => return Err(Abort::Halted),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.signals.is_set_back() {
                // They will never come. Only a deterministic run has games by now that are not on their way to disk.
                self.close_generation_with_games()?;
                return Err(Abort::Halted);
            }
            self.check_in(None)?;
        }
    }

    /// Closes the generation unless it has no games.
    fn close_generation_with_games(&mut self) -> Result<(), Abort> {
        if self.intake.totals().games > self.intake.last_row.games {
            self.close_generation(None)?;
        }
        Ok(())
    }

    fn close_generation(&mut self, source: Option<&Source>) -> Result<(), Abort> {
        let pool = source.and_then(Source::pool);
        while self.meter.waiting_for_saving(pool, || offer(&self.unsaved, ()))?.is_some() {
            self.check_in(source)?;
        }
        self.intake.tally.row.evaluations += source.map_or(0, Source::take_evaluations);
        let progress = self.progress(source);
        let waits = self.meter.close(pool);
        let generation = self.intake.close(progress);
        self.order(Order::Close(Box::new(generation), waits), source)
    }

    fn progress(&self, source: Option<&Source>) -> Progress {
        let done = self.budget.done(&self.intake).min(1.0);
        let mut metrics = self.intake.row(self.budget.seconds());
        metrics.cpu_seconds = self.budget.cpu_seconds();
        metrics.learning_rate = self.budget.learning_rate(&self.intake);
        self.meter.describe(&mut metrics, source.and_then(Source::pool));
        Progress { metrics, done, seconds_left: self.budget.seconds_left(done), curve: Vec::new() }
    }

    /// Tells the observer how things stand, if that is due, and ends the driver if a stage has failed.
    fn check_in(&mut self, source: Option<&Source>) -> Result<(), Abort> {
        self.intake.tally.row.evaluations += source.map_or(0, Source::take_evaluations);
        if self.meter.is_report_due() {
            let mut progress = self.progress(source);
            self.learner_stats.lock().describe(&mut progress.metrics, self.meter.seconds());
            self.signals.observer.lock().progress(&progress);
        }
        if self.signals.is_halted() { Err(Abort::Halted) } else { Ok(()) }
    }
}
