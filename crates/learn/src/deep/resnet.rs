//! The residual tower (He et al. 2016), with squeeze-and-excitation (Hu et al. 2018) and global pooling (Wu 2019).

use tch::Tensor;

use super::layers::{Builder, Built, Convolution, Linear, to_image, to_tokens};
use super::shape::ResNetShape;

/// Squeeze-and-excitation's hidden layer is this many times narrower than the tower.
const SQUEEZE: usize = 4;
/// Each block starts as nearly the identity, which lets a deep tower take a high learning rate.
const FIRST_BRANCH_SCALE: f32 = 0.1;

struct Block {
    first: Convolution,
    pooling: Option<Linear>,
    second: Convolution,
    excitation: Option<[Linear; 2]>,
}

pub(super) struct ResNet {
    stem: Convolution,
    blocks: Vec<Block>,
}

impl ResNet {
    pub fn new(builder: &mut Builder, shape: &ResNetShape, planes: usize) -> Built<Self> {
        let (channels, squeezed) = (shape.channels, shape.channels.div_ceil(SQUEEZE));
        let stem = builder.convolution("stem", planes, channels, 1.0)?;
        let block = |index: usize| {
            let name = |part: &str| format!("blocks.{index}.{part}");
            let pools = shape.global_pooling && index % 2 == 1;
            Ok(Block {
                first: builder.convolution(&name("first"), channels, channels, 1.0)?,
                pooling: pools.then(|| builder.linear(&name("pooling"), 2 * channels, channels, 0.1)).transpose()?,
                second: builder.convolution(&name("second"), channels, channels, FIRST_BRANCH_SCALE)?,
                excitation: match shape.squeeze_excitation {
                    true => Some([
                        builder.linear(&name("squeeze"), channels, squeezed, 1.0)?,
                        builder.linear(&name("excite"), squeezed, 2 * channels, 0.1)?,
                    ]),
                    false => None,
                },
            })
        };
        Ok(Self { stem, blocks: (0..shape.blocks).map(block).collect::<Built<_>>()? })
    }

    pub fn forward(&self, tokens: &Tensor, learning: bool) -> Tensor {
        let stem = self.stem.forward(&to_image(tokens), learning).relu_();
        to_tokens(&self.blocks.iter().fold(stem, |image, block| block.forward(&image, learning))).contiguous()
    }
}

impl Block {
    fn forward(&self, input: &Tensor, learning: bool) -> Tensor {
        let over_board = |channels: &Tensor| channels.unsqueeze(-1).unsqueeze(-1);
        let mut inner = self.first.forward(input, learning).relu_();
        if let Some(pooling) = &self.pooling {
            let tokens = to_tokens(&inner);
            inner = &inner
                + over_board(
                    &pooling.forward(&Tensor::cat(&[tokens.mean_dim(1, false, None), tokens.amax(1, false)], 1)),
                );
        }
        let mut branch = self.second.forward(&inner, learning);
        if let Some([squeeze, excite]) = &self.excitation {
            let gates =
                excite.forward(&squeeze.forward(&to_tokens(&branch).mean_dim(1, false, None)).relu()).chunk(2, 1);
            branch = branch * over_board(&gates[0].sigmoid()) + over_board(&gates[1]);
        }
        branch += input;
        branch.relu_()
    }
}
