//! EPD suites, puzzle tables and books.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_arena::Openings;
use lojfer_arena::suite::Suite;

fuzz_target!(|bytes: &[u8]| {
    for name in ["suite.epd", "suite.csv"] {
        let path = std::env::temp_dir().join(format!("lojfer-fuzz-{}-{name}", std::process::id()));
        std::fs::write(&path, bytes).unwrap();
        if let Ok(suite) = Suite::read(&path, lojfer_rules::Rules::CHESS, &mut drop) {
            assert!(suite.size() > 0);
        }
        if let Ok(mut book) = Openings::from_book(&path, lojfer_rules::Rules::CHESS, 0, &mut drop) {
            std::hint::black_box(book.get(0));
        }
        std::fs::remove_file(path).unwrap();
    }
});
