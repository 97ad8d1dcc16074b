//! Games for checks, speed trials and tests. No run learns from them.

use lojfer_data::{End, GameRecord, TdLambda, Window};
use lojfer_eval::{Material, Wdl, softmax};
use lojfer_rules::{Game, Move};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

const MAX_PLIES: usize = 120;
/// In pawns. It is low, so that captures are much preferred.
const TEMPERATURE: f32 = 0.3;
const PAWNS_PER_LOGIT: f32 = 3.0;

/// Both sides like to capture, and value a position by its material.
fn game(number: u64) -> GameRecord {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(number);
    let mut game = Game::default();
    let mut record = GameRecord::new(number, &game);
    while game.outcome().is_none() && record.positions() < MAX_PLIES {
        let position = *game.position();
        let moves = position.legal_moves();
        let mut probabilities: Vec<f32> =
            moves.iter().map(|&mv| -Material::balance(&position.after(mv)) as f32).collect();
        softmax(&mut probabilities, TEMPERATURE);
        let policy: Vec<(Move, f32)> = moves.iter().copied().zip(probabilities).collect();
        let (mv, _) = *policy.choose_weighted(&mut random, |&(_, probability)| probability).unwrap();
        let lead = Material::balance(&position) as f32 / PAWNS_PER_LOGIT;
        record.push(mv, Wdl::from_logits([lead, 0.0, -lead]), &policy);
        game.play(mv);
    }
    record.end = game.outcome().map_or(End::PlyLimit, |outcome| outcome.termination.into());
    record.winner = game.outcome().and_then(|outcome| outcome.winner);
    record
}

/// A window of this many games, the same every time.
pub fn sample_window(games: u64) -> Window {
    let mut window = Window::new(TdLambda(0.5));
    for number in 0..games {
        window.push(game(number));
    }
    window
}
