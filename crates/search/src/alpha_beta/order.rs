//! The order in which moves are tried.

use lojfer_rules::{Move, Position, Role};

/// A move that is waiting for its turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiting {
    pub mv: Move,
    /// The logarithm of its prior, with its history added.
    pub promise: f32,
}

/// How often each quiet move has refuted others, from -1 to 1.
#[derive(Clone, Debug)]
pub(super) struct History(Vec<f32>);

impl History {
    pub fn new() -> Self {
        Self(vec![0.0; 2 * 64 * 64])
    }

    pub fn clear(&mut self) {
        self.0.fill(0.0);
    }

    #[inline(always)]
    fn index(position: &Position, mv: Move) -> usize {
        (position.turn() as usize * 64 + mv.from().index()) * 64 + mv.to().index()
    }

    #[inline(always)]
    pub fn of(&self, position: &Position, mv: Move) -> f32 {
        self.0[Self::index(position, mv)]
    }

    /// Raises the last of the moves `tried`, which refuted the position, and lowers the others.
    #[inline]
    pub fn reward(&mut self, position: &Position, tried: &[Waiting], depth: i32) {
        const RATE_PER_PLY: f32 = 0.015;
        const MOST_RATE: f32 = 0.15;
        let rate = (RATE_PER_PLY * depth as f32).min(MOST_RATE);
        for (index, &Waiting { mv, .. }) in tried.iter().enumerate() {
            let record = &mut self.0[Self::index(position, mv)];
            *record += rate * (if index + 1 == tried.len() { 1.0 } else { -1.0 } - *record);
        }
    }
}

#[inline(always)]
pub(super) fn is_quiet(position: &Position, mv: Move) -> bool {
    position.captured(mv).is_none() && mv.promotion().is_none()
}

/// Lists what quiescence tries: all answers to a check, or else queenings and the captures that cannot lose a heavier
/// kind of piece than they win. The heaviest victims come first. Kinds are only ordered, and given no value.
#[inline]
pub(super) fn list_forcing(position: &Position, in_check: bool, moves: &mut Vec<Waiting>) {
    let class = |role: Role| [0, 1, 1, 2, 3, 0][role as usize];
    position.for_each_move(|mv| {
        let victim = position.captured(mv).or(mv.promotion());
        let is_forcing = victim.is_some() && mv.promotion().is_none_or(|role| role == Role::Queen);
        if !is_forcing && !in_check {
            return;
        }
        let own = position.role_at(mv.from()).map_or(0, class);
        let gain = victim.map_or(-1, class);
        if in_check || gain >= own || !position.is_attacked(mv.to(), !position.turn()) {
            moves.push(Waiting { mv, promise: (4 * gain - own) as f32 });
        }
    });
}

/// Brings the most promising move to the front.
#[inline(always)]
pub(super) fn promote_best(moves: &mut [Waiting]) {
    let best = crate::math::arg_max(moves.iter().map(|waiting| waiting.promise).enumerate());
    best.into_iter().for_each(|best| moves.swap(0, best));
}
