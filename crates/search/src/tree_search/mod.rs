//! Monte Carlo tree search as a state machine. A [`Strategy`] makes its choices.

mod descent;
#[cfg(feature = "threads")]
mod leaf_batch;
mod results;

use std::ops::Range;

use descent::Descent;
#[cfg(feature = "threads")]
pub(crate) use leaf_batch::LeafBatch;
use lojfer_eval::prefetch::{prefetch_all, prefetch_end};
use lojfer_eval::{Batch, Wanted, Wdl, softmax};
use lojfer_rules::{Game, Move, Position};
use rand::SeedableRng;

use crate::strategy::{Random, Start};
use crate::tree::{Node, NodeId, State, TYPICAL_MOVES, Tree};
use crate::{Conclusion, Counts, Line, Searcher, Strategy, Task, TreeSettings};

/// Simulations that end without a leaf before `gather` returns, so that its driver can look at the clock.
const TERMINALS_PER_GATHER: u32 = 256;
/// The length of a descent, for prefetching.
const TYPICAL_PLIES: usize = 8;
/// A smaller tree is all in the cache anyway.
const MIN_COMPACTION_BYTES: usize = 1 << 18;
/// Copying a larger one would hold up the clock, so it is compacted only when it is full.
const MAX_COMPACTION_BYTES: usize = 1 << 22;
/// The allocator may keep the arrays that a tree outgrows between these sizes, so they are crossed in one step.
const RESERVING_BYTES: Range<usize> = 1 << 19..1 << 25;

#[derive(Clone, Debug)]
struct Pending {
    request: usize,
    wanted: Wanted,
    /// Its nodes in the `paths` of its [`Leaves`].
    path: Range<usize>,
    virtual_loss: bool,
    /// Whether the value is the other side's, after a rollout of an odd length.
    flipped: bool,
}

/// The requests that wait for one batch.
#[derive(Debug, Default)]
struct Leaves {
    pending: Vec<Pending>,
    paths: Vec<NodeId>,
}

impl Leaves {
    #[inline]
    fn clear(&mut self) {
        self.pending.clear();
        self.paths.clear();
    }
}

/// The [`Searcher`] that grows a tree by a strategy's choices, and keeps it from move to move.
#[derive(Debug)]
pub struct TreeSearch<S> {
    strategy: S,
    tree: Tree,
    random: Random,
    settings: TreeSettings,
    counts: Counts,
    task: Task,
    /// The simulations to run.
    budget: u64,
    /// The game's moves up to the root.
    moves: Vec<Move>,
    /// The game's positions up to the root.
    positions: Vec<Position>,
    /// The position at the end of `path`. It is played in place, as a copy would stall store forwarding.
    position: Position,
    /// The hashes of `positions`, then of the positions along `path`.
    hashes: Vec<u64>,
    /// The descent under way. It outlasts a `gather` when it stops to request a node's policy.
    path: Vec<NodeId>,
    leaves: Leaves,
    /// How many further sets of leaves are with other threads.
    outstanding_batches: usize,
    priors: Vec<f32>,
    /// The size at which the tree is next compacted.
    compaction_bytes: usize,
    /// The simulations begun, finished or not.
    started: u64,
    /// Whether proofs, or the lack of a legal move, leave nothing to search.
    solved: bool,
}

impl<S: Strategy> TreeSearch<S> {
    /// It is finished until [`begin`](Searcher::begin) gives it work.
    pub fn new(strategy: S, settings: TreeSettings) -> Self {
        Self {
            strategy,
            tree: Tree::default(),
            random: Random::seed_from_u64(0),
            settings,
            task: Task::default(),
            budget: 0,
            counts: Counts::default(),
            moves: Vec::new(),
            positions: Vec::new(),
            position: Position::default(),
            hashes: Vec::new(),
            path: Vec::new(),
            leaves: Leaves::default(),
            outstanding_batches: 0,
            priors: Vec::new(),
            compaction_bytes: 0,
            started: 0,
            solved: true,
        }
    }

    /// Starts to fetch what the next `apply` and `gather` need.
    #[inline]
    pub(crate) fn prefetch(&self) {
        self.tree.prefetch();
        self.strategy.prefetch();
        prefetch_end(&self.positions, 1, 0);
        prefetch_end(&self.hashes, TYPICAL_PLIES, 1);
        prefetch_end(&self.path, 0, TYPICAL_PLIES);
        prefetch_end(&self.priors[..0], 0, TYPICAL_MOVES);
        prefetch_all(self.leaves.pending.as_slice());
        prefetch_all(self.leaves.paths.as_slice());
    }

    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        !self.leaves.pending.is_empty() || self.outstanding_batches > 0
    }

    #[inline]
    fn needs_compaction(&self) -> bool {
        self.tree.bytes() > self.compaction_bytes
    }

    #[inline]
    fn is_prepared(&self) -> bool {
        self.tree[NodeId::ROOT].state == State::Expanded
    }

    #[inline]
    fn has_work(&self) -> bool {
        !self.solved && (self.started < self.budget || !self.is_prepared())
    }

    /// Lays siblings side by side again, which keeps a growing tree quick to descend, and prunes a full one.
    fn compact(&mut self) {
        let room = self.settings.live_bytes();
        if self.tree.bytes() >= RESERVING_BYTES.start {
            self.tree.reserve(room.min(RESERVING_BYTES.end));
        }
        self.tree.compact(if self.tree.bytes() > room { room / 2 } else { room });
        self.schedule_compaction();
    }

    fn schedule_compaction(&mut self) {
        let grown = (2 * self.tree.bytes()).max(MIN_COMPACTION_BYTES);
        let next = if grown <= MAX_COMPACTION_BYTES { grown } else { usize::MAX };
        self.compaction_bytes = next.min(self.settings.live_bytes());
    }

    /// Sets the budget and the strategy up, once the root has its value and priors.
    fn prepare(&mut self) {
        self.tree.open_root(&self.task.moves);
        let nodes = self.strategy.own_budget(&self.tree).or(self.task.simulations());
        self.budget = nodes.unwrap_or(u64::MAX);
        let start = Start { nodes, ply: self.moves.len(), noiseless: self.task.noiseless };
        self.strategy.prepare(&self.tree, start, &mut self.random);
        self.update_solved();
    }

    /// Adds the position at the end of the path to the batch, and notes it as pending.
    #[inline(always)]
    fn request(&mut self, batch: &mut Batch, wanted: Wanted, virtual_loss: bool, rollout_plies: usize) {
        if virtual_loss {
            for &id in &self.path {
                self.tree.node_mut(id).in_flight += 1;
            }
        }
        let first = self.leaves.paths.len();
        self.leaves.paths.extend_from_slice(&self.path);
        let path = first..self.leaves.paths.len();
        let request = if batch.needs().history == 0 || rollout_plies > 0 {
            batch.push(std::slice::from_ref(&self.position), wanted)
        } else {
            self.push_with_history(batch, wanted)
        };
        self.leaves.pending.push(Pending { request, wanted, path, virtual_loss, flipped: rollout_plies % 2 == 1 });
    }

    fn push_with_history(&mut self, batch: &mut Batch, wanted: Wanted) -> usize {
        for &id in &self.path[1..] {
            self.positions.push(self.positions[self.positions.len() - 1].after(self.tree[id].mv));
        }
        let request = batch.push(&self.positions, wanted);
        self.positions.truncate(self.moves.len() + 1);
        request
    }

    fn back_up_terminal(&mut self, value: Wdl) {
        self.tree.back_up(&self.path, value);
        self.started += 1;
        self.counts.terminal += 1;
        self.counts.count_simulation(self.path.len() - 1);
        if self.tree[self.path[1]].proof != 0 {
            self.update_solved();
        }
    }

    fn update_solved(&mut self) {
        let won = self.tree.root_nodes().any(|node| node.proof > 0);
        if won {
            // A longer mate may be proven before a mate in one has been tried.
            for index in 0..self.tree.root_moves().len() {
                let node = self.tree.node_mut(self.tree.root_moves()[index]);
                if self.positions[self.moves.len()].after(node.mv).is_lost() {
                    node.prove(1);
                }
            }
        }
        self.solved = (won && !self.task.exhaustive) || self.tree.root_nodes().all(|node| node.proof != 0);
    }
}

impl<S: Strategy> Searcher for TreeSearch<S> {
    fn reset(&mut self, seed: u64) {
        self.random = Random::seed_from_u64(seed);
        self.tree.clear();
        self.positions.clear();
        self.leaves.clear();
        self.outstanding_batches = 0;
        self.solved = true;
    }

    fn begin(&mut self, game: &Game, task: &Task) {
        let continues = self.positions.first() == Some(game.start()) && game.moves().starts_with(&self.moves);
        let known = if continues { self.moves.len() } else { 0 };
        if continues && self.settings.tree_reuse && !self.is_waiting() && self.task.tablebase == task.tablebase {
            self.tree.advance(&game.moves()[known..]);
        } else {
            self.tree.clear();
        }
        self.moves.truncate(known);
        self.moves.extend_from_slice(&game.moves()[known..]);
        self.positions.truncate(known);
        self.positions.extend_from_slice(&game.positions()[known..]);
        self.hashes.truncate(known);
        self.hashes.extend(game.positions()[known..].iter().map(Position::hash));
        self.path.clear();
        self.leaves.clear();
        self.outstanding_batches = 0;
        self.task.clone_from(task);
        self.counts = Counts { reused: self.tree[NodeId::ROOT].visits.into(), ..Counts::default() };
        self.started = 0;
        self.schedule_compaction();
        self.solved = !game.position().has_legal_move();
        if self.is_prepared() {
            self.prepare();
        }
    }

    #[inline]
    fn is_finished(&self) -> bool {
        !self.is_waiting() && !self.has_work()
    }

    #[inline]
    fn gather(&mut self, batch: &mut Batch, leaves: usize) {
        if self.needs_compaction() && !self.is_waiting() && self.path.is_empty() {
            self.compact();
        }
        // A node counts its visits in flight in 16 bits.
        let max_pending = leaves.min(u16::MAX.into());
        let mut terminals = 0;
        while self.leaves.pending.len() < max_pending && terminals < TERMINALS_PER_GATHER && self.has_work() {
            match self.descend(batch.needs().lazy_policy) {
                Descent::Evaluate(wanted, rollout_plies) => {
                    let is_leaf = wanted != Wanted::Policy && self.path.len() > 1;
                    self.request(batch, wanted, is_leaf && leaves > 1, rollout_plies);
                    // The descent waits for the root's evaluation or for a policy, and keeps its path.
                    if !is_leaf {
                        return;
                    }
                    self.started += 1;
                }
                Descent::Terminal(value) => {
                    self.back_up_terminal(value);
                    terminals += 1;
                }
                Descent::Collision => {
                    self.path.clear();
                    return;
                }
            }
            self.path.clear();
        }
    }

    #[inline]
    fn apply(&mut self, batch: &Batch) {
        for pending in &self.leaves.pending {
            let path = &self.leaves.paths[pending.path.clone()];
            let leaf = self.tree.resolve(path[path.len() - 1]);
            if pending.virtual_loss {
                for &id in path {
                    self.tree.node_mut(id).in_flight -= 1;
                }
            }
            if pending.wanted == Wanted::Value {
                self.tree.node_mut(leaf).state = State::Valued;
            } else {
                let (moves, logits) = batch.policy(pending.request);
                self.priors.clear();
                self.priors.extend_from_slice(logits);
                softmax(&mut self.priors, self.settings.policy_temperature);
                self.tree.expand(leaf, moves, &self.priors);
            }
            if pending.wanted != Wanted::Policy {
                let value = batch.value(pending.request);
                self.tree.back_up(path, if pending.flipped { value.flipped() } else { value });
                self.counts.evaluations += 1;
                self.counts.count_simulation(path.len() - 1);
            }
        }
        let root_answered = self.leaves.paths.len() == 1;
        self.leaves.clear();
        if root_answered {
            self.path.clear();
            self.prepare();
        }
    }

    fn conclude(&mut self) -> Option<Conclusion> {
        self.conclusion()
    }

    fn lines(&self) -> Vec<Line> {
        self.root_lines()
    }

    #[inline]
    fn counts(&self) -> Counts {
        self.counts
    }

    #[inline]
    fn tree(&self) -> &Tree {
        &self.tree
    }

    fn fullness(&self) -> f64 {
        (self.tree.bytes() as f64 / self.settings.live_bytes() as f64).min(1.0)
    }

    /// Whether the second move cannot overtake the first in the time that is left.
    fn is_decided(&self, spent: f64) -> bool {
        let mut most = 0;
        let mut second = 0;
        for visits in self.tree.root_nodes().map(Node::visits) {
            second = second.max(visits.min(most));
            most = most.max(visits);
        }
        let simulations_left = self.counts.simulations as f64 * (1.0 - spent) / spent;
        f64::from(most - second) > simulations_left
    }
}
