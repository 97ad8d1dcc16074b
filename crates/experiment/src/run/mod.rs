//! A run's directory: opening it, restoring what an earlier launch left, and handing that to the pipeline.

mod fork;
mod inputs;
mod refill;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use fork::Parent;
pub use fork::config_for_fork;
pub(crate) use inputs::{Code, Inputs};
use lojfer_eval::NetworkFile;
use lojfer_learn::Learner;
use lojfer_store::directory::RUN;
use lojfer_store::layout::{CONFIG, LATEST, STATES};
use lojfer_store::provenance::{Change, Launch, Provenance};
use lojfer_store::{Directory, Identity, publish};
pub(crate) use trust::check_trust;

use crate::config::source::has_config;
use crate::config::{broken_rule, follow_parent, recipe_keys, unused_keys, why_cannot_resume};
use crate::pipeline::{Pipeline, is_finished, is_pretraining};
use crate::resources::Resources;
use crate::storage::{Checkpoint, Logbook, RunState, restore};
use crate::{
    Config, ConfigError, Link, Machine, Metrics, Observer, Parts, Plan, RunError, devices, disk, machine, memory,
    resolve,
};

/// The folder with a copy of the user's source, under the number of each launch that has changed it.
const CODE: &str = "code";

/// How a call to [`train`] ended.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The last generation's row.
    pub metrics: Metrics,
    /// Whether the budget is spent; otherwise the run was stopped and can be resumed.
    pub finished: bool,
    /// Whether `run.on_generation` has ended it before that.
    pub stopped_early: bool,
    /// The newest network.
    pub network: PathBuf,
}

/// Whether a folder is a run's, of any version.
pub fn is_run(folder: &Path) -> bool {
    RUN.marker(folder).exists()
}

/// Refuses a parent that a new run in `out` could not fork. It writes nothing.
pub fn check_start(plan: &Plan, out: &Path) -> Result<(), RunError> {
    if STATES.generations(out)?.is_empty() {
        Parent::read(plan)?;
    }
    Ok(())
}

/// The plan of the last launch in `out`.
fn read_plan(out: &Path, parts: &Parts) -> Result<Plan, ConfigError> {
    Ok(resolve(&Config::of_run(out, &[], parts)?, Machine::current()))
}

/// The plan of the run in `out`, if one has begun there and its config can be read.
pub(crate) fn stored_plan(out: &Path, parts: &Parts) -> Result<Option<Plan>, RunError> {
    let has_begun = has_config(out) && !STATES.generations(out)?.is_empty();
    Ok(if has_begun { read_plan(out, parts).ok() } else { None })
}

/// Gives open rules, and the keys that a sparse run chooses for itself, the values that they had in `earlier`. A longer
/// budget, another machine or a newer recipe then changes nothing in a run that has begun.
pub(crate) fn keep_choices(plan: &mut Plan, asked: &Config, earlier: &Plan) {
    if asked.is_open("run.rules") {
        plan.run.rules = earlier.run.rules;
    }
    if plan.is_sparse() && earlier.is_sparse() {
        plan.copy_keys(earlier, |key| recipe_keys().contains(&key) && asked.is_open(key));
    }
}

/// Gives the open keys of `[network]`, and open rules, the values that this file has.
fn keep_sizes(plan: &mut Plan, asked: &Config, file: &NetworkFile) {
    if let Ok(network) = asked.parts.architectures.of(file) {
        let mut origin = Plan { network, ..plan.clone() };
        origin.run.rules = file.rules().unwrap_or(plan.run.rules);
        keep_choices(plan, asked, &origin);
    }
}

/// Chooses a fork's open keys by its parent. Any other plan stays as it is.
pub(crate) fn suit_parent(plan: &mut Plan, asked: &Config) -> Result<(), RunError> {
    if let Some(parent) = Parent::find(plan)? {
        keep_sizes(plan, asked, &parent.network);
        follow_parent(plan, asked, parent.positions, parent.rules);
    }
    Ok(())
}

/// The plan of a run in `out` on this machine. Where `config` leaves keys open, a run that has begun keeps its own
/// values, and a fork follows its parent.
pub fn plan_for_run(config: &Config, out: &Path) -> Result<Plan, RunError> {
    let mut plan = resolve(config, Machine::current());
    if let Some(earlier) = stored_plan(out, &config.parts)? {
        keep_choices(&mut plan, config, &earlier);
    } else if let Ok(own) = lojfer_models::read_network(&out.join(LATEST)) {
        // A run that has lost its config still has its network.
        keep_sizes(&mut plan, config, &own);
    } else {
        suit_parent(&mut plan, config)?;
    }
    broken_rule(&plan).map_or(Ok(plan), |rule| Err(ConfigError(rule.problem).into()))
}

/// Trains in the directory `out`, going on from whatever an earlier call left there, until the budget is spent or
/// `stop` is set. Either way the work is saved. With a `link`, whoever is at its other end plays the games, and the run
/// stops when that closes.
pub fn train(
    config: &Config,
    out: &Path,
    link: Option<Link>,
    observer: &mut dyn Observer,
    stop: &AtomicBool,
) -> Result<Summary, RunError> {
    let plan = &plan_for_run(config, out)?;
    if link.is_some() && (plan.run.deterministic || plan.replay.reanalyse > 0.0 || !plan.run.starts.is_empty()) {
        let problem = "a run on a cluster can have neither `run.deterministic` nor `replay.reanalyse` nor `run.starts`";
        return Err(ConfigError(problem.to_owned()).into());
    }
    let code = Code::of([plan])?;
    check_trust(config, &code)?;
    if let Some(expected) = &config.expected_inputs
        && Inputs::of_run(plan, &code)?.identity.key() != *expected
    {
        let problem = "its code, book, parent or games have changed since the sweep began; run the sweep again";
        return Err(ConfigError(problem.to_owned()).into());
    }
    memory::check(plan)?;
    for notice in unused_keys(config, link.is_some()) {
        observer.notice(&notice);
    }
    let earlier = stored_plan(out, &config.parts)?;
    let plan = &devices::fit(config, plan, earlier.as_ref(), link.is_none(), observer)?;
    // `auto` is stored as it is, so that the run can move to another machine.
    let mut stored = plan.clone();
    stored.training.device.clone_from(&config.values.training.device);
    let resources = &Resources::load(plan, &config.parts.targets, observer)?;
    trust::remember(config, &code, observer);
    let mut trainer = resources.learner(plan)?;
    disk::check(plan, out, trainer.as_mut(), link.is_some())?;
    let (directory, state, mut provenance, mut logbook) =
        open(&stored, &config.parts, &code, trainer.as_mut(), out, observer)?;
    let mut last = state.metrics.clone();
    let mut stopped_early = false;
    if !is_finished(plan, &last) {
        let replay = refill::refill(plan, &resources.labeller, &directory, &state, observer)?;
        announce_start(plan, &last, replay.training.positions(), observer);
        let pipeline = Pipeline { plan, resources, root: out, state, trainer, replay, logbook: &mut logbook };
        (last, stopped_early) = pipeline.run(link, observer, stop)?;
    }
    let finished = is_finished(plan, &last);
    // A sweep does not take up a run again that its own callback has ended.
    provenance.finished = finished || stopped_early;
    provenance.write(out)?;
    logbook.write_report()?;
    Ok(Summary { finished, stopped_early: stopped_early && !finished, network: out.join(LATEST), metrics: last })
}

/// Says what the launch starts from, with `window` positions to draw on.
fn announce_start(plan: &Plan, last: &Metrics, window: u64, observer: &mut dyn Observer) {
    if is_pretraining(plan.pretraining(), last) {
        observer.notice(&format!("learning from {window} positions of {}", plan.pretrain.from));
    }
    if last.generation > 0 {
        observer
            .notice(&format!("resuming after generation {}, with {window} positions in the window", last.generation));
    } else if !plan.run.fork.is_empty() {
        let games =
            if plan.pretraining().is_some() { String::new() } else { format!(", with {window} of its positions") };
        observer.notice(&format!("forked from {}{games}", plan.run.fork));
    }
    if let Some(warning) = memory::warning(plan) {
        observer.notice(&warning);
    }
}

/// Locks the run, and brings its files into line with its newest good state.
fn open(
    plan: &Plan,
    parts: &Parts,
    code: &Code,
    trainer: &mut dyn Learner,
    out: &Path,
    observer: &mut dyn Observer,
) -> Result<(Directory, RunState, Provenance, Logbook), RunError> {
    // Whatever may be refused comes before the directory is made.
    let inputs = Inputs::of_launch(plan, code)?.identity;
    let is_new = STATES.generations(out)?.is_empty();
    let parent = if is_new { Parent::read(plan)? } else { None };
    if let Some(parent) = &parent {
        trainer.import(&parent.network).map_err(|error| RunError::refused(plan.run.fork.as_ref(), error))?;
        if let Some(notice) = &parent.notice {
            observer.notice(notice);
        }
    }

    let directory = Directory::open(out, RUN)?;
    let changes = if is_new { Vec::new() } else { changes(plan, parts, out, observer)? };
    let restored = restore(&directory, trainer, observer)?;
    let lineage = parent.as_ref().map(|parent| parent.lineage.clone()).unwrap_or_default();
    let known = Provenance::read(out)?.filter(|_| !is_new);
    let mut provenance = known.unwrap_or(Provenance::new(plan.run.seed, lineage));
    let is_restored = restored.is_some();
    let rules = plan.run.rules;
    let state = match (restored, parent) {
        (Some(state), _) => state,
        (None, Some(parent)) => RunState { rules, ..parent.pass_on(out)? },
        (None, None) => RunState { rules, ..RunState::default() },
    };
    if state.rules != rules {
        return Err(RunError::refused(out, format!("it is a run of `{}`; set `run.rules` to that", state.rules)));
    }
    let logbook = Logbook::open(&directory, &state, start_time(&provenance), observer)?;

    let has_work = !is_finished(plan, &state.metrics);
    let heading = if has_work { "changed since the last launch" } else { "not applied, as the run is finished" };
    for change in &changes {
        observer.notice(&format!("{heading}: {change}"));
    }
    let earlier_inputs = provenance.sittings.last().and_then(|launch| launch.inputs.as_ref());
    for part in earlier_inputs.iter().flat_map(|earlier| earlier.differences(&inputs)) {
        observer.notice(&format!("{heading}: {part}"));
    }
    if has_work {
        let code = keep_code(code, &inputs, &provenance.sittings, out)?;
        provenance.finished = false;
        provenance.sittings.push(Launch {
            started: jiff::Timestamp::now().strftime("%FT%TZ").to_string(),
            after_generation: state.metrics.generation,
            lojfer: env!("CARGO_PKG_VERSION").to_owned(),
            commit: env!("LOJFER_COMMIT").to_owned(),
            libtorch: lojfer_learn::libtorch_version().to_owned(),
            hardware: machine::hardware(),
            changes,
            inputs: Some(inputs),
            code,
        });
        provenance.write(out)?;
    }
    if has_work || !has_config(out) {
        publish(&out.join(CONFIG), plan.to_toml().as_bytes())?;
    }
    if !is_restored {
        let network = state.network_bytes(trainer.export()?);
        let tensors = trainer.state()?;
        Checkpoint { state: &state, network, tensors, shard: Default::default(), sample_games: Vec::new() }
            .save(out)?;
    }
    Ok((directory, state, provenance, logbook))
}

/// How `plan` differs from that of the run's last launch. It is an error if the run cannot go on under it.
fn changes(plan: &Plan, parts: &Parts, root: &Path, observer: &mut dyn Observer) -> Result<Vec<Change>, RunError> {
    if !has_config(root) {
        observer.notice(&format!("{}: it is missing or empty, so changes go unchecked", root.join(CONFIG).display()));
        return Ok(Vec::new());
    }
    let changes = plan.changes_since(&read_plan(root, parts)?);
    for change in &changes {
        if let Some(why) = why_cannot_resume(change) {
            return Err(RunError::refused(root, format!("it cannot go on after the change of {change}: {why}")));
        }
    }
    Ok(changes)
}

/// Copies the user's source into the run, unless the last of the `earlier` launches had the same. It returns the
/// copy's folder, if there is any source.
fn keep_code(code: &Code, inputs: &Identity, earlier: &[Launch], root: &Path) -> Result<Option<String>, RunError> {
    if let Some(last) = earlier.last().filter(|last| last.inputs.as_ref() == Some(inputs)) {
        return Ok(last.code.clone());
    }
    let folder = format!("{CODE}/{}", earlier.len() + 1);
    Ok(code.copy_to(&root.join(&folder))?.then_some(folder))
}

/// When the run began, in seconds since 1970.
fn start_time(provenance: &Provenance) -> f64 {
    let started = provenance.sittings.first().and_then(|first| first.started.parse().ok());
    started.unwrap_or_else(jiff::Timestamp::now).as_second() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_has_begun_keeps_its_choices_but_obeys_what_is_set() {
        let earlier = Plan::of_keys("inputs=races selfplay.nodes=40 window_share=0.3");
        let asked = Config::of_keys("run.minutes=480 reuse=5").unwrap();
        let mut plan = resolve(&asked, Machine { cores: 64 });
        keep_choices(&mut plan, &asked, &earlier);
        let changed: Vec<_> = plan.changes_since(&earlier).into_iter().map(|change| change.key).collect();
        assert_eq!(changed, ["run.minutes", "selfplay.backlog", "replay.reuse"]);
    }
}
