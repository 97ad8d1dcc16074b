//! Weights as 8-bit integers with a scale for each row, laid out for the kernels.

use bytemuck::{Pod, Zeroable};
use lojfer_eval::sparse::Inputs;
use lojfer_eval::{Pages, nearest_i16};

/// The trunk's columns in a cache line of weights. A narrower trunk is padded with zeros.
pub(crate) const BLOCK: usize = 64;
/// The integer that stands for an activation of 1.
pub(crate) const ONE: i16 = 127;
/// The trunk's sums have this many more binary digits than its activations. They wrap around beyond ±64.
pub(crate) const SUM_SHIFT: i32 = 2;
/// What a trunk's weight of 0 is stored as. x86 multiplies an unsigned byte, and WebAssembly a signed one.
pub(crate) const ZERO_POINT: i16 = if cfg!(target_family = "wasm") { 0 } else { 128 };
/// The columns over which a kernel may add up products in 16 bits.
pub(crate) const SPAN: usize = 256;
/// A kernel has at least this many such sums, each for a pair of columns and for those a multiple of 32 further on.
const PARTIAL_SUMS: usize = 16;

const SUM_ONE: f32 = (ONE << SUM_SHIFT) as f32;
const MAX_WEIGHT: f32 = i8::MAX as f32;

/// A byte for each column: activations, or weights.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Block(pub [u8; BLOCK]);

/// A block's sums: those of the first 8 in every 16 columns, and those of the others.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Sums(pub [[i16; BLOCK / 2]; 2]);

fn largest_magnitude(weights: &[f32]) -> f32 {
    // The bits of non-negative floats are ordered as the floats are, and an integer maximum vectorises.
    f32::from_bits(weights.iter().map(|weight| weight.abs().to_bits()).max().unwrap_or(0))
}

/// Rows as wide as the trunk.
#[derive(Debug)]
pub(crate) struct Table<Scale> {
    blocks: Pages<Block>,
    /// What each row's integers are multiplied by.
    pub scales: Vec<Scale>,
}

impl<Scale> Table<Scale> {
    /// `scale_of` gives a row's scale, and the factor that turns its weights into integers.
    fn new(weights: &[f32], width: usize, zero: u8, scale_of: impl Fn(&[f32]) -> (Scale, f32)) -> Self {
        let row_blocks = width.div_ceil(BLOCK);
        let mut blocks = Pages::zeroed(weights.len() / width * row_blocks);
        let rows = bytemuck::cast_slice_mut::<Block, u8>(&mut blocks).chunks_mut(row_blocks * BLOCK);
        let quantise = |(bytes, row): (&mut [u8], &[f32])| {
            let (scale, factor) = scale_of(row);
            for (byte, weight) in bytes.iter_mut().zip(row) {
                *byte = (nearest_i16((weight * factor).clamp(-MAX_WEIGHT, MAX_WEIGHT)) as u8).wrapping_add(zero);
            }
            bytes[width..].fill(zero);
            scale
        };
        let scales = rows.zip(weights.chunks(width)).map(quantise).collect();
        Self { blocks, scales }
    }

    /// All rows, end to end.
    #[inline(always)]
    pub fn vectors<V: Pod>(&self) -> &[V] {
        bytemuck::cast_slice(&self.blocks)
    }
}

impl Table<i8> {
    /// Rows to add up. A weight is its byte less [`ZERO_POINT`], times the row's scale, in the unit of the sums.
    pub fn for_sums(weights: &[f32], width: usize) -> Self {
        let mut table = Self::new(weights, width, ZERO_POINT as u8, |row| {
            let scale = (largest_magnitude(row) * SUM_ONE / MAX_WEIGHT).ceil().clamp(1.0, i8::MAX.into());
            (scale as i8, SUM_ONE / scale)
        });
        table.scales[usize::from(Inputs::EMPTY_PLACE)] = 0;
        table
    }
}

impl Table<f32> {
    /// Signed rows to multiply with the activations, as finely scaled as the kernels' 16-bit sums allow.
    pub fn for_products(weights: &[f32], width: usize) -> Self {
        /// Each weight in a partial sum may be rounded up by a half.
        const MAX_PARTIAL_SUM: f32 = (i16::MAX / ONE) as f32 - (SPAN / PARTIAL_SUMS) as f32 / 2.0;
        Self::new(weights, width, 0, |row| {
            let largest_sum = row.chunks(SPAN).map(largest_partial_sum).fold(0.0, f32::max);
            let step = (largest_magnitude(row) / MAX_WEIGHT).max(largest_sum / MAX_PARTIAL_SUM).max(1e-9);
            (step / f32::from(ONE), 1.0 / step)
        })
    }
}

/// The furthest from zero that a partial sum of these weights can get, if each counts once or not at all.
fn largest_partial_sum(span: &[f32]) -> f32 {
    let mut positive = [0.0; 2 * PARTIAL_SUMS];
    let mut negative = [0.0; 2 * PARTIAL_SUMS];
    for weights in span.as_chunks::<{ 2 * PARTIAL_SUMS }>().0 {
        for column in 0..2 * PARTIAL_SUMS {
            positive[column] += weights[column].max(0.0);
            negative[column] -= weights[column].min(0.0);
        }
    }
    [positive, negative].as_flattened().chunks(2).map(|pair| pair[0] + pair[1]).fold(0.0, f32::max)
}

/// The trunk's bias, with half a step added so that shifting a sum rounds it.
pub(crate) fn bias_sums(bias: &[f32]) -> Vec<Sums> {
    let limit = f32::from(i16::MAX / 2);
    let mut sums = vec![Sums::zeroed(); bias.len().div_ceil(BLOCK)];
    for (column, bias) in bias.iter().enumerate() {
        let sum = nearest_i16((bias * SUM_ONE).clamp(-limit, limit)) + (1 << SUM_SHIFT) / 2;
        sums[column / BLOCK].0[column / 8 % 2][column % BLOCK / 16 * 8 + column % 8] = sum;
    }
    sums
}
