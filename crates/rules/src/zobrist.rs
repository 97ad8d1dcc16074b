//! Random keys whose exclusive-or is a position's hash.

use crate::{Bitboard, Color, Role, Rules, Square};

/// The rows before it are those of the twelve pieces.
const CASTLING_ROW: usize = 12;
const EN_PASSANT_ROW: usize = 13;
const COUNTERS_ROW: usize = 14;
const ROWS: usize = 15;
pub(crate) const BLACK_TO_MOVE: u64 = split_mix(1 << 20);

static KEYS: [[u64; 64]; ROWS] = {
    let mut keys = [[0; 64]; ROWS];
    let mut index = 0;
    while index < ROWS * 64 {
        keys[index / 64][index % 64] = split_mix(index as u64 + 1);
        index += 1;
    }
    keys
};

/// The SplitMix64 generator's output at step `index`.
const fn split_mix(index: u64) -> u64 {
    let mut bits = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[inline(always)]
pub(crate) fn piece(color: Color, role: Role, square: Square) -> u64 {
    piece_by_number(color, role as usize, square)
}

/// An empty square's number gives some other key.
#[inline(always)]
pub(crate) fn piece_by_number(color: Color, role: usize, square: Square) -> u64 {
    KEYS[color as usize * 6 + role][square.index()]
}

#[inline(always)]
pub(crate) fn castling(rooks: Bitboard) -> u64 {
    rooks.into_iter().fold(0, |hash, rook| hash ^ KEYS[CASTLING_ROW][rook.index()])
}

#[inline(always)]
pub(crate) fn en_passant(square: Square) -> u64 {
    KEYS[EN_PASSANT_ROW][square.index()]
}

/// It is 0 if they all are. Each counter has a third of its row.
#[inline(always)]
pub(crate) fn counters(counters: [u8; 3]) -> u64 {
    let keys = counters.into_iter().zip(KEYS[COUNTERS_ROW].as_chunks::<21>().0);
    keys.fold(0, |hash, (count, keys)| hash ^ keys[0] ^ keys[usize::from(count) % keys.len()])
}

/// It is 0 for standard chess.
pub(crate) fn rules(rules: Rules) -> u64 {
    split_mix(u64::from(rules.0) << 32)
}
