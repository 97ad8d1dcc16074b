//! Small numeric helpers for the hot paths.

/// `ln(x)` within 0.006 for a positive `x`. It is quick, and the same on every processor.
#[inline(always)]
pub(crate) fn rough_ln(x: f32) -> f32 {
    const MANTISSA_BITS: u32 = 23;
    const MANTISSA_SCALE: u32 = 1 << MANTISSA_BITS;
    const EXPONENT_BIAS: f32 = 127.0;
    /// The weight of the parabola that bends `fraction` towards `log2(1 + fraction)`.
    const CURVATURE: f32 = 0.3466;
    let exponent = (x.to_bits() >> MANTISSA_BITS) as f32 - EXPONENT_BIAS;
    let fraction = (x.to_bits() & (MANTISSA_SCALE - 1)) as f32 / MANTISSA_SCALE as f32;
    (exponent + fraction + CURVATURE * fraction * (1.0 - fraction)) * std::f32::consts::LN_2
}

/// The index with the highest key; the first of equals.
#[inline(always)]
pub(crate) fn arg_max<I, K: PartialOrd>(candidates: impl Iterator<Item = (I, K)>) -> Option<I> {
    let (index, _) = candidates.reduce(|best, next| if next.1 > best.1 { next } else { best })?;
    Some(index)
}

/// Swaps the greatest of these distinct items with the first.
#[inline(always)]
pub(crate) fn swap_max_to_front<T: Copy + Ord>(items: &mut [T]) {
    let Some(&first) = items.first() else { return };
    // Two passes without branches vectorise, where one search for the index would not.
    let best = items.iter().fold(first, |best, &item| best.max(item));
    let indices = (0_u32..).zip(items.iter()).map(|(index, &item)| if item == best { index } else { 0 });
    items[indices.sum::<u32>() as usize] = first;
    items[0] = best;
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rough_logarithm_is_close() {
        for step in 1..10_000 {
            let x = step as f32 * 0.013;
            assert!((super::rough_ln(x) - x.ln()).abs() < 0.006);
        }
    }
}
