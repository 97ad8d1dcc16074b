//! Correction history: the evaluator's errors, as this game's searches have found them. They recur in positions that
//! are partly alike.

use lojfer_rules::{Color, Position, Role};

use super::AlphaBetaSettings;
use super::history::Previous;

const PATTERN_BITS: u32 = 12;
const SLOTS: usize = 2 << PATTERN_BITS;
const RATE_PER_PLY: f32 = 1.0 / 128.0;
const MOST_PLIES: i32 = 12;
/// In centipawns, as is the next.
const MOST_STEP: f32 = 10.0;
const MOST_CORRECTION: f32 = 50.0;

/// For the mover, by the pawns, by White's other pieces, by Black's, and by the last two moves.
#[derive(Clone, Debug)]
pub(super) struct Corrections(Vec<f32>);

impl Corrections {
    pub fn new() -> Self {
        Self(vec![0.0; 4 * SLOTS])
    }

    pub fn clear(&mut self) {
        self.0.fill(0.0);
    }

    #[inline(always)]
    fn slots(position: &Position, previous: Previous) -> [usize; 4] {
        let slot = |squares: u64| {
            let mixed = squares.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let pattern = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> (64 - PATTERN_BITS);
            2 * pattern as usize + position.turn() as usize
        };
        let pawns = position.by_role(Role::Pawn);
        let pieces = |side| (position.by_color(side) & !pawns).0;
        let arrival = |plies: usize| previous[plies].map_or(0, |arrival| arrival.0 as u64 + 1);
        [
            slot(pawns.0),
            SLOTS + slot(pieces(Color::White)),
            2 * SLOTS + slot(pieces(Color::Black)),
            3 * SLOTS + slot(arrival(0) << 16 | arrival(1)),
        ]
    }

    /// What to add to the evaluator's value.
    #[inline(always)]
    pub fn of(&self, settings: &AlphaBetaSettings, position: &Position, previous: Previous) -> f32 {
        let [pawns, white, black, moves] = Self::slots(position, previous);
        settings.correction_weight * (self.0[pawns] + self.0[white] + self.0[black])
            + settings.continuation_correction * self.0[moves]
    }

    /// Notes that a search of this depth found the corrected value too low by `error`.
    #[inline]
    pub fn learn(&mut self, position: &Position, previous: Previous, error: i32, depth: i32) {
        let step = ((error * depth.min(MOST_PLIES)) as f32 * RATE_PER_PLY).clamp(-MOST_STEP, MOST_STEP);
        for slot in Self::slots(position, previous) {
            self.0[slot] += step - self.0[slot] * step.abs() / MOST_CORRECTION;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_is_bounded_and_carries_over_to_the_same_mover_in_like_positions() {
        let read = |fen: &str| fen.parse::<Position>().unwrap();
        let (learned, mut corrections) = (read("4k3/p7/8/8/8/8/P7/4K3 w - -"), Corrections::new());
        (0..1000).for_each(|_| corrections.learn(&learned, [None; 2], 5000, 20));
        let settings = AlphaBetaSettings { correction_weight: 1.0, continuation_correction: 0.0, ..Default::default() };
        let of = |position: &Position| corrections.of(&settings, position, [None; 2]);
        assert!((of(&learned) - 3.0 * MOST_CORRECTION).abs() < 0.1);
        assert!((of(&read("3k4/p7/8/8/8/8/P7/3K4 w - -")) - MOST_CORRECTION).abs() < 0.1);
        assert_eq!(of(&read("4k3/p7/8/8/8/8/P7/4K3 b - -")), 0.0);
    }
}
