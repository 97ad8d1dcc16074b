//! Correction history: how far this game's searches have differed from the static evaluation. The same error recurs
//! in positions that are partly alike, so it is added to their evaluations.

use lojfer_eval::nearest_i16;
use lojfer_eval::prefetch::prefetch;
use lojfer_rules::{Bitboard, Color, Position, Role};
use smart_default::SmartDefault;

use super::AlphaBetaSettings;
use super::history::{PieceTo, PreviousMoves};

const PATTERN_BITS: u32 = 13;
/// The size of one table: a slot for each pattern and side to move.
const SLOTS: usize = 2 << PATTERN_BITS;
const TABLES: usize = 4;
/// Corrections are stored in this fraction of a centipawn.
const STEPS_PER_CENTIPAWN: f32 = 256.0;
/// The share of an error that is learned, for each ply searched.
const CORRECTION_RATE: f32 = 0.0155;
/// A deeper search has no more weight than one of this depth.
const MAX_DEPTH: i32 = 12;
/// In centipawns.
const MAX_STEP: f32 = 10.0;
/// In centipawns, for each table.
const MAX_CORRECTION: f32 = 50.0;
/// Odd numbers with well-mixed bits.
const MULTIPLIERS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xd6e8_feb8_6659_fd93, 0xbf58_476d_1ce4_e5b9];

/// A position's place in each table.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CorrectionSlots([u16; TABLES]);

/// Four tables end to end, keyed by the pawns, by White's other pieces, by Black's, and by the last two moves.
#[derive(Clone, Debug, SmartDefault)]
pub(super) struct CorrectionHistory(#[default(bytemuck::zeroed_box())] Box<[i16; TABLES * SLOTS]>);

/// A hash of a few sets of squares, whose high bits are the best.
#[inline(always)]
fn mix<const N: usize>(sets: [Bitboard; N]) -> u64 {
    let sum = (0..N).fold(0, |sum: u64, i| sum.wrapping_add(sets[i].0.wrapping_mul(MULTIPLIERS[i])));
    (sum ^ sum >> 32).wrapping_mul(MULTIPLIERS[0])
}

/// A hash of where both sides' pawns stand, whose high bits are the best.
#[inline(always)]
pub(super) fn pawn_key(position: &Position) -> u64 {
    mix([position.pieces(Color::White, Role::Pawn), position.pieces(Color::Black, Role::Pawn)])
}

impl CorrectionHistory {
    /// It starts to fetch them too.
    #[inline(always)]
    pub fn slots(&self, position: &Position, previous: PreviousMoves) -> CorrectionSlots {
        let of = |role| position.by_role(role);
        // The three binary digits of each piece's role.
        let ones = of(Role::Knight) | of(Role::Rook) | of(Role::King);
        let twos = of(Role::Bishop) | of(Role::Rook);
        let fours = of(Role::Queen) | of(Role::King);
        let pieces = |own: Bitboard| mix([ones & own, twos & own, fours & own]);
        let move_key = |played: Option<PieceTo>| played.map_or(0, |played| played.index() as u64 + 1);
        let moves = (move_key(previous.last) << 16 | move_key(previous.own_last)).wrapping_mul(MULTIPLIERS[0]);
        let keys = [
            pawn_key(position),
            pieces(position.by_color(Color::White)),
            pieces(position.by_color(Color::Black)),
            moves,
        ];
        let mut slots = [0; TABLES];
        for table in 0..TABLES {
            let slot = table * SLOTS + 2 * (keys[table] >> (64 - PATTERN_BITS)) as usize + position.turn() as usize;
            prefetch(&self.0[slot]);
            slots[table] = slot as u16;
        }
        CorrectionSlots(slots)
    }

    /// What to add to the evaluator's value.
    #[inline(always)]
    pub fn of(&self, settings: &AlphaBetaSettings, CorrectionSlots(slots): CorrectionSlots) -> i32 {
        let stored = |table: usize| i32::from(self.0[usize::from(slots[table])]);
        let by_pieces = settings.correction_weight * (stored(0) + stored(1) + stored(2)) as f32;
        ((by_pieces + settings.continuation_correction * stored(3) as f32) / STEPS_PER_CENTIPAWN) as i32
    }

    /// Notes that a search of this depth found the corrected value too low by `error`.
    #[inline]
    pub fn update(&mut self, CorrectionSlots(slots): CorrectionSlots, error: i32, depth: i32) {
        let step = ((error * depth.min(MAX_DEPTH)) as f32 * CORRECTION_RATE).clamp(-MAX_STEP, MAX_STEP);
        // History gravity: what is kept of an entry holds it within its bound.
        let kept = 1.0 - step.abs() / MAX_CORRECTION;
        for slot in slots {
            let entry = &mut self.0[usize::from(slot)];
            *entry = nearest_i16(f32::from(*entry) * kept + step * STEPS_PER_CENTIPAWN);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_is_bounded_and_carries_over_to_the_same_mover_in_like_positions() {
        let read = |fen: &str| fen.parse::<Position>().unwrap();
        let settings = AlphaBetaSettings { correction_weight: 1.0, continuation_correction: 0.0, ..Default::default() };
        let mut corrections = CorrectionHistory::default();
        let learned = corrections.slots(&read("4k3/p7/8/8/8/8/P6N/4K3 w - -"), PreviousMoves::default());
        for _ in 0..1000 {
            corrections.update(learned, 5000, 20);
        }
        // How many of the three tables know the position.
        let known = |fen| {
            let correction = corrections.of(&settings, corrections.slots(&read(fen), PreviousMoves::default()));
            (correction as f32 / MAX_CORRECTION).round()
        };
        assert_eq!(known("4k3/p7/8/8/8/8/P6N/4K3 w - -"), 3.0);
        assert_eq!(known("3k4/p7/8/8/8/8/P6N/3K4 w - -"), 1.0);
        assert_eq!(known("4k3/p7/8/8/8/8/P6B/4K3 w - -"), 2.0, "another piece on the same square");
        assert_eq!(known("4k3/P7/8/8/8/8/p6N/4K3 w - -"), 2.0, "the pawns have changed colour");
        assert_eq!(known("4k3/p7/8/8/8/8/P6N/4K3 b - -"), 0.0);
    }
}
