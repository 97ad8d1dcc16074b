//! The checkpointer validates each generation, saves it, logs it, and prunes old files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crossbeam::channel::Receiver;
use lojfer_learn::Inference;
use lojfer_selfplay::Starts;
use lojfer_store::layout::SHARDS;

use super::intake::Generation;
use super::learner::TrainedGeneration;
use super::meter::Bottleneck;
use super::rater::RatedGeneration;
use super::signals::Signals;
use super::validation;
use crate::python::Host;
use crate::storage::{Checkpoint, Logbook, RunState, prune};
use crate::{Metrics, Plan, Progress, RunError};

const VALIDATION_SAMPLES: u64 = 4096;
/// A step costs one forward pass and, for the gradients, two more.
const PASSES_PER_SAMPLE: u64 = 3;

/// The part of a plan that the checkpointer needs.
pub(super) struct CheckpointPlan {
    keep_mb: u64,
    validation_every: u64,
    /// `None` for a registered architecture, which is taken to multiply by each weight once.
    flops_per_pass: Option<f64>,
    /// The host of `run.on_generation`, if that is set.
    callback: Option<Arc<Host>>,
    /// The host of `run.starts`, if that is set, and where self-play finds them.
    starts: Option<(Arc<Host>, Starts)>,
    /// What the run says when it first meets each bottleneck, by that one's name.
    advice: HashMap<&'static str, String>,
}

impl CheckpointPlan {
    /// `is_remote` says whether a cluster plays the games.
    pub fn of(plan: &Plan, host: Option<&Arc<Host>>, starts: Starts, is_remote: bool) -> Self {
        let module_flops = host.filter(|_| plan.is_module()).map(|host| host.module.flops);
        Self {
            keep_mb: plan.run.keep_mb,
            validation_every: plan.replay.validation_every,
            flops_per_pass: module_flops.or(plan.network.flops().map(|flops| flops as f64)),
            callback: host.filter(|_| !plan.run.on_generation.is_empty()).cloned(),
            starts: host.filter(|_| !plan.run.starts.is_empty()).map(|host| (Arc::clone(host), starts)),
            advice: Bottleneck::ALL.map(|bottleneck| (bottleneck.name(), bottleneck.line(plan, is_remote))).into(),
        }
    }
}

pub(super) struct Checkpointer<'a, 'o> {
    pub plan: CheckpointPlan,
    pub root: &'a Path,
    /// As it was last saved.
    pub state: RunState,
    pub logbook: &'a mut Logbook,
    /// Validation has devices of its own, so that it shows in none of self-play's figures.
    pub models: Inference,
    pub signals: &'a Signals<'o>,
}

impl Checkpointer<'_, '_> {
    /// Saves each generation that comes, and then takes its token from `unsaved`.
    pub fn run(&mut self, generations: &Receiver<RatedGeneration>, unsaved: &Receiver<()>) -> Result<(), RunError> {
        let mut pruning_notice =
            Some("old shards or checkpoints are now being deleted to stay within `run.keep_mb`; 0 keeps all");
        for generation in generations {
            let progress = self.save(generation)?;
            self.signals.observer.lock().generation(&progress);
            if !self.signals.is_set_back() {
                self.signals.unless_set_back(self.call_user(&progress.metrics))?;
            }
            // The advice is about self-play, which pretraining has none of.
            let limit = progress.metrics.limited_by.filter(|_| progress.metrics.games > 0);
            if let Some(advice) = limit.and_then(|name| self.plan.advice.remove(name.as_str())) {
                self.signals.observer.lock().notice(&advice);
            }
            let CheckpointPlan { keep_mb, validation_every, .. } = self.plan;
            if prune(keep_mb, validation_every, self.root, &self.state, &self.logbook.positions)?
                && let Some(notice) = pruning_notice.take()
            {
                self.signals.observer.lock().notice(notice);
            }
            unsaved.try_recv().ok();
        }
        Ok(())
    }

    fn call_user(&self, metrics: &Metrics) -> Result<(), RunError> {
        if let Some(host) = &self.plan.callback
            && host.report(metrics)?
        {
            self.signals.stop_early();
        }
        self.renew_starts()
    }

    /// Asks `run.starts` where games begin after the last saved generation.
    pub fn renew_starts(&self) -> Result<(), RunError> {
        if let Some((host, starts)) = &self.plan.starts {
            let metrics = Some(&self.state.metrics).filter(|metrics| metrics.generation > 0);
            starts.set(host.starts(
                self.state.rules,
                metrics,
                &SHARDS.path(self.root, self.state.metrics.generation),
            )?);
        }
        Ok(())
    }

    fn save(&mut self, RatedGeneration { trained, ledger, ratings }: RatedGeneration) -> Result<Progress, RunError> {
        let TrainedGeneration { generation, network, state: tensors } = trained;
        let Generation { mut progress, shard, sample_games, validation, next_game, credit, training_positions } =
            generation;
        let row = &mut progress.metrics;
        let weights: usize = network.tensors.values().map(|array| array.values.len()).sum();
        let flops_per_pass = self.plan.flops_per_pass.unwrap_or(2.0 * weights as f64);
        row.flops = flops_per_pass * (row.evaluations + PASSES_PER_SAMPLE * row.samples) as f64;
        let count = VALIDATION_SAMPLES.min(validation.positions()) as usize;
        let samples = validation.sample(count, row.generation);
        let validate = || -> Result<_, RunError> {
            let model = self.models.model(network.clone())?;
            Ok(validation::validate(model.as_ref(), &samples)?)
        };
        let found = self.signals.unless_set_back(validate())?.flatten();
        row.validation_value_loss = found.map(|found| found.losses.value);
        row.validation_policy_loss = found.map(|found| found.losses.policy);
        row.validation_accuracy = found.map(|found| found.accuracy);
        row.logging_seconds = self.logbook.spent.as_secs_f64();

        let state = RunState {
            metrics: row.clone(),
            next_game,
            samples_owed: credit,
            training_positions,
            ledger,
            inherited_positions: self.state.inherited_positions,
            rules: self.state.rules,
        };
        Checkpoint { state: &state, network: state.network_bytes(network), tensors, shard, sample_games }
            .save(self.root)?;
        self.state = state;
        self.logbook.add(row, ratings.as_ref())?;
        progress.curve = ratings.map(|ratings| ratings.checkpoints).unwrap_or_default();
        Ok(progress)
    }
}

#[cfg(test)]
mod tests {
    use lojfer_learn::Learner;
    use lojfer_store::Directory;
    use lojfer_store::directory::RUN;

    use super::*;
    use crate::pipeline::testing::{models, plan, queue, signals, trained};

    #[test]
    fn a_saved_generation_is_logged_and_restored_and_frees_its_place() {
        let plan = plan("validation_every=2");
        let folder = tempfile::tempdir().unwrap();
        let directory = Directory::open(folder.path(), RUN).unwrap();
        let mut logbook = Logbook::open(&directory, &RunState::default(), 0.0, &mut ()).unwrap();
        let signals = signals();
        let generation = RatedGeneration { trained: trained(&plan, 1), ledger: Default::default(), ratings: None };
        let unsaved = queue([()]);
        let mut checkpointer = Checkpointer {
            plan: CheckpointPlan::of(&plan, None, Starts::default(), false),
            root: folder.path(),
            state: RunState::default(),
            logbook: &mut logbook,
            models: models(&plan),
            signals: &signals,
        };
        checkpointer.run(&queue([generation]), &unsaved).unwrap();
        let row = checkpointer.state.metrics;
        assert!(unsaved.is_empty() && row.games == 4 && row.validation_value_loss.is_some());
        assert_eq!(lojfer_data::read_shard(&SHARDS.path(folder.path(), 1)).unwrap().len(), 4);

        let mut resumed = plan.trainer(1, 99).unwrap();
        let state = crate::storage::restore(&directory, &mut resumed, &mut ()).unwrap().unwrap();
        assert!(resumed.state().unwrap() == plan.trainer(1, 1).unwrap().state().unwrap() && state.next_game == 4);
        assert_eq!(lojfer_store::metrics::read(folder.path()).unwrap(), [row]);
    }
}
