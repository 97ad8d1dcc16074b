//! The trunk's weights, and the step from one position's sums to another's.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use lojfer_eval::prefetch::prefetch_lines;
use lojfer_eval::sparse::{FEATURE_INPUTS, Inputs, SparseEncoder};
use lojfer_rules::Bitboard;

use crate::kernel::Lanes;
use crate::table::{BLOCK, Block, Sums, Table, ZERO_POINT, bias_sums};

/// The most places in which two positions' inputs can differ, rounded up so that an index is made safe by a mask.
const MAX_CHANGES: usize = 256;

#[derive(Debug)]
pub(crate) struct Trunk {
    pub encoder: SparseEncoder,
    rows: Table<i8>,
    /// The sums when no input is active.
    pub bias: Vec<Sums>,
}

/// A place whose input has changed: the new row and the old one. An empty place has a scale of 0.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C, align(16))]
struct Change {
    /// Where they begin in the table, in bytes.
    offsets: [u32; 2],
    /// The old row's is negative.
    scales: [i8; 2],
}

/// Room for the changes of one step.
#[derive(Clone, Debug, Zeroable)]
pub(crate) struct Changes([Change; MAX_CHANGES]);

impl Trunk {
    pub fn new(encoder: SparseEncoder, weights: &[f32], bias: &[f32]) -> Self {
        Self { encoder, rows: Table::for_sums(weights, bias.len()), bias: bias_sums(bias) }
    }

    /// Works out the `new` sums from the `old` ones, by the difference of their inputs.
    #[inline(always)]
    pub fn update<L: Lanes>(&self, lanes: L, old: (&Inputs, &[Sums]), new: (&Inputs, &mut [Sums]), room: &mut Changes) {
        let mut changes = self.changes(new.1.len(), room);
        for (old, new) in old.0.places().iter().zip(new.0.places()) {
            let mut changed = lanes.differences(old, new);
            while changed != 0 {
                let place = changed.trailing_zeros() as usize;
                changed &= changed - 1;
                changes.replace(old[place].into(), new[place].into());
            }
        }
        changes.apply(lanes, old.1, new.1);
    }

    /// The same for a user's features, which have a word of bits for each side. `spare` is as long as `sums`.
    #[inline(always)]
    pub fn update_features<L: Lanes>(
        &self,
        lanes: L,
        [old, new]: [&[u64]; 2],
        [sums, spare]: [&mut [Sums]; 2],
        room: &mut Changes,
    ) {
        let firsts = (self.encoder.set.rows()..).step_by(FEATURE_INPUTS);
        for ((&old, &new), first) in old.iter().zip(new).zip(firsts).filter(|((old, new), _)| old != new) {
            let mut changes = self.changes(sums.len(), room);
            let none = usize::from(Inputs::EMPTY_PLACE);
            for bit in Bitboard(old & !new) {
                changes.replace(first + bit.index(), none);
            }
            for bit in Bitboard(new & !old) {
                changes.replace(none, first + bit.index());
            }
            spare.copy_from_slice(sums);
            changes.apply(lanes, spare, sums);
        }
    }

    #[inline(always)]
    fn changes<'a>(&'a self, blocks: usize, Changes(room): &'a mut Changes) -> ChangeList<'a> {
        let row_bytes = blocks * BLOCK;
        assert_eq!(self.rows.vectors::<u8>().len(), self.rows.scales.len() * row_bytes);
        ChangeList { table: &self.rows, row_bytes, room, count: 0, total_scale: 0 }
    }
}

/// The changes of one step, as they are found.
struct ChangeList<'a> {
    table: &'a Table<i8>,
    row_bytes: usize,
    room: &'a mut [Change; MAX_CHANGES],
    count: usize,
    total_scale: i16,
}

impl ChangeList<'_> {
    #[inline(always)]
    fn replace(&mut self, removed: usize, added: usize) {
        let scales = [self.table.scales[added], -self.table.scales[removed]];
        self.total_scale += i16::from(scales[0]) + i16::from(scales[1]);
        let offsets = [added * self.row_bytes, removed * self.row_bytes];
        for offset in offsets {
            prefetch_lines(self.table.vectors::<u8>().as_ptr().wrapping_add(offset), self.row_bytes);
        }
        self.room[self.count % MAX_CHANGES] = Change { offsets: offsets.map(|offset| offset as u32), scales };
        self.count += 1;
    }

    #[inline(always)]
    fn apply<L: Lanes>(self, lanes: L, old: &[Sums], new: &mut [Sums]) {
        let mut step = Step::<L> {
            rows: self.table.vectors(),
            changes: &self.room[..self.count],
            // The rows' zero point is taken off once, for all of them.
            excess: self.total_scale.wrapping_mul(ZERO_POINT),
            old: cast_slice(&old[..new.len()]),
            new: cast_slice_mut(new),
        };
        let vectors = self.row_bytes / size_of::<L::Vector>();
        let mut done = 0;
        while done + 4 <= vectors {
            done += step.apply_tile::<4>(lanes, done);
        }
        while done + 2 <= vectors {
            done += step.apply_tile::<2>(lanes, done);
        }
        while done < vectors {
            done += step.apply_tile::<1>(lanes, done);
        }
    }
}

struct Step<'a, L: Lanes> {
    rows: &'a [L::Vector],
    changes: &'a [Change],
    excess: i16,
    old: &'a [L::Vector],
    new: &'a mut [L::Vector],
}

impl<L: Lanes> Step<'_, L> {
    /// Updates the sums of `N` vectors from `start` on, which stay in registers. It returns `N`.
    #[inline(always)]
    fn apply_tile<const N: usize>(&mut self, lanes: L, start: usize) -> usize {
        let mut tile = [[L::Vector::zeroed(); 2]; N];
        for (i, sums) in tile.iter_mut().enumerate() {
            let [low, high] = sum_indices::<L>(start + i);
            *sums = [lanes.subtract(self.old[low], self.excess), lanes.subtract(self.old[high], self.excess)];
        }
        let columns = self.rows[start..].as_ptr();
        for &Change { offsets: [added, removed], scales } in self.changes {
            for (i, sums) in tile.iter_mut().enumerate() {
                // SAFETY: each offset is that of a row that has a scale, and the tile lies within a row's length.
                let rows =
                    unsafe { [*columns.byte_add(added as usize).add(i), *columns.byte_add(removed as usize).add(i)] };
                *sums = lanes.add_rows(*sums, rows, scales);
            }
        }
        for (i, sums) in tile.iter().enumerate() {
            let [low, high] = sum_indices::<L>(start + i);
            self.new[low] = sums[0];
            self.new[high] = sums[1];
        }
        N
    }
}

/// Where the two vectors of sums lie that belong to this vector of bytes.
#[inline(always)]
fn sum_indices<L: Lanes>(vector: usize) -> [usize; 2] {
    let per_block = BLOCK / size_of::<L::Vector>();
    let low = vector + vector / per_block * per_block;
    [low, low + per_block]
}

/// Writes the activations of these sums.
#[inline(always)]
pub(crate) fn activate<L: Lanes>(lanes: L, sums: &[Sums], activations: &mut [Block]) {
    let sums: &[L::Vector] = cast_slice(sums);
    for (vector, activations) in cast_slice_mut(activations).iter_mut().enumerate() {
        let [low, high] = sum_indices::<L>(vector);
        *activations = lanes.activate([sums[low], sums[high]]);
    }
}
