//! Reads what a Python evaluator returns.

use lojfer_eval::Wdl;
use lojfer_eval::batching::Answers;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::errors::invalid;

/// `outputs` holds the chances, and `width` logits for each position. `columns` has, for each position, the places of
/// its moves among those.
pub fn read_answers(
    outputs: &Bound<PyAny>,
    width: usize,
    columns: impl ExactSizeIterator<Item = impl Iterator<Item = usize>>,
) -> PyResult<Answers> {
    let (values, policy): (PyReadonlyArray2<f32>, PyReadonlyArray2<f32>) = outputs.extract()?;
    let [values, policy] = [values.as_array(), policy.as_array()];
    // The Python side has checked the shapes already, with a fuller message.
    if values.dim() != (columns.len(), 3) || policy.dim() != (columns.len(), width) {
        return Err(invalid("the evaluator's arrays have the wrong shapes"));
    }
    let mut answers = Answers::default();
    for (row, columns) in columns.enumerate() {
        answers.values.push(Wdl { win: values[(row, 0)], draw: values[(row, 1)], loss: values[(row, 2)] });
        answers.logits.extend(columns.map(|column| policy[(row, column)]));
    }
    Ok(answers)
}
