//! Numbers as people read them.

use std::ops::Range;

/// Each suffix with its size. Thousands keep their digits up to [`LEAST_SHORTENED`].
const UNITS: [(&str, f64); 6] = [("E", 1e18), ("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)];
const LEAST_SHORTENED: f64 = 1e4;
/// Anything smaller is rounding error, and is written as a plain 0.
const NEGLIGIBLE: f64 = 1e-9;
const FIGURES: usize = 3;
const MAX_FIGURES: usize = 9;
/// An axis has fewer ticks than this.
const TICKS: f64 = 10.0;

/// About three figures and a suffix, such as `1.25M`.
pub fn short(number: f64) -> String {
    with_figures(number, FIGURES)
}

/// The significant figures that tell the ticks of an axis apart.
pub(crate) fn figures_for(axis: Range<f64>) -> usize {
    let magnitude = |number: f64| number.log10().floor();
    let needed = 1.0 + magnitude(axis.start.abs().max(axis.end.abs())) - magnitude((axis.end - axis.start) / TICKS);
    (needed as usize).clamp(FIGURES, MAX_FIGURES)
}

/// At least so many significant figures, and a suffix.
pub(crate) fn with_figures(number: f64, figures: usize) -> String {
    let unit = UNITS.into_iter().find(|(_, size)| number.abs() >= size.max(LEAST_SHORTENED));
    let (suffix, size) = unit.unwrap_or(("", 1.0));
    let scaled = number / size;
    let decimals = figures - 1;
    let is_whole = scaled.abs() >= 10_f64.powi(decimals as i32);
    let rounded = if is_whole { scaled.round() } else { format!("{scaled:.decimals$e}").parse().unwrap_or(scaled) };
    let shown = if rounded.abs() < NEGLIGIBLE { 0.0 } else { rounded };
    format!("{shown}{suffix}")
}

/// A duration, such as `12 s`, `3:05` or `2 h 10`.
pub fn clock(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 59.5 => format!("{} s", short(seconds)),
        whole @ ..3600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{} h {:02}", whole / 3600, whole / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_axis_gets_the_figures_that_tell_its_ticks_apart() {
        let ticks = |axis: Range<f64>| [axis.start, axis.end].map(|tick| with_figures(tick, figures_for(axis.clone())));
        assert_eq!(ticks(1.0702..1.0712), ["1.0702", "1.0712"]);
        assert_eq!(ticks(120_100.0..120_400.0), ["120.1k", "120.4k"]);
        assert_eq!(ticks(0.0..1.0712), ["0", "1.07"]);
    }
}
