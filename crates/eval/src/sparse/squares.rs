//! Several facts about every square, worked out side by side.

use lojfer_rules::{Bitboard, Square};

/// For each square, the number whose binary digits, lowest first, say which of `sets` hold it. The squares are in the
/// order of [`slot`], in which this is a few shifts of whole vectors.
#[inline(always)]
pub(super) fn by_square<const N: usize>(sets: [Bitboard; N]) -> [u8; 64] {
    let mut files = [0_u64; 8];
    for (digit, set) in sets.iter().enumerate() {
        for (file, ranks) in files.iter_mut().enumerate() {
            *ranks |= (set.0 >> file & Bitboard::file(0).0) << digit;
        }
    }
    let mut numbers = [0; 64];
    for (numbers, ranks) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(files) {
        *numbers = ranks.to_le_bytes();
    }
    numbers
}

/// A square's index, counted file by file.
#[inline(always)]
pub(super) fn slot(square: Square) -> usize {
    transposed(square.index())
}

/// Swaps rank and file, which turns an index into a slot and back.
#[inline(always)]
pub(super) const fn transposed(index: usize) -> usize {
    // The product holds the index twice, side by side, so this rotates its six bits by three.
    (index * 65) >> 3 & 63
}
