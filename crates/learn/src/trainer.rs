//! The training step, the averaging of weights, and the state that a checkpoint saves.

use std::sync::Arc;

use lojfer_data::Sample;
use lojfer_eval::{Model, NetworkFile, Placement, TensorFile, Tensors};
use tch::{Kind, Tensor};

use crate::device::{Stream, StreamGuard, use_threads};
use crate::error::{self, Work};
use crate::optimiser::OptimiserState;
use crate::parameters::{check_finite, check_same_shapes, shape_of, to_arrays, to_tensor};
use crate::sparse::has_fused_step;
use crate::team::Team;
use crate::{
    Architecture, BatchFormat, LearnError, Learner, LossTerms, Losses, NetworkSettings, TrainingBatch, TrainingSettings,
};

/// Begins the names of the averaged weights in a saved state.
const AVERAGE_PREFIX: &str = "average.";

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
    /// The sum of the losses that [`learn`](Learner::learn) has left unread.
    unread_losses: Option<Tensor>,
    /// A registered architecture's name and keys, which its files must have whatever it writes there itself.
    description: Option<serde_json::Value>,
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, LearnError> {
    error::guarded(Work::Training, work)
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
        let device = network.training_device(settings)?;
        let is_fused = matches!(network, NetworkSettings::Sparse(_)) && has_fused_step(settings, device);
        let team = Team::new(if is_fused { settings.threads } else { 1 })?;
        use_threads(1);
        guarded(|| {
            let stream = Stream::new(device);
            let _on_stream = stream.enter();
            let architecture = network.build(settings, device, placement, &team, seed)?;
            let parameters = architecture.parameters();
            let averages = if settings.averaging_steps > 0 {
                parameters.with_buffers().map(|(_, tensor)| tensor.detach().copy()).collect()
            } else {
                Vec::new()
            };
            Ok(Self {
                optimiser: OptimiserState::new(settings.optimiser, parameters, device),
                network: architecture,
                averages,
                settings: settings.clone(),
                team,
                stream,
                unread_losses: None,
                description: matches!(network, NetworkSettings::Custom(_)).then(|| serde_json::json!(network)),
            })
        })?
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
        let _on_stream = self.enter();
        let (losses, gradients) = guarded(|| self.network.gradients(samples))?;
        let losses = finite_losses(losses)?;
        guarded(|| self.update(gradients, self.settings.rate_with_pretraining(self.steps(), progress, 0.0)))?;
        Ok(losses)
    }

    /// Gives the calling thread the trainer's stream, and its number of libtorch's threads.
    fn enter(&self) -> StreamGuard {
        use_threads((self.settings.threads / self.team.size()).max(1));
        self.stream.enter()
    }

    fn update(&mut self, gradients: Vec<Tensor>, rate: f64) {
        let parameters = self.network.parameters();
        self.optimiser.step(parameters, gradients, rate, self.settings.weight_decay, &self.team);
        let share = self.settings.averaging_share(self.optimiser.steps);
        for (average, (_, tensor)) in self.averages.iter_mut().zip(parameters.with_buffers()) {
            let _ = average.lerp_(&tensor.detach(), share);
        }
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
        let _on_stream = self.enter();
        self.swap_averages();
        let mean = guarded(|| {
            let mut mean = Losses::default();
            for part in samples.chunks(self.settings.batch_size) {
                let share = self.network.losses(part) / (samples.len() as f64 / part.len() as f64);
                mean.value += share.value;
                mean.policy += share.policy;
            }
            mean
        });
        self.swap_averages();
        mean.map(|mean| (!samples.is_empty()).then_some(mean))
    }

    /// The weights as a network file: the averaged ones, where they are averaged.
    pub fn export(&self) -> Result<NetworkFile, LearnError> {
        let _no_grad = tch::no_grad_guard();
        let _on_stream = self.enter();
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

    /// The exported weights, ready for search.
    pub fn model(&mut self) -> Result<Arc<dyn Model>, LearnError> {
        self.network.model(self.export()?)
    }

    fn named_state(&self) -> Vec<(String, &Tensor)> {
        let parameters = self.network.parameters();
        let own = parameters.with_buffers().map(|(name, tensor)| (name.to_owned(), tensor));
        let averages = parameters.with_buffers().map(|(name, _)| format!("{AVERAGE_PREFIX}{name}")).zip(&self.averages);
        own.chain(averages).chain(self.optimiser.named(parameters)).collect()
    }
}

impl Learner for Trainer {
    fn batch_format(&self) -> BatchFormat {
        self.network.batch_format()
    }

    fn learn(&mut self, batch: &TrainingBatch, rate: f64) -> Result<(), LearnError> {
        let _on_stream = self.enter();
        guarded(|| {
            let (losses, gradients) = self.network.batch_gradients(batch);
            self.unread_losses = Some(match self.unread_losses.take() {
                Some(earlier) => earlier + losses,
                None => losses,
            });
            self.update(gradients, rate);
        })
    }

    fn take_losses(&mut self) -> Result<LossTerms, LearnError> {
        let _on_stream = self.enter();
        let read = |unread: Tensor| Vec::<f64>::try_from(unread.to_kind(Kind::Double)).expect("they are a vector");
        let sums = guarded(|| self.unread_losses.take().map_or(vec![0.0; 2], read))?;
        if !sums.iter().all(|sum| sum.is_finite()) {
            return Err(LearnError::Diverged);
        }
        let heads = self.settings.auxiliary_heads.list().iter().map(|head| head.name.as_str());
        Ok(["value", "policy"].into_iter().chain(heads).map(str::to_owned).zip(sums).collect())
    }

    fn export(&self) -> Result<NetworkFile, LearnError> {
        Trainer::export(self)
    }

    fn import(&mut self, file: &NetworkFile) -> Result<(), LearnError> {
        let _on_stream = self.enter();
        check_same_shapes(&file.tensors, &self.network.export().tensors)?;
        self.network.import(file);
        for (average, (_, tensor)) in self.averages.iter_mut().zip(self.network.parameters().with_buffers()) {
            average.copy_(&tensor.detach());
        }
        Ok(())
    }

    fn state(&self) -> Result<Tensors, LearnError> {
        let _on_stream = self.enter();
        let state = guarded(|| to_arrays(self.named_state()))?;
        check_finite(&state)?;
        Ok(state)
    }

    fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), LearnError> {
        let _on_stream = self.enter();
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
}

fn finite_losses(losses: Losses) -> Result<Losses, LearnError> {
    if (losses.value + losses.policy).is_finite() { Ok(losses) } else { Err(LearnError::Diverged) }
}
