//! Polyglot books: every opening is legal and can be played on from.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_arena::Openings;

/// The keys of the start, and of the positions after 1. e4, 1. e4 d5 and 1. e4 d5 2. e5. Chance would find none.
const KEYS: [u64; 4] = [0x463b_9618_1691_fc9c, 0x823c_9b50_fd11_4196, 0x0756_b944_61c5_0fb0, 0x662f_afb9_65db_29d4];

fuzz_target!(|bytes: &[u8]| {
    let mut book = bytes.to_vec();
    let (entries, _) = book.as_chunks_mut::<16>();
    // An entry's last byte may choose a real key for it.
    for entry in entries {
        if let Some(key) = KEYS.get(usize::from(entry[15])) {
            entry[..8].copy_from_slice(&key.to_be_bytes());
        }
    }
    let path = std::env::temp_dir().join(format!("lojfer-fuzz-{}.bin", std::process::id()));
    std::fs::write(&path, book).unwrap();
    if let Ok(mut openings) = Openings::from_book(&path, lojfer_rules::Rules::CHESS, 0, &mut drop) {
        for game in (0..4).map(|number| openings.get(number)) {
            assert!(game.outcome().is_none());
            assert!(game.positions().iter().zip(game.moves()).all(|(position, &mv)| position.is_legal(mv)));
        }
    }
    std::fs::remove_file(path).unwrap();
});
