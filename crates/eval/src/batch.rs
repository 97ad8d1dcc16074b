use std::ops::Range;

use lojfer_rules::{Move, Position};

use crate::{Needs, Wdl};

/// Which of an evaluator's two answers a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Wanted {
    Value,
    Policy,
    Both,
}

/// One position of a [`Batch`], with the places for its answers.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The position to evaluate.
    pub position: &'a Position,
    /// The value to fill in, for the side to move; `None` if it is not wanted.
    pub value: Option<&'a mut Wdl>,
    /// The legal moves; empty if the policy is not wanted.
    pub moves: &'a [Move],
    /// A logit to fill in for each of `moves`. They start at zero.
    pub logits: &'a mut [f32],
}

#[derive(Clone, Debug)]
struct Entry {
    position: usize,
    moves: Range<usize>,
    wanted: Wanted,
    value: Wdl,
}

/// Positions on their way to an evaluator, and its answers on their way back. Once warm it allocates nothing.
#[derive(Clone, Debug)]
pub struct Batch {
    needs: Needs,
    entries: Vec<Entry>,
    positions: Vec<Position>,
    moves: Vec<Move>,
    logits: Vec<f32>,
}

impl Batch {
    /// An empty batch for an evaluator with these needs.
    pub fn new(needs: Needs) -> Self {
        Self { needs, entries: Vec::new(), positions: Vec::new(), moves: Vec::new(), logits: Vec::new() }
    }

    /// The needs that it was made for.
    #[inline]
    pub fn needs(&self) -> Needs {
        self.needs
    }

    /// The number of requests.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no request.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Removes every request.
    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
        self.positions.clear();
        self.moves.clear();
        self.logits.clear();
    }

    /// Asks about the last of `line`, a game's positions so far, and returns the request's index.
    ///
    /// # Panics
    /// If `line` is empty.
    #[inline]
    pub fn push(&mut self, line: &[Position], wanted: Wanted) -> usize {
        let position = line.last().expect("a line ends in the position to evaluate");
        let first_move = self.moves.len();
        if wanted != Wanted::Value {
            self.moves.extend_from_slice(&position.legal_moves());
            self.logits.resize(self.moves.len(), 0.0);
        }
        let moves = first_move..self.moves.len();
        self.entries.push(Entry { position: self.positions.len(), moves, wanted, value: Wdl::DRAW });
        self.positions.push(*position);
        self.entries.len() - 1
    }

    /// A request, for an evaluator to answer.
    #[inline]
    pub fn request(&mut self, index: usize) -> Request<'_> {
        let entry = &mut self.entries[index];
        Request {
            position: &self.positions[entry.position],
            value: (entry.wanted != Wanted::Policy).then_some(&mut entry.value),
            moves: &self.moves[entry.moves.clone()],
            logits: &mut self.logits[entry.moves.clone()],
        }
    }

    /// A request's value, for the side to move.
    #[inline]
    pub fn value(&self, index: usize) -> Wdl {
        self.entries[index].value
    }

    /// A request's legal moves and their logits.
    #[inline]
    pub fn policy(&self, index: usize) -> (&[Move], &[f32]) {
        let moves = &self.entries[index].moves;
        (&self.moves[moves.clone()], &self.logits[moves.clone()])
    }
}
