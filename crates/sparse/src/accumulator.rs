//! The trunk's sums, updated incrementally as in NNUE: a search's next position shares most of its inputs with the last.

use lojfer_eval::sparse::{MAX_ACTIVE, View};

use crate::kernel::Lanes;
use crate::table::{Block, Table};

/// Beyond this many changed inputs, adding up all rows is as quick. A change reads two rows, and a refresh about 50.
const MAX_CHANGES: usize = 28;
/// The trunk's blocks that are updated in registers at once.
const TILE: usize = 8;

/// The inputs of the last position that was seen in one orientation, and their rows' sums.
#[derive(Clone, Debug)]
pub(crate) struct Accumulator {
    inputs: [u16; MAX_ACTIVE],
    sums: Vec<Block>,
    /// Whether the sums are known not to have saturated, so that the next position can start from them.
    is_unsaturated: bool,
}

impl Accumulator {
    pub fn new(blocks: usize) -> Self {
        Self { inputs: [0; MAX_ACTIVE], sums: vec![Block::ZERO; blocks], is_unsaturated: false }
    }

    /// Sets `trunk` to the clipped sum of `bias` and the view's rows of `table`, whose row `zero_row` is all zeros.
    #[inline(always)]
    pub fn update(
        &mut self,
        lanes: impl Lanes,
        view: &View,
        table: &Table,
        zero_row: u16,
        bias: &[Block],
        trunk: &mut [Block],
    ) {
        let mut inputs = [0; MAX_ACTIVE];
        view.inputs_in_place(zero_row, &mut inputs);
        let changed = lanes.differences(&inputs, &self.inputs);
        if self.is_unsaturated && changed.count_ones() as usize <= MAX_CHANGES {
            let mut done = 0;
            while done + TILE <= trunk.len() {
                done += self.replace_rows::<TILE>(lanes, table, &inputs, changed, trunk, done);
            }
            while done + TILE / 2 <= trunk.len() {
                done += self.replace_rows::<{ TILE / 2 }>(lanes, table, &inputs, changed, trunk, done);
            }
            while done < trunk.len() {
                done += self.replace_rows::<1>(lanes, table, &inputs, changed, trunk, done);
            }
            self.is_unsaturated = lanes.are_unsaturated(trunk);
        } else {
            self.is_unsaturated = false;
        }
        if !self.is_unsaturated {
            // A refresh, from all the rows.
            lanes.accumulate(table, bias, view.inputs(&mut [0; MAX_ACTIVE]), trunk);
            self.is_unsaturated = lanes.are_unsaturated(trunk);
        }
        self.inputs = inputs;
        for (sums, block) in self.sums.iter_mut().zip(trunk) {
            *sums = *block;
            *block = lanes.clip(block);
        }
    }

    /// Writes `N` blocks of the new sums to `trunk`, from `start` on, and returns `N`.
    #[inline(always)]
    fn replace_rows<const N: usize>(
        &self,
        lanes: impl Lanes,
        table: &Table,
        inputs: &[u16; MAX_ACTIVE],
        mut changed: u128,
        trunk: &mut [Block],
        start: usize,
    ) -> usize {
        let mut sums: [Block; N] = std::array::from_fn(|i| self.sums[start + i]);
        while changed != 0 {
            let place = changed.trailing_zeros() as usize % MAX_ACTIVE;
            changed &= changed - 1;
            let added = &table.row(inputs[place], trunk.len())[start..start + N];
            let removed = &table.row(self.inputs[place], trunk.len())[start..start + N];
            for i in 0..N {
                sums[i] = lanes.replace(&sums[i], &removed[i], &added[i]);
            }
        }
        trunk[start..start + N].copy_from_slice(&sums);
        N
    }
}
