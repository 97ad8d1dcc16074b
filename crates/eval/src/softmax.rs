//! A fast softmax that gives the same bits on every processor.

use crate::rounding::ROUNDER;

/// `e^x` for `x <= 0`, within four parts in a million. It is plain arithmetic, so it vectorises and gives the same
/// bits on every processor, which the C library's does not.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    const MANTISSA_BITS: u32 = 23;
    const FLOOR: f32 = -60.0;
    let x = if x > FLOOR { x } else { FLOOR };
    // e^x = 2^n × e^rest, where n is the integer nearest to x / ln 2. A Taylor series gives e^rest.
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let square = rest * rest;
    let series =
        (1.0 + rest) + square * ((1.0 / 2.0 + rest * (1.0 / 6.0)) + square * (1.0 / 24.0 + rest * (1.0 / 120.0)));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << MANTISSA_BITS))
}

const LANES: usize = 8;

/// Pads `values` to whole vectors, since the scalar remainder of a loop this short would take most of its time.
/// Returns those vectors and the largest value.
#[inline(always)]
fn padded(values: &mut Vec<f32>) -> (&mut [[f32; LANES]], f32) {
    let count = values.len();
    values.extend([f32::MIN; LANES]);
    let groups = &mut values.as_chunks_mut::<LANES>().0[..count.div_ceil(LANES)];
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let maxima =
        groups.iter().fold([f32::MIN; LANES], |maxima, group| std::array::from_fn(|i| larger(maxima[i], group[i])));
    (groups, reduce(maxima, larger))
}

/// In pairs, so that the steps do not wait for each other.
#[inline(always)]
fn reduce(lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    let half: [f32; 4] = std::array::from_fn(|i| join(lanes[i], lanes[i + 4]));
    join(join(half[0], half[2]), join(half[1], half[3]))
}

/// Turns logits into probabilities, after dividing them by `temperature`.
#[inline]
pub fn softmax(values: &mut Vec<f32>, temperature: f32) {
    let count = values.len();
    let (groups, maximum) = padded(values);
    let inverse_temperature = 1.0 / temperature;
    let mut sums = [0.0; LANES];
    for group in groups.iter_mut() {
        *group = std::array::from_fn(|i| exp((group[i] - maximum) * inverse_temperature));
        sums = std::array::from_fn(|i| sums[i] + group[i]);
    }
    let scale = 1.0 / reduce(sums, |a, b| a + b);
    for group in groups {
        *group = group.map(|value| value * scale);
    }
    values.truncate(count);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_close_to_the_exact_one() {
        for x in (0..20_000).map(|step| step as f32 * -0.001) {
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 4e-6, "{x}");
        }
    }

    #[test]
    fn softmax_honours_temperature_and_survives_huge_logits() {
        let mut values = vec![1000.0, 1000.0 + 2.0 * 3_f32.ln(), -1e30];
        softmax(&mut values, 2.0);
        assert!(values.iter().zip([0.25, 0.75, 0.0]).all(|(got, want)| (got - want).abs() < 1e-4), "{values:?}");
    }
}
