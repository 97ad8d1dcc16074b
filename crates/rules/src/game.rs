use std::fmt;

use crate::{Color, Move, Position};

/// The most plies that any reader takes for one game. The longest legal one has 17,697.
pub const MAX_PLIES: usize = 40_000;

/// The rule that ends a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Termination {
    Checkmate,
    Stalemate,
    InsufficientMaterial,
    ThreefoldRepetition,
    FiftyMoves,
    FivefoldRepetition,
    SeventyFiveMoves,
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Checkmate => "checkmate",
            Self::Stalemate => "stalemate",
            Self::InsufficientMaterial => "insufficient material",
            Self::ThreefoldRepetition => "threefold repetition",
            Self::FiftyMoves => "fifty moves",
            Self::FivefoldRepetition => "fivefold repetition",
            Self::SeventyFiveMoves => "seventy-five moves",
        })
    }
}

/// How the rules ended a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` for a draw.
    pub winner: Option<Color>,
    /// The rule that applied.
    pub termination: Termination,
}

/// How many plies before the last of a game's `hashes` the same position stood, nearest first.
#[inline]
pub fn earlier_occurrences(hashes: &[u64], halfmove_clock: u16) -> impl Iterator<Item = usize> + '_ {
    let last = hashes.len().saturating_sub(1);
    let reach = usize::from(halfmove_clock).min(last);
    (2..reach / 2 + 1).map(|moves| 2 * moves).filter(move |back| hashes[last - back] == hashes[last])
}

/// A start position and the moves played from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Game {
    positions: Vec<Position>,
    hashes: Vec<u64>,
    moves: Vec<Move>,
}

impl Default for Game {
    fn default() -> Self {
        Self::new(Position::default())
    }
}

impl Game {
    /// A game with no moves yet.
    pub fn new(start: Position) -> Self {
        Self { positions: vec![start], hashes: vec![start.hash()], moves: Vec::new() }
    }

    /// Where the game began.
    pub fn start(&self) -> &Position {
        &self.positions[0]
    }

    /// Where it stands now.
    #[inline]
    pub fn position(&self) -> &Position {
        &self.positions[self.moves.len()]
    }

    /// Every position from the start to the present one.
    #[inline]
    pub fn positions(&self) -> &[Position] {
        &self.positions
    }

    /// The moves played.
    #[inline]
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Plays a legal move, even past a draw that could have been claimed.
    pub fn play(&mut self, mv: Move) {
        debug_assert!(self.position().is_legal(mv));
        self.positions.push(self.position().after(mv));
        self.moves.push(mv);
        self.hashes.push(self.position().hash());
    }

    /// Takes the last move back.
    pub fn undo(&mut self) -> Option<Move> {
        let mv = self.moves.pop()?;
        self.positions.pop();
        self.hashes.pop();
        Some(mv)
    }

    /// The result when players claim every draw that they can, as Lojfer's own do.
    pub fn outcome(&self) -> Option<Outcome> {
        self.judge((3, Termination::ThreefoldRepetition), (50, Termination::FiftyMoves))
    }

    /// The result when nobody claims a draw.
    pub fn automatic_outcome(&self) -> Option<Outcome> {
        self.judge((5, Termination::FivefoldRepetition), (75, Termination::SeventyFiveMoves))
    }

    fn judge(&self, repetition: (usize, Termination), moves: (u16, Termination)) -> Option<Outcome> {
        let position = self.position();
        let termination = if !position.has_legal_move() {
            if position.is_check() { Termination::Checkmate } else { Termination::Stalemate }
        } else if position.is_insufficient_material() {
            Termination::InsufficientMaterial
        } else if earlier_occurrences(&self.hashes, position.halfmove_clock()).count() + 1 >= repetition.0 {
            repetition.1
        } else if position.halfmove_clock() >= 2 * moves.0 {
            moves.1
        } else {
            return None;
        };
        Some(Outcome { winner: (termination == Termination::Checkmate).then(|| !position.turn()), termination })
    }
}
