//! A FEN that is read can be written, read again and played from.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_rules::Position;

fuzz_target!(|text: &str| {
    if let Ok(position) = text.parse::<Position>() {
        assert_eq!(position.shredder_fen().parse::<Position>().unwrap(), position);
        assert_eq!(position.to_string().parse::<Position>().unwrap(), position);
        position.legal_moves().into_iter().for_each(|mv| _ = position.after(mv).legal_moves());
    }
});
