//! Positions as NumPy arrays, through the encoders that search and training use.

use lojfer_eval::Frame;
use lojfer_eval::planes::{AlphaZero, Compact, Encoder, MOVE_OUTPUTS, Packed};
use lojfer_eval::sparse::{self, InputSet, MAX_ACTIVE, View};
use lojfer_rules::{Move, Position};
use numpy::IntoPyArray;
use numpy::ndarray::{Array2, Array3, Array4};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::board::Board;
use crate::errors::invalid;

pub fn plane_encoder(name: &str) -> PyResult<&'static dyn Encoder> {
    match name {
        "compact" => Ok(&Compact),
        "alphazero" => Ok(&AlphaZero),
        _ => Err(invalid(format_args!("there is no encoder `{name}` here; planes are `compact` or `alphazero`"))),
    }
}

/// What a network takes.
#[derive(Clone, Copy)]
pub enum Inputs {
    Planes(&'static dyn Encoder),
    Sparse(InputSet),
}

/// Fills in the policy labels of the position with this index, for these legal moves.
pub type Label<'a> = &'a (dyn Fn(usize, &[Move], &mut [f32]) + Sync);

fn plane_count(encoder: &dyn Encoder) -> usize {
    let (bit_planes, constant_planes) = encoder.planes();
    bit_planes + constant_planes
}

pub fn planes(packed: &Packed, encoder: &dyn Encoder) -> Array4<f32> {
    let mut planes = Array4::zeros((packed.move_counts.len(), plane_count(encoder), 8, 8));
    packed.expand(encoder, planes.as_slice_mut().expect("a new array is contiguous"));
    planes
}

/// Encodes the last position of each line, with the earlier ones as its history.
pub fn pack<'a>(lines: impl Iterator<Item = &'a [Position]>, encoder: &dyn Encoder) -> Packed {
    let mut packed = Packed::default();
    for line in lines {
        let frames: Vec<_> = Frame::of(line, encoder.history()).collect();
        packed.push(encoder, &frames, &frames[0].position.legal_moves());
    }
    packed
}

/// Each position's active inputs, padded with -1, and the features of its `legal` moves, padded to `width` with zeros.
fn sparse_arrays(
    positions: &[&Position],
    legal: &[Vec<Move>],
    set: InputSet,
    width: usize,
) -> (Array2<i64>, Array3<i64>) {
    let mut inputs = Array2::from_elem((positions.len(), MAX_ACTIVE), -1);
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
        match name {
            "sparse" | "sparse-races" => Ok(Self::Sparse(InputSet::Races)),
            "sparse-threats" => Ok(Self::Sparse(InputSet::Threats)),
            "sparse-summaries" => Ok(Self::Sparse(InputSet::Summaries)),
            "sparse-attacks" => Ok(Self::Sparse(InputSet::Attacks)),
            "sparse-pieces" => Ok(Self::Sparse(InputSet::Pieces)),
            _ => plane_encoder(name).map(Self::Planes),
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
                let planes = py.detach(|| planes(&pack(lines.iter().copied(), encoder), encoder));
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

/// An encoder's name in network files, and its sizes: the planes, or the sparse network's inputs, rows and kinds.
#[pyfunction]
pub fn sizes(encoder: &str) -> PyResult<(&'static str, Vec<usize>)> {
    Ok(match Inputs::named(encoder)? {
        Inputs::Planes(encoder) => (encoder.name(), vec![plane_count(encoder)]),
        Inputs::Sparse(set) => (sparse::ENCODER, vec![set.rows(), sparse::MOVE_ROWS, sparse::MOVE_KINDS]),
    })
}

/// A deep network's graph as JSON, from its description in a network file.
#[pyfunction]
pub fn graph(description: &str) -> PyResult<String> {
    let description = serde_json::from_str(description).map_err(invalid)?;
    let graph = lojfer_deep::graph_of(&description).map_err(invalid)?;
    serde_json::to_string(&graph).map_err(invalid)
}

/// The width of the attention head's keys, and its two tables of places.
#[pyfunction]
pub fn pair_places() -> (usize, [Vec<i64>; 2]) {
    (lojfer_deep::KEY_WIDTH, lojfer_deep::pair_places())
}
