//! One thread of self-play. For the sparse network it plays one game. For a deep one it plays groups of games, and
//! searches in one group while the others are being evaluated.

use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use lojfer_eval::prefetch::prefetch_all;
use lojfer_eval::{Batch, EvalError, Evaluator};

use crate::pool::Shared;
use crate::{GameDriver, Played};

/// Takes a finished game, and may keep the worker waiting.
type Deliver<'a> = &'a dyn Fn(Played);

/// Games that share a batch, with one request each.
struct Group {
    drivers: Vec<GameDriver>,
    batch: Batch,
    /// The batch before, while its answers are being taken.
    answered: Batch,
    evaluator: Box<dyn Evaluator>,
    model_version: u64,
    /// With fixed batches, the games that it has yet to start.
    own_games: Option<Range<u64>>,
}

fn current_evaluator(shared: &Shared) -> (u64, Box<dyn Evaluator>) {
    let version = shared.model_version.load(Ordering::Acquire);
    (version, shared.model.lock().unwrap_or_else(PoisonError::into_inner).evaluator())
}

pub(crate) fn run(shared: &Shared, deliver: Deliver) -> Result<(), EvalError> {
    let mut groups = vec![Group::new(shared)];
    let size = groups[0].drivers.len() as u64;
    if size > 1 && shared.plan.fixed_batches {
        while let first = shared.next_game.fetch_add(size, Ordering::Relaxed)
            && first < shared.end_game
            && !shared.stop.load(Ordering::Relaxed)
        {
            let own_games = Some(first..shared.end_game.min(first + size));
            play(&mut [Group { own_games, ..Group::new(shared) }], shared, deliver)?;
        }
        return Ok(());
    }
    if size > 1 {
        groups.resize_with(shared.plan.games.groups, || Group::new(shared));
    }
    play(&mut groups, shared, deliver)
}

fn play(groups: &mut [Group], shared: &Shared, deliver: Deliver) -> Result<(), EvalError> {
    while groups.iter().any(|group| !group.drivers.is_empty()) && !shared.stop.load(Ordering::Relaxed) {
        for group in &mut *groups {
            group.turn(shared, deliver)?;
        }
    }
    Ok(())
}

impl Group {
    fn new(shared: &Shared) -> Self {
        let (model_version, evaluator) = current_evaluator(shared);
        let needs = evaluator.needs();
        let drivers = (0..needs.batch_size).map(|_| GameDriver::new(&shared.plan)).collect();
        Self {
            drivers,
            batch: Batch::new(needs),
            answered: Batch::new(needs),
            evaluator,
            model_version,
            own_games: None,
        }
    }

    /// Takes the answers to the last batch, and sends the next.
    #[inline]
    fn turn(&mut self, shared: &Shared, deliver: Deliver) -> Result<(), EvalError> {
        self.evaluator.collect(&mut self.batch)?;
        // Among many games, each takes its answer just before its next descent, while its tree is in the cache.
        let is_alone = self.drivers.len() == 1;
        if is_alone {
            self.drivers[0].apply(&self.batch).into_iter().for_each(deliver);
        } else {
            std::mem::swap(&mut self.batch, &mut self.answered);
        }
        if shared.model_version.load(Ordering::Relaxed) != self.model_version {
            (self.model_version, self.evaluator) = current_evaluator(shared);
        }
        let Self { drivers, batch, answered, evaluator, own_games, .. } = self;
        batch.clear();
        let mut has_ended = false;
        for index in 0..drivers.len() {
            let (driver, later) = drivers[index..].split_first_mut().expect("the index is among them");
            if index == 0 && !is_alone {
                driver.apply(answered).into_iter().for_each(deliver);
            }
            // Thousands of trees fit no cache. A driver must have arrived before it can say where its tree is.
            let prepare_later = || {
                if let Some(third) = later.get(2) {
                    prefetch_all(third);
                }
                if let Some(second) = later.get(1) {
                    second.prefetch();
                }
                later.first_mut().and_then(|next| next.apply(answered)).into_iter().for_each(deliver);
            };
            has_ended |= !ask(driver, batch, evaluator.as_mut(), own_games, shared, deliver, prepare_later);
        }
        if has_ended {
            drivers.retain(GameDriver::is_playing);
        }
        evaluator.submit(batch)
    }
}

/// Plays on past mates and remembered positions until the network is needed, which keeps batches full. Returns whether
/// it has added a request. `meanwhile` is done once, if possible while the cache's memory is on its way.
#[inline(always)]
fn ask(
    driver: &mut GameDriver,
    batch: &mut Batch,
    evaluator: &mut dyn Evaluator,
    own_games: &mut Option<Range<u64>>,
    shared: &Shared,
    deliver: Deliver,
    meanwhile: impl FnOnce(),
) -> bool {
    let mut meanwhile = Some(meanwhile);
    while !shared.stop.load(Ordering::Relaxed) && (driver.is_playing() || start_next(driver, own_games, shared)) {
        let index = batch.len();
        driver.gather(batch);
        if batch.len() > index {
            if let Some(work) = meanwhile.take() {
                evaluator.prefetch(batch, index);
                work();
            }
            if !evaluator.recall(batch, index) {
                return true;
            }
            driver.count_recalled();
        }
        driver.apply(batch).into_iter().for_each(deliver);
        batch.truncate(index);
    }
    if let Some(work) = meanwhile {
        work();
    }
    false
}

/// Returns whether there was a game left to start.
fn start_next(driver: &mut GameDriver, own_games: &mut Option<Range<u64>>, shared: &Shared) -> bool {
    if let Some(numbers) = own_games {
        return numbers.next().map(|number| driver.start(number)).is_some();
    }
    if let Ok((ticket, record)) = shared.to_reanalyse.1.try_recv() {
        driver.start_reanalysis(ticket, record);
        return true;
    }
    let number = shared.next_game.fetch_add(1, Ordering::Relaxed);
    (number < shared.end_game).then(|| driver.start(number)).is_some()
}
