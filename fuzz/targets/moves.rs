//! `FEN|MOVE`: a move that is read is legal.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_rules::Position;

fuzz_target!(|text: &str| {
    let Some((fen, words)) = text.split_once('|') else { return };
    let Ok(position) = fen.parse::<Position>() else { return };
    for mv in [position.parse_san(words), position.parse_uci(words)].into_iter().flatten() {
        assert!(position.is_legal(mv));
        assert_eq!(position.parse_san(&position.san(mv)).unwrap(), mv);
    }
});
