//! Move ordering, in stages: the table's move, winning captures, and then the others by their priors and histories.
//! An early stage often cuts off, which saves asking for the policy.

use arrayvec::ArrayVec;
use lojfer_rules::{Bitboard, MAX_MOVES, Move, Position, Role, attacks};

use super::history::Rows;
use super::line::Stopped;
use super::priors::Prior;
use super::ranked_moves::{Candidate, RankedMoves};
use super::thread::Thread;

/// The pawns that a capture must win, by static exchange, to be tried before the policy is asked for.
const CAPTURE_GAIN: f32 = 0.6;
/// The prior of a quiet way out of check, where that of a capture is 1.
const QUIET_EVASION: f32 = 0.19;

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
            let share = |mv| if position.is_quiet(mv) { QUIET_EVASION } else { 1.0 };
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
