//! What a run will take, from a second's trial of its network on this machine.

use std::time::Duration;

use lojfer_eval::NetworkFile;
use lojfer_learn::{LearnError, forward_rate};
use serde::Serialize;

use crate::config::nearest_limit;
use crate::replay::window_size;
use crate::{ConfigError, Costs, Plan, RunError, memory};

const TRIAL: Duration = Duration::from_millis(500);
/// A trial's batch on a CPU, where a large network would take minutes over a whole one.
const CPU_TRIAL_BATCH: usize = 16;
/// A step costs about three forward passes: one forward and two back.
const PASSES_PER_STEP: f64 = 3.0;
// These are the default run's figures.
const PLIES_PER_GAME: f64 = 120.0;
const SHARD_BYTES_PER_POSITION: f64 = 16.0;
/// Two states of three copies each, the next one staged, and `latest.safetensors`.
const COPIES_ON_DISK: f64 = 7.0;
/// The checkpoints that are never deleted: the first and the two newest.
const MIN_CHECKPOINTS: f64 = 3.0;

/// A rough forecast of a whole run. Speeds are those of untrained weights, and memory leaves out a GPU's own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Estimate {
    pub seconds: f64,
    pub games: f64,
    pub positions: f64,
    pub memory_bytes: f64,
    pub disk_bytes: f64,
    /// Set if the plan's device is not here, so that the trial ran on the CPU.
    pub missing_device: Option<String>,
}

/// The positions a second of a deep run, before rating takes its share.
fn deep_speed(plan: &Plan, file: &NetworkFile) -> Result<f64, RunError> {
    let mut placement = plan.placement();
    if placement.device == "cpu" || lojfer_learn::gpus().is_empty() {
        placement.batch_size = placement.batch_size.min(CPU_TRIAL_BATCH);
    }
    let passes = plan.selfplay.nodes as f64 + PASSES_PER_STEP * plan.replay.reuse;
    Ok(forward_rate(file, &placement, TRIAL)? / passes)
}

impl Estimate {
    /// Tries the plan's network for about a second, and writes nothing.
    pub fn of(plan: &Plan) -> Result<Self, RunError> {
        memory::check(plan)?;
        if !plan.is_sparse() && !plan.is_deep() {
            let problem = "only a built-in architecture has an estimate; try the config with `--minutes 1`";
            return Err(ConfigError(problem.to_owned()).into());
        }
        let mut here = plan.clone();
        let mut missing_device = None;
        let file = match plan.trainer(1, 0) {
            Err(LearnError::Device(problem)) if problem.contains("is not there") => {
                missing_device = Some(problem);
                here.training.device = "cpu".to_owned();
                here.inference.device = "cpu".to_owned();
                here.trainer(1, 0)?.export()?
            }
            trainer => trainer?.export()?,
        };
        let speed = if plan.is_sparse() {
            Costs::measure(&here, None, TRIAL)?.speed(&here, lojfer_eval::cores())
        } else {
            deep_speed(&here, &file)? * (1.0 - plan.rating.time_share)
        };

        let Course { seconds, games, positions, window, .. } = Course::at_speed(plan, speed);
        let pretraining_positions = plan.pretraining().map_or(0, |pretrain| pretrain.positions);
        let memory_bytes = memory::total(plan, window.max(pretraining_positions as f64));
        let disk_bytes = disk_bytes(plan, speed, network_bytes(&file));
        Ok(Self { seconds, games, positions, memory_bytes, disk_bytes, missing_device })
    }
}

/// How far a run gets.
struct Course {
    seconds: f64,
    generations: f64,
    games: f64,
    positions: f64,
    /// The positions in its last replay window.
    window: f64,
}

impl Course {
    /// `speed` is in positions a second.
    fn at_speed(plan: &Plan, speed: f64) -> Self {
        let run = &plan.run;
        let plies = PLIES_PER_GAME.min(plan.selfplay.max_plies as f64);
        let generation = nearest_limit(&[run.generation_seconds, run.generation_games as f64 * plies / speed]);
        let pretraining = 60.0 * plan.pretrain.minutes;
        let by_games = if run.games > 0 { pretraining + run.games as f64 * plies / speed } else { 0.0 };
        let by_evaluations = run.evaluations as f64 / (speed * plan.selfplay.nodes as f64);
        let by_samples =
            nearest_limit(&[run.samples as f64, plan.most_pretraining_samples()]) / (speed * plan.replay.reuse);
        let by_pretraining = if plan.pretrain.only { pretraining } else { 0.0 };
        let by_cpu = run.cpu_seconds / plan.cores as f64;
        let by_generations = run.generations as f64 * generation;
        let seconds = nearest_limit(&[
            60.0 * run.minutes,
            by_games,
            by_generations,
            by_evaluations,
            by_samples,
            by_cpu,
            by_pretraining,
        ]);
        let positions = if plan.pretrain.only { 0.0 } else { speed * (seconds - pretraining).max(0.0) };
        let window = (window_size(&plan.replay, positions as u64) as f64).min(positions);
        Self { seconds, generations: seconds / generation, games: positions / plies, positions, window }
    }
}

/// The size of a network's file.
pub(crate) fn network_bytes(file: &NetworkFile) -> f64 {
    (size_of::<f32>() * file.tensors.values().map(|array| array.values.len()).sum::<usize>()) as f64
}

/// What a run of `speed` positions a second has on disk at its end.
pub(crate) fn disk_bytes(plan: &Plan, speed: f64, network_bytes: f64) -> f64 {
    let Course { generations, positions, window, .. } = Course::at_speed(plan, speed);
    let everything = SHARD_BYTES_PER_POSITION * positions + network_bytes * (generations + 1.0 + COPIES_ON_DISK);
    let never_deleted = SHARD_BYTES_PER_POSITION * window + network_bytes * (MIN_CHECKPOINTS + COPIES_ON_DISK);
    match plan.run.keep_mb {
        0 => everything,
        megabytes => everything.min(never_deleted.max(1e6 * megabytes as f64)),
    }
}
