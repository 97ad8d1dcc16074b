//! The sparse network's encoder, shared by search and trainer.
//!
//! The board is seen from the mover's side, and mirrored so that the mover's king is on files a to d. Everything here
//! follows from the rules: kinds of piece are ordered, but none is given a value.

mod summary;

use lojfer_rules::attacks::{self, AttackMaps};
use lojfer_rules::{Bitboard, Color, Move, Position, Role, Square};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name by which network files ask for this encoding.
pub const ENCODER: &str = "sparse-attacks-1";
/// Inputs come in runs of this many that are akin: for a piece, those that differ only in who attacks and defends it.
pub const ATTACK_STATES: usize = 4;
/// The pieces' inputs, then the mover's summary and the opponent's.
pub const INPUTS: usize = PIECE_INPUTS + 2 * summary::PER_SIDE;
/// The most inputs that are active at once: a piece on every square, 48 of them passed pawns, and the summaries.
pub const MAX_ACTIVE: usize = 128;
/// Arriving or leaving × role × square × whether the enemy attacks that square.
pub const MOVE_ROWS: usize = 2 * 6 * 64 * 2;
/// Role × effect × lightest attacker of the target × target defended × direct check × origin attacked.
pub const MOVE_KINDS: usize = 6 * EFFECTS * ATTACKERS * 8;

/// Owner × role × square × attacked × defended.
const PIECE_INPUTS: usize = 2 * 6 * 64 * ATTACK_STATES;
/// No capture, the capture of one of five roles, one of three under-promotions, or castling.
const EFFECTS: usize = 10;
/// None, pawn, minor piece, rook, queen or king.
const ATTACKERS: usize = 6;

/// How much of a position the sparse network is shown. Each set adds to the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InputSet {
    /// Which piece stands where.
    Pieces,
    /// Also whether each piece, and each move's origin and target, is attacked and defended.
    Attacks,
    /// Also each side's mobility, king safety, checks, threats and passed pawns.
    #[default]
    Summaries,
}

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

/// A position as the sparse network sees it.
#[derive(Clone, Debug)]
pub struct View<'a> {
    position: &'a Position,
    /// Turns a square's index into the mover's view by exclusive-or.
    flip: usize,
    own: AttackMaps,
    enemy: AttackMaps,
    set: InputSet,
}

impl<'a> View<'a> {
    /// Works out what both sides attack.
    #[inline(always)]
    pub fn new(position: &'a Position, set: InputSet) -> Self {
        let us = position.turn();
        let flip = 56 * usize::from(us == Color::Black) + 7 * usize::from(position.king(us).file() > 3);
        if set == InputSet::Pieces {
            return Self { position, flip, own: AttackMaps::default(), enemy: AttackMaps::default(), set };
        }
        Self { position, flip, own: position.attack_maps(us), enemy: position.attack_maps(!us), set }
    }

    /// The active inputs, each below [`INPUTS`], written to the start of `buffer`.
    #[inline(always)]
    pub fn inputs<'b>(&self, buffer: &'b mut [u16; MAX_ACTIVE]) -> &'b [u16] {
        let (occupied, theirs) = (self.position.occupied(), self.position.by_color(!self.position.turn()));
        let attacked = self.own.any & theirs | self.enemy.any & !theirs;
        let defended = self.enemy.any & theirs | self.own.any & !theirs;
        for (count, square) in occupied.into_iter().enumerate() {
            let bit = |set: Bitboard| usize::from(set.contains(square));
            let piece = 6 * bit(theirs) + self.role(square) as usize;
            let state = bit(attacked) + 2 * bit(defended);
            buffer[count % MAX_ACTIVE] = ((piece * 64 + (square.index() ^ self.flip)) * ATTACK_STATES + state) as u16;
        }
        let (us, mut count) = (self.position.turn(), occupied.len());
        if self.set != InputSet::Summaries {
            return &buffer[..count];
        }
        let mut push = |is_theirs: bool, input: usize| {
            buffer[count % MAX_ACTIVE] = (PIECE_INPUTS + usize::from(is_theirs) * summary::PER_SIDE + input) as u16;
            count += 1;
        };
        summary::inputs(self.position, us, &self.own, &self.enemy).into_iter().for_each(|input| push(false, input));
        summary::inputs(self.position, !us, &self.enemy, &self.own).into_iter().for_each(|input| push(true, input));
        for square in summary::passed_pawns(self.position) {
            push(theirs.contains(square), summary::PASSED + (square.index() ^ self.flip));
        }
        &buffer[..count]
    }

    /// The features of legal moves.
    #[inline(always)]
    pub fn moves<'m>(&'m self, moves: &'m [Move]) -> impl Iterator<Item = MoveFeatures> + 'm {
        let (position, us) = (self.position, self.position.turn());
        let (king, occupied) = (position.king(!us), position.occupied());
        let (diagonal, straight) = (attacks::bishop(king, occupied), attacks::rook(king, occupied));
        let checks =
            [attacks::pawn(!us, king), attacks::knight(king), diagonal, straight, diagonal | straight, Bitboard::EMPTY];
        let [lightest_1, lightest_2, lightest_4] = self.lightest_attackers();

        moves.iter().map(move |&mv| {
            let (from, to) = (mv.from(), mv.to());
            let bit = |set: Bitboard| usize::from(set.contains(to));
            let role = self.role(from);
            let threatened = usize::from(self.enemy.any.contains(from));
            let attacker = bit(lightest_1) + 2 * bit(lightest_2) + 4 * bit(lightest_4);
            // Unless it is a pawn pushed ahead, the moving piece is itself one of those that reach the target.
            let pushed = (role == Role::Pawn) & (from.file() == to.file());
            let defended = bit(if pushed { self.own.any } else { self.own.twice });
            let effect = match mv.promotion() {
                Some(under) if under != Role::Queen => 5 + under as usize,
                _ if mv.is_castle() => 9,
                _ => position.role_at(to).map_or(usize::from(mv.is_en_passant()), |victim| victim as usize + 1),
            };
            let check = bit(checks[mv.promotion().unwrap_or(role) as usize]);
            let row = |square: Square, attacked| (role as usize * 64 + (square.index() ^ self.flip)) * 2 + attacked;
            let kind = (role as usize * EFFECTS + effect) * ATTACKERS + attacker;
            MoveFeatures {
                arrival: row(to, bit(self.enemy.any)) as u16,
                departure: (MOVE_ROWS / 2 + row(from, threatened)) as u16,
                kind: (kind * 8 + 4 * defended + 2 * check + threatened) as u16,
            }
        })
    }

    /// The three binary digits, for every square, of its lightest enemy attacker's number below [`ATTACKERS`].
    #[inline(always)]
    fn lightest_attackers(&self) -> [Bitboard; 3] {
        let [pawn, knight, bishop, rook, queen, king] = self.enemy.by_role;
        let minor = (knight | bishop) & !pawn;
        let rook = rook & !(pawn | minor);
        let queen = queen & !(pawn | minor | rook);
        let king = king & !(pawn | minor | rook | queen);
        [pawn | rook | king, minor | rook, queen | king]
    }

    #[inline(always)]
    fn role(&self, square: Square) -> Role {
        self.position.role_at(square).unwrap_or(Role::Pawn)
    }
}
