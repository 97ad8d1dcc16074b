//! A position's active inputs, each in a place that it keeps from one position to the next, so that the difference
//! between two positions is quick to find.

use lojfer_rules::Bitboard;

use super::MAX_ACTIVE;

/// The inputs that are active in a position.
#[derive(Clone, Debug)]
#[repr(C, align(32))]
pub struct Inputs {
    /// Each square's piece and each square's threat, and the summaries. Those that are always
    /// active come first, and then the passed pawns'.
    pub(super) places: [[u16; 64]; 3],
    pub(super) summary_count: usize,
}

pub(super) const PIECES: usize = 0;
pub(super) const THREATS: usize = 1;
pub(super) const SUMMARIES: usize = 2;

impl Default for Inputs {
    fn default() -> Self {
        Self::NONE
    }
}

impl Inputs {
    /// What an empty place holds. No input has this number, since a pawn never stands on the first rank.
    pub const EMPTY_PLACE: u16 = 0;
    /// Those of the empty board.
    pub const NONE: Self = Self { places: [[Self::EMPTY_PLACE; 64]; 3], summary_count: 0 };

    /// An input in each place, or [`EMPTY_PLACE`](Self::EMPTY_PLACE).
    #[inline(always)]
    pub fn places(&self) -> &[[u16; 64]] {
        &self.places
    }

    /// Writes them all to the start of `buffer`, given the squares that have a piece and a threat.
    #[inline(always)]
    pub(super) fn list<'b>(&self, pieces: Bitboard, threats: Bitboard, buffer: &'b mut [u16; MAX_ACTIVE]) -> &'b [u16] {
        let mut count = 0;
        let mut push = |input| {
            buffer[count % MAX_ACTIVE] = input;
            count += 1;
        };
        for square in pieces {
            push(self.places[PIECES][square.index()]);
        }
        for &input in &self.places[SUMMARIES][..self.summary_count] {
            push(input);
        }
        for square in threats {
            push(self.places[THREATS][square.index()]);
        }
        &buffer[..count]
    }
}
