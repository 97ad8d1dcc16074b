//! Numbers as people read them.

/// About three figures and a suffix, such as `1.25M`.
pub fn short(number: f64) -> String {
    let scales = [(1e18, "E"), (1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")];
    let (least, suffix) = scales.into_iter().find(|scale| number.abs() >= scale.0).unwrap_or((1.0, ""));
    let scaled = number / if suffix == "k" { 1e3 } else { least };
    let rounded =
        if scaled.abs() >= 100.0 { scaled.round() } else { format!("{scaled:.2e}").parse().unwrap_or(scaled) };
    // Adding 0 makes a negative zero plain.
    format!("{}{suffix}", if rounded.abs() < 1e-9 { 0.0 } else { rounded + 0.0 })
}

/// A duration, such as `12 s`, `3:05` or `2 h 10`.
pub fn clock(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 59.5 => format!("{} s", short(seconds)),
        whole @ ..3600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{} h {:02}", whole / 3600, whole / 60 % 60),
    }
}
