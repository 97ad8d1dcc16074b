//! A game that is ready to be sampled, and one position of it.

use std::hint::black_box;

use lojfer_eval::Wdl;
use lojfer_rules::{Move, Position, Square};

use crate::{GameRecord, Target};

/// A position is kept every this many plies, and the others are replayed from it.
const KEYFRAME_PLIES: usize = 16;

/// A game with its value labels, and with keyframes that make any of its positions quick to reach.
#[derive(Debug)]
pub struct LabelledGame {
    pub(crate) record: GameRecord,
    keyframes: Box<[Position]>,
    values: Box<[Wdl]>,
}

impl LabelledGame {
    /// Labels a game by `target`.
    pub fn new(mut record: GameRecord, target: &dyn Target) -> Self {
        let mut position = record.start;
        let mut keyframes = Vec::with_capacity(record.moves.len().div_ceil(KEYFRAME_PLIES));
        for moves in record.moves.chunks(KEYFRAME_PLIES) {
            keyframes.push(position);
            for &mv in moves {
                position.play(mv);
            }
        }
        // Exact copies leave no holes in the heap, as shrinking in place would.
        record.moves = record.moves.clone();
        record.searched = record.searched.clone();
        record.policy = record.policy.clone();
        Self { values: target.values(&record).into(), keyframes: keyframes.into(), record }
    }

    /// The game.
    pub fn record(&self) -> &GameRecord {
        &self.record
    }
}

/// A searched position of a game in a [`Window`](crate::Window).
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    pub(crate) game: &'a LabelledGame,
    pub(crate) index: usize,
}

impl<'a> Sample<'a> {
    /// The game.
    #[inline]
    pub fn record(&self) -> &'a GameRecord {
        &self.game.record
    }

    /// Which of the game's searched positions this is.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The position.
    #[inline]
    pub fn position(&self) -> Position {
        self.position_at(self.ply())
    }

    /// The position and those before it, far enough back to count the repetitions of the last `history` of them.
    pub fn line(&self, history: usize) -> Vec<Position> {
        let oldest = self.ply().saturating_sub(history);
        let first = oldest.saturating_sub(self.position_at(oldest).halfmove_clock().into());
        let mut line = vec![self.position_at(first)];
        for &mv in &self.record().moves[first..self.ply()] {
            line.push(line[line.len() - 1].after(mv));
        }
        line
    }

    /// The game's next searched position.
    pub(crate) fn next(&self) -> Option<Self> {
        (self.index + 1 < self.record().positions()).then_some(Self { index: self.index + 1, ..*self })
    }

    /// The value label, for the side to move.
    #[inline]
    pub fn value(&self) -> Wdl {
        self.game.values[self.index]
    }

    /// Writes the policy label for each of the position's `legal` moves.
    #[inline]
    pub fn fill_policy(&self, legal: &[Move], labels: &mut [f32]) {
        // Every label is compared with every move: that has no branch, and vectorises.
        for (wanted, share) in self.record().policy(self.index) {
            let slot =
                legal.iter().zip(0..).map(|(&mv, slot): (_, u16)| if mv == wanted { slot } else { 0 }).sum::<u16>();
            labels[usize::from(slot)] = share;
        }
    }

    #[inline]
    fn ply(&self) -> usize {
        self.record().opening_plies() + self.index
    }

    #[inline]
    fn position_at(&self, ply: usize) -> Position {
        let mut position = self.game.keyframes[ply / KEYFRAME_PLIES];
        for &mv in &self.record().moves[ply - ply % KEYFRAME_PLIES..ply] {
            position.play(mv);
        }
        position
    }
}

/// Brings the samples' positions and values into the cache. They lie far apart in memory, and in loops this short the
/// processor fetches many of them at once.
pub(crate) fn prefetch_positions(samples: &[Sample]) {
    for sample in samples {
        black_box((sample.ply(), sample.game.keyframes.len(), sample.game.values.len()));
    }
    for sample in samples {
        let keyframe = &sample.game.keyframes[sample.ply() / KEYFRAME_PLIES];
        let moves = &sample.record().moves;
        black_box((keyframe.hash(), keyframe.occupied(), keyframe.turn(), keyframe.role_at(Square::new(0))));
        black_box((moves[sample.ply()], moves[sample.ply() - sample.ply() % KEYFRAME_PLIES], sample.value().win));
    }
}

/// The same for their policy labels.
pub(crate) fn prefetch_policies<'a>(samples: impl Iterator<Item = &'a Sample<'a>> + Clone) {
    for sample in samples.clone() {
        black_box(sample.record().searched[sample.index]);
    }
    for sample in samples {
        let levels = sample.record().levels(sample.index);
        black_box((levels.first().copied(), levels.last().copied()));
    }
}

/// A row of win, draw and loss labels for each sample.
pub(crate) fn value_labels(samples: &[Sample]) -> ndarray::Array2<f32> {
    samples.iter().map(Sample::value).map(|value| [value.win, value.draw, value.loss]).collect::<Vec<_>>().into()
}
