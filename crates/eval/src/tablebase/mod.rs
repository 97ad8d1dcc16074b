//! Syzygy endgame tablebases, through the Fathom library.

#[cfg_attr(not(feature = "tablebases"), path = "absent.rs")]
mod syzygy;

use std::fmt;

use lojfer_rules::{Move, Position, Role, Termination};
use serde::Serialize;
use syzygy::TableSet;

use crate::Wdl;

/// More than any two distances to a capture, a pawn move or a mate.
const RANKS_PER_OUTCOME: i32 = 1 << 13;

/// A result for one side: 2 is a win, 1 a win that the fifty-move rule spoils, 0 a draw, and so on down to -2.
type Outcome = i32;
const WIN: Outcome = 2;
const LOSS: Outcome = -WIN;

/// What a move leads to for the side that plays it.
struct MoveResult {
    mv: Move,
    outcome: Outcome,
    /// The plies to the next capture, pawn move or mate, this move included.
    distance: i32,
}

/// Why tables cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TablebaseError(String);

/// The result of best play for the side to move, under the fifty-move rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Verdict {
    Loss,
    Draw,
    Win,
}

impl Verdict {
    /// The same as chances.
    pub fn value(self) -> Wdl {
        match self {
            Self::Loss => Wdl::LOSS,
            Self::Draw => Wdl::DRAW,
            Self::Win => Wdl::WIN,
        }
    }

    fn of(outcome: Outcome) -> Self {
        match outcome {
            LOSS => Self::Loss,
            WIN => Self::Win,
            _ => Self::Draw,
        }
    }
}

/// A move, and what it leads to for the side that plays it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct RankedMove {
    pub mv: Move,
    pub verdict: Verdict,
    /// Higher is better, and a plain draw has 0.
    pub rank: i32,
}

impl RankedMove {
    fn new(MoveResult { mv, outcome, distance }: MoveResult) -> Self {
        // The better side hurries, and the worse one delays.
        Self { mv, verdict: Verdict::of(outcome), rank: outcome * RANKS_PER_OUTCOME - outcome.signum() * distance }
    }
}

/// The tables of some folders. It is serialised as their content, wherever they are.
#[derive(Clone, Copy, Serialize)]
pub struct Tablebase {
    #[serde(skip)]
    tables: &'static TableSet,
    #[serde(rename = "most_pieces")]
    most_men: usize,
    checksum: u32,
}

impl Tablebase {
    /// The most men that a table can have, the kings included.
    pub const MAX_MEN: usize = 7;

    /// Opens the tables in these folders, separated as in `PATH`. No table is read before it has matched its checksum.
    /// The first gigabyte is checked now, and any other table in the background, once a probe wants it.
    pub fn open(folders: &str) -> Result<Self, TablebaseError> {
        let tables = TableSet::open(folders)?;
        Ok(Self { tables, most_men: tables.most_men, checksum: tables.checksum })
    }

    /// The same tables, probed only in positions of at most this many men.
    #[must_use]
    pub fn with_probe_limit(self, men: usize) -> Self {
        Self { most_men: men.min(self.tables.most_men), ..self }
    }

    #[inline(always)]
    fn may_cover(self, position: &Position) -> bool {
        position.occupied().len() <= self.most_men
            && position.castling_rooks().is_empty()
            && position.rules().is_chess()
    }

    /// A quick probe for use within a search. It knows only positions just after a capture or a pawn move.
    #[inline(always)]
    pub fn probe_wdl(self, position: &Position) -> Option<Verdict> {
        let may_know = position.halfmove_clock() == 0 && self.may_cover(position);
        if may_know { self.tables.outcome(position).map(Verdict::of) } else { None }
    }

    /// The result of a position with any fifty-move clock.
    pub fn probe(self, position: &Position) -> Option<Verdict> {
        if let Some(verdict) = self.probe_wdl(position) {
            return Some(verdict);
        }
        self.move_results(position)?.iter().map(|result| result.outcome).max().map(Verdict::of)
    }

    /// Every legal move with its result. Playing a move of the highest rank every time wins every won position.
    /// It needs the DTZ tables, the `.rtbz` files.
    pub fn rank_moves(self, position: &Position) -> Option<Vec<RankedMove>> {
        let mut results = self.move_results(position)?;
        let is_lost = results.iter().all(|result| result.outcome == LOSS);
        for result in &mut results {
            let next = position.after(result.mv);
            if next.is_checkmate() {
                result.distance = 0;
            } else if is_lost && is_zeroing(position, result.mv) {
                // The defender's own capture or pawn move brings the end no nearer.
                result.distance += self.winning_distance(&next).unwrap_or(0);
            }
        }
        Some(results.into_iter().map(RankedMove::new).collect())
    }

    /// Every legal move with its result by the WDL tables alone. They know no distance, and so neither which moves
    /// make progress nor whether the fifty-move clock leaves enough time.
    pub fn rank_moves_by_wdl(self, position: &Position) -> Option<Vec<RankedMove>> {
        if !self.may_cover(position) || !position.has_legal_move() {
            return None;
        }
        let rank = |mv: Move| {
            let next = position.after(mv);
            let outcome = match next.outcome(next.is_check()).map(|outcome| outcome.termination) {
                Some(Termination::Checkmate) => WIN,
                Some(_) => 0,
                None => -self.tables.outcome(&next)?,
            };
            Some(RankedMove::new(MoveResult { mv, outcome, distance: 0 }))
        };
        position.legal_moves().into_iter().map(rank).collect()
    }

    fn move_results(self, position: &Position) -> Option<Vec<MoveResult>> {
        let may_know = self.may_cover(position) && position.has_legal_move();
        may_know.then(|| self.tables.move_results(position))?
    }

    fn winning_distance(self, position: &Position) -> Option<i32> {
        let results = self.move_results(position)?;
        results.iter().filter(|result| result.outcome == WIN).map(|result| result.distance).min()
    }
}

/// Whether the move resets the fifty-move clock.
fn is_zeroing(position: &Position, mv: Move) -> bool {
    position.captured(mv).is_some() || position.role_at(mv.from()) == Some(Role::Pawn)
}

impl PartialEq for Tablebase {
    fn eq(&self, other: &Self) -> bool {
        (self.most_men, self.checksum) == (other.most_men, other.checksum)
    }
}

impl Eq for Tablebase {}

impl fmt::Debug for Tablebase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tablebase({} men, checksum {})", self.most_men, self.checksum)
    }
}
