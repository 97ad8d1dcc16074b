//! The deep architectures, each described once as a graph of layers.
//!
//! The trainer's libtorch network, the ONNX export and the PyTorch module are all made from that graph, so an
//! architecture is one file that implements [`Blueprint`]. Start reading at `resnet.rs`; [`Node`] has the layers. The
//! sparse network has a graph too, for ONNX and PyTorch alone.
//!
//! ```
//! use lojfer_deep::{Blueprint, ResNetShape};
//!
//! let layers = ResNetShape::default().graph().flattened();
//! assert!(layers.steps.iter().any(|step| step.name == "blocks.3.second"));
//! ```

pub mod graph;
mod heads;
mod node;
pub mod onnx;
pub mod output;
mod resnet;
mod sparse;
mod transformer;

use garde::Validate;
use graph::Graph;
pub use heads::{PolicyHead, pair_places, policy_graph, with_heads};
use lojfer_eval::FileError;
use lojfer_eval::planes::Encoding;
pub use node::Node;
pub use resnet::ResNetShape;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use transformer::TransformerShape;

/// A deep architecture at some size.
pub trait Blueprint {
    /// The inputs.
    fn encoding(&self) -> Encoding;

    /// The whole network, which [`with_heads`] makes from a trunk.
    fn graph(&self) -> Graph;
}

/// The graph of the architecture and sizes that a network file describes.
pub fn graph_of(description: &Value) -> Result<Graph, FileError> {
    fn read<S: DeserializeOwned + Validate<Context = ()>>(description: &Value) -> Result<S, String> {
        let shape = S::deserialize(description).map_err(|error| error.to_string())?;
        shape.validate().map_err(|report| report.to_string().trim_end().to_owned())?;
        Ok(shape)
    }
    let graph = match description["architecture"].as_str().unwrap_or_default() {
        "sparse" => read(description).map(|shape| sparse::graph(&shape)),
        "resnet" => read(description).map(|shape: ResNetShape| shape.graph()),
        "transformer" => read(description).map(|shape: TransformerShape| shape.graph()),
        other => Err(format!("the architecture `{other}` has no graph of layers")),
    };
    graph.map_err(FileError::Mismatch)
}
