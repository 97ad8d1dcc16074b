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
use crate::tree_search::LeafBatch;
use crate::{Line, Search, SearchSettings, Task, TreeSearch};

/// With a second batch queued, a helper need not sleep between two.
const BATCHES_PER_HELPER: usize = 2;
/// The simulations that a tree's owner makes between two looks at the helpers' results.
const OWN_SIMULATIONS: usize = 4;
/// A thread's vote is its depth times its score above the lowest, plus this many centipawns.
const BASE_VOTE: i32 = 14;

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
        for search in self.helpers.iter_mut().flat_map(|helper| &mut helper.searches) {
            search.reset(seed);
        }
        self.search.reset(seed);
    }

    /// Searches until the task is done or `should_stop` says so. It is given the search and all threads' nodes.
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
                let mut dispatcher = Dispatcher::new(helpers.len(), batch);
                for helper in helpers {
                    let requests = dispatcher.requests.receiver.clone();
                    let results = dispatcher.results.sender.clone();
                    scope.spawn(move |_| helper.evaluate(&requests, &results));
                }
                let result = search.think_with(|search| dispatcher.step(search, evaluator, batch), should_stop);
                result.and(dispatcher.drain(search))
            })?,
            Some(pool) => {
                let is_over = AtomicBool::new(false);
                let task = search.task().clone();
                pool.in_place_scope(|scope| {
                    for helper in helpers.iter_mut() {
                        // If a helper's evaluator fails, the other threads go on without it.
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

/// Leaves that a helper has evaluated, or has failed to.
struct Evaluated {
    leaves: LeafBatch,
    outcome: Result<(), EvalError>,
}

impl Helper {
    /// A tree search's helper evaluates leaves until the channel closes.
    fn evaluate(&mut self, requests: &Receiver<LeafBatch>, results: &Sender<Evaluated>) {
        for mut leaves in requests {
            let outcome = self.evaluator.evaluate(&mut leaves.batch);
            results.send(Evaluated { leaves, outcome }).ok();
        }
    }

    /// Lazy SMP's helper runs its own searches until `is_over`, and adds their work to `nodes`.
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

/// One thread's best line.
struct Ballot {
    line: Line,
    completed_depth: i32,
}

impl Ballot {
    fn of(search: &Search) -> Option<Self> {
        let line = search.lines().into_iter().next()?;
        Some(Self { line, completed_depth: search.depth() as i32 - 1 })
    }
}

/// Thread voting: the move with the most votes overrules the main thread's. There is no vote on mates or in MultiPV.
fn vote(main: &mut Search, helpers: &[Helper]) {
    let searches = std::iter::once(&*main).chain(helpers.iter().flat_map(|helper| &helper.searches));
    let ballots: Vec<Ballot> = searches.filter_map(Ballot::of).collect();
    if main.task().extra_lines > 0 || ballots.iter().any(|ballot| ballot.line.mate.is_some()) {
        return;
    }
    let lowest = ballots.iter().map(|ballot| ballot.line.value.centipawns()).min().unwrap_or(0);
    let weight = |ballot: &Ballot| (ballot.line.value.centipawns() - lowest + BASE_VOTE) * ballot.completed_depth;
    let votes = |candidate: &Ballot| -> i32 {
        ballots.iter().filter(|ballot| ballot.line.moves[0] == candidate.line.moves[0]).map(weight).sum()
    };
    if let Some(winner) = ballots.iter().max_by_key(|ballot| votes(ballot))
        && votes(winner) > votes(&ballots[0])
    {
        main.overrule(winner.line.clone());
    }
}

struct Channel<T> {
    sender: Sender<T>,
    receiver: Receiver<T>,
}

impl<T> Channel<T> {
    fn bounded(capacity: usize) -> Self {
        let (sender, receiver) = channel::bounded(capacity);
        Self { sender, receiver }
    }
}

/// Sends a tree's leaves to the helpers, and applies their results. The helpers end when it is dropped.
struct Dispatcher {
    idle: Vec<LeafBatch>,
    /// How many batches are with the helpers.
    outstanding: usize,
    requests: Channel<LeafBatch>,
    results: Channel<Evaluated>,
}

fn tree_of(search: &mut Search) -> &mut TreeSearch<BuiltIn> {
    search.tree_search().expect("only a tree search lends leaves")
}

impl Dispatcher {
    fn new(helpers: usize, batch: &Batch) -> Self {
        let batches = BATCHES_PER_HELPER * helpers;
        let idle = (0..batches).map(|_| LeafBatch::new(Batch::new(batch.needs()))).collect();
        Self { idle, outstanding: 0, requests: Channel::bounded(batches), results: Channel::bounded(batches) }
    }

    /// Applies what has been evaluated, sends out more, and makes a few simulations of its own.
    fn step(&mut self, search: &mut Search, evaluator: &mut dyn Evaluator, batch: &mut Batch) -> Result<(), EvalError> {
        while let Ok(evaluated) = self.results.receiver.try_recv() {
            self.apply(search, evaluated)?;
        }
        while let Some(leaves) = self.idle.last_mut()
            && tree_of(search).fill_leaf_batch(leaves, evaluator, batch)?
            && let Some(leaves) = self.idle.pop()
        {
            self.outstanding += 1;
            self.requests.sender.send(leaves).ok();
        }
        for _ in 0..OWN_SIMULATIONS {
            search.step(evaluator, batch, 1)?;
        }
        Ok(())
    }

    fn apply(&mut self, search: &mut Search, Evaluated { mut leaves, outcome }: Evaluated) -> Result<(), EvalError> {
        self.outstanding -= 1;
        outcome?;
        tree_of(search).apply_leaf_batch(&mut leaves);
        self.idle.push(leaves);
        Ok(())
    }

    /// Waits for all batches, so that the tree can be reused.
    fn drain(mut self, search: &mut Search) -> Result<(), EvalError> {
        while self.outstanding > 0
            && let Ok(evaluated) = self.results.receiver.recv()
        {
            self.apply(search, evaluated)?;
        }
        Ok(())
    }
}
