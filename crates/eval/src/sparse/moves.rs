//! What the policy is told about a move.

use lojfer_rules::{Bitboard, Move, Role, attacks};

use super::{View, by_square};

/// Arriving or leaving × role × square × whether the enemy attacks that square.
pub const MOVE_ROWS: usize = 2 * 6 * 64 * 2;
/// Role × effect × lightest attacker of the target × target defended × direct check × origin attacked.
pub const MOVE_KINDS: usize = 6 * EFFECTS * ATTACKERS * 8;

/// No capture, the capture of one of five roles, one of three under-promotions, or castling.
const EFFECTS: usize = 10;
/// None, pawn, minor piece, rook, queen or king.
const ATTACKERS: usize = 6;

// The bits of what is known about a square.
const ATTACKED: u8 = 1;
const REACHED: u8 = 2;
const REACHED_TWICE: u8 = 4;
/// For each role, the bits that say that it gives check from the square.
const CHECKS: [u8; 6] = [8, 16, 32, 64, 32 | 64, 0];

/// The three terms whose sum is a move's logit. No two legal moves of a position have the same three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MoveFeatures {
    /// The row, below [`MOVE_ROWS`], for this piece arriving on its target.
    pub arrival: u16,
    /// The row, below [`MOVE_ROWS`], for this piece leaving its square.
    pub departure: u16,
    /// The index, below [`MOVE_KINDS`], of a learned number.
    pub kind: u16,
}

impl MoveFeatures {
    /// The square, below 64 and in the mover's view, that the piece leaves.
    #[inline(always)]
    pub fn origin(&self) -> usize {
        usize::from(self.departure / 2 % 64)
    }
}

/// Each origin among a position's moves, with its departure row. The moves of one piece share that row.
#[inline(always)]
pub fn departures(moves: &[MoveFeatures]) -> impl Iterator<Item = (usize, u16)> + use<> {
    let (mut rows, mut origins) = ([0; 64], 0);
    for mv in moves {
        rows[mv.origin()] = mv.departure;
        origins |= 1 << mv.origin();
    }
    Bitboard(origins).into_iter().map(move |square| (square.index(), rows[square.index()]))
}

impl View<'_> {
    /// The features of legal moves.
    #[inline(always)]
    pub fn moves<'m>(&'m self, moves: &'m [Move]) -> impl Iterator<Item = MoveFeatures> + 'm {
        let (position, us) = (self.position, self.position.turn());
        let (king, occupied, [own, enemy]) = (position.king(!us), position.occupied(), &self.attacks);
        let attackers = by_square(self.lightest_attackers());
        let known = by_square([
            enemy.any,
            own.any,
            own.twice,
            attacks::pawn(!us, king),
            attacks::knight(king),
            attacks::bishop(king, occupied),
            attacks::rook(king, occupied),
        ]);

        moves.iter().map(
            #[inline(always)]
            move |&mv| {
                let (from, to) = (mv.from().index(), mv.to().index());
                let role = position.role_at(mv.from()).unwrap_or(Role::Pawn);
                let (mut lands_as, mut effect) = (role, position.role_at(mv.to()).map_or(0, |role| role as usize + 1));
                if !mv.is_plain() {
                    lands_as = mv.promotion().unwrap_or(role);
                    effect = match mv.promotion() {
                        Some(Role::Queen) => effect,
                        Some(under) => 5 + under as usize,
                        None if mv.is_castle() => 9,
                        None => 1,
                    };
                }
                let is = |square: usize, bits: u8| usize::from(known[square] & bits != 0);
                // Unless it is a pawn pushed ahead, the moving piece is itself one of those that reach the target.
                let is_push = role as usize | (from ^ to) & 7 == 0;
                let defended = is(to, if is_push { REACHED } else { REACHED_TWICE });
                let row = |square: usize| (role as usize * 64 + (square ^ self.flip)) * 2 + is(square, ATTACKED);
                let kind = (role as usize * EFFECTS + effect) * ATTACKERS + usize::from(attackers[to]);
                MoveFeatures {
                    arrival: row(to) as u16,
                    departure: (MOVE_ROWS / 2 + row(from)) as u16,
                    kind: (kind * 8 + 4 * defended + 2 * is(to, CHECKS[lands_as as usize]) + is(from, ATTACKED)) as u16,
                }
            },
        )
    }

    /// The three binary digits, for every square, of its lightest enemy attacker's number below [`ATTACKERS`].
    #[inline(always)]
    fn lightest_attackers(&self) -> [Bitboard; 3] {
        let [pawn, knight, bishop, rook, queen, king] = self.attacks[1].by_role;
        let minor = (knight | bishop) & !pawn;
        let rook = rook & !(pawn | minor);
        let queen = queen & !(pawn | minor | rook);
        let king = king & !(pawn | minor | rook | queen);
        [pawn | rook | king, minor | rook, queen | king]
    }
}
