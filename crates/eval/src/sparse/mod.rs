//! The sparse network's encoder, shared by search and trainer.
//!
//! The board is seen from the mover's side, and mirrored so that the mover's king is on files a to d. Everything here
//! follows from the rules: kinds of piece are ordered, but none is given a value.

mod moves;
mod summary;

use lojfer_rules::attacks::AttackMaps;
use lojfer_rules::{Bitboard, Color, Position, Role};
pub use moves::{MOVE_KINDS, MOVE_ROWS, MoveFeatures, departures};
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

/// Owner × role × square × attacked × defended.
const PIECE_INPUTS: usize = 2 * 6 * 64 * ATTACK_STATES;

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

/// For each square, the number whose binary digits, lowest first, say which of `sets` hold it. It vectorises.
#[inline(always)]
fn by_square<const N: usize>(sets: [Bitboard; N]) -> [u8; 64] {
    let mut numbers = [0; 64];
    for (digit, set) in sets.iter().enumerate() {
        let mut ranks = [0; 64];
        for (squares, rank) in ranks.as_chunks_mut::<8>().0.iter_mut().zip(set.0.to_le_bytes()) {
            *squares = [rank; 8];
        }
        for square in 0..64 {
            numbers[square] |= if ranks[square] & FILE_BITS[square] != 0 { 1 << digit } else { 0 };
        }
    }
    numbers
}

const FILE_BITS: [u8; 64] = {
    let (mut bits, mut square) = ([0; 64], 0);
    while square < 64 {
        bits[square] = 1 << (square % 8);
        square += 1;
    }
    bits
};

/// A position as the sparse network sees it.
#[derive(Clone, Debug)]
pub struct View<'a> {
    position: &'a Position,
    /// Turns a square's index into the mover's view by exclusive-or.
    flip: usize,
    /// The mover's, and the opponent's.
    attacks: [AttackMaps; 2],
    set: InputSet,
}

impl<'a> View<'a> {
    /// Works out what both sides attack.
    #[inline(always)]
    pub fn new(position: &'a Position, set: InputSet) -> Self {
        let us = position.turn();
        let attacks = match set {
            InputSet::Pieces => Default::default(),
            _ => [position.attack_maps(us), position.attack_maps(!us)],
        };
        Self::with_attacks(position, set, attacks)
    }

    /// The view again, from the [`attacks`](Self::attacks) of an earlier one of the same position.
    #[inline(always)]
    pub fn with_attacks(position: &'a Position, set: InputSet, attacks: [AttackMaps; 2]) -> Self {
        let us = position.turn();
        let flip = 56 * usize::from(us == Color::Black) + 7 * usize::from(position.king(us).file() > 3);
        Self { position, flip, attacks, set }
    }

    /// What the mover and the opponent are seen to attack.
    #[inline(always)]
    pub fn attacks(&self) -> [AttackMaps; 2] {
        self.attacks
    }

    /// The active inputs, each below [`INPUTS`], written to the start of `buffer`.
    #[inline(always)]
    pub fn inputs<'b>(&self, buffer: &'b mut [u16; MAX_ACTIVE]) -> &'b [u16] {
        let (position, us, [own, enemy]) = (self.position, self.position.turn(), &self.attacks);
        let (occupied, theirs) = (position.occupied(), position.by_color(!us));
        let by_piece = self.piece_inputs();
        for (count, square) in occupied.into_iter().enumerate() {
            buffer[count % MAX_ACTIVE] = by_piece[square.index()];
        }
        let mut count = occupied.len();
        if self.set != InputSet::Summaries {
            return &buffer[..count];
        }
        let mut push = |is_theirs: bool, input: usize| {
            buffer[count % MAX_ACTIVE] = (PIECE_INPUTS + usize::from(is_theirs) * summary::PER_SIDE + input) as u16;
            count += 1;
        };
        summary::inputs(position, us, own, enemy).into_iter().for_each(|input| push(false, input));
        summary::inputs(position, !us, enemy, own).into_iter().for_each(|input| push(true, input));
        for square in summary::passed_pawns(position) {
            push(theirs.contains(square), summary::PASSED + (square.index() ^ self.flip));
        }
        &buffer[..count]
    }

    /// For each occupied square, its piece's input. Working out all 64 side by side is quicker than 30 in turn.
    #[inline(always)]
    fn piece_inputs(&self) -> [u16; 64] {
        let (theirs, [own, enemy]) = (self.position.by_color(!self.position.turn()), &self.attacks);
        let of = |role| self.position.by_role(role);
        let facts = by_square([
            own.any & theirs | enemy.any & !theirs,
            enemy.any & theirs | own.any & !theirs,
            of(Role::Knight) | of(Role::Rook) | of(Role::King),
            of(Role::Bishop) | of(Role::Rook),
            of(Role::Queen) | of(Role::King),
            theirs,
        ]);
        let mut inputs = [0; 64];
        for square in 0..64 {
            let facts = u16::from(facts[square]);
            let (state, role, owner) = (facts & 3, facts >> 2 & 7, facts >> 5);
            inputs[square] = ((6 * owner + role) * 64 + (square as u16 ^ self.flip as u16)) * ATTACK_STATES as u16 + state;
        }
        inputs
    }
}
