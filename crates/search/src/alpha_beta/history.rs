//! The history heuristics: how often each move has caused a cut-off, as a moving average from -1 to 1.
//!
//! Each is stored with its weight applied, so that scoring a move takes only additions.

use std::hint::select_unpredictable;

use lojfer_eval::Pages;
use lojfer_eval::nearest_i16;
use lojfer_eval::prefetch::prefetch_lines;
use lojfer_rules::{Move, Position, Role};

use super::AlphaBetaSettings;
use super::correction::pawn_key;
use super::priors::STEPS_PER_UNIT;

/// Role × square, and some to spare so that an index is made safe by a mask.
const OWN_PIECE_TOS: usize = 8 * 64;
/// Side × role × square.
const PIECE_TOS: usize = 2 * OWN_PIECE_TOS;
const QUIET_MOVES: usize = 64 * 64;
/// Quiet moves by origin and destination, and then captures by victim, piece and destination.
const OWN_MOVES: usize = QUIET_MOVES + 8 * OWN_PIECE_TOS;
const PAWN_BITS: u32 = 8;
/// A position has a row for the opponent's last move, for the mover's own, and for its pawns.
const ROWS: usize = 3;
const FIRST_PAWN_ROW: usize = 2 * PIECE_TOS;
/// The row that stands for no earlier move. It stays empty.
const NO_MOVE_ROW: usize = FIRST_PAWN_ROW + (2 << PAWN_BITS);
/// The moving averages' rates grow by this for each ply of depth, up to a limit.
const HISTORY_RATE: f32 = 0.016;
const MAX_HISTORY_RATE: f32 = 0.15;
/// Each entry of a row is seen more rarely, so it learns faster.
const ROW_RATE: f32 = 0.043;
const MAX_ROW_RATE: f32 = 0.21;
/// How much faster a failure is learned than a cut-off.
const MALUS: f32 = 1.3;

/// Which piece a move brings to which square.
#[derive(Clone, Copy, Debug)]
pub(super) struct PieceTo(u16);

impl PieceTo {
    #[inline(always)]
    pub fn of(position: &Position, mv: Move) -> Self {
        Self((position.turn() as usize * OWN_PIECE_TOS + own_piece_to(position, mv)) as u16)
    }

    /// A number below [`PIECE_TOS`].
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[inline(always)]
fn own_piece_to(position: &Position, mv: Move) -> usize {
    position.role_number(mv.from()) * 64 + mv.to().index()
}

/// A move's index below [`OWN_MOVES`]. Castling, which is stored as the king's capture of its rook, counts as that.
#[inline(always)]
fn move_index(position: &Position, mv: Move) -> usize {
    let capture = QUIET_MOVES + position.role_number(mv.to()) * OWN_PIECE_TOS + own_piece_to(position, mv);
    let quiet = usize::from(mv.bits()) % QUIET_MOVES;
    select_unpredictable(position.role_at(mv.to()).is_some(), capture, quiet)
}

/// The moves before a position. A null move, or a move before the root, is `None`.
#[derive(Clone, Copy, Default)]
pub(super) struct PreviousMoves {
    /// The opponent's, one ply back.
    pub last: Option<PieceTo>,
    /// The mover's own, two plies back.
    pub own_last: Option<PieceTo>,
}

/// A position's rows of countermove, follow-up and pawn history.
#[derive(Clone, Copy)]
pub(super) struct Rows([usize; ROWS]);

impl Rows {
    #[inline(always)]
    pub fn of(position: &Position, previous: PreviousMoves) -> Self {
        let row = |first: usize, played: Option<PieceTo>| played.map_or(NO_MOVE_ROW, |played| first + played.index());
        let pawns = FIRST_PAWN_ROW + 2 * (pawn_key(position) >> (64 - PAWN_BITS)) as usize + position.turn() as usize;
        Self([row(0, previous.last), row(PIECE_TOS, previous.own_last), pawns])
    }
}

pub(super) struct History {
    /// Butterfly and capture history, by side and [`move_index`], in [steps](STEPS_PER_UNIT).
    moves: Box<[[i16; OWN_MOVES]; 2]>,
    /// By row and [`PieceTo`]. They are kept in bytes, as there are many.
    rows: Pages<[i8; OWN_PIECE_TOS]>,
    /// The steps that 1 in a row stands for.
    row_unit: i32,
    /// What a history of 1 is stored as: for a quiet move and for a capture, and in each row.
    move_limits: [f32; 2],
    row_limits: [f32; ROWS],
}

/// One position's histories.
pub(super) struct Scorer<'a> {
    moves: &'a [i16; OWN_MOVES],
    rows: [&'a [i8; OWN_PIECE_TOS]; ROWS],
    row_unit: i32,
}

impl Scorer<'_> {
    /// What a move's history adds to the logarithm of its prior, in [steps](STEPS_PER_UNIT).
    #[inline(always)]
    pub fn steps(&self, position: &Position, mv: Move) -> i32 {
        let piece_to = own_piece_to(position, mv);
        let rows: i32 = self.rows.iter().map(|row| i32::from(row[piece_to])).sum();
        i32::from(self.moves[move_index(position, mv)]) + rows * self.row_unit
    }
}

impl History {
    pub fn new(settings: &AlphaBetaSettings) -> Self {
        let steps = |weight: f32| weight * STEPS_PER_UNIT;
        let row_steps = [settings.answer_weight, settings.follow_up_weight, settings.pawn_history_weight].map(steps);
        let row_unit = (row_steps.into_iter().fold(1.0, f32::max) / f32::from(i8::MAX)).ceil();
        Self {
            moves: bytemuck::zeroed_box(),
            rows: Pages::zeroed(NO_MOVE_ROW + 1),
            row_unit: row_unit as i32,
            move_limits: [settings.history_weight, settings.capture_history_weight].map(steps),
            row_limits: row_steps.map(|steps| steps / row_unit),
        }
    }

    /// Starts to fetch what a [`scorer`](Self::scorer) will read.
    #[inline(always)]
    pub fn prefetch(&self, rows: Rows) {
        for row in rows.0 {
            prefetch_lines(self.rows[row].as_ptr().cast(), Role::ALL.len() * 64);
        }
    }

    #[inline(always)]
    pub fn scorer(&self, position: &Position, Rows([a, b, c]): Rows) -> Scorer<'_> {
        let rows = [&self.rows[a], &self.rows[b], &self.rows[c]];
        Scorer { moves: &self.moves[position.turn() as usize], rows, row_unit: self.row_unit }
    }

    /// Raises the move that caused a cut-off at this depth, or lowers one that was tried before it.
    #[inline(always)]
    pub fn update(&mut self, position: &Position, rows: Rows, mv: Move, depth: i32, has_cut_off: bool) {
        let target = if has_cut_off { 1.0 } else { -1.0 };
        let plies = depth as f32 * if has_cut_off { 1.0 } else { MALUS };
        let step = |old: f32, limit: f32, rate: f32| nearest_i16(old + rate * (target * limit - old));
        let index = move_index(position, mv);
        let rate = (HISTORY_RATE * plies).min(MAX_HISTORY_RATE);
        let own = &mut self.moves[position.turn() as usize][index];
        *own = step((*own).into(), self.move_limits[index / QUIET_MOVES], rate);
        let rate = (ROW_RATE * plies).min(MAX_ROW_RATE);
        for (row, limit) in rows.0.into_iter().zip(self.row_limits) {
            if row < NO_MOVE_ROW {
                let entry = &mut self.rows[row][own_piece_to(position, mv)];
                *entry = step((*entry).into(), limit, rate) as i8;
            }
        }
    }
}
