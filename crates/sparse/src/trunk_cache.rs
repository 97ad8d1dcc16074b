//! The trunks of the positions last valued. A search asks for a policy only on a second visit, which mostly comes soon.

use lojfer_rules::attacks::AttackMaps;

use crate::table::Block;

/// More would hit a little more often, but crowd the weights out of the processor's cache.
const SLOTS: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct TrunkCache {
    /// Each slot's position. An empty slot has a hash that belongs in another.
    hashes: [u64; SLOTS],
    attacks: Vec<[AttackMaps; 2]>,
    trunks: Vec<Block>,
}

impl TrunkCache {
    pub fn new(blocks: usize) -> Self {
        Self {
            hashes: std::array::from_fn(|slot| !slot as u64),
            attacks: vec![Default::default(); SLOTS],
            trunks: vec![Block::ZERO; SLOTS * blocks],
        }
    }

    #[inline(always)]
    pub fn store(&mut self, hash: u64, attacks: [AttackMaps; 2], trunk: &[Block]) {
        let slot = hash as usize % SLOTS;
        self.hashes[slot] = hash;
        self.attacks[slot] = attacks;
        self.trunks[slot * trunk.len()..][..trunk.len()].copy_from_slice(trunk);
    }

    /// Fills `trunk` and returns the attacks, if the position is still here.
    #[inline(always)]
    pub fn probe(&self, hash: u64, trunk: &mut [Block]) -> Option<[AttackMaps; 2]> {
        let slot = hash as usize % SLOTS;
        if self.hashes[slot] != hash {
            return None;
        }
        trunk.copy_from_slice(&self.trunks[slot * trunk.len()..][..trunk.len()]);
        Some(self.attacks[slot])
    }
}
