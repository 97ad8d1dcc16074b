//! An input for each piece under attack, and for how near each king is to being mated.

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Color, Position, Role, Square};

use super::summary::safe_squares;

const ROLES: usize = 6;
/// The piece is undefended, defended once, defended twice or more, or defended by a pawn.
const DEFENCES: usize = 4;
/// The king's flight squares (0 to 3) × safe checks (0 to 3) × a safe contact check by the queen × an unsafe check.
const KING_STATES: usize = 4 * 4 * 2 * 2;
/// The victim's role × its lightest attacker's × attacked twice × its defence.
const PIECE_STATES: usize = ROLES * ROLES * 2 * DEFENCES;
/// The number of inputs for each side.
pub(super) const PER_SIDE: usize = KING_STATES + PIECE_STATES;

/// The input for the king of `side`, which reaches `own` while its opponent reaches `enemy`.
#[inline(always)]
pub(super) fn king_input(position: &Position, side: Color, own: &AttackMaps, enemy: &AttackMaps) -> usize {
    let king = position.king(side);
    let ring = own.by_role[Role::King as usize];
    let diagonal = attacks::bishop(king, position.occupied());
    let straight = attacks::rook(king, position.occupied());
    let [_, knights, bishops, rooks, queens, _] = enemy.by_role;

    let checks = knights & attacks::knight(king) | (bishops | queens) & diagonal | (rooks | queens) & straight;
    let checks = checks & !position.by_color(!side);
    let safe_checks = checks & safe_squares(enemy, own);
    let flights = ring & !position.by_color(side) & !enemy.any;

    let has_contact_check = (safe_checks & queens & ring).any();
    let has_unsafe_check = (checks & !safe_checks).any();
    16 * flights.len().min(3)
        + 4 * safe_checks.len().min(3)
        + 2 * usize::from(has_contact_check)
        + usize::from(has_unsafe_check)
}

/// The input for an attacked piece, whose side reaches `own` while its opponent reaches `enemy`.
#[inline(always)]
pub(super) fn piece_input(position: &Position, square: Square, own: &AttackMaps, enemy: &AttackMaps) -> usize {
    let victim = position.role_at(square).map_or(0, |role| role as usize);
    let mut attackers = 0_u32;
    for (role, reach) in enemy.by_role.iter().enumerate() {
        attackers |= u32::from(reach.contains(square)) << role;
    }
    let lightest_attacker = attackers.trailing_zeros() as usize;

    let defenders = usize::from(own.any.contains(square)) + usize::from(own.twice.contains(square));
    let defence = if own.by_role[Role::Pawn as usize].contains(square) { DEFENCES - 1 } else { defenders };
    let attack = (victim * ROLES + lightest_attacker) * 2 + usize::from(enemy.twice.contains(square));
    KING_STATES + attack * DEFENCES + defence
}
