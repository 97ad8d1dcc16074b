//! An input for each passed pawn's chances of getting through.

use lojfer_rules::attacks::AttackMaps;
use lojfer_rules::{Color, Position, Role, Square};

/// The third rank or below, and each further one.
const RANKS: usize = 5;
/// How much nearer its own king is to the square ahead than the other, from -3 to 3; or that nothing can catch it.
const LEADS: usize = 2 * MAX_LEAD + 2;
const MAX_LEAD: usize = 3;
/// The square ahead is free, occupied, attacked, or attacked and defended.
const PATHS: usize = 4;
/// The number of inputs for each side.
pub(super) const PER_SIDE: usize = RANKS * LEADS * PATHS;
/// No game reaches a position with more passed pawns, and one that is set up so gets none of these inputs.
pub(super) const MAX_PAWNS: usize = 16;

#[inline(always)]
fn king_distance(from: Square, to: Square) -> usize {
    from.file().abs_diff(to.file()).max(from.rank().abs_diff(to.rank())).into()
}

/// The input for a passed pawn of `side`, which reaches `own` while its opponent reaches `enemy`.
#[inline(always)]
pub(super) fn input(position: &Position, pawn: Square, side: Color, own: &AttackMaps, enemy: &AttackMaps) -> usize {
    let relative = |rank: u8| if side == Color::White { rank } else { rank ^ 7 };
    let rank = relative(pawn.rank());
    let ahead = Square::at(pawn.file(), relative(rank + 1));
    let promotion_square = Square::at(pawn.file(), relative(7));
    let king = position.king(side);
    let enemy_king = position.king(!side);

    let enemy_has_no_piece = (position.by_color(!side) & !position.by_role(Role::Pawn)).len() == 1;
    let steps_allowed = usize::from(7 - rank) + usize::from(side != position.turn());
    // The rule of the square.
    let is_unstoppable = enemy_has_no_piece & (king_distance(enemy_king, promotion_square) > steps_allowed);
    let lead = if is_unstoppable {
        LEADS - 1
    } else {
        (MAX_LEAD + king_distance(enemy_king, ahead)).saturating_sub(king_distance(king, ahead)).min(2 * MAX_LEAD)
    };
    let contested = usize::from(enemy.any.contains(ahead)) * (2 + usize::from(own.any.contains(ahead)));
    let path = if position.occupied().contains(ahead) { 1 } else { contested };
    (usize::from(rank.saturating_sub(2)) * LEADS + lead) * PATHS + path
}
