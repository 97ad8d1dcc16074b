//! The sparse network in training, with its gradients by autograd (`dense.rs`) or by hand (`fused.rs`).
//!
//! It trains in floats, on factors that no file has, and `lojfer-sparse` plays in integers. `tests.rs` holds both ways
//! of training to each other, and to play.

mod dense;
mod factors;
mod fused;
mod heads;
mod policy;
mod rows;
mod samples;
mod value;

use std::sync::Arc;

use factors::Factors;
pub use fused::TASK_SAMPLES;
use heads::HeadLayer;
use lojfer_data::{GameRecord, Sample, SparseBatch, TdLambda, Window};
use lojfer_eval::sparse::{ATTACK_STATES, MOVE_KINDS, MOVE_ROWS, SparseEncoder};
use lojfer_eval::{Array, FileError, Model, NetworkFile, Wdl};
use lojfer_rules::{Game, Position};
use lojfer_sparse::{SparseNetwork, SparseShape};
use tch::{Kind, Tensor};
use value::ValueHead;

use crate::architecture::WRONG_BATCH;
use crate::device::{Device, FastPaths, Hardware};
use crate::parameters::{shape_of, to_arrays};
use crate::team::Team;
use crate::{Architecture, BatchFormat, Gradients, LearnError, Losses, Parameters, TrainingBatch, TrainingSettings};

/// A trunk unit starts at this, give or take about 0.3 over its inputs, so that few are clipped from the start.
const TRUNK_BIAS: f32 = 0.3;
const TRUNK_DEVIATION: f32 = 0.04;
const POLICY_DEVIATION: f32 = 0.002;
const TRUNK: &str = "trunk.weight";
const SHARED: &str = "trunk.shared";

pub(crate) struct Sparse {
    shape: SparseShape,
    encoder: SparseEncoder,
    settings: TrainingSettings,
    device: Device,
    /// The floats of the two large products.
    kind: Kind,
    parameters: Parameters,
    trunk: Tensor,
    /// A row for each group of related inputs, such as the attack states of a piece, added to all of theirs.
    /// Rare inputs learn from common ones.
    shared: Tensor,
    trunk_bias: Tensor,
    policy: Tensor,
    policy_bias: Tensor,
    value: ValueHead,
    factors: Factors,
    heads: Vec<HeadLayer>,
    buffers: fused::Buffers,
    team: Team,
}

impl Sparse {
    pub fn new(
        shape: SparseShape,
        settings: &TrainingSettings,
        device: Device,
        team: &Team,
        seed: u64,
    ) -> Result<Self, LearnError> {
        let width = shape.width;
        let encoder = shape.encoder();
        let mut parameters = Parameters::new(seed, device.torch());
        Ok(Self {
            device,
            kind: if device.is_gpu() { device.training_kind(settings.precision)? } else { Kind::Float },
            trunk: parameters.add(TRUNK, &[encoder.rows(), width], 0.0, 0.0),
            shared: parameters.add(SHARED, &[encoder.rows() / ATTACK_STATES, width], 0.0, TRUNK_DEVIATION),
            trunk_bias: parameters.add("trunk.bias", &[width], TRUNK_BIAS, 0.0),
            policy: parameters.add("policy.weight", &[MOVE_ROWS, width], 0.0, POLICY_DEVIATION),
            policy_bias: parameters.add("policy.bias", &[MOVE_KINDS], 0.0, 0.0),
            value: ValueHead::new(&mut parameters, width, shape.value_hidden),
            factors: Factors::new(&mut parameters, &encoder, width),
            heads: settings
                .auxiliary_heads
                .list()
                .iter()
                .map(|head| HeadLayer::new(&mut parameters, head, width))
                .collect(),
            buffers: fused::Buffers::new(encoder.rows(), width),
            team: team.clone(),
            shape,
            encoder,
            settings: settings.clone(),
            parameters,
        })
    }

    /// The trunk's rows with the shared rows and the factors added in.
    fn folded_trunk(&self) -> Tensor {
        let by_attack_state = self.trunk.view([-1, ATTACK_STATES as i64, self.shape.width as i64]);
        self.factors.added_to((by_attack_state + self.shared.unsqueeze(1)).view_as(&self.trunk))
    }

    /// The heads that a batch has labels for. A trial's games have none.
    fn heads_for(&self, batch: &SparseBatch) -> &[HeadLayer] {
        if batch.extras.is_empty() { &[] } else { &self.heads }
    }

    /// The value and policy logits, a row for each sample.
    pub fn logits(&self, samples: &[Sample]) -> (Tensor, Tensor) {
        let forward = self.forward(&SparseBatch::new(samples, &self.encoder, 1.0, 1.0));
        (self.value.log_probabilities(&forward.trunk).tr(), forward.logits)
    }
}

pub(crate) fn has_fused_step(settings: &TrainingSettings, device: Device) -> bool {
    settings.gradients == Gradients::Fused && device.uses(FastPaths::SPARSE_KERNELS)
}

impl Architecture for Sparse {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn losses(&mut self, samples: &[Sample]) -> Losses {
        let (losses, _) = self.objective(&SparseBatch::new(samples, &self.encoder, 1.0, 1.0));
        Losses::read(&losses)
    }

    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>) {
        let batch = SparseBatch::new(samples, &self.encoder, self.settings.policy_share, self.settings.tactical_weight);
        let row_uses = has_fused_step(&self.settings, self.device).then(|| batch.row_uses());
        let (losses, gradients) = self.batch_gradients(&TrainingBatch::Sparse(batch, row_uses));
        (Losses::read(&losses), gradients)
    }

    fn batch_format(&self) -> BatchFormat {
        let is_fused = has_fused_step(&self.settings, self.device);
        let TrainingSettings { policy_share, tactical_weight, .. } = self.settings;
        BatchFormat::Sparse { encoder: self.encoder.clone(), policy_share, tactical_weight, is_fused }
    }

    fn batch_gradients(&mut self, batch: &TrainingBatch) -> (Tensor, Vec<Tensor>) {
        let TrainingBatch::Sparse(batch, row_uses) = batch else { panic!("{WRONG_BATCH}") };
        assert!(batch.encoder == self.encoder, "{WRONG_BATCH}");
        if let Some(row_uses) = row_uses {
            return self.fused_gradients(batch, row_uses);
        }
        let (losses, objective) = self.objective(batch);
        (losses, self.parameters.gradients(&objective))
    }

    fn export(&self) -> NetworkFile {
        let stored = self.parameters.iter().filter(|(name, _)| ![TRUNK, SHARED, factors::NAME].contains(name));
        let mut tensors = to_arrays(stored);
        if self.device.torch() == tch::Device::Cpu {
            // A run exports often, and this is the way that the team shares.
            let mut values = vec![0.0; self.trunk.numel()];
            self.fold_into(&mut values);
            tensors.insert(TRUNK.to_owned(), Array { shape: shape_of(&self.trunk), values });
        } else {
            tensors.extend(to_arrays([(TRUNK, &self.folded_trunk())]));
        }
        self.shape.file(tensors)
    }

    fn import(&mut self, file: &NetworkFile) {
        // The file's rows have the shared ones and the factors added in.
        for added in std::iter::once(&mut self.shared).chain(&mut self.factors.table) {
            let _ = tch::no_grad(|| added.zero_());
        }
        self.parameters.copy_from(&file.tensors);
    }

    fn model(&mut self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        Ok(Arc::new(SparseNetwork::new(&file)?))
    }
}

/// A sparse network's value and its logit for each legal move, as the trainer computes them. Play rounds to integers.
pub fn sparse_in_floats(file: &NetworkFile, position: &Position) -> Result<(Wdl, Vec<f32>), FileError> {
    let shape = SparseShape::of(file)?;
    let moves = position.legal_moves();
    let network = Sparse::new(shape, &TrainingSettings::default(), Device::on(Hardware::Cpu), &Team::default(), 0);
    let mut network = network.expect("a CPU has every precision");
    network.import(file);

    // The trainer reads only samples, so the position becomes a game of one move.
    let Some(&any_move) = moves.first() else {
        return Err(FileError::Mismatch("the position has no legal move".to_owned()));
    };
    let mut record = GameRecord::new(0, &Game::new(*position));
    record.push(any_move, Wdl::DRAW, &[]);
    let mut window = Window::new(TdLambda(0.0));
    window.push(record);

    let (value, policy) = network.logits(&window.sample(1, 0));
    let read = |logits: &Tensor, index: usize| logits.double_value(&[0, index as i64]) as f32;
    let logits = (0..moves.len()).map(|index| read(&policy, index)).collect();
    Ok((Wdl::from_logits([0, 1, 2].map(|outcome| read(&value, outcome))), logits))
}

#[cfg(test)]
mod tests;
