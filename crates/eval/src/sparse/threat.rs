//! An input for each piece under attack, and for how near each king is to being mated.

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Bitboard, Color, Position, Role};

use super::summary::safe_squares;

const ROLES: usize = 6;
/// The piece is undefended, defended once, defended twice or more, or defended by a pawn.
const DEFENCES: usize = 4;
/// The king's flight squares (0 to 3) × safe checks (0 to 3) × a safe contact check by the queen × an unsafe check.
const KING_STATES: usize = 4 * 4 * 2 * 2;
/// The lightest attacker's role × attacked twice × the defence.
pub(super) const EXCHANGES: usize = ROLES * 2 * DEFENCES;
const PIECE_STATES: usize = ROLES * EXCHANGES;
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

/// For every attacked piece, the six binary digits of its number below [`EXCHANGES`], the lowest first.
/// The first two, which are its defence, hold for the other pieces too.
#[inline(always)]
pub(super) fn exchange_digits(attackers: &AttackMaps, defenders: &AttackMaps) -> [Bitboard; 6] {
    let by_pawn = defenders.by_role[Role::Pawn as usize];
    let defence_ones = by_pawn | defenders.any & !defenders.twice;
    let defence_twos = by_pawn | defenders.twice;

    let mut lighter = Bitboard::EMPTY;
    let mut lightest = attackers.by_role;
    for reach in &mut lightest {
        (*reach, lighter) = (*reach & !lighter, *reach | lighter);
    }
    let [_, knight, bishop, rook, queen, king] = lightest;
    [defence_ones, defence_twos, attackers.twice, knight | rook | king, bishop | rook, queen | king]
}

/// The input for an attacked piece. Its `owner` is 0 for the mover.
#[inline(always)]
pub(super) fn piece_input(owner: u16, role: u16, exchange: u16) -> u16 {
    owner * PER_SIDE as u16 + KING_STATES as u16 + role * EXCHANGES as u16 + exchange
}
