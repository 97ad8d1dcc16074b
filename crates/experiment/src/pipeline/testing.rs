//! Small inputs for the stages' tests.

use lojfer_data::Window;
use lojfer_eval::Material;
use lojfer_learn::Trainer;
use lojfer_selfplay::GameDriver;

use super::learner::{Generation, TrainedGeneration};
use super::{EncodedGame, Intake};
use crate::config::value_target;
use crate::labels::Labeller;
use crate::replay::Replay;
use crate::storage::RunState;
use crate::{Config, Metrics, Progress};

/// A narrow network and games of ten plies, with these further keys.
pub(super) fn config(keys: &str) -> Config {
    let keys = "cores=2 width=32 selfplay.nodes=4 max_plies=10".split(' ').chain(keys.split_whitespace());
    Config::parse("test", "", &keys.map(str::to_owned).collect::<Vec<_>>()).unwrap()
}

pub(super) fn trainer(config: &Config, seed: u64) -> Trainer {
    Trainer::new(&config.network, &config.learner_settings(), &config.placement(), seed).unwrap()
}

pub(super) fn game(config: &Config, number: u64) -> EncodedGame {
    let played = GameDriver::new(&config.plan()).play(number, &mut Material).unwrap();
    EncodedGame::new(played, &Labeller::new(config)).unwrap()
}

pub(super) fn window(games: u64) -> Window {
    let config = config("");
    let mut window = Window::new(value_target(&config.replay));
    for number in 0..games {
        window.push_labelled(game(&config, number).game);
    }
    window
}

/// A generation of four games, which ends when the run is `number` hours old.
pub(super) fn generation(config: &Config, number: u64) -> Generation {
    let mut metrics = Metrics::default();
    metrics.generation = number - 1;
    let mut intake = Intake::new(config, &RunState { metrics, ..RunState::default() }, Replay::new(&config.replay));
    for number in 0..4 {
        intake.take(game(config, number));
    }
    let mut metrics = intake.row(3600.0 * number as f64);
    metrics.evaluations_per_second = 1e6;
    let closed = intake.close(&metrics);
    let progress = Progress { metrics, done: number as f64 / 10.0, seconds_left: None, curve: Vec::new() };
    Generation { progress, closed, waits: Default::default() }
}

/// That generation, with random weights from the seed `number`.
pub(super) fn trained(config: &Config, number: u64) -> TrainedGeneration {
    let trainer = trainer(config, number);
    TrainedGeneration {
        generation: generation(config, number),
        network: trainer.export().unwrap(),
        state: trainer.state().unwrap(),
    }
}
