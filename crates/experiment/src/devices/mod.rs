//! What a run settles with its devices before it starts: which it takes, whether they compute correctly, and the
//! sizes that suit them.

pub(crate) mod trials;

use lojfer_learn::{NetworkSettings, check_run, describe_device, sample_window, usable_gpus};

use crate::resources::selfplay_placement;
use crate::{Config, Observer, Plan, RunError};

/// The width at which the sparse network's `replay.publish_positions` was chosen.
const REFERENCE_WIDTH: usize = 128;

/// The plan with its training device named, and with the open keys chosen that depend on the devices.
///
/// `earlier` is the plan of a run that is being resumed. `plays_here` is false if a cluster plays its games.
pub(crate) fn fit(
    asked: &Config,
    plan: &Plan,
    earlier: Option<&Plan>,
    plays_here: bool,
    observer: &mut dyn Observer,
) -> Result<Plan, RunError> {
    let mut running = plan.clone();
    let seeks_gpu = plan.training.device == "auto" || (!plan.is_sparse() && plan.inference.device == "auto");
    let (gpus, problems) = if seeks_gpu { usable_gpus() } else { Default::default() };
    for problem in problems {
        observer.notice(&problem.to_string());
    }
    if plan.learns_in_python() || (!plan.is_sparse() && !plan.is_deep()) {
        // The checks and trials are for the built-in architectures and learner.
        return Ok(running);
    }
    if plan.training.device == "auto" {
        running.training.device = match gpus.first() {
            Some(gpu) if plan.is_sparse() => sparse_device(plan, gpu, observer),
            Some(gpu) => gpu.clone(),
            None => "cpu".to_owned(),
        };
    }
    for notice in check_run(&running.network, &running.training, &selfplay_placement(&running))? {
        observer.notice(&notice);
    }
    if running.learns_on_gpu() {
        let (name, card) = describe_device(&running.training.device)?;
        observer.notice(&format!("learning on {name}: {card}"));
    }
    let plays_on_gpu = !running.is_sparse() && selfplay_placement(&running).device.split('+').any(is_gpu);
    if plan.run.deterministic {
        if running.learns_on_gpu() || plays_on_gpu {
            observer.notice("a GPU does not repeat its rounding, so this run repeats exactly only on `cpu`");
        }
    } else if let NetworkSettings::Sparse(shape) = &running.network {
        // Copying the weights out stops the learner, and takes longer with more width, while a GPU's step hardly does.
        if running.learns_on_gpu() && earlier.is_none() && asked.is_open("replay.publish_positions") {
            running.replay.publish_positions *= shape.width.div_ceil(REFERENCE_WIDTH) as u64;
        }
    } else {
        fit_sizes(asked, &mut running, earlier, plays_on_gpu && plays_here, observer)?;
    }
    Ok(running)
}

fn is_gpu(name: &str) -> bool {
    !matches!(name.trim(), "auto" | "cpu")
}

/// `gpu` if the sparse network learns faster there than on the threads that it would get, and otherwise the CPU.
fn sparse_device(plan: &Plan, gpu: &str, observer: &mut dyn Observer) -> String {
    if plan.run.deterministic {
        return "cpu".to_owned();
    }
    let mut on_gpu = plan.clone();
    gpu.clone_into(&mut on_gpu.training.device);
    let mut measure = || -> Result<f64, RunError> {
        for notice in check_run(&on_gpu.network, &on_gpu.training, &on_gpu.placement())? {
            observer.notice(&notice);
        }
        let window = sample_window(trials::TRIAL_GAMES);
        Ok(trials::learning(&on_gpu, &window)? / trials::learning(plan, &window)?)
    };
    let (helps, notice) = verdict(gpu, measure());
    observer.notice(&notice);
    if helps { gpu } else { "cpu" }.to_owned()
}

/// Whether a GPU helps, by its speed over the CPU's, and a line that says so.
fn verdict(gpu: &str, ratio: Result<f64, RunError>) -> (bool, String) {
    let speed = |ratio: f64| format!("{gpu} trains {ratio:.1} times as fast as the CPU here");
    match ratio {
        Ok(ratio) if ratio > 1.0 => (true, format!("{}, so it learns, and all cores play", speed(ratio))),
        Ok(ratio) => (false, format!("{}, so it is not used", speed(ratio))),
        Err(error) => (false, format!("{gpu} is not used: {error}")),
    }
}

/// Chooses a deep run's open keys on a GPU. One that is resumed keeps what was chosen at its start.
fn fit_sizes(
    asked: &Config,
    plan: &mut Plan,
    earlier: Option<&Plan>,
    plays_on_gpu: bool,
    observer: &mut dyn Observer,
) -> Result<(), RunError> {
    let mut open = Vec::new();
    if plays_on_gpu {
        open.extend(["inference.batch_size", "run.workers", "selfplay.groups"]);
    }
    if plan.learns_on_gpu() {
        open.push("training.batch_size");
    }
    open.retain(|key| asked.is_open(key));
    if let Some(earlier) = earlier {
        plan.copy_keys(earlier, |key| open.contains(&key));
    }
    if earlier.is_some() || open.is_empty() {
        return Ok(());
    }
    observer.notice("trying sizes on the GPU, which takes some seconds");
    if plays_on_gpu {
        trials::fit_selfplay(plan, asked)?;
    }
    if open.contains(&"training.batch_size") {
        trials::fit_training_batch(plan)?;
    }
    let values = plan.keys();
    let chosen: Vec<_> = open.iter().map(|&key| format!("{key} = {}", values[key])).collect();
    observer.notice(&format!("the trial chose {}", chosen.join(", ")));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Notices(Vec<String>);

    impl Observer for Notices {
        fn notice(&mut self, message: &str) {
            self.0.push(message.to_owned());
        }
    }

    #[test]
    fn the_sparse_network_takes_a_gpu_only_if_that_is_faster_and_right() {
        assert_eq!([3.0, 0.7].map(|ratio| verdict("cuda:0", Ok(ratio)).0), [true, false]);
        let mut notices = Notices(Vec::new());
        assert_eq!(sparse_device(&Plan::default(), "mock:plain", &mut notices), "cpu");
        assert!(notices.0[0].starts_with("mock:plain is not used: `mock:plain` does not agree"), "{:?}", notices.0);
    }
}
