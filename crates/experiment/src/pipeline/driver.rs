//! The algorithm: take games, learn from them, publish weights, close generations. The work itself is the stages'.

mod links;
mod meter;

pub(super) use links::Links;
use links::{Ended, POLL};
use meter::Meter;

use super::budget::Budget;
use super::learner::{Generation, Order};
use super::publisher::Weights;
use super::sources::Source;
use super::{EncodedGame, Intake, Link};
use crate::learner::Draw;
use crate::{Config, Progress, RunError};

pub(super) struct Driver<'a, 'o> {
    config: &'a Config,
    intake: Intake<'a>,
    budget: Budget<'a>,
    meter: Meter,
    links: Links<'a, 'o>,
}

impl Driver<'_, '_> {
    /// Self-play beside learning. While the learner is behind no games are taken, which pauses the workers.
    fn self_play(&mut self, link: Option<Link>) -> Result<(), Ended> {
        let weights = if self.config.rating.gating { self.champion()? } else { self.newest_weights()? };
        let mut source = Source::start(self.config, weights, link, self.games_left())?;
        let mut published = self.intake.positions();
        self.meter.watch(source.pool());
        loop {
            self.take_game(&mut source)?;
            self.learn(Some(&source))?;
            if !self.config.rating.gating && self.intake.positions() - published >= self.config.replay.publish_positions
            {
                self.order(Order::Publish, Some(&source))?;
                published = self.intake.positions();
            }
            if let Ok(weights) = self.links.weights.try_recv() {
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
    /// only between two. So neither the workers, nor the clock, nor an interruption has a say in what is learned.
    fn take_turns(&mut self) -> Result<(), Ended> {
        let run = &self.config.run;
        while !self.is_over() {
            let played = self.intake.games();
            let next = |every: u64| (played + 1).checked_next_multiple_of(every).unwrap_or(u64::MAX);
            let end = next(run.round_games).min(next(run.generation_games)).min(run.games);
            let Some(games) = self.play_round(end - played)? else { break };
            for game in games {
                self.intake.take(game);
            }
            self.learn(None)?;
            let is_late = self.budget.generation_age(&self.intake) >= 1.0;
            if end == next(run.generation_games) || is_late || self.intake.fullness() >= 1.0 {
                self.close_generation(None)?;
            }
        }
        if self.intake.games() > self.intake.last_row().games { self.close_generation(None) } else { Ok(()) }
    }

    /// Steps on the games that the window starts with. Returns whether the sitting goes on to self-play.
    fn pretrain(&mut self) -> Result<bool, Ended> {
        loop {
            let rate = self.budget.learning_rate(&self.intake);
            let draw = self.intake.draw();
            self.step(draw, rate, None)?;
            let is_generation_over = self.budget.generation_done(&self.intake) >= 1.0;
            let is_over = self.is_over();
            let is_pretrained = !self.budget.is_pretraining(&self.intake);
            if is_generation_over || is_over || is_pretrained {
                self.close_generation(None)?;
            }
            if is_over || is_pretrained {
                return Ok(!is_over && !self.is_over());
            }
        }
    }
}

impl<'a, 'o> Driver<'a, 'o> {
    pub fn new(config: &'a Config, intake: Intake<'a>, links: Links<'a, 'o>) -> Self {
        let budget = Budget::start(config, intake.last_row());
        Self { config, intake, budget, meter: Meter::new(config.threads()), links }
    }

    /// Drives the stages until the budget is spent or the run is stopped.
    pub fn run(mut self, link: Option<Link>) -> Result<(), RunError> {
        let drive = || {
            if self.budget.is_pretraining(&self.intake) && !self.pretrain()? {
                Ok(())
            } else if self.config.run.deterministic {
                self.take_turns()
            } else {
                self.self_play(link)
            }
        };
        match drive() {
            Err(Ended::Failed(error)) => Err(error),
            Err(Ended::Halted) | Ok(()) => Ok(()),
        }
    }

    fn is_over(&self) -> bool {
        self.budget.done(&self.intake) >= 1.0 || self.links.signals.is_stopped()
    }

    fn games_left(&self) -> std::ops::Range<u64> {
        let first = self.intake.next_game();
        match self.config.run.games {
            0 => first..u64::MAX,
            games => first..first + (games - self.intake.games()),
        }
    }

    fn take_game(&mut self, source: &mut Source) -> Result<(), Ended> {
        let received = source.receive(POLL, self.intake.last_row().generation);
        if let Some(game) = self.links.signals.unless_full(received)?.flatten() {
            self.intake.take(game);
        }
        self.intake.count_dropped(source.take_dropped());
        while let Some(((ticket, record), pool)) = self.intake.next_reanalysis().zip(source.pool()) {
            pool.reanalyse(ticket, record);
        }
        self.check_in(Some(source))
    }

    /// Keeps the games that were finished when the run ended. Their credit is saved with them.
    fn finish(&mut self, mut source: Source) -> Result<(), Ended> {
        for game in source.finish(self.intake.last_row().generation)? {
            if self.intake.fullness() >= 1.0 {
                if self.intake.last_row().generation + 1 == self.config.run.generations {
                    break;
                }
                self.close_generation(Some(&source))?;
            }
            self.intake.take(game);
        }
        self.intake.count_dropped(source.take_dropped());
        self.close_generation(Some(&source))
    }

    /// This many games with the newest weights, in the order of their numbers. `None` if the run is stopped first.
    fn play_round(&mut self, count: u64) -> Result<Option<Vec<EncodedGame>>, Ended> {
        let first = self.intake.next_game();
        let mut source = Source::start(self.config, self.newest_weights()?, None, first..first + count)?;
        let mut games = Vec::new();
        while (games.len() as u64) < count {
            if self.links.signals.is_stopped() {
                return Ok(None);
            }
            games.extend(self.links.signals.unless_full(source.receive(POLL, 0))?.flatten());
            self.check_in(None)?;
        }
        games.sort_by_key(|own| own.game.record().number);
        Ok(Some(games))
    }

    /// Orders the steps that the credit pays for.
    fn learn(&mut self, source: Option<&Source>) -> Result<(), Ended> {
        while self.intake.has_credit()
            && !self.budget.forbids_steps(&self.intake)
            && (self.config.run.deterministic || !self.links.signals.is_stopped())
        {
            let rate = self.budget.learning_rate(&self.intake);
            let draw = self.intake.spend_credit();
            self.step(draw, rate, source)?;
        }
        Ok(())
    }

    fn step(&mut self, draw: Draw, rate: f64, source: Option<&Source>) -> Result<(), Ended> {
        let size = draw.size;
        let batch = self.links.load(draw)?;
        self.order(Order::Step { batch, size, rate }, source)
    }

    /// Waits until the learner has room for an order.
    fn order(&mut self, mut order: Order, source: Option<&Source>) -> Result<(), Ended> {
        loop {
            let refused = self.meter.waiting_for_learner(|| self.links.try_order(order))?;
            self.check_in(source)?;
            let Some(again) = refused else { return Ok(()) };
            order = again;
        }
    }

    /// The weights after every step that has been ordered.
    fn newest_weights(&mut self) -> Result<Weights, Ended> {
        self.order(Order::Publish, None)?;
        self.await_weights()
    }

    /// The champion's weights. The pipeline publishes them at its start, and the rater those of each successor.
    fn champion(&mut self) -> Result<Weights, Ended> {
        while !self.links.unsaved.is_empty() {
            std::thread::sleep(POLL / 10);
            self.check_in(None)?;
        }
        self.await_weights()
    }

    fn await_weights(&mut self) -> Result<Weights, Ended> {
        loop {
            if let Some(weights) = self.meter.waiting_for_learner(|| self.links.try_weights())? {
                return Ok(weights);
            } else if self.links.signals.has_full_device() {
                // They will never come. Only a deterministic run has games by now that are not on their way to disk.
                if self.intake.games() > self.intake.last_row().games {
                    self.close_generation(None)?;
                }
                return Err(Ended::Halted);
            }
            self.check_in(None)?;
        }
    }

    fn close_generation(&mut self, source: Option<&Source>) -> Result<(), Ended> {
        let pool = source.and_then(Source::pool);
        while !self.meter.waiting_for_saving(pool, || self.links.try_reserve_save())? {
            self.check_in(source)?;
        }
        let progress = self.progress(source);
        let waits = self.meter.close(pool);
        let closed = self.intake.close(&progress.metrics);
        self.order(Order::Close(Box::new(Generation { progress, closed, waits })), source)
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
    fn check_in(&mut self, source: Option<&Source>) -> Result<(), Ended> {
        if self.meter.is_report_due() {
            let mut progress = self.progress(source);
            self.links.learned().describe(&mut progress.metrics, self.meter.seconds());
            self.links.signals.observer().progress(&progress);
        }
        if self.links.signals.is_halted() { Err(Ended::Halted) } else { Ok(()) }
    }
}
