//! The reference that every other kernel must equal.

use super::{GROUP, Lanes};
use crate::table::{Block, ONE};

#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Lanes for Scalar {
    type Sums = i32;

    #[inline(always)]
    fn saturating_add(self, a: &Block, b: &Block) -> Block {
        Block(std::array::from_fn(|i| a.0[i].saturating_add(b.0[i])))
    }

    #[inline(always)]
    fn clip(self, block: &Block) -> Block {
        Block(block.0.map(|value| value.clamp(0, ONE)))
    }

    #[inline(always)]
    fn zero(self) -> i32 {
        0
    }

    #[inline(always)]
    fn multiply_add(self, sum: i32, a: &Block, b: &Block) -> i32 {
        sum + a.0.iter().zip(b.0).map(|(&a, b)| i32::from(a) * i32::from(b)).sum::<i32>()
    }

    #[inline(always)]
    fn total(self, sum: i32) -> i32 {
        sum
    }

    #[inline(always)]
    fn totals(self, sums: [i32; GROUP]) -> [i32; GROUP] {
        sums
    }
}
