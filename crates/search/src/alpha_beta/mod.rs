//! Alpha-beta search over the same evaluators as the tree searches, in the vocabulary of the Chess Programming Wiki.
//!
//! Start with [`negamax`]. [`root`] is above it and [`quiescence`] below, and [`pruning`], [`reductions`] and
//! [`extensions`] shape its tree. This file has what lasts between searches.
//!
//! The recursion runs on the calling thread and calls its evaluator directly. The longest line fits a stack of 512 kB.

mod correction;
mod extensions;
mod history;
mod line;
mod move_picker;
mod negamax;
mod node;
mod priors;
mod pruning;
mod quiescence;
mod ranked_moves;
mod reductions;
mod root;
mod score;
mod see;
mod settings;
mod table;
mod thread;
mod timing;

use std::sync::Arc;

use correction::CorrectionHistory;
use history::History;
use lojfer_eval::{Batch, BatchOfOne, EvalError, Evaluator, Wdl};
use lojfer_rules::{Game, Position};
use priors::PriorCache;
use root::{Progress, RootMove};
use score::{MATE, MATE_BOUND, expected_score};
use see::PieceValues;
pub use settings::AlphaBetaSettings;
use table::Table;

use crate::analysis::moves_to_mate;
use crate::tree::{NodeId, Tree};
use crate::{Conclusion, Counts, Line, Search, Task, TreeSettings};

/// What one thread's histories and cache of priors take of the search's memory.
const THREAD_MB: usize = 4;

/// What a search's driver does now and then, such as looking at the clock. It returns whether the search is to stop.
pub(crate) type Turn<'a> = &'a mut dyn FnMut(&mut Search) -> bool;

/// Runs the alpha-beta search that has begun. Once stopped, it is finished.
pub(crate) fn run(
    search: &mut Search,
    evaluator: &mut dyn Evaluator,
    batch: &mut Batch,
    take_turn: Turn,
) -> Result<(), EvalError> {
    if search.is_finished() {
        return Ok(());
    }
    let needs = batch.needs();
    match evaluator.incremental() {
        Some(incremental) => thread::run(search, incremental, needs, take_turn),
        None => thread::run(search, &mut BatchOfOne::new(evaluator, batch), needs, take_turn),
    }
}

/// It has the methods of a [`Searcher`](crate::Searcher), except that [`run`] stands for `gather` and `apply`.
pub(crate) struct AlphaBeta {
    settings: AlphaBetaSettings,
    shared: TreeSettings,
    table: Arc<Table>,
    /// The main thread's is 0.
    index: usize,
    seed: u64,
    /// The start position of the game last searched.
    start: Option<Position>,
    /// The game up to the root, until the recursion takes it.
    positions: Vec<Position>,
    task: Task,
    progress: Progress,
    is_finished: bool,
    /// What this game's searches have learned.
    history: Option<History>,
    corrections: Option<CorrectionHistory>,
    priors: Option<PriorCache>,
    piece_values: Option<PieceValues>,
}

impl AlphaBeta {
    pub fn new(settings: AlphaBetaSettings, shared: TreeSettings) -> Box<Self> {
        let table_mb = shared.memory_mb - THREAD_MB.min(shared.memory_mb / 2);
        Self::with_table(settings, shared, Arc::new(Table::new(table_mb)), 0)
    }

    fn with_table(settings: AlphaBetaSettings, shared: TreeSettings, table: Arc<Table>, index: usize) -> Box<Self> {
        Box::new(Self {
            settings,
            shared,
            table,
            index,
            seed: 0,
            start: None,
            positions: Vec::new(),
            task: Task::default(),
            progress: Progress::default(),
            is_finished: true,
            history: None,
            corrections: None,
            priors: None,
            piece_values: None,
        })
    }

    pub fn reset(&mut self, seed: u64) {
        self.is_finished = true;
        self.progress = Progress::default();
        self.seed = seed;
        self.start = None;
        // Clearing takes time, and between games no clock is running.
        if self.index == 0 {
            self.table.clear();
        }
    }

    pub fn begin(&mut self, game: &Game, task: &Task) {
        self.progress = Progress::default();
        self.is_finished = !game.position().has_legal_move();
        if self.is_finished {
            return;
        }
        let is_new_game = self.start != Some(*game.start());
        self.start = Some(*game.start());
        if is_new_game {
            // The evaluator may have changed.
            self.piece_values = None;
        }
        let starts_afresh = is_new_game || !self.shared.tree_reuse;
        if starts_afresh {
            self.history = None;
            self.corrections = None;
            if let Some(priors) = &mut self.priors {
                priors.clear();
            }
        }
        if self.index == 0 {
            if starts_afresh {
                self.table.clear();
            }
            self.table.begin_search();
        }
        self.task.clone_from(task);
        self.positions = game.positions().to_vec();
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn conclude(&mut self) -> Option<Conclusion> {
        self.lines().first().map(Conclusion::of_line)
    }

    /// Moves beyond the lines asked for have no score of their own, and are given the root's. A search that stops
    /// midway may know only that its best move loses, so lost moves come last.
    pub fn lines(&self) -> Vec<Line> {
        let progress = &self.progress;
        let root_value = progress.root[NodeId::ROOT].value().flipped();
        let line = |(rank, root): (usize, &RootMove)| {
            let (value, mate_plies) = match root.score.filter(|_| rank <= self.task.extra_lines) {
                Some(score) if score >= MATE_BOUND => (Wdl::WIN, MATE - score),
                Some(score) if score <= -MATE_BOUND => (Wdl::LOSS, -MATE - score),
                _ if root.is_lost => (Wdl::LOSS, 0),
                Some(_) if root.is_drawn => (Wdl::DRAW, 0),
                Some(score) => (Wdl::from_score(expected_score(score), root_value.draw), 0),
                None => (root_value, 0),
            };
            let visits = root.nodes.try_into().unwrap_or(u32::MAX);
            Line { moves: root.pv.clone(), prior: root.prior, visits, value, mate: moves_to_mate(mate_plies) }
        };
        let mut ranked: Vec<_> = progress.moves.iter().enumerate().collect();
        ranked.sort_by_key(|(_, root)| root.is_lost);
        ranked.into_iter().map(line).collect()
    }

    #[inline]
    pub fn counts(&self) -> Counts {
        self.progress.counts
    }

    pub fn tree(&self) -> &Tree {
        &self.progress.root
    }

    pub fn depth(&self) -> u32 {
        self.progress.depth
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }

    pub fn fullness(&self) -> f64 {
        self.table.fullness()
    }

    pub fn is_decided(&self, spent: f64) -> bool {
        self.progress.is_decided(spent)
    }

    /// Lazy SMP: a helper searches the same root, and shares what it finds through the table.
    pub fn helper(&self, index: usize) -> Box<Self> {
        Self::with_table(self.settings, self.shared, Arc::clone(&self.table), index)
    }
}
