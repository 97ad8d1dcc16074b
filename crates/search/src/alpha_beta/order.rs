//! The order in which moves are tried.

use lojfer_rules::{Move, Position, Role, Square};

/// A move that is waiting for its turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiting {
    pub mv: Move,
    /// The logarithm of its prior, with its history added.
    pub promise: f32,
}

/// Role × square.
const ARRIVALS: usize = 6 * 64;
/// Answers are kept in bytes, as there are many.
const ANSWER_UNIT: f32 = i8::MAX as f32;

/// How often each move has refuted others, from -1 to 1: anywhere, and as an answer to the move before.
#[derive(Clone, Debug)]
pub(super) struct History {
    anywhere: Vec<f32>,
    answers: Vec<i8>,
}

impl History {
    pub fn new() -> Self {
        Self { anywhere: vec![0.0; 2 * 64 * 64], answers: vec![0; 2 * ARRIVALS * ARRIVALS] }
    }

    pub fn clear(&mut self) {
        self.anywhere.fill(0.0);
        self.answers.fill(0);
    }

    /// Where `mv` is kept, in a position that `last` led to.
    #[inline(always)]
    fn indices(position: &Position, last: Move, mv: Move) -> (usize, usize) {
        let turn = position.turn() as usize;
        let arrival = |at: Square, to: Square| position.role_at(at).map_or(0, |role| role as usize) * 64 + to.index();
        let answer = (turn * ARRIVALS + arrival(last.to(), last.to())) * ARRIVALS + arrival(mv.from(), mv.to());
        ((turn * 64 + mv.from().index()) * 64 + mv.to().index(), answer)
    }

    #[inline(always)]
    pub fn of(&self, position: &Position, last: Move, mv: Move) -> (f32, f32) {
        let (anywhere, answer) = Self::indices(position, last, mv);
        (self.anywhere[anywhere], f32::from(self.answers[answer]) * ANSWER_UNIT.recip())
    }

    /// Raises the last of the moves `tried`, which refuted the position, and lowers the others.
    #[inline]
    pub fn reward(&mut self, position: &Position, last: Move, tried: &[Waiting], depth: i32) {
        let (rate, answer_rate) = ((0.015 * depth as f32).min(0.15), (0.04 * depth as f32).min(0.3));
        for (index, &Waiting { mv, .. }) in tried.iter().enumerate() {
            let verdict = if index + 1 == tried.len() { 1.0 } else { -1.0 };
            let (anywhere, answer) = Self::indices(position, last, mv);
            self.anywhere[anywhere] += rate * (verdict - self.anywhere[anywhere]);
            let record = f32::from(self.answers[answer]);
            self.answers[answer] = (record + answer_rate * (verdict * ANSWER_UNIT - record)) as i8;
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
