//! A FEN that is read can be written, read again and played from.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_rules::Position;

fuzz_target!(|text: &str| {
    if let Ok(position) = text.parse::<Position>() {
        assert_eq!(position.shredder_fen().parse::<Position>().unwrap(), position);
        assert_eq!(position.to_string().parse::<Position>().unwrap(), position);
        for mv in position.legal_moves() {
            std::hint::black_box(position.after(mv).legal_moves());
        }
        let standard = Position::from_standard_fen(text, lojfer_rules::Rules::CHESS).unwrap();
        let names_files = text.split_whitespace().nth(2).unwrap().contains(|letter| !"KQkq-".contains(letter));
        assert!(names_files || !standard.needs_chess960());
    }
});
