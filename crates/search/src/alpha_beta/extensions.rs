//! Singular extensions (Anantharaman et al. 1988), with multi-cut and negative extensions.

use std::ops::ControlFlow::{self, Break, Continue};

use lojfer_rules::Move;

use super::line::Stopped;
use super::node::{Node, NodeType};
use super::score::is_decisive;
use super::table::Entry;
use super::thread::Thread;

/// The table's move is tested for singularity only if its entry is at most this many plies too shallow.
const SINGULAR_DEPTH_SLACK: i32 = 3;
/// A quiet move with a double extension gets a third ply if the others fall short by this.
const TRIPLE_MARGIN: i32 = 60;
/// The plies that a negative extension takes off.
const NEGATIVE_EXTENSION: i32 = 2;

impl Thread<'_> {
    /// The plies to add to the table's move if all others are clearly worse. If another move beats beta too, the node
    /// is cut off with that score.
    #[inline(always)]
    pub fn singular_extension(&mut self, node: &Node, tt_move: Move) -> Result<ControlFlow<i32, i32>, Stopped> {
        let settings = &self.settings;
        let is_candidate = settings.singular_extensions
            && node.depth >= settings.singular_depth as i32
            && (self.line.ply() as i32) < 2 * self.root_depth;
        let is_reliable = |entry: &Entry| {
            entry.bound.is_lower() && entry.depth >= node.depth - SINGULAR_DEPTH_SLACK && !is_decisive(entry.score)
        };
        match node.tt_entry.filter(|entry| is_candidate && is_reliable(entry)) {
            Some(entry) => self.test_singularity(node, tt_move, entry.score),
            None => Ok(Continue(0)),
        }
    }

    fn test_singularity(
        &mut self,
        node: &Node,
        tt_move: Move,
        tt_score: i32,
    ) -> Result<ControlFlow<i32, i32>, Stopped> {
        let singular_beta = tt_score - (self.settings.singular_margin * node.depth as f32) as i32;
        let others = Node {
            node_type: if node.is_pv() { NodeType::All } else { node.node_type },
            depth: (node.depth - 1) / 2,
            alpha: singular_beta - 1,
            beta: singular_beta,
            excluded: Some(tt_move),
            ..*node
        };
        let score = self.search_moves(&others)?;

        let settings = &self.settings;
        Ok(if score < singular_beta {
            let lead = singular_beta - score;
            let is_double =
                settings.double_extensions && !node.is_pv() && lead > settings.double_extension_margin as i32;
            let is_triple = is_double && lead > TRIPLE_MARGIN && self.line.position().is_quiet(tt_move);
            Continue(1 + i32::from(is_double) + i32::from(is_triple))
        } else if settings.multi_cut && score >= node.beta && !is_decisive(score) && !node.is_pv() {
            Break(score)
        } else {
            // A negative extension: the move is expected to cut off, and is not the only good one.
            let is_expected_to_cut = tt_score >= node.beta || node.node_type == NodeType::Cut;
            Continue(-i32::from(settings.negative_extensions && is_expected_to_cut) * NEGATIVE_EXTENSION)
        })
    }
}
