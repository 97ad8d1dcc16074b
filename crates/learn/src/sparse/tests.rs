//! The sparse trainer, held to autograd and to the integer network that plays.

use lojfer_eval::sparse::InputSet;
use lojfer_eval::{Batch, Needs, Placement, Wanted};

use super::*;
use crate::{Learner, NetworkSettings, Trainer, sample_window};

fn shape(width: usize) -> SparseShape {
    SparseShape { width, ..SparseShape::default() }
}

fn trainer(width: usize, settings: &TrainingSettings, seed: u64) -> Trainer {
    Trainer::new(&NetworkSettings::Sparse(shape(width)), settings, &Placement::default(), seed).unwrap()
}

/// A network whose weights have the sizes that training gives them.
fn trained(width: usize, window: &Window) -> Sparse {
    let settings = TrainingSettings { learning_rate: 0.005, ..TrainingSettings::default() };
    let device = Device::on(Hardware::Cpu);
    let mut network = Sparse::new(shape(width), &settings, device, &Team::default(), 1).unwrap();
    let mut optimiser = crate::optimiser::OptimiserState::new(settings.optimiser, &network.parameters, device);
    for step in 0..300 {
        let (_, gradients) = network.gradients(&window.sample(256, step));
        optimiser.step(&network.parameters, gradients, settings.learning_rate, 0.0, &Team::default());
    }
    network
}

#[test]
fn fused_gradients_equal_autograds_and_a_gpus_for_any_policy_share() {
    let window = sample_window(100);
    let samples = window.sample(1300, u64::MAX);
    for (width, policy_share) in [(96, 1.0), (256, 0.3)] {
        let mut network = trained(width, &window);
        network.settings.policy_share = policy_share;
        let (fused_losses, fused) = network.gradients(&samples);
        network.settings.gradients = Gradients::Autograd;
        for device in ["cpu", "mock"] {
            network.device = Device::named(device).unwrap();
            let (losses, plain) = network.gradients(&samples);
            assert!((fused_losses.value - losses.value).abs() < 1e-5, "{device}: {fused_losses:?}, {losses:?}");
            assert!((fused_losses.policy - losses.policy).abs() < 1e-4, "{device}");
            for (index, (name, _)) in network.parameters.iter().enumerate() {
                let largest = plain[index].abs().max().double_value(&[]);
                let is_close = fused[index].allclose(&plain[index], 0.0, 1e-3 * largest, false);
                assert!(largest > 0.0 && is_close, "{name} on {device}");
            }
        }
    }
}

#[test]
fn fused_gradients_equal_autograds_with_heads_and_features() {
    let plain = sample_window(20);
    let mut window = Window::new(TdLambda(0.0));
    for sample in plain.sample(20, 0) {
        let record = sample.record().clone();
        let labels = |index: usize| [index as f32 / 50.0, -1.0, 0.2, 0.0, 0.8, (index % 2) as f32, 0.3];
        let extras = (0..record.positions()).flat_map(labels).collect();
        let values = vec![Wdl::DRAW; record.positions()];
        window.push_labelled(lojfer_data::LabelledGame::with_labels(record, values, extras));
    }
    let heads = "a: mse(size=2, weight=1); b: cross-entropy(size=3); c: binary-cross-entropy(size=2, weight=2)";
    let settings =
        TrainingSettings { auxiliary_heads: heads.to_owned().try_into().unwrap(), ..TrainingSettings::default() };
    let shape = SparseShape { features: "us.attacks & them.pieces; us.pawns.count(8)".parse().unwrap(), ..shape(32) };
    let device = Device::on(Hardware::Cpu);
    let mut network = Sparse::new(shape, &settings, device, &Team::default(), 1).unwrap();
    let mut optimiser = crate::optimiser::OptimiserState::new(settings.optimiser, &network.parameters, device);
    for step in 0..10 {
        let (_, gradients) = network.gradients(&window.sample(256, step));
        optimiser.step(&network.parameters, gradients, 2e-4, 0.0, &Team::default());
    }
    let [(fused_losses, fused), (losses, plain)] = [Gradients::Fused, Gradients::Autograd].map(|gradients| {
        network.settings.gradients = gradients;
        network.batch_gradients(&network.batch_format().load(&window, 300, u64::MAX))
    });
    assert!(losses.size() == [5] && fused_losses.to_kind(Kind::Float).allclose(&losses, 1e-4, 0.0, false));
    for (index, (name, _)) in network.parameters.iter().enumerate() {
        let largest = plain[index].abs().max().double_value(&[]);
        assert!(largest > 0.0 && fused[index].allclose(&plain[index], 0.0, 1e-3 * largest, false), "{name}");
    }
}

#[test]
fn the_number_of_threads_changes_no_bit_of_the_weights() {
    let window = sample_window(100);
    let state_on = |threads| {
        let settings = TrainingSettings { threads, policy_share: 0.25, ..TrainingSettings::default() };
        let mut trainer = trainer(32, &settings, 1);
        let format = trainer.batch_format();
        for step in 0..4 {
            trainer.learn(&format.load(&window, 1700, step), 0.01).unwrap();
        }
        (trainer.take_losses().unwrap(), trainer.state().unwrap())
    };
    assert!(state_on(1) == state_on(3));
}

/// docs/networks.md states these tolerances.
#[test]
fn integer_inference_after_a_reload_is_close_to_libtorch() {
    let window = sample_window(100);
    let network = trained(128, &window);
    let samples = window.sample(2000, u64::MAX);
    let (values, logits) = network.logits(&samples);
    let values = values.softmax(1, Kind::Float);
    let priors = logits.softmax(1, Kind::Float);

    let reloaded = NetworkFile::from_bytes(&network.export().to_bytes()).unwrap();
    let mut batch = Batch::new(Needs::INLINE);
    for sample in &samples {
        batch.push(&[sample.position()], Wanted::Both);
    }
    SparseNetwork::new(&reloaded).unwrap().evaluator().evaluate(&mut batch).unwrap();
    let mut value_error = 0.0_f64;
    let mut prior_error = 0.0_f64;
    for row in 0..batch.len() {
        let error = |theirs: &Tensor, ours: &[f32]| {
            let theirs = theirs.get(row as i64).narrow(0, 0, ours.len() as i64);
            (theirs - Tensor::from_slice(ours)).abs().max().double_value(&[])
        };
        let value = batch.value(row);
        let mut policy = batch.policy(row).1.to_vec();
        lojfer_eval::softmax(&mut policy, 1.0);
        value_error = value_error.max(error(&values, &[value.win, value.draw, value.loss]));
        prior_error = prior_error.max(error(&priors, &policy));
    }
    assert!(value_error < 0.01 && prior_error < 0.01, "{value_error} {prior_error}");
    assert!(values.std(true).double_value(&[]) > 0.1, "the network has learned something to compare");
}

#[test]
fn a_restored_trainer_goes_on_exactly_and_another_shape_is_refused() {
    let window = sample_window(100);
    let trainer = |width, seed| trainer(width, &TrainingSettings::default(), seed);
    let advance = |trainer: &mut Trainer| {
        for _ in 0..5 {
            trainer.step(&window.sample(64, trainer.steps()), 0.0).unwrap();
        }
    };
    let mut first = trainer(32, 1);
    let mut second = trainer(32, 2);
    advance(&mut first);
    second.restore(&first.state().unwrap(), first.steps()).unwrap();
    advance(&mut first);
    advance(&mut second);
    assert!(first.state().unwrap() == second.state().unwrap());
    assert!(trainer(64, 1).restore(&first.state().unwrap(), 10).unwrap_err().to_string().contains("has the shape"));
}

#[test]
fn a_nan_is_neither_trained_on_nor_exported() {
    let mut trainer = trainer(32, &TrainingSettings::default(), 1);
    let mut state = trainer.state().unwrap();
    state.get_mut("value.output.bias").unwrap().values[0] = f32::NAN;
    trainer.restore(&state, 0).unwrap();
    assert!(matches!(trainer.step(&sample_window(1).sample(8, 0), 0.0), Err(LearnError::Diverged)));
    assert!(trainer.export().is_err() && trainer.state().is_err() && trainer.model().is_err());
    assert!(matches!(trainer.step(&[], 0.0), Err(LearnError::NoData)));
}

#[test]
fn a_batch_of_other_inputs_is_refused() {
    let mut trainer = trainer(32, &TrainingSettings::default(), 1);
    let races = BatchFormat::Sparse {
        encoder: InputSet::Races.into(),
        policy_share: 1.0,
        tactical_weight: 1.0,
        is_fused: false,
    };
    let error = trainer.learn(&races.load(&sample_window(1), 8, 0), 0.01).unwrap_err();
    assert!(error.to_string().ends_with(WRONG_BATCH), "{error}");
}
