//! A cache of policies. Iterative deepening lists the moves of the same positions again and again.

use bytemuck::Zeroable;
use lojfer_eval::prefetch::prefetch_all;
use lojfer_eval::sparse::clock_step;
use lojfer_eval::{Pages, Policy, nearest_i16, softmax};
use lojfer_rules::{MAX_MOVES, Move, Position};

use crate::math::rough_ln;

/// Two megabytes. More would hit little more often.
const ENTRIES: usize = 1 << 13;
/// What fills four cache lines. A position with more moves is not kept.
const ENTRY_MOVES: usize = 61;
/// The logarithms of priors, and the histories that are added to them, are counted in so many steps.
pub(super) const STEPS_PER_UNIT: f32 = 256.0;

/// A move in the low 16 bits, and the logarithm of its prior in the high ones.
#[derive(Clone, Copy, Debug, Zeroable)]
pub(super) struct Prior(i32);

impl Prior {
    #[inline(always)]
    pub fn new(mv: Move, probability: f32) -> Self {
        Self(i32::from(nearest_i16(rough_ln(probability) * STEPS_PER_UNIT)) << 16 | i32::from(mv.bits()))
    }

    #[inline(always)]
    pub fn mv(self) -> Move {
        Move::from_bits(self.0 as u16)
    }

    /// The logarithm, in [steps](STEPS_PER_UNIT).
    #[inline(always)]
    pub fn steps(self) -> i32 {
        self.0 >> 16
    }
}

#[derive(Zeroable)]
#[repr(C, align(64))]
struct Entry {
    key: u64,
    count: u32,
    priors: [Prior; ENTRY_MOVES],
}

pub(super) struct PriorCache {
    entries: Pages<Entry>,
    /// The priors of the last position that had too many moves.
    overflow: Box<[Prior; MAX_MOVES]>,
    /// It is part of every key, so that changing it empties the cache.
    salt: u64,
}

impl Default for PriorCache {
    fn default() -> Self {
        Self { entries: Pages::zeroed(ENTRIES), overflow: bytemuck::zeroed_box(), salt: 0 }
    }
}

impl PriorCache {
    pub fn clear(&mut self) {
        self.salt += ENTRIES as u64;
    }

    #[inline(always)]
    pub fn prefetch(&self, position: &Position) {
        prefetch_all(&self.entries[self.place(position).0].priors[..ENTRY_MOVES / 2]);
    }

    #[inline(always)]
    pub fn get(&self, position: &Position) -> Option<&[Prior]> {
        let (index, key) = self.place(position);
        let entry = &self.entries[index];
        (entry.key == key).then(|| &entry.priors[..entry.count as usize])
    }

    /// The index and the key of a position's entry.
    #[inline(always)]
    pub fn place(&self, position: &Position) -> (usize, u64) {
        (position.hash() as usize % ENTRIES, position.hash() ^ (clock_step(position) as u64) << 56 ^ self.salt)
    }

    /// Turns a policy into priors, and keeps them if they fit.
    #[inline(always)]
    pub fn insert(&mut self, (index, key): (usize, u64), policy: &mut Policy, temperature: f32) -> &[Prior] {
        softmax(&mut policy.logits, temperature);
        let count = policy.moves.len();
        let priors = if count <= ENTRY_MOVES {
            let entry = &mut self.entries[index];
            entry.key = key;
            entry.count = count as u32;
            &mut entry.priors[..count]
        } else {
            &mut self.overflow[..count]
        };
        for ((prior, &mv), &probability) in priors.iter_mut().zip(&policy.moves).zip(&policy.logits) {
            *prior = Prior::new(mv, probability);
        }
        priors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priors_are_kept_for_their_position_and_clock_until_the_cache_is_cleared() {
        let mut cache = PriorCache::default();
        let mut insert = |fen: &str| {
            let position: Position = fen.parse().unwrap();
            let moves = position.legal_moves();
            let mut policy = Policy { logits: vec![1.0; moves.len()], moves: moves.clone() };
            let priors = cache.insert(cache.place(&position), &mut policy, 1.0);
            let uniform = -(moves.len() as f32).ln() * STEPS_PER_UNIT;
            assert!(priors.iter().map(|prior| prior.mv()).eq(moves));
            assert!(priors.iter().all(|prior| (prior.steps() as f32 - uniform).abs() < 3.0));
            position
        };
        let kept = insert("k7/8/8/8/8/8/8/1R5K w - - 0 90");
        let crowded = insert("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -");
        assert_eq!(cache.get(&kept).map(<[Prior]>::len), Some(16));
        assert!(cache.get(&crowded).is_none());
        assert!(cache.get(&"k7/8/8/8/8/8/8/1R5K w - - 80 90".parse().unwrap()).is_none());
        cache.clear();
        assert!(cache.get(&kept).is_none());
    }
}
