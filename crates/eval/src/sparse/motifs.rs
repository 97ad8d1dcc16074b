//! An input for the tactical motifs that one side has: the threats that it could make with its next move.

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Bitboard, Color, Position, Role, Square};

use super::pawns::{beside, seen_by};

/// Whether `side`, which reaches `own` while its opponent reaches `enemy`, has each of these: a loose enemy piece, a
/// pawn push that attacks a piece, a knight fork, a safe attack on the queen, a lighter piece that x-rays the queen,
/// a discovered check, and a pin to the king.
#[inline(always)]
pub(super) fn of(position: &Position, side: Color, own: &AttackMaps, enemy: &AttackMaps) -> [usize; 7] {
    let [ours, theirs] = [position.by_color(side), position.by_color(!side)];
    let occupied = position.occupied();
    let [pawns, _, bishops, rooks, queens, kings] = Role::ALL.map(|role| position.by_role(role));
    let [by_pawn, by_knight, by_bishop, by_rook, ..] = own.by_role;
    let enemy_pawns_reach = enemy.by_role[Role::Pawn as usize];
    let safe = !ours & !enemy.any;
    let loose = theirs & !pawns & !kings & !enemy.any;

    let empty = seen_by(side, !occupied);
    let steps = seen_by(side, ours & pawns) << 8 & empty;
    let pushes = steps | (steps & Bitboard::rank(2).0) << 8 & empty;
    let safe_pushes = pushes & seen_by(side, !enemy_pawns_reach & (own.any | !enemy.any));
    let push_victims = Bitboard(beside(safe_pushes) << 8 & seen_by(side, theirs & !pawns));

    let forks = by_knight & safe & knights_reach_twice(theirs & (rooks | queens | kings) | loose);

    let their_queens = theirs & queens;
    // Of several queens no one is the same in every view, so they count as none.
    let queen = their_queens.first().filter(|_| !their_queens.several());
    let (queen_attacks, queen_x_rays) = queen.map_or((Bitboard::EMPTY, Bitboard::EMPTY), |queen| {
        let lines = Lines::from(queen, occupied);
        let supported = !ours & !enemy_pawns_reach & (by_pawn | own.twice);
        let by_sliders = (lines.diagonal & by_bishop | lines.straight & by_rook) & supported;
        (attacks::knight(queen) & by_knight & safe | by_sliders, lines.behind(occupied, ours & bishops, ours & rooks))
    });

    let lines = Lines::from(position.king(!side), occupied);
    let [diagonal_sliders, straight_sliders] = [ours & (bishops | queens), ours & (rooks | queens)];
    let discoverers = lines.behind(ours, diagonal_sliders, straight_sliders);
    let pinners = lines.behind(theirs, diagonal_sliders, straight_sliders);
    let bit = |squares: Bitboard| usize::from(squares.any());
    [bit(loose), bit(push_victims), bit(forks), bit(queen_attacks), bit(queen_x_rays), bit(discoverers), bit(pinners)]
}

/// What a square sees along its diagonals, and along its rank and file.
#[derive(Clone, Copy)]
struct Lines {
    square: Square,
    occupied: Bitboard,
    diagonal: Bitboard,
    straight: Bitboard,
}

impl Lines {
    #[inline(always)]
    fn from(square: Square, occupied: Bitboard) -> Self {
        Self {
            square,
            occupied,
            diagonal: attacks::bishop(square, occupied),
            straight: attacks::rook(square, occupied),
        }
    }

    /// The sliders that only one of `blockers` keeps from attacking the square.
    #[inline(always)]
    fn behind(self, blockers: Bitboard, diagonal_sliders: Bitboard, straight_sliders: Bitboard) -> Bitboard {
        let opened = self.occupied & !(blockers & (self.diagonal | self.straight));
        attacks::bishop(self.square, opened) & !self.diagonal & diagonal_sliders
            | attacks::rook(self.square, opened) & !self.straight & straight_sliders
    }
}

/// The squares from which a knight attacks two or more of `targets`.
#[inline(always)]
fn knights_reach_twice(targets: Bitboard) -> Bitboard {
    let [a_file, h_file] = [Bitboard::file(0).0, Bitboard::file(7).0];
    let [west, east] = [(targets.0 & !a_file) >> 1, (targets.0 & !h_file) << 1];
    let [far_west, far_east] = [(west & !a_file) >> 1, (east & !h_file) << 1];
    let mut once = 0;
    let mut twice = 0;
    for (squares, ranks) in [(west, 2), (east, 2), (far_west, 1), (far_east, 1)] {
        for reach in [squares << (8 * ranks), squares >> (8 * ranks)] {
            twice |= once & reach;
            once |= reach;
        }
    }
    Bitboard(twice)
}
