//! What a search has found.

use std::cmp::Ordering;

use lojfer_eval::Wdl;
use lojfer_rules::Move;

use crate::tree::{Node, NodeId, Tree};
use crate::{Search, Strategy};

/// A search's result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conclusion {
    /// The move to play.
    pub best: Move,
    /// That move's chances for the side that plays it.
    pub value: Wdl,
    /// Moves to a proven mate: positive when giving it, negative when receiving it.
    pub mate: Option<i32>,
    /// The policy to learn: a probability for each move considered.
    pub policy: Vec<(Move, f32)>,
}

/// A root move's statistics and the play that the search expects after it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Line {
    /// The root move, then the most visited replies.
    pub moves: Vec<Move>,
    /// The root move's prior.
    pub prior: f32,
    /// Its visits; in alpha-beta, the evaluations spent on it.
    pub visits: u32,
    /// Its chances for the side to move; the root's own if it has no visit.
    pub value: Wdl,
    /// Moves to a proven mate: positive when giving it, negative when receiving it.
    pub mate: Option<i32>,
}

/// Orders moves from worse to better: by proof, then visits, then score, then prior.
fn merit(a: &Node, b: &Node) -> Ordering {
    ((a.proof_rank(), a.visits).cmp(&(b.proof_rank(), b.visits)))
        .then(a.score.total_cmp(&b.score))
        .then(a.prior.total_cmp(&b.prior))
}

/// The index of the root move with the most [`merit`].
pub(crate) fn most_trusted(tree: &Tree) -> usize {
    let moves = tree.root_moves();
    (0..moves.len()).max_by(|&a, &b| merit(&tree[moves[a]], &tree[moves[b]])).unwrap_or(0)
}

fn mate(node: &Node) -> Option<i32> {
    moves_to_mate(node.proof.into())
}

/// From plies to a mate, which are negative for the side that is mated and 0 if there is none.
pub(crate) fn moves_to_mate(plies: i32) -> Option<i32> {
    (plies != 0).then_some(if plies > 0 { (plies + 1) / 2 } else { plies / 2 })
}

/// The length in plies of a mate in this many moves, given or received.
pub(crate) fn plies_to_mate(moves: i32) -> usize {
    2 * moves.unsigned_abs() as usize - usize::from(moves > 0)
}

fn value(tree: &Tree, node: &Node) -> Wdl {
    if node.visits > 0 || node.proof != 0 { node.value() } else { tree[NodeId::ROOT].value().flipped() }
}

impl<S: Strategy> Search<S> {
    /// The move to play and the targets to learn. `None` if there is no legal move, or the root is not yet evaluated.
    pub fn conclude(&mut self) -> Option<Conclusion> {
        let only_line = match &self.alpha_beta {
            _ if self.solved_mate.is_some() => self.lines().into_iter().next(),
            Some(alpha_beta) => Some(alpha_beta.lines().next()?),
            None => None,
        };
        if let Some(Line { moves, value, mate, .. }) = only_line {
            return Some(Conclusion { best: moves[0], value, mate, policy: vec![(moves[0], 1.0)] });
        }
        let tree = &self.tree;
        let moves = || tree.root_moves().iter().map(|&id| &tree[id]);
        let top_rank = moves().map(Node::proof_rank).max()?;
        let mut policy = Vec::with_capacity(tree.root_moves().len().next_multiple_of(8));
        let mut chosen = &tree[tree.root_moves()[self.strategy.conclude(tree, &mut self.random, &mut policy)]];
        // Proofs overrule statistics.
        let contenders = || moves().filter(|node| node.proof_rank() == top_rank);
        if chosen.proof_rank() < top_rank {
            chosen = contenders().max_by(|a, b| merit(a, b))?;
        }
        if top_rank > 0 {
            let share = 1.0 / contenders().count() as f32;
            policy = moves().map(|node| if node.proof_rank() == top_rank { share } else { 0.0 }).collect();
        }
        let policy = moves().map(Node::mv).zip(policy).collect();
        Some(Conclusion { best: chosen.mv, value: value(tree, chosen), mate: mate(chosen), policy })
    }

    /// A line for every root move, the most trusted first.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = match &self.alpha_beta {
            Some(alpha_beta) => alpha_beta.lines().collect(),
            None => self.tree_lines(),
        };
        if let Some(moves) = &self.solved_mate
            && let Some(index) = lines.iter().position(|line| line.moves[0] == moves[0])
        {
            let plies = moves.len() as i32;
            let wins = plies % 2 == 1;
            let line = &mut lines[index];
            line.moves.clone_from(moves);
            line.value = if wins { Wdl::WIN } else { Wdl::LOSS };
            line.mate = moves_to_mate(if wins { plies } else { -plies });
            lines[..=index].rotate_right(1);
        }
        lines
    }

    fn tree_lines(&self) -> Vec<Line> {
        let tree = &self.tree;
        let mut moves = tree.root_moves().to_vec();
        moves.sort_by(|&a, &b| merit(&tree[b], &tree[a]));
        let reply = |&id: &NodeId| tree.children(tree.resolve(id)).max_by(|a, b| merit(a.1, b.1)).map(|(id, _)| id);
        let line = |id: NodeId| Line {
            moves: std::iter::successors(Some(id), reply).map(|id| tree[id].mv).collect(),
            prior: tree[id].prior,
            visits: tree[id].visits,
            value: value(tree, &tree[id]),
            mate: mate(&tree[id]),
        };
        let mut lines: Vec<Line> = moves.into_iter().map(line).collect();
        for line in lines.iter_mut().take(self.line_count()) {
            if let Some(mate) = line.mate {
                self.complete_mating_line(&mut line.moves, plies_to_mate(mate));
            }
        }
        lines
    }

    /// Alpha-beta's last iteration, or the simulations' mean length in plies.
    pub fn depth(&self) -> u32 {
        let mean = (self.counts.plies as f64 / self.counts.simulations.max(1) as f64).round() as u32;
        self.alpha_beta.as_ref().map_or(mean, |alpha_beta| alpha_beta.depth()).max(1)
    }

    /// The memory that the tree, or alpha-beta's table, takes now.
    pub fn bytes(&self) -> usize {
        self.alpha_beta.as_ref().map_or(self.tree.bytes(), |alpha_beta| alpha_beta.bytes())
    }

    /// The share of its memory that the search takes, from 0 to 1.
    pub fn fullness(&self) -> f64 {
        let room = if self.alpha_beta.is_some() { self.settings.memory_mb << 20 } else { self.settings.live_bytes() };
        (self.bytes() as f64 / room as f64).min(1.0)
    }

    /// Whether the move is unlikely to change, when this share of the most time that it may take is `spent`.
    pub fn is_decided(&self, spent: f64) -> bool {
        const EARLIEST: f64 = 0.125;
        let moves = self.tree.root_moves();
        if moves.len() == 1 || spent < EARLIEST {
            return moves.len() == 1;
        }
        if let Some(alpha_beta) = &self.alpha_beta {
            return alpha_beta.is_decided(spent);
        }
        let (mut most, mut second) = (0, 0);
        for visits in moves.iter().map(|&id| self.tree[id].visits) {
            (most, second) = (most.max(visits), second.max(visits.min(most)));
        }
        f64::from(most - second) > self.counts.simulations as f64 * (1.0 - spent) / spent
    }
}
