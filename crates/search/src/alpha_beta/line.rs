//! The line being searched, which the evaluator follows: push a move, evaluate the position, pop it.
//!
//! Its requests also pace the search. They spend the budget, and now and then give the driver a turn.

use std::mem;

use lojfer_eval::{EvalError, IncrementalEvaluator, Needs, Policy, Wdl};
use lojfer_rules::{Move, Position, earlier_occurrences};

use super::Turn;
use super::root::Progress;
use crate::Search;
use crate::search::INLINE_STEPS;

/// This many positions without a request count as a step, so that the driver can look at the clock.
const POSITIONS_PER_STEP: u32 = 256;
/// A budget of evaluations also ends after this many table hits for each, as in a blocked endgame.
const TABLE_HITS_PER_NODE: u64 = 16;

/// The search ends here: its budget is spent, its driver has stopped it, or its evaluator has failed.
pub(super) struct Stopped;

pub(super) struct Line<'a> {
    search: &'a mut Search,
    take_turn: Turn<'a>,
    evaluator: &'a mut dyn IncrementalEvaluator,
    needs: Needs,
    /// The game's positions up to the root, and then the search's.
    positions: Vec<Position>,
    hashes: Vec<u64>,
    /// The root's index in `positions`.
    root: usize,
    policy: Policy,
    pub progress: Progress,
    max_nodes: u64,
    positions_since_step: u32,
    steps_since_turn: usize,
    outcome: Result<(), EvalError>,
}

impl<'a> Line<'a> {
    /// A line at the root of the search.
    pub fn new(
        search: &'a mut Search,
        evaluator: &'a mut dyn IncrementalEvaluator,
        needs: Needs,
        take_turn: Turn<'a>,
    ) -> Self {
        let searcher = search.alpha_beta();
        let positions = mem::take(&mut searcher.positions);
        Self {
            max_nodes: searcher.task.nodes.unwrap_or(u64::MAX),
            hashes: positions.iter().map(Position::hash).collect(),
            root: positions.len() - 1,
            positions,
            search,
            take_turn,
            evaluator,
            needs,
            policy: Policy::default(),
            progress: Progress::default(),
            positions_since_step: 0,
            steps_since_turn: 0,
            outcome: Ok(()),
        }
    }

    /// Leaves what was found with the searcher, and reports the evaluator's failure.
    pub fn finish(self) -> Result<(), EvalError> {
        self.search.alpha_beta().progress = self.progress;
        self.outcome
    }

    /// Counts a position that is entered.
    #[inline(always)]
    pub fn poll(&mut self) -> Result<(), Stopped> {
        self.positions_since_step += 1;
        if self.positions_since_step >= POSITIONS_PER_STEP { self.step() } else { Ok(()) }
    }

    /// Checks the budget, and gives the driver a turn if one is due. A deep network is so slow that one always is.
    #[inline(always)]
    fn step(&mut self) -> Result<(), Stopped> {
        let Progress { counts, moves, .. } = &self.progress;
        let table_hits = counts.transpositions + counts.tablebase_hits;
        let spent = counts.simulations.max(table_hits / TABLE_HITS_PER_NODE);
        if spent >= self.max_nodes && !moves.is_empty() {
            return Err(Stopped);
        }
        self.positions_since_step = 0;
        self.steps_since_turn += 1;
        if self.steps_since_turn == INLINE_STEPS || self.needs.batch_size > 1 { self.give_turn() } else { Ok(()) }
    }

    /// The driver reads the progress from the searcher, which therefore has it meanwhile.
    #[cold]
    fn give_turn(&mut self) -> Result<(), Stopped> {
        self.steps_since_turn = 0;
        mem::swap(&mut self.progress, &mut self.search.alpha_beta().progress);
        let should_stop = (self.take_turn)(self.search);
        mem::swap(&mut self.progress, &mut self.search.alpha_beta().progress);
        if should_stop { Err(Stopped) } else { Ok(()) }
    }

    #[cold]
    fn fail(&mut self, error: EvalError) -> Stopped {
        self.outcome = Err(error);
        Stopped
    }

    /// At `ply` 0 an evaluation does not count as a node.
    #[inline(always)]
    fn count_evaluation(&mut self, ply: usize) -> Result<(), Stopped> {
        self.progress.counts.evaluations += 1;
        self.progress.counts.count_simulation(ply);
        self.step()
    }

    #[inline(always)]
    pub fn position(&self) -> &Position {
        &self.positions[self.positions.len() - 1]
    }

    /// The distance from the root.
    #[inline(always)]
    pub fn ply(&self) -> usize {
        self.positions.len() - 1 - self.root
    }

    /// Plays a legal move, or the null move for `None`.
    #[inline(always)]
    pub fn push(&mut self, mv: Option<Move>) {
        let last = self.positions.len() - 1;
        // Copy first and play in place: copying a position that was just written would stall store forwarding.
        self.positions.extend_from_within(last..);
        let position = &mut self.positions[last + 1];
        match mv {
            Some(mv) => position.play(mv),
            None => *position = position.after_passing().unwrap_or(*position),
        }
        self.hashes.push(position.hash());
        self.evaluator.push();
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.positions.truncate(self.positions.len() - 1);
        self.hashes.pop();
        self.evaluator.pop();
    }

    /// Whether the position stands for the third time, or for the second since the root. A side that can repeat it once
    /// within the search can do so again.
    #[inline(always)]
    pub fn is_repetition(&self, reversible_plies: u16) -> bool {
        let mut earlier = earlier_occurrences(&self.hashes, reversible_plies);
        earlier.next().is_some_and(|plies| plies <= self.ply() || earlier.next().is_some())
    }

    /// Whether the mover has a move that repeats a position since the root.
    #[inline(always)]
    pub fn has_upcoming_repetition(&self, reversible_plies: u16) -> bool {
        let last = self.positions.len() - 1;
        let reach = usize::from(reversible_plies).min(self.ply());
        let position = self.position();
        (1..reach.div_ceil(2)).any(|moves| position.can_return_to(&self.positions[last - 2 * moves - 1]))
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Wdl, Stopped> {
        let value = self.evaluator.value(&self.positions).map_err(|error| self.fail(error))?;
        self.count_evaluation(self.ply())?;
        Ok(value)
    }

    #[inline(always)]
    pub fn score(&mut self) -> Result<i32, Stopped> {
        let score = self.evaluator.score(&self.positions).map_err(|error| self.fail(error))?;
        self.count_evaluation(self.ply())?;
        Ok(score)
    }

    /// The position's policy, which the caller may use up.
    #[inline(always)]
    pub fn policy(&mut self) -> Result<&mut Policy, Stopped> {
        let is_node = self.evaluator.policy(&self.positions, &mut self.policy).map_err(|error| self.fail(error))?;
        if is_node {
            self.count_evaluation(self.ply())?;
        } else if self.needs.lazy_policy && self.ply() > 0 {
            // At the root, and with any other evaluator, the policy belongs to the value's step.
            self.step()?;
        }
        Ok(&mut self.policy)
    }

    /// The score of a position that is not on the line.
    pub fn score_of(&mut self, position: Position) -> Result<i32, Stopped> {
        self.evaluator.push();
        let score = self.evaluator.score(&[position]).map_err(|error| self.fail(error))?;
        self.evaluator.pop();
        self.count_evaluation(0)?;
        Ok(score)
    }
}
