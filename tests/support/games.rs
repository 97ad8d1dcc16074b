//! Seeded random games, for the tests of several crates.

use lojfer_rules::{Game, Position};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Finished games from standard, Chess960 and double Chess960 starts in turn.
pub fn random_games(count: u32) -> impl Iterator<Item = Game> {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(7);
    (0..count).map(move |number| {
        let white = rng.random_range(0..960);
        let black = rng.random_range(0..960);
        let starts = [Position::default(), Position::chess960(white, white), Position::chess960(white, black)];
        let mut game = Game::new(starts[number as usize % 3]);
        while game.outcome().is_none() {
            let moves = game.position().legal_moves();
            // Left to chance, the rarest moves would hardly be tested.
            let rare = moves.iter().find(|mv| mv.is_castle() || mv.is_en_passant()).filter(|_| rng.random());
            game.play(*rare.or(moves.choose(&mut rng)).unwrap());
        }
        game
    })
}
