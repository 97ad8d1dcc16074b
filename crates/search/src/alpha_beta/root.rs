//! The root: iterative deepening, aspiration windows and MultiPV. A move's rank is its line's number, from 0.

use lojfer_eval::{Verdict, softmax};
use lojfer_rules::{Move, Position};
use smart_default::SmartDefault;

use super::line::Stopped;
use super::node::{Node, NodeType};
use super::ranked_moves::Candidate;
use super::score::{DRAW, INFINITY, MATE, MATE_BOUND, MAX_PLIES, is_decisive};
use super::see::PieceValues;
use super::table::key_of;
use super::thread::Thread;
use crate::math::rough_ln;
use crate::tree::{self, NodeId, Tree};
use crate::{Counts, Task};

const FIRST_ASPIRATION_DEPTH: i32 = 4;
/// The further from level a score is, the more it swings. The first window is wider by this share of it.
const WINDOW_SPREAD: f32 = 0.02;
/// The factor by which a window widens after each fail.
const WINDOW_GROWTH: f32 = 1.6;
const MAX_FAIL_HIGH_REDUCTION: i32 = 3;
/// Reductions may hide a shorter mate, so the search goes this many plies beyond one that it has found.
const PLIES_BEYOND_MATE: i32 = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct RootMove {
    /// The move, and the play expected after it.
    pub pv: Vec<Move>,
    pub prior: f32,
    /// Its last exact score, or lower bound.
    pub score: Option<i32>,
    /// A moving average of its scores, which swing from one iteration to the next.
    pub mean_score: Option<i32>,
    /// Whether that score is of a variation which ends in a draw by the rules or the tablebases.
    pub is_drawn: bool,
    /// Whether some search of it has ended in being mated, whatever its last score.
    pub is_lost: bool,
    pub nodes: u64,
}

/// What a search has found so far.
#[derive(SmartDefault)]
pub(super) struct Progress {
    pub counts: Counts,
    /// The root alone, with its value and priors.
    pub root: Tree,
    /// The best first. There are none until the root has been evaluated.
    pub moves: Vec<RootMove>,
    /// The iteration under way.
    #[default(1)]
    pub depth: u32,
    /// Whether the best move has failed low, with no other found yet.
    pub is_failing_low: bool,
    /// The nodes before this iteration.
    pub iteration_start: u64,
    /// The iterations that have ended since another move became the best.
    pub stable_iterations: usize,
}

impl Thread<'_> {
    /// A search that is stopped leaves all that it has found in its progress. `known_values` are those of this game.
    pub fn search(&mut self, task: &Task, known_values: &mut Option<PieceValues>) -> Result<(), Stopped> {
        self.list_root_moves(&task.moves)?;
        if task.nodes == Some(0) {
            return Ok(());
        }
        self.piece_values = match *known_values {
            Some(values) => values,
            None => {
                let rules = self.line.position().rules();
                *known_values.insert(PieceValues::measure(rules, |position| self.line.score_of(position))?)
            }
        };
        self.iterative_deepening(task)
    }

    fn list_root_moves(&mut self, allowed: &[Move]) -> Result<(), Stopped> {
        let value = self.line.value()?;
        let policy = self.line.policy()?;
        softmax(&mut policy.logits, self.shared.policy_temperature);
        let mut root = Tree::default();
        root.expand(NodeId::ROOT, &policy.moves, &policy.logits);
        root.back_up(&[NodeId::ROOT], value);
        root.open_root(allowed);

        let unsearched =
            |node: &tree::Node| RootMove { pv: vec![node.mv()], prior: node.prior(), ..RootMove::default() };
        let mut moves: Vec<_> = root.root_nodes().map(unsearched).collect();
        moves.sort_by(|a, b| b.prior.total_cmp(&a.prior));
        // Among many queens, the quiescence search of the moves before a mate in one may outlast any budget.
        if let Some(mate) = moves.iter().position(|root| self.line.position().after(root.pv[0]).is_lost()) {
            moves[..=mate].rotate_right(1);
        }
        let position = self.line.position();
        let entry = &mut self.stack[0];
        entry.in_check = position.is_check();
        entry.reversible_plies = position.halfmove_clock();
        entry.static_eval = (!entry.in_check).then(|| value.search_score());
        let progress = &mut self.line.progress;
        progress.moves = moves;
        progress.root = root;
        Ok(())
    }

    fn iterative_deepening(&mut self, task: &Task) -> Result<(), Stopped> {
        let lines = self.line.progress.moves.len().min(task.extra_lines.saturating_add(1));
        let last_depth = task.depth.unwrap_or(u32::MAX).clamp(1, MAX_PLIES as u32 / 2);
        for depth in 1..=last_depth {
            self.line.progress.depth = depth;
            self.root_depth = depth as i32;
            for rank in 0..lines {
                self.aspiration_search(rank)?;
            }
            let Progress { moves, counts, iteration_start, stable_iterations, .. } = &mut self.line.progress;
            *iteration_start = counts.simulations;
            *stable_iterations += 1;
            moves[..lines].sort_by_key(|root| std::cmp::Reverse(root.score));
            let mate_plies = MATE - moves[0].score.unwrap_or(0).abs();
            let stops_at_mate = !task.exhaustive && !task.seeks_shortest_mate();
            if stops_at_mate && mate_plies + PLIES_BEYOND_MATE <= self.root_depth {
                break;
            }
        }
        Ok(())
    }

    /// Finds the best of the moves from this rank on. The window starts around its last score, and widens on a fail.
    fn aspiration_search(&mut self, rank: usize) -> Result<(), Stopped> {
        let mut delta = self.settings.aspiration as i32;
        let RootMove { score, mean_score, .. } = self.line.progress.moves[rank];
        let (mut alpha, mut beta) = match score {
            // A mate stands until a shorter one is found.
            Some(score) if score >= MATE_BOUND => (score, INFINITY),
            Some(score) if self.root_depth >= FIRST_ASPIRATION_DEPTH && delta > 0 && !is_decisive(score) => {
                let centre = mean_score.unwrap_or(score);
                delta += (WINDOW_SPREAD * centre.abs() as f32) as i32;
                (centre - delta, centre + delta)
            }
            _ => (-INFINITY, INFINITY),
        };
        // After a fail high, a shallower search is enough to find the new score.
        let mut reduction = 0;
        loop {
            let score = self.search_root(rank, (self.root_depth - reduction).max(1), alpha, beta)?;
            let progress = &mut self.line.progress;
            let mate = progress.moves[rank].score.filter(|&best| best >= MATE_BOUND);
            progress.is_failing_low = score <= alpha && mate.is_none();
            delta = (1 + (delta as f32 * WINDOW_GROWTH) as i32).min(2 * INFINITY);
            if progress.is_failing_low {
                if !is_decisive(score) {
                    beta = alpha.midpoint(beta).max(alpha + 1);
                }
                alpha = (score - delta).max(-INFINITY);
                reduction = 0;
            } else if score < beta {
                return Ok(());
            } else if let Some(mate) = mate {
                alpha = mate;
                beta = INFINITY;
                reduction = 0;
            } else {
                beta = (score + delta).min(INFINITY);
                reduction = (reduction + 1).min(MAX_FAIL_HIGH_REDUCTION);
            }
        }
    }

    /// Searches the moves from this rank on. Each that beats those before it takes the rank. One that is mated takes it
    /// only after the last move, since its score would claim that no move lasts longer.
    fn search_root(&mut self, rank: usize, depth: i32, mut alpha: i32, beta: i32) -> Result<i32, Stopped> {
        let node = Node::new(NodeType::Pv, depth, alpha, beta);
        let mut best_score = -INFINITY;
        let mut longest_defence = None;
        for index in rank..self.line.progress.moves.len() {
            let progress = &mut self.line.progress;
            let nodes_before = progress.counts.simulations;
            let root = &progress.moves[index];
            let candidate = Candidate { mv: root.pv[0], score: rough_ln(root.prior), is_forcing: false };
            let score = self.search_move(&node, alpha, best_score, candidate, index - rank + 1, 0)?;

            let progress = &mut self.line.progress;
            progress.moves[index].nodes += progress.counts.simulations - nodes_before;
            let is_mated = score <= -MATE_BOUND && score < beta;
            progress.moves[index].is_lost |= is_mated;
            best_score = best_score.max(score);
            if score > alpha {
                alpha = score;
                let scored = self.with_score(index, score, beta);
                longest_defence = None;
                if is_mated {
                    longest_defence = Some((index, scored));
                } else {
                    self.give_rank(rank, index, scored);
                }
            }
            if score >= beta {
                break;
            }
        }
        if let Some((index, scored)) = longest_defence {
            self.give_rank(rank, index, scored);
        }
        Ok(best_score)
    }

    fn give_rank(&mut self, rank: usize, index: usize, scored: RootMove) {
        let Progress { moves, stable_iterations, .. } = &mut self.line.progress;
        if rank == 0 && index > 0 {
            *stable_iterations = 0;
        }
        moves[index] = scored;
        moves[rank..=index].rotate_right(1);
    }

    /// The root move that has just been searched, with its new score and variation.
    fn with_score(&mut self, index: usize, mut score: i32, beta: i32) -> RootMove {
        let mv = self.line.progress.moves[index].pv[0];
        let mut pv = None;
        if score < beta {
            self.update_pv(mv);
            pv = Some(self.stack[0].pv.clone());
        } else if score >= MATE_BOUND {
            // A move that fails high has no variation. It keeps its last, and a mate counts only with its line.
            pv = self.mating_line(mv, MATE - score);
            if pv.is_none() {
                score = beta.min(MATE_BOUND - 1);
            }
        }
        let is_drawn = score == DRAW && pv.as_ref().is_some_and(|pv| self.ends_in_draw(pv));
        let old = &self.line.progress.moves[index];
        let mean_score = old.mean_score.map_or(score, |mean| mean.midpoint(score));
        let mean_score = (!is_decisive(score)).then_some(mean_score);
        RootMove { pv: pv.unwrap_or_else(|| old.pv.clone()), score: Some(score), mean_score, is_drawn, ..*old }
    }

    /// Whether the rules or the tablebases end a variation from the root, given that it is no mate.
    fn ends_in_draw(&mut self, pv: &[Move]) -> bool {
        for &mv in pv {
            self.line.push(Some(mv));
        }
        let end = self.line.position();
        let is_drawn = end.outcome(end.is_check()).is_some()
            || self.line.is_repetition(end.halfmove_clock())
            || self.tablebase.and_then(|tablebase| tablebase.probe_wdl(end)) == Some(Verdict::Draw);
        for _ in pv {
            self.line.pop();
        }
        is_drawn
    }

    /// The moves to a mate in `plies` that starts with the root move `first`, if the table still has them all.
    fn mating_line(&self, first: Move, plies: i32) -> Option<Vec<Move>> {
        let mut position = self.line.position().after(first);
        let mut line = vec![first];
        for plies_left in (0..plies - 1).rev() {
            // With an odd number of plies left, the mating side is to move.
            let expected = if plies_left % 2 == 1 { MATE - plies_left } else { plies_left - MATE };
            let is_on_the_way = |next: Position| match plies_left {
                0 => next.is_lost(),
                1 if next.winning_move().is_some() => true,
                _ => self.table.probe(key_of(&next)).is_some_and(|entry| entry.score == expected),
            };
            let mv = position.legal_moves().into_iter().find(|&mv| is_on_the_way(position.after(mv)))?;
            position.play(mv);
            line.push(mv);
        }
        Some(line)
    }
}
