//! Any graph of `lojfer-deep`, in libtorch's operations.

use std::collections::BTreeMap;

use lojfer_deep::graph::{Graph, Layout, Op, Step};
use tch::{Kind, Tensor};

use super::layers::{Builder, Built, Convolution, LayerNorm, Linear, attend, to_image, to_tokens};
use super::policy::{Moves, PairLogits};

/// A step with its weights.
enum Layer {
    Convolution(Convolution),
    /// A convolution, with the sum that follows it if there is a second input, and then a ReLU.
    ConvolutionRelu(Convolution),
    Linear(Linear),
    LayerNorm(LayerNorm),
    SquareEmbedding(Tensor),
    Attention(Tensor),
    PairLogits(PairLogits),
    /// A ReLU whose input nothing else needs.
    ReluInPlace,
    /// An operation without weights.
    Plain(Step),
}

struct Instruction {
    layer: Layer,
    inputs: Vec<usize>,
    result: usize,
    /// The values that nothing later needs, whose memory the next layers can have.
    last_uses: Vec<usize>,
}

pub(super) struct Program {
    instructions: Vec<Instruction>,
    value_count: usize,
    outputs: BTreeMap<&'static str, usize>,
    kind: Kind,
}

/// For each step, the one step that reads it. An output has none.
fn only_readers(graph: &Graph) -> Vec<Option<usize>> {
    let mut readers = vec![Vec::new(); graph.steps.len()];
    for (index, step) in graph.steps.iter().enumerate() {
        for &input in &step.inputs {
            readers[input].push(index);
        }
    }
    for &output in graph.outputs.values() {
        readers[output].clear();
    }
    readers.iter().map(|readers| if let [only] = readers[..] { Some(only) } else { None }).collect()
}

/// The steps after a convolution that it can take over.
struct Fusion {
    relu: usize,
    /// What is added before the ReLU.
    residual: Option<usize>,
}

fn fusion(graph: &Graph, readers: &[Option<usize>], convolution: usize) -> Option<Fusion> {
    let next = readers[convolution]?;
    match (&graph.steps[next].op, &graph.steps[next].inputs[..]) {
        (Op::Relu, _) => Some(Fusion { relu: next, residual: None }),
        (Op::Add, &[_, residual]) if residual < convolution && graph.steps[residual].op != Op::Spread => {
            let relu = readers[next].filter(|&last| graph.steps[last].op == Op::Relu)?;
            Some(Fusion { relu, residual: Some(residual) })
        }
        _ => None,
    }
}

/// Whether the one reader of a step's result may change it in place.
fn may_overwrite(step: &Step, is_for_play: bool) -> bool {
    match step.op {
        Op::Add => true,
        // Autograd would pay for a change to a linear layer's result, which is a view.
        Op::Linear { .. } => is_for_play,
        _ => false,
    }
}

impl Program {
    pub fn new(builder: &mut Builder, graph: &Graph) -> Built<Self> {
        let graph = graph.flattened();
        let readers = only_readers(&graph);
        let mut instructions: Vec<Instruction> = Vec::new();
        let mut fused_steps = Vec::new();
        for (index, step) in graph.steps.iter().enumerate().skip(1) {
            if fused_steps.contains(&index) {
                continue;
            }
            let mut inputs = step.inputs.clone();
            let mut result = index;
            let layer = match (Layer::new(builder, &graph, step)?, fusion(&graph, &readers, index)) {
                (Layer::Convolution(convolution), Some(Fusion { relu, residual })) => {
                    fused_steps.push(relu);
                    if let Some(residual) = residual {
                        fused_steps.push(readers[index].expect("the sum reads the convolution"));
                        inputs.push(residual);
                    }
                    result = relu;
                    Layer::ConvolutionRelu(convolution)
                }
                (Layer::Plain(Step { op: Op::Relu, .. }), _)
                    if readers[inputs[0]].is_some() && may_overwrite(graph.source(step), builder.is_for_play()) =>
                {
                    Layer::ReluInPlace
                }
                (layer, _) => layer,
            };
            instructions.push(Instruction { layer, inputs, result, last_uses: Vec::new() });
        }

        let mut needed: Vec<usize> = graph.outputs.values().copied().collect();
        for Instruction { inputs, last_uses, .. } in instructions.iter_mut().rev() {
            last_uses.extend(inputs.iter().filter(|input| !needed.contains(input)));
            needed.extend(&*last_uses);
        }
        Ok(Self { instructions, value_count: graph.steps.len(), outputs: graph.outputs, kind: builder.kind })
    }

    /// The graph's outputs by their names. Its policy has the logits of `moves`.
    pub fn run(&self, input: &Tensor, moves: &Moves, training: bool) -> BTreeMap<&'static str, Tensor> {
        let mut values: Vec<Option<Tensor>> = std::iter::repeat_with(|| None).take(self.value_count).collect();
        values[0] = Some(input.shallow_clone());
        for Instruction { layer, inputs, result, last_uses } in &self.instructions {
            let inputs: Vec<&Tensor> = inputs.iter().flat_map(|&index| &values[index]).collect();
            values[*result] = Some(layer.forward(&inputs, moves, self.kind, training));
            for &index in last_uses {
                values[index] = None;
            }
        }
        let mut outputs = BTreeMap::new();
        for (&name, &index) in &self.outputs {
            if let Some(value) = &values[index] {
                outputs.insert(name, value.shallow_clone());
            }
        }
        outputs
    }
}

impl Layer {
    fn new(builder: &mut Builder, graph: &Graph, step: &Step) -> Built<Self> {
        let Step { name, channels, layout, .. } = step;
        let inputs = graph.source(step).channels;
        let kind = if *layout == Layout::Vector { Kind::Float } else { builder.kind };
        Ok(match step.op {
            Op::Convolution { scale } => Self::Convolution(builder.convolution(name, inputs, *channels, scale)?),
            Op::Linear { gain } => Self::Linear(builder.linear(name, inputs, *channels, gain, kind)?),
            Op::LayerNorm => Self::LayerNorm(builder.layer_norm(name, *channels, kind)?),
            Op::SquareEmbedding { deviation } => {
                Self::SquareEmbedding(builder.weight(name, &[64, *channels], 0.0, deviation, kind)?)
            }
            Op::Attention { heads } => Self::Attention(builder.weight(name, &[1, heads, 64, 64], 0.0, 0.0, kind)?),
            Op::PairLogits => Self::PairLogits(PairLogits::new(builder, name)?),
            _ => Self::Plain(step.clone()),
        })
    }

    fn forward(&self, inputs: &[&Tensor], moves: &Moves, kind: Kind, training: bool) -> Tensor {
        let input = inputs[0];
        match self {
            Self::Convolution(convolution) => convolution.forward(input, training),
            Self::ConvolutionRelu(convolution) => convolution.forward_relu(input, inputs.get(1).copied(), training),
            Self::Linear(linear) => linear.forward(input),
            Self::LayerNorm(norm) => norm.forward(input),
            Self::SquareEmbedding(squares) => input + squares.to_kind(input.kind()),
            Self::Attention(bias) => attend(input, bias),
            Self::PairLogits(policy) => policy.forward(input, moves),
            Self::ReluInPlace => input.shallow_clone().relu_(),
            Self::Plain(step) => plain(step, inputs, moves, kind),
        }
    }
}

fn plain(step: &Step, inputs: &[&Tensor], moves: &Moves, kind: Kind) -> Tensor {
    let input = inputs[0];
    let by_square = || if input.dim() == 4 { to_tokens(input) } else { input.shallow_clone() };
    match step.op {
        Op::PlaneLogits => moves.pick(input, &moves.outputs),
        Op::Relu => input.relu(),
        Op::Sigmoid => input.sigmoid(),
        Op::Affine { factor, term } => input * f64::from(factor) + f64::from(term),
        Op::Add => input + inputs[1],
        Op::Multiply => input * inputs[1],
        Op::Mean => by_square().mean_dim(1, false, Kind::Float),
        Op::Max => by_square().amax(1, false).to_kind(Kind::Float),
        Op::Concat => Tensor::cat(inputs, -1),
        Op::Slice { start } => input.narrow(-1, start as i64, step.channels as i64),
        Op::Flatten => input.flatten(1, 2),
        Op::ToTokens => to_tokens(input).contiguous(),
        Op::ToImage => to_image(input),
        Op::Spread if step.layout == Layout::Image => input.to_kind(kind).unsqueeze(-1).unsqueeze(-1),
        Op::Spread => input.to_kind(kind).unsqueeze(1),
        _ => unreachable!("{:?} has a layer of its own", step.op),
    }
}

#[cfg(test)]
mod tests {
    use lojfer_deep::{Blueprint, ResNetShape};

    use super::*;
    use crate::Parameters;
    use crate::deep::layers::Source;
    use crate::device::{Device, Hardware};

    #[test]
    fn every_convolution_of_a_plain_tower_takes_over_its_relu_and_its_residual() {
        let mut parameters = Parameters::new(1, tch::Device::Cpu);
        let source = Source::Training(&mut parameters);
        let mut builder = Builder { source, device: Device::on(Hardware::Cpu), kind: Kind::Float };
        let program = Program::new(&mut builder, &ResNetShape::default().graph()).unwrap();
        let is_fused = |instruction: &&Instruction| matches!(instruction.layer, Layer::ConvolutionRelu(_));
        let fused = program.instructions.iter().filter(is_fused);
        let input_counts: Vec<_> = fused.map(|instruction| instruction.inputs.len()).collect();
        assert_eq!(input_counts, [1, 1, 2, 1, 2, 1, 2, 1, 2]);
    }
}
