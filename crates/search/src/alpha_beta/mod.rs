//! Iterative-deepening alpha-beta over the same evaluator as the tree searches. This file has the root's iterations,
//! and [`walk`] the search below it.

mod correction;
mod order;
mod settings;
mod table;
mod walk;

use std::sync::Arc;

use lojfer_eval::{Batch, Wanted, Wdl};
use lojfer_rules::{Move, Position};
pub use settings::AlphaBetaSettings;
use table::Table;
use walk::{INFINITY, MATE, MATE_BOUND, MAX_PLIES, Pause, Walk};

use crate::analysis::moves_to_mate;
use crate::tree::{NodeId, Tree};
use crate::{Counts, Line, Task, TreeSettings};

/// Steps without a request before `gather` returns, so that its driver can look at the clock.
const STEPS_PER_GATHER: u32 = 256;
/// A budget of evaluations also ends after this many remembered positions for each, as in a blocked endgame.
const REMEMBERED_PER_NODE: u64 = 16;
const FIRST_ASPIRATION_DEPTH: u32 = 4;
/// Reductions may hide a shorter mate, so the search goes this many plies beyond one that it has found.
const PLIES_BEYOND_MATE: u32 = 4;

#[derive(Clone, Debug)]
struct RootMove {
    /// The move, and the play expected after it.
    line: Vec<Move>,
    prior: f32,
    /// Its last exact score, or lower bound.
    score: Option<i32>,
    evaluations: u64,
}

#[derive(Debug)]
pub(crate) struct AlphaBeta {
    walk: Walk,
    /// The best first.
    moves: Vec<RootMove>,
    task: Task,
    /// The evaluator's opinion of the root.
    value: Wdl,
    depth: u32,
    /// How many of the best moves this iteration has settled.
    rank: usize,
    window: (i32, i32),
    widening: i32,
    /// Whether the best move has turned out worse than it seemed, with no other found yet.
    is_failing: bool,
    /// The evaluations that have been put down to root moves.
    attributed: u64,
    request: Option<usize>,
    is_running: bool,
    is_helper: bool,
}

impl AlphaBeta {
    pub fn new(settings: AlphaBetaSettings, tree: TreeSettings) -> Self {
        Self::with_walk(Walk::new(settings, tree, Arc::new(Table::new(tree.memory_mb))), false)
    }

    /// Lazy SMP: the helper searches the same root, and their timing alone makes the two fill each other's gaps.
    pub fn helper(&self) -> Self {
        Self::with_walk(self.walk.sharing_table(), true)
    }

    fn with_walk(walk: Walk, is_helper: bool) -> Self {
        Self {
            walk,
            moves: Vec::new(),
            task: Task::default(),
            value: Wdl::DRAW,
            depth: 0,
            rank: 0,
            window: (-INFINITY, INFINITY),
            widening: 0,
            is_failing: false,
            attributed: 0,
            request: None,
            is_running: false,
            is_helper,
        }
    }

    pub fn forget(&mut self) {
        self.stop(false);
    }

    /// Ends the present search. What it has learned stays if the next is in the same game.
    pub fn stop(&mut self, keeps_knowledge: bool) {
        (self.is_running, self.request) = (false, None);
        self.moves.clear();
        if !keeps_knowledge {
            self.walk.history.clear();
            self.walk.corrections.clear();
            if !self.is_helper {
                self.walk.table.clear();
            }
        }
    }

    /// Starts on the last of `line`, which is the root of `tree`.
    pub fn begin(&mut self, line: &[Position], tree: &Tree, task: &Task) {
        let nodes = tree.root_moves().iter().map(|&id| &tree[id]);
        self.moves.extend(nodes.map(|node| RootMove {
            line: vec![node.mv()],
            prior: node.prior(),
            score: None,
            evaluations: 0,
        }));
        self.moves.sort_by(|a, b| b.prior.total_cmp(&a.prior));
        self.task.clone_from(task);
        self.value = tree[NodeId::ROOT].value().flipped();
        (self.depth, self.rank, self.attributed, self.is_failing) = (1, 0, 0, false);
        self.is_running = task.nodes != Some(0);
        self.walk.set_root(line);
        self.open_window();
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    #[inline]
    pub fn gather(&mut self, batch: &mut Batch, counts: &mut Counts) {
        for _ in 0..STEPS_PER_GATHER {
            match self.walk.advance(counts) {
                Pause::Breath => {}
                Pause::Ask(wanted) => {
                    let wanted = if batch.needs().lazy_policy { wanted } else { Wanted::Both };
                    self.request = Some(batch.push(self.walk.line(), wanted));
                    return;
                }
                Pause::RootMove(mv, score) => self.note_move(mv, score, counts),
                Pause::Done(score) => self.note_pass(score),
            }
            self.is_running &= self.task.nodes.is_none_or(|nodes| counts.transpositions / REMEMBERED_PER_NODE < nodes);
            if !self.is_running {
                return;
            }
        }
    }

    #[inline]
    pub fn apply(&mut self, batch: &Batch, counts: &mut Counts) {
        let Some(request) = self.request.take() else { return };
        self.walk.answer(batch, request, counts);
        self.is_running = self.task.nodes.is_none_or(|nodes| counts.simulations < nodes);
        if !self.is_helper {
            self.walk.table.reserve(2 * counts.evaluations);
        }
    }

    fn open_window(&mut self) {
        self.widening = self.walk.settings.aspiration as i32;
        let is_narrow =
            |score: &i32| self.depth >= FIRST_ASPIRATION_DEPTH && self.widening > 0 && score.abs() < MATE_BOUND;
        self.window = match self.moves[self.rank].score {
            // A mate stands until a shorter one is found.
            Some(score) if score >= MATE_BOUND => (score, INFINITY),
            Some(score) if is_narrow(&score) => (score - self.widening, score + self.widening),
            _ => (-INFINITY, INFINITY),
        };
        self.start_pass();
    }

    fn start_pass(&mut self) {
        let moves = self.moves[self.rank..].iter().map(|root| (root.line[0], root.prior));
        self.walk.start(moves, self.depth as i32, self.window);
    }

    /// `score` is given if the move beat all before it.
    fn note_move(&mut self, mv: Move, score: Option<i32>, counts: &Counts) {
        let Some(index) = self.moves.iter().position(|root| root.line[0] == mv) else { return };
        let root = &mut self.moves[index];
        root.evaluations += counts.simulations - std::mem::replace(&mut self.attributed, counts.simulations);
        let Some(mut score) = score else { return };
        let beta = self.window.1;
        if score < beta {
            self.walk.variation().clone_into(&mut root.line);
        } else if score >= MATE_BOUND {
            // A move that fails high has no variation. It keeps its last, and a mate counts only with its line.
            match self.walk.mating_line(mv, MATE - score) {
                Some(line) => root.line = line,
                None => score = beta.min(MATE_BOUND - 1),
            }
        }
        root.score = Some(score);
        self.moves[self.rank..=index].rotate_right(1);
    }

    fn note_pass(&mut self, score: i32) {
        let (alpha, beta) = self.window;
        let best = self.moves[self.rank].score.unwrap_or(0);
        self.is_failing = score <= alpha && best < MATE_BOUND;
        if score >= beta && best >= MATE_BOUND {
            return self.open_window();
        }
        if self.is_failing || score >= beta {
            self.widening *= 2;
            let (low, high) = ((score - self.widening).max(-INFINITY), (score + self.widening).min(INFINITY));
            self.window = if score <= alpha { (low, beta) } else { (alpha, high) };
            return self.start_pass();
        }
        self.rank += 1;
        if self.rank > self.task.extra_lines || self.rank == self.moves.len() {
            self.moves[..self.rank].sort_by_key(|root| std::cmp::Reverse(root.score));
            let mate_plies = MATE - self.moves[0].score.unwrap_or(0).abs();
            let goes_on = self.task.exhaustive || self.task.seeks_shortest_mate();
            let is_solved = !goes_on && mate_plies as u32 + PLIES_BEYOND_MATE <= self.depth;
            if is_solved || self.depth >= self.task.depth.unwrap_or(u32::MAX).min(MAX_PLIES as u32 / 2) {
                self.is_running = false;
                return;
            }
            (self.depth, self.rank) = (self.depth + 1, 0);
        }
        self.open_window();
    }

    /// Moves beyond the lines asked for have no score of their own, and are given the root's.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.moves.iter().enumerate().map(|(rank, root)| {
            let score = root.score.filter(|_| rank <= self.task.extra_lines);
            let plies = score
                .filter(|score| score.abs() >= MATE_BOUND)
                .map_or(0, |score| score.signum() * (MATE - score.abs()));
            let value = match score {
                _ if plies != 0 => {
                    if plies > 0 {
                        Wdl::WIN
                    } else {
                        Wdl::LOSS
                    }
                }
                Some(score) => Wdl::from_score(1.0 / (1.0 + 10_f32.powf(-score as f32 / 400.0)), self.value.draw),
                None => self.value,
            };
            let (moves, visits) = (root.line.clone(), root.evaluations.try_into().unwrap_or(u32::MAX));
            Line { moves, prior: root.prior, visits, value, mate: moves_to_mate(plies) }
        })
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    pub fn bytes(&self) -> usize {
        self.walk.table.bytes()
    }

    /// The more of the work the best move has taken, the more easily the others were refuted.
    pub fn is_decided(&self, spent: f64) -> bool {
        let share = self.moves.first().map_or(0.0, |best| best.evaluations as f64 / self.attributed.max(1) as f64);
        !self.is_failing && spent > 1.2 - 0.9 * share
    }
}
