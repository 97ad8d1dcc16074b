//! A pre-norm transformer over the squares. Each head has a learned bias for every pair of squares, which is how it
//! comes to know files, diagonals and knight jumps.

use tch::Tensor;

use super::layers::{Builder, Built, LayerNorm, Linear};
use super::shape::TransformerShape;

struct Layer {
    attention_norm: LayerNorm,
    query_key_value: Linear,
    square_bias: Tensor,
    mix: Linear,
    feed_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

pub(super) struct Transformer {
    embedding: Linear,
    squares: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

impl Transformer {
    pub fn new(builder: &mut Builder, shape: &TransformerShape, planes: usize) -> Built<Self> {
        let (width, inner, wide) =
            (shape.width, shape.width.next_multiple_of(shape.heads), shape.width * shape.expansion);
        // The branches together start with the variance of one.
        let branch_gain = (2.0 * shape.layers as f32).sqrt().recip();
        let embedding = builder.linear("embedding", planes, width, 2.0)?;
        let squares = builder.tensor("squares", &[64, width], 0.0, 0.3)?;
        let layer = |index: usize| {
            let name = |part: &str| format!("layers.{index}.{part}");
            Ok(Layer {
                attention_norm: builder.layer_norm(&name("attention_norm"), width)?,
                query_key_value: builder.linear(&name("query_key_value"), width, 3 * inner, 1.0)?,
                square_bias: builder.tensor(&name("square_bias"), &[1, shape.heads, 64, 64], 0.0, 0.0)?,
                mix: builder.linear(&name("mix"), inner, width, branch_gain)?,
                feed_norm: builder.layer_norm(&name("feed_norm"), width)?,
                widen: builder.linear(&name("widen"), width, wide, 1.0)?,
                narrow: builder.linear(&name("narrow"), wide, width, branch_gain)?,
            })
        };
        let layers = (0..shape.layers).map(layer).collect::<Built<_>>()?;
        Ok(Self { embedding, squares, layers, norm: builder.layer_norm("norm", width)? })
    }

    pub fn forward(&self, planes: &Tensor) -> Tensor {
        let embedded = self.embedding.forward(planes) + self.squares.to_kind(planes.kind());
        self.norm.forward(&self.layers.iter().fold(embedded, |tokens, layer| layer.forward(&tokens)))
    }
}

impl Layer {
    fn forward(&self, tokens: &Tensor) -> Tensor {
        let projected = self.query_key_value.forward(&self.attention_norm.forward(tokens));
        let parts = projected.unflatten(2, [3, self.square_bias.size()[1], -1]).permute([2, 0, 3, 1, 4]).unbind(0);
        let bias = Some(self.square_bias.to_kind(tokens.kind()));
        let attended =
            Tensor::scaled_dot_product_attention(&parts[0], &parts[1], &parts[2], bias, 0.0, false, None, false);
        let tokens = tokens + self.mix.forward(&attended.transpose(1, 2).flatten(2, 3));
        self.narrow.forward(&self.widen.forward(&self.feed_norm.forward(&tokens)).relu()) + tokens
    }
}
