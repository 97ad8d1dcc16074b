//! Rounding that vectorises, which a cast does not.

/// Adding this to a number of less than 2^22 leaves the nearest integer in the low bits of the sum.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The nearest integer to a number that is within the range of the result.
#[inline(always)]
pub fn nearest_i16(x: f32) -> i16 {
    (x + ROUNDER).to_bits() as i16
}
