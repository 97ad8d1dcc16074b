//! How many threads each stage of a run gets.

use lojfer_learn::{Gradients, NetworkSettings, TASK_SAMPLES};
use lojfer_rules::text::counted;

use super::Plan;

/// Learning's CPU time beside self-play's, for the sparse network at these reference settings.
const LEARNING_COST: f64 = 1.0 / 3.0;
const REFERENCE_REUSE: f64 = 3.0;
const REFERENCE_NODES: f64 = 40.0;
const REFERENCE_WIDTH: f64 = 128.0;
/// The share of the cores that the learner's threads get while there is no self-play.
const PRETRAINING_SHARE: f64 = 0.75;
/// A sparse step's threads wait for each other several times. With this many more than their work would fill, they
/// still keep up, and sleep for the rest.
const SPARSE_HEADROOM: f64 = 2.0;
const LEARNER_THREADS_A_LOADER: usize = 2;
/// A GPU needs no threads to learn with, and loaders that are ahead of it sleep.
const CORES_A_GPU_LOADER: usize = 4;

/// The threads of a run. There is a worker for every core, and workers pause to make room when the learner is behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Threads {
    /// The cores that the run plans for.
    pub cores: usize,
    /// Threads that play games.
    pub workers: usize,
    /// Threads that build batches.
    pub loaders: usize,
    /// Threads that share each step.
    pub learners: usize,
}

fn or_else(set: usize, chosen: usize) -> usize {
    if set > 0 { set } else { chosen }
}

impl Threads {
    pub(super) fn of(plan: &Plan) -> Self {
        let cores = plan.cores;
        let mut cost =
            LEARNING_COST * (plan.replay.reuse / REFERENCE_REUSE) * (REFERENCE_NODES / plan.selfplay.nodes as f64);
        // Nearly all of a step's time grows with the width, but only a part of self-play's.
        if let NetworkSettings::Sparse(shape) = &plan.network {
            cost *= (shape.width as f64 / REFERENCE_WIDTH).sqrt();
        }
        let has_fused_step =
            plan.is_sparse() && !plan.learns_in_python() && plan.training.gradients == Gradients::Fused;
        let share = cost / (1.0 + cost) * if has_fused_step { SPARSE_HEADROOM } else { 1.0 };
        let share = if plan.pretrain.from.is_empty() { share } else { share.max(PRETRAINING_SHARE) };
        let wanted = ((cores as f64 * share).round() as usize).clamp(1, cores);
        let most_useful = plan.training.batch_size.div_ceil(TASK_SAMPLES);
        let chosen = match (has_fused_step, plan.run.deterministic) {
            _ if plan.learns_on_gpu() => 1,
            // The stages take turns, so a step has all the cores. The fused one is the same on any number.
            (true, true) => cores.min(most_useful),
            (true, false) => wanted.min(most_useful),
            (false, true) => 1,
            (false, false) => wanted,
        };
        let learners = or_else(plan.training.threads, chosen);
        let loaders = match plan.learns_on_gpu() {
            true => cores.div_ceil(CORES_A_GPU_LOADER),
            false => learners.div_ceil(LEARNER_THREADS_A_LOADER),
        };
        Self { cores, workers: or_else(plan.run.workers, cores), loaders: or_else(plan.run.loaders, loaders), learners }
    }

    /// Who plays the games, as in "2 workers".
    pub fn workers_in_words(&self, is_remote: bool) -> String {
        if is_remote { "a cluster's workers".to_owned() } else { counted(self.workers as u64, "worker") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cores_decide_what_is_not_set() {
        for (keys, expected) in [
            ("cores=1", [1, 1, 1]),
            ("cores=2", [2, 1, 1]),
            ("cores=16", [16, 4, 8]),
            ("cores=64", [64, 16, 32]),
            ("cores=16 selfplay.nodes=800", [16, 1, 1]),
            ("cores=16 pretrain.from=games pretrain.steps=9", [16, 6, 12]),
            ("cores=16 training.device=cuda:0", [16, 4, 1]),
            ("cores=64 workers=3 loaders=5 training.threads=7", [3, 5, 7]),
        ] {
            let threads = Plan::of_keys(&format!("width=128 reuse=3 selfplay.nodes=40 {keys}")).threads();
            assert_eq!([threads.workers, threads.loaders, threads.learners], expected, "{keys}");
        }
    }
}
