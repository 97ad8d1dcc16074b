//! Random keys whose exclusive-or is a position's hash.

use crate::{Bitboard, Color, Role, Square};

const CASTLING: usize = 12;
const EN_PASSANT: usize = 13;
pub(crate) const BLACK_TO_MOVE: u64 = mix(1 << 20);

static KEYS: [[u64; 64]; 14] = {
    let mut keys = [[0; 64]; 14];
    let mut index = 0;
    while index < 14 * 64 {
        keys[index / 64][index % 64] = mix(index as u64 + 1);
        index += 1;
    }
    keys
};

/// The SplitMix64 generator's output at step `index`.
const fn mix(index: u64) -> u64 {
    let mut bits = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[inline(always)]
pub(crate) fn piece(color: Color, role: Role, square: Square) -> u64 {
    KEYS[color as usize * 6 + role as usize][square.index()]
}

#[inline(always)]
pub(crate) fn castling(rooks: Bitboard) -> u64 {
    rooks.into_iter().fold(0, |hash, rook| hash ^ KEYS[CASTLING][rook.index()])
}

#[inline(always)]
pub(crate) fn en_passant(square: Square) -> u64 {
    KEYS[EN_PASSANT][square.index()]
}
