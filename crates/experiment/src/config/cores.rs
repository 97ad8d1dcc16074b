//! What follows from `run.cores`: the threads of each stage, and the learning settings that suit them.

use lojfer_learn::NetworkSettings;

use super::Config;

/// Learning's CPU time beside self-play's, for the sparse network at these reference settings.
const LEARNING_COST: f64 = 1.0 / 3.0;
const REFERENCE_REUSE: f64 = 3.0;
const REFERENCE_NODES: f64 = 40.0;
const REFERENCE_WIDTH: f64 = 128.0;
/// The share of the cores that the learner's threads get while there is no self-play.
const PRETRAINING_SHARE: f64 = 0.75;
/// A sparse step has a task for this many samples, so further threads would wait.
const SAMPLES_A_THREAD: usize = 512;
const LEARNER_THREADS_A_LOADER: usize = 2;
/// A GPU needs no threads to learn with, and loaders that are ahead of it sleep.
const CORES_A_GPU_LOADER: usize = 4;
/// Games in the backlog were played with old weights. A long one holds back the start of learning.
const BACKLOG_A_CORE: usize = 2;
const LEAST_BACKLOG: usize = 32;
/// The batch that a sparse run starts with. A larger one costs Elo while the run has made few steps.
const FIRST_BATCH: usize = 2048;
const WARMUP_STEPS: u64 = 300;

/// The threads of a run. There is a worker for every core, and workers pause to make room when the learner is behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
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

/// How many times the first batch suits a machine. It doubles as the cores quadruple, which keeps the threads' waits
/// for each other small and the steps many.
fn batch_scale(cores: usize) -> usize {
    1 << (cores.max(2).next_power_of_two().ilog2().div_ceil(2) - 1).min(3)
}

impl Config {
    /// The threads that it gets on this machine.
    pub fn threads(&self) -> Threads {
        let cores = self.run.core_count();
        let cost =
            LEARNING_COST * (self.replay.reuse / REFERENCE_REUSE) * (REFERENCE_NODES / self.selfplay.nodes as f64);
        // Nearly all of a step's time grows with the width, but only a part of self-play's.
        let cost = match self.network {
            NetworkSettings::Sparse(shape) => cost * (shape.width as f64 / REFERENCE_WIDTH).sqrt(),
            _ => cost,
        };
        let share = cost / (1.0 + cost);
        let share = if self.pretrain.from.is_empty() { share } else { share.max(PRETRAINING_SHARE) };
        let wanted = ((cores as f64 * share).round() as usize).max(1);
        let most_useful = self.training.batch_size.div_ceil(SAMPLES_A_THREAD);
        let chosen = match (self.has_fused_step(), self.run.deterministic) {
            _ if self.learns_on_gpu() => 1,
            // The stages take turns, so a step has all the cores. The fused one is the same on any number.
            (true, true) => cores.min(most_useful),
            (true, false) => wanted.min(most_useful),
            (false, true) => 1,
            (false, false) => wanted,
        };
        let learners = or_else(self.training.threads, chosen);
        let loaders = match self.learns_on_gpu() {
            true => cores.div_ceil(CORES_A_GPU_LOADER),
            false => learners.div_ceil(LEARNER_THREADS_A_LOADER),
        };
        let loaders = or_else(self.run.loaders, loaders);
        Threads { cores, workers: self.run.worker_count(), loaders, learners }
    }

    /// Chooses the sparse network's learning settings for `cores`, but for the keys that `is_set`. A deterministic
    /// run must learn the same on any machine, so nothing in it follows the cores.
    pub(super) fn fit_learning(&mut self, cores: usize, is_set: impl Fn(&str) -> bool) {
        if !self.is_sparse() || self.run.deterministic {
            return;
        }
        let scale = batch_scale(cores);
        if !is_set("training.batch_size") {
            // The learning rate stays. Raising it with the batch, by Adam's square-root rule, cost Elo.
            self.training.batch_size = FIRST_BATCH * scale;
            if !is_set("training.first_batch_size") && scale > 1 {
                self.training.first_batch_size = FIRST_BATCH;
            }
            if !is_set("training.warmup_steps") {
                self.training.warmup_steps = WARMUP_STEPS;
            }
        }
        // Publishing is the one part of the learner's work that its threads do not share.
        if !is_set("replay.publish_positions") {
            self.replay.publish_positions *= scale.div_ceil(2) as u64;
        }
        if !is_set("selfplay.backlog") {
            self.selfplay.backlog = (BACKLOG_A_CORE * cores).max(LEAST_BACKLOG);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(keys: &str) -> Config {
        Config::parse(
            "test",
            "width = 128\nreuse = 3\nselfplay.nodes = 40",
            &keys.split_whitespace().map(str::to_owned).collect::<Vec<_>>(),
        )
        .unwrap()
    }

    #[test]
    fn the_cores_decide_what_is_not_set() {
        let chosen = |keys| {
            let config = config(keys);
            let Threads { workers, loaders, learners, .. } = config.threads();
            let batches = [0, u64::MAX].map(|samples| config.training.batch_size_after(samples));
            ([workers, loaders, learners], batches, config.replay.publish_positions)
        };
        assert_eq!(chosen("cores=1"), ([1, 1, 1], [2048, 2048], 8192));
        assert_eq!(chosen("cores=2"), ([2, 1, 1], [2048, 2048], 8192));
        assert_eq!(chosen("cores=16"), ([16, 2, 4], [2048, 4096], 8192));
        assert_eq!(chosen("cores=64"), ([64, 8, 16], [2048, 8192], 16384));
        assert_eq!(chosen("cores=16 selfplay.nodes=800"), ([16, 1, 1], [2048, 4096], 8192));
        assert_eq!(chosen("cores=16 training.device=cuda:0"), ([16, 4, 1], [2048, 4096], 8192));
        let all_set = "cores=64 workers=3 loaders=5 training.threads=7 training.batch_size=4096 publish_positions=9";
        assert_eq!(chosen(all_set), ([3, 5, 7], [4096, 4096], 9));
    }

    #[test]
    fn a_deterministic_run_learns_alike_on_any_cores() {
        let [few, many] = [1, 64].map(|cores| config(&format!("deterministic=true run.games=9 cores={cores}")));
        assert_eq!((few.training, few.replay), (many.training, many.replay));
    }
}
