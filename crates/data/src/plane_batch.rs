use lojfer_eval::Frame;
use lojfer_eval::planes::{Encoder, Orientation};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::sparse_batch::MOVE_PADDING;
use crate::{End, Sample};

/// One position in this many is shown without its history, as a bare FEN is in play.
const BARE_ONE_IN: u64 = 8;

/// The legal moves of some positions and a label for each, a row a position.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoveLabels {
    /// The moves' outputs, padded with -1.
    pub outputs: Array2<i16>,
    /// Their probabilities. A row without a label is all zeros.
    pub labels: Array2<f32>,
}

/// Samples encoded for a deep network, a row each.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlaneBatch {
    /// The planes of bits, row after row.
    pub bits: Vec<u64>,
    /// The constant planes, likewise.
    pub constants: Vec<f32>,
    /// The mover's policy.
    pub policy: MoveLabels,
    /// The opponent's policy at the next position, in the mover's view of the board.
    pub reply: MoveLabels,
    /// The win, draw and loss labels.
    pub value: Array2<f32>,
    /// The plies until the game ended, or -1 if it was not played to its end.
    pub plies_left: Array1<f32>,
}

type Row = (Vec<i16>, Vec<f32>);

fn moves_row(sample: &Sample, view: Orientation) -> Row {
    let legal = sample.position().legal_moves();
    let mut labels = vec![0.0; legal.len()];
    sample.fill_policy(&legal, &mut labels);
    (legal.iter().map(|&mv| view.output(mv) as i16).collect(), labels)
}

impl MoveLabels {
    fn new(rows: &[Row]) -> Self {
        let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0).max(1).next_multiple_of(MOVE_PADDING);
        Self {
            outputs: Array2::from_shape_fn((rows.len(), width), |(row, slot)| {
                rows[row].0.get(slot).copied().unwrap_or(-1)
            }),
            labels: Array2::from_shape_fn((rows.len(), width), |(row, slot)| {
                rows[row].1.get(slot).copied().unwrap_or(0.0)
            }),
        }
    }
}

impl PlaneBatch {
    /// Encodes `samples`, on the threads of the current rayon pool.
    pub fn new(samples: &[Sample], encoder: &dyn Encoder) -> Self {
        let encode = |sample: &Sample| {
            let is_bare = sample.record().number.wrapping_add(sample.index() as u64) % BARE_ONE_IN == BARE_ONE_IN - 1;
            let line = if is_bare || encoder.history() == 0 {
                vec![sample.position()]
            } else {
                sample.line(encoder.history())
            };
            let frames: Vec<_> = Frame::of(&line, encoder.history()).collect();
            let (mut bits, mut constants, view) = (Vec::new(), Vec::new(), encoder.orientation(&frames[0].position));
            encoder.encode(&frames, &mut bits, &mut constants);
            (
                (bits, constants),
                (moves_row(sample, view), sample.next().map(|next| moves_row(&next, view)).unwrap_or_default()),
            )
        };
        let ((bits, constants), (policy, reply)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            samples.par_iter().map(encode).collect();
        let plies_left = |sample: &Sample| match sample.record().end {
            // These stop a game at a moment that the position does not decide.
            End::PlyLimit | End::Resignation | End::Agreement => -1.0,
            _ => (sample.record().positions() - sample.index()) as f32,
        };
        Self {
            bits: bits.concat(),
            constants: constants.concat(),
            policy: MoveLabels::new(&policy),
            reply: MoveLabels::new(&reply),
            value: crate::sample::value_labels(samples),
            plies_left: samples.iter().map(plies_left).collect(),
        }
    }
}
