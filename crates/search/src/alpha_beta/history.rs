//! The history heuristics: how often each move has caused a cut-off, as a moving average from -1 to 1.

use std::hint::select_unpredictable;

use lojfer_eval::prefetch::prefetch;
use lojfer_rules::{Move, Position, Role};

use super::AlphaBetaSettings;

/// Role × square, and some to spare so that an index is made safe by a mask.
const OWN_ARRIVALS: usize = 8 * 64;
/// Side × role × square.
const ARRIVALS: usize = 2 * OWN_ARRIVALS;
const QUIET_MOVES: usize = 64 * 64;
/// Quiet moves by origin and destination, and then captures by victim and arrival.
const OWN_MOVES: usize = QUIET_MOVES + 8 * OWN_ARRIVALS;
/// Continuations are kept in bytes, as there are many.
const BYTE_UNIT: f32 = i8::MAX as f32;
const CACHE_LINE: usize = 64;

/// Which piece a move brings to which square.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival(pub usize);

impl Arrival {
    #[inline(always)]
    pub fn of(position: &Position, mv: Move) -> Self {
        Self(position.turn() as usize * OWN_ARRIVALS + own_arrival(position, mv))
    }
}

#[inline(always)]
fn own_arrival(position: &Position, mv: Move) -> usize {
    position.role_at(mv.from()).unwrap_or(Role::Pawn) as usize * 64 + mv.to().index()
}

/// A move's index below [`OWN_MOVES`]. Castling, which is stored as the king's capture of its rook, counts as that.
#[inline(always)]
fn move_index(position: &Position, mv: Move) -> usize {
    let victim = position.role_at(mv.to());
    let capture = QUIET_MOVES + victim.unwrap_or(Role::Pawn) as usize * OWN_ARRIVALS + own_arrival(position, mv);
    select_unpredictable(victim.is_some(), capture, mv.from().index() * 64 + mv.to().index()) % OWN_MOVES
}

/// The moves one and two plies before a position. A null move, and one before the root, is none.
pub(super) type Previous = [Option<Arrival>; 2];

pub(super) struct History {
    /// Butterfly and capture history, by side and [`move_index`].
    moves: Vec<[f32; OWN_MOVES]>,
    /// Countermove and follow-up history, by an earlier move's arrival and this one's. The last row stays empty.
    continuations: Vec<[i8; OWN_ARRIVALS]>,
}

/// The rows of the continuations that belong to a position.
#[inline(always)]
fn rows([last, own_last]: Previous) -> [usize; 2] {
    [last.map_or(2 * ARRIVALS, |last| last.0), own_last.map_or(2 * ARRIVALS, |own_last| ARRIVALS + own_last.0)]
}

impl History {
    pub fn new() -> Self {
        Self { moves: vec![[0.0; OWN_MOVES]; 2], continuations: vec![[0; OWN_ARRIVALS]; 2 * ARRIVALS + 1] }
    }

    pub fn clear(&mut self) {
        self.moves.as_flattened_mut().fill(0.0);
        self.continuations.as_flattened_mut().fill(0);
    }

    /// Starts to fetch what [`add_scores`](Self::add_scores) will read.
    #[inline(always)]
    pub fn prefetch(&self, previous: Previous) {
        for row in rows(previous) {
            for role in Role::ALL {
                prefetch(&self.continuations[row][role as usize * CACHE_LINE]);
            }
        }
    }

    /// Adds each move's history to its score, which is on the scale of a prior's logarithm.
    #[inline(always)]
    pub fn add_scores(
        &self,
        settings: &AlphaBetaSettings,
        position: &Position,
        previous: Previous,
        moves: &[Move],
        scores: &mut [f32],
    ) {
        let own = &self.moves[position.turn() as usize];
        let [countermoves, follow_ups] = rows(previous);
        let countermoves = &self.continuations[countermoves];
        let follow_ups = &self.continuations[follow_ups];
        let weights = [settings.history_weight, settings.capture_history_weight];
        let countermove_weight = settings.answer_weight / BYTE_UNIT;
        let follow_up_weight = settings.follow_up_weight / BYTE_UNIT;
        for (&mv, score) in moves.iter().zip(scores) {
            let index = move_index(position, mv);
            let arrival = own_arrival(position, mv);
            *score += weights[index / QUIET_MOVES] * own[index]
                + countermove_weight * f32::from(countermoves[arrival])
                + follow_up_weight * f32::from(follow_ups[arrival]);
        }
    }

    /// Raises the move that caused a cut-off at this depth, or lowers one that was tried before it.
    #[inline(always)]
    pub fn update(&mut self, position: &Position, previous: Previous, mv: Move, depth: i32, has_cut_off: bool) {
        let target = if has_cut_off { 1.0 } else { -1.0 };
        let depth = depth as f32;
        let own = &mut self.moves[position.turn() as usize][move_index(position, mv)];
        *own += (0.015 * depth).min(0.15) * (target - *own);
        // Each continuation is seen more rarely, so it learns faster.
        let rate = (0.04 * depth).min(0.3);
        for row in rows(previous) {
            if row < 2 * ARRIVALS {
                let entry = &mut self.continuations[row][own_arrival(position, mv)];
                *entry = (f32::from(*entry) + rate * (target * BYTE_UNIT - f32::from(*entry))) as i8;
            }
        }
    }
}
