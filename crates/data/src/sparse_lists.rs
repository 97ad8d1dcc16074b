//! A batch in the form that the sparse learner is quickest on.
//!
//! Each table is indexed both ways. Lists by sample serve the forward pass. Lists by row turn the backward pass's
//! scatter into a gather, which threads can share by rows without reading each other's terms.

use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, MOVE_ROWS, MoveView, View, departures};
use lojfer_rules::{MAX_MOVES, Move};

use crate::sample::{has_policy_label, prefetched};
use crate::{Lists, Sample};

// What is reserved for each sample.
const RESERVED_INPUTS: usize = 48;
const RESERVED_TERMS: usize = 48;

/// A legal move of a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LabelledMove {
    /// Its probability in the policy target.
    pub label: f32,
    /// The index of its bias in the policy head.
    pub kind: u16,
    /// The index of its departure row among the sample's policy rows. Its arrival row has the move's own index.
    pub departure: u16,
}

/// One use of a policy row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PolicyTerm {
    /// The sample.
    pub sample: u32,
    /// The index among the items of [`SparseLists::policy_rows`].
    pub term: u32,
}

/// Samples encoded for the sparse network, without padding.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseLists {
    /// Each sample's win, draw and loss labels.
    pub values: Vec<[f32; 3]>,
    /// Each sample's active inputs.
    pub inputs: Lists<u16>,
    /// For each input, the samples in which it is active.
    pub samples_by_input: Lists<u32>,
    /// Each sample's legal moves; none for a sample with only a value label.
    pub moves: Lists<LabelledMove>,
    /// Each sample's policy rows: an arrival for each move, and then a departure for each piece that can move.
    pub policy_rows: Lists<u16>,
    /// For each policy row, its uses.
    pub terms_by_policy_row: Lists<PolicyTerm>,
    /// How many samples have policy labels.
    pub policy_samples: usize,
}

fn push_policy(
    sample: &Sample,
    view: &MoveView,
    legal: &[Move],
    moves: &mut Vec<LabelledMove>,
    policy_rows: &mut Vec<u16>,
) {
    let features: arrayvec::ArrayVec<_, MAX_MOVES> = legal.iter().map(|&mv| view.features(mv)).collect();
    let mut labels = [0.0; MAX_MOVES];
    sample.fill_policy(legal, &mut labels);
    policy_rows.extend(features.iter().map(|mv| mv.arrival));
    let mut departure_of = [0; 64];
    for ((origin, row), index) in departures(&features).zip(legal.len() as u16..) {
        departure_of[origin] = index;
        policy_rows.push(row);
    }
    let labelled = features.iter().zip(labels);
    moves.extend(labelled.map(|(mv, label)| LabelledMove {
        label,
        kind: mv.kind,
        departure: departure_of[mv.origin()],
    }));
}

impl SparseLists {
    /// Encodes `samples` on this thread. Only `policy_share` of them get their moves, which are most of the cost.
    pub fn new(samples: &[Sample], set: InputSet, policy_share: f64) -> Self {
        let policy_capacity = (samples.len() as f64 * policy_share) as usize * RESERVED_TERMS;
        let mut values = Vec::with_capacity(samples.len());
        let mut inputs = Lists::with_capacity(samples.len(), samples.len() * RESERVED_INPUTS);
        let mut moves = Lists::with_capacity(samples.len(), policy_capacity);
        let mut policy_rows = Lists::with_capacity(samples.len(), policy_capacity);
        let mut policy_samples = 0;
        let mut buffer = [0; MAX_ACTIVE];
        for (index, sample) in prefetched(samples).enumerate() {
            let position = sample.position();
            let view = View::new(&position, set);
            values.push(sample.value_row());
            inputs.items.extend_from_slice(view.inputs(&mut buffer));
            if has_policy_label(index, policy_share) {
                policy_samples += 1;
                let legal = position.legal_moves();
                push_policy(sample, &view.moves(), &legal, &mut moves.items, &mut policy_rows.items);
            }
            inputs.end_list();
            moves.end_list();
            policy_rows.end_list();
        }
        let samples_by_input = inputs.transposed(set.rows(), |sample, _| sample as u32);
        let term = |sample: usize, term: usize| PolicyTerm { sample: sample as u32, term: term as u32 };
        let terms_by_policy_row = policy_rows.transposed(MOVE_ROWS, term);
        Self { values, inputs, samples_by_input, moves, policy_rows, terms_by_policy_row, policy_samples }
    }
}
