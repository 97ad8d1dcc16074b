//! Named tensors, and their way to and from plain arrays.

use lojfer_eval::{Array, FileError, TensorFile, Tensors};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use tch::{Device, Kind, Tensor};

use crate::LearnError;

/// The tensors that an optimiser changes, in the order in which they were made.
///
/// They are initialised here rather than by libtorch, whose seed is shared by the whole process.
#[derive(Debug)]
pub struct Parameters {
    named: Vec<(String, Tensor)>,
    buffers: Vec<(String, Tensor)>,
    random: Xoshiro256PlusPlus,
    device: Device,
}

impl Parameters {
    /// An empty set, whose initial values will follow from `seed`.
    pub fn new(seed: u64, device: Device) -> Self {
        Self { named: Vec::new(), buffers: Vec::new(), random: Xoshiro256PlusPlus::seed_from_u64(seed), device }
    }

    /// Adds a parameter drawn from a normal distribution, and returns a handle to it. Weight decay applies to those
    /// with two or more dimensions.
    pub fn add(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) -> Tensor {
        let draw = |_| mean + deviation * self.random.sample::<f32, _>(StandardNormal);
        let array = Array { shape: shape.to_vec(), values: (0..shape.iter().product()).map(draw).collect() };
        let tensor = to_tensor(&array).to(self.device).set_requires_grad(true);
        self.named.push((name.to_owned(), tensor.shallow_clone()));
        tensor
    }

    /// Adds a vector that is saved with the parameters but not optimised, such as a running mean.
    pub fn add_buffer(&mut self, name: &str, size: usize, value: f32) -> Tensor {
        let tensor = Tensor::from_slice(&vec![value; size]).to(self.device);
        self.buffers.push((name.to_owned(), tensor.shallow_clone()));
        tensor
    }

    /// Where the tensors are.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Every parameter and then every buffer, with their names.
    pub fn with_buffers(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.named.iter().chain(&self.buffers).map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// Every parameter with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.named.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// Overwrites each parameter and buffer that `tensors` has under its name and shape.
    pub fn copy_from(&self, tensors: &Tensors) {
        for (name, tensor) in self.with_buffers() {
            if let Some(array) = tensors.get(name).filter(|array| array.shape == shape_of(tensor)) {
                tch::no_grad(|| tensor.shallow_clone().copy_(&to_tensor(array)));
            }
        }
    }

    /// The parameters and buffers as a network file holds them.
    pub fn arrays(&self) -> Tensors {
        to_arrays(self.with_buffers())
    }

    /// The gradient of `loss` for every parameter; zero for those that it does not depend on.
    pub fn gradients(&self, loss: &Tensor) -> Vec<Tensor> {
        let tensors: Vec<_> = self.iter().map(|(_, tensor)| tensor).collect();
        let gradients = Tensor::run_backward(&[loss], &tensors, false, false).into_iter().zip(tensors);
        gradients.map(|(gradient, tensor)| if gradient.defined() { gradient } else { tensor.zeros_like() }).collect()
    }
}

/// Checks that `found` plays with exactly the names and shapes of `expected`.
pub(crate) fn check_same_shapes(found: &Tensors, expected: &Tensors) -> Result<(), FileError> {
    TensorFile::check_playing_shapes(found, expected.iter().map(|(name, array)| (name.as_str(), array.shape.clone())))
}

/// Refuses weights that training has ruined.
pub fn check_finite(tensors: &Tensors) -> Result<(), LearnError> {
    // Without a short circuit, so that it vectorises.
    let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
    if tensors.values().all(|array| is_finite(&array.values)) { Ok(()) } else { Err(LearnError::Diverged) }
}

pub(crate) fn to_tensor(array: &Array) -> Tensor {
    Tensor::from_slice(&array.values).reshape(array.shape.iter().map(|&size| size as i64).collect::<Vec<_>>())
}

pub(crate) fn shape_of(tensor: &Tensor) -> Vec<usize> {
    tensor.size().into_iter().map(|size| size as usize).collect()
}

pub(crate) fn to_arrays<'a, N: ToString>(named: impl IntoIterator<Item = (N, &'a Tensor)>) -> Tensors {
    let array = |tensor: &Tensor| {
        let mut values = vec![0.0; tensor.numel()];
        tensor.detach().to_kind(Kind::Float).contiguous().copy_data(&mut values, tensor.numel());
        Array { shape: shape_of(tensor), values }
    };
    named.into_iter().map(|(name, tensor)| (name.to_string(), array(tensor))).collect()
}
