//! The stages of a run. Each owns its state and its threads, and they meet only through bounded channels.
//!
//! ```text
//! sources ──encoded games──▶ intake ──snapshots of the window──▶ loaders ──batches──▶ learner
//!    ▲                          └───────────── orders, in sequence ─────────────────▶    │
//!    └──────── publisher ◀──────────────────── weights ◀─────────────────────────────────┤
//!                  ▲                                                                     ▼
//!                  └────────── a new champion ────────── rater ◀── finished generations ─┘
//!                                                          └──▶ checkpointer ──▶ files
//! ```
//!
//! The [`driver`] turns the intake's credit into orders. The learner carries them out in sequence, and a batch depends
//! only on its order, so no thread's timing affects what is learned from a given sequence of games.

mod budget;
mod checkpointer;
mod driver;
mod intake;
mod learner;
mod loaders;
mod meter;
mod publisher;
mod rater;
mod signals;
mod sources;
mod tally;
#[cfg(test)]
mod testing;
mod validation;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::thread::{Scope, ScopedJoinHandle};

use budget::Budget;
pub(crate) use budget::{is_finished, is_pretraining};
use checkpointer::{CheckpointPlan, Checkpointer};
use crossbeam::channel::bounded;
use driver::Driver;
pub(crate) use intake::Intake;
use lojfer_eval::{Placement, panic_message};
use lojfer_learn::Learner;
use meter::Meter;
use parking_lot::Mutex;
use rater::Rater;
use signals::Signals;
pub use sources::Link;
use sources::{Cluster, Sources};

use crate::rating::RatingPlan;
use crate::replay::Replay;
use crate::resources::{Resources, selfplay_placement};
use crate::storage::{Logbook, RunState};
use crate::{Metrics, Observer, Plan, RunError};

/// Batches that each loader may have built or begun ahead of the learner.
const BATCHES_AHEAD: usize = 2;
/// Generations that may be on their way to disk. Each channel on that way has room for all, so the learner never waits.
const UNSAVED_GENERATIONS: usize = 2;
/// Copies of the weights that may wait for the publisher.
const UNPUBLISHED_SNAPSHOTS: usize = 2;

/// A run that has been opened, with all that its stages start from.
pub(crate) struct Pipeline<'a> {
    pub plan: &'a Plan,
    pub resources: &'a Resources,
    pub root: &'a std::path::Path,
    pub state: RunState,
    pub trainer: Box<dyn Learner>,
    pub replay: Replay,
    pub logbook: &'a mut Logbook,
}

/// Starts a stage's thread. If the stage fails, the others are told to halt.
fn start<'scope>(
    scope: &'scope Scope<'scope, '_>,
    signals: &'scope Signals,
    stage: &'static str,
    work: impl FnOnce() -> Result<(), RunError> + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<(), RunError>>, RunError> {
    let guarded = move || {
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|panic| Err(RunError::Panic { stage, message: panic_message(&*panic) }))
            .inspect_err(|_| signals.halt())
    };
    let thread = std::thread::Builder::new().name(stage.to_owned());
    thread.spawn_scoped(scope, guarded).map_err(|error| RunError::Threads(error.to_string()))
}

impl Pipeline<'_> {
    /// Works until the budget is spent or `stop` is set, or `run.on_generation` ends the run. Returns the last
    /// saved row, and whether that callback has ended it.
    pub fn run(
        self,
        link: Option<Link>,
        observer: &mut dyn Observer,
        stop: &AtomicBool,
    ) -> Result<(Metrics, bool), RunError> {
        let signals = Signals::new(observer, stop);
        let last_row = self.run_stages(link, &signals)?;
        let stopped_early = signals.is_stopped_early();
        let Some(error) = signals.setback.into_inner() else { return Ok((last_row, stopped_early)) };
        observer.notice(&format!("all {} games are saved, and the run can be resumed", last_row.games));
        Err(error)
    }

    fn run_stages(self, link: Option<Link>, signals: &Signals) -> Result<Metrics, RunError> {
        let Self { plan, resources, root, state, mut trainer, replay, logbook } = self;
        let learner_stats = &Mutex::default();
        let threads = plan.threads();
        let loaders = threads.loaders;
        let batch_format = trainer.batch_format();
        let host = resources.host.as_ref();
        let is_remote = link.is_some();
        let models = |placement| resources.models(&plan.network, &placement);

        // Each stage gets its own part of the plan.
        let games = lojfer_selfplay::Plan { book: resources.book.clone(), ..plan.games() };
        let cluster = link.map(|link| Cluster::new(link, plan));
        let sources = Sources { games, workers: threads.workers, labeller: resources.labeller.clone(), cluster };
        let intake = Intake::new(plan, &state, replay);
        let playing = if is_remote { None } else { Some(models(selfplay_placement(plan))?) };
        let rater = Rater::new(RatingPlan::of(plan), models(plan.placement())?, root, &state, signals);
        let champion = rater.champion_weights()?;
        let validation = Placement { cache_mb: 0, threads: 1, ..plan.placement() };
        let saving = CheckpointPlan::of(plan, host, sources.games.starts.clone(), is_remote);
        let mut checkpointer =
            Checkpointer { plan: saving, root, state, logbook, models: models(validation)?, signals };
        checkpointer.renew_starts()?;

        std::thread::scope(|scope| {
            let (to_loaders, jobs) = bounded(BATCHES_AHEAD * loaders + 1);
            let (to_learner, orders) = bounded(BATCHES_AHEAD * loaders);
            let (to_publisher, snapshots) = bounded(UNPUBLISHED_SNAPSHOTS);
            let (to_rater, trained) = bounded(UNSAVED_GENERATIONS);
            let (to_checkpointer, rated) = bounded(UNSAVED_GENERATIONS);
            let (unsaved, unsaved_tokens) = bounded(UNSAVED_GENERATIONS);
            let (published, weights) = bounded(1);
            let mailbox = (published, weights.clone());
            let champions = to_publisher.clone();
            if let Some(champion) = champion {
                champions.send(champion).ok();
            }
            let driver = Driver {
                run: &plan.run,
                is_gated: plan.rating.gating,
                publish_positions: plan.replay.publish_positions,
                budget: Budget::start(plan, host, &intake.last_row),
                sources,
                intake,
                meter: Meter::new(threads),
                to_loaders,
                to_learner,
                weights,
                unsaved,
                learner_stats,
                signals,
            };
            let checkpointer = &mut checkpointer;
            let stages = [
                start(scope, signals, "loaders", move || loaders::run(loaders, batch_format, &jobs))?,
                start(scope, signals, "learner-0", move || {
                    learner::run(trainer.as_mut(), &orders, &to_publisher, &to_rater, learner_stats, signals)
                })?,
                start(scope, signals, "publisher", move || publisher::run(playing, &snapshots, mailbox, signals))?,
                start(scope, signals, "rater", move || rater.run(&trained, &champions, &to_checkpointer))?,
                start(scope, signals, "checkpointer", move || checkpointer.run(&rated, &unsaved_tokens))?,
                start(scope, signals, "intake", move || driver.run())?,
            ];
            for stage in stages {
                stage.join().expect("a stage catches its own panic")?;
            }
            Ok::<(), RunError>(())
        })?;
        Ok(checkpointer.state.metrics)
    }
}
