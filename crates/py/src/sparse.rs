//! A Python evaluator that takes the sparse network's inputs, such as a changed `nn.Sparse`.

use lojfer_eval::batching::Answers;
use lojfer_eval::sparse::SparseEncoder;
use lojfer_rules::{Move, Position};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::answers::read_answers;
use crate::encode::sparse_arrays;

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
        read_answers(&outputs, width, self.moves.iter().map(|moves| 0..moves.len()))
    }
}
