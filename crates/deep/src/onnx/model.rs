//! The outermost ONNX message: versions and metadata around a graph.

use lojfer_eval::NetworkFile;
use prost::Message;

use super::proto;

const IR_VERSION: i64 = 8;
pub const OPERATOR_SET: i64 = 17;
/// The key of the encoded graph in the description of a module's file.
pub const GRAPH: &str = "graph";

/// A whole model around an encoded graph.
pub fn model(file: &NetworkFile, graph: Vec<u8>, operator_set: i64) -> Vec<u8> {
    let mut description = file.network.clone();
    if let Some(keys) = description.as_object_mut() {
        keys.shift_remove(GRAPH);
    }
    let metadata = [("encoder", file.encoder.clone()), ("network", description.to_string())];
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer: format!("Lojfer {}", env!("CARGO_PKG_VERSION")),
        graph,
        operator_set: proto::OperatorSet { version: operator_set },
        metadata: metadata.map(|(key, value)| proto::Entry { key: key.to_owned(), value }).into(),
    };
    model.encode_to_vec()
}
