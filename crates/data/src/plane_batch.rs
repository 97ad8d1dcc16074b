//! A batch for a deep network: input planes, and padded move labels.

use lojfer_eval::Frame;
use lojfer_eval::planes::{Encoder, Orientation};
use lojfer_rules::Position;
use ndarray::Array2;

use crate::sample::prefetched;
use crate::{Lists, Sample};

/// Padded rows of moves are a multiple of this wide, so that libtorch sees few shapes.
const MOVE_PADDING: usize = 16;
/// The legal moves of a typical position, for reserving memory.
const TYPICAL_MOVES: usize = 40;
/// One position in this many is shown without its history, as a bare FEN is in play.
const HISTORY_DROPOUT_PERIOD: u64 = 8;

/// The legal moves of some positions and a label for each, a row a position.
#[derive(Clone, Debug, PartialEq)]
pub struct MoveLabels {
    /// The moves' outputs, padded with -1.
    pub outputs: Array2<i16>,
    /// Their probabilities. A row without a label is all zeros.
    pub labels: Array2<f32>,
}

/// Samples encoded for a deep network, a row each.
#[derive(Clone, Debug, PartialEq)]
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
    pub plies_left: Vec<f32>,
    /// The further labels that a Python target gave, row after row.
    pub extras: Vec<f32>,
}

/// Move labels before they are padded.
struct MoveLists {
    outputs: Lists<i16>,
    labels: Vec<f32>,
}

impl MoveLists {
    fn new(rows: usize) -> Self {
        Self {
            outputs: Lists::with_capacity(rows, rows * TYPICAL_MOVES),
            labels: Vec::with_capacity(rows * TYPICAL_MOVES),
        }
    }

    #[inline]
    fn push(&mut self, sample: &Sample, position: &Position, view: Orientation) {
        let legal = position.legal_moves();
        self.outputs.items.extend(legal.iter().map(|&mv| view.output(mv) as i16));
        self.outputs.end_list();
        sample.push_policy(&legal, &mut self.labels);
    }

    fn padded(&self) -> MoveLabels {
        let width = self.outputs.longest().max(1).next_multiple_of(MOVE_PADDING);
        MoveLabels { outputs: self.rows(&self.outputs.items, width, -1), labels: self.rows(&self.labels, width, 0.0) }
    }

    fn rows<T: Copy>(&self, items: &[T], width: usize, padding: T) -> Array2<T> {
        let rows = self.outputs.count();
        let mut cells = vec![padding; rows * width];
        for (row, cells) in cells.chunks_mut(width).enumerate() {
            let list = &items[self.outputs.span(row..row + 1)];
            cells[..list.len()].copy_from_slice(list);
        }
        Array2::from_shape_vec((rows, width), cells).expect("it was made to this shape")
    }
}

impl PlaneBatch {
    /// Encodes `samples` on this thread.
    pub fn new(samples: &[Sample], encoder: &dyn Encoder) -> Self {
        let (bit_planes, constant_planes) = encoder.planes();
        let mut bits = Vec::with_capacity(samples.len() * bit_planes);
        let mut constants = Vec::with_capacity(samples.len() * constant_planes);
        let mut policy = MoveLists::new(samples.len());
        let mut reply = MoveLists::new(samples.len());
        let mut frames = Vec::new();
        for sample in prefetched(samples) {
            let position = sample.position();
            let phase = sample.record().number.wrapping_add(sample.index() as u64) % HISTORY_DROPOUT_PERIOD;
            let drops_history = phase == HISTORY_DROPOUT_PERIOD - 1;
            let history = encoder.history();
            frames.clear();
            if history == 0 || drops_history {
                frames.extend(Frame::of(&[position], history));
            } else {
                frames.extend(Frame::of(&sample.line(history), history));
            }
            encoder.encode(&frames, &mut bits, &mut constants);
            let view = encoder.orientation(&position);
            policy.push(sample, &position, view);
            match sample.next() {
                Some(next) => reply.push(&next, &position.after(sample.played()), view),
                None => reply.outputs.end_list(),
            }
        }
        Self {
            bits,
            constants,
            policy: policy.padded(),
            reply: reply.padded(),
            value: samples.iter().map(Sample::value_row).collect::<Vec<_>>().into(),
            plies_left: samples.iter().map(Sample::plies_left).collect(),
            extras: samples.iter().flat_map(Sample::extras).copied().collect(),
        }
    }
}
