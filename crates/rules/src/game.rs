//! Games, and the draws that their history decides.

use crate::{FIFTY_MOVE_PLIES, Move, Outcome, Position, Rules, Termination};

/// The most plies that any reader takes for one game. The longest legal one has 17,697.
pub const MAX_PLIES: usize = 40_000;

/// How many plies before the last of a game's `hashes` the same position stood, nearest first.
#[inline]
pub fn earlier_occurrences(hashes: &[u64], halfmove_clock: u16) -> impl Iterator<Item = usize> + '_ {
    let last = hashes.len().saturating_sub(1);
    let reach = usize::from(halfmove_clock).min(last);
    // A position recurs only after whole moves, and after two at the least.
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

    /// The rules that it is played under.
    pub fn rules(&self) -> Rules {
        self.start().rules()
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
        let by_repetition = (self.occurrences() >= 3).then_some(Termination::ThreefoldRepetition);
        let by_clock = (self.position().halfmove_clock() >= FIFTY_MOVE_PLIES).then_some(Termination::FiftyMoves);
        self.outcome_given(by_repetition.or(by_clock))
    }

    /// The result when nobody claims a draw.
    pub fn automatic_outcome(&self) -> Option<Outcome> {
        let by_repetition = (self.occurrences() >= 5).then_some(Termination::FivefoldRepetition);
        let by_clock = (self.position().halfmove_clock() >= 2 * 75).then_some(Termination::SeventyFiveMoves);
        self.outcome_given(by_repetition.or(by_clock))
    }

    /// How often the present position has stood.
    fn occurrences(&self) -> usize {
        1 + earlier_occurrences(&self.hashes, self.position().halfmove_clock()).count()
    }

    /// What the board decides comes before a `draw` by repetition or by the clock.
    fn outcome_given(&self, draw: Option<Termination>) -> Option<Outcome> {
        let position = self.position();
        let by_board = position.outcome(position.is_check());
        by_board.filter(|outcome| outcome.termination != Termination::FiftyMoves).or(draw.map(Outcome::draw))
    }
}
