//! The record of one game: its moves, its result, and the value and policy of each search.

use std::fmt;

use lojfer_eval::Wdl;
use lojfer_rules::{Color, Game, Move, Position, Rules, Termination};
use serde::Serialize;

/// Policies are quantised on a logarithmic scale: a stored probability is `2^((level - TOP_LEVEL) / 4)` times the
/// likeliest move's. Level 0, below a thousandth of it, is zero. That is as fine as a search's own noise, and keeps a
/// position near 15 bytes on disk.
pub(crate) const TOP_LEVEL: u8 = 41;
const LEVELS_PER_DOUBLING: f32 = 4.0;
/// `2^(-1 / LEVELS_PER_DOUBLING)`.
const LEVEL_RATIO: f32 = 0.840_896_4;

/// The stored form of a training weight of 1.
pub(crate) const FULL_WEIGHT: u8 = 16;

/// Each level's probability, relative to the likeliest move's.
static LEVEL_WEIGHTS: [f32; 256] = {
    let mut weights = [0.0; 256];
    let mut level = TOP_LEVEL as usize;
    let mut weight = 1.0;
    while level > 0 {
        weights[level] = weight;
        level -= 1;
        weight *= LEVEL_RATIO;
    }
    weights
};

/// Why a game stopped. The numbers are stored in shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum End {
    Checkmate = 0,
    Resignation = 1,
    Stalemate = 2,
    InsufficientMaterial = 3,
    Repetition = 4,
    FiftyMoves = 5,
    /// The game was cut short and has no result.
    PlyLimit = 6,
    /// An imported game was drawn where no rule had ended it.
    Agreement = 7,
    LastCheck = 8,
    KingAtGoal = 9,
}

impl End {
    /// Every reason, in the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::Checkmate,
        Self::Resignation,
        Self::Stalemate,
        Self::InsufficientMaterial,
        Self::Repetition,
        Self::FiftyMoves,
        Self::PlyLimit,
        Self::Agreement,
        Self::LastCheck,
        Self::KingAtGoal,
    ];
}

impl From<Termination> for End {
    fn from(termination: Termination) -> Self {
        match termination {
            Termination::Checkmate => Self::Checkmate,
            Termination::Stalemate => Self::Stalemate,
            Termination::InsufficientMaterial => Self::InsufficientMaterial,
            Termination::ThreefoldRepetition | Termination::FivefoldRepetition => Self::Repetition,
            Termination::FiftyMoves | Termination::SeventyFiveMoves => Self::FiftyMoves,
            Termination::LastCheck => Self::LastCheck,
            Termination::KingAtGoal => Self::KingAtGoal,
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A searched move, rounded as on disk so that a resumed run learns from the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Searched {
    /// Where its entries in the record's `policy` end.
    pub policy_end: u32,
    pub score: u16,
    pub draw: u8,
    pub weight: u8,
}

impl Searched {
    /// The score and the draw of a position that has no score: a sure loss that is a sure draw, which no value is.
    const NO_SCORE: (u16, u8) = (0, u8::MAX);

    #[inline]
    pub fn has_score(self) -> bool {
        (self.score, self.draw) != Self::NO_SCORE
    }
}

/// A game with what the search thought at each move. It begins with an opening of moves that were not searched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameRecord {
    /// The game's number in its run.
    pub number: u64,
    /// Why it stopped.
    pub end: End,
    /// Who won; `None` for a draw, and for a game cut short.
    pub winner: Option<Color>,
    /// In a game that ignored resignation, the side that would have resigned first.
    pub would_have_resigned: Option<Color>,
    pub(crate) start: Position,
    pub(crate) moves: Vec<Move>,
    pub(crate) searched: Vec<Searched>,
    /// The moves and levels of all positions' policies, end to end.
    pub(crate) policy: Vec<(Move, u8)>,
}

impl GameRecord {
    /// A record that goes on from `opening`. Until its `end` is set, it counts as cut short.
    pub fn new(number: u64, opening: &Game) -> Self {
        Self {
            number,
            end: End::PlyLimit,
            winner: None,
            would_have_resigned: None,
            start: *opening.start(),
            moves: opening.moves().to_vec(),
            searched: Vec::new(),
            policy: Vec::new(),
        }
    }

    /// Adds a legal move, its value for the side that plays it if that is known, and the policy to learn over legal
    /// moves. A policy with no positive share teaches the move played.
    pub fn push(&mut self, mv: Move, value: impl Into<Option<Wdl>>, policy: &[(Move, f32)]) {
        let first = self.policy.len();
        let top = policy.iter().map(|&(_, share)| share).fold(0.0, f32::max);
        let least = top * LEVEL_WEIGHTS[1];
        for &(mv, share) in policy.iter().filter(|&&(_, share)| share > least) {
            let level = f32::from(TOP_LEVEL) + 0.5 + LEVELS_PER_DOUBLING * (share / top).log2();
            self.policy.push((mv, level as u8));
        }
        if self.policy.len() == first {
            self.policy.push((mv, TOP_LEVEL));
        }
        self.policy[first..].sort_unstable_by_key(|&(mv, _)| mv);
        self.moves.push(mv);
        let (score, draw) = value.into().map_or(Searched::NO_SCORE, |value| {
            ((value.score() * f32::from(u16::MAX) + 0.5) as u16, (value.draw * f32::from(u8::MAX) + 0.5) as u8)
        });
        self.searched.push(Searched { policy_end: self.policy.len() as u32, score, draw, weight: FULL_WEIGHT });
    }

    /// How many of the first positions have a value to learn: the result, their own score or a later one.
    pub fn labelled_positions(&self) -> usize {
        if self.has_result() {
            return self.positions();
        }
        self.searched.iter().rposition(|searched| searched.has_score()).map_or(0, |last| last + 1)
    }

    /// Keeps the positions after the [labelled](Self::labelled_positions) ones out of training. The `end` must be set.
    pub fn unweight_unlabelled(&mut self) {
        for position in self.labelled_positions()..self.positions() {
            self.set_weight(position, 0.0);
        }
    }

    /// How often a searched position is drawn for training, where the usual is 1.
    pub fn weight(&self, position: usize) -> f32 {
        f32::from(self.searched[position].weight) / f32::from(FULL_WEIGHT)
    }

    /// Sets that weight, to the nearest sixteenth below 16.
    pub fn set_weight(&mut self, position: usize, weight: f32) {
        self.searched[position].weight = (weight * f32::from(FULL_WEIGHT) + 0.5) as u8;
    }

    /// The sum of the positions' weights.
    pub fn total_weight(&self) -> f32 {
        (0..self.positions()).map(|position| self.weight(position)).sum()
    }

    /// The number of searched positions, which are what training samples.
    #[inline]
    pub fn positions(&self) -> usize {
        self.searched.len()
    }

    /// The number of moves before the first searched one.
    #[inline]
    pub fn opening_plies(&self) -> usize {
        self.moves.len() - self.searched.len()
    }

    /// Where the game began.
    pub fn start(&self) -> &Position {
        &self.start
    }

    /// The rules that it was played under.
    pub fn rules(&self) -> Rules {
        self.start.rules()
    }

    /// Refuses games of which any is of other rules than these.
    pub fn check_rules(records: &[Self], rules: Rules) -> Result<(), String> {
        match records.iter().map(Self::rules).find(|&own| own != rules) {
            Some(own) => Err(format!("it has games of `{own}`, which cannot be mixed with those of `{rules}`")),
            None => Ok(()),
        }
    }

    /// All its moves, opening included.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// The whole game, opening included.
    pub fn game(&self) -> Game {
        let mut game = Game::new(self.start);
        for &mv in &self.moves {
            game.play(mv);
        }
        game
    }

    /// The side to move at a searched position, or after the last one.
    pub fn turn(&self, position: usize) -> Color {
        if (self.opening_plies() + position).is_multiple_of(2) { self.start.turn() } else { !self.start.turn() }
    }

    /// The search's value at a searched position, for the side to move. `None` if the game's source gave none.
    #[inline]
    pub fn search_value(&self, position: usize) -> Option<Wdl> {
        let searched = self.searched[position];
        let score = f32::from(searched.score) / f32::from(u16::MAX);
        searched.has_score().then(|| Wdl::from_score(score, f32::from(searched.draw) / f32::from(u8::MAX)))
    }

    /// What a target builds on: the [search's value](Self::search_value), or else the game's next one, or else its
    /// result. A position with none of those has no weight in training, and gives a draw.
    #[inline]
    pub fn value(&self, position: usize) -> Wdl {
        let side = self.turn(position);
        let from = |later| {
            let value = self.search_value(later)?;
            Some(if self.turn(later) == side { value } else { value.flipped() })
        };
        assert!(position < self.positions(), "there is no such position");
        (position..self.positions()).find_map(from).or_else(|| self.result(side)).unwrap_or(Wdl::DRAW)
    }

    /// The policy target at a searched position. Moves that it leaves out have probability zero.
    #[inline]
    pub fn policy(&self, position: usize) -> impl Iterator<Item = (Move, f32)> + '_ {
        let entries = self.levels(position);
        let scale = 1.0 / entries.iter().map(|&(_, level)| LEVEL_WEIGHTS[usize::from(level)]).sum::<f32>();
        entries.iter().map(move |&(mv, level)| (mv, LEVEL_WEIGHTS[usize::from(level)] * scale))
    }

    /// Whether the game has a result. One that was cut short has none.
    pub fn has_result(&self) -> bool {
        self.end != End::PlyLimit
    }

    /// The result for one side, or `None` if the game was cut short.
    pub fn result(&self, side: Color) -> Option<Wdl> {
        if !self.has_result() {
            return None;
        }
        Some(match self.winner {
            Some(winner) if winner == side => Wdl::WIN,
            Some(_) => Wdl::LOSS,
            None => Wdl::DRAW,
        })
    }

    /// The quantised policy at a searched position.
    #[inline]
    pub(crate) fn levels(&self, position: usize) -> &[(Move, u8)] {
        let start = position.checked_sub(1).map_or(0, |before| self.searched[before].policy_end);
        &self.policy[start as usize..self.searched[position].policy_end as usize]
    }
}
