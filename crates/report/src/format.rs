//! Numbers as people read them.

struct Unit {
    /// The least number that is written in this unit.
    threshold: f64,
    size: f64,
    suffix: &'static str,
}

const UNITS: [Unit; 6] = [
    Unit { threshold: 1e18, size: 1e18, suffix: "E" },
    Unit { threshold: 1e15, size: 1e15, suffix: "P" },
    Unit { threshold: 1e12, size: 1e12, suffix: "T" },
    Unit { threshold: 1e9, size: 1e9, suffix: "G" },
    Unit { threshold: 1e6, size: 1e6, suffix: "M" },
    Unit { threshold: 1e4, size: 1e3, suffix: "k" },
];
/// Anything smaller is rounding error, and is written as a plain 0.
const NEGLIGIBLE: f64 = 1e-9;

/// About three figures and a suffix, such as `1.25M`.
pub fn short(number: f64) -> String {
    let unit = UNITS.iter().find(|unit| number.abs() >= unit.threshold);
    let scaled = unit.map_or(number, |unit| number / unit.size);
    let suffix = unit.map_or("", |unit| unit.suffix);
    let rounded =
        if scaled.abs() >= 100.0 { scaled.round() } else { format!("{scaled:.2e}").parse().unwrap_or(scaled) };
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
