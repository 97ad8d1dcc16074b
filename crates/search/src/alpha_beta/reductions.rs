//! Reductions: the moves and nodes that are first searched less deep.

use super::node::{Node, NodeType};
use super::ranked_moves::Candidate;
use super::thread::Thread;
use crate::math::rough_ln;

/// A move's `-ln(prior)` counts up to this. However sure the policy is, a deep search must find the move.
const MAX_SURPRISE: f32 = 10.0;
/// The further plies at an expected cut node that has no table move.
const BLIND_CUT_REDUCTION: f32 = 0.3;
/// The further plies once `MANY_CUTOFFS` of the node's earlier moves, or of its siblings', have been refuted.
const CUTOFF_REDUCTION: f32 = 0.2;
const MANY_CUTOFFS: u32 = 3;
/// A reduced move that leads the best by this and its depth gets a ply more, and one that leads by less than
/// `SHALLOWER_MARGIN` a ply less.
const DEEPER_MARGIN: i32 = 29;
const SHALLOWER_MARGIN: i32 = 6;
/// A move that was reduced this much gets a ply back if it has raised the evaluation.
const LARGE_REDUCTION: i32 = 3;
/// A reduced move loses another ply if it has lowered the evaluation by more than this.
const HINDSIGHT_MARGIN: i32 = 80;
const INTERNAL_REDUCTION_DEPTH: i32 = 4;
/// What each thread adds to its reductions, in turn, so that the threads do not all search the same tree.
const THREAD_REDUCTIONS: [f32; 4] = [0.0, 0.3, -0.3, 0.15];

impl Thread<'_> {
    /// The plies by which a late move is reduced. It has been played already.
    #[inline(always)]
    pub fn late_move_reduction(&self, node: &Node, candidate: Candidate, move_count: usize, gives_check: bool) -> i32 {
        let settings = &self.settings;
        if !settings.late_move_reductions {
            return 0;
        }
        let ln_depth = rough_ln(node.depth as f32);
        let is_cut_node = node.node_type == NodeType::Cut;
        let mut plies = settings.reduction * ln_depth * rough_ln(move_count as f32);
        plies += settings.policy_reduction * (-candidate.score).min(MAX_SURPRISE);
        plies += settings.trend_reduction * (0.5 - f32::from(node.improving));
        plies += settings.cut_node_reduction * f32::from(is_cut_node);
        plies += BLIND_CUT_REDUCTION * f32::from(is_cut_node && node.tt_move().is_none());
        plies += CUTOFF_REDUCTION * f32::from(self.stack[self.line.ply()].cutoffs >= MANY_CUTOFFS);
        plies -= settings.pv_relief * f32::from(node.is_pv());
        plies -= settings.former_pv_relief * f32::from(node.was_pv() && !node.is_pv());
        plies -= settings.check_relief * f32::from(gives_check);
        plies += THREAD_REDUCTIONS[self.index % THREAD_REDUCTIONS.len()];
        // Rounded to the nearest, more cheaply than by `round`.
        (plies + 0.5) as i32
    }

    /// The plies to add to the search of a reduced move that has beaten the best so far by `lead`.
    #[inline(always)]
    pub fn deeper_or_shallower(&self, lead: i32, depth: i32, reduced: i32) -> i32 {
        if self.line.ply() == 1 {
            return 0;
        }
        i32::from(lead > DEEPER_MARGIN + depth) - i32::from(lead < SHALLOWER_MARGIN && depth > reduced + 1)
    }

    /// The plies to add to a node whose move was reduced, now that its evaluation shows what that move was worth.
    #[inline(always)]
    pub fn hindsight(&self, node: &Node) -> i32 {
        let parent = &self.stack[self.line.ply() - 1];
        let Some(before) = parent.static_eval.filter(|_| !node.in_check) else { return 0 };
        let loss = before + node.static_eval;
        i32::from((parent.reduction >= LARGE_REDUCTION) & (loss < 0))
            - i32::from((parent.reduction >= 1) & (node.depth >= 2) & (loss > HINDSIGHT_MARGIN))
    }

    /// A position without a table move is new, and its first search may be shallower. At a node that is expected to
    /// fail low, no move was to be expected.
    #[inline(always)]
    pub fn internal_iterative_reduction(&self, node: &Node) -> i32 {
        let expects_move = node.node_type != NodeType::All;
        let is_new = node.depth >= INTERNAL_REDUCTION_DEPTH && node.tt_move().is_none();
        i32::from(self.settings.internal_iterative_reduction && is_new && expects_move)
    }
}
