//! A game that is ready to be sampled, and one position of it.

use std::cell::RefCell;

use lojfer_eval::Wdl;
use lojfer_eval::prefetch::prefetch_all;
use lojfer_rules::{Move, Position};

use crate::{End, GameRecord, Target};

/// A position is kept every this many plies, and the others are replayed from it.
const KEYFRAME_PLIES: usize = 16;

/// A game with its value labels, and with keyframes that make any of its positions quick to reach.
#[derive(Debug)]
pub struct LabelledGame {
    pub(crate) record: GameRecord,
    keyframes: Box<[Position]>,
    values: Box<[Wdl]>,
    /// Further labels, equally many for each position.
    extras: Box<[f32]>,
}

impl LabelledGame {
    /// Labels a game by `target`.
    pub fn new(record: GameRecord, target: &dyn Target) -> Self {
        let values = target.values(&record);
        Self::with_labels(record, values, Vec::new())
    }

    /// `values` has a label for each searched position, and `extras` equally many for each.
    pub fn with_labels(mut record: GameRecord, values: Vec<Wdl>, extras: Vec<f32>) -> Self {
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
        Self { values: values.into(), extras: extras.into(), keyframes: keyframes.into(), record }
    }

    /// Its value labels.
    pub fn values(&self) -> &[Wdl] {
        &self.values
    }

    /// Gives it other labels, of the sizes that [`with_labels`](Self::with_labels) takes.
    pub fn relabel(&mut self, values: &[Wdl], extras: &[f32]) {
        self.values.copy_from_slice(values);
        self.extras = extras.into();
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

    /// The move that was played.
    #[inline]
    pub fn played(&self) -> Move {
        self.record().moves[self.ply()]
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

    /// The value label as a row of a batch: win, draw and loss.
    #[inline]
    pub(crate) fn value_row(&self) -> [f32; 3] {
        let value = self.value();
        [value.win, value.draw, value.loss]
    }

    /// The plies until the game ended, or -1 if it was not played to its end.
    #[inline]
    pub(crate) fn plies_left(&self) -> f32 {
        match self.record().end {
            // These stop a game at a moment that the position does not decide.
            End::PlyLimit | End::Resignation | End::Agreement => -1.0,
            _ => (self.record().positions() - self.index) as f32,
        }
    }

    /// The further labels that a Python target gave it.
    #[inline]
    pub(crate) fn extras(&self) -> &'a [f32] {
        let width = self.game.extras.len() / self.record().positions();
        &self.game.extras[self.index * width..][..width]
    }

    /// Writes the policy label for each of the position's `legal` moves.
    #[inline]
    pub fn fill_policy(&self, legal: &[Move], labels: &mut [f32]) {
        thread_local! {
            /// Each move's index in `legal`, by origin and destination. Stale entries are never read, so they stay.
            static SLOTS: RefCell<[u8; 64 * 64]> = const { RefCell::new([0; 64 * 64]) };
        }
        let squares = |mv: Move| mv.from().index() * 64 + mv.to().index();
        SLOTS.with_borrow_mut(|slots| {
            for (slot, &mv) in legal.iter().enumerate() {
                slots[squares(mv)] = slot as u8;
            }
            for (wanted, share) in self.record().policy(self.index) {
                let mut slot = usize::from(slots[squares(wanted)]);
                // Promotions share their squares, and a composed position may have more moves than a byte counts.
                if legal.get(slot) != Some(&wanted) {
                    slot = legal.iter().position(|&mv| mv == wanted).unwrap_or(0);
                }
                labels[slot] = share;
            }
        });
    }

    /// Appends those labels to `labels`.
    #[inline]
    pub(crate) fn push_policy(&self, legal: &[Move], labels: &mut Vec<f32>) {
        let first = labels.len();
        labels.resize(first + legal.len(), 0.0);
        self.fill_policy(legal, &mut labels[first..]);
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

/// Iterates over the samples, and prefetches those that come next, because they lie far apart in memory. It takes
/// three stages, since each loads the addresses that the next one needs.
#[inline]
pub(crate) fn prefetched<'s, 'a>(samples: &'s [Sample<'a>]) -> impl Iterator<Item = &'s Sample<'a>> {
    samples.iter().enumerate().map(move |(index, sample)| {
        if let Some(sample) = samples.get(index + 3) {
            prefetch_all(sample.game);
        }
        if let Some(sample) = samples.get(index + 2) {
            let ply = sample.ply();
            let record = sample.record();
            prefetch_all(&sample.game.keyframes[ply / KEYFRAME_PLIES]);
            prefetch_all(&record.moves[ply - ply % KEYFRAME_PLIES..=ply]);
            prefetch_all(&record.searched[sample.index.saturating_sub(1)..=sample.index]);
            prefetch_all(&sample.game.values[sample.index]);
        }
        if let Some(sample) = samples.get(index + 1) {
            prefetch_all(sample.extras());
            prefetch_all(sample.record().levels(sample.index));
        }
        sample
    })
}

/// Whether the sample with this index is among an evenly spread `share` of a batch. The first always is.
#[inline]
pub(crate) fn has_policy_label(index: usize, share: f64) -> bool {
    ((index + 1) as f64 * share).ceil() > (index as f64 * share).ceil()
}
