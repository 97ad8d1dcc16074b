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
use crate::invalid;

pub fn plane_encoder(name: &str) -> PyResult<&'static dyn Encoder> {
    match name {
        "compact" => Ok(&Compact),
        "alphazero" => Ok(&AlphaZero),
        _ => Err(invalid(format_args!("there is no encoder `{name}` here; planes are `compact` or `alphazero`"))),
    }
}

#[derive(Clone, Copy)]
pub enum Inputs {
    Planes(&'static dyn Encoder),
    Sparse(InputSet),
}

/// Fills in the policy labels of the position with this index, for these legal moves.
pub type Label<'a> = &'a (dyn Fn(usize, &[Move], &mut [f32]) + Sync);

pub fn planes(packed: &Packed, encoder: &dyn Encoder) -> Array4<f32> {
    let mut planes = Array4::zeros((packed.move_counts.len(), encoder.planes().0 + encoder.planes().1, 8, 8));
    packed.expand(encoder, planes.as_slice_mut().expect("a new array is contiguous"));
    planes
}

pub fn pack<'a>(lines: impl Iterator<Item = &'a [Position]>, encoder: &dyn Encoder) -> Packed {
    let mut packed = Packed::default();
    for line in lines {
        let frames: Vec<_> = Frame::of(line, encoder.history()).collect();
        packed.push(encoder, &frames, &frames[0].position.legal_moves());
    }
    packed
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
        let (batch, last) = (PyDict::new(py), |row: usize| &lines[row][lines[row].len() - 1]);
        let legal: Vec<Vec<Move>> =
            py.detach(|| (0..lines.len()).map(|row| last(row).legal_moves().to_vec()).collect());
        let width = match self {
            Self::Planes(encoder) => {
                let planes = py.detach(|| planes(&pack(lines.iter().copied(), encoder), encoder));
                batch.set_item("planes", planes.into_pyarray(py))?;
                MOVE_OUTPUTS
            }
            Self::Sparse(set) => {
                let width = legal.iter().map(Vec::len).max().unwrap_or(0);
                let (mut inputs, mut moves) =
                    (Array2::from_elem((lines.len(), MAX_ACTIVE), -1), Array3::zeros((lines.len(), width, 3)));
                for (row, legal) in legal.iter().enumerate() {
                    let view = View::new(last(row), set);
                    view.inputs(&mut [0; MAX_ACTIVE])
                        .iter()
                        .enumerate()
                        .for_each(|(slot, &input)| inputs[(row, slot)] = i64::from(input));
                    let move_view = view.moves();
                    for (slot, mv) in legal.iter().map(|&mv| move_view.features(mv)).enumerate() {
                        (0..3).for_each(|part| {
                            moves[(row, slot, part)] = i64::from([mv.arrival, mv.departure, mv.kind][part])
                        });
                    }
                }
                batch.set_item("inputs", inputs.into_pyarray(py))?;
                batch.set_item("moves", moves.into_pyarray(py))?;
                width
            }
        };
        let (mut mask, mut policy) =
            (Array2::from_elem((lines.len(), width), false), Array2::zeros((lines.len(), width)));
        for (row, legal) in legal.iter().enumerate() {
            let mut labels = vec![0.0_f32; legal.len()];
            label.into_iter().for_each(|label| label(row, legal, &mut labels));
            for (slot, (&mv, share)) in legal.iter().zip(labels).enumerate() {
                let column = if let Self::Planes(encoder) = self {
                    encoder.orientation(last(row)).output(mv).into()
                } else {
                    slot
                };
                (mask[(row, column)], policy[(row, column)]) = (true, share);
            }
        }
        batch.set_item("mask", mask.into_pyarray(py))?;
        label.map(|_| batch.set_item("policy", policy.into_pyarray(py))).transpose()?;
        Ok(batch)
    }
}

#[pyfunction]
pub fn encode<'py>(py: Python<'py>, boards: Vec<Board>, encoder: &str) -> PyResult<Bound<'py, PyDict>> {
    Inputs::named(encoder)?.encode(py, &boards.iter().map(|board| board.game.positions()).collect::<Vec<_>>(), None)
}

/// An encoder's name in network files, and its sizes: the planes, or the sparse network's inputs, rows and kinds.
#[pyfunction]
pub fn sizes(encoder: &str) -> PyResult<(&'static str, Vec<usize>)> {
    Ok(match Inputs::named(encoder)? {
        Inputs::Planes(encoder) => (encoder.name(), vec![encoder.planes().0 + encoder.planes().1]),
        Inputs::Sparse(set) => (sparse::ENCODER, vec![set.rows(), sparse::MOVE_ROWS, sparse::MOVE_KINDS]),
    })
}

/// A deep network's graph as JSON, from its description in a network file.
#[pyfunction]
pub fn graph(description: &str) -> PyResult<String> {
    let graph = lojfer_deep::graph_of(&serde_json::from_str(description).map_err(invalid)?).map_err(invalid)?;
    serde_json::to_string(&graph).map_err(invalid)
}

/// The width of the attention head's keys, and its two tables of places.
#[pyfunction]
pub fn pair_places() -> (usize, [Vec<i64>; 2]) {
    (lojfer_deep::KEY_WIDTH, lojfer_deep::pair_places())
}
