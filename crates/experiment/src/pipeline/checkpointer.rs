//! The checkpointer validates each generation, saves it, logs it, and prunes old files.

use std::path::Path;

use crossbeam::channel::Receiver;
use lojfer_eval::NetworkFile;

use super::bottleneck::Bottleneck;
use super::learner::{Generation, TrainedGeneration};
use super::rater::RatedGeneration;
use super::signals::Signals;
use super::validation;
use crate::config::Models;
use crate::storage::{Checkpoint, Logbook, RunState, prune};
use crate::{Config, Metrics, Progress, RunError};

const VALIDATION_SAMPLES: u64 = 4096;
/// A step costs one forward pass and, for the gradients, two more.
const PASSES_PER_SAMPLE: u64 = 3;

/// A registered architecture is taken to multiply by each weight once.
fn flops_per_pass(config: &Config, network: &NetworkFile) -> f64 {
    let by_weights = || 2 * network.tensors.values().map(|array| array.values.len()).sum::<usize>();
    match config.host().filter(|_| config.is_module()) {
        Some(host) => host.module.flops,
        None => config.network.flops().unwrap_or_else(by_weights) as f64,
    }
}

pub(super) struct Checkpointer<'a, 'o> {
    config: &'a Config,
    root: &'a Path,
    /// As it was last saved.
    state: RunState,
    logbook: &'a mut Logbook,
    /// Validation has devices of its own, so that it shows in none of self-play's figures.
    inference: Models,
    signals: &'a Signals<'o>,
    /// Whether a cluster plays the games.
    pub is_remote: bool,
    bottlenecks_reported: Vec<Bottleneck>,
    has_reported_pruning: bool,
}

impl<'a, 'o> Checkpointer<'a, 'o> {
    pub fn new(
        config: &'a Config,
        root: &'a Path,
        state: RunState,
        logbook: &'a mut Logbook,
        signals: &'a Signals<'o>,
    ) -> Result<Self, RunError> {
        let mut placement = config.placement();
        placement.cache_mb = 0;
        placement.threads = 1;
        Ok(Self {
            config,
            root,
            state,
            logbook,
            inference: config.models(&placement)?,
            signals,
            is_remote: false,
            bottlenecks_reported: Vec::new(),
            has_reported_pruning: false,
        })
    }

    /// Saves each generation that comes, and then takes its token from `unsaved`.
    pub fn run(&mut self, generations: &Receiver<RatedGeneration>, unsaved: &Receiver<()>) -> Result<(), RunError> {
        for generation in generations {
            let progress = self.save(generation)?;
            self.signals.observer().generation(&progress);
            if !self.config.run.on_generation.is_empty()
                && let Some(host) = self.config.host()
                && host.report(&progress.metrics)?
            {
                self.signals.stop_early();
            }
            self.report_bottleneck();
            let has_deleted = prune(self.config, self.root, &self.state, &self.logbook.positions)?;
            if has_deleted && !self.has_reported_pruning {
                self.has_reported_pruning = true;
                let notice =
                    "old shards or checkpoints are now being deleted to stay within `run.keep_mb`; 0 keeps all";
                self.signals.observer().notice(notice);
            }
            unsaved.try_recv().ok();
        }
        Ok(())
    }

    pub fn into_last_row(self) -> Metrics {
        self.state.metrics
    }

    fn save(&mut self, RatedGeneration { trained, ledger, ratings }: RatedGeneration) -> Result<Progress, RunError> {
        let TrainedGeneration { generation, network, state: tensors } = trained;
        let Generation { mut progress, closed, .. } = generation;
        let row = &mut progress.metrics;
        row.flops = flops_per_pass(self.config, &network) * (row.evaluations + PASSES_PER_SAMPLE * row.samples) as f64;
        let network_bytes = network.to_bytes();
        let count = VALIDATION_SAMPLES.min(closed.validation.positions()) as usize;
        let samples = closed.validation.sample(count, row.generation);
        let validate = || -> Result<_, RunError> {
            let model = self.inference.model(network)?;
            Ok(validation::losses(model.as_ref(), &samples)?)
        };
        let losses = self.signals.unless_out_of_memory(validate())?.flatten();
        row.validation_value_loss = losses.map(|losses| losses.value);
        row.validation_policy_loss = losses.map(|losses| losses.policy);
        row.logging_seconds = self.logbook.spent.as_secs_f64();

        let state = RunState {
            metrics: row.clone(),
            next_game: closed.next_game,
            samples_owed: closed.credit,
            ledger,
            inherited_positions: self.state.inherited_positions,
        };
        Checkpoint {
            state: &state,
            network: network_bytes,
            tensors,
            shard: closed.shard,
            sample_games: closed.sample_games,
        }
        .save(self.root)?;
        self.state = state;
        self.logbook.add(row, ratings.as_ref())?;
        progress.curve = ratings.map(|ratings| ratings.checkpoints).unwrap_or_default();
        Ok(progress)
    }

    /// Says what the run chose and what limits it, once for each bottleneck that it meets.
    fn report_bottleneck(&mut self) {
        if let Some(bottleneck) = self.state.metrics.limited_by.as_deref().and_then(Bottleneck::named)
            && !self.bottlenecks_reported.contains(&bottleneck)
        {
            self.bottlenecks_reported.push(bottleneck);
            self.signals.observer().notice(&bottleneck.line(self.config, self.is_remote));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use crossbeam::channel::bounded;
    use lojfer_store::Directory;
    use lojfer_store::directory::RUN;
    use lojfer_store::layout::SHARDS;

    use super::*;
    use crate::pipeline::testing::{config, trained, trainer};

    #[test]
    fn a_saved_generation_is_logged_and_restored_and_frees_its_place() {
        let config = config("validation_every=2");
        let folder = tempfile::tempdir().unwrap();
        let directory = Directory::open(folder.path(), RUN).unwrap();
        let mut logbook = Logbook::open(&directory, &RunState::default(), 0.0, &mut ()).unwrap();
        let mut observer = ();
        let stop = AtomicBool::new(false);
        let signals = Signals::new(&mut observer, &stop);
        let (to_checkpointer, generations) = bounded(1);
        let (tokens, unsaved) = bounded(1);
        tokens.send(()).unwrap();
        to_checkpointer
            .send(RatedGeneration { trained: trained(&config, 1), ledger: Default::default(), ratings: None })
            .unwrap();
        drop(to_checkpointer);

        let mut checkpointer =
            Checkpointer::new(&config, folder.path(), RunState::default(), &mut logbook, &signals).unwrap();
        checkpointer.run(&generations, &unsaved).unwrap();
        let row = checkpointer.into_last_row();
        assert!(tokens.is_empty() && row.games == 4 && row.validation_value_loss.is_some());
        assert_eq!(lojfer_data::read_shard(&SHARDS.path(folder.path(), 1)).unwrap().len(), 4);

        let mut resumed = trainer(&config, 99);
        let state = crate::storage::restore(&directory, &mut resumed, &mut ()).unwrap().unwrap();
        assert!(resumed.state().unwrap() == trainer(&config, 1).state().unwrap() && state.next_game == 4);
        assert_eq!(lojfer_store::metrics::read(folder.path()).unwrap(), [row]);
    }
}
