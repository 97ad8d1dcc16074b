//! The gather and apply loop.

use std::ops::{AddAssign, Range};

use lojfer_eval::{Batch, EvalError, Evaluator, Wanted, Wdl, softmax};
use lojfer_rules::{Game, Move, Position, earlier_occurrences};
use rand::SeedableRng;

use crate::strategy::{BuiltIn, Choice, Random, Start};
use crate::tree::{NodeId, State, Tree};
use crate::{SearchSettings, Strategy, TreeSettings};

/// Simulations that end without a leaf before `gather` returns, so that its driver can look at the clock.
const SETTLED_PER_GATHER: u32 = 256;
/// A smaller tree is all in the cache anyway, and copying a larger one would hold up the clock.
const FIRST_TIDY_BYTES: usize = 1 << 18;
const LAST_TIDY_BYTES: usize = 1 << 22;
const INLINE_ROUNDS: usize = 64;
const VISITS_PER_LEAF: usize = 8;
const FEWEST_LEAVES: usize = 4;

/// What one search is to do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Task {
    /// New simulations to run, or `None` to go on until the driver stops.
    pub nodes: Option<u64>,
    /// The root moves to consider. If none of them is legal, all moves are considered.
    pub moves: Vec<Move>,
    /// Whether to go on with the other moves once one is proven to win, as analysis does.
    pub exhaustive: bool,
}

impl Task {
    /// A search of this many simulations.
    pub fn nodes(nodes: u64) -> Self {
        Self { nodes: Some(nodes), ..Self::default() }
    }
}

/// Where a search's visits came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Simulations finished.
    pub simulations: u64,
    /// Positions newly evaluated, the root included. Speeds are given in these.
    pub evaluations: u64,
    /// Simulations that ended in a position decided by the rules or by a proof.
    pub terminal: u64,
    /// Visits inherited from the previous search.
    pub reused: u64,
    /// The sum of the simulations' lengths in plies.
    pub plies: u64,
    /// The longest simulation in plies.
    pub max_depth: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.simulations += other.simulations;
        self.evaluations += other.evaluations;
        self.terminal += other.terminal;
        self.reused += other.reused;
        self.plies += other.plies;
        self.max_depth = self.max_depth.max(other.max_depth);
    }
}

#[derive(Clone, Debug)]
struct Pending {
    request: usize,
    wanted: Wanted,
    /// Its nodes in `pending_paths`.
    path: Range<usize>,
    virtual_loss: bool,
}

enum Descent {
    Ask(Wanted),
    /// The path ends in a position whose value, for the side to move, is known.
    Settled(Wdl),
    /// The path ends in a leaf that is already being evaluated.
    Collision,
}

/// One player's search, kept from move to move so that it can reuse its tree.
#[derive(Clone, Debug)]
pub struct Search<S = BuiltIn> {
    pub(crate) strategy: S,
    pub(crate) tree: Tree,
    pub(crate) random: Random,
    settings: TreeSettings,
    task: Task,
    counts: Counts,
    /// The game's moves up to the root.
    moves: Vec<Move>,
    /// The game's positions up to the root.
    line: Vec<Position>,
    /// The position at the end of `path`. It is played in place, as copying one that was just changed stalls.
    position: Position,
    /// The hashes of `line`, then of the positions along `path`.
    hashes: Vec<u64>,
    /// The descent under way. It outlasts a `gather` when it stops to ask for a node's policy.
    path: Vec<NodeId>,
    pending: Vec<Pending>,
    pending_paths: Vec<NodeId>,
    priors: Vec<f32>,
    /// The size at which the tree is next tidied.
    tidy_bytes: usize,
    started: u64,
    solved: bool,
}

impl Search {
    /// A search with one of the built-in strategies.
    pub fn new(settings: &SearchSettings) -> Self {
        Self::with_strategy(BuiltIn::new(&settings.strategy), settings.tree)
    }
}

impl<S: Strategy> Search<S> {
    /// A search with any strategy. It is finished until [`begin`](Self::begin) gives it work.
    pub fn with_strategy(strategy: S, settings: TreeSettings) -> Self {
        Self {
            strategy,
            tree: Tree::new(),
            random: Random::seed_from_u64(0),
            settings,
            task: Task::default(),
            counts: Counts::default(),
            moves: Vec::new(),
            line: Vec::new(),
            position: Position::default(),
            hashes: Vec::new(),
            path: Vec::new(),
            pending: Vec::new(),
            pending_paths: Vec::new(),
            priors: Vec::new(),
            tidy_bytes: 0,
            started: 0,
            solved: true,
        }
    }

    /// Forgets the tree and seeds the noise, as for a new game.
    pub fn reset(&mut self, seed: u64) {
        self.random = Random::seed_from_u64(seed);
        self.tree.clear();
        self.line.clear();
        self.pending.clear();
        self.solved = true;
    }

    /// Starts on the game's present position. If the game continues the one last searched, the tree is reused.
    pub fn begin(&mut self, game: &Game, task: &Task) {
        let continues = self.line.first() == Some(game.start()) && game.moves().starts_with(&self.moves);
        let known = if continues { self.moves.len() } else { 0 };
        if continues && self.settings.tree_reuse && self.pending.is_empty() {
            self.tree.advance(&game.moves()[known..]);
        } else {
            self.tree.clear();
        }
        self.moves.truncate(known);
        self.moves.extend_from_slice(&game.moves()[known..]);
        self.line.truncate(known);
        self.line.extend_from_slice(&game.positions()[known..]);
        self.hashes.truncate(known);
        self.hashes.extend(game.positions()[known..].iter().map(Position::hash));
        self.path.clear();
        self.pending.clear();
        self.pending_paths.clear();
        self.task.clone_from(task);
        self.counts = Counts { reused: self.tree[NodeId::ROOT].visits.into(), ..Counts::default() };
        self.started = 0;
        self.plan_tidying();
        self.solved = !game.position().has_legal_move();
        if self.is_prepared() {
            self.prepare();
        }
    }

    /// Whether the budget is spent or the position solved, with no answer outstanding.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.pending.is_empty() && !self.has_work()
    }

    /// Adds up to `leaves` requests to `batch`. Several are kept apart by virtual loss. It may add none, for instance
    /// when its simulations all end in mates. Call [`apply`](Self::apply) before calling it again.
    #[inline]
    pub fn gather(&mut self, batch: &mut Batch, leaves: usize) {
        if self.tree.bytes() > self.tidy_bytes && self.pending.is_empty() && self.path.is_empty() {
            self.tidy();
        }
        let mut settled = 0;
        while self.pending.len() < leaves.min(u16::MAX.into()) && settled < SETTLED_PER_GATHER && self.has_work() {
            match self.descend(batch.needs().lazy_policy) {
                Descent::Ask(wanted) => {
                    let is_leaf = wanted != Wanted::Policy && self.path.len() > 1;
                    self.ask(batch, wanted, is_leaf && leaves > 1);
                    if !is_leaf {
                        return;
                    }
                    self.started += 1;
                }
                Descent::Settled(value) => {
                    self.settle(value);
                    settled += 1;
                }
                Descent::Collision => return self.path.clear(),
            }
            self.path.clear();
        }
    }

    /// Takes the answers to the last [`gather`](Self::gather) from the evaluated batch.
    #[inline]
    pub fn apply(&mut self, batch: &Batch) {
        for pending in &self.pending {
            let path = &self.pending_paths[pending.path.clone()];
            let leaf = path[path.len() - 1];
            if pending.virtual_loss {
                path.iter().for_each(|&id| self.tree.node_mut(id).in_flight -= 1);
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
                self.tree.back_up(path, batch.value(pending.request));
                self.counts.evaluations += 1;
                self.counts.count_simulation(path);
            }
        }
        let root_answered = self.pending_paths.len() == 1;
        self.pending.clear();
        self.pending_paths.clear();
        if root_answered {
            self.path.clear();
            self.prepare();
        }
    }

    /// Gathers, evaluates and applies until the search is finished. Its task needs a budget.
    pub fn run(&mut self, evaluator: &mut (impl Evaluator + ?Sized)) -> Result<(), EvalError> {
        let mut batch = Batch::new(evaluator.needs());
        while !self.is_finished() {
            self.step(evaluator, &mut batch, 1)?;
        }
        Ok(())
    }

    /// One round of gather, evaluate and apply, for a driver with a batch to itself.
    #[inline]
    pub fn step(
        &mut self,
        evaluator: &mut (impl Evaluator + ?Sized),
        batch: &mut Batch,
        leaves: usize,
    ) -> Result<(), EvalError> {
        batch.clear();
        self.gather(batch, leaves);
        evaluator.evaluate(batch)?;
        self.apply(batch);
        Ok(())
    }

    /// Searches for about as long as a driver may go without looking at its clock: one batch of a deep network, or
    /// some tens of microseconds of an inline evaluator.
    pub fn think_briefly(
        &mut self,
        evaluator: &mut (impl Evaluator + ?Sized),
        batch: &mut Batch,
    ) -> Result<(), EvalError> {
        if batch.needs().batch_size > 1 {
            // Virtual loss distorts a small tree most, so batches grow with it.
            let leaves = (self.tree[NodeId::ROOT].visits as usize / VISITS_PER_LEAF).max(FEWEST_LEAVES);
            return self.step(evaluator, batch, leaves.min(batch.needs().batch_size));
        }
        for _ in 0..INLINE_ROUNDS {
            if self.is_finished() {
                break;
            }
            self.step(evaluator, batch, 1)?;
        }
        Ok(())
    }

    /// The tree so far.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The work done since [`begin`](Self::begin).
    #[inline]
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The share of its memory that the tree takes, from 0 to 1.
    pub fn fullness(&self) -> f64 {
        (self.tree.bytes() as f64 / self.settings.live_bytes() as f64).min(1.0)
    }

    #[inline]
    fn is_prepared(&self) -> bool {
        self.tree[NodeId::ROOT].state == State::Expanded
    }

    #[inline]
    fn has_work(&self) -> bool {
        !self.solved && (self.started < self.task.nodes.unwrap_or(u64::MAX) || !self.is_prepared())
    }

    /// Lays siblings side by side again, which keeps a growing tree quick to descend, and prunes a full one.
    fn tidy(&mut self) {
        let room = self.settings.live_bytes();
        self.tree.compact(if self.tree.bytes() > room { room / 2 } else { room });
        self.plan_tidying();
    }

    fn plan_tidying(&mut self) {
        let grown = (2 * self.tree.bytes()).max(FIRST_TIDY_BYTES);
        self.tidy_bytes = if grown <= LAST_TIDY_BYTES { grown } else { usize::MAX }.min(self.settings.live_bytes());
    }

    fn prepare(&mut self) {
        self.tree.open_root(&self.task.moves);
        let start = Start { nodes: self.task.nodes, ply: self.moves.len() };
        self.strategy.prepare(&self.tree, start, &mut self.random);
        self.note_root_proofs();
    }

    #[inline(always)]
    fn descend(&mut self, lazy_policy: bool) -> Descent {
        if self.path.is_empty() {
            self.hashes.truncate(self.line.len());
            self.position = self.line[self.moves.len()];
            self.path.push(NodeId::ROOT);
            if !self.is_prepared() {
                return Descent::Ask(Wanted::Both);
            }
            let index = self.strategy.select_root(&self.tree, self.started);
            self.enter(self.tree.root_moves()[index]);
        }
        loop {
            let id = self.path[self.path.len() - 1];
            let node = &self.tree[id];
            let child = match node.state {
                _ if node.proof != 0 => return Descent::Settled(if node.proof > 0 { Wdl::LOSS } else { Wdl::WIN }),
                State::Drawn | State::Repeated => return Descent::Settled(Wdl::DRAW),
                State::Unvisited if node.in_flight > 0 => return Descent::Collision,
                State::Unvisited => return self.judge(id, if lazy_policy { Wanted::Value } else { Wanted::Both }),
                State::Valued => return Descent::Ask(Wanted::Policy),
                State::Expanded => match self.strategy.select(&self.tree, id) {
                    Choice::Child(child) => child,
                    Choice::Untried => self.tree.try_next(id),
                },
            };
            self.enter(child);
        }
    }

    #[inline(always)]
    fn enter(&mut self, id: NodeId) {
        self.path.push(id);
        self.position.play(self.tree[id].mv);
        self.hashes.push(self.position.hash());
    }

    /// Applies the rules to a new node.
    #[inline(always)]
    fn judge(&mut self, id: NodeId, otherwise: Wanted) -> Descent {
        let position = &self.position;
        let can_move = position.has_legal_move();
        if !can_move && position.is_check() {
            self.tree.node_mut(id).prove(1);
            if self.settings.mate_proving {
                self.tree.propagate_proof(&self.path);
            }
            return Descent::Settled(Wdl::LOSS);
        }
        let mut earlier = earlier_occurrences(&self.hashes, position.halfmove_clock());
        self.tree.node_mut(id).state = match earlier.next() {
            _ if !can_move || position.halfmove_clock() >= 100 || position.is_insufficient_material() => State::Drawn,
            Some(_) if earlier.next().is_some() => State::Drawn,
            // Whoever could steer back to a position since the root can do so again.
            Some(plies) if plies < self.path.len() => State::Repeated,
            _ => return Descent::Ask(otherwise),
        };
        Descent::Settled(Wdl::DRAW)
    }

    #[inline(always)]
    fn ask(&mut self, batch: &mut Batch, wanted: Wanted, virtual_loss: bool) {
        if virtual_loss {
            self.path.iter().for_each(|&id| self.tree.node_mut(id).in_flight += 1);
        }
        let first = self.pending_paths.len();
        self.pending_paths.extend_from_slice(&self.path);
        let path = first..self.pending_paths.len();
        let request = match batch.needs().history {
            0 => batch.push(std::slice::from_ref(&self.position), wanted),
            _ => self.push_with_history(batch, wanted),
        };
        self.pending.push(Pending { request, wanted, path, virtual_loss });
    }

    fn push_with_history(&mut self, batch: &mut Batch, wanted: Wanted) -> usize {
        for &id in &self.path[1..] {
            self.line.push(self.line[self.line.len() - 1].after(self.tree[id].mv));
        }
        let request = batch.push(&self.line, wanted);
        self.line.truncate(self.moves.len() + 1);
        request
    }

    fn settle(&mut self, value: Wdl) {
        self.tree.back_up(&self.path, value);
        self.started += 1;
        self.counts.terminal += 1;
        self.counts.count_simulation(&self.path);
        if self.tree[self.path[1]].proof != 0 {
            self.note_root_proofs();
        }
    }

    fn note_root_proofs(&mut self) {
        let proofs = |tree: &Tree, test: fn(i16) -> bool| tree.root_moves().iter().any(|&id| test(tree[id].proof));
        let won = proofs(&self.tree, |proof| proof > 0);
        if won {
            // A longer mate may be proven before a mate in one has been tried.
            for index in 0..self.tree.root_moves().len() {
                let node = self.tree.node_mut(self.tree.root_moves()[index]);
                if self.line[self.moves.len()].after(node.mv).is_checkmate() {
                    node.prove(1);
                }
            }
        }
        self.solved = won && !self.task.exhaustive || !proofs(&self.tree, |proof| proof == 0);
    }
}

impl Counts {
    /// The simulations' mean length in plies, which stands in for a depth.
    pub fn mean_depth(&self) -> u32 {
        (self.plies as f64 / self.simulations.max(1) as f64).round().max(1.0) as u32
    }

    #[inline]
    fn count_simulation(&mut self, path: &[NodeId]) {
        let depth = path.len() as u64 - 1;
        self.simulations += u64::from(depth > 0);
        self.plies += depth;
        self.max_depth = self.max_depth.max(depth);
    }
}
