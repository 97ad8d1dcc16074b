//! How games begin: the start position, a line from the book, and random plies.

use lojfer_rules::{Game, Position};
use lojfer_search::strategy::Random;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{Opening, Plan, SelfPlaySettings, StartPosition};

const CHESS960_STARTS: u32 = 960;

/// The random stream of the game with this number.
pub(crate) fn game_random(seed: u64, number: u64) -> Random {
    Random::seed_from_u64(Random::seed_from_u64(seed).random::<u64>() ^ number)
}

impl Plan {
    /// How the game with this number begins.
    pub fn opening(&self, number: u64) -> Game {
        draw_opening(&self.games, &self.book, &mut game_random(self.seed, number))
    }
}

pub(crate) fn draw_opening(settings: &SelfPlaySettings, book: &[Opening], random: &mut Random) -> Game {
    // Both are always drawn, so that the rest of the stream does not depend on `settings.start`.
    let white = random.random_range(0..CHESS960_STARTS);
    let black = random.random_range(0..CHESS960_STARTS);
    let mut game = Game::new(match settings.start {
        StartPosition::Standard => Position::default(),
        StartPosition::Chess960 => Position::chess960(white, white),
        StartPosition::DoubleChess960 => Position::chess960(white, black),
    });
    if let Some((start, moves)) = book.choose(random) {
        game = Game::new(*start);
        for &mv in moves {
            game.play(mv);
        }
    }
    for _ in 0..random.random_range(0..=settings.opening_plies) {
        let Some(&mv) = game.position().legal_moves().choose(random) else { break };
        game.play(mv);
        if game.outcome().is_some() {
            game.undo();
            break;
        }
    }
    game
}
