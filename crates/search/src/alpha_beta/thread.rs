//! What one thread has while it searches: its line, its stack and what it has learned in this game.

use std::sync::Arc;

use lojfer_eval::{EvalError, IncrementalEvaluator, Needs, Tablebase};
use lojfer_rules::Move;

use super::correction::CorrectionHistory;
use super::history::{History, PieceTo, PreviousMoves};
use super::line::Line;
use super::priors::PriorCache;
use super::score::MAX_PLIES;
use super::see::PieceValues;
use super::table::{Table, key_of};
use super::{AlphaBetaSettings, Turn};
use crate::repetitions::Repetitions;
use crate::{Search, TreeSettings};

/// What later plies need to know of one position on the line.
#[derive(Clone, Default)]
pub(super) struct StackEntry {
    /// Its key in the table.
    pub key: u64,
    pub in_check: bool,
    /// The plies since the last capture, pawn move or null move. No position before them can be repeated.
    pub reversible_plies: u16,
    /// The corrected evaluation. A position in check has none.
    pub static_eval: Option<i32>,
    /// The move being searched. The null move is `None`.
    pub played: Option<PieceTo>,
    /// The plies by which that move's search is reduced.
    pub reduction: i32,
    /// How many of the parent's children have failed high.
    pub cutoffs: u32,
    /// The principal variation from here.
    pub pv: Vec<Move>,
}

pub(super) struct Thread<'a> {
    pub settings: AlphaBetaSettings,
    pub shared: TreeSettings,
    /// The main thread's is 0.
    pub index: usize,
    pub table: Arc<Table>,
    pub tablebase: Option<Tablebase>,
    /// Whether the game has had some position twice, which would be a draw the next time.
    pub has_game_repeated: bool,
    pub line: Line<'a>,
    pub stack: Box<[StackEntry; MAX_PLIES + 3]>,
    pub history: History,
    pub corrections: CorrectionHistory,
    pub priors: PriorCache,
    pub piece_values: PieceValues,
    /// The seed of the evaluation's noise, if this search has any.
    pub noise_seed: Option<u64>,
    /// The depth of the present iteration.
    pub root_depth: i32,
    /// Before this ply no null move is tried, as one is being verified.
    pub first_null_move_ply: usize,
    /// New positions that the table has not been told of.
    pub unreported_positions: usize,
}

/// Carries out the search, and gives its searcher back what lasts from move to move.
pub(super) fn run(
    search: &mut Search,
    evaluator: &mut dyn IncrementalEvaluator,
    needs: Needs,
    take_turn: Turn,
) -> Result<(), EvalError> {
    let searcher = search.alpha_beta();
    let task = searcher.task.clone();
    let mut piece_values = searcher.piece_values;
    let has_noise = searcher.settings.evaluation_noise > 0 && !task.noiseless;
    let mut thread = Thread {
        settings: searcher.settings,
        shared: searcher.shared,
        index: searcher.index,
        table: Arc::clone(&searcher.table),
        tablebase: task.tablebase,
        has_game_repeated: !Repetitions::of(&searcher.positions).is_empty(),
        stack: Box::new(std::array::from_fn(|_| StackEntry::default())),
        history: searcher.history.take().unwrap_or_else(|| History::new(&searcher.settings)),
        corrections: searcher.corrections.take().unwrap_or_default(),
        priors: searcher.priors.take().unwrap_or_default(),
        piece_values: PieceValues::default(),
        noise_seed: has_noise.then_some(searcher.seed),
        root_depth: 0,
        first_null_move_ply: 0,
        unreported_positions: 0,
        line: Line::new(search, evaluator, needs, take_turn),
    };
    thread.search(&task, &mut piece_values).ok();
    let Thread { line, history, corrections, priors, .. } = thread;
    let outcome = line.finish();

    let searcher = search.alpha_beta();
    searcher.history = Some(history);
    searcher.corrections = Some(corrections);
    searcher.priors = Some(priors);
    searcher.piece_values = piece_values;
    searcher.is_finished = true;
    outcome
}

impl Thread<'_> {
    /// Plays a legal move, or the null move for `None`.
    #[inline(always)]
    pub fn make_move(&mut self, mv: Option<Move>) {
        let ply = self.line.ply();
        let position = self.line.position();
        let [parent, child, ..] = &mut self.stack[ply..] else { unreachable!("no line is that long") };
        let likely_key = mv.map(|mv| position.likely_hash_after(mv));
        if let Some(key) = likely_key {
            self.table.prefetch(key);
        }
        parent.played = mv.map(|mv| PieceTo::of(position, mv));
        self.line.push(mv);
        let position = self.line.position();
        child.key = key_of(position);
        if Some(child.key) != likely_key {
            self.table.prefetch(child.key);
        }
        child.in_check = position.is_check();
        child.reversible_plies =
            mv.map_or(0, |_| position.halfmove_clock().min(parent.reversible_plies.saturating_add(1)));
    }

    #[inline(always)]
    pub fn unmake_move(&mut self) {
        self.line.pop();
    }

    #[inline(always)]
    pub fn previous_moves(&self) -> PreviousMoves {
        let played = |plies: usize| self.stack[self.line.ply().checked_sub(plies)?].played;
        PreviousMoves { last: played(1), own_last: played(2) }
    }

    /// Makes `mv` and the variation after it the principal variation from here.
    #[inline]
    pub fn update_pv(&mut self, mv: Move) {
        if let [own, next, ..] = &mut self.stack[self.line.ply()..] {
            own.pv.clear();
            own.pv.push(mv);
            own.pv.extend_from_slice(&next.pv);
        }
    }
}
