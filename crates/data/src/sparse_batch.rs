//! A batch for the sparse network as padded arrays.

use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, MoveFeatures, View};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::Sample;
use crate::sample::{MOVE_PADDING, TYPICAL_MOVES, prefetched, value_labels};

/// The samples that one thread encodes at a time.
const CHUNK_SAMPLES: usize = 64;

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
    let capacity = samples.len() * TYPICAL_MOVES;
    let mut features = Vec::with_capacity(capacity);
    let mut labels = Vec::with_capacity(capacity);
    for ((sample, inputs), count) in prefetched(samples).zip(inputs).zip(counts) {
        let position = sample.position();
        let view = View::new(&position, set);
        let legal = position.legal_moves();
        *count = (view.inputs(inputs).len(), legal.len());
        let move_view = view.moves();
        features.extend(legal.iter().map(|&mv| move_view.features(mv)));
        sample.push_policy(&legal, &mut labels);
    }
    (features, labels)
}

impl SparseBatch {
    /// Encodes `samples`, on the threads of the current rayon pool.
    pub fn new(samples: &[Sample], set: InputSet) -> Self {
        let mut inputs = vec![[0; MAX_ACTIVE]; samples.len()];
        let mut counts = vec![(0, 0); samples.len()];
        let chunks = (
            samples.par_chunks(CHUNK_SAMPLES),
            inputs.par_chunks_mut(CHUNK_SAMPLES),
            counts.par_chunks_mut(CHUNK_SAMPLES),
        );
        let encoded: Vec<_> =
            chunks.into_par_iter().map(|(samples, inputs, counts)| encode(samples, set, inputs, counts)).collect();

        let most_moves = counts.iter().map(|&(_, moves)| moves).max().unwrap_or(1);
        let width = most_moves.next_multiple_of(MOVE_PADDING);
        let mut moves = vec![MoveFeatures::default(); samples.len() * width];
        let mut policy = vec![0.0; samples.len() * width];
        let mut rows = moves.chunks_mut(width).zip(policy.chunks_mut(width));
        for ((features, labels), counts) in encoded.iter().zip(counts.chunks(CHUNK_SAMPLES)) {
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
        let (count, _) = self.counts[row];
        &self.inputs[row][..count]
    }

    /// One row's moves.
    #[inline]
    pub fn moves_of(&self, row: usize) -> &[MoveFeatures] {
        let (_, count) = self.counts[row];
        &self.moves.row(row).to_slice().expect("rows are contiguous")[..count]
    }
}
