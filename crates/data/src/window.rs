//! The replay window: a buffer of the newest games, from which training samples are drawn.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::record::FULL_WEIGHT;
use crate::rotation::{Cursor, Rotation};
use crate::{GameRecord, LabelledGame, Sample, Target};

/// The games in a sealed chunk.
const CHUNK_GAMES: usize = 256;
/// After this many rejected draws, as in a window with next to no weight, the next position with any weight is taken.
const MAX_DRAWS: usize = 1000;

/// Consecutive games. Copies of a window share its chunks, and one that is changed is copied first.
#[derive(Clone, Default)]
struct Chunk {
    games: Vec<Arc<LabelledGame>>,
    /// For each game, the positions before it in the chunk.
    offsets: Vec<u32>,
}

/// Where a position is stored.
struct Location {
    chunk: usize,
    /// The game's index in the chunk.
    slot: usize,
    /// The position's index in the game.
    index: usize,
}

/// The games whose weights are not all 1, counted by their greatest weight. It depends only on the games that are in
/// the window, so a window that is filled again draws the same samples.
#[derive(Clone, Default)]
struct MaxWeights {
    games: BTreeMap<u8, usize>,
}

impl MaxWeights {
    fn count(&mut self, record: &GameRecord, change: isize) {
        let uneven = record.searched.iter().map(|searched| searched.weight).filter(|&weight| weight != FULL_WEIGHT);
        if let Some(weight) = uneven.max() {
            let count = self.games.entry(weight.max(FULL_WEIGHT)).or_default();
            *count = count.saturating_add_signed(change);
            self.games.retain(|_, count| *count > 0);
        }
    }

    /// The bound for rejection sampling; `None` if every weight is 1.
    fn greatest(&self) -> Option<u8> {
        self.games.keys().next_back().copied()
    }
}

/// Names a game for as long as it stays in its [`Window`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(u64);

/// The newest games, from which training positions are drawn in proportion to their weights.
///
/// A clone is a cheap snapshot: other threads can sample from it, with no lock, while the original changes.
#[derive(Clone)]
pub struct Window {
    target: Arc<dyn Target>,
    /// All but the last are full.
    chunks: Vec<Arc<Chunk>>,
    /// For each chunk, how many positions had been pushed before it.
    chunk_starts: Vec<u64>,
    /// How many games of the first chunk have left the window.
    trimmed: usize,
    /// How many positions have ever been pushed.
    pushed: u64,
    max_weights: MaxWeights,
    /// If it draws without replacement, where it goes on from.
    cursor: Option<Cursor>,
}

impl Window {
    /// An empty window whose value labels come from `target`.
    pub fn new(target: impl Target + 'static) -> Self {
        Self {
            target: Arc::new(target),
            chunks: Vec::new(),
            chunk_starts: Vec::new(),
            trimmed: 0,
            pushed: 0,
            max_weights: MaxWeights::default(),
            cursor: None,
        }
    }

    /// The number of positions in it.
    pub fn positions(&self) -> u64 {
        self.game(0).map_or(0, |(oldest, _)| self.pushed - oldest)
    }

    /// Adds a game.
    pub fn push(&mut self, record: GameRecord) {
        self.push_labelled(LabelledGame::new(record, self.target.as_ref()));
    }

    /// Adds a game that another thread has labelled.
    pub fn push_labelled(&mut self, game: LabelledGame) {
        let positions = game.record.positions() as u64;
        if positions == 0 {
            return;
        }
        self.max_weights.count(&game.record, 1);
        if self.chunks.last().is_none_or(|last| last.games.len() == CHUNK_GAMES) {
            self.chunks.push(Arc::default());
            self.chunk_starts.push(self.pushed);
        }
        let last = self.chunks.len() - 1;
        let chunk = Arc::make_mut(&mut self.chunks[last]);
        chunk.offsets.push((self.pushed - self.chunk_starts[last]) as u32);
        chunk.games.push(Arc::new(game));
        self.pushed += positions;
    }

    /// The position with this index, counted from the oldest.
    pub fn get(&self, index: u64) -> Option<Sample<'_>> {
        let (oldest, _) = self.game(0)?;
        (index < self.positions()).then(|| self.sample_at(oldest + index))
    }

    /// A game from the older half of the window, whose targets are the stalest. `None` if the window is empty.
    pub fn pick_old(&self, seed: u64) -> Option<(Ticket, &GameRecord)> {
        let (last, full) = self.chunks.split_last()?;
        let games = CHUNK_GAMES * full.len() + last.games.len() - self.trimmed;
        let index = Xoshiro256PlusPlus::seed_from_u64(seed).random_range(0..=games / 2);
        let (start, game) = self.game(index)?;
        Some((Ticket(start), &game.record))
    }

    /// Gives a game new targets, and says whether it did: the game must still be there, with the same moves.
    pub fn refresh(&mut self, ticket: Ticket, record: GameRecord) -> bool {
        self.refresh_labelled(ticket, LabelledGame::new(record, self.target.as_ref()))
    }

    /// As [`refresh`](Self::refresh), with a game that another thread has labelled.
    pub fn refresh_labelled(&mut self, Ticket(start): Ticket, game: LabelledGame) -> bool {
        if !(self.pushed - self.positions()..self.pushed).contains(&start) {
            return false;
        }
        let Location { chunk, slot, index } = self.find(start);
        let old = &self.chunks[chunk].games[slot].record;
        if index != 0 || old.moves != game.record.moves || old.positions() != game.record.positions() {
            return false;
        }
        self.max_weights.count(&game.record, 1);
        self.max_weights.count(old, -1);
        Arc::make_mut(&mut self.chunks[chunk]).games[slot] = Arc::new(game);
        true
    }

    /// Drops the oldest games for as long as at least `positions` remain.
    pub fn trim(&mut self, positions: u64) {
        while self.game(1).is_some_and(|(second, _)| self.pushed - second >= positions) {
            self.max_weights.count(&self.chunks[0].games[self.trimmed].record, -1);
            self.trimmed += 1;
            if self.trimmed == CHUNK_GAMES {
                self.chunks.remove(0);
                self.chunk_starts.remove(0);
                self.trimmed = 0;
            }
        }
    }

    /// A snapshot whose [`sample`](Self::sample) goes on from a run's `cursor`, nearly without replacement.
    #[must_use]
    pub fn at(&self, cursor: Cursor) -> Self {
        Self { cursor: Some(cursor), ..self.clone() }
    }

    /// Draws positions, by default with replacement; none if the window is empty. The same seed draws the same ones.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<Sample<'_>> {
        let Some((oldest, _)) = self.game(0) else { return Vec::new() };
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let max_weight = self.max_weights.greatest();
        let weight = |sample: &Sample| sample.record().searched[sample.index].weight;
        let mut may_have_weight = true;
        let mut rotation = self.cursor.map(|cursor| Rotation::new(oldest..self.pushed, cursor));
        let draw = |_| {
            let mut drawn = oldest;
            let mut in_turn = rotation.as_mut().and_then(Rotation::draw);
            for _ in 0..MAX_DRAWS {
                drawn = in_turn.take().unwrap_or_else(|| random.random_range(oldest..self.pushed));
                let sample = self.sample_at(drawn);
                if max_weight.is_none_or(|max_weight| random.random_range(0..max_weight) < weight(&sample)) {
                    return sample;
                }
            }
            let mut onwards = (drawn..self.pushed).chain(oldest..drawn).map(|position| self.sample_at(position));
            let found = if may_have_weight { onwards.find(|sample| weight(sample) > 0) } else { None };
            may_have_weight = found.is_some();
            found.unwrap_or(self.sample_at(drawn))
        };
        (0..count).map(draw).collect()
    }

    /// The game with this index, counted from the oldest, and how many positions had been pushed before it.
    fn game(&self, index: usize) -> Option<(u64, &LabelledGame)> {
        let number = (self.trimmed + index) / CHUNK_GAMES;
        let slot = (self.trimmed + index) % CHUNK_GAMES;
        let chunk = self.chunks.get(number)?;
        Some((self.chunk_starts[number] + u64::from(*chunk.offsets.get(slot)?), &chunk.games[slot]))
    }

    /// Finds the position that came after `pushed_before` others.
    #[inline]
    fn find(&self, pushed_before: u64) -> Location {
        let chunk = self.chunk_starts.partition_point(|&start| start <= pushed_before) - 1;
        let offset = (pushed_before - self.chunk_starts[chunk]) as u32;
        let offsets = &self.chunks[chunk].offsets;
        let slot = offsets.partition_point(|&start| start <= offset) - 1;
        Location { chunk, slot, index: (offset - offsets[slot]) as usize }
    }

    #[inline]
    fn sample_at(&self, pushed_before: u64) -> Sample<'_> {
        let Location { chunk, slot, index } = self.find(pushed_before);
        Sample { game: &self.chunks[chunk].games[slot], index }
    }
}
