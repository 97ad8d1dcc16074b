//! `bench --deep`: how near batched self-play comes to libtorch's own speed, and how fast one core can feed a device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lojfer_data::{TdLambda, Window};
use lojfer_eval::batching::{Answers, Device, Service};
use lojfer_eval::planes::{Compact, Encoding, Packed};
use lojfer_eval::{EvalError, Model, NetworkFile, Placement, Precision, Usage, Wdl};
use lojfer_learn::{BatchFormat, NetworkSettings, ResNetShape, Trainer, TrainingSettings, forward_rate};
use lojfer_models::{Loader, Source};
use lojfer_selfplay::{Plan, Pool};

use lojfer_commands::bench::{Report, rate};

const STAND_IN_DELAY: Duration = Duration::from_millis(2);
/// Two groups of this many games keep the stand-in busy.
const STAND_IN_BATCH: usize = 1024;
/// Two groups of this many make 4,096, with trees far too large for any processor's cache.
const CROWDED_BATCH: usize = 2048;
const CROWDED_NODES: u64 = 800;
const POLL: Duration = Duration::from_millis(10);
const WARM_UP_POSITIONS: u64 = 1000;
const LOADER_GAMES: u64 = 50;
const LOADER_POSITIONS: f64 = 2e6;
const LOADER_BATCH: usize = 4096;

/// Answers any batch after a fixed time, with values and priors uneven enough to grow trees of a usual shape.
struct StandIn;

/// A number from 0 to 1, by Fibonacci hashing.
fn pseudo_random(bits: u64) -> f32 {
    (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as f32 / 256.0
}

impl Device for StandIn {
    fn evaluate(&mut self, _: &Arc<NetworkFile>, inputs: &Packed, answers: &mut Answers) -> Result<(), EvalError> {
        let began = Instant::now();
        let positions = inputs.bits.chunks(inputs.bits.len() / inputs.move_counts.len());
        answers.values.extend(positions.map(|planes| {
            let hash = planes.iter().fold(0, |hash, plane| hash ^ plane);
            Wdl::from_score(0.45 + 0.1 * pseudo_random(hash), 0.3)
        }));
        answers.logits.extend(inputs.moves.iter().map(|&output| 4.0 * pseudo_random(output.into())));
        std::thread::sleep(STAND_IN_DELAY.saturating_sub(began.elapsed()));
        Ok(())
    }
}

/// The devices' usage, and the seconds it covers, once `warm_up` positions have been evaluated.
fn self_play(plan: Plan, model: &Arc<dyn Model>, workers: usize, warm_up: u64, time: Duration) -> Result<(Usage, f64)> {
    let pool = Pool::start(plan, Arc::clone(model), workers, 0..u64::MAX)?;
    let usage = || model.usage().context("the model has no device");
    while usage()?.positions < warm_up {
        pool.receive(POLL)?;
    }
    let began = Instant::now();
    let before = usage()?;
    while began.elapsed() < time || usage()?.positions == before.positions {
        pool.receive(POLL)?;
    }
    Ok((usage()? - before, began.elapsed().as_secs_f64()))
}

pub fn measure(device: &str, time: Duration, report: &mut Report) -> Result<()> {
    let cores = lojfer_eval::cores();
    let placement = Placement { device: device.to_owned(), ..Placement::default() };
    for (blocks, channels) in [(4, 32), (6, 64)] {
        let name = format!("resnet_{blocks}x{channels}");
        let shape = ResNetShape { blocks, channels, ..ResNetShape::default() };
        let mut trainer = Trainer::new(&NetworkSettings::ResNet(shape), &TrainingSettings::default(), &placement, 1)?;
        let file = trainer.export()?;
        let full_precision = Placement { precision: Precision::F32, ..placement.clone() };
        report.add(&format!("{name}_f32_forward_per_second"), forward_rate(&file, &full_precision, time)?);
        // Before and after, since a shared machine's speed drifts.
        let before = forward_rate(&file, &placement, time / 2)?;
        let (usage, seconds) = self_play(Plan::default(), &trainer.model()?, cores, WARM_UP_POSITIONS, time)?;
        let forward = before.midpoint(forward_rate(&file, &placement, time / 2)?);
        report.add(&format!("{name}_forward_per_second"), forward);
        report.add(&format!("{name}_selfplay_nodes_per_second"), usage.positions as f64 / seconds);
        report.add(&format!("{name}_selfplay_share_of_forward"), usage.positions as f64 / seconds / forward);
        report.add(&format!("{name}_batch_fill"), usage.batch_fill());
    }

    measure_loaders(time, report)?;

    let stand_in = |nodes, batch_size| {
        let mut plan = Plan::default();
        plan.games.nodes = nodes;
        let placement = Placement { batch_size, ..Placement::default() };
        let model = Service::start(vec![Box::new(StandIn)], &Compact, &placement)?.model(NetworkFile::default());
        // A measurement of seconds begins once every game has a full tree to reuse.
        let warm_up = (2 * batch_size as u64 * nodes) as f64 * time.as_secs_f64().min(1.0);
        let (usage, seconds) = self_play(plan, &model, 1, warm_up as u64, 2 * time)?;
        anyhow::Ok(usage.positions as f64 / seconds)
    };
    report.add("stand_in_leaves_per_second", stand_in(Plan::default().games.nodes, STAND_IN_BATCH)?);
    report.add("stand_in_4096x800_leaves_per_second", stand_in(CROWDED_NODES, CROWDED_BATCH)?);
    if let Some(bytes) = peak_bytes() {
        report.add("stand_in_4096x800_peak_bytes", bytes);
    }
    Ok(())
}

/// The samples a second that one loader makes for a learner that takes no time, from a window far larger than any cache.
fn measure_loaders(time: Duration, report: &mut Report) -> Result<()> {
    let model = Loader::default().load(&Source::Default, &Placement::default())?.model;
    let games = Pool::start(Plan::default(), model, 1, 0..LOADER_GAMES)?.collect::<Result<Vec<_>, _>>()?;
    let mut window = Window::new(TdLambda(0.8));
    for played in games.iter().cycle() {
        window.push(played.record.clone());
        if window.positions() as f64 >= LOADER_POSITIONS * time.as_secs_f64().min(1.0) {
            break;
        }
    }
    let sparse =
        BatchFormat::Sparse { encoder: Default::default(), policy_share: 1.0, tactical_weight: 1.0, is_fused: false };
    for (name, format) in [("sparse", sparse), ("compact", BatchFormat::Planes(Encoding::Compact))] {
        let mut seed = 0;
        let samples = rate(time, || {
            seed += 1;
            std::hint::black_box(format.load(&window, LOADER_BATCH, seed));
            Ok(LOADER_BATCH as u64)
        })?;
        report.add(&format!("loader_{name}_samples_per_second"), samples);
    }
    Ok(())
}

/// The most memory that this process has held, where Linux tells.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    let kibibytes: u64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(1024 * kibibytes)
}
