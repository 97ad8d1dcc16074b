//! A Python evaluator that takes the sparse network's inputs, such as a changed `nn.Sparse`.

use lojfer_eval::Wdl;
use lojfer_eval::batching::Answers;
use lojfer_eval::sparse::SparseEncoder;
use lojfer_rules::{Move, Position};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::encode::sparse_arrays;
use crate::errors::invalid;

/// Positions, each with the moves whose logits are wanted.
pub struct SparseRequests {
    pub positions: Vec<Position>,
    pub moves: Vec<Vec<Move>>,
}

impl SparseRequests {
    /// The callable's chances, and a logit for each of those moves.
    pub fn answer(&self, callable: &Bound<PyAny>, encoder: &SparseEncoder) -> PyResult<Answers> {
        let py = callable.py();
        let width = self.moves.iter().map(Vec::len).max().unwrap_or(0);
        let (inputs, moves) = sparse_arrays(&Vec::from_iter(&self.positions), &self.moves, encoder, width);
        let outputs = callable.call1((inputs.into_pyarray(py), moves.into_pyarray(py)))?;
        let (values, policy): (PyReadonlyArray2<f32>, PyReadonlyArray2<f32>) = outputs.extract()?;
        let [values, policy] = [values.as_array(), policy.as_array()];
        if values.dim() != (self.moves.len(), 3) || policy.dim() != (self.moves.len(), width) {
            return Err(invalid("the evaluator's arrays have the wrong shapes"));
        }
        let mut answers = Answers::default();
        for (row, moves) in self.moves.iter().enumerate() {
            answers.values.push(Wdl { win: values[(row, 0)], draw: values[(row, 1)], loss: values[(row, 2)] });
            answers.logits.extend(policy.row(row).iter().take(moves.len()));
        }
        Ok(answers)
    }
}
