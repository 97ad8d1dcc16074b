//! Inputs for how many pieces of each kind are left. They count the pieces, and give none a value.

use lojfer_rules::{Bitboard, Color, Position, Role};

use super::groups::{BISHOP_COLOURS, IMBALANCE, PAWN_COUNTS, PIECE_COUNTS};

/// The active inputs. `flip` turns a square's index into the mover's view by exclusive-or.
#[inline(always)]
pub(super) fn inputs(position: &Position, [us, them]: [Color; 2], flip: usize) -> [usize; 5] {
    let count = |side, role| position.pieces(side, role).len();
    let pieces = |side| {
        [count(side, Role::Queen), count(side, Role::Rook), count(side, Role::Bishop), count(side, Role::Knight)]
    };
    let lead = |role, most: usize| (count(us, role) + most).saturating_sub(count(them, role));
    let minors = |side| count(side, Role::Knight) + count(side, Role::Bishop);
    let minors_lead = (minors(us) + 2).saturating_sub(minors(them));

    // Turning the board, or mirroring it, exchanges the squares' colours.
    let dark = if (flip ^ flip >> 3) & 1 == 0 { Bitboard::DARK } else { !Bitboard::DARK };
    let colours = |side| {
        let bishops = position.pieces(side, Role::Bishop);
        usize::from((bishops & dark).any()) + 2 * usize::from((bishops & !dark).any())
    };
    [
        PIECE_COUNTS[0].input(pieces(us)),
        PIECE_COUNTS[1].input(pieces(them)),
        PAWN_COUNTS.input([count(us, Role::Pawn), count(them, Role::Pawn)]),
        IMBALANCE.input([lead(Role::Queen, 1), lead(Role::Rook, 2), minors_lead, lead(Role::Pawn, 2)]),
        BISHOP_COLOURS.input([4 * colours(us) + colours(them), (position.occupied().len() - 1) / 8]),
    ]
}
