//! How games begin: the start position, a line from the book, random plies, or a position of the user's code.

use std::sync::Arc;

use lojfer_rules::{Game, Move, Position, PositionError, Rules};
use lojfer_search::strategy::Random;
use parking_lot::RwLock;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Plan, SelfPlaySettings};

const CHESS960_STARTS: u32 = 960;

/// A start, and legal moves from it that do not end the game.
pub type Opening = (Position, Box<[Move]>);

/// Where games begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub enum StartPosition {
    /// The rules' own start.
    Standard,
    /// A random Chess960 array.
    Chess960,
    /// A random Chess960 array for each side.
    DoubleChess960,
    /// This position, under the rules of the games.
    Fen(Position),
}

impl StartPosition {
    const ARRAYS: [Self; 3] = [Self::Standard, Self::Chess960, Self::DoubleChess960];

    /// The position, given the numbers of two arrays that it may need.
    fn position(self, rules: Rules, white: u32, black: u32) -> Result<Position, PositionError> {
        match self {
            Self::Standard => Ok(rules.start()),
            Self::Chess960 => rules.chess960(white, white),
            Self::DoubleChess960 => rules.chess960(white, black),
            Self::Fen(position) => position.under(rules)?.unless_over(),
        }
    }

    /// Refuses a start from which no game under these rules can begin.
    pub fn check(self, rules: Rules) -> Result<(), PositionError> {
        self.position(rules, 0, 0).map(drop)
    }
}

impl From<StartPosition> for String {
    fn from(start: StartPosition) -> Self {
        match start {
            StartPosition::Standard => "standard".to_owned(),
            StartPosition::Chess960 => "chess960".to_owned(),
            StartPosition::DoubleChess960 => "double-chess960".to_owned(),
            StartPosition::Fen(position) => position.to_string(),
        }
    }
}

impl TryFrom<String> for StartPosition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('/') {
            return Position::from_open_fen(&text).map(Self::Fen).map_err(|error| error.to_string());
        }
        let named = Self::ARRAYS.into_iter().find(|&start| String::from(start) == text);
        named.ok_or_else(|| format!("give {} or a FEN", Self::ARRAYS.map(String::from).join(", ")))
    }
}

/// Positions that games begin from as they are. Clones share them, so they can be replaced while games are played.
#[derive(Clone, Debug, Default)]
pub struct Starts(Arc<RwLock<Vec<Position>>>);

impl Starts {
    /// With none, games begin as they would otherwise.
    pub fn set(&self, positions: Vec<Position>) {
        *self.0.write() = positions;
    }
}

impl PartialEq for Starts {
    fn eq(&self, other: &Self) -> bool {
        *self.0.read_recursive() == *other.0.read_recursive()
    }
}

/// The random stream of the game with this number.
pub(crate) fn game_random(seed: u64, number: u64) -> Random {
    Random::seed_from_u64(Random::seed_from_u64(seed).random::<u64>() ^ number)
}

impl Plan {
    /// How the game with this number begins.
    pub fn opening(&self, number: u64) -> Game {
        draw_opening(self.rules, &self.games, &self.book, &self.starts, &mut game_random(self.seed, number))
    }
}

pub(crate) fn draw_opening(
    rules: Rules,
    settings: &SelfPlaySettings,
    book: &[Opening],
    starts: &Starts,
    random: &mut Random,
) -> Game {
    // Both are always drawn, so that the rest of the stream does not depend on `settings.start`.
    let white = random.random_range(0..CHESS960_STARTS);
    let black = random.random_range(0..CHESS960_STARTS);
    let mut game = Game::new(settings.start.position(rules, white, black).expect("the plan has been checked"));
    // A share of 1 draws no number.
    if random.random_bool(settings.book_share) {
        if let Some(&start) = starts.0.read().choose(random) {
            return Game::new(start);
        }
        if let Some((start, moves)) = book.choose(random) {
            game = Game::new(*start);
            for &mv in moves {
                game.play(mv);
            }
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
