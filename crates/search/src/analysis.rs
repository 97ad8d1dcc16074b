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
    /// Its visits.
    pub visits: u32,
    /// Its chances for the side to move; the root's own if it has no visit.
    pub value: Wdl,
    /// Moves to a proven mate: positive when giving it, negative when receiving it.
    pub mate: Option<i32>,
}

/// Orders moves from worse to better: by proof, then visits, then score, then prior.
pub(crate) fn merit(a: &Node, b: &Node) -> Ordering {
    ((a.proof_rank(), a.visits).cmp(&(b.proof_rank(), b.visits)))
        .then(a.score.total_cmp(&b.score))
        .then(a.prior.total_cmp(&b.prior))
}

fn mate(node: &Node) -> Option<i32> {
    let plies = i32::from(node.proof);
    (plies != 0).then_some(if plies > 0 { (plies + 1) / 2 } else { plies / 2 })
}

fn value(tree: &Tree, node: &Node) -> Wdl {
    if node.visits > 0 || node.proof != 0 { node.value() } else { tree[NodeId::ROOT].value().flipped() }
}

impl<S: Strategy> Search<S> {
    /// The move to play and the targets to learn. `None` if there is no legal move, or the root is not yet evaluated.
    pub fn conclude(&mut self) -> Option<Conclusion> {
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
        let tree = &self.tree;
        let mut moves = tree.root_moves().to_vec();
        moves.sort_by(|&a, &b| merit(&tree[b], &tree[a]));
        let reply = |&id: &NodeId| tree.children(id).max_by(|a, b| merit(a.1, b.1)).map(|(id, _)| id);
        let line = |id: NodeId| Line {
            moves: std::iter::successors(Some(id), reply).map(|id| tree[id].mv).collect(),
            prior: tree[id].prior,
            visits: tree[id].visits,
            value: value(tree, &tree[id]),
            mate: mate(&tree[id]),
        };
        moves.into_iter().map(line).collect()
    }
}
