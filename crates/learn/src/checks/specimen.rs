//! A small network of some architecture, and how far a device's results for it are from those of the CPU in 32 bits.

use lojfer_data::{Sample, Window};
use lojfer_eval::planes::Packed;
use lojfer_eval::{Frame, NetworkFile, Placement, Precision};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tch::{Kind, Tensor};

use crate::deep::inference::Devices;
use crate::device::{Device, FastPaths, Hardware, Stream, use_threads};
use crate::error::{Work, guarded};
use crate::optimiser::OptimiserState;
use crate::sparse::Sparse;
use crate::team::Team;
use crate::{Architecture, LearnError, NetworkSettings, Optimiser, TrainingSettings, sample_window};

const GAMES: u64 = 2;
/// The sizes of batch without autotuning and with it. cuDNN keeps the first plan that it makes for a shape, so at one
/// size both would run the same plan. The second is none that a run is likely to have, in case its plan is wrong.
const BATCH_SIZES: [usize; 2] = [16, 17];
const OPTIMISER_STEPS: usize = 2;
const LEARNING_RATE: f64 = 0.1;
const WEIGHT_DECAY: f64 = 0.1;
/// Each weight is moved by up to this share of its tensor's size, or of `MIN_SIZE`. A fault could hide behind weights
/// that start at 0 or 1.
const PERTURBATION: f32 = 0.3;
const MIN_SIZE: f32 = 0.1;

/// A piece of work that is checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Task {
    Forward(Precision),
    Gradients(Precision),
    Step(Optimiser),
}

impl Task {
    /// The relative error that rounding explains on this device.
    pub fn tolerance(self, device: Device) -> Result<f64, LearnError> {
        // cuDNN convolves 32-bit floats with the 10 binary digits of fp16.
        let is_rounded = matches!(device.hardware, Hardware::Cuda(_));
        let by_kind = |kind, exact: f64, half: f64, bf16: f64| match kind {
            Kind::BFloat16 => bf16,
            Kind::Float if !is_rounded => exact,
            _ => half,
        };
        Ok(match self {
            Self::Forward(precision) => by_kind(device.play_kind(precision)?, 1e-4, 0.01, 0.05),
            // Rounding turns a few ReLUs on or off, which changes gradients far more than outputs.
            Self::Gradients(precision) => by_kind(device.training_kind(precision)?, 0.01, 0.15, 0.3),
            Self::Step(_) => 1e-3,
        })
    }
}

pub(super) struct Specimen {
    pub network: NetworkSettings,
    file: NetworkFile,
    window: Window,
}

/// The same architecture and options, at a size that takes a moment on a CPU.
fn shrunk(mut network: NetworkSettings) -> NetworkSettings {
    match &mut network {
        NetworkSettings::Sparse(shape) => shape.width = 32,
        NetworkSettings::ResNet(shape) => {
            shape.blocks = shape.blocks.min(2);
            shape.channels = shape.channels.min(32);
            shape.value_hidden = shape.value_hidden.min(32);
        }
        NetworkSettings::Transformer(shape) => {
            shape.layers = shape.layers.min(2);
            shape.width = shape.width.min(32);
            shape.heads = shape.heads.min(2);
            shape.value_hidden = shape.value_hidden.min(32);
        }
        NetworkSettings::Module(_) | NetworkSettings::Custom(_) => {}
    }
    network
}

fn plain_cpu() -> Device {
    Device { hardware: Hardware::Cpu, paths: FastPaths::empty() }
}

fn concatenated(tensors: &[Tensor]) -> Tensor {
    let on_cpu = |tensor: &Tensor| tensor.detach().to(tch::Device::Cpu).to_kind(Kind::Double).flatten(0, -1);
    Tensor::cat(&tensors.iter().map(on_cpu).collect::<Vec<_>>(), 0)
}

impl Specimen {
    pub fn new(network: &NetworkSettings) -> Result<Self, LearnError> {
        use_threads(1);
        let network = shrunk(network.clone());
        let settings = TrainingSettings::default();
        let mut file = network.build(&settings, plain_cpu(), &Placement::default(), &Team::default(), 1)?.export();
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for array in file.tensors.values_mut() {
            let mean_square = array.values.iter().map(|value| value * value).sum::<f32>() / array.values.len() as f32;
            let amplitude = PERTURBATION * mean_square.sqrt().max(MIN_SIZE);
            for value in &mut array.values {
                *value += random.random_range(-amplitude..amplitude);
            }
        }
        Ok(Self { network, file, window: sample_window(GAMES) })
    }

    /// The relative error: the norm of the difference from the reference's results, over the norm of those.
    pub fn error(&self, task: Task, device: Device) -> Result<f64, LearnError> {
        let samples = &self.window.sample(BATCH_SIZES[usize::from(device.uses(FastPaths::AUTOTUNING))], 0);
        let exact_task = match task {
            Task::Forward(_) => Task::Forward(Precision::F32),
            Task::Gradients(_) => Task::Gradients(Precision::F32),
            Task::Step(_) => task,
        };
        let expected = self.results(exact_task, samples, plain_cpu())?;
        let own = self.results(task, samples, device)?;
        Ok(((own - &expected).norm() / expected.norm()).double_value(&[]))
    }

    fn results(&self, task: Task, samples: &[Sample], device: Device) -> Result<Tensor, LearnError> {
        match task {
            Task::Forward(precision) => self.forward(samples, device, precision),
            Task::Gradients(precision) => Ok(concatenated(&self.gradients(samples, device, precision)?)),
            Task::Step(optimiser) => {
                self.step(&self.gradients(samples, plain_cpu(), Precision::F32)?, device, optimiser)
            }
        }
    }

    /// Does some work with the specimen's weights on a stream of the device.
    fn in_training<T>(
        &self,
        device: Device,
        precision: Precision,
        work: impl FnOnce(&mut dyn Architecture) -> T,
    ) -> Result<T, LearnError> {
        let settings = TrainingSettings { precision, policy_weight: 1.0, ..TrainingSettings::default() };
        guarded(Work::Training, || {
            let stream = Stream::new(device);
            let _on_stream = stream.enter();
            let mut network = self.network.build(&settings, device, &Placement::default(), &Team::default(), 1)?;
            network.import(&self.file);
            Ok(work(network.as_mut()))
        })?
    }

    fn forward(&self, samples: &[Sample], device: Device, precision: Precision) -> Result<Tensor, LearnError> {
        if let NetworkSettings::Sparse(shape) = &self.network {
            return guarded(Work::Training, || {
                let stream = Stream::new(device);
                let _on_stream = stream.enter();
                let settings = TrainingSettings { precision, ..TrainingSettings::default() };
                let mut network = Sparse::new(shape.clone(), &settings, device, &Team::default(), 1)?;
                network.import(&self.file);
                let (value, policy) = network.logits(samples);
                Ok(concatenated(&[value, policy.softmax(1, Kind::Float)]))
            })?;
        }
        let encoder = self.network.blueprint().expect("it is a deep network").encoding().encoder();
        let mut inputs = Packed::default();
        for sample in samples {
            let frames: Vec<_> = Frame::of(&sample.line(encoder.history()), encoder.history()).collect();
            inputs.push(encoder, &frames, &sample.position().legal_moves());
        }
        let placement = Placement { precision, batch_size: samples.len(), ..Placement::default() };
        let logits = Devices::open(&self.network, &[device], &placement)?.logits(self.file.clone(), &inputs)?;
        Ok(concatenated(&[Tensor::from_slice(&logits)]))
    }

    fn gradients(&self, samples: &[Sample], device: Device, precision: Precision) -> Result<Vec<Tensor>, LearnError> {
        self.in_training(device, precision, |network| {
            let (_, gradients) = network.gradients(samples);
            gradients.iter().map(|gradient| gradient.to(tch::Device::Cpu)).collect()
        })
    }

    /// How the optimiser moves the weights, given these gradients.
    fn step(&self, gradients: &[Tensor], device: Device, optimiser: Optimiser) -> Result<Tensor, LearnError> {
        self.in_training(device, Precision::F32, |network| {
            let parameters = network.parameters();
            let weights =
                || concatenated(&parameters.iter().map(|(_, tensor)| tensor.shallow_clone()).collect::<Vec<_>>());
            let before = weights();
            let mut state = OptimiserState::new(optimiser, parameters, device);
            for _ in 0..OPTIMISER_STEPS {
                let gradients = gradients.iter().map(|gradient| gradient.to(device.torch())).collect();
                state.step(parameters, gradients, LEARNING_RATE, WEIGHT_DECAY, &Team::default());
            }
            weights() - before
        })
    }
}
