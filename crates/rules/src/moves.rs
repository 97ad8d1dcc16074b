//! Moves, packed into 16 bits.

use crate::{Role, Square};

/// No position has more legal moves. A square is entered along at most 8 lines and 8 knight jumps, but the known
/// records are 218 for a reachable position and 271 for any, so this leaves a wide margin.
pub const MAX_MOVES: usize = 512;

/// The legal moves of a position, on the stack.
pub type MoveList = arrayvec::ArrayVec<Move, MAX_MOVES>;

pub(crate) const TO_SHIFT: u32 = 6;
const KIND_SHIFT: u32 = 12;
const KIND: u16 = 15 << KIND_SHIFT;
const EN_PASSANT: u16 = 1 << KIND_SHIFT;
const CASTLE: u16 = 2 << KIND_SHIFT;
const CASTLING_ROOK_CAPTURE: u16 = 3 << KIND_SHIFT;
/// The two bits below it give the role, from the knight on.
const PROMOTION: u16 = 4 << KIND_SHIFT;

/// A move. Castling goes from the king's square to its rook's, which is unambiguous in Chess960 too.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Move(u16);

impl Move {
    #[inline(always)]
    pub(crate) const fn plain(from: Square, to: Square) -> Self {
        Self((from.index() | to.index() << TO_SHIFT) as u16)
    }

    #[inline(always)]
    pub(crate) const fn en_passant(from: Square, to: Square) -> Self {
        Self(Self::plain(from, to).0 | EN_PASSANT)
    }

    #[inline(always)]
    pub(crate) const fn castle(king: Square, rook: Square) -> Self {
        Self(Self::plain(king, rook).0 | CASTLE)
    }

    #[inline(always)]
    pub(crate) const fn castling_rook_capture(king: Square, rook: Square) -> Self {
        Self(Self::plain(king, rook).0 | CASTLING_ROOK_CAPTURE)
    }

    #[inline(always)]
    pub(crate) const fn promoting(from: Square, to: Square, role: Role) -> Self {
        Self(Self::plain(from, to).0 | PROMOTION | (role as u16 - 1) << KIND_SHIFT)
    }

    /// The move's 16 bits: `from + 64 * to + 4096 * kind`, where the kind is 1 for en passant, 2 for castling, 3 for
    /// [a castling rook's capture](Self::is_castling_rook_capture), and 4 to 7 for promotion to knight, bishop, rook
    /// and queen. Moves are ordered by this number.
    #[inline(always)]
    pub const fn bits(self) -> u16 {
        self.0
    }

    /// The inverse of [`bits`](Self::bits).
    #[inline(always)]
    pub const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }

    /// Where the piece stands.
    #[inline(always)]
    pub const fn from(self) -> Square {
        Square::new(self.0 as u8)
    }

    /// Where it goes; for castling, the rook's square.
    #[inline(always)]
    pub const fn to(self) -> Square {
        Square::new((self.0 >> TO_SHIFT) as u8)
    }

    /// What a pawn becomes.
    #[inline(always)]
    pub const fn promotion(self) -> Option<Role> {
        if self.0 & PROMOTION == 0 { None } else { Some(Role::ALL[(self.0 >> KIND_SHIFT & 3) as usize + 1]) }
    }

    /// Whether this is of none of the kinds that [`bits`](Self::bits) numbers from 1.
    #[inline(always)]
    pub const fn is_plain(self) -> bool {
        self.0 & KIND == 0
    }

    /// Whether this is castling.
    #[inline(always)]
    pub const fn is_castle(self) -> bool {
        self.0 & KIND == CASTLE
    }

    /// Whether a king captures its own rook, which has the right to castle. Castling would have the same two squares.
    #[inline(always)]
    pub const fn is_castling_rook_capture(self) -> bool {
        self.0 & KIND == CASTLING_ROOK_CAPTURE
    }

    /// Whether this is a capture en passant.
    #[inline(always)]
    pub const fn is_en_passant(self) -> bool {
        self.0 & KIND == EN_PASSANT
    }

    /// Where the king and the rook stand after castling.
    #[inline(always)]
    pub(crate) const fn castling_targets(self) -> (Square, Square) {
        let is_kingside = self.to().file() > self.from().file();
        let (king_file, rook_file) = if is_kingside { (6, 5) } else { (2, 3) };
        let rank = self.from().rank();
        (Square::at(king_file, rank), Square::at(rook_file, rank))
    }
}
