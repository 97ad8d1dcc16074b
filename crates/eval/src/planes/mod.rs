//! The encoders of deep networks: a position as planes of 64 squares, and a move as one of [`MOVE_OUTPUTS`].
//!
//! Planes travel packed, a bit for each square, and a plane that is the same on every square as a single number.
//! The device expands them.

mod alphazero;
mod compact;
mod moves;

pub use alphazero::AlphaZero;
pub use compact::Compact;
use lojfer_rules::{Bitboard, Color, Move, Position};
pub use moves::{MOVE_OUTPUTS, MoveOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Frame;

/// Turns positions into a deep network's inputs. Search and trainer both go through it.
pub trait Encoder: Send + Sync {
    /// The name by which network files ask for it. Any change to the encoding needs a new one.
    fn name(&self) -> &'static str;

    /// How many earlier positions it reads.
    fn history(&self) -> usize;

    /// How many planes of bits it gives, and how many constant planes after them.
    fn planes(&self) -> (usize, usize);

    /// How the board is turned for this position's mover.
    fn orientation(&self, position: &Position) -> Orientation;

    /// Appends the planes of `frames`, the position and then its history.
    fn encode(&self, frames: &[Frame], bits: &mut Vec<u64>, constants: &mut Vec<f32>);
}

/// A built-in [`Encoder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Encoding {
    Compact,
    AlphaZero,
}

impl Encoding {
    /// The encoder.
    pub fn encoder(self) -> &'static dyn Encoder {
        match self {
            Self::Compact => &Compact,
            Self::AlphaZero => &AlphaZero,
        }
    }
}

/// The board turned so that the mover plays upwards, and perhaps mirrored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orientation {
    /// Turns a square's index by exclusive-or.
    flip: usize,
}

impl Orientation {
    /// The view of `mover`, with the files reversed if `mirrored`.
    #[inline]
    pub fn new(mover: Color, mirrored: bool) -> Self {
        Self { flip: 56 * usize::from(mover == Color::Black) + 7 * usize::from(mirrored) }
    }

    /// A set of squares in this view.
    #[inline]
    pub fn plane(self, squares: Bitboard) -> u64 {
        match self.flip {
            0 => squares.0,
            7 => squares.0.reverse_bits().swap_bytes(),
            56 => squares.0.swap_bytes(),
            _ => squares.0.reverse_bits(),
        }
    }

    /// The output, below [`MOVE_OUTPUTS`], for either side's move in this view.
    #[inline]
    pub fn output(self, mv: Move) -> u16 {
        moves::output(mv.from().index() ^ self.flip, mv.to().index() ^ self.flip, mv.promotion())
    }
}

/// Encoded positions with their legal moves, as they go to a device.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Packed {
    /// The planes of bits, position after position.
    pub bits: Vec<u64>,
    /// The constant planes, likewise.
    pub constants: Vec<f32>,
    /// The outputs of the legal moves, likewise.
    pub moves: Vec<u16>,
    /// How many of those each position has.
    pub move_counts: Vec<usize>,
}

impl Packed {
    /// Adds a position, given with its history, and its legal moves.
    #[inline]
    pub fn push(&mut self, encoder: &dyn Encoder, frames: &[Frame], moves: &[Move]) {
        let orientation = encoder.orientation(&frames[0].position);
        encoder.encode(frames, &mut self.bits, &mut self.constants);
        self.moves.extend(moves.iter().map(|&mv| orientation.output(mv)));
        self.move_counts.push(moves.len());
    }

    /// Writes the planes as numbers, in the order position, plane, rank, file.
    ///
    /// # Panics
    /// If `planes` has not 64 numbers for each plane of each position.
    pub fn expand(&self, encoder: &dyn Encoder, planes: &mut [f32]) {
        let ((bit_planes, constant_planes), planes) = (encoder.planes(), planes.as_chunks_mut::<64>().0);
        assert_eq!(planes.len(), self.bits.len() + self.constants.len());
        let positions = self.bits.chunks(bit_planes).zip(self.constants.chunks(constant_planes));
        for (planes, (bits, constants)) in planes.chunks_mut(bit_planes + constant_planes).zip(positions) {
            for (plane, bits) in planes.iter_mut().zip(bits) {
                for (rank, byte) in plane.as_chunks_mut::<8>().0.iter_mut().zip(bits.to_le_bytes()) {
                    *rank = std::array::from_fn(|file| if u32::from(byte) & 1 << file != 0 { 1.0 } else { 0.0 });
                }
            }
            planes[bit_planes..].iter_mut().zip(constants).for_each(|(plane, &value)| plane.fill(value));
        }
    }

    /// Removes every position.
    pub fn clear(&mut self) {
        self.bits.clear();
        self.constants.clear();
        self.moves.clear();
        self.move_counts.clear();
    }
}

/// The fifty-move clock, from 0 to 1.
fn no_progress(position: &Position) -> f32 {
    f32::from(position.halfmove_clock().min(100)) / 100.0
}
