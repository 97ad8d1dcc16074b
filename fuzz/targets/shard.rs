//! A shard that is read survives being written.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_data::{ShardWriter, decode_shard};

/// Random bytes would never get past the checksum and zstd, so the input is the columns, parted by this byte.
const BETWEEN_COLUMNS: u8 = 0xfe;
const COLUMNS: usize = 7;

fn with_header_and_checksum(body: &[u8]) -> Vec<u8> {
    let bytes = [b"LOJSHARD\x01\0\0\0", body].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

fuzz_target!(|bytes: &[u8]| {
    let mut columns = Vec::new();
    for column in bytes.splitn(COLUMNS, |&byte| byte == BETWEEN_COLUMNS) {
        let frame = zstd::bulk::compress(column, 1).unwrap();
        // The frame's length, as a variable-length integer of two bytes.
        columns.extend([frame.len() as u8 | 0x80, (frame.len() >> 7) as u8]);
        columns.extend(frame);
    }
    for games in [bytes, &columns].into_iter().flat_map(|body| decode_shard(&with_header_and_checksum(body))) {
        let mut writer = ShardWriter::default();
        for game in &games {
            writer.push(game);
        }
        assert_eq!(decode_shard(&writer.finish()).unwrap(), games);
    }
});
