//! A user's PyTorch module. Its network file has the graph that PyTorch exported, with the weights taken out.

use base64::prelude::{BASE64_STANDARD, Engine};
use lojfer_eval::{FileError, NetworkFile};
use prost::Message;

use super::model::{GRAPH, model};
use super::proto;
use super::writer::Writer;

/// The module's graph with the file's weights in it.
pub fn export_module(file: &NetworkFile) -> Result<Vec<u8>, FileError> {
    let graph = file.network[GRAPH].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    let (Some(mut graph), Some(operator_set)) = (graph, file.network["operator_set"].as_i64()) else {
        return Err(FileError::Mismatch("it is a module's file without a graph".to_owned()));
    };
    let mut writer = Writer { proto: proto::Graph::default(), weights: &file.tensors };
    for name in file.tensors.keys() {
        writer.weight(name);
    }
    // The graph was exported from a wrapper that has the module under this name.
    for constant in &mut writer.proto.constants {
        constant.name.insert_str(0, "model.");
    }
    // In protocol buffers, one message after another reads as their union.
    graph.extend(writer.proto.encode_to_vec());
    Ok(model(file, graph, operator_set))
}
