//! The transposition table, which threads share without locks.
//!
//! It starts small and grows with the search, so that a short search stays in the cache and is quick to forget. Growth
//! is by linear hashing (Litwin 1980): buckets split one at a time, so no entry is lost, no move is held up, and the
//! table can have any size.

use std::hint::select_unpredictable;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use lojfer_eval::Pages;
use lojfer_eval::prefetch::prefetch;
use lojfer_eval::sparse::clock_step;
use lojfer_rules::{Move, Position};

use super::score::MATE_BOUND;

const INITIAL_BUCKETS: usize = 256;
const BUCKET_SLOTS: usize = 4;
const AGES: u8 = 64;
/// In choosing what to evict, an entry counts this many plies less for each search since its own.
const PLIES_PER_AGE: i32 = 8;
/// A position's entry gives way to a new one that is at most this many plies shallower.
const REPLACEMENT_SLACK: i32 = 3;
/// The buckets that `fullness` looks at.
const SAMPLED_BUCKETS: usize = 250;

// Where an entry's fields lie in its 64 bits. The move takes the lowest 16.
const SCORE_SHIFT: u32 = 16;
const EVAL_SHIFT: u32 = 32;
const DEPTH_SHIFT: u32 = 48;
const WAS_PV_SHIFT: u32 = 55;
const BOUND_SHIFT: u32 = 56;
const AGE_SHIFT: u32 = 58;
/// Seven bits, so it is also the depth's mask.
const MAX_DEPTH: i32 = 127;

/// A position's key in the table: its hash, and from 16 plies on roughly its clock. The static evaluation and
/// the score both change as the fifty-move rule nears.
#[inline(always)]
pub(super) fn key_of(position: &Position) -> u64 {
    position.hash() ^ (clock_step(position).saturating_sub(1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// What a stored score says about the true one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bound {
    None,
    Lower,
    Upper,
    Exact,
}

impl Bound {
    /// Whether the true score is at least the stored one.
    #[inline(always)]
    pub fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::Exact)
    }

    /// Whether `score`, with this bound, shows on which side of `threshold` the true score lies.
    #[inline(always)]
    pub fn proves_side(self, score: i32, threshold: i32) -> bool {
        if score >= threshold { self.is_lower() } else { matches!(self, Self::Upper | Self::Exact) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub best_move: Option<Move>,
    pub score: i32,
    pub bound: Bound,
    /// The evaluator's uncorrected value. A position in check has none.
    pub raw_eval: Option<i32>,
    /// From 0, which is quiescence, to [`MAX_DEPTH`].
    pub depth: i32,
    /// Whether the position has been on a principal variation.
    pub was_pv: bool,
}

impl Entry {
    const NO_EVAL: i16 = i16::MIN;

    #[inline(always)]
    fn pack(self, age: u8) -> u64 {
        let raw_eval = self.raw_eval.map_or(Self::NO_EVAL, |eval| eval as i16);
        u64::from(self.best_move.unwrap_or_default().bits())
            | u64::from(self.score as u16) << SCORE_SHIFT
            | u64::from(raw_eval as u16) << EVAL_SHIFT
            | (self.depth.min(MAX_DEPTH) as u64) << DEPTH_SHIFT
            | u64::from(self.was_pv) << WAS_PV_SHIFT
            | (self.bound as u64) << BOUND_SHIFT
            | u64::from(age) << AGE_SHIFT
    }

    #[inline(always)]
    fn unpack(bits: u64) -> Self {
        let raw_eval = (bits >> EVAL_SHIFT) as i16;
        let best_move = Move::from_bits(bits as u16);
        Self {
            best_move: (best_move != Move::default()).then_some(best_move),
            score: i32::from((bits >> SCORE_SHIFT) as i16),
            raw_eval: (raw_eval != Self::NO_EVAL).then_some(raw_eval.into()),
            depth: (bits >> DEPTH_SHIFT) as i32 & MAX_DEPTH,
            was_pv: bits >> WAS_PV_SHIFT & 1 == 1,
            bound: [Bound::None, Bound::Lower, Bound::Upper, Bound::Exact][(bits >> BOUND_SHIFT) as usize & 3],
        }
    }
}

/// Lockless hashing (Hyatt and Mann 2002): an entry's bits, and their exclusive-or with the hash. A torn write then
/// gives a hash that no position has.
type Slot = [AtomicU64; 2];
/// The hash of a slot that is not in use.
const EMPTY: u64 = 0;
/// No entry has these bits, since no move has them.
const NOT_FOUND: u64 = u64::MAX;

/// A slot's hash and its entry's bits.
#[inline(always)]
fn read([data, key]: &Slot) -> (u64, u64) {
    let bits = data.load(Relaxed);
    (bits ^ key.load(Relaxed), bits)
}

#[inline(always)]
fn write([data, key]: &Slot, hash: u64, bits: u64) {
    data.store(bits, Relaxed);
    key.store(bits ^ hash, Relaxed);
}

#[inline(always)]
fn age_of(bits: u64) -> u8 {
    (bits >> AGE_SHIFT) as u8
}

pub(super) struct Table {
    memory: Pages<[Slot; BUCKET_SLOTS]>,
    /// How many are in use.
    buckets: AtomicUsize,
    age: AtomicU8,
    /// The new positions of the present search, on all its threads. Its lock also guards growth.
    new_positions: Mutex<usize>,
}

impl Table {
    /// If the system refuses that much memory, the table is as large as it allows.
    pub fn new(megabytes: usize) -> Self {
        let wanted = megabytes * ((1 << 20) / size_of::<[Slot; BUCKET_SLOTS]>());
        let memory = std::iter::successors(Some(wanted), |buckets| Some(buckets / 2))
            .take_while(|&buckets| buckets > INITIAL_BUCKETS)
            .find_map(Pages::try_zeroed)
            .unwrap_or_else(|| Pages::zeroed(INITIAL_BUCKETS));
        Self { memory, buckets: INITIAL_BUCKETS.into(), age: 0.into(), new_positions: Mutex::new(0) }
    }

    pub fn bytes(&self) -> usize {
        self.buckets.load(Relaxed) * size_of::<[Slot; BUCKET_SLOTS]>()
    }

    /// The share of the whole table that holds entries of the present search, as UCI's `hashfull` means it.
    pub fn fullness(&self) -> f64 {
        let buckets = self.buckets.load(Relaxed);
        let sample = (0..SAMPLED_BUCKETS).flat_map(|step| self.bucket(step * buckets / SAMPLED_BUCKETS)).map(read);
        let current = sample.filter(|&(hash, bits)| hash != EMPTY && age_of(bits) == self.age.load(Relaxed)).count();
        current as f64 / (SAMPLED_BUCKETS * BUCKET_SLOTS) as f64 * buckets as f64 / self.memory.len() as f64
    }

    pub fn clear(&self) {
        let used = self.buckets.swap(INITIAL_BUCKETS, Relaxed);
        for word in self.memory[..used].as_flattened().as_flattened() {
            word.store(0, Relaxed);
        }
    }

    /// Makes all entries a search older.
    pub fn begin_search(&self) {
        self.age.store((self.age.load(Relaxed) + 1) % AGES, Relaxed);
        if let Ok(mut new_positions) = self.new_positions.lock() {
            *new_positions = 0;
        }
    }

    /// Counts new positions, and grows to one bucket for each new position of this search, so that a few searches fit.
    pub fn grow(&self, positions: usize) {
        if self.buckets.load(Relaxed) == self.memory.len() {
            return;
        }
        let Ok(mut new_positions) = self.new_positions.lock() else { return };
        *new_positions += positions;
        for new in self.buckets.load(Relaxed)..self.memory.len().min(*new_positions) {
            // The bucket `new - half` splits by one more bit of the hash.
            let half = 1 << new.ilog2();
            for (old_slot, new_slot) in self.bucket(new - half).iter().zip(self.bucket(new)) {
                let (hash, bits) = read(old_slot);
                if hash as usize & half != 0 {
                    write(new_slot, hash, bits);
                    write(old_slot, EMPTY, 0);
                }
            }
            self.buckets.store(new + 1, Relaxed);
        }
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> &[Slot; BUCKET_SLOTS] {
        &self.memory[index]
    }

    #[inline(always)]
    fn bucket_of(&self, hash: u64) -> &[Slot; BUCKET_SLOTS] {
        let buckets = self.buckets.load(Relaxed);
        let half = 1 << buckets.ilog2();
        let index = hash as usize & (2 * half - 1);
        // A bucket that has not split yet still holds both halves.
        self.bucket(select_unpredictable(index < buckets, index, index & (half - 1)))
    }

    /// Starts to fetch a position's bucket from memory.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.bucket_of(hash));
    }

    #[inline(always)]
    pub fn probe(&self, hash: u64) -> Option<Entry> {
        // One branch for the bucket, and not one for each slot.
        let slots = self.bucket_of(hash).iter().map(read);
        let bits = slots.fold(NOT_FOUND, |found, (own, bits)| select_unpredictable(own == hash, bits, found));
        (bits != NOT_FOUND).then(|| Entry::unpack(bits))
    }

    /// Whether the position has an entry of the present search.
    pub fn is_of_this_search(&self, hash: u64) -> bool {
        self.bucket_of(hash).iter().map(read).any(|(own, bits)| own == hash && age_of(bits) == self.age.load(Relaxed))
    }

    /// Replaces the position's own entry unless that is much deeper, or else the bucket's shallowest and oldest.
    #[inline(always)]
    pub fn store(&self, hash: u64, mut entry: Entry) {
        let age = self.age.load(Relaxed);
        let bucket = self.bucket_of(hash);
        let mut lowest = i32::MAX;
        for (index, (own, bits)) in (0..).zip(bucket.iter().map(read)) {
            let searches_ago = i32::from(age.wrapping_sub(age_of(bits)) % AGES);
            let mut priority = Entry::unpack(bits).depth - PLIES_PER_AGE * searches_ago;
            priority = select_unpredictable(own == EMPTY, i16::MIN.into(), priority);
            priority = select_unpredictable(own == hash, i32::from(i16::MIN) - 1, priority);
            lowest = lowest.min(priority * BUCKET_SLOTS as i32 + index);
        }
        let slot = &bucket[lowest as usize % BUCKET_SLOTS];
        let (own, bits) = read(slot);
        if own == hash {
            let old = Entry::unpack(bits);
            let slack = if entry.depth == 0 { 0 } else { REPLACEMENT_SLACK };
            let is_stale = entry.depth > 0 && age_of(bits) != age;
            let is_pv = entry.depth > 0 && entry.bound == Bound::Exact;
            entry.best_move = entry.best_move.or(old.best_move);
            if !(is_stale || is_pv || entry.depth + slack >= old.depth) {
                // A mate keeps its age, since it was proved with that search's history.
                if old.score.abs() >= MATE_BOUND {
                    return;
                }
                entry = old;
            }
        }
        write(slot, hash, entry.pack(age));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(depth: i32) -> Entry {
        let best_move = Some(Move::from_bits(777));
        Entry { best_move, score: -29_990, bound: Bound::Lower, raw_eval: Some(-3), depth, was_pv: true }
    }

    fn hash(number: u64) -> u64 {
        (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[test]
    fn it_grows_to_exactly_its_size_and_loses_nothing_on_the_way() {
        let table = Table::new(3);
        for number in 0..1000 {
            table.store(hash(number), entry(5));
        }
        let kept = || (0..1000).filter(|&number| table.probe(hash(number)) == Some(entry(5))).count();
        let before = kept();
        table.grow(1_000_000);
        assert!(before > 900 && kept() == before);
        assert_eq!(table.bytes(), 3 << 20);
        table.clear();
        table.grow(1_000_000);
        assert_eq!(kept(), 0);
    }

    #[test]
    fn quiescence_does_not_evict_a_deep_entry_until_that_is_old() {
        let table = Table::new(1);
        let in_bucket = |number: u64| number << 32 | 1;
        table.store(in_bucket(0), entry(2));
        for number in 0..100 {
            table.store(in_bucket(number), entry(0));
        }
        assert_eq!(table.probe(in_bucket(0)), Some(entry(2)));
        table.begin_search();
        for number in 1..100 {
            table.store(in_bucket(number), entry(0));
        }
        assert_eq!(table.probe(in_bucket(0)), None);
    }

    #[test]
    fn fullness_is_the_share_of_all_slots_that_this_search_has_filled() {
        let table = Table::new(1);
        for number in 0..16_384 {
            table.grow(1);
            table.store(hash(number), entry(1));
        }
        assert!((table.fullness() - 0.25).abs() < 0.03, "{}", table.fullness());
        table.begin_search();
        assert_eq!(table.fullness(), 0.0);
    }
}
