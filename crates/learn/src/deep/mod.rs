//! Deep networks in training. `lojfer-deep` describes them, and [`inference`] plays them.

pub(crate) mod inference;
mod layers;
mod network;
mod program;

use std::sync::Arc;

use layers::{Builder, Moves, Pass, Source};
use lojfer_data::{MoveLabels, PlaneBatch, Sample};
use lojfer_deep::{Blueprint, output, policy_graph};
use lojfer_eval::planes::Encoding;
use lojfer_eval::{FileError, Model, NetworkFile, Placement};
use network::Network;
use program::Program;
use tch::{Kind, Reduction, Tensor};

use crate::architecture::WRONG_BATCH;
use crate::device::{self, Device, Hardware};
use crate::loss::{MASKED, cross_entropy};
use crate::parameters::to_arrays;
use crate::{
    Architecture, BatchFormat, Inference, LearnError, Losses, NetworkSettings, Parameters, TrainingBatch,
    TrainingSettings,
};

/// A deep network's auxiliary tensors are left out of its files.
const AUXILIARY: &str = NetworkFile::AUXILIARY;
/// The softened policy label is the policy label to the power of one over this.
const SOFT_TEMPERATURE: f64 = 4.0;
/// The moves-left head predicts `ln(plies / TYPICAL_PLIES_LEFT)`, so that it starts near the truth.
const TYPICAL_PLIES_LEFT: f64 = 50.0;

pub(crate) struct Deep {
    description: NetworkSettings,
    encoding: Encoding,
    settings: TrainingSettings,
    parameters: Parameters,
    network: Network,
    /// The heads for the opponent's reply and for the softened policy.
    reply: Program,
    soft_policy: Program,
    placement: Placement,
    /// Started when the first model is asked for.
    inference: Option<Inference>,
}

fn check_encoder(file: &NetworkFile, blueprint: &dyn Blueprint) -> Result<(), FileError> {
    let expected = blueprint.encoding().encoder().name();
    if file.encoder != expected {
        let problem = format!("it was trained on the encoder `{}`, and this program has `{expected}`", file.encoder);
        return Err(FileError::Mismatch(problem));
    }
    Ok(())
}

/// Checks that a file holds exactly the network that it describes.
pub(crate) fn check(file: &NetworkFile, blueprint: &dyn Blueprint) -> Result<(), FileError> {
    check_encoder(file, blueprint)?;
    device::use_threads(1);
    Network::load(file, blueprint, Device::on(Hardware::Cpu), Kind::Float).map(drop)
}

/// A batch's legal moves on the device, a row for each position.
struct LabelledMoves {
    moves: Moves,
    is_padding: Tensor,
    labels: Tensor,
}

impl LabelledMoves {
    fn upload(MoveLabels { outputs, labels, .. }: &MoveLabels, device: Device) -> Self {
        let rows = Tensor::arange(outputs.nrows() as i64, (Kind::Int64, device.torch())).unsqueeze(1);
        let outputs = device.upload_rows(outputs).to_kind(Kind::Int64);
        let moves = Moves { rows, outputs: outputs.clamp_min(0) };
        Self { moves, is_padding: outputs.lt(0), labels: device.upload_rows(labels) }
    }

    fn loss(&self, logits: &Tensor, labels: &Tensor) -> Tensor {
        cross_entropy(&logits.masked_fill(&self.is_padding, f64::from(MASKED)), labels)
    }
}

impl Deep {
    pub fn new(
        description: &NetworkSettings,
        settings: &TrainingSettings,
        device: Device,
        placement: &Placement,
        seed: u64,
    ) -> Result<Self, LearnError> {
        let blueprint = description.blueprint().expect("it is a deep network");
        let mut parameters = Parameters::new(seed, device.torch());
        let kind = device.training_kind(settings.precision)?;
        let builder = &mut Builder { source: Source::Training(&mut parameters), device, kind };
        let network = Network::new(builder, blueprint)?;
        let graph = blueprint.graph();
        let channels = graph.steps[graph.outputs[output::TOKENS]].channels;
        let reply = Program::new(builder, &policy_graph(&format!("{AUXILIARY}reply"), channels))?;
        let soft_policy = Program::new(builder, &policy_graph(&format!("{AUXILIARY}soft_policy"), channels))?;
        device::keep_freed_memory();
        Ok(Self {
            description: description.clone(),
            encoding: blueprint.encoding(),
            settings: settings.clone(),
            parameters,
            network,
            reply,
            soft_policy,
            placement: placement.clone(),
            inference: None,
        })
    }

    /// The two losses that are reported, and the weighted sum of all. A head whose weight is 0 is not computed.
    fn objective(&self, batch: &PlaneBatch, training: bool) -> (Tensor, Tensor) {
        let Self { network, settings, .. } = self;
        let device = network.device;
        let legal = LabelledMoves::upload(&batch.policy, device);
        let planes = network.expand(&batch.bits, &batch.constants, batch.value.nrows());
        let outputs = network.forward(&planes, &legal.moves, training);
        let head_loss = |head: &Program, legal: &LabelledMoves, labels: &Tensor| {
            let head_outputs = head.run(&outputs[output::TOKENS], Pass { moves: &legal.moves, training });
            legal.loss(&head_outputs[output::POLICY], labels)
        };

        let value = cross_entropy(&outputs[output::VALUE], &device.upload_rows(&batch.value));
        let policy = legal.loss(&outputs[output::POLICY], &legal.labels);
        let mut total = &value + &policy * settings.policy_weight;
        if settings.reply_weight > 0.0 {
            let replies = LabelledMoves::upload(&batch.reply, device);
            total += head_loss(&self.reply, &replies, &replies.labels) * settings.reply_weight;
        }
        if settings.soft_policy_weight > 0.0 {
            let soft = legal.labels.pow_tensor_scalar(SOFT_TEMPERATURE.recip());
            let soft = &soft / soft.sum_dim_intlist(1, true, None);
            total += head_loss(&self.soft_policy, &legal, &soft) * settings.soft_policy_weight;
        }
        if settings.moves_left_weight > 0.0 {
            let plies = device.upload(&batch.plies_left);
            let target = (plies.clamp_min(1.0) / TYPICAL_PLIES_LEFT).log();
            let errors = outputs[output::MOVES_LEFT].squeeze_dim(1).huber_loss(&target, Reduction::None, 1.0);
            total += (errors * plies.gt(0.0)).mean(Kind::Float) * settings.moves_left_weight;
        }
        (Losses::stack(&value, &policy), total)
    }
}

impl Architecture for Deep {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn losses(&mut self, samples: &[Sample]) -> Losses {
        let (losses, _) = self.objective(&PlaneBatch::new(samples, self.encoding.encoder()), false);
        Losses::read(&losses)
    }

    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>) {
        let (losses, gradients) =
            self.batch_gradients(&TrainingBatch::Planes(PlaneBatch::new(samples, self.encoding.encoder())));
        (Losses::read(&losses), gradients)
    }

    fn batch_format(&self) -> BatchFormat {
        BatchFormat::Planes(self.encoding)
    }

    fn batch_gradients(&mut self, batch: &TrainingBatch) -> (Tensor, Vec<Tensor>) {
        let TrainingBatch::Planes(batch) = batch else { panic!("{WRONG_BATCH}") };
        let (losses, objective) = self.objective(batch, true);
        (losses, self.parameters.gradients(&objective))
    }

    fn export(&self) -> NetworkFile {
        NetworkFile {
            network: serde_json::json!(self.description),
            encoder: self.encoding.encoder().name().to_owned(),
            tensors: to_arrays(self.parameters.with_buffers().filter(|(name, _)| !name.starts_with(AUXILIARY))),
        }
    }

    fn model(&mut self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        let inference = match &mut self.inference {
            Some(started) => started,
            empty => empty.insert(Inference::start(&self.description, &self.placement)?),
        };
        inference.model(file)
    }
}

#[cfg(test)]
mod tests;
