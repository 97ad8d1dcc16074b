//! Inputs that sum up one side's whole position. A single layer cannot work these out from its pieces alone.

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Bitboard, Color, Position, Role};

const MOBILITY: usize = 0;
const KING_RING: usize = MOBILITY + 4 * 16;
const CHECKS: usize = KING_RING + 9 * 4;
const THREATS: usize = CHECKS + 16;
/// The first of 64 inputs, one for a passed pawn on each square.
pub(super) const PASSED: usize = THREATS + 8 * 4;
/// The number of inputs for each side.
pub(super) const PER_SIDE: usize = PASSED + 64;
/// How many of them are always active.
pub(super) const ALWAYS: usize = 7;

/// The inputs that are always active for `side`, which reaches `own` while its opponent reaches `enemy`.
#[inline(always)]
pub(super) fn inputs(position: &Position, side: Color, own: &AttackMaps, enemy: &AttackMaps) -> [usize; ALWAYS] {
    let (pieces, occupied) = (position.by_color(side), position.occupied());
    let ([_, knights, bishops, rooks, queens, ring], [by_pawn, by_knight, by_bishop, by_rook, ..]) =
        (own.by_role, enemy.by_role);
    let free = |reach: Bitboard| (reach & !pieces & !by_pawn).len();
    let bit = |squares: Bitboard| usize::from(squares.any());

    let king = position.king(!side);
    let (diagonal, straight) = (attacks::bishop(king, occupied), attacks::rook(king, occupied));
    // A square that only the king guards is safe for a piece that has support.
    let safe = !pieces & (!enemy.any | enemy.by_role[Role::King as usize] & !enemy.twice & own.twice);
    let checks = bit(knights & attacks::knight(king) & safe)
        + 2 * bit(bishops & diagonal & safe)
        + 4 * bit(rooks & straight & safe)
        + 8 * bit(queens & (diagonal | straight) & safe);

    let (of, by_minor) = (|role| position.pieces(side, role), by_pawn | by_knight | by_bishop);
    let by_lighter = [
        (of(Role::Knight) | of(Role::Bishop)) & by_pawn,
        of(Role::Rook) & by_minor,
        of(Role::Queen) & (by_minor | by_rook),
    ];
    let undefended = pieces & !of(Role::Pawn) & enemy.any & !own.any;
    let threatened = undefended | by_lighter[0] | by_lighter[1] | by_lighter[2] | of(Role::King) & enemy.any;

    [
        MOBILITY + free(knights).min(15),
        MOBILITY + 16 + free(bishops).min(15),
        MOBILITY + 32 + (free(rooks) * 2 / 3).min(15),
        MOBILITY + 48 + (free(queens) * 2 / 3).min(15),
        KING_RING + 4 * (ring & enemy.any).len() + (ring & enemy.twice & !own.twice).len().min(3),
        CHECKS + checks,
        THREATS + 4 * (bit(by_lighter[0]) + 2 * bit(by_lighter[1]) + 4 * bit(by_lighter[2])) + threatened.len().min(3),
    ]
}

/// The pawns of both sides that no enemy pawn can block or capture on their way.
#[inline(always)]
pub(super) fn passed_pawns(position: &Position) -> Bitboard {
    let [white, black] = Color::ALL.map(|side| position.pieces(side, Role::Pawn).0);
    let widen = |pawns: u64| pawns | (pawns & !Bitboard::file(0).0) >> 1 | (pawns & !Bitboard::file(7).0) << 1;
    let above_white = [8, 16, 32].iter().fold(widen(white) << 8, |span, step| span | span << step);
    let below_black = [8, 16, 32].iter().fold(widen(black) >> 8, |span, step| span | span >> step);
    Bitboard(white & !below_black | black & !above_white)
}
