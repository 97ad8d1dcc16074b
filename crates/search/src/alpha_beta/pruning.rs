//! Forward pruning: the nodes and moves that are not worth a full search.

use lojfer_rules::Role;

use super::line::Stopped;
use super::node::{Node, NodeType};
use super::ranked_moves::{Candidate, RankedMoves};
use super::score::{DECISIVE, INFINITY, is_decisive};
use super::table::Bound;
use super::thread::Thread;

/// Pruning by margins and by the policy is done with at most this many plies left.
const PRUNING_DEPTH: i32 = 11;
/// What reverse futility's margin for each ply grows by with each ply.
const SQUARE_MARGIN: f32 = 2.7;
/// How much less likely a move must be to count as late if the static evaluation has risen than if it has not.
const IMPROVING_LATENESS: f32 = 0.75;
/// The logarithm of the prior of a move that is neither likely nor unlikely.
const USUAL_MOVE_SCORE: f32 = -2.5;
const RAZORING_DEPTH: i32 = 3;
const NULL_MOVE_DEPTH: i32 = 2;
/// A null move is tried if the evaluation beats beta by this, less `NULL_MARGIN_FALL` for each ply left.
const NULL_MARGIN: i32 = 38;
const NULL_MARGIN_FALL: i32 = 5;
/// The further plies by which a null move is reduced for each centipawn above beta, and their limit.
const NULL_LEAD: f32 = 0.005;
const MAX_LEAD_PLIES: f32 = 3.0;
/// From this depth on a null move's cut-off is verified, so that a deep search sees zugzwang.
const VERIFICATION_DEPTH: i32 = 14;
/// ProbCut's searches are this many plies shallower than the node's.
const PROBCUT_REDUCTION: i32 = 4;

/// What to leave out of a node's search.
pub(super) enum Skip {
    Nothing,
    Move,
    /// This move, and every later one that is quiet and gives no check. They are taken to score no more than this.
    Quiets {
        at_most: i32,
    },
}

impl Thread<'_> {
    /// A score for a node that is very likely to lie outside its window, if it is one.
    #[inline(always)]
    pub fn prune_node(&mut self, node: &Node) -> Result<Option<i32>, Stopped> {
        if node.is_pv() || node.in_check || is_decisive(node.beta) {
            return Ok(None);
        }
        let settings = &self.settings;

        // Reverse futility pruning.
        let half_spread = settings.trend_margin as i32 / 2;
        let improving_shift = if node.improving { -half_spread } else { half_spread };
        let by_depth = (settings.stand_margin as f32 + SQUARE_MARGIN * node.depth as f32) * node.depth as f32;
        let margin = (by_depth as i32 + improving_shift).max(0);
        let is_far_ahead = node.eval - margin >= node.beta;
        if settings.reverse_futility_pruning && node.depth <= PRUNING_DEPTH && is_far_ahead {
            return Ok(Some(node.eval.midpoint(node.beta)));
        }

        // Razoring.
        let margin = settings.razoring_margin as i32 * node.depth;
        if settings.razoring && node.depth <= RAZORING_DEPTH && node.eval + margin < node.alpha {
            let score = self.search_captures(&Node { depth: 0, ..*node })?;
            if score <= node.alpha {
                return Ok(Some(score));
            }
        }

        match self.null_move_pruning(node)? {
            Some(score) => Ok(Some(score)),
            None => self.probcut(node),
        }
    }

    /// A position that beats beta even if the mover passes is taken to beat it with a move too.
    #[inline(always)]
    fn null_move_pruning(&mut self, node: &Node) -> Result<Option<i32>, Stopped> {
        let position = self.line.position();
        // With only king and pawns, zugzwang is common.
        let has_pieces = (position.by_color(position.turn()) & !position.by_role(Role::Pawn)).len() > 1;
        let follows_null_move = self.previous_moves().last.is_none();
        let is_enabled = self.settings.null_move_pruning && self.settings.pass_reduction > 0;
        let margin = (NULL_MARGIN - NULL_MARGIN_FALL * node.depth).max(0);
        let is_promising = node.node_type == NodeType::Cut && node.eval >= node.beta + margin;
        let is_allowed = node.depth >= NULL_MOVE_DEPTH && self.line.ply() >= self.first_null_move_ply;
        if !is_enabled || !is_allowed || !is_promising || follows_null_move || !has_pieces {
            return Ok(None);
        }
        let by_lead = ((node.eval - node.beta) as f32 * NULL_LEAD).min(MAX_LEAD_PLIES) as i32;
        let depth = node.depth - 1 - self.settings.pass_reduction as i32 - node.depth / 3 - by_lead;
        self.make_move(None);
        let score = -self.negamax(node.node_type.child(), depth, -node.beta, -node.alpha)?;
        self.unmake_move();
        if score < node.beta || !self.verify_null_move(node, depth)? {
            return Ok(None);
        }
        // A mate that is found after a null move is not proven.
        Ok(Some(if is_decisive(score) { node.beta } else { score }))
    }

    /// Whether a search with no null move in its first plies beats beta too.
    #[inline(always)]
    fn verify_null_move(&mut self, node: &Node, depth: i32) -> Result<bool, Stopped> {
        if node.depth < VERIFICATION_DEPTH || depth < 1 || self.first_null_move_ply > 0 {
            return Ok(true);
        }
        self.first_null_move_ply = self.line.ply() + depth as usize * 3 / 4;
        let score = self.search_moves(&Node { depth, ..*node })?;
        self.first_null_move_ply = 0;
        Ok(score >= node.beta)
    }

    /// A capture that beats beta by a margin in a shallow search is taken to beat it in a full one (Buro 1995).
    #[inline(always)]
    fn probcut(&mut self, node: &Node) -> Result<Option<i32>, Stopped> {
        let raised_beta = node.beta + self.settings.probcut_margin as i32;
        let is_refuted = node.tt_entry.is_some_and(|entry| entry.bound != Bound::None && entry.score < raised_beta);
        if !self.settings.probcut || node.depth <= PROBCUT_REDUCTION || is_refuted || raised_beta >= DECISIVE {
            return Ok(None);
        }
        self.probcut_captures(node, raised_beta)
    }

    #[inline(never)]
    fn probcut_captures(&mut self, node: &Node, raised_beta: i32) -> Result<Option<i32>, Stopped> {
        let depth = node.depth - PROBCUT_REDUCTION;
        let mut captures = RankedMoves::new();
        captures.list_tactical(self.line.position(), &self.piece_values, false, node.tt_move());
        while let Some(Candidate { mv, .. }) = captures.next() {
            if !self.piece_values.see_at_least(self.line.position(), mv, 0) {
                continue;
            }
            self.make_move(Some(mv));
            let mut score = -self.quiescence(NodeType::All, -raised_beta, 1 - raised_beta)?;
            if score >= raised_beta {
                score = -self.negamax(node.node_type.child(), depth, -raised_beta, 1 - raised_beta)?;
            }
            self.unmake_move();
            if score >= raised_beta {
                self.store(node, depth + 1, score, Bound::Lower, Some(mv));
                return Ok(Some(score));
            }
        }
        Ok(None)
    }

    /// Whether a move near the horizon can be left out.
    #[inline(always)]
    pub fn prune_move(&self, node: &Node, alpha: i32, candidate: Candidate) -> Skip {
        if node.depth > PRUNING_DEPTH || node.in_check {
            return Skip::Nothing;
        }
        let settings = &self.settings;
        let position = self.line.position();
        if !candidate.is_forcing {
            // Late move pruning, where the policy and the history say what is late.
            let by_trend = IMPROVING_LATENESS * (f32::from(node.improving) - 0.5);
            let min_score = -(settings.policy_pruning + settings.pruning_growth * node.depth as f32 + by_trend);
            let is_late = settings.late_move_pruning && !node.is_pv() && candidate.score < min_score;
            // Futility pruning.
            let policy_margin = settings.futility_policy_margin * (candidate.score - USUAL_MOVE_SCORE);
            let margin = settings.futility_margin as i32 * node.depth + policy_margin as i32;
            let is_futile = settings.futility_pruning && node.static_eval + margin <= alpha;
            let at_most = if is_futile { node.static_eval + margin } else { -INFINITY };
            return if is_late || is_futile { Skip::Quiets { at_most } } else { Skip::Nothing };
        }
        // SEE pruning.
        let allowed_loss = settings.see_margin * (node.depth * self.piece_values.of(Role::Pawn)) as f32;
        if settings.see_pruning && !self.piece_values.see_at_least(position, candidate.mv, -allowed_loss as i32) {
            // A check that counts towards the win is worth more than the material says.
            let is_counted = position.rules().checks_to_win().is_some() && position.gives_check(candidate.mv);
            return if is_counted { Skip::Nothing } else { Skip::Move };
        }
        Skip::Nothing
    }
}
