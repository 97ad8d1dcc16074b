//! A searcher, with what all of them share: the ways to drive one, the mate solver, and the tablebases at the root.

mod endgame;
mod solving;
mod thinking;

use endgame::RootVerdicts;
use lojfer_eval::{Batch, EvalError, Evaluator, Tablebase};
use lojfer_rules::{Game, Position, Role};
pub(crate) use solving::SolverTurns;
pub(crate) use thinking::INLINE_STEPS;

use crate::alpha_beta::{AlphaBeta, AlphaBetaSettings};
use crate::strategy::{BuiltIn, StrategySettings};
use crate::tree::Tree;
use crate::{AnySearcher, Conclusion, Counts, Line, SearchSettings, Searcher, Task, TreeSearch, TreeSettings};

/// Only a forced move counts as decided before this share of its time is spent.
const EARLIEST_DECISION: f64 = 0.125;
const FINISHING_TABLE_MB: usize = 4;

/// Self-play spends its time in a tree search, which is therefore dispatched statically.
#[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
enum SearcherKind {
    Tree(TreeSearch<BuiltIn>),
    AlphaBeta(Box<AlphaBeta>),
    Other(AnySearcher),
}

/// Calls a method of [`Searcher`] on any kind.
macro_rules! forward {
    ($searcher:expr, $method:ident($($argument:expr),*)) => {
        match $searcher {
            SearcherKind::Tree(searcher) => searcher.$method($($argument),*),
            SearcherKind::AlphaBeta(searcher) => searcher.$method($($argument),*),
            SearcherKind::Other(searcher) => searcher.$method($($argument),*),
        }
    };
}

/// One player's search, kept from move to move so that it can reuse its work.
pub struct Search {
    searcher: SearcherKind,
    /// The player's own searcher, while another mates a bare king.
    set_aside: Option<Box<SearcherKind>>,
    tablebase: Option<Tablebase>,
    /// The task as the searcher has it, with its moves limited by the tablebases.
    pub(crate) task: Task,
    /// Whether the driver asked for several lines. The tablebases may add some to the task.
    is_multi_pv: bool,
    /// The game's positions up to the root, if the task needs the mate solver.
    positions: Vec<Position>,
    verdicts: RootVerdicts,
    /// A line that is better than the searcher's own: the mate solver's, or that of the threads' vote.
    pub(crate) better_line: Option<Line>,
}

impl Search {
    /// The built-in or registered search that the settings name.
    pub fn new(settings: &SearchSettings) -> Self {
        let searcher = match &settings.strategy {
            StrategySettings::AlphaBeta(own) => SearcherKind::AlphaBeta(AlphaBeta::new(*own, settings.tree)),
            StrategySettings::Registered(own) => SearcherKind::Other(own.searcher(settings.tree)),
            other => SearcherKind::Tree(TreeSearch::new(
                BuiltIn::new(other).expect("the rest are strategies"),
                settings.tree,
            )),
        };
        Self { tablebase: settings.tablebase(), ..Self::from_kind(searcher) }
    }

    /// A search by any algorithm, such as a [`TreeSearch`] with a strategy of your own.
    pub fn with_searcher(searcher: impl Searcher + Send + Sync + 'static) -> Self {
        Self::from_kind(SearcherKind::Other(Box::new(searcher)))
    }

    /// A search for another thread, which helps this one by working on the same task and sharing what it finds.
    /// Of the built-in searches only alpha-beta has helpers. Their `index` counts from 1.
    pub fn helper(&self, index: usize) -> Option<Self> {
        let helper = match &self.searcher {
            SearcherKind::Tree(_) => return None,
            SearcherKind::AlphaBeta(searcher) => SearcherKind::AlphaBeta(searcher.helper(index)),
            SearcherKind::Other(searcher) => SearcherKind::Other(searcher.helper()?),
        };
        Some(Self::from_kind(helper))
    }

    fn from_kind(searcher: SearcherKind) -> Self {
        Self {
            searcher,
            set_aside: None,
            tablebase: None,
            task: Task::default(),
            is_multi_pv: false,
            positions: Vec::new(),
            verdicts: RootVerdicts::default(),
            better_line: None,
        }
    }

    /// Forgets earlier searches and seeds the noise, as for a new game.
    pub fn reset(&mut self, seed: u64) {
        self.better_line = None;
        self.stop_finishing();
        forward!(&mut self.searcher, reset(seed));
    }

    /// Starts on the game's present position. If the game continues the one last searched, earlier work is reused.
    pub fn begin(&mut self, game: &Game, task: &Task) {
        self.task.clone_from(task);
        self.task.tablebase = task.tablebase.or(self.tablebase);
        self.is_multi_pv = task.extra_lines > 0;
        self.prepare_finishing(game.position());
        self.verdicts = RootVerdicts::apply(game, &mut self.task);
        self.better_line = None;
        if task.seeks_shortest_mate() {
            game.positions().clone_into(&mut self.positions);
        }
        forward!(&mut self.searcher, begin(game, &self.task));
    }

    /// Carries out [`Task::finishing_nodes`].
    fn prepare_finishing(&mut self, root: &Position) {
        let Some(nodes) = self.task.finishing_nodes.take().filter(|_| is_basic_mate(root)) else {
            return self.stop_finishing();
        };
        self.task.nodes = self.task.nodes.map(|own| own.max(nodes));
        self.task.noiseless = true;
        if let SearcherKind::Tree(_) = self.searcher {
            let shared = TreeSettings { memory_mb: FINISHING_TABLE_MB, ..SearchSettings::alpha_beta().tree };
            let finisher = SearcherKind::AlphaBeta(AlphaBeta::new(AlphaBetaSettings::default(), shared));
            self.set_aside = Some(Box::new(std::mem::replace(&mut self.searcher, finisher)));
        }
    }

    /// Goes back to the player's own searcher.
    fn stop_finishing(&mut self) {
        if let Some(own) = self.set_aside.take() {
            self.searcher = *own;
        }
    }

    /// Whether the budget is spent or the position solved, with no answer outstanding.
    #[inline]
    pub fn is_finished(&self) -> bool {
        forward!(&self.searcher, is_finished())
    }

    /// Whether the search last begun can be driven by [`gather`](Self::gather) and [`apply`](Self::apply), and so can
    /// share a batch with others. Alpha-beta cannot: it needs [`run`](Self::run) or [`think`](Self::think).
    #[inline]
    pub fn is_batched(&self) -> bool {
        !matches!(self.searcher, SearcherKind::AlphaBeta(_))
    }

    /// Adds up to `leaves` requests to `batch`. Several are kept apart by virtual loss. It may add none, for instance
    /// when its simulations all end in mates. Call [`apply`](Self::apply) before calling it again.
    ///
    /// # Panics
    /// Unless it [is batched](Self::is_batched).
    pub fn gather(&mut self, batch: &mut Batch, leaves: usize) {
        match &mut self.searcher {
            SearcherKind::Tree(searcher) => searcher.gather(batch, leaves),
            SearcherKind::AlphaBeta(_) => panic!("alpha-beta calls its evaluator itself: use `run` or `think`"),
            SearcherKind::Other(searcher) => searcher.gather(batch, leaves),
        }
    }

    /// Takes the answers to the last [`gather`](Self::gather) from the evaluated batch.
    pub fn apply(&mut self, batch: &Batch) {
        match &mut self.searcher {
            SearcherKind::Tree(searcher) => searcher.apply(batch),
            SearcherKind::AlphaBeta(_) => {}
            SearcherKind::Other(searcher) => searcher.apply(batch),
        }
    }

    /// Starts to fetch its memory. A driver of many searches calls it a little before each one's turn.
    pub fn prefetch(&self) {
        if let SearcherKind::Tree(searcher) = &self.searcher {
            searcher.prefetch();
        }
    }

    /// One round of gather, evaluate and apply, for a driver with a batch to itself.
    pub fn step(&mut self, evaluator: &mut dyn Evaluator, batch: &mut Batch, leaves: usize) -> Result<(), EvalError> {
        batch.clear();
        self.gather(batch, leaves);
        evaluator.evaluate(batch)?;
        self.apply(batch);
        Ok(())
    }

    /// The move to play and the targets to learn. `None` if there is no legal move, or the root is not yet evaluated.
    pub fn conclude(&mut self) -> Option<Conclusion> {
        if self.better_line.is_some() {
            return self.lines().first().map(Conclusion::of_line);
        }
        let mut conclusion = forward!(&mut self.searcher, conclude())?;
        if let Some(value) = self.verdicts.value(conclusion.best) {
            let best = self.lines().into_iter().next()?;
            if self.verdicts.merit(best.moves[0], best.mate) > self.verdicts.merit(conclusion.best, conclusion.mate) {
                return Some(Conclusion::of_line(&best));
            }
            conclusion.value = value;
        }
        Some(conclusion)
    }

    /// A line for every root move, the most trusted first.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = forward!(&self.searcher, lines());
        // The solver's mate is exact, so it comes before the tablebases' order. The threads' vote does not.
        if self.better_line.as_ref().is_some_and(|better| better.mate.is_some()) {
            self.verdicts.correct(&mut lines);
            self.put_better_line_first(&mut lines);
        } else {
            self.put_better_line_first(&mut lines);
            self.verdicts.correct(&mut lines);
        }
        lines
    }

    fn put_better_line_first(&self, lines: &mut [Line]) {
        if let Some(better) = &self.better_line
            && let Some(index) = lines.iter().position(|line| line.moves[0] == better.moves[0])
        {
            lines[index] = Line { prior: lines[index].prior, visits: lines[index].visits, ..better.clone() };
            lines[..=index].rotate_right(1);
        }
    }

    /// The tree so far. Alpha-beta's has only the root's moves.
    #[inline]
    pub fn tree(&self) -> &Tree {
        forward!(&self.searcher, tree())
    }

    /// The work done since [`begin`](Self::begin).
    #[inline]
    pub fn counts(&self) -> Counts {
        let mut counts = forward!(&self.searcher, counts());
        counts.tablebase_hits += self.verdicts.len() as u64;
        counts
    }

    /// Alpha-beta's last iteration, or the simulations' mean length in plies.
    pub fn depth(&self) -> u32 {
        forward!(&self.searcher, depth())
    }

    /// The memory that the tree, or alpha-beta's table, takes now.
    pub fn bytes(&self) -> usize {
        forward!(&self.searcher, bytes())
    }

    /// The share of its memory that the search has filled, from 0 to 1.
    pub fn fullness(&self) -> f64 {
        forward!(&self.searcher, fullness())
    }

    /// Whether the move is unlikely to change, when this share of its allotted time is `spent`.
    /// Only alpha-beta asks for more than all of it.
    pub fn is_decided(&self, spent: f64) -> bool {
        let is_forced = self.tree().root_moves().len() == 1;
        let is_out_of_time = spent >= 1.0 && self.is_batched();
        is_forced || is_out_of_time || (spent >= EARLIEST_DECISION && forward!(&self.searcher, is_decided(spent)))
    }

    pub(crate) fn alpha_beta(&mut self) -> &mut AlphaBeta {
        let SearcherKind::AlphaBeta(searcher) = &mut self.searcher else { unreachable!("it is not batched") };
        searcher
    }

    pub(crate) fn tree_search(&mut self) -> Option<&mut TreeSearch<BuiltIn>> {
        match &mut self.searcher {
            SearcherKind::Tree(searcher) => Some(searcher),
            _ => None,
        }
    }
}

/// Whether the mover has a rook or a queen against a bare king.
fn is_basic_mate(position: &Position) -> bool {
    let has_major_piece = (position.by_role(Role::Rook) | position.by_role(Role::Queen)).any();
    has_major_piece && position.by_color(!position.turn()).len() == 1
}
