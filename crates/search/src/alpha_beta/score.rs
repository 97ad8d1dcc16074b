//! Scores: centipawns for the side to move, with tablebase wins and mates beyond them.

use lojfer_eval::Wdl;

pub(super) const MAX_PLIES: usize = 128;
/// A mate in `n` plies from the root scores `MATE - n`.
pub(super) const MATE: i32 = 30_000;
/// Scores from here up are mates.
pub(super) const MATE_BOUND: i32 = MATE - 1000;
/// A tablebase win `n` plies from the root scores `TABLEBASE_WIN - n`.
pub(super) const TABLEBASE_WIN: i32 = MATE_BOUND - 1000;
/// Scores from here up are mates or tablebase wins.
pub(super) const DECISIVE: i32 = TABLEBASE_WIN - 1000;
pub(super) const INFINITY: i32 = MATE + 1;
pub(super) const DRAW: i32 = 0;

/// Whether a score is a mate or a tablebase's win or loss.
#[inline(always)]
pub(super) fn is_decisive(score: i32) -> bool {
    score.abs() >= DECISIVE
}

/// The expected score, from 0 to 1.
pub(super) fn expected_score(score: i32) -> f32 {
    1.0 / (1.0 + (-score as f32 / Wdl::CENTIPAWNS_PER_LOGIT).exp())
}

/// The table counts a mate's distance from its own position, where the search counts it from the root.
#[inline(always)]
pub(super) fn to_table(score: i32, ply: usize) -> i32 {
    if is_decisive(score) { score + score.signum() * ply as i32 } else { score }
}

#[inline(always)]
pub(super) fn from_table(score: i32, ply: usize) -> i32 {
    if is_decisive(score) { score - score.signum() * ply as i32 } else { score }
}
