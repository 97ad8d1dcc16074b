//! The history heuristics: how often each move has caused a cut-off, as a moving average from -1 to 1.

use lojfer_rules::{Move, Position};

use super::AlphaBetaSettings;

/// Side × role × square.
const ARRIVALS: usize = 2 * 6 * 64;
/// Continuations are kept in bytes, as there are many.
const BYTE_UNIT: f32 = i8::MAX as f32;

/// Which piece a move brings to which square.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival(usize);

impl Arrival {
    #[inline(always)]
    pub fn of(position: &Position, mv: Move) -> Self {
        let role = position.role_at(mv.from()).map_or(0, |role| role as usize);
        Self((position.turn() as usize * 6 + role) * 64 + mv.to().index())
    }
}

/// The moves one and two plies before a position. A null move, and one before the root, is none.
pub(super) type Previous = [Option<Arrival>; 2];

pub(super) struct History {
    /// By side, origin and destination.
    butterfly: Vec<f32>,
    /// By arrival and victim.
    captures: Vec<f32>,
    /// By an earlier move's arrival and this one's. The sides tell a countermove from a follow-up.
    continuations: Vec<i8>,
}

impl History {
    pub fn new() -> Self {
        Self {
            butterfly: vec![0.0; 2 * 64 * 64],
            captures: vec![0.0; ARRIVALS * 6],
            continuations: vec![0; ARRIVALS * ARRIVALS],
        }
    }

    pub fn clear(&mut self) {
        self.butterfly.fill(0.0);
        self.captures.fill(0.0);
        self.continuations.fill(0);
    }

    #[inline(always)]
    fn butterfly_index(position: &Position, mv: Move) -> usize {
        (position.turn() as usize * 64 + mv.from().index()) * 64 + mv.to().index()
    }

    /// What history adds to the logarithm of a move's prior.
    #[inline(always)]
    pub fn score(&self, settings: &AlphaBetaSettings, position: &Position, previous: Previous, mv: Move) -> f32 {
        let Arrival(arrival) = Arrival::of(position, mv);
        let own = match position.captured(mv) {
            Some(victim) => settings.capture_history_weight * self.captures[arrival * 6 + victim as usize],
            None => settings.history_weight * self.butterfly[Self::butterfly_index(position, mv)],
        };
        let [countermove, follow_up] = previous.map(|earlier| {
            earlier.map_or(0.0, |Arrival(earlier)| f32::from(self.continuations[earlier * ARRIVALS + arrival]))
        });
        own + (settings.answer_weight * countermove + settings.follow_up_weight * follow_up) * BYTE_UNIT.recip()
    }

    /// Raises the move that caused a cut-off at this depth, or lowers one that was tried before it.
    #[inline(always)]
    pub fn update(&mut self, position: &Position, previous: Previous, mv: Move, depth: i32, has_cut_off: bool) {
        let target = if has_cut_off { 1.0 } else { -1.0 };
        let Arrival(arrival) = Arrival::of(position, mv);
        let own = match position.captured(mv) {
            Some(victim) => &mut self.captures[arrival * 6 + victim as usize],
            None => &mut self.butterfly[Self::butterfly_index(position, mv)],
        };
        *own += (0.015 * depth as f32).min(0.15) * (target - *own);
        // Each continuation is seen more rarely, so it learns faster.
        let rate = (0.04 * depth as f32).min(0.3);
        for Arrival(earlier) in previous.into_iter().flatten() {
            let entry = &mut self.continuations[earlier * ARRIVALS + arrival];
            *entry = (f32::from(*entry) + rate * (target * BYTE_UNIT - f32::from(*entry))) as i8;
        }
    }
}
