//! Deep networks in training. [`inference`] plays them.

mod heads;
pub(crate) mod inference;
mod layers;
mod network;
pub(crate) mod onnx;
mod resnet;
pub(crate) mod shape;
mod transformer;

use std::sync::Arc;

use heads::Policy;
use layers::Builder;
use lojfer_data::{MoveLabels, PlaneBatch, Sample};
use lojfer_eval::{FileError, Model, NetworkFile, Placement};
use network::{AUXILIARY, Network};
use shape::{DeepShape, PolicyHead};
use tch::{Kind, Reduction, Tensor};

use crate::loss::{MASKED, cross_entropy};
use crate::parameters::{matrix, to_arrays};
use crate::team::Team;
use crate::{
    Architecture, BatchEncoder, Inference, LearnError, Losses, NetworkSettings, Parameters, TrainingBatch,
    TrainingSettings, device,
};

/// The softened policy label is the policy label to the power of one over this.
const SOFT_TEMPERATURE: f64 = 4.0;
/// The moves-left head predicts `ln(plies / TYPICAL_PLIES_LEFT)`, so that it starts near the truth.
const TYPICAL_PLIES_LEFT: f64 = 50.0;

pub(crate) struct Deep {
    shape: DeepShape,
    settings: TrainingSettings,
    parameters: Parameters,
    network: Network,
    /// The heads for the opponent's reply and for the softened policy.
    reply: Policy,
    soft_policy: Policy,
    placement: Placement,
    /// Started when the first model is asked for.
    inference: Option<Inference>,
}

/// Checks that a file holds exactly the network that it describes.
pub(crate) fn check(file: &NetworkFile, shape: DeepShape) -> Result<(), FileError> {
    let expected = shape.encoding().encoder().name();
    if file.encoder != expected {
        return Err(FileError::Mismatch(format!(
            "it was trained on the encoder `{}`, and this program has `{expected}`",
            file.encoder
        )));
    }
    device::use_threads(1);
    Network::load(file, shape, tch::Device::Cpu, Kind::Float).map(drop)
}

impl Deep {
    pub fn new(
        shape: DeepShape,
        settings: &TrainingSettings,
        placement: &Placement,
        seed: u64,
    ) -> Result<Self, LearnError> {
        let device = device::named(&settings.device)?;
        let mut parameters = Parameters::new(seed, device);
        let builder = &mut Builder::Training(&mut parameters);
        let network = Network::new(builder, shape, device::kind(settings.precision, device, true))?;
        let mut head =
            |name| Policy::new(builder, &format!("{AUXILIARY}{name}"), PolicyHead::Attention, network.channels);
        let (reply, soft_policy) = (head("reply")?, head("soft_policy")?);
        device::for_inference(placement)?;
        device::keep_freed_memory();
        let (settings, placement) = (settings.clone(), placement.clone());
        Ok(Self { shape, settings, parameters, network, reply, soft_policy, placement, inference: None })
    }

    fn encode(&self, samples: &[Sample]) -> PlaneBatch {
        PlaneBatch::new(samples, self.shape.encoding().encoder())
    }

    /// The two losses that are reported, and the weighted sum of all. A head whose weight is 0 is not computed.
    fn objective(&self, batch: &PlaneBatch, learning: bool) -> (Tensor, Tensor) {
        let network = &self.network;
        let count = batch.value.nrows();
        let tokens = network.tokens(&network.expand(&batch.bits, &batch.constants, count), learning);
        let rows = Tensor::arange(count as i64, (Kind::Int64, network.device)).unsqueeze(1);
        let logits = |head: &Policy, moves: &MoveLabels| {
            let outputs = matrix(&moves.outputs).to(network.device).to_kind(Kind::Int64);
            head.forward(&tokens, &rows, &outputs.clamp_min(0), learning).masked_fill(&outputs.lt(0), f64::from(MASKED))
        };
        let labels = |array| matrix::<f32>(array).to(network.device);

        let (outputs, policy_labels) = (network.value.forward(&tokens), labels(&batch.policy.labels));
        let value = cross_entropy(&outputs.narrow(1, 0, 3), &labels(&batch.value));
        let policy = cross_entropy(&logits(&network.policy, &batch.policy), &policy_labels);
        let reply = || cross_entropy(&logits(&self.reply, &batch.reply), &labels(&batch.reply.labels));
        let soft_policy = || {
            let soft = policy_labels.pow_tensor_scalar(SOFT_TEMPERATURE.recip());
            cross_entropy(&logits(&self.soft_policy, &batch.policy), &(&soft / soft.sum_dim_intlist(1, true, None)))
        };
        let moves_left = || {
            let plies = Tensor::from_slice(&batch.plies_left.to_vec()).to(network.device);
            let errors = outputs.select(1, 3).huber_loss(
                &(plies.clamp_min(1.0) / TYPICAL_PLIES_LEFT).log(),
                Reduction::None,
                1.0,
            );
            (errors * plies.gt(0.0)).mean(Kind::Float)
        };

        let settings = &self.settings;
        let extras: [(f64, &dyn Fn() -> Tensor); 3] = [
            (settings.reply_weight, &reply),
            (settings.soft_policy_weight, &soft_policy),
            (settings.moves_left_weight, &moves_left),
        ];
        let extras = extras.into_iter().filter(|extra| extra.0 > 0.0).map(|(weight, loss)| loss() * weight);
        (Losses::stack(&value, &policy), extras.fold(value + policy * settings.policy_weight, |sum, loss| sum + loss))
    }
}

impl Architecture for Deep {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn losses(&mut self, samples: &[Sample]) -> Losses {
        Losses::read(&self.objective(&self.encode(samples), false).0)
    }

    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>) {
        let (losses, objective) = self.objective(&self.encode(samples), true);
        (Losses::read(&losses), self.parameters.gradients(&objective))
    }

    fn batch_encoder(&self) -> Option<BatchEncoder> {
        Some(BatchEncoder::Planes(self.shape.encoding()))
    }

    fn batch_gradients(&mut self, batch: &TrainingBatch, _: &Team) -> Option<(Tensor, Vec<Tensor>)> {
        let TrainingBatch::Planes(batch) = batch else { return None };
        let (losses, objective) = self.objective(batch, true);
        Some((losses, self.parameters.gradients(&objective)))
    }

    fn export(&self) -> NetworkFile {
        NetworkFile {
            network: serde_json::json!(NetworkSettings::from(self.shape)),
            encoder: self.shape.encoding().encoder().name().to_owned(),
            tensors: to_arrays(self.parameters.with_buffers().filter(|(name, _)| !name.starts_with(AUXILIARY))),
        }
    }

    fn model(&mut self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        let inference = match &mut self.inference {
            Some(started) => started,
            none => none.insert(Inference::start(self.shape.into(), &self.placement)?),
        };
        inference.model(file)
    }
}

#[cfg(test)]
mod tests;
