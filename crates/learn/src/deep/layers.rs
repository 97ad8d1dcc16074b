//! The layers that have weights, built the same way for training and for play.
//!
//! For training, weights are 32-bit parameters that are cast to the input's precision as they are used. For play they
//! come from a file, already cast, with batch normalisation folded into the convolutions.

use lojfer_eval::{FileError, Tensors};
use tch::{Kind, Tensor};

use crate::Parameters;
use crate::device::{Device, FastPath, Hardware};
use crate::parameters::to_tensor;

const EPSILON: f64 = 1e-5;
const NORM_MOMENTUM: f64 = 0.05;

pub(super) type Built<T> = Result<T, FileError>;

/// Where a network's weights come from.
pub(super) enum Source<'a> {
    Training(&'a mut Parameters),
    Play { tensors: &'a Tensors, used: Vec<String> },
}

pub(super) struct Builder<'a> {
    pub source: Source<'a>,
    pub device: Device,
    /// The floats of images and tokens.
    pub kind: Kind,
}

impl Builder<'_> {
    pub fn is_for_play(&self) -> bool {
        matches!(self.source, Source::Play { .. })
    }

    /// A weight in 32 bits. In training it is drawn from a normal distribution.
    pub fn f32_weight(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) -> Built<Tensor> {
        match &mut self.source {
            Source::Training(parameters) => Ok(parameters.add(name, shape, mean, deviation)),
            Source::Play { tensors, used } => {
                used.push(name.to_owned());
                let array = tensors.get(name).filter(|array| array.shape == shape);
                let missing = || FileError::Mismatch(format!("it lacks a tensor `{name}` of the shape {shape:?}"));
                Ok(to_tensor(array.ok_or_else(missing)?).to(self.device.torch()))
            }
        }
    }

    /// The same, but for play in this kind of float.
    pub fn weight(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32, kind: Kind) -> Built<Tensor> {
        let tensor = self.f32_weight(name, shape, mean, deviation)?;
        Ok(if self.is_for_play() { tensor.to_kind(kind) } else { tensor })
    }

    fn statistic(&mut self, name: &str, size: usize, value: f32) -> Built<Tensor> {
        match &mut self.source {
            Source::Training(parameters) => Ok(parameters.add_buffer(name, size, value)),
            Source::Play { .. } => self.f32_weight(name, &[size], value, 0.0),
        }
    }

    pub fn linear(&mut self, name: &str, inputs: usize, outputs: usize, gain: f32, kind: Kind) -> Built<Linear> {
        let deviation = gain / (inputs as f32).sqrt();
        Ok(Linear {
            weight: self.weight(&format!("{name}.weight"), &[outputs, inputs], 0.0, deviation, kind)?,
            bias: self.weight(&format!("{name}.bias"), &[outputs], 0.0, 0.0, kind)?,
            kind,
        })
    }

    pub fn layer_norm(&mut self, name: &str, width: usize, kind: Kind) -> Built<LayerNorm> {
        Ok(LayerNorm {
            scale: self.weight(&format!("{name}.weight"), &[width], 1.0, 0.0, kind)?,
            shift: self.weight(&format!("{name}.bias"), &[width], 0.0, 0.0, kind)?,
        })
    }

    pub fn convolution(&mut self, name: &str, inputs: usize, outputs: usize, scale: f32) -> Built<Convolution> {
        let deviation = (9.0 * inputs as f32).sqrt().recip();
        let weight = self.f32_weight(&format!("{name}.weight"), &[outputs, inputs, 3, 3], 0.0, deviation)?;
        let scale = self.f32_weight(&format!("{name}.norm.weight"), &[outputs], scale, 0.0)?;
        let shift = self.f32_weight(&format!("{name}.norm.bias"), &[outputs], 0.0, 0.0)?;
        let mean = self.statistic(&format!("{name}.norm.running_mean"), outputs, 0.0)?;
        let variance = self.statistic(&format!("{name}.norm.running_var"), outputs, 1.0)?;
        if !self.is_for_play() {
            return Ok(Convolution::Normalised { weight, norm: BatchNorm { scale, shift, mean, variance } });
        }
        let factor = scale / (variance + EPSILON).sqrt();
        let weight = (weight * factor.view([-1, 1, 1, 1])).to_kind(self.kind);
        let bias = (shift - mean * factor).to_kind(self.kind);
        let is_fast = self.device.uses(FastPath::FusedConvolutions);
        if is_fast && self.device.hardware == Hardware::Cpu && self.kind == Kind::Float {
            let weight = weight.unsqueeze(-1).permute([0, 2, 3, 4, 1]).contiguous().permute([0, 4, 1, 2, 3]);
            return Ok(Convolution::Stacked { weight, bias });
        }
        // The same shape, with the channels last in memory.
        let weight = weight.permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2]);
        let is_fused = is_fast && matches!(self.device.hardware, Hardware::Cuda(_));
        Ok(Convolution::Folded { weight, bias: self.device.result_of(FastPath::FusedConvolutions, bias), is_fused })
    }

    /// Refuses a file that has more than the network took from it.
    pub fn finish(self) -> Built<()> {
        let Source::Play { tensors, used } = self.source else { return Ok(()) };
        match tensors.keys().find(|name| !used.contains(name)) {
            Some(name) => Err(FileError::Mismatch(format!("it has a tensor `{name}` that the architecture does not"))),
            None => Ok(()),
        }
    }
}

pub(super) struct Linear {
    weight: Tensor,
    bias: Tensor,
    kind: Kind,
}

impl Linear {
    pub fn forward(&self, input: &Tensor) -> Tensor {
        input.to_kind(self.kind).linear(&self.weight.to_kind(self.kind), Some(self.bias.to_kind(self.kind)))
    }
}

pub(super) struct LayerNorm {
    scale: Tensor,
    shift: Tensor,
}

impl LayerNorm {
    pub fn forward(&self, input: &Tensor) -> Tensor {
        let [scale, shift] = [&self.scale, &self.shift].map(|tensor| Some(tensor.to_kind(input.kind())));
        input.layer_norm(self.scale.size(), scale, shift, EPSILON, true)
    }
}

pub(super) struct BatchNorm {
    scale: Tensor,
    shift: Tensor,
    /// The running mean and variance.
    mean: Tensor,
    variance: Tensor,
}

pub(super) enum Convolution {
    /// For training, with its batch normalisation apart.
    Normalised { weight: Tensor, norm: BatchNorm },
    /// Where it `is_fused`, cuDNN adds the residual and applies the ReLU in the same pass.
    Folded { weight: Tensor, bias: Tensor, is_fused: bool },
    /// Folded, and run over the batch as one stack of boards. A CPU's kernels then work along the whole batch and not
    /// along a rank of eight, and skip the squares beyond the edge.
    Stacked { weight: Tensor, bias: Tensor },
}

impl Convolution {
    /// While `training`, the batch's own statistics are used and remembered.
    pub fn forward(&self, input: &Tensor, training: bool) -> Tensor {
        match self {
            Self::Folded { weight, bias, .. } => input.conv2d(weight, Some(bias), 1, 1, 1, 1),
            Self::Stacked { weight, bias } => {
                // Only the first layer copies: the others find their input laid out so.
                let stack = input.permute([2, 3, 0, 1]).contiguous().unsqueeze(0).permute([0, 4, 1, 2, 3]);
                let sums = stack.mkldnn_convolution(weight, Some(bias), [1, 1, 0], [1; 3], [1; 3], 1);
                sums.squeeze_dim(0).permute([3, 0, 1, 2])
            }
            Self::Normalised { weight, norm } => {
                let [scale, shift, mean, variance] = [&norm.scale, &norm.shift, &norm.mean, &norm.variance].map(Some);
                let sums = input.conv2d(&weight.to_kind(input.kind()), None::<Tensor>, 1, 1, 1, 1);
                sums.batch_norm(scale, shift, mean, variance, training, NORM_MOMENTUM, EPSILON, true)
            }
        }
    }

    /// The ReLU of the convolution plus any residual.
    pub fn forward_relu(&self, input: &Tensor, residual: Option<&Tensor>, training: bool) -> Tensor {
        match (self, residual) {
            (Self::Folded { weight, bias, is_fused: true }, None) => {
                input.cudnn_convolution_relu(weight, Some(bias), [1, 1], [1, 1], [1, 1], 1)
            }
            (Self::Folded { weight, bias, is_fused: true }, Some(residual)) => {
                input.cudnn_convolution_add_relu(weight, residual, 1.0, Some(bias), [1, 1], [1, 1], [1, 1], 1)
            }
            _ => {
                let mut sums = self.forward(input, training);
                if let Some(residual) = residual {
                    sums += residual;
                }
                sums.relu_()
            }
        }
    }
}

/// Tokens, `[batch, 64, channels]`, as an image with its channels last in memory. Nothing is copied.
pub(super) fn to_image(tokens: &Tensor) -> Tensor {
    tokens.unflatten(1, [8, 8]).permute([0, 3, 1, 2])
}

pub(super) fn to_tokens(image: &Tensor) -> Tensor {
    image.permute([0, 2, 3, 1]).flatten(1, 2)
}

/// Attention among the squares, with a learned `bias` of the shape `[1, heads, 64, 64]`.
pub(super) fn attend(projected: &Tensor, bias: &Tensor) -> Tensor {
    let parts = projected.unflatten(2, [3, bias.size()[1], -1]).permute([2, 0, 3, 1, 4]).unbind(0);
    let [queries, keys, values] = [0, 1, 2].map(|index| &parts[index]);
    let bias = Some(bias.to_kind(projected.kind()));
    let attended = Tensor::scaled_dot_product_attention(queries, keys, values, bias, 0.0, false, None, false);
    attended.transpose(1, 2).flatten(2, 3)
}
