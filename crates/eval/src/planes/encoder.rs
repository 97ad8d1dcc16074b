//! The contract of a plane encoder, and the mover's view of the board that encoders share.

use lojfer_rules::{Bitboard, Color, Move, Position};

use super::moves;
use crate::Frame;

/// By exclusive-or with a square's index, these reverse the order of the ranks and of the files.
const FLIP_RANKS: usize = 56;
const FLIP_FILES: usize = 7;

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

/// The board turned so that the mover plays upwards, and perhaps mirrored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orientation {
    /// Turns a square's index by exclusive-or.
    pub(crate) flip: usize,
}

impl Orientation {
    /// The view of `mover`, with the files reversed if `mirrored`.
    #[inline]
    pub fn new(mover: Color, mirrored: bool) -> Self {
        Self { flip: FLIP_RANKS * usize::from(mover == Color::Black) + FLIP_FILES * usize::from(mirrored) }
    }

    /// A set of squares in this view.
    #[inline]
    pub fn plane(self, squares: Bitboard) -> u64 {
        match self.flip {
            0 => squares.0,
            FLIP_FILES => squares.0.reverse_bits().swap_bytes(),
            FLIP_RANKS => squares.0.swap_bytes(),
            _ => squares.0.reverse_bits(),
        }
    }

    /// The output, below [`MOVE_OUTPUTS`](super::MOVE_OUTPUTS), for either side's move in this view.
    #[inline]
    pub fn output(self, mv: Move) -> u16 {
        moves::output(mv.from().index() ^ self.flip, mv.to().index() ^ self.flip, mv.promotion())
    }
}

/// The fifty-move clock, from 0 to 1.
pub(super) fn no_progress(position: &Position) -> f32 {
    f32::from(position.halfmove_clock().min(100)) / 100.0
}
