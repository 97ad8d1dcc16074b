//! The gather and apply loop.

mod descent;
mod mates;

use std::ops::Range;

use descent::Descent;
use lojfer_eval::{Batch, EvalError, Evaluator, Wanted, Wdl, softmax};
use lojfer_rules::{Game, Move, Position};
use rand::SeedableRng;

use crate::alpha_beta::AlphaBeta;
use crate::strategy::{BuiltIn, Random, Start, StrategySettings};
use crate::tree::{NodeId, State, Tree};
use crate::{Counts, SearchSettings, Strategy, Task, TreeSettings};

/// Simulations that end without a leaf before `gather` returns, so that its driver can look at the clock.
const SETTLED_PER_GATHER: u32 = 256;
/// A smaller tree is all in the cache anyway, and copying a larger one would hold up the clock.
const FIRST_TIDY_BYTES: usize = 1 << 18;
const LAST_TIDY_BYTES: usize = 1 << 22;
/// The allocator may keep the arrays that a tree outgrows between these sizes, so they are crossed in one step.
const RESERVING_BYTES: std::ops::Range<usize> = 1 << 19..1 << 25;
const INLINE_ROUNDS: usize = 64;
const VISITS_PER_LEAF: usize = 8;
const FEWEST_LEAVES: usize = 4;

#[derive(Clone, Debug)]
struct Pending {
    request: usize,
    wanted: Wanted,
    /// Its nodes in `pending_paths`.
    path: Range<usize>,
    virtual_loss: bool,
    /// Whether the value is the other side's, after a rollout of an odd length.
    flipped: bool,
}

/// One player's search, kept from move to move so that it can reuse its tree.
#[derive(Debug)]
pub struct Search<S = BuiltIn> {
    pub(crate) strategy: S,
    pub(crate) tree: Tree,
    pub(crate) random: Random,
    /// Where there is one, it takes the search over once the root has its priors.
    pub(crate) alpha_beta: Option<Box<AlphaBeta>>,
    pub(crate) settings: TreeSettings,
    pub(crate) counts: Counts,
    /// The mate solver's line, where it is shorter than the search's own.
    pub(crate) solved_mate: Option<Vec<Move>>,
    task: Task,
    /// The simulations to run.
    budget: u64,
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
        let mut search = Self::with_strategy(BuiltIn::new(&settings.strategy), settings.tree);
        if let StrategySettings::AlphaBeta(own) = settings.strategy {
            search.alpha_beta = Some(Box::new(AlphaBeta::new(own, settings.tree)));
        }
        search
    }

    /// A search for another thread, which helps this one by working on the same task and sharing what it finds.
    /// Only alpha-beta has helpers.
    pub fn helper(&self) -> Option<Self> {
        let alpha_beta = Some(Box::new(self.alpha_beta.as_ref()?.helper()));
        Some(Self { alpha_beta, ..Self::with_strategy(self.strategy.clone(), self.settings) })
    }
}

impl<S: Strategy> Search<S> {
    /// A search with any strategy. It is finished until [`begin`](Self::begin) gives it work.
    pub fn with_strategy(strategy: S, settings: TreeSettings) -> Self {
        Self {
            strategy,
            tree: Tree::new(),
            random: Random::seed_from_u64(0),
            alpha_beta: None,
            settings,
            task: Task::default(),
            budget: 0,
            counts: Counts::default(),
            solved_mate: None,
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
        self.alpha_beta.iter_mut().for_each(|alpha_beta| alpha_beta.forget());
        self.solved_mate = None;
        self.line.clear();
        self.pending.clear();
        self.solved = true;
    }

    /// Starts on the game's present position. If the game continues the one last searched, the tree is reused.
    pub fn begin(&mut self, game: &Game, task: &Task) {
        let is_same_game = self.line.first() == Some(game.start());
        let continues = is_same_game && game.moves().starts_with(&self.moves);
        let known = if continues { self.moves.len() } else { 0 };
        if let Some(alpha_beta) = &mut self.alpha_beta {
            alpha_beta.stop(is_same_game && self.settings.tree_reuse);
            self.tree.clear();
        } else if continues && self.settings.tree_reuse && self.pending.is_empty() {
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
        self.solved_mate = None;
        self.plan_tidying();
        self.solved = !game.position().has_legal_move();
        if self.is_prepared() {
            self.prepare();
        }
    }

    /// Whether the budget is spent or the position solved, with no answer outstanding.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.pending.is_empty() && !self.has_work() && !self.alpha_beta.as_ref().is_some_and(|own| own.is_running())
    }

    /// Adds up to `leaves` requests to `batch`. Several are kept apart by virtual loss. It may add none, for instance
    /// when its simulations all end in mates. Call [`apply`](Self::apply) before calling it again.
    #[inline]
    pub fn gather(&mut self, batch: &mut Batch, leaves: usize) {
        if let Some(alpha_beta) = self.alpha_beta.as_mut().filter(|own| own.is_running()) {
            return alpha_beta.gather(batch, &mut self.counts);
        }
        if self.tree.bytes() > self.tidy_bytes && self.pending.is_empty() && self.path.is_empty() {
            self.tidy();
        }
        let mut settled = 0;
        while self.pending.len() < leaves.min(u16::MAX.into()) && settled < SETTLED_PER_GATHER && self.has_work() {
            match self.descend(batch.needs().lazy_policy) {
                Descent::Ask(wanted) => {
                    let is_leaf = wanted != Wanted::Policy && self.path.len() > 1;
                    self.ask(batch, wanted, is_leaf && leaves > 1, 0);
                    if !is_leaf {
                        return;
                    }
                    self.started += 1;
                }
                Descent::RolledOut(plies) => {
                    self.ask(batch, Wanted::Value, leaves > 1, plies);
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
        if let Some(alpha_beta) = self.alpha_beta.as_mut().filter(|own| own.is_running()) {
            return alpha_beta.apply(batch, &mut self.counts);
        }
        for pending in &self.pending {
            let path = &self.pending_paths[pending.path.clone()];
            let leaf = self.tree.resolve(path[path.len() - 1]);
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
                let value = batch.value(pending.request);
                self.tree.back_up(path, if pending.flipped { value.flipped() } else { value });
                self.counts.evaluations += 1;
                self.counts.count_simulation(path.len() - 1);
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

    /// How many lines the task asks for.
    pub(crate) fn line_count(&self) -> usize {
        self.task.extra_lines.saturating_add(1)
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
    fn tidy(&mut self) {
        let room = self.settings.live_bytes();
        if self.tree.bytes() >= RESERVING_BYTES.start {
            self.tree.reserve(room.min(RESERVING_BYTES.end));
        }
        self.tree.compact(if self.tree.bytes() > room { room / 2 } else { room });
        self.plan_tidying();
    }

    fn plan_tidying(&mut self) {
        let grown = (2 * self.tree.bytes()).max(FIRST_TIDY_BYTES);
        self.tidy_bytes = if grown <= LAST_TIDY_BYTES { grown } else { usize::MAX }.min(self.settings.live_bytes());
    }

    fn prepare(&mut self) {
        self.tree.open_root(&self.task.moves);
        let nodes = self.strategy.own_budget(&self.tree).or(self.task.simulations());
        self.budget = nodes.unwrap_or(u64::MAX);
        let start = Start { nodes, ply: self.moves.len(), noiseless: self.task.noiseless };
        self.strategy.prepare(&self.tree, start, &mut self.random);
        self.alpha_beta.iter_mut().for_each(|alpha_beta| alpha_beta.begin(&self.line, &self.tree, &self.task));
        self.note_root_proofs();
    }

    #[inline(always)]
    fn ask(&mut self, batch: &mut Batch, wanted: Wanted, virtual_loss: bool, rollout_plies: usize) {
        if virtual_loss {
            self.path.iter().for_each(|&id| self.tree.node_mut(id).in_flight += 1);
        }
        let first = self.pending_paths.len();
        self.pending_paths.extend_from_slice(&self.path);
        let path = first..self.pending_paths.len();
        let request = match batch.needs().history == 0 || rollout_plies > 0 {
            true => batch.push(std::slice::from_ref(&self.position), wanted),
            false => self.push_with_history(batch, wanted),
        };
        self.pending.push(Pending { request, wanted, path, virtual_loss, flipped: rollout_plies % 2 == 1 });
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
        self.counts.count_simulation(self.path.len() - 1);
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
