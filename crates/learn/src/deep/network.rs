//! A whole deep network: packed planes in, a trunk, and the heads.

use lojfer_eval::NetworkFile;
use tch::{Device, Kind, Tensor};

use super::heads::{Policy, Value};
use super::layers::{Builder, Built};
use super::resnet::ResNet;
use super::shape::{DeepShape, PolicyHead};
use super::transformer::Transformer;

/// Begins the names of the tensors that only training uses. They are left out of network files.
pub(super) const AUXILIARY: &str = "auxiliary.";

enum Trunk {
    ResNet(ResNet),
    Transformer(Transformer),
}

pub(super) struct Network {
    trunk: Trunk,
    pub value: Value,
    pub policy: Policy,
    /// The tokens' width.
    pub channels: usize,
    pub device: Device,
    pub kind: Kind,
    /// The planes of bits and the constant planes.
    planes: (usize, usize),
    /// Each file's bit in a rank's byte.
    file_bits: Tensor,
}

impl Network {
    pub fn new(builder: &mut Builder, shape: DeepShape, kind: Kind) -> Built<Self> {
        let (planes, device) = (shape.encoding().encoder().planes(), builder.device());
        let inputs = planes.0 + planes.1;
        let (trunk, channels, value_hidden, policy) = match shape {
            DeepShape::ResNet(shape) => (
                Trunk::ResNet(ResNet::new(builder, &shape, inputs)?),
                shape.channels,
                shape.value_hidden,
                shape.policy_head,
            ),
            DeepShape::Transformer(shape) => (
                Trunk::Transformer(Transformer::new(builder, &shape, inputs)?),
                shape.width,
                shape.value_hidden,
                PolicyHead::Attention,
            ),
        };
        let file_bits: Vec<u8> = (0..8).flat_map(|file| std::iter::repeat_n(1 << file, inputs)).collect();
        Ok(Self {
            trunk,
            value: Value::new(builder, channels, value_hidden)?,
            policy: Policy::new(builder, "policy", policy, channels)?,
            file_bits: Tensor::from_slice(&file_bits).view([8, -1]).to(device),
            channels,
            device,
            kind,
            planes,
        })
    }

    /// A stored network, ready for play.
    pub fn load(file: &NetworkFile, shape: DeepShape, device: Device, kind: Kind) -> Built<Self> {
        let mut builder = Builder::Play { tensors: &file.tensors, device, kind, used: Vec::new() };
        let network = Self::new(&mut builder, shape, kind)?;
        builder.finish().map(|()| network)
    }

    /// Expands packed planes on the device, into `[rows, 64, planes]`. Rows beyond the positions given are empty.
    pub fn expand(&self, bits: &[u64], constants: &[f32], rows: usize) -> Tensor {
        let ((bit_planes, constant_planes), planes) = (self.planes, self.planes.0 + self.planes.1);
        // A byte for each rank and plane, with the planes last as the convolutions want them.
        let mut bytes = vec![0_u8; rows * 8 * planes];
        for (bytes, bits) in bytes.chunks_mut(8 * planes).zip(bits.chunks(bit_planes)) {
            for (rank, bytes) in bytes.chunks_mut(planes).enumerate() {
                bytes.iter_mut().zip(bits).for_each(|(byte, plane)| *byte = (plane >> (8 * rank)) as u8);
            }
        }
        let bytes = Tensor::from_slice(&bytes).to(self.device).view([rows as i64, 8, 1, -1]);
        let expanded =
            bytes.bitwise_and_tensor(&self.file_bits).clamp_max_(1).to_kind(self.kind).view([rows as i64, 64, -1]);
        let constants = Tensor::from_slice(constants).to(self.device).view([-1, 1, constant_planes as i64]);
        expanded
            .narrow(0, 0, constants.size()[0])
            .narrow(2, bit_planes as i64, constant_planes as i64)
            .copy_(&constants);
        expanded
    }

    /// The 64 tokens of each position.
    pub fn tokens(&self, planes: &Tensor, learning: bool) -> Tensor {
        match &self.trunk {
            Trunk::ResNet(trunk) => trunk.forward(planes, learning),
            Trunk::Transformer(trunk) => trunk.forward(planes),
        }
    }
}
