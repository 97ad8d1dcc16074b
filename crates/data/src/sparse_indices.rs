//! A batch for the sparse network in the form that travels to a device: indices and labels, without padding.

use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, View};

use crate::sample::{has_policy_label, prefetched};
use crate::{Lists, Sample};

/// More inputs, and more moves, than the mean sample has.
const RESERVED_ITEMS: usize = 48;

/// Samples encoded for the sparse network.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseIndices {
    /// Each sample's win, draw and loss labels.
    pub values: Vec<[f32; 3]>,
    /// Each sample's active inputs.
    pub inputs: Lists<u16>,
    /// The arrival row, departure row and kind of each legal move; none for a sample with only a value label.
    pub moves: Lists<[u16; 3]>,
    /// The policy label of each of those moves.
    pub labels: Vec<f32>,
    /// How many samples have policy labels.
    pub policy_samples: usize,
}

impl SparseIndices {
    /// Encodes `samples` on this thread. Only `policy_share` of them get their moves.
    pub fn new(samples: &[Sample], set: InputSet, policy_share: f64) -> Self {
        let capacity = samples.len() * RESERVED_ITEMS;
        let mut batch = Self {
            values: Vec::with_capacity(samples.len()),
            inputs: Lists::with_capacity(samples.len(), capacity),
            moves: Lists::with_capacity(samples.len(), capacity),
            labels: Vec::with_capacity(capacity),
            policy_samples: 0,
        };
        let mut buffer = [0; MAX_ACTIVE];
        for sample in prefetched(samples) {
            let position = sample.position();
            let view = View::new(&position, set);
            batch.inputs.items.extend_from_slice(view.inputs(&mut buffer));
            if has_policy_label(batch.values.len(), policy_share) {
                let legal = position.legal_moves();
                let view = view.moves();
                let features = legal.iter().map(|&mv| view.features(mv));
                batch.moves.items.extend(features.map(|mv| [mv.arrival, mv.departure, mv.kind]));
                sample.push_policy(&legal, &mut batch.labels);
                batch.policy_samples += 1;
            }
            batch.values.push(sample.value_row());
            batch.inputs.end_list();
            batch.moves.end_list();
        }
        batch
    }
}
