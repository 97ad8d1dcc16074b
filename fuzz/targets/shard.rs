//! A shard that is read survives being written.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_data::{ShardWriter, decode_shard};

/// Random bytes would never get past the checksum and zstd, so the input is the columns, parted by this byte.
const BETWEEN_COLUMNS: u8 = 0xfe;

fn sealed(body: &[u8]) -> Vec<u8> {
    let bytes = [b"LOJSHARD\x01\0\0\0", body].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

fuzz_target!(|bytes: &[u8]| {
    let packed =
        bytes.splitn(7, |&byte| byte == BETWEEN_COLUMNS).map(|column| zstd::bulk::compress(column, 1).unwrap());
    let columns: Vec<u8> = packed
        .flat_map(|frame| [frame.len() as u8 | 0x80, (frame.len() >> 7) as u8].into_iter().chain(frame))
        .collect();
    for games in [bytes, &columns].into_iter().flat_map(|body| decode_shard(&sealed(body))) {
        let mut writer = ShardWriter::default();
        games.iter().for_each(|game| writer.push(game));
        assert_eq!(decode_shard(&writer.finish()).unwrap(), games);
    }
});
