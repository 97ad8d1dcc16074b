//! The training step, the averaging of weights, and the state that a checkpoint saves.

use std::sync::Arc;

use lojfer_data::Sample;
use lojfer_eval::{FileError, Model, NetworkFile, Placement, TensorFile, Tensors};
use tch::Tensor;

use crate::device::{Device, Stream, use_threads};
use crate::error::{self, Work};
use crate::optimiser::OptimiserState;
use crate::parameters::{check_same_shapes, shape_of, to_arrays, to_tensor};
use crate::sparse::has_fused_step;
use crate::team::Team;
use crate::{Architecture, BatchEncoder, LearnError, Losses, NetworkSettings, TrainingBatch, TrainingSettings};

/// Begins the names of the averaged weights in a saved state.
const AVERAGE_PREFIX: &str = "average.";

/// Early on the average reaches back over only this share of the steps, so that the random start soon fades.
const EARLY_HORIZON_SHARE: f64 = 0.25;

/// A network with its optimiser. Each step is shared among the settings' `threads`.
pub struct Trainer {
    network: Box<dyn Architecture>,
    optimiser: OptimiserState,
    /// The moving average of each parameter and buffer; empty without averaging.
    averages: Vec<Tensor>,
    settings: TrainingSettings,
    /// The fused sparse step is shared by a team of our own, and any other by libtorch's threads.
    team: Team,
    /// All its work goes there, on whichever thread it is called.
    stream: Stream,
    /// The sum of the losses that [`learn`](Self::learn) has left unread.
    unread_losses: Option<Tensor>,
    /// A registered architecture's name and keys, which its files must have whatever it writes there itself.
    description: Option<serde_json::Value>,
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, LearnError> {
    error::guarded(Work::Training, work)
}

fn torch_threads(settings: &TrainingSettings, team: &Team) -> usize {
    (settings.threads / team.size()).max(1)
}

impl Trainer {
    /// A named architecture with random weights that follow from `seed`. Its models will run as `placement` says.
    pub fn new(
        network: &NetworkSettings,
        settings: &TrainingSettings,
        placement: &Placement,
        seed: u64,
    ) -> Result<Self, LearnError> {
        network.check_placement(placement)?;
        Self::on_device(network, settings, network.training_device(settings)?, placement, seed)
    }

    pub(crate) fn on_device(
        network: &NetworkSettings,
        settings: &TrainingSettings,
        device: Device,
        placement: &Placement,
        seed: u64,
    ) -> Result<Self, LearnError> {
        let is_fused = matches!(network, NetworkSettings::Sparse(_)) && has_fused_step(settings, device);
        let team = Team::new(if is_fused { settings.threads } else { 1 })?;
        guarded(|| {
            let stream = Stream::new(device);
            let _on_stream = stream.enter();
            let architecture = network.build(settings, device, placement, seed)?;
            let mut trainer = Self::with_team(architecture, settings, team, stream);
            if matches!(network, NetworkSettings::Custom(_)) {
                trainer.description = Some(serde_json::json!(network));
            }
            Ok(trainer)
        })?
    }

    /// A trainer for any architecture.
    pub fn with_architecture(network: Box<dyn Architecture>, settings: &TrainingSettings) -> Self {
        // The caller may use its tensors too, so they stay on the caller's stream.
        let stream = Stream::current(Device::of(network.parameters().device()));
        Self::with_team(network, settings, Team::default(), stream)
    }

    fn with_team(network: Box<dyn Architecture>, settings: &TrainingSettings, team: Team, stream: Stream) -> Self {
        use_threads(torch_threads(settings, &team));
        let averages = if settings.averaging_steps > 0 {
            network.parameters().with_buffers().map(|(_, tensor)| tensor.detach().copy()).collect()
        } else {
            Vec::new()
        };
        Self {
            optimiser: OptimiserState::new(settings.optimiser, network.parameters(), stream.device),
            network,
            averages,
            settings: settings.clone(),
            team,
            stream,
            unread_losses: None,
            description: None,
        }
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.optimiser.steps
    }

    /// Takes one step on `samples`, at the learning rate for when `progress` of the run, from 0 to 1, is done.
    pub fn step(&mut self, samples: &[Sample], progress: f64) -> Result<Losses, LearnError> {
        if samples.is_empty() {
            return Err(LearnError::NoData);
        }
        let _on_stream = self.stream.enter();
        let (losses, gradients) = match self.batch_encoder() {
            Some(encoder) => {
                let (losses, gradients) = self.batch_gradients(&encoder.encode(samples))?;
                (guarded(|| Losses::read(&losses))?, gradients)
            }
            None => {
                use_threads(torch_threads(&self.settings, &self.team));
                guarded(|| self.network.gradients(samples))?
            }
        };
        let losses = finite_losses(losses)?;
        self.update(gradients, self.settings.rate(self.steps(), progress))?;
        Ok(losses)
    }

    /// What builds the batches for [`learn`](Self::learn). Every built-in architecture has one.
    #[doc(hidden)]
    pub fn batch_encoder(&self) -> Option<BatchEncoder> {
        self.network.batch_encoder()
    }

    /// Takes one step at this learning rate. It does not wait for the losses, so divergence shows only when they are
    /// taken or the weights are exported.
    #[doc(hidden)]
    pub fn learn(&mut self, batch: &TrainingBatch, rate: f64) -> Result<(), LearnError> {
        let _on_stream = self.stream.enter();
        let (losses, gradients) = self.batch_gradients(batch)?;
        self.update_unread(losses, gradients, rate)
    }

    /// As [`learn`](Self::learn), for an architecture without a batch encoder.
    #[doc(hidden)]
    pub fn learn_samples(&mut self, samples: &[Sample], rate: f64) -> Result<(), LearnError> {
        let _on_stream = self.stream.enter();
        use_threads(torch_threads(&self.settings, &self.team));
        let (losses, gradients) = guarded(|| self.network.gradients(samples))?;
        self.update_unread(Tensor::from_slice(&[losses.value, losses.policy]), gradients, rate)
    }

    fn update_unread(&mut self, losses: Tensor, gradients: Vec<Tensor>, rate: f64) -> Result<(), LearnError> {
        self.unread_losses = Some(match self.unread_losses.take() {
            Some(earlier) => guarded(|| earlier + losses)?,
            None => losses,
        });
        self.update(gradients, rate)
    }

    /// The sum of the losses of [`learn`](Self::learn)'s steps since the last call.
    #[doc(hidden)]
    pub fn take_losses(&mut self) -> Result<Losses, LearnError> {
        let _on_stream = self.stream.enter();
        let unread = self.unread_losses.take();
        finite_losses(guarded(|| unread.as_ref().map(Losses::read).unwrap_or_default())?)
    }

    fn batch_gradients(&mut self, batch: &TrainingBatch) -> Result<(Tensor, Vec<Tensor>), LearnError> {
        use_threads(torch_threads(&self.settings, &self.team));
        guarded(|| self.network.batch_gradients(batch, &self.team))?
            .ok_or_else(|| LearnError::Torch("the batch was encoded for another architecture".to_owned()))
    }

    fn update(&mut self, gradients: Vec<Tensor>, rate: f64) -> Result<(), LearnError> {
        let parameters = self.network.parameters();
        guarded(|| self.optimiser.step(parameters, gradients, rate, self.settings.weight_decay, &self.team))?;
        let early_horizon = self.optimiser.steps as f64 * EARLY_HORIZON_SHARE;
        let horizon = early_horizon.min(self.settings.averaging_steps as f64).max(1.0);
        for (average, (_, tensor)) in self.averages.iter_mut().zip(parameters.with_buffers()) {
            let _ = average.lerp_(&tensor.detach(), horizon.recip());
        }
        Ok(())
    }

    /// Exchanges the weights with their averages. A second call undoes it.
    fn swap_averages(&self) {
        for (average, (_, tensor)) in self.averages.iter().zip(self.network.parameters().with_buffers()) {
            let own = tensor.copy();
            tensor.shallow_clone().copy_(average);
            average.shallow_clone().copy_(&own);
        }
    }

    /// The mean losses of the exported weights on `samples`, without learning from them. `None` if there are none.
    pub fn losses(&mut self, samples: &[Sample]) -> Result<Option<Losses>, LearnError> {
        let _no_grad = tch::no_grad_guard();
        let _on_stream = self.stream.enter();
        self.swap_averages();
        let mean = guarded(|| {
            let mut mean = Losses::default();
            for part in samples.chunks(self.settings.batch_size) {
                mean += self.network.losses(part) / (samples.len() as f64 / part.len() as f64);
            }
            mean
        });
        self.swap_averages();
        let mean = mean?;
        Ok(if samples.is_empty() { None } else { Some(mean) })
    }

    /// The weights as a network file: the averaged ones, where they are averaged.
    pub fn export(&self) -> Result<NetworkFile, LearnError> {
        let _no_grad = tch::no_grad_guard();
        let _on_stream = self.stream.enter();
        let mut file = guarded(|| {
            self.swap_averages();
            let file = self.network.export();
            self.swap_averages();
            file
        })?;
        check_finite(&file.tensors)?;
        if let Some(description) = &self.description {
            file.network.clone_from(description);
        }
        Ok(file)
    }

    /// Starts from a stored network's weights. One of another architecture or size is refused, and changes nothing.
    pub fn import(&mut self, file: &NetworkFile) -> Result<(), FileError> {
        let _on_stream = self.stream.enter();
        check_same_shapes(&file.tensors, &self.network.export().tensors)?;
        self.network.import(file);
        for (average, (_, tensor)) in self.averages.iter_mut().zip(self.network.parameters().with_buffers()) {
            average.copy_(&tensor.detach());
        }
        Ok(())
    }

    /// The exported weights, ready for search.
    pub fn model(&mut self) -> Result<Arc<dyn Model>, LearnError> {
        self.network.model(self.export()?)
    }

    /// All that [`restore`](Self::restore) needs, beside the count of steps.
    pub fn state(&self) -> Result<Tensors, LearnError> {
        let _on_stream = self.stream.enter();
        let state = guarded(|| to_arrays(self.named_state()))?;
        check_finite(&state)?;
        Ok(state)
    }

    /// Goes back to a saved state. One with any other tensors or shapes is refused, and changes nothing. Averaging may
    /// have been turned on or off since.
    pub fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), FileError> {
        let _on_stream = self.stream.enter();
        let named = self.named_state();
        let mut state = state.clone();
        if self.averages.is_empty() {
            state.retain(|name, _| !name.starts_with(AVERAGE_PREFIX));
        }
        // An average that was not saved starts from the weights themselves.
        for (name, _) in &named {
            if let Some(plain) = name.strip_prefix(AVERAGE_PREFIX).and_then(|plain| state.get(plain).cloned()) {
                state.entry(name.clone()).or_insert(plain);
            }
        }
        TensorFile::check_shapes(&state, named.iter().map(|(name, tensor)| (name.as_str(), shape_of(tensor))))?;
        for (name, tensor) in named {
            tch::no_grad(|| tensor.shallow_clone().copy_(&to_tensor(&state[&name])));
        }
        self.optimiser.steps = steps;
        Ok(())
    }

    fn named_state(&self) -> Vec<(String, &Tensor)> {
        let parameters = self.network.parameters();
        let own = parameters.with_buffers().map(|(name, tensor)| (name.to_owned(), tensor));
        let averages = parameters
            .with_buffers()
            .zip(&self.averages)
            .map(|((name, _), average)| (format!("{AVERAGE_PREFIX}{name}"), average));
        own.chain(averages).chain(self.optimiser.named(parameters)).collect()
    }
}

fn finite_losses(losses: Losses) -> Result<Losses, LearnError> {
    if (losses.value + losses.policy).is_finite() { Ok(losses) } else { Err(LearnError::Diverged) }
}

fn check_finite(tensors: &Tensors) -> Result<(), LearnError> {
    // Without a short circuit, so that it vectorises.
    let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
    if tensors.values().all(|array| is_finite(&array.values)) { Ok(()) } else { Err(LearnError::Diverged) }
}
