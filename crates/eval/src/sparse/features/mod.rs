//! A user's own inputs: a small program over bitboards, which a network file stores as text. docs/own-ideas.md has
//! the language.
//!
//! The program runs once for each side, with the board turned so that this side plays upwards.

mod parse;

use std::str::FromStr;
use std::sync::Arc;

use lojfer_rules::{Bitboard, Role, Square, attacks};
pub use parse::FeatureError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;

/// The most features of one network.
const MAX_FEATURES: usize = 16;
/// The most operations in a program. An operation's index fits a byte.
const MAX_OPERATIONS: usize = 256;
/// A feature has this many inputs for each side: one for each square, or for each count.
pub const FEATURE_INPUTS: usize = 64;

/// The index of the operation whose result is meant.
type Operand = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Role(Role),
    Pieces,
    Attacks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Constant(u64),
    /// Something of the side's own, at 0, or of its opponent's, at 1.
    Load(usize, Source),
    Not(Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    Xor(Operand, Operand),
    Shift(Operand, Step),
    Fill(Operand, Step),
    /// What pieces of this kind would attack from these squares.
    Attacks(Operand, Role),
    /// One bit, at the number of squares or at this limit.
    Count(Operand, u32),
}

/// A shift of a bitboard: a rotation, and the squares that have not wrapped around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Step {
    rotation: u32,
    arrivals: u64,
}

impl Step {
    /// As for the operators `<<` and `>>`, which carry squares over the board's sides.
    fn of_bits(bits: i32) -> Self {
        let arrivals = if bits >= 0 { u64::MAX << bits } else { u64::MAX >> -bits };
        Self { rotation: bits.rem_euclid(64) as u32, arrivals }
    }

    fn on_board(files: i32, ranks: i32) -> Self {
        let step = Self::of_bits(8 * ranks + files);
        let reached = (0..8).filter(|&file| (0..8).contains(&(i32::from(file) - files)));
        Self { arrivals: step.arrivals & reached.map(|file| Bitboard::file(file).0).sum::<u64>(), ..step }
    }

    #[inline(always)]
    fn apply(self, squares: u64) -> u64 {
        squares.rotate_left(self.rotation) & self.arrivals
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Program {
    text: String,
    operations: Vec<Operation>,
    outputs: Vec<Operand>,
}

/// Further inputs of a sparse network. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Features(Arc<Program>);

/// The active inputs of each feature, a bit each: the mover's, and the opponent's.
pub type FeatureBits = [u64; 2];

impl Features {
    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.outputs.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.outputs.is_empty()
    }

    /// The program.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Overwrites `bits`, which has an entry for each feature. `results` is room to work in, for any number of calls.
    pub fn evaluate(&self, view: &View, results: &mut Vec<FeatureBits>, bits: &mut [FeatureBits]) {
        results.clear();
        for &operation in &self.0.operations {
            let of = |operand: Operand| results[usize::from(operand)];
            let pairwise = |a, b, combine: fn(u64, u64) -> u64| [0, 1].map(|side| combine(of(a)[side], of(b)[side]));
            let result = match operation {
                Operation::Constant(squares) => [squares; 2],
                Operation::Load(whose, source) => [0, 1].map(|side| seen(view, side, load(view, side ^ whose, source))),
                Operation::Not(a) => of(a).map(|squares| !squares),
                Operation::And(a, b) => pairwise(a, b, |a, b| a & b),
                Operation::Or(a, b) => pairwise(a, b, |a, b| a | b),
                Operation::Xor(a, b) => pairwise(a, b, |a, b| a ^ b),
                Operation::Shift(a, step) => of(a).map(|squares| step.apply(squares)),
                Operation::Fill(a, step) => of(a).map(|squares| (1..8).fold(squares, |all, _| all | step.apply(all))),
                Operation::Attacks(a, role) => {
                    [0, 1].map(|side| attacks_from(of(a)[side], role, seen(view, side, view.position.occupied())))
                }
                Operation::Count(a, most) => of(a).map(|squares| 1 << squares.count_ones().min(most)),
            };
            results.push(result);
        }
        for (bits, &output) in bits.iter_mut().zip(&self.0.outputs) {
            *bits = results[usize::from(output)];
        }
    }
}

#[inline(always)]
fn load(view: &View, owner: usize, source: Source) -> Bitboard {
    let color = if owner == 0 { view.position.turn() } else { !view.position.turn() };
    match source {
        Source::Role(role) => view.position.pieces(color, role),
        Source::Pieces => view.position.by_color(color),
        // A network of the inputs `pieces` has not worked them out.
        Source::Attacks if view.attacks[owner].any.is_empty() => view.position.attack_maps(color).any,
        Source::Attacks => view.attacks[owner].any,
    }
}

/// The squares as the network sees them for this side, which is 0 for the mover.
#[inline(always)]
fn seen(view: &View, side: usize, Bitboard(squares): Bitboard) -> u64 {
    let squares = if view.flip & 7 != 0 { squares.reverse_bits().swap_bytes() } else { squares };
    if (view.flip >= 8) != (side == 1) { squares.swap_bytes() } else { squares }
}

fn attacks_from(squares: u64, role: Role, occupied: u64) -> u64 {
    let of = |square: Square| match role {
        Role::Knight => attacks::knight(square),
        Role::Bishop => attacks::bishop(square, Bitboard(occupied)),
        Role::Rook => attacks::rook(square, Bitboard(occupied)),
        _ => attacks::king(square),
    };
    Bitboard(squares).into_iter().fold(0, |all, square| all | of(square).0)
}

impl FromStr for Features {
    type Err = FeatureError;

    fn from_str(text: &str) -> Result<Self, FeatureError> {
        parse::program(text).map(Arc::new).map(Self)
    }
}

impl TryFrom<String> for Features {
    type Error = FeatureError;

    fn try_from(text: String) -> Result<Self, FeatureError> {
        text.parse()
    }
}

impl From<Features> for String {
    fn from(features: Features) -> Self {
        features.text().to_owned()
    }
}
