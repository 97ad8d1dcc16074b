//! The encoders of deep networks: a position as planes of 64 squares, and a move as one of [`MOVE_OUTPUTS`].
//!
//! Planes travel packed, a bit for each square, and a plane that is the same on every square as a single number.
//! The device expands them.

mod built_in;
mod moves;
mod packed;

pub use built_in::{AlphaZero, Compact};
use lojfer_rules::{Bitboard, Color, Move, Position};
pub use moves::{MOVE_OUTPUTS, MoveOutput};
pub use packed::Packed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Frame;

/// By exclusive-or with a square's index, these reverse the order of the ranks and of the files.
const FLIP_RANKS: usize = 56;
const FLIP_FILES: usize = 7;
/// And this takes a square of a back rank two ranks inwards.
const TWO_RANKS: usize = 16;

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

    /// The view of the position's mover. Where both sides play up the board, it is not turned.
    #[inline]
    pub fn of(position: &Position, mirrored: bool) -> Self {
        Self::new(if position.rules().has_opposite_directions() { position.turn() } else { Color::White }, mirrored)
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

    /// The output, below [`MOVE_OUTPUTS`], for either side's move in this view.
    #[inline]
    pub fn output(self, mv: Move) -> u16 {
        let [from, to] = [mv.from(), mv.to()].map(|square| square.index() ^ self.flip);
        // Castling has that output, so this takes the jump to the rook's file, which no king makes.
        let to = if mv.is_castling_rook_capture() { to ^ TWO_RANKS } else { to };
        moves::output(from, to, mv.promotion())
    }
}

/// A built-in [`Encoder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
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
