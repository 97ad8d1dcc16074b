//! The arguments of `go` and `setoption`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_rules::Color;

#[allow(dead_code)]
#[path = "../../crates/cli/src/uci/go.rs"]
mod go;
#[allow(dead_code)]
#[path = "../../crates/cli/src/uci/options.rs"]
mod options;

mod output {
    pub fn say(line: impl std::fmt::Display) {
        std::hint::black_box(line.to_string());
    }
}

fuzz_target!(|text: &str| {
    let mut options = options::Options::new(String::new());
    for line in text.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        options.set(&words.join(" ")).ok();
        let limits = go::Go::read(&words).limits(Color::White, options.overhead);
        std::hint::black_box((limits.deadline(), limits.task()));
    }
    assert!(options.declarations().lines().all(|line| line.starts_with("option name ")));
});
