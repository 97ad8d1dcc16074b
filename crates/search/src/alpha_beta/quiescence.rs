//! Quiescence search: beyond the horizon only captures, queen promotions and evasions are tried.

use std::ops::ControlFlow::{Break, Continue};

use lojfer_rules::Role;

use super::line::Stopped;
use super::node::{Node, NodeType};
use super::ranked_moves::{Candidate, RankedMoves};
use super::score::{DECISIVE, INFINITY};
use super::table::Bound;
use super::thread::Thread;

/// The evaluator sees which pieces hang, so a capture adds only this share of its gain to the value.
const GAIN_SHARE: f32 = 0.3;
/// No more moves than this are tried from one position.
const MOVE_LIMIT: usize = 4;

impl Thread<'_> {
    pub fn quiescence(&mut self, node_type: NodeType, alpha: i32, beta: i32) -> Result<i32, Stopped> {
        let mut node = Node::new(node_type, 0, alpha, beta);
        match self.enter(&mut node)? {
            Break(score) => Ok(score),
            Continue(()) => self.search_captures(&node),
        }
    }

    #[inline(always)]
    pub fn search_captures(&mut self, node: &Node) -> Result<i32, Stopped> {
        // Stand pat: out of check, the mover need not capture.
        let stand_pat = if node.in_check { -INFINITY } else { node.eval };
        if stand_pat >= node.beta {
            self.store(node, 0, stand_pat, Bound::Lower, None);
            return Ok(stand_pat);
        }
        if let Some(at_most) = self.hopeless_score(node, self.largest_gain()) {
            self.store(node, 0, at_most, Bound::Upper, None);
            return Ok(at_most);
        }
        self.try_captures(node, stand_pat)
    }

    /// Delta pruning: the most that a move with this gain is taken to score, if that is below alpha.
    #[inline(always)]
    fn hopeless_score(&self, node: &Node, gain: i32) -> Option<i32> {
        let at_most = node.eval + self.settings.capture_margin as i32 + (GAIN_SHARE * gain as f32) as i32;
        (self.settings.delta_pruning && !node.in_check && at_most < node.alpha).then_some(at_most)
    }

    /// No move gains more material than this.
    #[inline(always)]
    fn largest_gain(&self) -> i32 {
        let position = self.line.position();
        let us = position.turn();
        let may_promote = (position.pieces(us, Role::Pawn) & position.rules().promoting_origins(us)).any();
        let victim = if position.pieces(!us, Role::Queen).any() { Role::Queen } else { Role::Rook };
        self.piece_values.of(victim) + i32::from(may_promote) * self.piece_values.of(Role::Queen)
    }

    #[inline(never)]
    fn try_captures(&mut self, node: &Node, stand_pat: i32) -> Result<i32, Stopped> {
        let mut moves = RankedMoves::new();
        moves.list_tactical(self.line.position(), &self.piece_values, node.in_check, node.tt_move());
        let mut best_score = stand_pat;
        let mut best_move = None;
        let mut move_count = 0;
        while let Some(Candidate { mv, .. }) = moves.next() {
            let position = self.line.position();
            // Once some move is known not to lose, late moves, quiet evasions and losing captures are left out.
            if best_score > -DECISIVE {
                if move_count >= MOVE_LIMIT {
                    break;
                }
                if let Some(at_most) = self.hopeless_score(node, self.piece_values.gain(position, mv)) {
                    best_score = best_score.max(at_most);
                    continue;
                }
                if position.is_quiet(mv) || !self.piece_values.see_at_least(position, mv, 0) {
                    continue;
                }
            }
            move_count += 1;
            let alpha = node.alpha.max(best_score);
            self.make_move(Some(mv));
            let score = -self.quiescence(node.node_type, -node.beta, -alpha)?;
            self.unmake_move();

            best_score = best_score.max(score);
            if score > alpha {
                best_move = Some(mv);
                if node.is_pv() {
                    self.update_pv(mv);
                }
            }
            if score >= node.beta {
                break;
            }
        }
        self.store(node, 0, best_score, node.bound(best_score), best_move);
        Ok(best_score)
    }
}
