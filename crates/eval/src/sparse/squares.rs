//! Several facts about every square, worked out side by side.

use bytemuck::cast;
use lojfer_rules::{Bitboard, Position, Square};
use wide::{u8x16, u64x4};

/// What [`roles`] gives for an empty square.
pub(super) const NO_ROLE: u8 = 6;

/// For each square, the number whose binary digits, lowest first, say which of `sets` hold it.
#[inline(always)]
pub(super) fn by_square(sets: [Bitboard; 8]) -> [u8; 64] {
    // Three perfect shuffles give each rank a word, with a byte for each set.
    let mut bytes: [u8x16; 4] = cast(sets.map(|set| set.0.to_le_bytes()));
    for _ in 0..3 {
        let [a, b, c, d] = bytes;
        bytes = [u8x16::unpack_low(a, c), u8x16::unpack_high(a, c), u8x16::unpack_low(b, d), u8x16::unpack_high(b, d)];
    }
    // Each word is then transposed as a matrix of bits, by swapping blocks of 1, 2 and 4 across its diagonal.
    let mut ranks: [u64x4; 2] = cast(bytes);
    for ranks in &mut ranks {
        for (distance, blocks) in [(7_u32, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0xf0f0_f0f0)] {
            let swapped = (*ranks ^ (*ranks >> distance)) & u64x4::splat(blocks);
            *ranks ^= swapped ^ (swapped << distance);
        }
    }
    cast(ranks)
}

/// For each square, the number of its piece's role.
#[inline(always)]
pub(super) fn roles(position: &Position) -> [u8; 64] {
    let mut numbers = [NO_ROLE; 64];
    for (number, index) in numbers.iter_mut().zip(0..64) {
        *number = position.role_number(Square::new(index)) as u8;
    }
    numbers
}
