//! Positions as NumPy arrays, through the encoders that search and training use.

use lojfer_deep::graph::KEY_WIDTH;
use lojfer_deep::{ResNetShape, TransformerShape};
use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS};
use lojfer_eval::sparse::{self, InputSet, MAX_ACTIVE, View};
use lojfer_rules::{Move, Position};
use lojfer_sparse::SparseShape;
use numpy::IntoPyArray;
use numpy::ndarray::{Array2, Array3};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use crate::board::Board;
use crate::errors::invalid;
use crate::planes::{self, plane_count, plane_encoder};

/// What a network takes.
#[derive(Clone, Copy)]
pub enum Inputs {
    Planes(&'static dyn Encoder),
    Sparse(InputSet),
}

/// Fills in the policy labels of the position with this index, for these legal moves.
pub type Label<'a> = &'a (dyn Fn(usize, &[Move], &mut [f32]) + Sync);

/// Each set pads its rows with a number of its own, by which a network knows a batch that is not meant for it.
fn padding_of(set: InputSet) -> i64 {
    match set {
        InputSet::Pieces => -5,
        InputSet::Attacks => -4,
        InputSet::Summaries => -3,
        InputSet::Races => -2,
        InputSet::Threats => -1,
        InputSet::Structure => -6,
    }
}

/// Each position's active inputs, and the features of its `legal` moves, padded to `width` with zeros.
fn sparse_arrays(
    positions: &[&Position],
    legal: &[Vec<Move>],
    set: InputSet,
    width: usize,
) -> (Array2<i64>, Array3<i64>) {
    let mut inputs = Array2::from_elem((positions.len(), MAX_ACTIVE), padding_of(set));
    let mut moves = Array3::zeros((positions.len(), width, 3));
    for (row, (position, legal)) in positions.iter().zip(legal).enumerate() {
        let view = View::new(position, set);
        for (slot, &input) in view.inputs(&mut [0; MAX_ACTIVE]).iter().enumerate() {
            inputs[(row, slot)] = i64::from(input);
        }
        let move_view = view.moves();
        for (slot, &mv) in legal.iter().enumerate() {
            let features = move_view.features(mv);
            moves[(row, slot, 0)] = i64::from(features.arrival);
            moves[(row, slot, 1)] = i64::from(features.departure);
            moves[(row, slot, 2)] = i64::from(features.kind);
        }
    }
    (inputs, moves)
}

impl Inputs {
    pub fn named(name: &str) -> PyResult<Self> {
        if name == "sparse" {
            return Ok(Self::Sparse(InputSet::default()));
        }
        match name.strip_prefix("sparse-") {
            Some(set) => serde_json::from_value(set.into()).map(Self::Sparse).map_err(invalid),
            None => plane_encoder(name).map(Self::Planes),
        }
    }

    pub fn history(self) -> usize {
        if let Self::Planes(encoder) = self { encoder.history() } else { 0 }
    }

    /// The arrays for the last position of each line; docs/python.md lists them.
    pub fn encode<'py>(
        self,
        py: Python<'py>,
        lines: &[&[Position]],
        label: Option<Label>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let batch = PyDict::new(py);
        let positions: Vec<&Position> = lines.iter().map(|line| &line[line.len() - 1]).collect();
        let legal: Vec<Vec<Move>> =
            py.detach(|| positions.iter().map(|position| position.legal_moves().to_vec()).collect());
        let width = match self {
            Self::Planes(encoder) => {
                let planes = py.detach(|| planes::of_lines(lines.iter().copied(), encoder));
                batch.set_item("planes", planes.into_pyarray(py))?;
                MOVE_OUTPUTS
            }
            Self::Sparse(set) => {
                let width = legal.iter().map(Vec::len).max().unwrap_or(0);
                let (inputs, moves) = sparse_arrays(&positions, &legal, set, width);
                batch.set_item("inputs", inputs.into_pyarray(py))?;
                batch.set_item("moves", moves.into_pyarray(py))?;
                width
            }
        };
        let mut mask = Array2::from_elem((lines.len(), width), false);
        let mut policy = Array2::zeros((lines.len(), width));
        for (row, legal) in legal.iter().enumerate() {
            let mut labels = vec![0.0_f32; legal.len()];
            if let Some(label) = label {
                label(row, legal, &mut labels);
            }
            for (slot, (&mv, share)) in legal.iter().zip(labels).enumerate() {
                let column = match self {
                    Self::Planes(encoder) => encoder.orientation(positions[row]).output(mv).into(),
                    Self::Sparse(_) => slot,
                };
                mask[(row, column)] = true;
                policy[(row, column)] = share;
            }
        }
        batch.set_item("mask", mask.into_pyarray(py))?;
        if label.is_some() {
            batch.set_item("policy", policy.into_pyarray(py))?;
        }
        Ok(batch)
    }
}

#[pyfunction]
pub fn encode<'py>(py: Python<'py>, boards: Vec<Board>, encoder: &str) -> PyResult<Bound<'py, PyDict>> {
    let lines: Vec<_> = boards.iter().map(|board| board.game.positions()).collect();
    Inputs::named(encoder)?.encode(py, &lines, None)
}

/// An encoder's name in network files, and the number of its planes or inputs.
#[pyfunction]
pub fn sizes(encoder: &str) -> PyResult<(&'static str, usize)> {
    Ok(match Inputs::named(encoder)? {
        Inputs::Planes(encoder) => (encoder.name(), plane_count(encoder)),
        Inputs::Sparse(set) => (sparse::ENCODER, set.rows()),
    })
}

/// What a sparse encoder pads its `inputs` with.
#[pyfunction]
pub fn padding(encoder: &str) -> PyResult<Option<i64>> {
    Ok(if let Inputs::Sparse(set) = Inputs::named(encoder)? { Some(padding_of(set)) } else { None })
}

/// Each architecture's default keys, as JSON.
#[pyfunction]
pub fn default_sizes() -> String {
    let sizes = json!({
        "sparse": SparseShape::default(),
        "resnet": ResNetShape::default(),
        "transformer": TransformerShape::default(),
    });
    sizes.to_string()
}

/// A network's graph as JSON, from its description in a network file.
#[pyfunction]
pub fn graph(description: &str) -> PyResult<String> {
    let description = serde_json::from_str(description).map_err(invalid)?;
    let graph = lojfer_deep::graph_of(&description).map_err(invalid)?;
    serde_json::to_string(&graph).map_err(invalid)
}

/// The width of the attention head's keys, and its two tables of places.
#[pyfunction]
pub fn pair_places() -> (usize, [Vec<i64>; 2]) {
    (KEY_WIDTH, lojfer_deep::pair_places())
}
