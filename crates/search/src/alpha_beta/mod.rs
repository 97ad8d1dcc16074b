//! Alpha-beta search over the same evaluators as the tree searches, in the vocabulary of the Chess Programming Wiki.
//!
//! Start with [`negamax`]. [`root`] is above it and [`quiescence`] below. This file makes the recursion a [`Searcher`].

mod correction;
mod history;
mod line;
mod move_picker;
mod negamax;
mod node;
mod pruning;
mod quiescence;
mod root;
mod score;
mod see;
mod settings;
mod table;
mod thread;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use line::{Exchange, Pause, Policy};
use lojfer_eval::{Batch, Wanted, Wdl};
use lojfer_rules::{Game, Position};
use root::{Order, Progress};
use score::{MATE, MATE_BOUND, MAX_PLIES, expectation};
pub use settings::AlphaBetaSettings;
use table::Table;
use thread::Thread;

use crate::analysis::moves_to_mate;
use crate::tree::{NodeId, Tree};
use crate::{AnySearcher, Conclusion, Counts, Line, Searcher, Task, TreeSettings};

/// A ply takes two frames with a move list of 2 kB each, and more without optimisation. Only what is touched takes memory.
const STACK_BYTES: usize = MAX_PLIES << 15;
/// A budget of evaluations also ends after this many table hits for each, as in a blocked endgame.
const TABLE_HITS_PER_NODE: u64 = 16;

/// The recursion, suspended.
struct Recursion(Coroutine<Box<Exchange>, (Box<Exchange>, Pause), ()>);

// SAFETY: its stack holds only a `Thread` and plain values, which are all `Send`, and it uses no thread-local.
unsafe impl Send for Recursion {}
// SAFETY: a shared reference gives no access to it.
unsafe impl Sync for Recursion {}

/// A question that is on its way to the evaluator.
struct Pending {
    request: usize,
    wanted: Wanted,
    ply: usize,
}

pub(crate) struct AlphaBeta {
    settings: AlphaBetaSettings,
    shared: TreeSettings,
    table: Arc<Table>,
    is_helper: bool,
    helpers: AtomicUsize,
    recursion: Recursion,
    /// `None` only while the recursion has it.
    exchange: Option<Box<Exchange>>,
    pending: Option<Pending>,
    task: Task,
    seed: u64,
    /// Of the game last searched.
    start: Option<Position>,
    is_finished: bool,
}

impl AlphaBeta {
    pub fn new(settings: AlphaBetaSettings, shared: TreeSettings) -> Self {
        Self::on_table(settings, shared, Arc::new(Table::new(shared.memory_mb)), 0)
    }

    fn on_table(settings: AlphaBetaSettings, shared: TreeSettings, table: Arc<Table>, index: usize) -> Self {
        let own_table = Arc::clone(&table);
        let stack = DefaultStack::new(STACK_BYTES).expect("there is address space for a stack");
        let recursion = Coroutine::with_stack(stack, move |driver, exchange| {
            Thread::new(settings, shared, index, own_table, line::Line::new(driver, exchange)).serve();
        });
        let exchange = Exchange {
            order: None,
            progress: Progress::new(),
            line: Vec::new(),
            value: Wdl::DRAW,
            policy: Policy::default(),
        };
        Self {
            settings,
            shared,
            table,
            is_helper: index > 0,
            helpers: 0.into(),
            recursion: Recursion(recursion),
            exchange: Some(Box::new(exchange)),
            pending: None,
            task: Task::default(),
            seed: 0,
            start: None,
            is_finished: true,
        }
    }

    #[inline(always)]
    fn exchange(&mut self) -> &mut Exchange {
        self.exchange.as_mut().expect("the recursion gives it back")
    }

    #[inline(always)]
    fn progress(&self) -> &Progress {
        &self.exchange.as_ref().expect("the recursion gives it back").progress
    }

    fn stop(&mut self) {
        self.is_finished = true;
        self.pending = None;
        self.exchange().progress = Progress::new();
    }

    #[inline(always)]
    fn is_out_of_nodes(&self) -> bool {
        let Progress { counts, moves, .. } = self.progress();
        let spent = counts.simulations.max((counts.transpositions + counts.tablebase_hits) / TABLE_HITS_PER_NODE);
        !moves.is_empty() && self.task.nodes.is_some_and(|nodes| spent >= nodes)
    }
}

impl Searcher for AlphaBeta {
    fn reset(&mut self, seed: u64) {
        self.stop();
        self.seed = seed;
        self.start = None;
        // Now, since no clock is running.
        if !self.is_helper {
            self.table.clear();
        }
    }

    fn begin(&mut self, game: &Game, task: &Task) {
        self.stop();
        if !game.position().has_legal_move() {
            return;
        }
        let is_new_game = self.start.replace(*game.start()) != Some(*game.start());
        if !self.is_helper {
            if is_new_game || !self.shared.tree_reuse {
                self.table.clear();
            }
            self.table.begin_search();
        }
        self.task.clone_from(task);
        self.is_finished = false;
        let is_new_game = is_new_game || self.exchange().order.as_ref().is_some_and(|unseen| unseen.is_new_game);
        let order = Order { positions: game.positions().to_vec(), task: task.clone(), seed: self.seed, is_new_game };
        self.exchange().order = Some(order);
    }

    #[inline]
    fn gather(&mut self, batch: &mut Batch, _: usize) {
        if self.is_finished {
            return;
        }
        let exchange = self.exchange.take().expect("the recursion gives it back");
        let CoroutineResult::Yield((exchange, pause)) = self.recursion.0.resume(exchange) else {
            unreachable!("the recursion never returns");
        };
        let exchange = self.exchange.insert(exchange);
        match pause {
            Pause::Question { wanted, ply } => {
                let request = batch.push(&exchange.line, if batch.needs().lazy_policy { wanted } else { Wanted::Both });
                self.pending = Some(Pending { request, wanted, ply });
            }
            Pause::Break => self.is_finished = self.is_out_of_nodes(),
            Pause::Finished => self.is_finished = true,
        }
    }

    #[inline]
    fn apply(&mut self, batch: &Batch) {
        let Some(Pending { request, wanted, ply }) = self.pending.take() else { return };
        let exchange = self.exchange();
        let (moves, logits) = batch.policy(request);
        moves.clone_into(&mut exchange.policy.moves);
        logits.clone_into(&mut exchange.policy.logits);
        exchange.value = batch.value(request);
        // A policy alone is next to free only from a lazy evaluator.
        if wanted != Wanted::Policy || !batch.needs().lazy_policy {
            exchange.progress.counts.evaluations += 1;
            exchange.progress.counts.count_simulation(ply);
        }
        self.is_finished = self.is_out_of_nodes();
    }

    #[inline]
    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn conclude(&mut self) -> Option<Conclusion> {
        self.lines().first().map(Conclusion::of_line)
    }

    /// Moves beyond the lines asked for have no score of their own, and are given the root's.
    fn lines(&self) -> Vec<Line> {
        let progress = self.progress();
        let root_value = progress.root[NodeId::ROOT].value().flipped();
        let line = |(rank, root): (usize, &root::RootMove)| {
            let (value, mate_plies) = match root.score.filter(|_| rank <= self.task.extra_lines) {
                Some(score) if score >= MATE_BOUND => (Wdl::WIN, MATE - score),
                Some(score) if score <= -MATE_BOUND => (Wdl::LOSS, -MATE - score),
                Some(score) => (Wdl::from_score(expectation(score), root_value.draw), 0),
                None => (root_value, 0),
            };
            let visits = root.nodes.try_into().unwrap_or(u32::MAX);
            Line { moves: root.pv.clone(), prior: root.prior, visits, value, mate: moves_to_mate(mate_plies) }
        };
        progress.moves.iter().enumerate().map(line).collect()
    }

    #[inline]
    fn counts(&self) -> Counts {
        self.progress().counts
    }

    fn tree(&self) -> &Tree {
        &self.progress().root
    }

    fn depth(&self) -> u32 {
        self.progress().depth
    }

    fn bytes(&self) -> usize {
        self.table.bytes()
    }

    fn fullness(&self) -> f64 {
        self.table.fullness()
    }

    /// The more of the nodes the best move has taken, the more easily the others were refuted.
    fn is_decided(&self, spent: f64) -> bool {
        let Progress { moves, is_failing_low, .. } = self.progress();
        let nodes: u64 = moves.iter().map(|root| root.nodes).sum();
        let share = moves.first().map_or(0.0, |best| best.nodes as f64 / nodes.max(1) as f64);
        !is_failing_low && spent > 1.2 - 0.9 * share
    }

    /// Lazy SMP: a helper searches the same root, and shares what it finds through the table.
    fn helper(&self) -> Option<AnySearcher> {
        let index = self.helpers.fetch_add(1, Ordering::Relaxed) + 1;
        Some(Box::new(Self::on_table(self.settings, self.shared, Arc::clone(&self.table), index)))
    }
}
