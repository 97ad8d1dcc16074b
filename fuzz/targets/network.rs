//! Network files and their headers.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lojfer_eval::{NetworkFile, TensorFile};
use lojfer_sparse::SparseNetwork;

fuzz_target!(|bytes: &[u8]| {
    // As a whole file, as its header, and as a description under a true checksum.
    let header = [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    let described = serde_json::from_slice(bytes)
        .map(|description| TensorFile { description, tensors: Default::default() }.to_bytes("lojfer-network", 1));
    for file in [bytes, &header, &described.unwrap_or_default()].into_iter().flat_map(NetworkFile::from_bytes) {
        assert!(SparseNetwork::new(&file).is_err(), "no input is large enough to hold a network");
    }
});
