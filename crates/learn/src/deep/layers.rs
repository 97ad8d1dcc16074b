//! Layers that are built the same way for training and for play, so that each network is defined once.
//!
//! For training, weights are 32-bit parameters that are cast to the input's precision as they are used. For play they
//! come from a file, already cast, with batch normalisation folded into the convolutions.

use lojfer_eval::{FileError, Tensors};
use tch::{Device, Kind, Tensor};

use crate::Parameters;
use crate::parameters::to_tensor;

const EPSILON: f64 = 1e-5;
const NORM_MOMENTUM: f64 = 0.05;

pub(super) type Built<T> = Result<T, FileError>;

pub(super) enum Builder<'a> {
    Training(&'a mut Parameters),
    Play { tensors: &'a Tensors, device: Device, kind: Kind, used: Vec<String> },
}

impl Builder<'_> {
    pub fn device(&self) -> Device {
        match self {
            Self::Training(parameters) => parameters.device(),
            Self::Play { device, .. } => *device,
        }
    }

    /// In 32 bits, whatever the precision of play.
    pub fn exact(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) -> Built<Tensor> {
        match self {
            Self::Training(parameters) => Ok(parameters.add(name, shape, mean, deviation)),
            Self::Play { tensors, device, used, .. } => {
                used.push(name.to_owned());
                let array = tensors.get(name).filter(|array| array.shape == shape);
                let missing = || FileError::Mismatch(format!("it lacks a tensor `{name}` of the shape {shape:?}"));
                Ok(to_tensor(array.ok_or_else(missing)?).to(*device))
            }
        }
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) -> Built<Tensor> {
        self.exact(name, shape, mean, deviation).map(|tensor| self.cast(tensor))
    }

    fn cast(&self, tensor: Tensor) -> Tensor {
        if let Self::Play { kind, .. } = self { tensor.to_kind(*kind) } else { tensor }
    }

    fn statistic(&mut self, name: &str, size: usize, value: f32) -> Built<Tensor> {
        if let Self::Training(parameters) = self {
            Ok(parameters.add_buffer(name, size, value))
        } else {
            self.exact(name, &[size], value, 0.0)
        }
    }

    /// `gain` scales the initial weights, where 1 keeps the inputs' variance.
    pub fn linear(&mut self, name: &str, inputs: usize, outputs: usize, gain: f32) -> Built<Linear> {
        Ok(Linear {
            weight: self.tensor(&format!("{name}.weight"), &[outputs, inputs], 0.0, gain / (inputs as f32).sqrt())?,
            bias: self.tensor(&format!("{name}.bias"), &[outputs], 0.0, 0.0)?,
        })
    }

    pub fn layer_norm(&mut self, name: &str, width: usize) -> Built<LayerNorm> {
        Ok(LayerNorm {
            scale: self.tensor(&format!("{name}.weight"), &[width], 1.0, 0.0)?,
            shift: self.tensor(&format!("{name}.bias"), &[width], 0.0, 0.0)?,
        })
    }

    /// A 3×3 convolution and its batch normalisation, whose scale starts at `scale`.
    pub fn convolution(&mut self, name: &str, inputs: usize, outputs: usize, scale: f32) -> Built<Convolution> {
        let weight =
            self.exact(&format!("{name}.weight"), &[outputs, inputs, 3, 3], 0.0, (9.0 * inputs as f32).sqrt().recip())?;
        let scale = self.exact(&format!("{name}.norm.weight"), &[outputs], scale, 0.0)?;
        let shift = self.exact(&format!("{name}.norm.bias"), &[outputs], 0.0, 0.0)?;
        let mean = self.statistic(&format!("{name}.norm.running_mean"), outputs, 0.0)?;
        let variance = self.statistic(&format!("{name}.norm.running_var"), outputs, 1.0)?;
        if let Self::Training(_) = self {
            return Ok(Convolution::Normalised { weight, norm: [scale, shift, mean, variance] });
        }
        let factor = scale / (variance + EPSILON).sqrt();
        let (weight, bias) = (self.cast(weight * factor.view([-1, 1, 1, 1])), self.cast(shift - mean * factor));
        if weight.device() == Device::Cpu && weight.kind() == Kind::Float && tch::utils::has_mkldnn() {
            let weight = weight.unsqueeze(-1).permute([0, 2, 3, 4, 1]).contiguous().permute([0, 4, 1, 2, 3]);
            return Ok(Convolution::Stacked { weight, bias });
        }
        Ok(Convolution::Folded { weight: weight.permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2]), bias })
    }

    /// Refuses a file that has more than the network took from it.
    pub fn finish(self) -> Built<()> {
        let Self::Play { tensors, used, .. } = self else { return Ok(()) };
        let extra = tensors.keys().find(|name| !used.contains(name));
        extra.map_or(Ok(()), |name| {
            Err(FileError::Mismatch(format!("it has a tensor `{name}` that the architecture does not")))
        })
    }
}

pub(super) struct Linear {
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    pub fn forward(&self, input: &Tensor) -> Tensor {
        input.linear(&self.weight.to_kind(input.kind()), Some(self.bias.to_kind(input.kind())))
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

pub(super) enum Convolution {
    /// The norm's scale, shift, running mean and running variance.
    Normalised {
        weight: Tensor,
        norm: [Tensor; 4],
    },
    Folded {
        weight: Tensor,
        bias: Tensor,
    },
    /// Folded, and run over the batch as one stack of boards. A CPU's kernels then work along the whole batch and not
    /// along a rank of eight, and skip the squares beyond the edge.
    Stacked {
        weight: Tensor,
        bias: Tensor,
    },
}

impl Convolution {
    /// While `learning`, the batch's own statistics are used and remembered.
    pub fn forward(&self, input: &Tensor, learning: bool) -> Tensor {
        match self {
            Self::Folded { weight, bias } => input.conv2d(weight, Some(bias), 1, 1, 1, 1),
            Self::Stacked { weight, bias } => {
                // Only the first layer copies: the others find their input laid out so.
                let stack = input.permute([2, 3, 0, 1]).contiguous().unsqueeze(0).permute([0, 4, 1, 2, 3]);
                stack
                    .mkldnn_convolution(weight, Some(bias), [1, 1, 0], [1; 3], [1; 3], 1)
                    .squeeze_dim(0)
                    .permute([3, 0, 1, 2])
            }
            Self::Normalised { weight, norm } => {
                let [scale, shift, mean, variance] = norm.each_ref().map(Some);
                let sums = input.conv2d(&weight.to_kind(input.kind()), None::<Tensor>, 1, 1, 1, 1);
                sums.batch_norm(scale, shift, mean, variance, learning, NORM_MOMENTUM, EPSILON, true)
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
