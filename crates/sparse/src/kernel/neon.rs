//! NEON. Blocks and vectors are plain integers of equal size, so transmuting between them is sound.

use std::arch::aarch64::*;
use std::mem::transmute;

use super::{GROUP, Job, Lanes};
use crate::table::{Block, ONE};

#[target_feature(enable = "neon")]
pub(super) fn run(job: impl Job) {
    job.run(Neon(()));
}

#[derive(Clone, Copy)]
struct Neon(());

type Quarters = [int16x8_t; 4];

#[inline(always)]
fn quarters(block: &Block) -> Quarters {
    // SAFETY: both are 64 bytes of plain integers.
    unsafe { transmute::<Block, Quarters>(*block) }
}

impl Lanes for Neon {
    type Sums = int32x4_t;

    #[inline(always)]
    fn saturating_add(self, a: &Block, b: &Block) -> Block {
        let (a, b) = (quarters(a), quarters(b));
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { transmute::<Quarters, Block>(std::array::from_fn(|i| vqaddq_s16(a[i], b[i]))) }
    }

    #[inline(always)]
    fn clip(self, block: &Block) -> Block {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe {
            let (low, high) = (vdupq_n_s16(0), vdupq_n_s16(ONE));
            transmute::<Quarters, Block>(quarters(block).map(|part| vminq_s16(vmaxq_s16(part, low), high)))
        }
    }

    #[inline(always)]
    fn zero(self) -> int32x4_t {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { vdupq_n_s32(0) }
    }

    #[inline(always)]
    fn multiply_add(self, mut sums: int32x4_t, a: &Block, b: &Block) -> int32x4_t {
        for (a, b) in quarters(a).into_iter().zip(quarters(b)) {
            // SAFETY: `self` proves that the processor has NEON.
            sums = unsafe { vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b) };
        }
        sums
    }

    #[inline(always)]
    fn total(self, sums: int32x4_t) -> i32 {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { vaddvq_s32(sums) }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [int32x4_t; GROUP]) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { transmute::<int32x4_t, [i32; GROUP]>(vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d))) }
    }
}
