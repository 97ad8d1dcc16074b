//! WebAssembly's SIMD, whose trunk has signed bytes.
//!
//! Only relaxed SIMD multiplies bytes, and some browsers refuse a module that has it. So it is a feature, and a site
//! has a module with it and one without. It is exact where one factor is from 0 to 127, as it is here.

use std::arch::wasm32::*;

use bytemuck::cast;

use super::{GROUP, Job, Lanes};
use crate::table::SUM_SHIFT;

#[cfg_attr(feature = "relaxed-simd", target_feature(enable = "relaxed-simd"))]
pub(super) fn run<J: Job>(job: J) -> J::Output {
    job.run(Simd128)
}

#[derive(Clone, Copy)]
struct Simd128;

impl Lanes for Simd128 {
    type Vector = v128;
    type Product = v128;

    #[cfg(feature = "relaxed-simd")]
    #[inline(always)]
    fn add_rows(self, [low, high]: [v128; 2], [added, removed]: [v128; 2], scales: [i8; 2]) -> [v128; 2] {
        // The second scale is negative, so its sign moves to the row.
        let scales = i16x8_splat(cast([scales[0], -scales[1]]));
        let removed = i8x16_neg(removed);
        let first = i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(added, removed);
        let second = i8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(added, removed);
        [
            i16x8_add(low, i16x8_relaxed_dot_i8x16_i7x16(first, scales)),
            i16x8_add(high, i16x8_relaxed_dot_i8x16_i7x16(second, scales)),
        ]
    }

    #[cfg(not(feature = "relaxed-simd"))]
    #[inline(always)]
    fn add_rows(self, [mut low, mut high]: [v128; 2], rows: [v128; 2], scales: [i8; 2]) -> [v128; 2] {
        for (row, scale) in rows.into_iter().zip(scales) {
            let scale = i16x8_splat(scale.into());
            low = i16x8_add(low, i16x8_mul(i16x8_extend_low_i8x16(row), scale));
            high = i16x8_add(high, i16x8_mul(i16x8_extend_high_i8x16(row), scale));
        }
        [low, high]
    }

    #[inline(always)]
    fn subtract(self, sums: v128, amount: i16) -> v128 {
        i16x8_sub(sums, i16x8_splat(amount))
    }

    #[inline(always)]
    fn activate(self, [low, high]: [v128; 2]) -> v128 {
        let bytes = i8x16_narrow_i16x8(i16x8_shr(low, SUM_SHIFT as u32), i16x8_shr(high, SUM_SHIFT as u32));
        i8x16_max(bytes, i8x16_splat(0))
    }

    #[cfg(feature = "relaxed-simd")]
    #[inline(always)]
    fn product(self, activations: &[v128], row: &[v128]) -> v128 {
        const VECTORS: usize = crate::table::SPAN / size_of::<v128>();
        let mut total = i32x4_splat(0);
        for (activations, row) in activations.chunks(VECTORS).zip(row.chunks(VECTORS)) {
            // The rows are scaled for sixteen partial sums, which are two vectors.
            let mut partial = [i16x8_splat(0); 2];
            for (activations, weights) in activations.as_chunks::<2>().0.iter().zip(row.as_chunks::<2>().0) {
                for i in 0..2 {
                    partial[i] = i16x8_add(partial[i], i16x8_relaxed_dot_i8x16_i7x16(weights[i], activations[i]));
                }
            }
            for partial in partial {
                total = i32x4_add(total, i32x4_extadd_pairwise_i16x8(partial));
            }
        }
        total
    }

    #[cfg(not(feature = "relaxed-simd"))]
    #[inline(always)]
    fn product(self, activations: &[v128], row: &[v128]) -> v128 {
        let mut total = i32x4_splat(0);
        for (&activations, &weights) in activations.iter().zip(row) {
            let low = i32x4_dot_i16x8(i16x8_extend_low_i8x16(activations), i16x8_extend_low_i8x16(weights));
            let high = i32x4_dot_i16x8(i16x8_extend_high_i8x16(activations), i16x8_extend_high_i8x16(weights));
            total = i32x4_add(total, i32x4_add(low, high));
        }
        total
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [v128; GROUP]) -> [i32; GROUP] {
        let ab = i32x4_add(i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
        let cd = i32x4_add(i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
        cast(i32x4_add(i64x2_shuffle::<0, 2>(ab, cd), i64x2_shuffle::<1, 3>(ab, cd)))
    }

    #[inline(always)]
    fn differences(self, a: &[u16; 64], b: &[u16; 64]) -> u64 {
        let [a, b]: [[[v128; 2]; 4]; 2] = [cast(*a), cast(*b)];
        let mut equal = 0;
        for i in 0..4 {
            let bytes = i8x16_narrow_i16x8(i16x8_eq(a[i][0], b[i][0]), i16x8_eq(a[i][1], b[i][1]));
            equal |= u64::from(i8x16_bitmask(bytes)) << (16 * i);
        }
        !equal
    }
}
