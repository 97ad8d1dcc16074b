//! What the policy is told about a move.

use lojfer_rules::attacks::AttackMaps;
use lojfer_rules::{Bitboard, Move, Position, Role, Square, attacks};

use super::squares::{NO_ROLE, by_square, roles};

/// Arriving or leaving × role × square × whether the enemy attacks that square.
pub const MOVE_ROWS: usize = 2 * 6 * 64 * 2;
/// Role × effect × lightest attacker of the target × target defended × direct check × origin attacked.
pub const MOVE_KINDS: usize = 6 * EFFECTS * ATTACKERS * 8;

/// No capture, the capture of one of five roles, one of three under-promotions, or castling.
const EFFECTS: usize = 10;
const PAWN_CAPTURE: u16 = 1;
/// An under-promotion's effect is this plus its role.
const UNDER_PROMOTION: u16 = 5;
const CASTLING: u16 = 9;
/// Capturing an own pawn or piece. These are under-promotions' effects, which only a pawn has, and as seldom wants.
const OWN_PAWN_CAPTURE: u16 = 6;
const OWN_PIECE_CAPTURE: u16 = 8;
/// None, pawn, minor piece, rook, queen or king.
const ATTACKERS: usize = 6;

// The steps between kinds of move that differ in one respect.
const ESCAPE_STEP: u16 = 1;
const CHECK_STEP: u16 = 2;
const DEFENDED_STEP: u16 = 4;
const ATTACKER_STEP: u16 = 8;
const EFFECT_STEP: u16 = ATTACKERS as u16 * ATTACKER_STEP;
const ROLE_STEP: u16 = EFFECTS as u16 * EFFECT_STEP;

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
    let mut rows = [0; 64];
    let mut origins = 0;
    for mv in moves {
        rows[mv.origin()] = mv.departure;
        origins |= 1 << mv.origin();
    }
    Bitboard(origins).into_iter().map(move |square| (square.index(), rows[square.index()]))
}

/// A position as the policy sees it. What a square adds to a move's features is worked out for all of them at once.
#[derive(Clone, Debug)]
pub struct MoveView {
    /// By square, its own part of a row's number.
    square_rows: [u8; 64],
    /// By square, its part of the kind of a move that ends there: the victim and the lightest attacker.
    target_kinds: [u16; 64],
    roles: [u8; 64],
    /// By role, the squares from which it gives check.
    checks: [Bitboard; 8],
    /// By role, the squares on which it is defended. Unless it is a pawn pushed ahead, it reaches its target itself.
    defended: [Bitboard; 8],
}

impl MoveView {
    /// `attack_maps` are the mover's and the opponent's.
    #[inline(always)]
    pub(super) fn new(position: &Position, flip: usize, [own, enemy]: &[AttackMaps; 2]) -> Self {
        let us = position.turn();
        let king = position.king(!us);
        let occupied = position.occupied();
        let none = Bitboard::EMPTY;
        let diagonal = attacks::bishop(king, occupied);
        let straight = attacks::rook(king, occupied);
        let checks = [
            attacks::pawn(!us, king),
            attacks::knight(king),
            diagonal,
            straight,
            diagonal | straight,
            none,
            none,
            none,
        ];
        let mut defended = [own.twice; 8];
        let pushes = !occupied & !position.en_passant().map_or(none, Bitboard::from);
        defended[Role::Pawn as usize] |= own.any & pushes;

        let [ones, twos, fours] = Self::lightest_attackers(enemy);
        let attackers = by_square([ones, twos, fours, none, none, none, none, none]);
        let roles = roles(position);
        let mut square_rows = [0; 64];
        let mut target_kinds = [0; 64];
        for square in 0..64 {
            square_rows[square] = (square as u8 ^ flip as u8) * 2 + u8::from(attackers[square] != 0);
            let effect = if roles[square] == NO_ROLE { 0 } else { roles[square] + 1 };
            target_kinds[square] = u16::from(effect) * EFFECT_STEP + u16::from(attackers[square]) * ATTACKER_STEP;
        }
        if position.rules().allows_self_capture() {
            for square in position.by_color(us).into_iter().map(Square::index) {
                let effect = if roles[square] == Role::Pawn as u8 { OWN_PAWN_CAPTURE } else { OWN_PIECE_CAPTURE };
                target_kinds[square] = effect * EFFECT_STEP + u16::from(attackers[square]) * ATTACKER_STEP;
            }
        }
        Self { square_rows, target_kinds, roles, checks, defended }
    }

    /// The three binary digits, for every square, of its lightest enemy attacker's number below [`ATTACKERS`].
    #[inline(always)]
    fn lightest_attackers(enemy: &AttackMaps) -> [Bitboard; 3] {
        let [pawn, knight, bishop, rook, queen, king] = enemy.by_role;
        let minor = (knight | bishop) & !pawn;
        let rook = rook & !(pawn | minor);
        let queen = queen & !(pawn | minor | rook);
        let king = king & !(pawn | minor | rook | queen);
        [pawn | rook | king, minor | rook, queen | king]
    }

    /// A legal move's features.
    #[inline(always)]
    pub fn features(&self, mv: Move) -> MoveFeatures {
        let from = mv.from();
        let to = mv.to();
        let role = self.role(from);
        let mut kind = role as u16 * ROLE_STEP
            + self.target_kinds[to.index()]
            + u16::from(self.defended[role].contains(to)) * DEFENDED_STEP
            + u16::from(self.checks[role].contains(to)) * CHECK_STEP
            + u16::from(self.square_rows[from.index()] & 1) * ESCAPE_STEP;
        if !mv.is_plain() {
            kind = self.special_kind(mv, kind);
        }
        MoveFeatures { arrival: self.row(role, to), departure: self.departure(from), kind }
    }

    /// The kind of a move that is not plain, from that of a plain one.
    #[cold]
    fn special_kind(&self, mv: Move, plain: u16) -> u16 {
        let plain_effect = plain % ROLE_STEP / EFFECT_STEP;
        let effect = match mv.promotion() {
            // It would look like a promotion to a rook, and no pawn castles.
            Some(Role::Queen) if plain_effect == OWN_PIECE_CAPTURE => CASTLING,
            Some(Role::Queen) => plain_effect,
            Some(under) => UNDER_PROMOTION + under as u16,
            None if mv.is_castle() => CASTLING,
            None if mv.is_en_passant() => PAWN_CAPTURE,
            None => plain_effect,
        };
        let lands_as = mv.promotion().map_or(self.role(mv.from()), |role| role as usize);
        let check = u16::from(self.checks[lands_as].contains(mv.to())) * CHECK_STEP;
        (plain & !CHECK_STEP) + check + effect * EFFECT_STEP - plain_effect * EFFECT_STEP
    }

    /// The departure row of every move from this square.
    #[inline(always)]
    pub fn departure(&self, from: Square) -> u16 {
        MOVE_ROWS as u16 / 2 + self.row(self.role(from), from)
    }

    #[inline(always)]
    fn row(&self, role: usize, square: Square) -> u16 {
        role as u16 * 128 + u16::from(self.square_rows[square.index()])
    }

    #[inline(always)]
    fn role(&self, square: Square) -> usize {
        usize::from(self.roles[square.index()]) % 8
    }
}
