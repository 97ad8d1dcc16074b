//! Loops over the rows of a float table, shaped so that the compiler keeps a tile of a row in vector registers.

use wide::f32x16;

/// Widths are multiples of this.
const NARROW_TILE: usize = 32;
/// The tile for widths that are multiples of it. It leaves vector registers to spare.
const WIDE_TILE: usize = if cfg!(target_feature = "avx512f") { 128 } else { 64 };
const LANES: usize = 16;

/// A row's index and its coefficient.
pub(super) type Term = (usize, f32);

/// Adds a weighted sum of rows of `table` to `sum`, which is as wide as they are.
#[inline]
pub(super) fn gather(table: &[f32], terms: impl Iterator<Item = Term> + Clone, sum: &mut [f32]) {
    #[inline(always)]
    fn tiles<const N: usize>(table: &[f32], terms: impl Iterator<Item = Term> + Clone, sum: &mut [f32]) {
        let tiles_per_row = sum.len() / N;
        let (table, _) = table.as_chunks::<N>();
        for (tile, sum) in sum.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let mut local = *sum;
            for (row, weight) in terms.clone() {
                add_scaled(&mut local, &table[row * tiles_per_row + tile], weight);
            }
            *sum = local;
        }
    }
    if sum.len().is_multiple_of(WIDE_TILE) {
        tiles::<WIDE_TILE>(table, terms, sum)
    } else {
        tiles::<NARROW_TILE>(table, terms, sum)
    }
}

/// Adds `terms` to `sums`, place by place.
#[inline]
pub(super) fn add_to(sums: &mut [f32], terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

/// The product of one row of `table` with `vector`.
#[inline(always)]
pub(super) fn product(table: &[f32], row: u16, vector: &[f32]) -> f32 {
    let row = &table[usize::from(row) * vector.len()..][..vector.len()];
    let mut sums = [f32x16::ZERO; NARROW_TILE / LANES];
    for (a, b) in row.as_chunks::<NARROW_TILE>().0.iter().zip(vector.as_chunks::<NARROW_TILE>().0) {
        for (part, sum) in sums.iter_mut().enumerate() {
            *sum = lanes(a, part).mul_add(lanes(b, part), *sum);
        }
    }
    (sums[0] + sums[1]).reduce_add()
}

#[inline(always)]
fn lanes(values: &[f32], part: usize) -> f32x16 {
    values.as_chunks::<LANES>().0[part].into()
}

#[inline(always)]
fn add_scaled<const N: usize>(target: &mut [f32; N], source: &[f32; N], weight: f32) {
    for (part, target) in target.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        *target = lanes(source, part).mul_add(f32x16::splat(weight), (*target).into()).to_array();
    }
}
