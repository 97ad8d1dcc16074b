use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, MoveFeatures, View};
use lojfer_rules::Position;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::Sample;

/// Rows of moves are padded to a multiple of this, so that libtorch sees few shapes.
pub(crate) const MOVE_PADDING: usize = 16;

/// Samples encoded for the sparse network, a row each. Rows are padded with zeros beyond their counts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparseBatch {
    /// The active inputs.
    pub inputs: Array1<[u16; MAX_ACTIVE]>,
    /// The legal moves' features.
    pub moves: Array2<MoveFeatures>,
    /// How many inputs and how many moves each row has.
    pub counts: Array1<(usize, usize)>,
    /// The policy label of each move.
    pub policy: Array2<f32>,
    /// The win, draw and loss labels.
    pub value: Array2<f32>,
}

impl SparseBatch {
    /// Encodes `samples`, on the threads of the current rayon pool.
    pub fn new(samples: &[Sample], set: InputSet) -> Self {
        let positions: Vec<Position> = samples.par_iter().map(Sample::position).collect();
        let mut counts: Vec<_> = positions.par_iter().map(|p| (0, p.perft(1) as usize)).collect();
        let width = counts.iter().map(|count| count.1).max().unwrap_or(1).next_multiple_of(MOVE_PADDING);
        let mut inputs = vec![[0; MAX_ACTIVE]; samples.len()];
        let mut moves = vec![MoveFeatures::default(); samples.len() * width];
        let mut policy = vec![0.0; samples.len() * width];
        (samples, &positions, &mut inputs, &mut counts, moves.par_chunks_mut(width), policy.par_chunks_mut(width))
            .into_par_iter()
            .for_each(|(sample, position, inputs, count, moves, policy)| {
                let (view, legal) = (View::new(position, set), position.legal_moves());
                count.0 = view.inputs(inputs).len();
                moves.iter_mut().zip(view.moves(&legal)).for_each(|(slot, features)| *slot = features);
                sample.fill_policy(&legal, policy);
            });
        let shape = (samples.len(), width);
        Self {
            inputs: inputs.into(),
            moves: Array2::from_shape_vec(shape, moves).expect("it was made to this shape"),
            counts: counts.into(),
            policy: Array2::from_shape_vec(shape, policy).expect("it was made to this shape"),
            value: crate::window::value_labels(samples),
        }
    }

    /// One row's active inputs.
    #[inline]
    pub fn inputs_of(&self, row: usize) -> &[u16] {
        &self.inputs[row][..self.counts[row].0]
    }

    /// One row's moves.
    #[inline]
    pub fn moves_of(&self, row: usize) -> &[MoveFeatures] {
        &self.moves.row(row).to_slice().expect("rows are contiguous")[..self.counts[row].1]
    }
}
