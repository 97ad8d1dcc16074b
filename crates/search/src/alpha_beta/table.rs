//! The transposition table, which threads share without locks.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use lojfer_rules::Move;

const FIRST_SLOTS: usize = 1 << 10;

/// What a stored score says about the true one.
pub(super) const AT_LEAST: u8 = 1;
pub(super) const AT_MOST: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    /// The default move stands for none.
    pub best: Move,
    pub score: i16,
    /// The evaluator's own opinion.
    pub value: i16,
    pub depth: u8,
    /// `AT_LEAST`, `AT_MOST`, both for an exact score, or neither.
    pub bounds: u8,
}

/// A slot holds an entry's bits, and those bits with the hash mixed in. A torn write fails that check.
type Slot = [AtomicU64; 2];

/// It starts small and grows with the work, so that a short search stays in the cache and is quick to forget.
/// The system gives it memory only as that is touched.
pub(super) struct Table {
    slots: Box<[Slot]>,
    /// A power of two.
    in_use: AtomicUsize,
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a table of {} bytes", self.bytes())
    }
}

impl Table {
    /// If the system refuses that much memory, the table is as large as it allows.
    pub fn new(megabytes: usize) -> Self {
        let most = ((megabytes << 20) / size_of::<Slot>()).max(FIRST_SLOTS).ilog2();
        let slots =
            (FIRST_SLOTS.ilog2()..=most).rev().find_map(|power| bytemuck::try_zeroed_slice_box(1 << power).ok());
        Self { slots: slots.unwrap_or_else(|| bytemuck::zeroed_slice_box(FIRST_SLOTS)), in_use: FIRST_SLOTS.into() }
    }

    pub fn bytes(&self) -> usize {
        self.in_use.load(Relaxed) * size_of::<Slot>()
    }

    pub fn clear(&self) {
        self.slots[..self.in_use.swap(FIRST_SLOTS, Relaxed)].iter().flatten().for_each(|word| word.store(0, Relaxed));
    }

    /// Makes room for a search of this many positions. Entries that then belong elsewhere are lost.
    #[inline]
    pub fn reserve(&self, positions: u64) {
        let in_use = self.in_use.load(Relaxed);
        if positions > in_use as u64 && in_use < self.slots.len() {
            self.in_use.store((4 * in_use).min(self.slots.len()), Relaxed);
        }
    }

    #[inline(always)]
    fn slot(&self, hash: u64) -> &Slot {
        &self.slots[hash as usize & (self.in_use.load(Relaxed) - 1)]
    }

    #[inline(always)]
    pub fn get(&self, hash: u64) -> Option<Entry> {
        let [bits, check] = self.slot(hash).each_ref().map(|word| word.load(Relaxed));
        (bits ^ check == hash).then_some(Entry {
            best: Move::from_bits(bits as u16),
            score: (bits >> 16) as i16,
            value: (bits >> 32) as i16,
            depth: (bits >> 48) as u8,
            bounds: (bits >> 56) as u8,
        })
    }

    #[inline(always)]
    pub fn put(&self, hash: u64, entry: Entry) {
        let parts = [
            entry.best.bits(),
            entry.score as u16,
            entry.value as u16,
            u16::from_le_bytes([entry.depth, entry.bounds]),
        ];
        let (bits, slot) = (parts.iter().rev().fold(0, |bits, &part| bits << 16 | u64::from(part)), self.slot(hash));
        slot[0].store(bits, Relaxed);
        slot[1].store(bits ^ hash, Relaxed);
    }
}
