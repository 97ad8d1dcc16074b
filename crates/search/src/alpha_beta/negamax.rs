//! The main search: fail-soft principal variation search.

use std::ops::ControlFlow::{Break, Continue};

use arrayvec::ArrayVec;
use lojfer_rules::Move;

use super::history::Rows;
use super::line::Stopped;
use super::move_picker::MovePicker;
use super::node::{Node, NodeType};
use super::pruning::Skip;
use super::ranked_moves::Candidate;
use super::score::{DECISIVE, INFINITY, is_decisive};
use super::table::Bound;
use super::thread::Thread;

/// A cut-off lowers the history of at most this many moves that were tried before it.
const MAX_FAILED_MOVES: usize = 32;

impl Thread<'_> {
    /// The score of the line's last position, searched `depth` plies deep.
    #[inline(always)]
    pub fn negamax(&mut self, node_type: NodeType, depth: i32, alpha: i32, beta: i32) -> Result<i32, Stopped> {
        if depth <= 0 {
            self.quiescence(node_type, alpha, beta)
        } else {
            self.search_node(node_type, depth, alpha, beta)
        }
    }

    fn search_node(&mut self, node_type: NodeType, depth: i32, alpha: i32, beta: i32) -> Result<i32, Stopped> {
        let mut node = Node::new(node_type, depth, alpha, beta);
        if let Break(score) = self.enter(&mut node)? {
            return Ok(score);
        }
        self.stack[self.line.ply() + 2].cutoffs = 0;
        node.depth += self.hindsight(&node);
        if let Some(score) = self.prune_node(&node)? {
            // A pruned node's score is only a guess, so the table gets just the static evaluation.
            if node.tt_entry.is_none() {
                self.store(&node, 0, 0, Bound::None, None);
            }
            return Ok(score);
        }
        node.depth -= self.internal_iterative_reduction(&node);
        self.search_moves(&node)
    }

    pub fn search_moves(&mut self, node: &Node) -> Result<i32, Stopped> {
        // The table checks all 64 bits of the hash, so its move is legal here.
        let tt_move = node.tt_move().filter(|_| node.excluded.is_none());
        let mut picker = MovePicker::new(tt_move, node.in_check);
        let mut failed = ArrayVec::<Move, MAX_FAILED_MOVES>::new();
        let mut move_count = 0;
        let mut alpha = node.alpha;
        let mut best_score = -INFINITY;
        let mut best_move = None;

        while let Some(candidate) = picker.next(self)? {
            let mv = candidate.mv;
            let skip = match node.excluded {
                Some(excluded) if excluded == mv => Skip::Move,
                // Nothing is pruned until some move is known not to lose.
                _ if best_score <= -DECISIVE => Skip::Nothing,
                _ => self.prune_move(node, alpha, candidate),
            };
            match skip {
                Skip::Nothing => {}
                Skip::Move => continue,
                Skip::Quiets { at_most } => {
                    best_score = best_score.max(at_most);
                    picker.skip_quiets();
                    continue;
                }
            }

            let mut extension = 0;
            if Some(mv) == tt_move {
                extension = match self.singular_extension(node, mv)? {
                    Break(multi_cut_score) => return Ok(multi_cut_score),
                    Continue(extension) => extension,
                };
            }
            move_count += 1;
            let score = self.search_move(node, alpha, best_score, candidate, move_count, extension)?;

            best_score = best_score.max(score);
            if score > alpha {
                alpha = score;
                best_move = Some(mv);
                if node.is_pv() {
                    self.update_pv(mv);
                }
            }
            if score >= node.beta {
                self.stack[self.line.ply()].cutoffs += 1;
                self.update_history(&failed, mv, node.depth);
                break;
            }
            failed.try_push(mv).ok();
        }

        if node.excluded.is_some() {
            return Ok(if move_count == 0 { node.alpha } else { best_score });
        }
        self.update_corrections(node, best_score, best_move);
        self.store(node, node.depth, best_score, node.bound(best_score), best_move);
        Ok(best_score)
    }

    /// Searches one move, where `move_count` is 1 for the node's first. A later move must beat alpha with a zero
    /// window, at a reduced depth and then at the full one, before it gets the full window.
    #[inline(always)]
    pub fn search_move(
        &mut self,
        node: &Node,
        alpha: i32,
        best_score: i32,
        candidate: Candidate,
        move_count: usize,
        extension: i32,
    ) -> Result<i32, Stopped> {
        let ply = self.line.ply();
        self.make_move(Some(candidate.mv));
        let gives_check = self.stack[ply + 1].in_check;
        let mut depth = node.depth - 1 + extension;
        // Check extension, at the horizon alone: quiescence would try too few of the evasions.
        if gives_check && self.settings.check_extension {
            depth = depth.max(1);
        }

        // Without a reduced search, the move goes on as if it had beaten alpha in one.
        let mut score = alpha + 1;
        if move_count > 1 && depth > 0 {
            let reduction = self.late_move_reduction(node, candidate, move_count, gives_check);
            let reduced = (depth - reduction).max(self.settings.least_reduced_depth as i32);
            if reduced < depth {
                self.stack[ply].reduction = depth - reduced;
                score = -self.negamax(NodeType::Cut, reduced, -alpha - 1, -alpha)?;
                self.stack[ply].reduction = 0;
                if score > alpha {
                    depth += self.deeper_or_shallower(score - best_score, depth, reduced);
                }
            }
        }
        if score > alpha && (move_count > 1 || !node.is_pv()) {
            score = -self.negamax(node.node_type.child(), depth, -alpha - 1, -alpha)?;
        }
        if score > alpha && node.is_pv() {
            score = -self.negamax(NodeType::Pv, depth, -node.beta, -alpha)?;
        }
        self.unmake_move();
        Ok(score)
    }

    fn update_history(&mut self, failed: &[Move], best_move: Move, depth: i32) {
        let position = self.line.position();
        let rows = Rows::of(position, self.previous_moves());
        self.history.update(position, rows, best_move, depth, true);
        for &mv in failed {
            self.history.update(position, rows, mv, depth, false);
        }
    }

    #[inline(always)]
    fn update_corrections(&mut self, node: &Node, score: i32, best_move: Option<Move>) {
        let position = self.line.position();
        // What a capture or a check brings is tactics, and not an error that would recur.
        let is_quiet_node = !node.in_check && best_move.is_none_or(|mv| position.is_quiet(mv));
        if is_quiet_node && !is_decisive(score) && node.bound(score).proves_side(score, node.static_eval) {
            self.corrections.update(node.correction_slots, score - node.static_eval, node.depth);
        }
    }
}
