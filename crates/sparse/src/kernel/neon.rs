//! NEON.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{GROUP, Job, Lanes};
use crate::table::SUM_SHIFT;

#[target_feature(enable = "neon")]
pub(super) fn run<J: Job>(job: J) -> J::Output {
    job.run(Neon(()))
}

#[derive(Clone, Copy)]
struct Neon(());

impl Lanes for Neon {
    type Vector = int16x8_t;
    type Product = int32x4_t;

    #[inline(always)]
    fn add_rows(self, [mut low, mut high]: [int16x8_t; 2], rows: [int16x8_t; 2], scales: [i8; 2]) -> [int16x8_t; 2] {
        for (row, scale) in rows.into_iter().zip(scales) {
            // SAFETY: `self` proves that the processor has NEON.
            unsafe {
                low = vmlaq_n_s16(low, cast(vmovl_u8(vget_low_u8(cast(row)))), scale.into());
                high = vmlaq_n_s16(high, cast(vmovl_high_u8(cast(row))), scale.into());
            }
        }
        [low, high]
    }

    #[inline(always)]
    fn subtract(self, sums: int16x8_t, amount: i16) -> int16x8_t {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { vsubq_s16(sums, vdupq_n_s16(amount)) }
    }

    #[inline(always)]
    fn activate(self, [low, high]: [int16x8_t; 2]) -> int16x8_t {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe { cast(vmaxq_s8(vqshrn_high_n_s16::<SUM_SHIFT>(vqshrn_n_s16::<SUM_SHIFT>(low), high), vdupq_n_s8(0))) }
    }

    #[inline(always)]
    fn product(self, activations: &[int16x8_t], row: &[int16x8_t]) -> int32x4_t {
        // SAFETY: `self` proves that the processor has NEON.
        unsafe {
            let mut sums = vdupq_n_s32(0);
            for (&activations, &weights) in activations.iter().zip(row) {
                let [a, b]: [int8x16_t; 2] = [cast(activations), cast(weights)];
                sums = vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
            }
            sums
        }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [int32x4_t; GROUP]) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has NEON.
        cast(unsafe { vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)) })
    }
}
