//! Rule sets: the changes to chess that Lojfer knows, and what each one means.
//!
//! The rest of the crate asks the methods of [`Rules`], and never for a rule by its name. Its hot loops take the rules
//! as an argument, and are compiled once with the constant [`Rules::CHESS`] and once for all others.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::excerpt;
use crate::{Bitboard, Color, Move};

const NO_CASTLING: u32 = 1 << 0;
const LATE_CASTLING: u32 = 1 << 1;
const NO_DOUBLE_STEP: u32 = 1 << 2;
const STALEMATE_WINS: u32 = 1 << 3;
const TORPEDO: u32 = 1 << 4;
const SEMI_TORPEDO: u32 = 1 << 5;
const PAWN_BACK: u32 = 1 << 6;
const PAWN_SIDEWAYS: u32 = 1 << 7;
const SELF_CAPTURE: u32 = 1 << 8;
const THREE_CHECK: u32 = 1 << 9;
const HILL: u32 = 1 << 10;
const RACE: u32 = 1 << 11;

const CASTLING_RULES: u32 = NO_CASTLING | LATE_CASTLING;
const DOUBLE_STEP_RULES: u32 = NO_DOUBLE_STEP | TORPEDO | SEMI_TORPEDO;
const PAWN_RULES: u32 = DOUBLE_STEP_RULES | PAWN_BACK | PAWN_SIDEWAYS;

/// One change to chess.
struct Rule {
    bit: u32,
    /// Fairy-Stockfish's, where it has one.
    name: &'static str,
    /// As Lichess writes it in a PGN's `Variant` tag.
    title: Option<&'static str>,
    /// The rules that it contradicts, or leaves nothing to change.
    excludes: u32,
}

const RULES: &[Rule] = &[
    Rule { bit: NO_CASTLING, name: "nocastle", title: None, excludes: CASTLING_RULES },
    Rule { bit: LATE_CASTLING, name: "nocastle10", title: None, excludes: CASTLING_RULES },
    Rule { bit: NO_DOUBLE_STEP, name: "pawnonesquare", title: None, excludes: DOUBLE_STEP_RULES },
    Rule { bit: STALEMATE_WINS, name: "stalematewin", title: None, excludes: 0 },
    Rule { bit: TORPEDO, name: "torpedo", title: None, excludes: DOUBLE_STEP_RULES },
    Rule { bit: SEMI_TORPEDO, name: "semitorpedo", title: None, excludes: DOUBLE_STEP_RULES },
    Rule { bit: PAWN_BACK, name: "pawnback", title: None, excludes: 0 },
    Rule { bit: PAWN_SIDEWAYS, name: "pawnsideways", title: None, excludes: 0 },
    Rule { bit: SELF_CAPTURE, name: "selfcapture", title: None, excludes: 0 },
    Rule { bit: THREE_CHECK, name: "3check", title: Some("Three-check"), excludes: 0 },
    Rule { bit: HILL, name: "kingofthehill", title: Some("King of the Hill"), excludes: 0 },
    Rule {
        bit: RACE,
        name: "racingkings",
        title: Some("Racing Kings"),
        excludes: CASTLING_RULES | PAWN_RULES | THREE_CHECK | HILL,
    },
];

/// What programs call standard chess.
const CHESS_NAMES: [&str; 4] = ["chess", "standard", "normal", "classical"];

/// Why a text names no rule set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RulesError(String);

/// A rule set: standard chess with some changes. Parse one from names joined by `+`; `Display` writes those.
///
/// ```
/// use lojfer_rules::Rules;
///
/// let rules: Rules = "3check+torpedo".parse()?;
/// assert_eq!(rules.start().to_string(), "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 3+3 0 1");
/// assert!("torpedo+pawnonesquare".parse::<Rules>().is_err());
/// # Ok::<(), lojfer_rules::RulesError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rules(pub(crate) u32);

/// What the rules mean.
impl Rules {
    /// Standard chess.
    pub const CHESS: Self = Self(0);
    /// The rules under which a FEN loses nothing: any square may have been passed, and checks are counted.
    pub(crate) const WIDEST: [Self; 2] = [Self(TORPEDO), Self(TORPEDO | THREE_CHECK)];

    /// Whether this is standard chess.
    #[inline(always)]
    pub const fn is_chess(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    const fn has(self, bits: u32) -> bool {
        self.0 & bits != 0
    }

    /// The FEN of a start of its own, in the place of an array of chess.
    pub(crate) fn own_start(self) -> Option<&'static str> {
        self.has(RACE).then_some("8/8/8/8/8/8/krbnNBRK/qrbnNBRQ w - - 0 1")
    }

    /// Whether its positions may have pawns.
    pub fn has_pawns(self) -> bool {
        !self.has(RACE)
    }

    /// Whether Black plays down the board. In a race both sides go up.
    #[inline(always)]
    pub fn has_opposite_directions(self) -> bool {
        !self.has(RACE)
    }

    /// The first move in which a side may castle, if it ever may.
    #[inline(always)]
    pub(crate) fn first_castling_move(self) -> Option<u32> {
        match () {
            () if self.has(NO_CASTLING | RACE) => None,
            () if self.has(LATE_CASTLING) => Some(11),
            () => Some(1),
        }
    }

    /// The squares that a pawn may pass in a double step.
    #[inline(always)]
    pub(crate) fn passable_squares(self, color: Color) -> Bitboard {
        let rank = |rank: u8| Bitboard::rank(color.back_rank() ^ rank);
        match () {
            () if self.has(NO_DOUBLE_STEP) => Bitboard::EMPTY,
            () if self.has(TORPEDO) => !(Bitboard::BACK_RANKS | rank(1)),
            () if self.has(SEMI_TORPEDO) => rank(2) | rank(3),
            () => rank(2),
        }
    }

    /// The squares from which a pawn may promote in one move.
    #[inline(always)]
    pub fn promoting_origins(self, color: Color) -> Bitboard {
        let seventh_rank = Bitboard::rank(color.back_rank() ^ 6);
        seventh_rank | (seventh_rank & self.passable_squares(color)).shifted(-color.forward())
    }

    #[inline(always)]
    pub(crate) fn pawns_step_back(self) -> bool {
        self.has(PAWN_BACK)
    }

    #[inline(always)]
    pub(crate) fn pawns_step_sideways(self) -> bool {
        self.has(PAWN_SIDEWAYS)
    }

    /// Whether a pawn's move that captures nothing resets the fifty-move clock. It does if it cannot be undone.
    #[inline(always)]
    pub(crate) fn is_pawn_move_final(self, mv: Move) -> bool {
        match () {
            () if self.pawns_step_back() => mv.promotion().is_some(),
            () if self.pawns_step_sideways() => mv.from().rank() != mv.to().rank(),
            () => true,
        }
    }

    /// Whether a side may capture its own pieces, but for its king.
    #[inline(always)]
    pub fn allows_self_capture(self) -> bool {
        self.has(SELF_CAPTURE)
    }

    #[inline(always)]
    pub(crate) fn allows_checks(self) -> bool {
        !self.has(RACE)
    }

    /// The number of checks that wins, if any does.
    #[inline(always)]
    pub fn checks_to_win(self) -> Option<u8> {
        self.has(THREE_CHECK).then_some(3)
    }

    /// The squares on which a king wins.
    #[inline(always)]
    pub(crate) fn goal(self) -> Bitboard {
        match () {
            () if self.has(HILL) => (Bitboard::file(3) | Bitboard::file(4)) & (Bitboard::rank(3) | Bitboard::rank(4)),
            () if self.has(RACE) => Bitboard::rank(7),
            () => Bitboard::EMPTY,
        }
    }

    /// Whether Black draws by reaching the goal in the move after White.
    #[inline(always)]
    pub(crate) fn lets_black_follow(self) -> bool {
        self.has(RACE)
    }

    #[inline(always)]
    pub(crate) fn stalemate_wins(self) -> bool {
        self.has(STALEMATE_WINS)
    }
}

/// A name in lower case, without the spaces and hyphens that programs differ in.
pub(crate) fn bare(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '_'], "")
}

/// What the rules are called.
impl Rules {
    /// Standard chess, and then each single change.
    pub fn singles() -> impl Iterator<Item = Self> {
        std::iter::once(Self::CHESS).chain(RULES.iter().map(|rule| Self(rule.bit)))
    }

    fn parts(self) -> impl Iterator<Item = &'static Rule> {
        RULES.iter().filter(move |rule| self.has(rule.bit))
    }

    /// The value of a PGN's `Variant` tag.
    pub fn title(self) -> String {
        let own = RULES.iter().find(|rule| rule.bit == self.0).and_then(|rule| rule.title);
        own.map_or_else(|| self.to_string(), str::to_owned)
    }

    fn with(self, name: &str) -> Result<Self, RulesError> {
        let wanted = bare(name);
        if CHESS_NAMES.contains(&wanted.as_str()) {
            return Ok(self);
        }
        let is_named = |rule: &&Rule| rule.name == wanted || rule.title.is_some_and(|title| bare(title) == wanted);
        let Some(new) = RULES.iter().find(is_named) else {
            let names: Vec<_> = Self::singles().map(String::from).collect();
            let hint = if wanted.ends_with("960") { ". Chess960 is a start, which goes with any of them" } else { "" };
            return Err(RulesError(format!(
                "there is no rule set `{}`; give one of {}, or several joined by `+`{hint}",
                excerpt(name.trim()),
                names.join(", ")
            )));
        };
        let clashes = |old: &&Rule| old.bit != new.bit && (old.excludes & new.bit | new.excludes & old.bit) != 0;
        match self.parts().find(clashes) {
            Some(old) => Err(RulesError(format!("`{}` and `{}` contradict each other; drop one", old.name, new.name))),
            None => Ok(Self(self.0 | new.bit)),
        }
    }
}

impl FromStr for Rules {
    type Err = RulesError;

    fn from_str(text: &str) -> Result<Self, RulesError> {
        text.split('+').try_fold(Self::CHESS, Self::with)
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.parts().map(|rule| rule.name).collect();
        if self.is_chess() { f.write_str(CHESS_NAMES[0]) } else { f.write_str(&names.join("+")) }
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Rules> for String {
    fn from(rules: Rules) -> Self {
        rules.to_string()
    }
}

impl TryFrom<String> for Rules {
    type Error = RulesError;

    fn try_from(text: String) -> Result<Self, RulesError> {
        text.parse()
    }
}
