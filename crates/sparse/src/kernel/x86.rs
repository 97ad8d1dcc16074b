//! AVX-512 and AVX2. Blocks and vectors are plain integers of equal size, so transmuting between them is sound.

use std::arch::x86_64::*;
use std::mem::transmute;

use lojfer_eval::sparse::MAX_ACTIVE;

use super::{GROUP, Job, Lanes, SAFE_SUM};
use crate::table::{Block, ONE};

// The bit instructions serve the encoder, which is compiled into the kernels.
#[target_feature(enable = "avx512f,avx512bw,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn run_avx512(job: impl Job) {
    job.run(Avx512(()));
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn run_avx2(job: impl Job) {
    job.run(Avx2(()));
}

#[derive(Clone, Copy)]
struct Avx512(());

#[inline(always)]
fn whole(block: &Block) -> __m512i {
    // SAFETY: both are 64 bytes of plain integers.
    unsafe { transmute::<Block, __m512i>(*block) }
}

impl Lanes for Avx512 {
    type Sums = __m512i;

    #[inline(always)]
    fn saturating_add(self, a: &Block, b: &Block) -> Block {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe { transmute::<__m512i, Block>(_mm512_adds_epi16(whole(a), whole(b))) }
    }

    #[inline(always)]
    fn clip(self, block: &Block) -> Block {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            let positive = _mm512_max_epi16(whole(block), _mm512_setzero_si512());
            transmute::<__m512i, Block>(_mm512_min_epi16(positive, _mm512_set1_epi16(ONE)))
        }
    }

    #[inline(always)]
    fn replace(self, sums: &Block, removed: &Block, added: &Block) -> Block {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            transmute::<__m512i, Block>(_mm512_add_epi16(whole(sums), _mm512_sub_epi16(whole(added), whole(removed))))
        }
    }

    #[inline(always)]
    fn differences(self, a: &[u16; MAX_ACTIVE], b: &[u16; MAX_ACTIVE]) -> u128 {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            let a = transmute::<[u16; MAX_ACTIVE], [__m512i; 4]>(*a);
            let b = transmute::<[u16; MAX_ACTIVE], [__m512i; 4]>(*b);
            let mut bits = 0;
            for i in 0..4 {
                bits |= u128::from(_mm512_cmpneq_epi16_mask(a[i], b[i])) << (32 * i);
            }
            bits
        }
    }

    #[inline(always)]
    fn are_unsaturated(self, sums: &[Block]) -> bool {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe {
            let mut signs = _mm512_setzero_si512();
            for block in sums {
                signs = _mm512_or_si512(signs, _mm512_add_epi16(whole(block), _mm512_set1_epi16(SAFE_SUM)));
            }
            _mm512_movepi16_mask(signs) == 0
        }
    }

    #[inline(always)]
    fn zero(self) -> __m512i {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe { _mm512_setzero_si512() }
    }

    #[inline(always)]
    fn multiply_add(self, sums: __m512i, a: &Block, b: &Block) -> __m512i {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe { _mm512_add_epi32(sums, _mm512_madd_epi16(whole(a), whole(b))) }
    }

    #[inline(always)]
    fn total(self, sums: __m512i) -> i32 {
        // SAFETY: `self` proves that the processor has AVX-512.
        unsafe { _mm512_reduce_add_epi32(sums) }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [__m512i; GROUP]) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has AVX-512, which includes AVX2.
        unsafe {
            let ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            let all = _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
            Avx2(()).add_halves(_mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64::<1>(all)))
        }
    }
}

#[derive(Clone, Copy)]
struct Avx2(());

#[inline(always)]
fn halves(block: &Block) -> [__m256i; 2] {
    // SAFETY: both are 64 bytes of plain integers.
    unsafe { transmute::<Block, [__m256i; 2]>(*block) }
}

impl Avx2 {
    #[inline(always)]
    fn add_halves(self, sums: __m256i) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let total = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            transmute::<__m128i, [i32; GROUP]>(total)
        }
    }
}

impl Lanes for Avx2 {
    type Sums = __m256i;

    #[inline(always)]
    fn saturating_add(self, a: &Block, b: &Block) -> Block {
        let a = halves(a);
        let b = halves(b);
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe { transmute::<[__m256i; 2], Block>([_mm256_adds_epi16(a[0], b[0]), _mm256_adds_epi16(a[1], b[1])]) }
    }

    #[inline(always)]
    fn clip(self, block: &Block) -> Block {
        let mut parts = halves(block);
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            for part in &mut parts {
                *part = _mm256_min_epi16(_mm256_max_epi16(*part, _mm256_setzero_si256()), _mm256_set1_epi16(ONE));
            }
            transmute::<[__m256i; 2], Block>(parts)
        }
    }

    #[inline(always)]
    fn differences(self, a: &[u16; MAX_ACTIVE], b: &[u16; MAX_ACTIVE]) -> u128 {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let a = transmute::<[u16; MAX_ACTIVE], [[__m256i; 2]; 4]>(*a);
            let b = transmute::<[u16; MAX_ACTIVE], [[__m256i; 2]; 4]>(*b);
            let mut equal = 0;
            for i in 0..4 {
                let bytes =
                    _mm256_packs_epi16(_mm256_cmpeq_epi16(a[i][0], b[i][0]), _mm256_cmpeq_epi16(a[i][1], b[i][1]));
                // Packing interleaves the two vectors' halves.
                let in_order = _mm256_permute4x64_epi64::<0b11_01_10_00>(bytes);
                equal |= u128::from(_mm256_movemask_epi8(in_order) as u32) << (32 * i);
            }
            !equal
        }
    }

    #[inline(always)]
    fn are_unsaturated(self, sums: &[Block]) -> bool {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let mut signs = _mm256_setzero_si256();
            for block in sums {
                for half in halves(block) {
                    signs = _mm256_or_si256(signs, _mm256_add_epi16(half, _mm256_set1_epi16(SAFE_SUM)));
                }
            }
            _mm256_testz_si256(signs, _mm256_set1_epi16(i16::MIN)) != 0
        }
    }

    #[inline(always)]
    fn zero(self) -> __m256i {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe { _mm256_setzero_si256() }
    }

    #[inline(always)]
    fn multiply_add(self, sums: __m256i, a: &Block, b: &Block) -> __m256i {
        let a = halves(a);
        let b = halves(b);
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            _mm256_add_epi32(sums, _mm256_add_epi32(_mm256_madd_epi16(a[0], b[0]), _mm256_madd_epi16(a[1], b[1])))
        }
    }

    #[inline(always)]
    fn total(self, sums: __m256i) -> i32 {
        self.add_halves(sums).into_iter().sum()
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [__m256i; GROUP]) -> [i32; GROUP] {
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let ab = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let cd = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            self.add_halves(_mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd)))
        }
    }
}

pub(super) fn has_bit_instructions() -> bool {
    is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}
