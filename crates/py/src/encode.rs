//! Positions as NumPy arrays, through the encoders that search and training use.

use lojfer_data::FactorIndex;
use lojfer_deep::graph::KEY_WIDTH;
use lojfer_deep::{ResNetShape, TransformerShape};
use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS};
use lojfer_eval::sparse::{self, EncoderScratch, InputSet, SparseEncoder};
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
#[derive(Clone)]
pub enum Inputs {
    Planes(&'static dyn Encoder),
    Sparse(SparseEncoder),
}

/// Fills in the policy labels of the position with this index, for these legal moves.
pub type Label<'a> = &'a (dyn Fn(usize, &[Move], &mut [f32]) + Sync);

/// Each encoder pads its rows with a number of its own, by which a network knows a batch that is not meant for it.
fn padding_of(encoder: &SparseEncoder) -> i64 {
    // ONNX looks even the padding up, counting from the table's end, so it must stay small.
    const FEATURE_CODES: u32 = 400;
    let checksum = crc32fast::hash(encoder.features.text().as_bytes());
    let by_features = if encoder.features.is_empty() { 0 } else { i64::from(1 + checksum % FEATURE_CODES) << 3 };
    let by_set = match encoder.set {
        InputSet::Pieces => -5,
        InputSet::Attacks => -4,
        InputSet::Summaries => -3,
        InputSet::Races => -2,
        InputSet::Threats => -1,
        InputSet::Structure => -6,
    };
    by_set - by_features
}

/// Each position's active inputs, and the features of its `legal` moves, padded to `width` with zeros.
pub fn sparse_arrays(
    positions: &[&Position],
    legal: &[Vec<Move>],
    encoder: &SparseEncoder,
    width: usize,
) -> (Array2<i64>, Array3<i64>) {
    let mut lists = vec![Vec::new(); positions.len()];
    let mut moves = Array3::zeros((positions.len(), width, 3));
    let mut scratch = EncoderScratch::default();
    for (row, (position, legal)) in positions.iter().zip(legal).enumerate() {
        let view = encoder.push_inputs(position, &mut scratch, &mut lists[row]);
        let move_view = view.moves();
        for (slot, &mv) in legal.iter().enumerate() {
            let features = move_view.features(mv);
            moves[(row, slot, 0)] = i64::from(features.arrival);
            moves[(row, slot, 1)] = i64::from(features.departure);
            moves[(row, slot, 2)] = i64::from(features.kind);
        }
    }
    let padding = padding_of(encoder);
    let input = |(row, slot): (usize, usize)| lists[row].get(slot).map_or(padding, |&input| input.into());
    (Array2::from_shape_fn((positions.len(), encoder.max_active()), input), moves)
}

impl Inputs {
    /// A sparse encoder's features follow a `+`.
    pub fn named(name: &str) -> PyResult<Self> {
        let (base, features) = name.split_once('+').unwrap_or((name, ""));
        let set = match base.strip_prefix("sparse-") {
            Some(set) => serde_json::from_value(set.into()).map_err(invalid)?,
            None if base == "sparse" => InputSet::default(),
            None => return plane_encoder(name).map(Self::Planes),
        };
        Ok(Self::Sparse(SparseEncoder { set, features: features.parse().map_err(invalid)? }))
    }

    pub fn history(&self) -> usize {
        if let Self::Planes(encoder) = self { encoder.history() } else { 0 }
    }

    /// The arrays for the last position of each line; docs/python.md lists them.
    pub fn encode<'py>(
        &self,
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
                let planes = py.detach(|| planes::of_lines(lines.iter().copied(), *encoder));
                batch.set_item("planes", planes.into_pyarray(py))?;
                MOVE_OUTPUTS
            }
            Self::Sparse(encoder) => {
                let width = legal.iter().map(Vec::len).max().unwrap_or(0);
                let (inputs, moves) = sparse_arrays(&positions, &legal, encoder, width);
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
        Inputs::Sparse(encoder) => (sparse::ENCODER, encoder.rows()),
    })
}

/// What a sparse encoder pads its `inputs` with.
#[pyfunction]
pub fn padding(encoder: &str) -> PyResult<Option<i64>> {
    Ok(if let Inputs::Sparse(encoder) = Inputs::named(encoder)? { Some(padding_of(&encoder)) } else { None })
}

/// An input, one of its factors, and that one's scale.
type FactorTerm = (usize, usize, f32);

/// A sparse encoder's factors: how many there are, and their terms.
#[pyfunction]
pub fn factors(encoder: &str) -> PyResult<(usize, Vec<FactorTerm>)> {
    let Inputs::Sparse(encoder) = Inputs::named(encoder)? else { return Err(invalid("planes have no factors")) };
    let FactorIndex { of_input, of_factor } = FactorIndex::new(&encoder);
    let terms = of_input
        .into_iter()
        .enumerate()
        .flat_map(|(input, terms)| terms.into_iter().map(move |(factor, scale)| (input, factor, scale)));
    Ok((of_factor.len(), terms.collect()))
}

/// A program of features, checked and in the form that files store.
#[pyfunction]
pub fn features(text: &str) -> PyResult<String> {
    text.parse::<sparse::Features>().map(String::from).map_err(invalid)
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
