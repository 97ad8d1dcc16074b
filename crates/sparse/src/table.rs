//! Weights as 16-bit integers, laid out for the kernels.

/// Integers in a cache line.
pub(crate) const BLOCK: usize = 32;
/// The integer that stands for a trunk activation of 1. Sums can then reach ±64 before they saturate.
pub(crate) const ONE: i16 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Block(pub [i16; BLOCK]);

impl Block {
    pub const ZERO: Self = Self([0; BLOCK]);
}

/// Rows as wide as the trunk.
#[derive(Debug)]
pub(crate) struct Table(Vec<Block>);

impl Table {
    /// Rounds each weight times `scale` to an integer.
    pub fn new(weights: &[f32], scale: f32) -> Self {
        /// Adding this leaves a small number's nearest integer in the low bits of the sum. Unlike a cast it vectorises.
        const ROUNDER: f32 = 12_582_912.0;
        let limit = f32::from(i16::MAX);
        let round = |weight: f32| ((weight * scale).clamp(-limit, limit) + ROUNDER).to_bits() as i16;
        let blocks = weights.as_chunks::<BLOCK>().0.iter().map(|block| Block(block.map(round))).collect();
        Self(blocks)
    }

    /// The same table with a last row of zeros.
    pub fn with_zero_row(mut self, blocks: usize) -> Self {
        self.0.resize(self.0.len() + blocks, Block::ZERO);
        self
    }

    /// Rows to multiply with the trunk, as finely scaled as 16-bit weights and 32-bit sums allow, and the factor that
    /// turns such a product back into a real number.
    pub fn for_products(weights: &[f32], width: usize) -> (Self, f32) {
        // The bits of non-negative floats are ordered as the floats are, and an integer maximum vectorises.
        let largest = f32::from_bits(weights.iter().map(|weight| weight.abs().to_bits()).max().unwrap_or(0));
        let largest_integer = (i32::MAX as usize / (ONE as usize * width)).min(i16::MAX as usize) as f32;
        let scale = largest_integer / largest.max(1e-6);
        (Self::new(weights, scale), 1.0 / (scale * f32::from(ONE)))
    }

    /// The caller gives the row's length, which it often knows at compile time.
    #[inline(always)]
    pub fn row(&self, index: u16, blocks: usize) -> &[Block] {
        &self.0[usize::from(index) * blocks..(usize::from(index) + 1) * blocks]
    }
}
