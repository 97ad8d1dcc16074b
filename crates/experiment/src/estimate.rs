//! What a run will take, from a second's trial of its network on this machine.

use std::time::{Duration, Instant};

use lojfer_data::{TdLambda, Window};
use lojfer_eval::{NetworkFile, Placement};
use lojfer_learn::{LearnError, NetworkSettings, Trainer, forward_rate};
use lojfer_selfplay::Pool;
use serde::Serialize;

use crate::run::replay::window_size;
use crate::{Config, RunError};

const TRIAL: Duration = Duration::from_millis(500);
/// A trial's batch on a CPU, where a large network would take minutes over a whole one.
const CPU_TRIAL_BATCH: usize = 16;
/// A step costs about three forward passes: one forward and two back.
const PASSES_PER_STEP: f64 = 3.0;
// These are the default run's figures.
const PLIES_PER_GAME: f64 = 120.0;
const PROGRAM_BYTES: f64 = 4e8;
const WINDOW_BYTES: f64 = 120.0;
const SHARD_BYTES: f64 = 16.0;
const TREE_BYTES_PER_NODE: f64 = 350.0;
/// Weights, gradients, the optimiser's two moments, and copies on their way to the workers and to disk.
const COPIES_IN_MEMORY: f64 = 10.0;
/// Two states of three copies each, the next one staged, and `latest.safetensors`.
const COPIES_ON_DISK: f64 = 7.0;

/// A rough forecast of a whole run. Speeds are those of untrained weights, and memory leaves out a GPU's own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Estimate {
    pub seconds: f64,
    pub games: f64,
    pub positions: f64,
    pub memory_bytes: f64,
    pub disk_bytes: f64,
    /// Set if the config's device is not here, so that the trial ran on the CPU.
    pub missing_device: Option<String>,
}

/// Positions a second through self-play and training together.
fn sparse_speed(config: &Config, trainer: &mut Trainer) -> Result<f64, RunError> {
    let (mut window, mut plan) = (Window::new(TdLambda(0.0)), config.plan());
    // A trial of deep searches would not finish a game. Their time is in proportion to their nodes.
    plan.games.nodes = plan.games.nodes.min(64);
    plan.games.max_plies = plan.games.max_plies.min(PLIES_PER_GAME as usize);
    let (scale, began) = (config.selfplay.nodes as f64 / plan.games.nodes as f64, Instant::now());
    let pool = Pool::start(plan, trainer.model()?, 1, 0..u64::MAX)?;
    while window.positions() == 0 || began.elapsed() < TRIAL {
        pool.receive(TRIAL)?.into_iter().for_each(|played| window.push(played.record));
    }
    let playing = scale * began.elapsed().as_secs_f64() / window.positions() as f64;
    drop(pool);

    let (size, mut began) = (config.training.batch_size.min(8192), Instant::now());
    while trainer.steps() < 2 || began.elapsed() < TRIAL {
        trainer.step(&window.sample(size, trainer.steps()), 0.0)?;
        began = if trainer.steps() == 1 { Instant::now() } else { began };
    }
    let training = config.replay.reuse * began.elapsed().as_secs_f64() / ((trainer.steps() - 1) as f64 * size as f64);
    let (cores, workers) = (lojfer_eval::cores() as f64, config.run.worker_count() as f64);
    let playing_alone = playing / workers.min(cores);
    let seconds = if config.run.deterministic {
        playing_alone + training
    } else {
        ((playing + training) / cores).max(training).max(playing_alone)
    };
    Ok(seconds.recip())
}

fn deep_speed(config: &Config, file: &NetworkFile, mut placement: Placement) -> Result<f64, RunError> {
    if placement.device == "cpu" || lojfer_learn::gpus().is_empty() {
        placement.batch_size = placement.batch_size.min(CPU_TRIAL_BATCH);
    }
    let passes = config.selfplay.nodes as f64 + PASSES_PER_STEP * config.replay.reuse;
    Ok(forward_rate(file, &placement, TRIAL)? / passes)
}

impl Estimate {
    /// Tries the config's network for about a second, and writes nothing.
    pub fn of(config: &Config) -> Result<Self, RunError> {
        config.check()?;
        let (mut training, mut placement, mut missing_device) =
            (config.training.clone(), config.inference.clone(), None);
        training.learning_rate = 0.0;
        let is_sparse = matches!(config.network, NetworkSettings::Sparse(_));
        let mut trainer = match Trainer::new(&config.network, &training, &placement, 0) {
            Err(LearnError::Device(problem)) if !is_sparse && problem.contains("is not there") => {
                (training.device, placement.device, missing_device) =
                    ("cpu".to_owned(), "cpu".to_owned(), Some(problem));
                Trainer::new(&config.network, &training, &placement, 0)?
            }
            trainer => trainer?,
        };
        let file = trainer.export()?;
        let speed = if is_sparse { sparse_speed(config, &mut trainer)? } else { deep_speed(config, &file, placement)? };
        let network_bytes = 4.0 * file.tensors.values().map(|array| array.values.len() as f64).sum::<f64>();
        Ok(Self {
            missing_device,
            ..Self::at_speed(config, speed * (1.0 - config.rating.time_share), network_bytes, is_sparse)
        })
    }

    fn at_speed(config: &Config, speed: f64, network_bytes: f64, is_sparse: bool) -> Self {
        let (run, plies) = (&config.run, PLIES_PER_GAME.min(config.selfplay.max_plies as f64));
        let first = |limits: &[f64]| limits.iter().copied().filter(|&limit| limit > 0.0).fold(f64::MAX, f64::min);
        let generation = first(&[run.generation_seconds, run.generation_games as f64 * plies / speed]);
        let pretraining = 60.0 * config.pretrain.minutes;
        let by_games = if run.games > 0 { pretraining + run.games as f64 * plies / speed } else { 0.0 };
        let seconds = first(&[60.0 * run.minutes, by_games, run.generations as f64 * generation]);
        let positions = speed * (seconds - pretraining).max(0.0);

        let borrowed = if config.pretrain.from.is_empty() { 0 } else { config.pretrain.positions };
        let window = (window_size(&config.replay, positions as u64) as f64).min(positions);
        let in_flight =
            run.worker_count() * if is_sparse { 1 } else { config.selfplay.groups * config.inference.batch_size };
        let trees = in_flight as f64 * config.selfplay.nodes as f64 * TREE_BYTES_PER_NODE;
        let cache = if is_sparse { 0.0 } else { 1e6 * config.placement().cache_mb as f64 };
        let everything = SHARD_BYTES * positions + network_bytes * (seconds / generation + 1.0 + COPIES_ON_DISK);
        let needed = SHARD_BYTES * window + network_bytes * (3.0 + COPIES_ON_DISK);
        Self {
            seconds,
            games: positions / plies,
            positions,
            memory_bytes: PROGRAM_BYTES
                + WINDOW_BYTES * window.max(borrowed as f64)
                + COPIES_IN_MEMORY * network_bytes
                + trees
                + cache,
            disk_bytes: if run.keep_mb > 0 { everything.min(needed.max(1e6 * run.keep_mb as f64)) } else { everything },
            missing_device: None,
        }
    }
}
