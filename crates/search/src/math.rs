/// `ln(x)` within 0.006 for a positive `x`. It is quick, and the same on every processor.
#[inline(always)]
pub(crate) fn rough_ln(x: f32) -> f32 {
    let (exponent, fraction) = ((x.to_bits() >> 23) as f32 - 127.0, (x.to_bits() & 0x7f_ffff) as f32 / 8_388_608.0);
    (exponent + fraction + 0.3466 * fraction * (1.0 - fraction)) * std::f32::consts::LN_2
}

/// The index with the highest key; the first of equals.
#[inline(always)]
pub(crate) fn arg_max<I, K: PartialOrd>(candidates: impl Iterator<Item = (I, K)>) -> Option<I> {
    candidates.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|best| best.0)
}

/// Swaps the greatest of these distinct items with the first.
#[inline(always)]
pub(crate) fn put_best_first<T: Copy + Ord>(items: &mut [T]) {
    let Some(&first) = items.first() else { return };
    // Two passes without branches vectorise, where one search for the index would not.
    let best = items.iter().fold(first, |best, &item| best.max(item));
    for item in items.iter_mut() {
        *item = if *item == best { first } else { *item };
    }
    items[0] = best;
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rough_logarithm_is_close() {
        assert!((1..10_000).map(|step| step as f32 * 0.013).all(|x| (super::rough_ln(x) - x.ln()).abs() < 0.006));
    }
}
