//! A batch of requests to an evaluator, with the room for its answers.

use std::ops::Range;

use lojfer_rules::{Move, MoveList, Position};

use crate::Wdl;

/// How an evaluator wants to be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    /// How many earlier positions it reads.
    pub history: usize,
    /// Whether a value alone is much cheaper than a value with a policy. Search then asks for a node's policy only
    /// on its second visit, which most nodes never get.
    pub lazy_policy: bool,
    /// How many positions a call should bring to keep it efficient.
    pub batch_size: usize,
}

impl Needs {
    /// A cheap evaluator that is called for one position at a time.
    pub const INLINE: Self = Self { history: 0, lazy_policy: true, batch_size: 1 };

    /// An evaluator that answers many positions at once, with values and policies together.
    pub const fn batched(batch_size: usize, history: usize) -> Self {
        Self { history, lazy_policy: false, batch_size }
    }
}

/// Which of an evaluator's two answers a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Wanted {
    Value,
    Policy,
    Both,
}

/// A position of a game, as an evaluator is shown it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The position.
    pub position: Position,
    /// How often it had stood before, up to 2. It is counted only for evaluators that read history.
    pub repetitions: u8,
}

impl Frame {
    /// The last of a game's positions and `history` before it, newest first. Where the game is shorter its first
    /// position is repeated, so that a bare FEN looks like a quiet past and not like an empty board.
    ///
    /// # Panics
    /// If `line` is empty.
    #[inline]
    pub fn of(line: &[Position], history: usize) -> impl Iterator<Item = Self> + '_ {
        (0..history + 1).map(move |back| {
            let ply = line.len().saturating_sub(back + 1);
            // A capture or a pawn move cannot be undone, so no position before one can be repeated.
            let reversible_plies = if history > 0 { usize::from(line[ply].halfmove_clock().min(100)) } else { 0 };
            let earlier = line[..ply].iter().rev().take(reversible_plies);
            let repetitions = earlier.filter(|other| other.hash() == line[ply].hash()).take(2).count();
            Self { position: line[ply], repetitions: repetitions as u8 }
        })
    }
}

/// One position of a [`Batch`], with the places for its answers.
#[derive(Debug)]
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
    moves: Range<usize>,
    wanted: Wanted,
    value: Wdl,
}

/// Positions on their way to an evaluator, and its answers on their way back. Once warm it allocates nothing.
#[derive(Clone, Debug)]
pub struct Batch {
    needs: Needs,
    entries: Vec<Entry>,
    frames: Vec<Frame>,
    moves: Vec<Move>,
    logits: Vec<f32>,
}

impl Batch {
    /// An empty batch for an evaluator with these needs.
    pub fn new(needs: Needs) -> Self {
        Self { needs, entries: Vec::new(), frames: Vec::new(), moves: Vec::new(), logits: Vec::new() }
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
        self.truncate(0);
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
            let mut moves = MoveList::new();
            position.list_legal_moves(&mut moves);
            self.moves.extend_from_slice(&moves);
            self.logits.resize(self.moves.len(), 0.0);
        }
        let moves = first_move..self.moves.len();
        self.entries.push(Entry { moves, wanted, value: Wdl::DRAW });
        if self.needs.history == 0 {
            self.frames.push(Frame { position: *position, repetitions: 0 });
        } else {
            self.frames.extend(Frame::of(line, self.needs.history));
        }
        self.entries.len() - 1
    }

    /// A request, for an evaluator to answer.
    #[inline]
    pub fn request(&mut self, index: usize) -> Request<'_> {
        let entry = &mut self.entries[index];
        Request {
            position: &self.frames[index * (self.needs.history + 1)].position,
            value: (entry.wanted != Wanted::Policy).then_some(&mut entry.value),
            moves: &self.moves[entry.moves.clone()],
            logits: &mut self.logits[entry.moves.clone()],
        }
    }

    /// Removes the requests from this index on.
    #[inline]
    pub fn truncate(&mut self, index: usize) {
        if let Some(first_move) = self.entries.get(index).map(|entry| entry.moves.start) {
            self.entries.truncate(index);
            self.frames.truncate(index * (self.needs.history + 1));
            self.moves.truncate(first_move);
            self.logits.truncate(first_move);
        }
    }

    /// A request's position and as many before it as the evaluator needs, newest first.
    #[inline]
    pub fn frames(&self, index: usize) -> &[Frame] {
        &self.frames[index * (self.needs.history + 1)..][..self.needs.history + 1]
    }

    /// Sets a request's value and its logits.
    ///
    /// # Panics
    /// If there is not one logit for each of its moves.
    #[inline]
    pub fn answer(&mut self, index: usize, value: Wdl, logits: &[f32]) {
        let entry = &mut self.entries[index];
        entry.value = value;
        self.logits[entry.moves.clone()].copy_from_slice(logits);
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
