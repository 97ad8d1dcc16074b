//! The sizes of the deep architectures.

use garde::Validate;
use lojfer_eval::planes::Encoding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How move logits come from the squares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PolicyHead {
    /// The product of a query at the move's origin and a key at its target.
    Attention,
    /// AlphaZero's 73 outputs at the origin, after one more convolution.
    Planes,
}

/// A residual tower of 3×3 convolutions with batch normalisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct ResNetShape {
    /// The inputs.
    #[garde(skip)]
    pub encoder: Encoding,
    /// Residual blocks, of two convolutions each.
    #[garde(range(max = 128))]
    pub blocks: usize,
    /// Channels.
    #[garde(range(min = 4, max = 2048))]
    pub channels: usize,
    /// Whether each block ends in squeeze-and-excitation.
    #[garde(skip)]
    pub squeeze_excitation: bool,
    /// Whether every second block adds the whole board's mean and maximum to its channels.
    #[garde(skip)]
    pub global_pooling: bool,
    /// The policy head.
    #[garde(skip)]
    pub policy_head: PolicyHead,
    /// The units of the value head's hidden layer.
    #[garde(range(min = 1, max = 4096))]
    pub value_hidden: usize,
}

impl Default for ResNetShape {
    fn default() -> Self {
        Self {
            encoder: Encoding::Compact,
            blocks: 4,
            channels: 32,
            squeeze_excitation: false,
            global_pooling: false,
            policy_head: PolicyHead::Attention,
            value_hidden: 64,
        }
    }
}

/// A transformer whose tokens are the 64 squares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct TransformerShape {
    /// The inputs.
    #[garde(skip)]
    pub encoder: Encoding,
    /// Layers, each of attention and a feed-forward network.
    #[garde(range(max = 128))]
    pub layers: usize,
    /// The numbers in a token.
    #[garde(range(min = 4, max = 4096))]
    pub width: usize,
    /// Attention heads. Each is `width / heads` wide, rounded up.
    #[garde(range(min = 1, max = 128))]
    pub heads: usize,
    /// The feed-forward network's width, as a multiple of `width`.
    #[garde(range(min = 1, max = 8))]
    pub expansion: usize,
    /// The units of the value head's hidden layer.
    #[garde(range(min = 1, max = 4096))]
    pub value_hidden: usize,
}

impl Default for TransformerShape {
    fn default() -> Self {
        Self { encoder: Encoding::Compact, layers: 2, width: 32, heads: 2, expansion: 2, value_hidden: 64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DeepShape {
    ResNet(ResNetShape),
    Transformer(TransformerShape),
}

impl DeepShape {
    pub fn encoding(self) -> Encoding {
        match self {
            Self::ResNet(shape) => shape.encoder,
            Self::Transformer(shape) => shape.encoder,
        }
    }
}
