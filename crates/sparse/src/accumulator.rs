//! The trunk's sums, updated incrementally as in NNUE: a search's next position shares most of its inputs with others.
//!
//! The board is seen from the mover's side, so a position has little in common with its parent. It starts from its
//! nearest relative with the same mover instead. Alpha-beta finds that on a stack, and a tree search among the
//! positions that it evaluated last.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use lojfer_eval::sparse::{FeatureBits, Inputs, View, clock_step};
use lojfer_rules::Position;
use lojfer_rules::attacks::AttackMaps;

use crate::kernel::Lanes;
use crate::table::Sums;
use crate::trunk::{Changes, Trunk};

/// White's or Black's view, mirrored or not.
const ORIENTATIONS: usize = 4;
/// The positions that a tree search keeps in each orientation.
const RING: usize = 32;
const SLOTS: usize = ORIENTATIONS * RING;
/// The stack's height. Deeper plies wrap around, which costs only speed.
const PLIES: usize = SLOTS / 2;
const HASHED_SLOTS: usize = 1024;

/// What one position's sums were made of. At first it is the empty board.
#[derive(Clone, Debug, Default)]
struct Slot {
    inputs: Inputs,
    attacks: [AttackMaps; 2],
    /// The position's hash, with its clock.
    key: Option<u64>,
    orientation: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Accumulators {
    slots: Box<[Slot; SLOTS]>,
    /// Each slot's sums, end to end.
    sums: Vec<Sums>,
    /// Each slot's [`sketch`].
    sketches: [u64; SLOTS],
    /// The slot that was last written in each orientation.
    newest: [usize; ORIENTATIONS],
    /// By a key's low bits, the slot that may still hold its position.
    by_key: [u8; HASHED_SLOTS],
    /// Each ply's slot.
    stack: [u8; PLIES],
    /// A slot that is not on the stack. It is written, and then changes places with its ply's.
    spare: u8,
    changes: Changes,
    features: FeatureSlots,
}

/// What the accumulators keep of a user's features.
#[derive(Clone, Debug)]
struct FeatureSlots {
    /// Each slot's, end to end, and then the empty board's.
    bits: Vec<FeatureBits>,
    results: Vec<FeatureBits>,
    spare_sums: Vec<Sums>,
}

/// The slot to start from, if any is of use, and the slot to write.
struct Step {
    base: Option<usize>,
    target: usize,
}

impl Accumulators {
    pub fn new(trunk: &Trunk) -> Self {
        Self {
            slots: vec![Slot::default(); SLOTS].try_into().expect("it has that length"),
            sums: trunk.bias.repeat(SLOTS),
            sketches: Zeroable::zeroed(),
            newest: std::array::from_fn(|orientation| orientation * RING),
            by_key: [0; HASHED_SLOTS],
            stack: std::array::from_fn(|ply| ply as u8),
            spare: PLIES as u8,
            changes: Changes::zeroed(),
            features: FeatureSlots {
                bits: vec![[0; 2]; (SLOTS + 1) * trunk.encoder.features.len()],
                results: Vec::new(),
                spare_sums: trunk.bias.clone(),
            },
        }
    }

    /// Returns the slot that holds the position. A position on the stack has a `ply`.
    #[inline(always)]
    pub fn accumulate(
        &mut self,
        lanes: impl Lanes,
        trunk: &Trunk,
        position: &Position,
        ply: Option<usize>,
        blocks: usize,
    ) -> usize {
        let key = position.hash() ^ clock_step(position) as u64;
        let known = match ply {
            Some(ply) => self.stack[ply % PLIES],
            None => self.by_key[key as usize % HASHED_SLOTS],
        };
        let known = usize::from(known) % SLOTS;
        if self.slots[known].key == Some(key) {
            return known;
        }

        let view = View::new(position, trunk.encoder.set);
        let orientation = view.orientation();
        let sketch = sketch(position, &view);
        let Step { base, target } = match ply {
            Some(ply) => self.step_on_stack(ply, orientation, sketch),
            None => self.step_in_ring(key, orientation, sketch),
        };
        self.newest[orientation] = target;
        self.sketches[target] = sketch;
        let slot = &mut self.slots[target];
        slot.attacks = view.attacks();
        slot.key = Some(key);
        slot.orientation = orientation;
        view.place_inputs(&mut slot.inputs);

        let old = base.map_or(&Inputs::NONE, |base| &self.slots[base].inputs);
        let (before, rest) = self.sums.split_at_mut(target * blocks);
        let (new_sums, after) = rest.split_at_mut(blocks);
        let old_sums = match base {
            Some(base) if base < target => &before[base * blocks..],
            Some(base) => &after[(base - target - 1) * blocks..],
            None => &trunk.bias,
        };
        trunk.update(lanes, (old, old_sums), (&self.slots[target].inputs, new_sums), &mut self.changes);

        let count = trunk.encoder.features.len();
        if count > 0 {
            let FeatureSlots { bits, results, spare_sums } = &mut self.features;
            trunk.encoder.features.evaluate(&view, results, &mut bits[target * count..][..count]);
            let bits = [base.unwrap_or(SLOTS), target].map(|slot| bits[slot * count..][..count].as_flattened());
            trunk.update_features(lanes, bits, [new_sums, spare_sums], &mut self.changes);
        }
        target
    }

    /// The candidates are the grandparent, the last position at this ply, and the last in this orientation.
    #[inline(always)]
    fn step_on_stack(&mut self, ply: usize, orientation: usize, sketch: u64) -> Step {
        let on_stack = |ply: usize| usize::from(self.stack[ply % PLIES]);
        let target = usize::from(self.spare) % SLOTS;
        let mut nearest = u32::MAX;
        for slot in [on_stack(ply.wrapping_sub(2)), on_stack(ply), self.newest[orientation]] {
            let slot = slot % SLOTS;
            let is_of_use = (self.slots[slot].orientation == orientation) & (slot != target);
            nearest = nearest.min(select_unpredictable(is_of_use, self.ranked(slot, sketch), u32::MAX));
        }
        std::mem::swap(&mut self.stack[ply % PLIES], &mut self.spare);
        Step { base: (nearest != u32::MAX).then_some(nearest as usize % SLOTS), target }
    }

    /// The oldest position of this orientation gives way, and all others are candidates.
    #[inline(always)]
    fn step_in_ring(&mut self, key: u64, orientation: usize, sketch: u64) -> Step {
        let first = orientation * RING;
        let target = first + (self.newest[orientation] + 1) % RING;
        self.by_key[key as usize % HASHED_SLOTS] = target as u8;
        // No other slot is as far away as that.
        self.sketches[target] = !sketch;
        let nearest = (first..first + RING).map(|slot| self.ranked(slot, sketch)).fold(u32::MAX, u32::min);
        Step { base: Some(nearest as usize % SLOTS).filter(|&base| base != target), target }
    }

    /// A slot's number, below its distance.
    #[inline(always)]
    fn ranked(&self, slot: usize, sketch: u64) -> u32 {
        (self.sketches[slot] ^ sketch).count_ones() * SLOTS as u32 + slot as u32
    }

    #[inline(always)]
    pub fn sums(&self, slot: usize, blocks: usize) -> &[Sums] {
        &self.sums[slot * blocks..][..blocks]
    }

    #[inline(always)]
    pub fn attacks(&self, slot: usize) -> [AttackMaps; 2] {
        self.slots[slot].attacks
    }
}

/// The occupied and the attacked squares in one word. The more bits two sketches differ in, the more inputs do.
#[inline(always)]
fn sketch(position: &Position, view: &View) -> u64 {
    let [own, enemy] = view.attacks();
    let occupied = position.occupied();
    occupied.0 ^ (own.any & occupied).0.rotate_left(19) ^ (enemy.any & occupied).0.rotate_left(43)
}
