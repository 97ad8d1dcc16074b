use std::collections::{BTreeMap, VecDeque};

use lojfer_eval::Wdl;
use lojfer_rules::{Move, Position, Square};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::record::FULL_WEIGHT;
use crate::{GameRecord, Target};

/// A position is kept every this many plies, and the others are replayed from it.
const KEYFRAME_PLIES: usize = 16;
/// Draws after which any position will do, so that a window with next to no weight still gives samples.
const MOST_DRAWS: usize = 1000;

#[derive(Debug)]
struct Entry {
    record: GameRecord,
    keyframes: Box<[Position]>,
    values: Box<[Wdl]>,
}

/// A searched position of a game in a [`Window`].
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    entry: &'a Entry,
    index: usize,
}

impl<'a> Sample<'a> {
    /// The game.
    #[inline]
    pub fn record(&self) -> &'a GameRecord {
        &self.entry.record
    }

    /// Which of the game's searched positions this is.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The position.
    #[inline]
    pub fn position(&self) -> Position {
        self.position_at(self.record().opening_plies() + self.index)
    }

    /// The position and those before it, far enough back to count the repetitions of the last `history` of them.
    pub fn line(&self, history: usize) -> Vec<Position> {
        let (ply, moves) = (self.record().opening_plies() + self.index, &self.record().moves);
        let oldest = ply.saturating_sub(history);
        let first = oldest.saturating_sub(self.position_at(oldest).halfmove_clock().into());
        let mut line = vec![self.position_at(first)];
        moves[first..ply].iter().for_each(|&mv| line.push(line[line.len() - 1].after(mv)));
        line
    }

    /// The game's next searched position.
    pub(crate) fn next(&self) -> Option<Self> {
        (self.index + 1 < self.record().positions()).then_some(Self { index: self.index + 1, ..*self })
    }

    /// The value label, for the side to move.
    #[inline]
    pub fn value(&self) -> Wdl {
        self.entry.values[self.index]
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
    fn position_at(&self, ply: usize) -> Position {
        let mut position = self.entry.keyframes[ply / KEYFRAME_PLIES];
        self.record().moves[ply - ply % KEYFRAME_PLIES..ply].iter().for_each(|&mv| position.play(mv));
        position
    }
}

/// A row of win, draw and loss labels for each sample.
pub(crate) fn value_labels(samples: &[Sample]) -> ndarray::Array2<f32> {
    samples.iter().map(Sample::value).map(|value| [value.win, value.draw, value.loss]).collect::<Vec<_>>().into()
}

fn count_weights(heaviest: &mut BTreeMap<u8, usize>, record: &GameRecord, change: isize) {
    let uneven = record.searched.iter().map(|searched| searched.weight).filter(|&weight| weight != FULL_WEIGHT);
    if let Some(weight) = uneven.max() {
        let count = heaviest.entry(weight.max(FULL_WEIGHT)).or_default();
        *count = count.saturating_add_signed(change);
        heaviest.retain(|_, count| *count > 0);
    }
}

/// Names a game for as long as it stays in its [`Window`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(u64);

/// The newest games, from which training positions are drawn in proportion to their weights.
pub struct Window {
    target: Box<dyn Target>,
    entries: VecDeque<Entry>,
    /// For each entry, how many positions had been pushed before it.
    starts: VecDeque<u64>,
    pushed: u64,
    /// The games whose weights are not all 1, counted by their greatest. It follows from the games that are here, so
    /// a window that is filled again draws the same samples.
    heaviest: BTreeMap<u8, usize>,
}

impl Window {
    /// An empty window whose value labels come from `target`.
    pub fn new(target: impl Target + 'static) -> Self {
        let (entries, starts) = Default::default();
        Self { target: Box::new(target), entries, starts, pushed: 0, heaviest: BTreeMap::new() }
    }

    /// The number of positions in it.
    pub fn positions(&self) -> u64 {
        self.starts.front().map_or(0, |oldest| self.pushed - oldest)
    }

    /// Adds a game.
    pub fn push(&mut self, mut record: GameRecord) {
        if record.positions() == 0 {
            return;
        }
        count_weights(&mut self.heaviest, &record, 1);
        let mut position = record.start;
        let keyframes = record.moves.chunks(KEYFRAME_PLIES).map(|moves| {
            let keyframe = position;
            moves.iter().for_each(|&mv| position.play(mv));
            keyframe
        });
        let (keyframes, values) = (keyframes.collect(), self.target.values(&record).into());
        record.moves.shrink_to_fit();
        record.searched.shrink_to_fit();
        record.policy.shrink_to_fit();
        self.starts.push_back(self.pushed);
        self.pushed += record.positions() as u64;
        self.entries.push_back(Entry { record, keyframes, values });
    }

    /// The position with this index, counted from the oldest.
    pub fn get(&self, index: u64) -> Option<Sample<'_>> {
        (index < self.positions()).then(|| self.locate(self.starts[0] + index))
    }

    #[inline]
    fn locate(&self, pushed_before: u64) -> Sample<'_> {
        let game = self.starts.partition_point(|&start| start <= pushed_before) - 1;
        Sample { entry: &self.entries[game], index: (pushed_before - self.starts[game]) as usize }
    }

    /// A game from the older half of the window, whose targets are the stalest. `None` if the window is empty.
    pub fn pick_old(&self, seed: u64) -> Option<(Ticket, &GameRecord)> {
        let index = Xoshiro256PlusPlus::seed_from_u64(seed).random_range(0..=self.entries.len() / 2);
        Some((Ticket(*self.starts.get(index)?), &self.entries[index].record))
    }

    /// Gives a game new targets, and says whether it did: the game must still be there, with the same moves.
    pub fn refresh(&mut self, ticket: Ticket, record: GameRecord) -> bool {
        let is_same =
            |entry: &&mut Entry| entry.record.moves == record.moves && entry.record.positions() == record.positions();
        let entry = self.starts.binary_search(&ticket.0).ok().map(|index| &mut self.entries[index]).filter(is_same);
        let Some(entry) = entry else { return false };
        count_weights(&mut self.heaviest, &record, 1);
        count_weights(&mut self.heaviest, &entry.record, -1);
        (entry.values, entry.record) = (self.target.values(&record).into(), record);
        true
    }

    /// Drops the oldest games for as long as at least `positions` remain.
    pub fn trim(&mut self, positions: u64) {
        while self.starts.get(1).is_some_and(|second| self.pushed - second >= positions) {
            self.starts.pop_front();
            self.entries.pop_front().into_iter().for_each(|old| count_weights(&mut self.heaviest, &old.record, -1));
        }
    }

    /// Draws positions with replacement; none if the window is empty. The same seed draws the same ones.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<Sample<'_>> {
        let Some(&oldest) = self.starts.front() else { return Vec::new() };
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let heaviest = self.heaviest.keys().next_back().copied();
        let draw = |_| {
            let mut draws = 0;
            loop {
                let Sample { entry, index } = self.locate(random.random_range(oldest..self.pushed));
                let is_kept = |heaviest| random.random_range(0..heaviest) < entry.record.searched[index].weight;
                draws += 1;
                if heaviest.is_none_or(is_kept) || draws == MOST_DRAWS {
                    return Sample { entry, index };
                }
            }
        };
        let samples: Vec<_> = (0..count).map(draw).collect();
        // Samples lie far apart in memory. In loops this short the processor fetches many of them at once.
        for &Sample { entry, index } in &samples {
            let ply = entry.record.opening_plies() + index;
            let keyframe = &entry.keyframes[ply / KEYFRAME_PLIES];
            let touched =
                (keyframe.hash(), keyframe.occupied(), keyframe.role_at(Square::new(0)), entry.record.moves[ply]);
            std::hint::black_box((touched, entry.values[index].win, entry.record.searched[index]));
        }
        for sample in &samples {
            let levels = sample.record().levels(sample.index);
            std::hint::black_box((levels.first().copied(), levels.last().copied()));
        }
        samples
    }
}
