//! The heads that both deep architectures put on their 64 tokens. Their results are in 32 bits.

use lojfer_eval::planes::{MOVE_OUTPUTS, MoveOutput};
use tch::{Kind, Tensor};

use super::layers::{Builder, Built, Convolution, Linear, to_image, to_tokens};
use super::shape::PolicyHead;

/// Each square is reduced to this many numbers before the value head sees the whole board.
const VALUE_CHANNELS: usize = 8;
pub(super) const KEY_WIDTH: usize = 16;
/// An origin's own term for a plain move, and for each under-promotion.
const ORIGIN_TERMS: usize = 4;
/// What an attention head makes of each square.
const PER_SQUARE: usize = 2 * KEY_WIDTH + ORIGIN_TERMS;

pub(super) struct Value {
    squares: Linear,
    hidden: Linear,
    pooled: Linear,
    output: Linear,
}

impl Value {
    pub fn new(builder: &mut Builder, channels: usize, hidden: usize) -> Built<Self> {
        Ok(Self {
            squares: builder.linear("value.squares", channels, VALUE_CHANNELS, 1.0)?,
            hidden: builder.linear("value.hidden", 64 * VALUE_CHANNELS, hidden, 0.5)?,
            pooled: builder.linear("value.pooled", channels, hidden, 1.0)?,
            output: builder.linear("value.output", hidden, 4, 0.3)?,
        })
    }

    /// For each position the logits of a win, a draw and a loss, and the logarithm of the plies left.
    pub fn forward(&self, tokens: &Tensor) -> Tensor {
        let by_square = self.hidden.forward(&self.squares.forward(tokens).relu_().flatten(1, 2));
        // The sum over the board is scaled so that one piece more or less still shows.
        let pooled =
            self.pooled.forward(&((tokens.mean_dim(1, false, Kind::Float) - 0.5) * 4.0).to_kind(tokens.kind()));
        self.output.forward(&(by_square + pooled).relu().to_kind(Kind::Float))
    }
}

pub(super) enum Policy {
    Attention { project: Linear, bias: Tensor, places: [Tensor; 2] },
    Planes { hidden: Convolution, output: Linear },
}

/// For each move output, its place among the origin-target products and among the squares' projections.
pub(super) fn attention_places() -> [Vec<i64>; 2] {
    let table = |place: fn(MoveOutput) -> usize| {
        (0..MOVE_OUTPUTS).map(|output| place(MoveOutput::of(output).unwrap_or_default()) as i64).collect()
    };
    [table(|mv| mv.from * 64 + mv.to), table(|mv| mv.from * PER_SQUARE + 2 * KEY_WIDTH + mv.under_promotion)]
}

impl Policy {
    pub fn new(builder: &mut Builder, name: &str, kind: PolicyHead, channels: usize) -> Built<Self> {
        if kind == PolicyHead::Planes {
            let hidden = builder.convolution(&format!("{name}.hidden"), channels, channels, 1.0)?;
            return Ok(Self::Planes {
                hidden,
                output: builder.linear(&format!("{name}.output"), channels, MOVE_OUTPUTS / 64, 0.1)?,
            });
        }
        Ok(Self::Attention {
            places: attention_places().map(|places| Tensor::from_slice(&places).to(builder.device())),
            project: builder.linear(&format!("{name}.project"), channels, PER_SQUARE, 0.2)?,
            bias: builder.exact(&format!("{name}.bias"), &[MOVE_OUTPUTS], 0.0, 0.0)?,
        })
    }

    /// The logits of the moves with these `outputs` in the positions with these `rows`, and of no others.
    pub fn forward(&self, tokens: &Tensor, rows: &Tensor, outputs: &Tensor, learning: bool) -> Tensor {
        let pick = |all: &Tensor, places: &Tensor| {
            let per_row = all.size()[1..].iter().product::<i64>();
            all.flatten(0, -1)
                .index_select(0, &(rows * per_row + places).flatten(0, -1))
                .view_as(outputs)
                .to_kind(Kind::Float)
        };
        match self {
            Self::Planes { hidden, output } => {
                pick(&output.forward(&to_tokens(&hidden.forward(&to_image(tokens), learning).relu_())), outputs)
            }
            Self::Attention { project, bias, places: [pairs, origins] } => {
                let squares = project.forward(tokens);
                let [queries, keys] = [0, KEY_WIDTH as i64].map(|start| squares.narrow(2, start, KEY_WIDTH as i64));
                let look_up = |table: &Tensor| table.index_select(0, &outputs.flatten(0, -1)).view_as(outputs);
                pick(&queries.bmm(&keys.transpose(1, 2)), &look_up(pairs))
                    + pick(&squares, &look_up(origins))
                    + look_up(bias)
            }
        }
    }
}
