//! Move ordering, in stages: the table's move, winning captures, and then the others by their priors and histories.
//! An early stage often cuts off, which saves asking for the policy.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use arrayvec::ArrayVec;
use lojfer_rules::{Bitboard, MAX_MOVES, Move, MoveList, Position, Role, attacks};
use wide::u32x8;

use super::history::Rows;
use super::line::Stopped;
use super::priors::{Prior, STEPS_PER_UNIT};
use super::see::PieceValues;
use super::thread::Thread;

const LANES: usize = 8;
/// The pawns that a capture must win, by static exchange, to be tried before the policy is asked for.
const CAPTURE_GAIN: f32 = 0.6;
/// The prior of a quiet way out of check, where that of a capture is 1.
const QUIET_EVASION: f32 = 0.19;

/// A move to search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub mv: Move,
    /// The logarithm of its prior, with its history added.
    pub score: f32,
    /// Whether it captures, promotes or gives a direct check.
    pub is_forcing: bool,
}

#[inline(always)]
pub(super) fn is_quiet(position: &Position, mv: Move) -> bool {
    select_unpredictable(mv.is_plain(), position.role_at(mv.to()).is_none(), mv.is_castle())
}

/// Moves that are given out from the highest rank down. None is moved, so finding the next one vectorises.
pub(super) struct RankedMoves {
    /// A rank in the high 16 bits, then a flag, and the move's 15 bits. Zeros fill the last vector.
    keys: [MaybeUninit<u32>; MAX_MOVES + LANES],
    vectors: usize,
    /// The key last given out.
    last: u32,
}

impl RankedMoves {
    const FLAG: u32 = 1 << 15;

    #[inline(always)]
    pub fn new() -> Self {
        Self { keys: [const { MaybeUninit::uninit() }; _], vectors: 0, last: u32::MAX }
    }

    #[inline(always)]
    fn key(mv: Move, rank: i32, flag: bool) -> u32 {
        let rank = rank.clamp(i16::MIN.into(), i16::MAX.into()) - i32::from(i16::MIN);
        (rank as u32) << 16 | (u32::from(flag) * Self::FLAG) | u32::from(mv.bits())
    }

    /// Starts again with a key for each item.
    #[inline(always)]
    fn list<T: Copy>(&mut self, items: &[T], key: impl Fn(T) -> u32) {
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
            mv: Move::from_bits((key % Self::FLAG) as u16),
            score: ((key >> 16) as i32 + i32::from(i16::MIN)) as f32 / STEPS_PER_UNIT,
            is_forcing: key & Self::FLAG != 0,
        })
    }

    /// Drops the moves that are not forcing.
    #[inline(always)]
    fn keep_forcing(&mut self) {
        for keys in self.vectors() {
            *keys = keys.map(|key| if key & Self::FLAG != 0 { key } else { 0 });
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    TableMove,
    ListCaptures,
    WinningCaptures,
    ListAll,
    Rest,
}

/// Gives out each of a position's moves once, the likeliest first.
pub(super) struct MovePicker {
    stage: Stage,
    tt_move: Option<Move>,
    in_check: bool,
    moves: RankedMoves,
    /// The moves of the stages before the last.
    early: ArrayVec<Move, 4>,
}

impl MovePicker {
    /// `tt_move` must be legal.
    #[inline(always)]
    pub fn new(tt_move: Option<Move>, in_check: bool) -> Self {
        Self { stage: Stage::TableMove, tt_move, in_check, moves: RankedMoves::new(), early: ArrayVec::new() }
    }

    #[inline(always)]
    pub fn next(&mut self, thread: &mut Thread) -> Result<Option<Candidate>, Stopped> {
        if self.stage != Stage::Rest {
            if let Some(early) = self.next_early(thread) {
                self.early.push(early.mv);
                return Ok(Some(early));
            }
            self.list_all(thread)?;
        }
        loop {
            match self.moves.next() {
                Some(candidate) if self.early.contains(&candidate.mv) => {}
                next => return Ok(next),
            }
        }
    }

    #[inline(always)]
    fn next_early(&mut self, thread: &Thread) -> Option<Candidate> {
        let position = thread.line.position();
        if self.stage == Stage::TableMove {
            self.stage = if self.in_check { Stage::ListAll } else { Stage::ListCaptures };
            thread.priors.prefetch(position);
            if let Some(mv) = self.tt_move {
                return Some(Candidate { mv, score: 0.0, is_forcing: true });
            }
        }
        if self.stage == Stage::ListCaptures {
            self.stage = Stage::WinningCaptures;
            self.moves.list_tactical(position, &thread.piece_values, false, None);
        }
        while self.stage == Stage::WinningCaptures && !self.early.is_full() {
            let mv = self.moves.next()?.mv;
            let least_gain = (CAPTURE_GAIN * thread.piece_values.of(Role::Pawn) as f32) as i32;
            if Some(mv) != self.tt_move && thread.piece_values.see_at_least(position, mv, least_gain) {
                return Some(Candidate { mv, score: 0.0, is_forcing: true });
            }
        }
        None
    }

    #[inline(never)]
    fn list_all(&mut self, thread: &mut Thread) -> Result<(), Stopped> {
        self.stage = Stage::Rest;
        let position = thread.line.position();
        let rows = Rows::of(position, thread.previous_moves());
        thread.history.prefetch(rows);
        let mut evasions = ArrayVec::<Prior, MAX_MOVES>::new();
        let priors = if self.in_check {
            // There are few, and the position has not been evaluated, so a policy would cost as much as a node.
            let moves = position.legal_moves();
            let share = |mv| if is_quiet(position, mv) { QUIET_EVASION } else { 1.0 };
            evasions.extend(moves.iter().map(|&mv| Prior::new(mv, share(mv))));
            &evasions
        } else if let Some(priors) = thread.priors.get(position) {
            priors
        } else {
            let place = thread.priors.place(position);
            thread.priors.insert(place, thread.line.policy()?, thread.shared.policy_temperature)
        };

        let position = thread.line.position();
        let history = thread.history.scorer(position, rows);
        let forcing = forcing_targets(position);
        self.moves.list(priors, |prior| {
            let mv = prior.mv();
            let is_forcing = forcing[position.role_number(mv.from())].contains(mv.to());
            RankedMoves::key(mv, prior.steps() + history.steps(position, mv), is_forcing)
        });
        Ok(())
    }

    /// Drops every later move that is quiet and gives no direct check.
    #[inline(always)]
    pub fn skip_quiets(&mut self) {
        self.moves.keep_forcing();
    }
}

/// Where each kind of the mover's pieces would capture, promote or check the king. A discovered check is not seen.
#[inline(always)]
fn forcing_targets(position: &Position) -> [Bitboard; 7] {
    let them = !position.turn();
    let king = position.king(them);
    let victims = position.by_color(them);
    let diagonal = attacks::bishop(king, position.occupied()) | victims;
    let straight = attacks::rook(king, position.occupied()) | victims;
    let en_passant = position.en_passant().map_or(Bitboard::EMPTY, Bitboard::from);
    let pawn = attacks::pawn(them, king) | Bitboard::rank(0) | Bitboard::rank(7) | en_passant | victims;
    [pawn, attacks::knight(king) | victims, diagonal, straight, diagonal | straight, victims, Bitboard::EMPTY]
}
