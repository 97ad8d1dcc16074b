//! The operations that inference is made of, written once over [`Lanes`] and compiled for each instruction set.

#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(target_feature = "simd128")]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;

use bytemuck::Pod;

/// Products are reduced this many at a time.
pub(crate) const GROUP: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_feature = "simd128")]
    Simd128,
    Scalar,
}

/// An instruction set that this processor has. All of them give exactly the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Instructions);

impl Kernel {
    /// Every kernel that this processor can run, fastest first. The last is the scalar reference.
    pub fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx512, is_x86_feature_detected!("avx512bw") && x86::has_bit_instructions()),
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, is_x86_feature_detected!("avx2") && x86::has_bit_instructions()),
            #[cfg(target_arch = "aarch64")]
            (Instructions::Neon, std::arch::is_aarch64_feature_detected!("neon")),
            #[cfg(target_feature = "simd128")]
            (Instructions::Simd128, true),
            (Instructions::Scalar, true),
        ];
        let detected = candidates.into_iter().filter(|&(_, is_detected)| is_detected);
        detected.map(|(instructions, _)| Self(instructions)).collect()
    }

    #[inline(always)]
    #[allow(unused_unsafe, reason = "some processors have only the scalar kernel")]
    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        // SAFETY: a `Kernel` exists only for instructions that `available` detected.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx512 => x86::run_avx512(job),
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx2 => x86::run_avx2(job),
                #[cfg(target_arch = "aarch64")]
                Instructions::Neon => neon::run(job),
                #[cfg(target_feature = "simd128")]
                Instructions::Simd128 => wasm::run(job),
                Instructions::Scalar => job.run(scalar::Scalar),
            }
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.0).to_lowercase())
    }
}

/// Work to be compiled once for each instruction set. `run` must be `#[inline(always)]` for that to happen.
pub(crate) trait Job {
    type Output;

    fn run(self, lanes: impl Lanes) -> Self::Output;
}

/// Arithmetic on vectors. Holding a value of the type proves that the processor has its instructions.
///
/// A vector of bytes has two vectors of 16-bit sums. Of every 16 bytes, the first has 8 and the second the other 8.
pub(crate) trait Lanes: Copy {
    /// 16, 32 or 64 bytes.
    type Vector: Pod;
    /// Partial sums of a product.
    type Product: Copy;

    /// Adds the bytes of two rows, each times its scale. They are unsigned unless the
    /// [`ZERO_POINT`](crate::table::ZERO_POINT) is 0. Sums wrap around, so that every change can be undone.
    fn add_rows(self, sums: [Self::Vector; 2], rows: [Self::Vector; 2], scales: [i8; 2]) -> [Self::Vector; 2];
    /// Takes `amount` off each sum.
    fn subtract(self, sums: Self::Vector, amount: i16) -> Self::Vector;
    /// The sums shifted by [`SUM_SHIFT`](crate::table::SUM_SHIFT), and limited to `0..=127`.
    fn activate(self, sums: [Self::Vector; 2]) -> Self::Vector;
    /// The product of activations with a row of signed bytes from [`Table::for_products`](crate::table::Table).
    fn product(self, activations: &[Self::Vector], row: &[Self::Vector]) -> Self::Product;
    /// Each product's horizontal sum.
    fn totals(self, products: [Self::Product; GROUP]) -> [i32; GROUP];

    /// A bit for each place in which the two differ.
    #[inline(always)]
    fn differences(self, a: &[u16; 64], b: &[u16; 64]) -> u64 {
        (0..64).fold(0, |bits, place| bits | u64::from(a[place] != b[place]) << place)
    }
}
