//! The memory that a run needs, worked out from its plan alone.

use crate::{ConfigError, Plan, machine};

const PROGRAM_BYTES: f64 = 4e8;
const WINDOW_BYTES_PER_POSITION: f64 = 120.0;
const TREE_BYTES_PER_NODE: f64 = 350.0;
/// Weights, gradients, the optimiser's two moments, and copies on their way to the workers and to disk.
const COPIES_OF_WEIGHTS: f64 = 10.0;
const FLOAT_BYTES: f64 = 4.0;
/// A sparse worker that is waiting for a core keeps older weights alive, as 16-bit integers.
const WORKER_BYTES_PER_WEIGHT: f64 = 2.0;
/// With more workers than this for each core, the other stages hardly ever run.
const MAX_WORKERS_PER_CORE: usize = 256;

pub(crate) fn amount(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.1} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
}

/// Bytes of main memory with this many positions in the replay window, each with what needs it and how to need less.
/// A GPU's own memory is left out.
fn parts(plan: &Plan, window_positions: f64) -> [(f64, &'static str); 5] {
    let size = plan.network.size();
    let workers = plan.threads().workers as f64;
    let on_cpu = match plan.training.device.as_str() {
        "auto" => plan.is_sparse() || lojfer_learn::gpus().is_empty(),
        device => device == "cpu",
    };
    let activations = if on_cpu { size.activations as f64 * plan.training.batch_size as f64 } else { 0.0 };
    let tree = (plan.selfplay.nodes as f64 * TREE_BYTES_PER_NODE).min(1e6 * plan.search.tree.memory_mb as f64);
    let worker = if plan.is_sparse() {
        tree + WORKER_BYTES_PER_WEIGHT * size.weights as f64
    } else {
        let games = plan.selfplay.groups * plan.inference.batch_size;
        tree * games as f64
    };
    let cache = if plan.is_sparse() { 0.0 } else { 1e6 * plan.placement().cache_mb as f64 };
    [
        (COPIES_OF_WEIGHTS * FLOAT_BYTES * size.weights as f64, "the network; make [network] smaller"),
        (FLOAT_BYTES * activations, "a step; lower `training.batch_size`, or make [network] smaller"),
        (workers * worker, "the games under way; lower `run.workers` or `selfplay.nodes`"),
        (WINDOW_BYTES_PER_POSITION * window_positions, "the replay window; lower `replay.min_positions`"),
        (cache, "the cache; lower `inference.cache_mb`"),
    ]
}

pub(crate) fn total(plan: &Plan, window_positions: f64) -> f64 {
    PROGRAM_BYTES + parts(plan, window_positions).iter().map(|(bytes, _)| bytes).sum::<f64>()
}

/// Refuses a plan that this process cannot hold even with the smallest window, before anything is built.
pub(crate) fn check(plan: &Plan) -> Result<(), ConfigError> {
    check_within(plan, machine::memory_bytes() as f64, lojfer_eval::cores())
}

/// Refuses a sweep's run unless the memory holds `at_once` of its kind.
pub(crate) fn check_several(plan: &Plan, at_once: usize) -> Result<(), ConfigError> {
    check(plan)?;
    check_within(plan, (machine::memory_bytes() / at_once as u64) as f64, lojfer_eval::cores()).map_err(|error| {
        ConfigError(format!("{error}. The memory is shared by {at_once} runs; `sweep.cores_per_run` makes them fewer"))
    })
}

fn check_within(plan: &Plan, available: f64, cores: usize) -> Result<(), ConfigError> {
    let window = plan.replay.min_positions as f64;
    let needed = amount(total(plan, window));
    let workers = plan.threads().workers;
    if total(plan, window) > available {
        let (bytes, advice) = parts(plan, window).into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let [available, most] = [available, bytes].map(amount);
        Err(ConfigError(format!(
            "this run needs about {needed} of memory, and may use {available} here. {most} of it is for {advice}"
        )))
    } else if workers > MAX_WORKERS_PER_CORE * cores {
        Err(ConfigError(format!(
            "{workers} workers need about {needed} of memory, and would leave the learner no time on the {cores} cores \
             here; lower `run.workers` or `run.cores`"
        )))
    } else {
        Ok(())
    }
}

/// A warning if the window may outgrow the memory. Whether it will depends on how far the run gets.
pub(crate) fn warning(plan: &Plan) -> Option<String> {
    let needed = total(plan, plan.replay.max_positions as f64);
    let available = machine::memory_bytes() as f64;
    (needed > available).then(|| {
        let [needed, available] = [needed, available].map(amount);
        format!(
            "with a full replay window this run needs about {needed} of memory, and may use {available} here; lower \
             `replay.max_positions` for a long run"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_that_cannot_fit_is_refused_with_its_needs_and_the_key_to_lower() {
        let check = |keys| check_within(&Plan::of_keys(keys), 8e9, 2).map_err(|error| error.0);
        assert_eq!(check("run.cores=64"), Ok(()));
        for (keys, cause) in [
            ("architecture=resnet blocks=128 channels=2048 training.device=cpu", "make [network] smaller"),
            ("run.workers=4096", "lower `run.workers`"),
            ("width=4096 training.batch_size=1000000", "lower `training.batch_size`"),
            ("min_positions=100000000 max_positions=100000000", "needs about 12.5 GB of memory, and may use 8.0 GB"),
        ] {
            let message = check(keys).unwrap_err();
            assert!(message.contains(cause) && message.contains("GB of memory"), "{message}");
        }
    }
}
