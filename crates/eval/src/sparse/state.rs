//! Inputs for the parts of a position that are not on the board: castling, en passant, the fifty-move clock and a
//! rule set's counters.

use lojfer_rules::{Color, MAX_COUNTER, Position};

/// For each side: whether it may castle with the rook nearer to the view's a-file, and with the other.
const CASTLING_STATES: usize = 16;
const CLOCK_STEPS: usize = 16;
const PLIES_PER_CLOCK_STEP: usize = 8;
/// The number of inputs.
pub(super) const COUNT: usize = CASTLING_STATES + CLOCK_STEPS;
/// In chess a capture en passant is possible only when the clock is 0. So it takes a step that the clock never reaches.
const EN_PASSANT_STEP: usize = CLOCK_STEPS - 1;

/// One for each value above 0 of each of [`Position::counters`].
pub(super) const COUNTER_INPUTS: usize = 4 * MAX_COUNTER as usize;

/// The two active inputs. `flip` turns a square's index into the mover's view by exclusive-or.
#[inline(always)]
pub(super) fn inputs(position: &Position, flip: usize) -> [usize; 2] {
    let file = |square: lojfer_rules::Square| (square.index() ^ flip) % 8;
    let mut castling = 0;
    for rook in position.castling_rooks() {
        let side = if rook.rank() == 0 { Color::White } else { Color::Black };
        let is_beyond_king = file(rook) > file(position.king(side));
        castling |= 1 << (2 * usize::from(side != position.turn()) + usize::from(is_beyond_king));
    }
    let step = if position.en_passant().is_some() { EN_PASSANT_STEP } else { clock_step(position) };
    [castling, CASTLING_STATES + step]
}

/// The active inputs, below [`COUNTER_INPUTS`], for the counters.
#[inline(always)]
pub(super) fn counter_inputs(position: &Position) -> impl Iterator<Item = usize> {
    let counters = position.counters().into_iter().zip((0..).step_by(MAX_COUNTER.into()));
    counters.filter_map(|(count, first)| Some(first + usize::from(count.checked_sub(1)?)))
}

/// All that the network is shown of the fifty-move clock. A position's hash leaves the clock out.
#[inline(always)]
pub fn clock_step(position: &Position) -> usize {
    usize::from(position.halfmove_clock().min(100)) / PLIES_PER_CLOCK_STEP
}
