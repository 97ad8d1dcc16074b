//! The stages of a default run: what each costs, and the speed that follows.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lojfer_data::{TdLambda, Window};
use lojfer_eval::Model;
use lojfer_experiment::{Config, Costs, learner_rate};
use lojfer_learn::{Gradients, Trainer};
use lojfer_selfplay::{Plan, Pool};
use lojfer_sparse::SparseNetwork;

use super::bench::{Report, rate};

const PREDICTED_CORES: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

fn default_run(cores: usize) -> Result<Config> {
    Ok(Config::parse("bench", &format!("run.cores = {cores}"), &[])?)
}

/// `busy_speed` is a core's speed while all are busy, as a share of its speed alone. They share caches and power.
pub fn measure(network: &SparseNetwork, time: Duration, busy_speed: f64, report: &mut Report) -> Result<()> {
    let model: Arc<dyn Model> = Arc::new(network.clone());
    let mut window = Window::new(TdLambda(0.8));
    for played in Pool::start(Plan::default(), Arc::clone(&model), 1, 0..(100.0 * time.as_secs_f64()) as u64 + 1)? {
        window.push(played?.record);
    }
    let config = default_run(2)?;
    measure_steps(&config, &window, time, report)?;
    let [one, two] = [1, 2].map(|threads| learner_rate(&config, &window, threads, time));
    let (one, two) = (one?, two?);
    report.add("learner_samples_per_second", one);
    report.add("learner_two_threads_samples_per_second", two);
    report.add("learner_scaling", two / one);

    let costs = Costs::measure(&config, Some(model), time)?;
    for (stage, seconds) in [
        ("selfplay", costs.selfplay),
        ("intake", costs.intake),
        ("loading", costs.loading),
        ("learning", costs.learning),
        ("publishing", costs.publishing(&config)),
    ] {
        report.add(&format!("{stage}_microseconds_per_position"), 1e6 * seconds);
    }
    for cores in PREDICTED_CORES {
        let speed = costs.speed(&default_run(cores)?, cores) * if cores > 1 { busy_speed } else { 1.0 };
        report.add(&format!("predicted_positions_per_second_on_{cores}_cores"), speed);
    }
    Ok(())
}

/// Whole steps on one thread: sampling, encoding, gradients and the optimiser.
fn measure_steps(config: &Config, window: &Window, time: Duration, report: &mut Report) -> Result<()> {
    for (key, gradients) in [("trainer", Gradients::Fused), ("trainer_autograd", Gradients::Autograd)] {
        let mut settings = config.training.clone();
        settings.gradients = gradients;
        settings.threads = 1;
        let mut trainer = Trainer::new(&config.network, &settings, &config.inference, 1)?;
        let samples = rate(time, || {
            trainer.step(&window.sample(settings.batch_size, trainer.steps()), 0.0)?;
            Ok(settings.batch_size as u64)
        })?;
        report.add(&format!("{key}_samples_per_second"), samples);
    }
    Ok(())
}
