//! A list of moves that gives out the best first.

use std::mem::MaybeUninit;

use lojfer_rules::{MAX_MOVES, Move, MoveList, Position, Role};
use wide::u32x8;

use super::priors::STEPS_PER_UNIT;
use super::see::PieceValues;

const LANES: usize = 8;

/// A move to search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub mv: Move,
    /// The logarithm of its prior, with its history added.
    pub score: f32,
    /// Whether it captures, promotes or gives a direct check.
    pub is_forcing: bool,
}

/// Moves that are given out from the highest rank down. None is moved, so finding the next one vectorises.
pub(super) struct RankedMoves {
    /// A rank in the high 16 bits, then whether the move is forcing, and its 15 bits. Zeros fill the last vector.
    keys: [MaybeUninit<u32>; MAX_MOVES + LANES],
    vectors: usize,
    /// The key last given out.
    last: u32,
}

impl RankedMoves {
    const FORCING: u32 = 1 << 15;

    #[inline(always)]
    pub fn new() -> Self {
        Self { keys: [const { MaybeUninit::uninit() }; _], vectors: 0, last: u32::MAX }
    }

    #[inline(always)]
    pub fn key(mv: Move, rank: i32, is_forcing: bool) -> u32 {
        let rank = rank.clamp(i16::MIN.into(), i16::MAX.into()) - i32::from(i16::MIN);
        (rank as u32) << 16 | (u32::from(is_forcing) * Self::FORCING) | u32::from(mv.bits())
    }

    /// Starts again with a key for each item.
    #[inline(always)]
    pub fn list<T: Copy>(&mut self, items: &[T], key: impl Fn(T) -> u32) {
        let room = &mut self.keys[..items.len() + LANES];
        let (keys, padding) = room.split_at_mut(items.len());
        for (slot, &item) in keys.iter_mut().zip(items) {
            slot.write(key(item));
        }
        padding.fill(MaybeUninit::new(0));
        self.vectors = items.len().div_ceil(LANES);
        self.last = u32::MAX;
    }

    #[inline(always)]
    fn vectors(&mut self) -> &mut [[u32; LANES]] {
        // SAFETY: `list` has written that many vectors.
        unsafe { std::slice::from_raw_parts_mut(self.keys.as_mut_ptr().cast(), self.vectors) }
    }

    /// Lists captures and queen promotions, or all evasions of a check: the table's move first, and then by MVV-LVA
    /// (most valuable victim, least valuable attacker).
    #[inline(never)]
    pub fn list_tactical(&mut self, position: &Position, values: &PieceValues, in_check: bool, tt_move: Option<Move>) {
        let mut moves = MoveList::new();
        if in_check {
            position.list_legal_moves(&mut moves);
        } else {
            position.for_each_tactical_move(|mv| {
                if mv.promotion().is_none_or(|role| role == Role::Queen) {
                    moves.push(mv);
                }
            });
        }
        self.list(&moves, |mv| {
            let attacker = position.role_at(mv.from()).map_or(0, |role| values.of(role));
            let mvv_lva = 2 * values.gain(position, mv) - attacker / 8;
            Self::key(mv, if Some(mv) == tt_move { i32::MAX } else { mvv_lva }, true)
        });
    }

    /// The move with the next highest rank, which is its score in [steps](STEPS_PER_UNIT).
    #[inline(always)]
    pub fn next(&mut self) -> Option<Candidate> {
        // Subtracting the last key wraps the lower ones around, to above all that have been given out.
        let last = u32x8::splat(self.last);
        let mut highest = u32x8::splat(self.last.wrapping_neg());
        for &mut keys in self.vectors() {
            highest = highest.max(u32x8::from(keys) - last);
        }
        let key = highest.reduce_max().wrapping_add(self.last);
        if key == 0 {
            return None;
        }
        self.last = key;
        Some(Candidate {
            mv: Move::from_bits((key % Self::FORCING) as u16),
            score: ((key >> 16) as i32 + i32::from(i16::MIN)) as f32 / STEPS_PER_UNIT,
            is_forcing: key & Self::FORCING != 0,
        })
    }

    /// Drops the moves that are not forcing.
    #[inline(always)]
    pub fn keep_forcing(&mut self) {
        for keys in self.vectors() {
            *keys = keys.map(|key| if key & Self::FORCING != 0 { key } else { 0 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_move_comes_once_in_the_order_of_the_ranks_until_the_quiet_ones_are_dropped() {
        let moves = Position::default().legal_moves();
        // There are ties, and ranks beyond both ends of the range.
        let rank = |mv: Move| (i32::from(mv.bits()) % 7 - 3) * 15_000;
        let is_forcing = |mv: Move| mv.bits().is_multiple_of(3);
        let mut ranked = RankedMoves::new();
        ranked.list(&moves, |mv| RankedMoves::key(mv, rank(mv), is_forcing(mv)));
        let mut given: Vec<_> = (0..9).map(|_| ranked.next().unwrap().mv).collect();
        let mut expected = moves.to_vec();
        expected.retain(|&mv| given.contains(&mv) || is_forcing(mv));
        ranked.keep_forcing();
        given.extend(std::iter::from_fn(|| ranked.next()).map(|candidate| candidate.mv));

        assert!(given.len() > 9 && given.len() < moves.len());
        assert!(given.is_sorted_by_key(|&mv| -rank(mv)));
        given.sort_unstable();
        expected.sort_unstable();
        assert_eq!(given, expected);
    }
}
