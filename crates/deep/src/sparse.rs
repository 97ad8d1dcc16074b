//! The sparse network's layers, from which its ONNX export and its PyTorch module are made.
//!
//! Play and training do not read them: both are written by hand for speed. Tests hold all of them to the same outputs.

use lojfer_sparse::SparseShape;

use crate::graph::{Graph, Layout};
use crate::heads::OUTCOMES;
use crate::output;

pub(crate) fn graph(shape: &SparseShape) -> Graph {
    Graph::build(Layout::Indices, shape.encoder().rows(), |inputs| {
        let trunk = inputs.embedding_bag("trunk", shape.width).clip().output(output::TRUNK);
        let value = trunk.block("value", |trunk| {
            let hidden = trunk.linear("hidden", shape.value_hidden, 1.0).relu();
            hidden.linear("output", OUTCOMES, 1.0) + trunk.projection("skip", OUTCOMES)
        });
        value.output(output::VALUE);
        trunk.row_logits("policy").output(output::POLICY)
    })
}
