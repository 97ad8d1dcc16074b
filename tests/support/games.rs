//! Seeded random games, for the tests of several crates.

use lojfer_rules::{Game, Position};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Finished games from standard, Chess960 and double Chess960 starts in turn.
#[allow(dead_code)]
pub fn random_games(count: u32) -> impl Iterator<Item = Game> {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(7);
    (0..count).map(move |number| {
        let white = rng.random_range(0..960);
        let black = rng.random_range(0..960);
        let starts = [Position::default(), Position::chess960(white, white), Position::chess960(white, black)];
        played_out(starts[number as usize % 3], &mut rng)
    })
}

/// Finished games under these rules until they have so many positions. Every other one is of Chess960, if there is any.
#[allow(dead_code)]
pub fn games_under(rules: &str, positions: usize) -> Vec<Game> {
    let rules: lojfer_rules::Rules = rules.parse().unwrap();
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(7);
    let mut games = Vec::new();
    let mut count = 0;
    while count < positions {
        let array = rules.chess960(rng.random_range(0..960), rng.random_range(0..960));
        let game = played_out(array.ok().filter(|_| games.len() % 2 == 1).unwrap_or(rules.start()), &mut rng);
        count += game.positions().len();
        games.push(game);
    }
    games
}

/// The single rule sets, and some that are joined.
#[allow(dead_code)]
pub fn rule_sets() -> impl Iterator<Item = String> {
    let joined = [
        "nocastle10+stalematewin+torpedo+pawnback+pawnsideways+selfcapture",
        "semitorpedo+pawnsideways+3check+kingofthehill",
        "stalematewin+selfcapture+racingkings",
    ];
    lojfer_rules::Rules::singles().map(String::from).chain(joined.map(String::from))
}

fn played_out(start: Position, rng: &mut impl Rng) -> Game {
    let mut game = Game::new(start);
    while game.outcome().is_none() {
        let moves = game.position().legal_moves();
        // Left to chance, the rarest moves would hardly be tested.
        let rare = moves.iter().find(|mv| mv.is_castle() || mv.is_en_passant()).filter(|_| rng.random());
        game.play(*rare.or(moves.choose(rng)).unwrap());
    }
    game
}
