//! An outside engine's line means the same with any white space between its words.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_arena::Score;
use uci_output::Message;

#[path = "../../crates/arena/src/play/uci_output.rs"]
mod uci_output;

fuzz_target!(|bytes: &[u8]| {
    let line = String::from_utf8_lossy(bytes);
    let message = Message::read(&line);
    assert_eq!(message, Message::read(&line.replace(char::is_whitespace, " \t")));
    if let Message::Info(uci_output::Info { score: Some(score), .. }) = message {
        std::hint::black_box((score.to_string(), score.centipawns()));
    }
    std::hint::black_box(uci_output::NumericOption::read("name", &line));
});
