//! The learner in the user's Python process: a module, or the sparse network with a loss or a model of the user's.

use std::cell::RefCell;

use lojfer_eval::planes::{Encoding, Packed};
use lojfer_eval::{Batch, NetworkFile, Placement, Tensors, Wanted};
use lojfer_learn::{
    BatchFormat, LearnError, Learner, LossTerms, ModuleSettings, NetworkSettings, SparseShape, TrainingBatch,
    TrainingSettings, check_finite,
};
use serde::Deserialize;
use serde_json::json;

use super::{Connection, Host, Message, batches};
use crate::RunError;

/// How far a logit or a probability of the exported graph may be from the module's own, both in 32 bits.
const TOLERANCE: f32 = 0.01;
const PROBE_GAMES: u64 = 2;
const PROBE_SAMPLES: usize = 8;

pub(crate) struct PythonLearner {
    connection: RefCell<Connection>,
    format: BatchFormat,
    /// Its network files, but for their tensors.
    blank: NetworkFile,
    settings: TrainingSettings,
    steps: u64,
}

impl PythonLearner {
    fn new(
        host: &Host,
        format: BatchFormat,
        blank: NetworkFile,
        settings: &TrainingSettings,
    ) -> Result<Self, RunError> {
        Ok(Self { connection: RefCell::new(host.connect()?), format, blank, settings: settings.clone(), steps: 0 })
    }

    pub fn of_module(host: &Host, module: &ModuleSettings, settings: &TrainingSettings) -> Result<Self, RunError> {
        let mut network = json!(NetworkSettings::Module(module.clone()));
        network["operator_set"] = host.module.operator_set.into();
        network["graph"] = host.module.graph.clone().into();
        let blank =
            NetworkFile { network, encoder: module.encoder.encoder().name().to_owned(), tensors: Tensors::new() };
        let learner = Self::new(host, BatchFormat::Planes(module.encoder), blank, settings)?;
        learner.check_graph(module.encoder)?;
        Ok(learner)
    }

    pub fn of_sparse(host: &Host, shape: &SparseShape, settings: &TrainingSettings) -> Result<Self, RunError> {
        let tactical_weight = settings.tactical_weight;
        let format =
            BatchFormat::Sparse { encoder: shape.encoder(), policy_share: 1.0, tactical_weight, is_fused: false };
        Self::new(host, format, shape.file(Tensors::new()), settings)
    }

    /// Refuses a module whose checkpoints would not play, or would play otherwise than the module does.
    fn check_graph(&self, encoding: Encoding) -> Result<(), RunError> {
        let refuse = |cause: String| RunError::Python(format!("the module cannot be a player outside Python: {cause}"));
        let placement = Placement { threads: 1, cache_mb: 0, ..Placement::default() };
        let file = self.export()?;
        let model =
            lojfer_models::Loader::default().model(&file, &placement).map_err(|error| refuse(error.to_string()))?;
        let mut evaluator = model.evaluator();
        let encoder = encoding.encoder();
        let mut batch = Batch::new(evaluator.needs());
        for sample in lojfer_learn::sample_window(PROBE_GAMES).sample(PROBE_SAMPLES, 0) {
            batch.push(&sample.line(encoder.history()), Wanted::Both);
        }
        evaluator.evaluate(&mut batch).map_err(|error| refuse(error.to_string()))?;

        let mut inputs = Packed::default();
        let mut chances = Vec::new();
        let mut logits = Vec::new();
        for index in 0..batch.len() {
            let value = batch.value(index);
            let (moves, move_logits) = batch.policy(index);
            inputs.push(encoder, batch.frames(index), moves);
            chances.extend([value.win, value.draw, value.loss]);
            logits.extend(move_logits);
        }
        let reply = self.call(&Message::of_positions("probe", &inputs))?;
        if agree(&chances, &reply.floats("value")) && agree(&logits, &reply.floats("policy")) {
            return Ok(());
        }
        Err(refuse("its ONNX graph gives other outputs; does it draw random numbers, or keep a state?".to_owned()))
    }

    fn call(&self, message: &Message) -> Result<Message, LearnError> {
        let external =
            |error: RunError| LearnError::External { message: error.to_string(), is_bad_input: error.is_bad_input() };
        self.connection.borrow_mut().call(message).map_err(external)
    }

    fn fetch(&self, request: &str) -> Result<Tensors, LearnError> {
        let tensors = self.call(&Message::new(request, json!({})))?.tensors();
        check_finite(&tensors)?;
        Ok(tensors)
    }
}

fn agree(exported: &[f32], own: &[f32]) -> bool {
    exported.iter().zip(own).all(|(exported, own)| (own - exported).abs() <= TOLERANCE * exported.abs().max(1.0))
}

impl Learner for PythonLearner {
    fn batch_format(&self) -> BatchFormat {
        self.format.clone()
    }

    fn learn(&mut self, batch: &TrainingBatch, rate: f64) -> Result<(), LearnError> {
        let averaging_share = self.settings.averaging_share(self.steps + 1);
        let message = Message::new("learn", json!({ "rate": rate, "averaging_share": averaging_share }));
        self.call(&match batch {
            TrainingBatch::Planes(batch) => batches::with_planes(message, batch),
            TrainingBatch::Sparse(batch, _) => batches::with_sparse(message, batch),
            TrainingBatch::Samples { .. } => unreachable!("batches are loaded as the learner asks"),
        })?;
        self.steps += 1;
        Ok(())
    }

    fn take_losses(&mut self) -> Result<LossTerms, LearnError> {
        let reply = self.call(&Message::new("losses", json!({})))?;
        // A sum that is not finite comes as null.
        LossTerms::deserialize(&reply.fields["losses"]).map_err(|_| LearnError::Diverged)
    }

    fn export(&self) -> Result<NetworkFile, LearnError> {
        Ok(NetworkFile { tensors: self.fetch("export")?, ..self.blank.clone() })
    }

    fn import(&mut self, file: &NetworkFile) -> Result<(), LearnError> {
        self.call(&Message::of_tensors("import", &file.tensors)).map(drop)
    }

    fn state(&self) -> Result<Tensors, LearnError> {
        self.fetch("state")
    }

    fn restore(&mut self, state: &Tensors, steps: u64) -> Result<(), LearnError> {
        let mut message = Message::of_tensors("restore", state);
        message.fields["steps"] = steps.into();
        self.call(&message)?;
        self.steps = steps;
        Ok(())
    }
}
