//! The deep architectures, each described once as a graph of layers.
//!
//! The trainer's libtorch network, the ONNX export and the PyTorch module are all made from that graph, so an
//! architecture is one file that implements [`Blueprint`]. Start reading at `resnet.rs`; [`Node`] has the layers.
//!
//! ```
//! use lojfer_deep::{Blueprint, ResNetShape};
//!
//! let layers = ResNetShape::default().graph().flattened();
//! assert!(layers.steps.iter().any(|step| step.name == "blocks.3.second"));
//! ```

mod blueprint;
#[doc(hidden)]
pub mod graph;
mod heads;
mod node;
#[doc(hidden)]
pub mod onnx;
#[doc(hidden)]
pub mod output;
mod resnet;
mod transformer;

pub use blueprint::Blueprint;
use garde::Validate;
use graph::Graph;
#[doc(hidden)]
pub use graph::KEY_WIDTH;
pub use heads::PolicyHead;
#[doc(hidden)]
pub use heads::{PER_SQUARE, pair_places, policy_graph};
pub use node::Node;
pub use resnet::ResNetShape;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use transformer::TransformerShape;

/// The graph of the architecture and sizes that a network file describes, or what is wrong with them.
#[doc(hidden)]
pub fn graph_of(description: &Value) -> Result<Graph, String> {
    fn read<B: Blueprint + DeserializeOwned + Validate<Context = ()>>(description: &Value) -> Result<Graph, String> {
        let blueprint = B::deserialize(description).map_err(|error| error.to_string())?;
        blueprint.validate().map_err(|report| report.to_string().trim_end().to_owned())?;
        Ok(blueprint.graph())
    }
    match description["architecture"].as_str().unwrap_or_default() {
        "resnet" => read::<ResNetShape>(description),
        "transformer" => read::<TransformerShape>(description),
        other => Err(format!("there is no deep architecture `{other}`")),
    }
}
