//! AVX-512 and AVX2. Both multiply unsigned bytes with signed ones, and add each pair of products.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{GROUP, Job, Lanes};
use crate::table::{SPAN, SUM_SHIFT};

// The bit instructions serve the encoder, which is compiled into the kernels.
#[target_feature(enable = "avx512f,avx512bw,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn run_avx512<J: Job>(job: J) -> J::Output {
    job.run(Avx512(()))
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn run_avx2<J: Job>(job: J) -> J::Output {
    job.run(Avx2(()))
}

#[derive(Clone, Copy)]
struct Avx512(());

impl Lanes for Avx512 {
    type Vector = __m512i;
    type Product = __m256i;

    #[inline(always)]
    fn add_rows(self, [low, high]: [__m512i; 2], [a, b]: [__m512i; 2], scales: [i8; 2]) -> [__m512i; 2] {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            let scales = _mm512_set1_epi16(cast(scales));
            [
                _mm512_add_epi16(low, _mm512_maddubs_epi16(_mm512_unpacklo_epi8(a, b), scales)),
                _mm512_add_epi16(high, _mm512_maddubs_epi16(_mm512_unpackhi_epi8(a, b), scales)),
            ]
        }
    }

    #[inline(always)]
    fn subtract(self, sums: __m512i, amount: i16) -> __m512i {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe { _mm512_sub_epi16(sums, _mm512_set1_epi16(amount)) }
    }

    #[inline(always)]
    fn activate(self, [low, high]: [__m512i; 2]) -> __m512i {
        const SHIFT: u32 = SUM_SHIFT as u32;
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            let bytes = _mm512_packs_epi16(_mm512_srai_epi16::<SHIFT>(low), _mm512_srai_epi16::<SHIFT>(high));
            _mm512_max_epi8(bytes, _mm512_setzero_si512())
        }
    }

    #[inline(always)]
    fn product(self, activations: &[__m512i], row: &[__m512i]) -> __m256i {
        const VECTORS: usize = SPAN / size_of::<__m512i>();
        // SAFETY: `self` proves that the processor has AVX-512, which includes AVX2.
        unsafe {
            let mut total = _mm256_setzero_si256();
            for (activations, row) in activations.chunks(VECTORS).zip(row.chunks(VECTORS)) {
                let mut partial = _mm512_setzero_si512();
                for (&activations, &weights) in activations.iter().zip(row) {
                    partial = _mm512_add_epi16(partial, _mm512_maddubs_epi16(activations, weights));
                }
                let [low, high]: [__m256i; 2] = cast(partial);
                total = Avx2(()).add_partial(total, _mm256_add_epi16(low, high));
            }
            total
        }
    }

    #[inline(always)]
    fn totals(self, products: [__m256i; GROUP]) -> [i32; GROUP] {
        Avx2(()).totals(products)
    }

    #[inline(always)]
    fn differences(self, a: &[u16; 64], b: &[u16; 64]) -> u64 {
        let [a, b]: [[__m512i; 2]; 2] = [cast(*a), cast(*b)];
        // SAFETY: `self` proves that the processor has AVX-512.
        cast(unsafe { [_mm512_cmpneq_epi16_mask(a[0], b[0]), _mm512_cmpneq_epi16_mask(a[1], b[1])] })
    }
}

#[derive(Clone, Copy)]
struct Avx2(());

impl Avx2 {
    /// Adds 16-bit sums to 32-bit ones.
    #[inline(always)]
    fn add_partial(self, total: __m256i, partial: __m256i) -> __m256i {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe { _mm256_add_epi32(total, _mm256_madd_epi16(partial, _mm256_set1_epi16(1))) }
    }
}

impl Lanes for Avx2 {
    type Vector = __m256i;
    type Product = __m256i;

    #[inline(always)]
    fn add_rows(self, [low, high]: [__m256i; 2], [a, b]: [__m256i; 2], scales: [i8; 2]) -> [__m256i; 2] {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let scales = _mm256_set1_epi16(cast(scales));
            [
                _mm256_add_epi16(low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), scales)),
                _mm256_add_epi16(high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), scales)),
            ]
        }
    }

    #[inline(always)]
    fn subtract(self, sums: __m256i, amount: i16) -> __m256i {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe { _mm256_sub_epi16(sums, _mm256_set1_epi16(amount)) }
    }

    #[inline(always)]
    fn activate(self, [low, high]: [__m256i; 2]) -> __m256i {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let bytes = _mm256_packs_epi16(_mm256_srai_epi16::<SUM_SHIFT>(low), _mm256_srai_epi16::<SUM_SHIFT>(high));
            _mm256_max_epi8(bytes, _mm256_setzero_si256())
        }
    }

    #[inline(always)]
    fn product(self, activations: &[__m256i], row: &[__m256i]) -> __m256i {
        const VECTORS: usize = SPAN / size_of::<__m256i>();
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let mut total = _mm256_setzero_si256();
            for (activations, row) in activations.chunks(VECTORS).zip(row.chunks(VECTORS)) {
                let mut partial = _mm256_setzero_si256();
                for (&activations, &weights) in activations.iter().zip(row) {
                    partial = _mm256_add_epi16(partial, _mm256_maddubs_epi16(activations, weights));
                }
                total = self.add_partial(total, partial);
            }
            total
        }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [__m256i; GROUP]) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let ab = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let cd = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            let all = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
            cast(_mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256::<1>(all)))
        }
    }

    #[inline(always)]
    fn differences(self, a: &[u16; 64], b: &[u16; 64]) -> u64 {
        let [a, b]: [[[__m256i; 2]; 2]; 2] = [cast(*a), cast(*b)];
        let mut equal = 0;
        for i in 0..2 {
            // SAFETY: `self` proves that the processor has AVX2.
            unsafe {
                let bytes =
                    _mm256_packs_epi16(_mm256_cmpeq_epi16(a[i][0], b[i][0]), _mm256_cmpeq_epi16(a[i][1], b[i][1]));
                // Packing interleaves the two vectors' halves.
                let in_order = _mm256_permute4x64_epi64::<0b11_01_10_00>(bytes);
                equal |= u64::from(_mm256_movemask_epi8(in_order) as u32) << (32 * i);
            }
        }
        !equal
    }
}

pub(super) fn has_bit_instructions() -> bool {
    is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}
