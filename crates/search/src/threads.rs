//! A search with its evaluator and its threads.
//!
//! Alpha-beta's threads each search the whole tree and share a table. A tree search's threads work on one tree: the
//! first owns it, and the others evaluate its leaves.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crossbeam::channel::{self, Receiver, Sender};
use lojfer_eval::{Batch, EvalError, Evaluator, Model};
use lojfer_rules::Game;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::strategy::BuiltIn;
use crate::tree_search::Loan;
use crate::{Line, Search, SearchSettings, Task, TreeSearch};

/// With one waiting behind the one in hand, a helper need not sleep.
const LOANS_PER_HELPER: usize = 2;
/// The simulations that a tree's owner makes between two looks at its loans.
const OWN_SIMULATIONS: usize = 4;
/// A thread's vote is its depth times its score above the lowest, plus this many centipawns.
const LEAST_VOTE: i32 = 14;

/// Why a search cannot have several threads.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ThreadsError(String);

/// What one further thread works with.
struct Helper {
    evaluator: Box<dyn Evaluator>,
    /// More threads than cores would starve the one that watches the clock, so the searches beyond them take turns.
    searches: Vec<Search>,
}

/// A [`Search`] that thinks on one thread or several. The further ones sleep between moves.
pub struct ThreadedSearch {
    search: Search,
    evaluator: Box<dyn Evaluator>,
    batch: Batch,
    helpers: Vec<Helper>,
    pool: Option<ThreadPool>,
    helpers_nodes: u64,
}

impl ThreadedSearch {
    /// A search on the calling thread.
    pub fn new(settings: &SearchSettings, model: &dyn Model) -> Self {
        let evaluator = model.evaluator();
        let batch = Batch::new(evaluator.needs());
        Self { search: Search::new(settings), evaluator, batch, helpers: Vec::new(), pool: None, helpers_nodes: 0 }
    }

    /// A search on this many threads, the calling one included.
    pub fn on_threads(settings: &SearchSettings, model: &dyn Model, threads: usize) -> Result<Self, ThreadsError> {
        let mut own = Self::new(settings, model);
        if threads <= 1 {
            return Ok(own);
        }
        let count = (threads - 1).min(lojfer_eval::cores().saturating_sub(1).max(1));
        own.helpers = (0..count).map(|_| Helper { evaluator: model.evaluator(), searches: Vec::new() }).collect();
        if own.search.tree_search().is_none() {
            for index in 0..threads - 1 {
                let refusal = || ThreadsError(format!("the search `{}` has only one thread", settings.name()));
                own.helpers[index % count].searches.push(own.search.helper().ok_or_else(refusal)?);
            }
        } else if own.batch.needs().batch_size > 1 {
            return Err(ThreadsError("a tree search fills a deep network's batches from one thread".to_owned()));
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("search-{}", index + 1));
        own.pool = Some(pool.build().map_err(|error| ThreadsError(format!("cannot start its threads: {error}")))?);
        Ok(own)
    }

    /// The search, with its results.
    pub fn search(&self) -> &Search {
        &self.search
    }

    /// The search, for a driver that has one thread and a batch of its own.
    pub fn search_mut(&mut self) -> &mut Search {
        &mut self.search
    }

    /// The nodes of the last move, on all threads.
    pub fn nodes(&self) -> u64 {
        self.search.counts().simulations + self.helpers_nodes
    }

    /// Forgets earlier searches and seeds the noise, as for a new game.
    pub fn reset(&mut self, seed: u64) {
        for search in self.helpers.iter_mut().flat_map(|helper| &mut helper.searches).chain([&mut self.search]) {
            search.reset(seed);
        }
    }

    /// Searches until the task is done or `should_stop` says so. That is shown the search and all threads' nodes.
    pub fn think(
        &mut self,
        game: &Game,
        task: &Task,
        mut should_stop: impl FnMut(&Search, u64) -> bool,
    ) -> Result<(), EvalError> {
        self.think_until(game, task, &mut should_stop)
    }

    /// Not being generic, it is compiled once and here, however the caller is optimised.
    fn think_until(
        &mut self,
        game: &Game,
        task: &Task,
        should_stop: &mut dyn FnMut(&Search, u64) -> bool,
    ) -> Result<(), EvalError> {
        let Self { search, evaluator, batch, helpers, pool, .. } = self;
        let evaluator = evaluator.as_mut();
        let helpers_nodes = AtomicU64::new(0);
        let should_stop =
            |search: &Search| should_stop(search, search.counts().simulations + helpers_nodes.load(Ordering::Relaxed));
        search.begin(game, task);
        match pool {
            None => search.think(evaluator, batch, should_stop)?,
            Some(pool) if search.tree_search().is_some() => pool.in_place_scope(|scope| {
                let mut lender = Lender::new(helpers.len(), batch);
                for helper in helpers {
                    let (lent, returned) = lender.helper_ends();
                    scope.spawn(move |_| helper.evaluate(&lent, &returned));
                }
                let thought = search.think_by(|search| lender.step(search, evaluator, batch), should_stop);
                thought.and(lender.recall(search))
            })?,
            Some(pool) => {
                let is_over = AtomicBool::new(false);
                let task = search.task().clone();
                pool.in_place_scope(|scope| {
                    for helper in helpers.iter_mut() {
                        // A helper whose evaluator fails is only missed.
                        scope.spawn(|_| drop(helper.search(game, &task, &is_over, &helpers_nodes)));
                    }
                    let _ends_helpers = SetOnDrop(&is_over);
                    search.think(evaluator, batch, should_stop)
                })?;
                vote(search, helpers);
            }
        }
        self.helpers_nodes = helpers_nodes.into_inner();
        Ok(())
    }
}

/// Sets a flag, even on a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

type Returned = (Loan, Result<(), EvalError>);

impl Helper {
    fn evaluate(&mut self, lent: &Receiver<Loan>, returned: &Sender<Returned>) {
        for mut loan in lent {
            let outcome = self.evaluator.evaluate(&mut loan.batch);
            returned.send((loan, outcome)).ok();
        }
    }

    fn search(&mut self, game: &Game, task: &Task, is_over: &AtomicBool, nodes: &AtomicU64) -> Result<(), EvalError> {
        let mut batch = Batch::new(self.evaluator.needs());
        for search in &mut self.searches {
            search.begin(game, task);
        }
        while !self.searches.iter().all(Search::is_finished) {
            for search in &mut self.searches {
                if is_over.load(Ordering::Relaxed) {
                    return Ok(());
                }
                let before = search.counts().simulations;
                search.think_briefly(self.evaluator.as_mut(), &mut batch)?;
                nodes.fetch_add(search.counts().simulations - before, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}

/// Lets the move with the most votes overrule the main thread's. A mate, and each of several lines, is not voted on.
fn vote(main: &mut Search, helpers: &[Helper]) {
    let searches = std::iter::once(&*main).chain(helpers.iter().flat_map(|helper| &helper.searches));
    let ballot = |search: &Search| Some((search.lines().into_iter().next()?, search.depth() as i32 - 1));
    let ballots: Vec<(Line, i32)> = searches.filter_map(ballot).collect();
    if main.task().extra_lines > 0 || ballots.iter().any(|(line, _)| line.mate.is_some()) {
        return;
    }
    let lowest = ballots.iter().map(|(line, _)| line.value.centipawns()).min().unwrap_or(0);
    let votes = |candidate: &Line| -> i32 {
        let agreeing = ballots.iter().filter(|(line, _)| line.moves[0] == candidate.moves[0]);
        agreeing.map(|(line, depth)| (line.value.centipawns() - lowest + LEAST_VOTE) * depth).sum()
    };
    if let Some((winner, _)) = ballots.iter().max_by_key(|(line, _)| votes(line))
        && votes(winner) > votes(&ballots[0].0)
    {
        main.overrule(winner.clone());
    }
}

/// The tree owner's side of the loans. Helpers end when it is dropped.
struct Lender {
    idle: Vec<Loan>,
    outstanding: usize,
    lent: (Sender<Loan>, Receiver<Loan>),
    returned: (Sender<Returned>, Receiver<Returned>),
}

fn tree_of(search: &mut Search) -> &mut TreeSearch<BuiltIn> {
    search.tree_search().expect("only a tree search lends leaves")
}

impl Lender {
    fn new(helpers: usize, batch: &Batch) -> Self {
        let loans = LOANS_PER_HELPER * helpers;
        let idle = (0..loans).map(|_| Loan::new(Batch::new(batch.needs()))).collect();
        Self { idle, outstanding: 0, lent: channel::bounded(loans), returned: channel::bounded(loans) }
    }

    fn helper_ends(&self) -> (Receiver<Loan>, Sender<Returned>) {
        (self.lent.1.clone(), self.returned.0.clone())
    }

    /// Takes back what has been evaluated, lends more, and makes a few simulations of its own.
    fn step(&mut self, search: &mut Search, evaluator: &mut dyn Evaluator, batch: &mut Batch) -> Result<(), EvalError> {
        while let Ok(returned) = self.returned.1.try_recv() {
            self.take_back(search, returned)?;
        }
        while let Some(loan) = self.idle.last_mut()
            && tree_of(search).lend(loan, evaluator, batch)?
            && let Some(loan) = self.idle.pop()
        {
            self.outstanding += 1;
            self.lent.0.send(loan).ok();
        }
        for _ in 0..OWN_SIMULATIONS {
            search.step(evaluator, batch, 1)?;
        }
        Ok(())
    }

    fn take_back(&mut self, search: &mut Search, (mut loan, outcome): Returned) -> Result<(), EvalError> {
        self.outstanding -= 1;
        outcome?;
        tree_of(search).take_back(&mut loan);
        self.idle.push(loan);
        Ok(())
    }

    /// Waits for all loans, so that the tree can be reused.
    fn recall(mut self, search: &mut Search) -> Result<(), EvalError> {
        while self.outstanding > 0
            && let Ok(returned) = self.returned.1.recv()
        {
            self.take_back(search, returned)?;
        }
        Ok(())
    }
}
