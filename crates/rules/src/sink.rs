//! Where generated moves go. They come as sets of destinations, so that counting them needs no list.

use crate::moves::TO_SHIFT;
use crate::{Bitboard, Move, MoveList, Role, Square};

const PROMOTIONS: [Role; 4] = [Role::Queen, Role::Rook, Role::Bishop, Role::Knight];

pub(crate) trait Sink {
    fn piece(&mut self, from: Square, targets: Bitboard);
    /// Pawn moves that each add `step` to their square's index.
    fn pawns(&mut self, targets: Bitboard, step: i8);
    fn promotions(&mut self, targets: Bitboard, step: i8);
    fn single(&mut self, mv: Move);
}

/// Counts the moves.
#[derive(Default)]
pub(crate) struct Count {
    pub moves: usize,
}

impl Sink for Count {
    #[inline(always)]
    fn piece(&mut self, _: Square, targets: Bitboard) {
        self.moves += targets.len();
    }

    #[inline(always)]
    fn pawns(&mut self, targets: Bitboard, _: i8) {
        self.moves += targets.len();
    }

    #[inline(always)]
    fn promotions(&mut self, targets: Bitboard, _: i8) {
        self.moves += PROMOTIONS.len() * targets.len();
    }

    #[inline(always)]
    fn single(&mut self, _: Move) {
        self.moves += 1;
    }
}

/// Calls a function with each move.
pub(crate) struct Each<F>(pub F);

impl<F: FnMut(Move)> Sink for Each<F> {
    #[inline(always)]
    fn piece(&mut self, from: Square, targets: Bitboard) {
        for to in targets {
            self.0(Move::plain(from, to));
        }
    }

    #[inline(always)]
    fn pawns(&mut self, targets: Bitboard, step: i8) {
        for to in targets {
            self.0(Move::plain(to.offset(-step), to));
        }
    }

    #[inline(always)]
    fn promotions(&mut self, targets: Bitboard, step: i8) {
        for to in targets {
            for role in PROMOTIONS {
                self.0(Move::promoting(to.offset(-step), to, role));
            }
        }
    }

    #[inline(always)]
    fn single(&mut self, mv: Move) {
        self.0(mv);
    }
}

impl Sink for MoveList {
    #[inline(always)]
    fn piece(&mut self, from: Square, targets: Bitboard) {
        push_moves(self, targets, 1 << TO_SHIFT, from.index() as i16);
    }

    #[inline(always)]
    fn pawns(&mut self, targets: Bitboard, step: i8) {
        // A pawn's origin is its target less `step`, so the target counts in both fields of the move.
        push_moves(self, targets, (1 << TO_SHIFT) + 1, (-step).into());
    }

    #[inline(always)]
    fn promotions(&mut self, targets: Bitboard, step: i8) {
        Each(|mv| self.push(mv)).promotions(targets, step);
    }

    #[inline(always)]
    fn single(&mut self, mv: Move) {
        self.push(mv);
    }
}

/// Adds a move for each of `targets`, whose bits are `scale × target + offset`.
#[inline(always)]
fn push_moves(moves: &mut MoveList, targets: Bitboard, scale: i16, offset: i16) {
    // A loop would end in a mispredicted branch for nearly every piece.
    #[cfg(all(target_arch = "x86_64", target_feature = "avx512vbmi2"))]
    if targets.len() <= 16 && moves.remaining_capacity() >= 16 {
        use std::arch::x86_64::*;
        // A constant, since callers that are not optimised would count to 64 for every piece.
        const SQUARE_NUMBERS: [u8; 64] = {
            let mut numbers = [0; 64];
            let mut square = 0;
            while square < 64 {
                numbers[square] = square as u8;
                square += 1;
            }
            numbers
        };
        // SAFETY: the target has these instructions, a move is any 16 bits, and the list has room for the 16 written.
        unsafe {
            let squares = std::mem::transmute::<[u8; 64], __m512i>(SQUARE_NUMBERS);
            let packed = _mm256_cvtepu8_epi16(_mm512_castsi512_si128(_mm512_maskz_compress_epi8(targets.0, squares)));
            let bits =
                _mm256_add_epi16(_mm256_mullo_epi16(packed, _mm256_set1_epi16(scale)), _mm256_set1_epi16(offset));
            let count = moves.len();
            _mm256_storeu_si256(moves.as_mut_ptr().add(count).cast(), bits);
            return moves.set_len(count + targets.len());
        }
    }
    // Several at a time, of which the last may be nonsense, so that the loop's end is more often predicted.
    const AT_ONCE: usize = 4;
    let start = moves.len();
    let end = start + targets.len();
    assert!(end + AT_ONCE <= moves.capacity());
    let mut rest = targets.0;
    let mut next = start;
    loop {
        for _ in 0..AT_ONCE {
            let mv = Move::from_bits((scale * rest.trailing_zeros() as i16 + offset) as u16);
            // SAFETY: `next` stays below `end + AT_ONCE`, for which the list has room.
            unsafe { moves.as_mut_ptr().add(next).write(mv) };
            rest &= rest.wrapping_sub(1);
            next += 1;
        }
        if rest == 0 {
            // SAFETY: the moves up to `end` have been written.
            return unsafe { moves.set_len(end) };
        }
    }
}
