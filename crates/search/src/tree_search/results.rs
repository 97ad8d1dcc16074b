//! What a tree search has found.

use lojfer_eval::Wdl;
use lojfer_rules::{Move, Position};

use super::TreeSearch;
use crate::analysis::{compare_moves, moves_to_mate, plies_to_mate};
use crate::mate_solver::{Budget, MateSolver};
use crate::tree::{Node, NodeId, Tree};
use crate::{Conclusion, Line, Strategy};

/// The mate solver's budget for the end of a line that a full tree has dropped.
const POSITIONS_TO_COMPLETE_LINE: u64 = 1 << 18;

fn mate(node: &Node) -> Option<i32> {
    moves_to_mate(node.proof.into())
}

/// A root move's value, or the root's own if the move has none yet.
fn value(tree: &Tree, node: &Node) -> Wdl {
    if node.visits > 0 || node.proof != 0 { node.value() } else { tree[NodeId::ROOT].value().flipped() }
}

impl<S: Strategy> TreeSearch<S> {
    pub(super) fn conclusion(&mut self) -> Option<Conclusion> {
        let tree = &self.tree;
        let moves = || tree.root_nodes();
        let top_rank = moves().map(Node::proof_rank).max()?;
        let mut policy = Vec::with_capacity(tree.root_moves().len().next_multiple_of(8));
        let index = self.strategy.conclude(tree, &mut self.random, &mut policy);
        let mut chosen = &tree[tree.root_moves()[index]];
        // Proofs overrule statistics.
        let contenders = || moves().filter(|node| node.proof_rank() == top_rank);
        if chosen.proof_rank() < top_rank {
            chosen = contenders().max_by(|a, b| compare_moves(a, b))?;
        }
        if top_rank > 0 {
            let share = 1.0 / contenders().count() as f32;
            policy = moves().map(|node| if node.proof_rank() == top_rank { share } else { 0.0 }).collect();
        }
        let policy = moves().map(Node::mv).zip(policy).collect();
        Some(Conclusion { best: chosen.mv, value: value(tree, chosen), mate: mate(chosen), policy })
    }

    pub(super) fn root_lines(&self) -> Vec<Line> {
        let tree = &self.tree;
        let mut moves = tree.root_moves().to_vec();
        moves.sort_by(|&a, &b| compare_moves(&tree[b], &tree[a]));
        let reply = |&id: &NodeId| {
            let (best, _) = tree.children(tree.resolve(id)).max_by(|(_, a), (_, b)| compare_moves(a, b))?;
            Some(best)
        };
        let line = |id: NodeId| Line {
            moves: std::iter::successors(Some(id), reply).map(|id| tree[id].mv).collect(),
            prior: tree[id].prior,
            visits: tree[id].visits,
            value: value(tree, &tree[id]),
            mate: mate(&tree[id]),
        };
        let mut lines: Vec<Line> = moves.into_iter().map(line).collect();
        for line in lines.iter_mut().take(self.task.extra_lines.saturating_add(1)) {
            if let Some(mate) = line.mate {
                self.complete_mating_line(&mut line.moves, plies_to_mate(mate));
            }
        }
        lines
    }

    /// Adds the moves that a line from the root lacks to its mate in `plies`.
    fn complete_mating_line(&self, line: &mut Vec<Move>, plies: usize) {
        if line.len() >= plies {
            return;
        }
        let root = self.positions[self.moves.len()];
        let end: Position = line.iter().fold(root, |position, &mv| position.after(mv));
        let mut budget = Budget { positions: POSITIONS_TO_COMPLETE_LINE, should_stop: &mut || false };
        let mut solver = MateSolver::new(&[end], end.legal_moves().to_vec());
        if let Ok(Some(rest)) = solver.solve(plies - line.len(), &mut budget) {
            line.extend(rest);
        }
    }
}
