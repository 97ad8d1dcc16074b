//! Inputs for the pawn structure, and for the pawns in front of each king.

use lojfer_rules::{Bitboard, Color, Position, Role};

use super::groups::{FILES, PAWN_KINDS, SHELTER};

const A_FILE: u64 = Bitboard::file(0).0;
/// The ranks that a pawn can stand on, and 0 for no pawn.
const RANKS: usize = 7;
/// Enemy pawns count as near a king up to this many ranks ahead of it.
const STORM_RANKS: usize = 3;

/// The squares beside these.
#[inline(always)]
pub(super) fn beside(squares: u64) -> u64 {
    (squares & !A_FILE) >> 1 | squares << 1 & !A_FILE
}

/// These squares, as the side sees them that plays up the board.
#[inline(always)]
pub(super) fn seen_by(side: Color, squares: Bitboard) -> u64 {
    if side == Color::White { squares.0 } else { squares.0.swap_bytes() }
}

/// One side's pawns and king, as it sees them.
struct Camp {
    pawns: u64,
    /// For each file, the rank of its rearmost pawn, or 0.
    rearmost: [usize; 8],
    king: usize,
}

impl Camp {
    #[inline(always)]
    fn of(position: &Position, side: Color) -> Self {
        let pawns = seen_by(side, position.pieces(side, Role::Pawn));
        let mut rearmost = [0; 8];
        for (file, rank) in rearmost.iter_mut().enumerate() {
            *rank = (pawns >> file & A_FILE).trailing_zeros() as usize / 8 % 8;
        }
        Self { pawns, rearmost, king: seen_by(side, position.pieces(side, Role::King)).trailing_zeros() as usize % 64 }
    }

    /// The files are those around the king, from the edge inwards.
    #[inline(always)]
    fn shelter(&self, enemy: &Self) -> [usize; 4] {
        let rank = self.king / 8;
        let middle = (self.king % 8).clamp(1, 6);
        let [outer, inner] = if middle < 4 { [middle - 1, middle + 1] } else { [middle + 1, middle - 1] };
        // At most one rank ahead of the king, two, more, or missing.
        let cover = |file: usize| match self.rearmost[file] {
            0 => 3,
            pawn => pawn.saturating_sub(rank + 1).min(2),
        };
        let in_front = (0b111 * (A_FILE >> (8 * (7 - STORM_RANKS)))) << (8 * rank + middle - 1);
        [(enemy.pawns.swap_bytes() & in_front).count_ones() as usize, cover(outer), cover(middle), cover(inner)]
    }

    #[inline(always)]
    fn kinds(&self) -> [usize; 3] {
        let pawns = self.pawns;
        let behind = [8, 16, 32].iter().fold(pawns >> 8, |span, step| span | span >> step);
        let files = (behind & 0xff) * A_FILE;
        let isolated = pawns & !beside(files);
        let connected = pawns & beside(pawns | pawns << 8);
        let count = |squares: u64| squares.count_ones() as usize;
        [count(isolated), count(pawns & behind), count(connected) / 2]
    }
}

/// The active inputs. `flip` turns a square's index into the mover's view by exclusive-or.
#[inline(always)]
pub(super) fn inputs(position: &Position, [us, them]: [Color; 2], flip: usize) -> [usize; 12] {
    let [own, enemy] = [Camp::of(position, us), Camp::of(position, them)];
    let mut inputs = [0; 12];
    for (seen, input) in inputs[..8].iter_mut().enumerate() {
        let file = (seen ^ flip) % 8;
        *input = FILES.input([seen.min(7 - seen), own.rearmost[file] * RANKS + enemy.rearmost[file]]);
    }
    inputs[8..].copy_from_slice(&[
        SHELTER[0].input(own.shelter(&enemy)),
        SHELTER[1].input(enemy.shelter(&own)),
        PAWN_KINDS[0].input(own.kinds()),
        PAWN_KINDS[1].input(enemy.kinds()),
    ]);
    inputs
}
