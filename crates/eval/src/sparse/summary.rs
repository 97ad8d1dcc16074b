//! Inputs that sum up one side's whole position. A single layer cannot work these out from its pieces alone.

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Bitboard, Color, Position, Role};

use super::pawns::beside;

const MOBILITY_STEPS: usize = 16;

// Where each group of a side's inputs begins.
/// For knights, bishops, rooks and queens: the squares that they can go to.
const MOBILITY: usize = 0;
/// The attacked squares around the king (0 to 8) × those that are attacked twice and not defended twice (0 to 3).
const KING_RING: usize = MOBILITY + 4 * MOBILITY_STEPS;
/// Which of the four kinds of piece have a safe check.
const CHECKS: usize = KING_RING + 9 * 4;
/// Which of minor pieces, rooks and queens a lighter piece attacks × the threatened pieces (0 to 3).
const THREATS: usize = CHECKS + 16;
/// The first of 64 inputs, one for a passed pawn on each square.
pub(super) const PASSED: usize = THREATS + 8 * 4;
/// The number of inputs for each side.
pub(super) const PER_SIDE: usize = PASSED + 64;
/// How many of them are always active.
pub(super) const ALWAYS_ACTIVE: usize = 7;

/// The squares on which `defender` cannot take a piece of `attacker`'s. A king cannot take one that has support.
#[inline(always)]
pub(super) fn safe_squares(attacker: &AttackMaps, defender: &AttackMaps) -> Bitboard {
    !defender.any | defender.by_role[Role::King as usize] & !defender.twice & attacker.twice
}

/// The inputs that are always active for `side`, which reaches `own` while its opponent reaches `enemy`.
#[inline(always)]
pub(super) fn inputs(position: &Position, side: Color, own: &AttackMaps, enemy: &AttackMaps) -> [usize; ALWAYS_ACTIVE] {
    let pieces = position.by_color(side);
    let occupied = position.occupied();
    let [_, knights, bishops, rooks, queens, ring] = own.by_role;
    let [by_pawn, by_knight, by_bishop, by_rook, ..] = enemy.by_role;
    let mobility = |reach: Bitboard| (reach & !pieces & !by_pawn).len();
    let bit = |squares: Bitboard| usize::from(squares.any());

    let king = position.king(!side);
    let diagonal = attacks::bishop(king, occupied);
    let straight = attacks::rook(king, occupied);
    let safe = !pieces & safe_squares(own, enemy);
    let checks = bit(knights & attacks::knight(king) & safe)
        + 2 * bit(bishops & diagonal & safe)
        + 4 * bit(rooks & straight & safe)
        + 8 * bit(queens & (diagonal | straight) & safe);

    let of = |role| position.pieces(side, role);
    let by_minor = by_pawn | by_knight | by_bishop;
    let threatened_minors = (of(Role::Knight) | of(Role::Bishop)) & by_pawn;
    let threatened_rooks = of(Role::Rook) & by_minor;
    let threatened_queens = of(Role::Queen) & (by_minor | by_rook);
    let hanging = pieces & !of(Role::Pawn) & enemy.any & !own.any;
    let checked_king = of(Role::King) & enemy.any;
    let threatened = hanging | threatened_minors | threatened_rooks | threatened_queens | checked_king;
    let threatened_kinds = bit(threatened_minors) + 2 * bit(threatened_rooks) + 4 * bit(threatened_queens);

    let attacked_ring = ring & enemy.any;
    let weak_ring = ring & enemy.twice & !own.twice;
    let last_step = MOBILITY_STEPS - 1;
    [
        MOBILITY + mobility(knights).min(last_step),
        MOBILITY + MOBILITY_STEPS + mobility(bishops).min(last_step),
        MOBILITY + 2 * MOBILITY_STEPS + (mobility(rooks) * 2 / 3).min(last_step),
        MOBILITY + 3 * MOBILITY_STEPS + (mobility(queens) * 2 / 3).min(last_step),
        KING_RING + 4 * attacked_ring.len() + weak_ring.len().min(3),
        CHECKS + checks,
        THREATS + 4 * threatened_kinds + threatened.len().min(3),
    ]
}

/// The pawns of both sides that no enemy pawn can block or capture on their way.
#[inline(always)]
pub(super) fn passed_pawns(position: &Position) -> Bitboard {
    let [white, black] = Color::ALL.map(|side| position.pieces(side, Role::Pawn).0);
    let widen = |pawns: u64| pawns | beside(pawns);
    let white_front_spans = [8, 16, 32].iter().fold(widen(white) << 8, |span, step| span | span << step);
    let black_front_spans = [8, 16, 32].iter().fold(widen(black) >> 8, |span, step| span | span >> step);
    Bitboard(white & !black_front_spans | black & !white_front_spans)
}
