//! The whole `lojfer` command, with one more architecture: `tables` has piece-square tables for the value, and a
//! uniform policy. It trains through libtorch and plays in plain Rust.
//!
//! ```sh
//! cargo run --release --example own_architecture -- train --out runs/tables --set network.architecture=tables
//! cargo run --release --example own_architecture -- match runs/tables material
//! ```

use std::sync::Arc;

use lojfer_data::Sample;
use lojfer_eval::{Batch, EvalError, Evaluator, Model, NetworkFile, Wdl};
use lojfer_learn::tch::{Kind, Tensor};
use lojfer_learn::{Architecture, LearnError, Losses, Parameters};
use lojfer_rules::{Color, Position, Role};

/// Two sides, six roles and 64 squares.
const INPUTS: usize = 2 * 6 * 64;
/// Win, draw and loss.
const OUTCOMES: usize = 3;
/// A square's index XOR this is the same square seen from the other side.
const FLIP_RANKS: usize = 56;

/// Its fields are the keys of `[network]`.
#[derive(serde::Serialize, serde::Deserialize)]
struct Keys {
    initial_deviation: f32,
}

impl Default for Keys {
    fn default() -> Self {
        Self { initial_deviation: 0.01 }
    }
}

/// The pieces on the board, as the mover sees them.
fn inputs(position: &Position) -> Vec<usize> {
    let flip = if position.turn() == Color::White { 0 } else { FLIP_RANKS };
    let sides = [position.turn(), !position.turn()];
    let planes = sides.into_iter().flat_map(|side| Role::ALL.map(|role| position.pieces(side, role)));
    let mut inputs = Vec::new();
    for (plane, squares) in planes.enumerate() {
        for square in squares {
            inputs.push(64 * plane + (square.index() ^ flip));
        }
    }
    inputs
}

struct Tables {
    parameters: Parameters,
    weights: Tensor,
}

impl Tables {
    fn new(keys: Keys, mut parameters: Parameters) -> Self {
        let weights = parameters.add("weights", &[INPUTS, OUTCOMES], 0.0, keys.initial_deviation);
        Self { parameters, weights }
    }

    /// The cross-entropy of the value.
    fn loss(&self, samples: &[Sample]) -> Tensor {
        let mut board = vec![0.0_f32; samples.len() * INPUTS];
        for (row, sample) in board.chunks_mut(INPUTS).zip(samples) {
            for input in inputs(&sample.position()) {
                row[input] = 1.0;
            }
        }
        let labels: Vec<f32> =
            samples.iter().map(Sample::value).flat_map(|wdl| [wdl.win, wdl.draw, wdl.loss]).collect();
        let rows =
            |numbers: &[f32]| Tensor::from_slice(numbers).view([samples.len() as i64, -1]).to(self.weights.device());
        let log_probabilities = rows(&board).matmul(&self.weights).log_softmax(1, Kind::Float);
        -(log_probabilities * rows(&labels)).sum(Kind::Float) / samples.len() as f64
    }
}

impl Architecture for Tables {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn losses(&mut self, samples: &[Sample]) -> Losses {
        Losses::new(&self.loss(samples), &Tensor::from(0.0))
    }

    fn gradients(&mut self, samples: &[Sample]) -> (Losses, Vec<Tensor>) {
        let loss = self.loss(samples);
        (Losses::new(&loss, &Tensor::from(0.0)), self.parameters.gradients(&loss))
    }

    /// The run writes the architecture's name and keys into `network`.
    fn export(&self) -> NetworkFile {
        NetworkFile { network: ().into(), encoder: "piece-squares".to_owned(), tensors: self.parameters.arrays() }
    }

    fn model(&mut self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        let (rows, _) = file.tensors["weights"].values.as_chunks();
        Ok(Arc::new(TableEvaluator { weights: rows.into() }))
    }
}

#[derive(Clone)]
struct TableEvaluator {
    weights: Arc<[[f32; OUTCOMES]]>,
}

impl Evaluator for TableEvaluator {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        for index in 0..batch.len() {
            let inputs = inputs(&batch.frames(index)[0].position);
            let logits = std::array::from_fn(|outcome| inputs.iter().map(|&input| self.weights[input][outcome]).sum());
            let (moves, _) = batch.policy(index);
            let uniform = vec![0.0; moves.len()];
            batch.answer(index, Wdl::from_logits(logits), &uniform);
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    lojfer_cli::main(lojfer_cli::Registry::default().architecture("tables", Tables::new))
}
