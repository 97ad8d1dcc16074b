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

#[doc(hidden)]
pub mod graph;
mod heads;
mod node;
#[doc(hidden)]
pub mod onnx;
mod resnet;
mod transformer;

use garde::Validate;
use graph::Graph;
pub use heads::PolicyHead;
#[doc(hidden)]
pub use heads::{KEY_WIDTH, PER_SQUARE, pair_places, policy_graph};
use lojfer_eval::planes::Encoding;
pub use node::Node;
pub use resnet::ResNetShape;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use transformer::TransformerShape;

/// The names of a whole network's outputs. Values and policies are logits.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod output {
    pub const TOKENS: &str = "tokens";
    pub const VALUE: &str = "value";
    pub const MOVES_LEFT: &str = "moves_left";
    pub const POLICY: &str = "policy";
}

/// A deep architecture at some size: a trunk from planes to 64 tokens, under the heads that all share.
pub trait Blueprint {
    /// The inputs.
    fn encoding(&self) -> Encoding;

    /// The layers between the image of the planes and the heads.
    fn trunk<'g>(&self, planes: Node<'g>) -> Node<'g>;

    /// The units of the value head's hidden layer.
    fn value_hidden(&self) -> usize;

    /// The policy head.
    fn policy_head(&self) -> PolicyHead {
        PolicyHead::Attention
    }

    /// The whole network.
    #[doc(hidden)]
    fn graph(&self) -> Graph {
        let (bit_planes, constant_planes) = self.encoding().encoder().planes();
        Graph::build(graph::Layout::Image, bit_planes + constant_planes, |planes| {
            let tokens = self.trunk(planes).tokens().output(output::TOKENS);
            tokens.block("value", |tokens| heads::value(tokens, self.value_hidden())).output(output::VALUE);
            tokens.block("policy", |tokens| heads::policy(tokens, self.policy_head())).output(output::POLICY)
        })
    }
}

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
