//! Every kernel that this processor has, against the scalar reference.

#[path = "../../../tests/support/games.rs"]
mod games;

use lojfer_eval::sparse::InputSet;
use lojfer_eval::{Batch, Evaluator, Needs, Policy, Wanted, Wdl};
use lojfer_rules::Position;
use lojfer_sparse::{Kernel, SparseNetwork, SparseShape};

fn positions() -> Vec<Position> {
    let crowded = "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -".parse().unwrap();
    games::random_games(6).flat_map(|game| game.positions().to_vec()).chain([crowded]).collect()
}

fn with_features() -> SparseNetwork {
    let features = "~us.attacks; them.pawns.count(8)".parse().unwrap();
    SparseNetwork::new(&SparseShape { features, ..SparseShape::default() }.noise(2, 0.1)).unwrap()
}

fn answers(network: &mut SparseNetwork, positions: &[Position], wanted: Wanted) -> Vec<(Wdl, Vec<f32>)> {
    let mut batch = Batch::new(Needs::INLINE);
    for position in positions {
        batch.push(&[*position], wanted);
    }
    network.evaluate(&mut batch).unwrap();
    (0..batch.len()).map(|index| (batch.value(index), batch.policy(index).1.to_vec())).collect()
}

#[test]
fn kernels_equal_the_scalar_reference() {
    let kernels = Kernel::available();
    let positions = positions();
    println!("kernels tested: {kernels:?}");
    // The widest spread makes the trunk's sums wrap around.
    for (width, value_hidden, spread) in [(32, 1, 0.2), (128, 16, 0.1), (160, 7, 0.3), (256, 5, 1.0), (576, 32, 50.0)] {
        let shape = SparseShape { width, value_hidden, ..SparseShape::default() };
        let network = SparseNetwork::new(&shape.noise(1, spread)).unwrap();
        let on = |&kernel: &Kernel| answers(&mut network.clone().with_kernel(kernel), &positions, Wanted::Both);
        let reference = on(kernels.last().unwrap());
        assert_ne!(reference[0].1, reference[1].1);
        for kernel in &kernels {
            assert!(on(kernel) == reference, "{kernel} differs at width {width}");
        }
    }
}

#[test]
fn no_kernel_overflows_when_every_activation_and_weight_is_at_its_largest() {
    for sign in [1.0, -1.0] {
        let mut file = SparseShape { width: 512, ..SparseShape::default() }.noise(1, 0.0);
        file.tensors.get_mut("trunk.bias").unwrap().values.fill(2.0);
        file.tensors.get_mut("policy.weight").unwrap().values.fill(sign / 1024.0);
        for kernel in Kernel::available() {
            let mut network = SparseNetwork::new(&file).unwrap().with_kernel(kernel);
            let (_, logits) = answers(&mut network, &[Position::default()], Wanted::Policy).remove(0);
            assert!(logits.iter().all(|logit| (logit - sign).abs() < 0.04), "{kernel}: {logits:?}");
        }
    }
}

#[test]
fn a_score_is_the_values_centipawns() {
    let mut network = SparseNetwork::new(&SparseShape::default().noise(4, 0.4)).unwrap();
    let stack = network.incremental().unwrap();
    let mut scores = Vec::new();
    for position in positions() {
        let score = stack.score(&[position]).unwrap();
        assert!((score - stack.value(&[position]).unwrap().search_score()).abs() <= 3, "{position}");
        scores.push(score);
    }
    assert!(scores.iter().any(|&score| score > 300) && scores.iter().any(|&score| score < -300));
}

#[test]
fn a_position_scores_the_same_alone_in_a_batch_and_in_two_requests() {
    let mut network = with_features();
    let positions = positions();
    for (position, together) in positions.iter().zip(answers(&mut network, &positions, Wanted::Both)) {
        let (value, _) = answers(&mut network, &[*position], Wanted::Value).remove(0);
        let (_, logits) = answers(&mut network, &[*position], Wanted::Policy).remove(0);
        assert_eq!((value, logits), together);
    }
}

#[test]
fn the_stack_of_accumulators_gives_what_a_refresh_does() {
    let fresh = with_features();
    let mut network = fresh.clone();
    for game in games::random_games(2) {
        let stack = network.incremental().unwrap();
        let mut policy = Policy::default();
        for (ply, parent) in game.positions().iter().enumerate() {
            // Some plies are never evaluated.
            for child in parent.legal_moves().iter().take(ply % 4).map(|&mv| [parent.after(mv)]) {
                stack.push();
                let value = stack.value(&child).unwrap();
                stack.policy(&child, &mut policy).unwrap();
                assert_eq!(answers(&mut fresh.clone(), &child, Wanted::Both), [(value, policy.logits.clone())]);
                stack.pop();
            }
            stack.push();
        }
    }
}

#[test]
fn a_file_of_another_shape_or_encoder_is_refused() {
    let mut file = SparseShape::default().noise(3, 0.1);
    file.network["width"] = 64.into();
    assert!(SparseNetwork::new(&file).unwrap_err().to_string().contains("has the shape"));
    file.encoder = "sparse-attacks-99".to_owned();
    assert!(SparseNetwork::new(&file).unwrap_err().to_string().contains("sparse-attacks-99"));
}

#[test]
fn a_recent_position_with_another_clock_is_evaluated_afresh() {
    let shape = SparseShape { inputs: InputSet::Threats, ..SparseShape::default() };
    let network = SparseNetwork::new(&shape.noise(2, 0.1)).unwrap();
    let positions = [0, 80].map(|clock| format!("k7/8/8/8/8/8/8/1R5K w - - {clock} 90").parse().unwrap());
    let in_turn = answers(&mut network.clone(), &positions, Wanted::Value);
    assert_ne!(in_turn[0], in_turn[1]);
    assert_eq!(in_turn[1..], answers(&mut network.clone(), &positions[1..], Wanted::Value));
}
