//! The sparse network's encoder, shared by search and trainer.
//!
//! The board is seen from the mover's side, and mirrored so that the mover's king is on files a to d. Everything here
//! follows from the rules: kinds of piece are ordered, but none is given a value.

mod encoder;
mod features;
mod groups;
mod inputs;
mod material;
mod motifs;
mod moves;
mod pawns;
mod race;
mod squares;
mod state;
mod summary;
mod threat;

pub use encoder::{EncoderScratch, SparseEncoder};
pub use features::{FEATURE_INPUTS, FeatureBits, FeatureError, Features};
use groups::MOTIFS;
pub use groups::STRUCTURE_FIELDS;
pub use inputs::Inputs;
use inputs::{PIECES, SUMMARIES, THREATS};
use lojfer_rules::attacks::AttackMaps;
use lojfer_rules::{Bitboard, Position};
pub use moves::{MOVE_KINDS, MOVE_ROWS, MoveFeatures, MoveView, departures};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use squares::{NO_ROLE, by_square, roles};
pub use state::clock_step;

use crate::planes::Orientation;

/// The name by which network files ask for this encoding.
pub const ENCODER: &str = "sparse-attacks-1";
/// Inputs come in groups of this many related ones: for a piece, those that differ only in who attacks and defends it.
pub const ATTACK_STATES: usize = 4;
/// The most inputs that are active at once: a piece on every square, and 64 others.
pub const MAX_ACTIVE: usize = 128;

/// The first inputs: owner × role × square × attacked × defended.
pub const PIECE_INPUTS: usize = 2 * 6 * 64 * ATTACK_STATES;

/// The mover's summary and the opponent's lie between the pieces and the races.
const FIRST_RACE: usize = PIECE_INPUTS + 2 * summary::PER_SIDE;
const FIRST_THREAT: usize = FIRST_RACE + 2 * race::PER_SIDE;
const FIRST_STATE: usize = FIRST_THREAT + 2 * threat::PER_SIDE;
/// The opponent's king is never attacked, so a rule set's counters have the rows of its threats. A network of any rules
/// can then be forked into any others.
const FIRST_COUNTER: usize = FIRST_STATE - threat::EXCHANGES;
const _: () = assert!(state::COUNTER_INPUTS <= threat::EXCHANGES);
const FIRST_STRUCTURE: usize = FIRST_STATE + state::COUNT;
/// The most inputs that are neither a piece's nor a threat's.
const MAX_SUMMARIES: usize = MAX_ACTIVE - 64;

/// How much of a position the sparse network is shown. Each set adds to the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputSet {
    /// Which piece stands where.
    Pieces,
    /// Also whether each piece, and each move's origin and target, is attacked and defended.
    Attacks,
    /// Also each side's mobility, king safety, checks, threats and passed pawns.
    Summaries,
    /// Also how far each passed pawn has come, what is in its way, and which king is nearer.
    Races,
    /// Also what attacks and defends each attacked piece, the kings' flight squares, castling rights, en passant,
    /// the fifty-move clock, and what a rule set counts.
    Threats,
    /// Also the material, the pawn structure, the kings' shelters, and motifs such as pins and forks.
    #[default]
    Structure,
}

impl InputSet {
    /// The rows of a network's trunk. The first three sets have the same, though only the third uses all of them.
    pub fn rows(self) -> usize {
        match self {
            Self::Pieces | Self::Attacks | Self::Summaries => FIRST_RACE,
            Self::Races => FIRST_THREAT,
            Self::Threats => FIRST_STRUCTURE,
            Self::Structure => groups::END,
        }
    }
}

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
        let flip = Orientation::of(position, position.king(us).file() > 3).flip;
        Self { position, flip, attacks, set }
    }

    /// What the mover and the opponent are seen to attack.
    #[inline(always)]
    pub fn attacks(&self) -> [AttackMaps; 2] {
        self.attacks
    }

    /// What the moves' features are read from.
    #[inline(always)]
    pub fn moves(&self) -> MoveView {
        MoveView::new(self.position, self.flip, &self.attacks)
    }

    /// The active inputs, each below [`InputSet::rows`], written to the start of `buffer`.
    #[inline(always)]
    pub fn inputs<'b>(&self, buffer: &'b mut [u16; MAX_ACTIVE]) -> &'b [u16] {
        let mut inputs = Inputs::default();
        let threats = self.place_inputs(&mut inputs);
        inputs.list(self.position.occupied(), threats, buffer)
    }

    /// Overwrites `inputs` with the active ones, and returns the pieces that have an input for a threat.
    #[inline(always)]
    pub fn place_inputs(&self, inputs: &mut Inputs) -> Bitboard {
        self.place_summaries(inputs);
        let theirs = self.position.by_color(!self.position.turn());
        let ours = self.position.by_color(self.position.turn());
        let [own, enemy] = &self.attacks;
        let attackers = AttackMaps::combined(own, theirs, enemy, ours);
        let defenders = AttackMaps::combined(own, ours, enemy, theirs);
        let [a, b, c, d, e, f] = threat::exchange_digits(&attackers, &defenders);
        let facts = by_square([a, b, c, d, e, f, attackers.any, theirs]);
        let roles = roles(self.position);
        let has_threats = self.set >= InputSet::Threats;
        // Working out all 64 squares side by side is quicker than 30 pieces in turn.
        for square in 0..64 {
            let facts = u16::from(facts[square]);
            let role = u16::from(roles[square]);
            let owner = facts >> 7;
            let is_attacked = facts & 64 != 0;
            let state = u16::from(is_attacked) + 2 * u16::from(facts & 3 != 0);
            let piece = ((6 * owner + role) * 64 + (square ^ self.flip) as u16) * ATTACK_STATES as u16 + state;
            let threat = FIRST_THREAT as u16 + threat::piece_input(owner, role, facts & 63);
            inputs.places[PIECES][square] = if role != u16::from(NO_ROLE) { piece } else { Inputs::EMPTY_PLACE };
            inputs.places[THREATS][square] = if is_attacked & has_threats { threat } else { Inputs::EMPTY_PLACE };
        }

        let mut threats = if has_threats { attackers.any } else { Bitboard::EMPTY };
        let room = MAX_ACTIVE - if self.set >= InputSet::Structure { self.position.occupied().len() } else { 64 };
        // Only a position that was set up has more than there is room for.
        while inputs.summary_count + threats.len() > room {
            let last = threats.0.ilog2();
            threats.0 ^= 1 << last;
            inputs.places[THREATS][last as usize] = Inputs::EMPTY_PLACE;
        }
        threats
    }

    /// Which of the four views this is, from 0: White's or Black's, mirrored or not.
    #[inline(always)]
    pub fn orientation(&self) -> usize {
        2 * self.position.turn() as usize + (self.flip & 1)
    }

    /// Those that are always active come first, so that they keep their places.
    #[inline(always)]
    fn place_summaries(&self, inputs: &mut Inputs) {
        inputs.places[SUMMARIES] = [Inputs::EMPTY_PLACE; MAX_SUMMARIES];
        let mut count = 0;
        self.for_each_summary(|input| {
            if count < MAX_SUMMARIES {
                inputs.places[SUMMARIES][count] = input as u16;
                count += 1;
            }
        });
        inputs.summary_count = count;
    }

    #[inline(always)]
    fn for_each_summary(&self, mut visit: impl FnMut(usize)) {
        if matches!(self.set, InputSet::Pieces | InputSet::Attacks) {
            return;
        }
        let position = self.position;
        let sides = [position.turn(), !position.turn()];
        let theirs = position.by_color(sides[1]);
        let [own, enemy] = &self.attacks;

        let first_summary = [PIECE_INPUTS, PIECE_INPUTS + summary::PER_SIDE];
        for &input in &summary::inputs(position, sides[0], own, enemy) {
            visit(first_summary[0] + input);
        }
        for &input in &summary::inputs(position, sides[1], enemy, own) {
            visit(first_summary[1] + input);
        }

        if self.set >= InputSet::Threats {
            for &input in &state::inputs(position, self.flip) {
                visit(FIRST_STATE + input);
            }
            visit(FIRST_THREAT + threat::king_input(position, sides[0], own, enemy));
            visit(FIRST_THREAT + threat::PER_SIDE + threat::king_input(position, sides[1], enemy, own));
        }

        if self.set >= InputSet::Structure {
            for &input in &material::inputs(position, sides, self.flip) {
                visit(input);
            }
            for &input in &pawns::inputs(position, sides, self.flip) {
                visit(input);
            }
            visit(MOTIFS[0].input(motifs::of(position, sides[0], own, enemy)));
            visit(MOTIFS[1].input(motifs::of(position, sides[1], enemy, own)));
        }

        if self.set >= InputSet::Threats && !position.rules().is_chess() {
            for input in state::counter_inputs(position) {
                visit(FIRST_COUNTER + input);
            }
        }

        let passed = summary::passed_pawns(position);
        let has_races = self.set != InputSet::Summaries && passed.len() <= race::MAX_PAWNS;
        for pawn in passed {
            let owner = usize::from(theirs.contains(pawn));
            visit(first_summary[owner] + summary::PASSED + (pawn.index() ^ self.flip));
            if has_races {
                let input = race::input(position, pawn, sides[owner], &self.attacks[owner], &self.attacks[1 - owner]);
                visit(FIRST_RACE + owner * race::PER_SIDE + input);
            }
        }
    }
}
