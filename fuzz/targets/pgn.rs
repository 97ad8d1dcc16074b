//! A game that is read survives being written.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_rules::{PgnReader, PgnWriter};

fuzz_target!(|bytes: &[u8]| {
    for read in PgnReader::new(bytes).flatten() {
        let written = PgnWriter::new(&read.game).tag("Event", read.tag("Event").unwrap_or_default()).to_string();
        let again: Vec<_> = PgnReader::new(written.as_bytes()).map(|again| again.unwrap().game).collect();
        assert_eq!(again, [read.game]);
    }
});
