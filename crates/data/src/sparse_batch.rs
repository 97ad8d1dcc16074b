use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, MoveFeatures, View};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::Sample;
use crate::sample::{prefetched, value_labels};

/// Rows of moves are padded to a multiple of this, so that libtorch sees few shapes.
pub(crate) const MOVE_PADDING: usize = 16;

/// The samples that one thread encodes at a time.
const PART: usize = 64;
const USUAL_MOVES: usize = 40;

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

/// Fills in `inputs` and `counts`, and returns the features and labels of all the samples' moves, end to end.
fn encode(
    samples: &[Sample],
    set: InputSet,
    inputs: &mut [[u16; MAX_ACTIVE]],
    counts: &mut [(usize, usize)],
) -> (Vec<MoveFeatures>, Vec<f32>) {
    let room = samples.len() * USUAL_MOVES;
    let (mut features, mut labels) = (Vec::with_capacity(room), Vec::with_capacity(room));
    for ((sample, inputs), count) in prefetched(samples).zip(inputs).zip(counts) {
        let position = sample.position();
        let (view, legal) = (View::new(&position, set), position.legal_moves());
        *count = (view.inputs(inputs).len(), legal.len());
        let (view, first) = (view.moves(), labels.len());
        features.extend(legal.iter().map(|&mv| view.features(mv)));
        labels.resize(features.len(), 0.0);
        sample.fill_policy(&legal, &mut labels[first..]);
    }
    (features, labels)
}

impl SparseBatch {
    /// Encodes `samples`, on the threads of the current rayon pool.
    pub fn new(samples: &[Sample], set: InputSet) -> Self {
        let (mut inputs, mut counts) = (vec![[0; MAX_ACTIVE]; samples.len()], vec![(0, 0); samples.len()]);
        let parts = (samples.par_chunks(PART), inputs.par_chunks_mut(PART), counts.par_chunks_mut(PART));
        let parts: Vec<_> =
            parts.into_par_iter().map(|(samples, inputs, counts)| encode(samples, set, inputs, counts)).collect();

        let width = counts.iter().map(|count| count.1).max().unwrap_or(1).next_multiple_of(MOVE_PADDING);
        let mut moves = vec![MoveFeatures::default(); samples.len() * width];
        let mut policy = vec![0.0; samples.len() * width];
        let mut rows = moves.chunks_mut(width).zip(policy.chunks_mut(width));
        for ((features, labels), counts) in parts.iter().zip(counts.chunks(PART)) {
            let mut first = 0;
            for (&(_, count), (moves, policy)) in counts.iter().zip(&mut rows) {
                moves[..count].copy_from_slice(&features[first..][..count]);
                policy[..count].copy_from_slice(&labels[first..][..count]);
                first += count;
            }
        }
        let shape = (samples.len(), width);
        Self {
            inputs: inputs.into(),
            moves: Array2::from_shape_vec(shape, moves).expect("it was made to this shape"),
            counts: counts.into(),
            policy: Array2::from_shape_vec(shape, policy).expect("it was made to this shape"),
            value: value_labels(samples),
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
