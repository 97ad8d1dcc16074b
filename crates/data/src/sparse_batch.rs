//! A batch for the sparse network: indices and labels, without padding.

use lojfer_eval::sparse::{EncoderScratch, MOVE_ROWS, MoveView, SparseEncoder, departures};
use lojfer_rules::{MAX_MOVES, Move};

use crate::sample::{has_policy_label, prefetched};
use crate::{Lists, Sample};

/// More inputs, and more policy rows, than the mean sample has.
const RESERVED_ITEMS: usize = 48;

/// Samples encoded for the sparse network.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseBatch {
    /// The inputs that it was encoded for.
    pub encoder: SparseEncoder,
    /// Each sample's win, draw and loss labels, times its weight. The weights' mean is 1.
    pub values: Vec<[f32; 3]>,
    /// Each sample's active inputs.
    pub inputs: Lists<u16>,
    /// Each sample's policy rows: an arrival for each move, and then a departure for each piece that can move.
    pub policy_rows: Lists<u16>,
    /// For each legal move, the index of its departure among the sample's policy rows, and its kind. A sample with only
    /// a value label has none.
    pub moves: Lists<[u16; 2]>,
    /// The policy label of each of those moves.
    pub labels: Vec<f32>,
    /// How many samples have policy labels.
    pub policy_samples: usize,
    /// The plies until each sample's game ended, or -1 if it was not played to its end.
    pub plies_left: Vec<f32>,
    /// The further labels that a Python target gave, row after row.
    pub extras: Vec<f32>,
}

/// A batch's uses of each row of the two tables. They turn the backward pass's scatter into a gather, which threads can
/// share by rows.
#[derive(Clone, Debug, PartialEq)]
pub struct RowUses {
    /// For each input, the samples in which it is active.
    pub inputs: Lists<u32>,
    /// For each policy row, the samples that read it, each with the index among the items of `policy_rows`.
    pub policy_rows: Lists<(u32, u32)>,
}

impl SparseBatch {
    /// Encodes `samples` on this thread. Only `policy_share` of them get their moves, which are most of the cost.
    /// A position is tactical if it is in check, or its move captures or promotes.
    pub fn new(samples: &[Sample], encoder: &SparseEncoder, policy_share: f64, tactical_weight: f32) -> Self {
        let policy_capacity = (samples.len() as f64 * policy_share) as usize * RESERVED_ITEMS;
        let mut batch = Self {
            encoder: encoder.clone(),
            values: Vec::with_capacity(samples.len()),
            inputs: Lists::with_capacity(samples.len(), samples.len() * RESERVED_ITEMS),
            policy_rows: Lists::with_capacity(samples.len(), policy_capacity),
            moves: Lists::with_capacity(samples.len(), policy_capacity),
            labels: Vec::with_capacity(policy_capacity),
            policy_samples: 0,
            plies_left: Vec::with_capacity(samples.len()),
            extras: Vec::new(),
        };
        let mut scratch = EncoderScratch::default();
        let mut total_weight = 0.0;
        for (index, sample) in prefetched(samples).enumerate() {
            let position = sample.position();
            let view = encoder.push_inputs(&position, &mut scratch, &mut batch.inputs.items);
            let is_tactical = !position.is_quiet(sample.played()) || position.is_check();
            let weight = if is_tactical { tactical_weight } else { 1.0 };
            total_weight += f64::from(weight);
            batch.values.push(sample.value_row().map(|chance| chance * weight));
            batch.plies_left.push(sample.plies_left());
            batch.extras.extend_from_slice(sample.extras());
            if has_policy_label(index, policy_share) {
                let legal = position.legal_moves();
                batch.push_moves(&view.moves(), &legal);
                sample.push_policy(&legal, &mut batch.labels);
                batch.policy_samples += 1;
            }
            batch.inputs.end_list();
            batch.policy_rows.end_list();
            batch.moves.end_list();
        }
        let mean_weight = (total_weight / samples.len() as f64) as f32;
        for label in batch.values.as_flattened_mut() {
            *label /= mean_weight;
        }
        batch
    }

    fn push_moves(&mut self, view: &MoveView, legal: &[Move]) {
        let features: arrayvec::ArrayVec<_, MAX_MOVES> = legal.iter().map(|&mv| view.features(mv)).collect();
        self.policy_rows.items.extend(features.iter().map(|mv| mv.arrival));
        let mut departure_of = [0; 64];
        for ((origin, row), index) in departures(&features).zip(legal.len() as u16..) {
            departure_of[origin] = index;
            self.policy_rows.items.push(row);
        }
        self.moves.items.extend(features.iter().map(|mv| [departure_of[mv.origin()], mv.kind]));
    }

    /// The inverted index of its inputs and policy rows.
    pub fn row_uses(&self) -> RowUses {
        RowUses {
            inputs: self.inputs.transposed(self.encoder.rows(), |sample, _| sample as u32),
            policy_rows: self.policy_rows.transposed(MOVE_ROWS, |sample, term| (sample as u32, term as u32)),
        }
    }
}
