//! Tablebases at the root, for every kind of search.

use std::cmp::Reverse;

use lojfer_eval::{RankedMove, Wdl};
use lojfer_rules::{Move, Position};

use crate::{Line, Task};

/// What the tablebases say of the root's moves. There are none if the root is not in them.
#[derive(Default)]
pub(super) struct RootVerdicts {
    moves: Vec<RankedMove>,
    /// Whether the search considers only the moves that the tablebases rank highest.
    is_search_limited: bool,
}

impl RootVerdicts {
    /// Limits the task to the moves that the tablebases rank highest, unless it asks for several lines or for a mate.
    pub fn apply(root: &Position, task: &mut Task) -> Self {
        let Some(mut moves) = task.tablebase.and_then(|tablebase| tablebase.rank_moves(root)) else {
            return Self::default();
        };
        if moves.iter().any(|ranked| task.moves.contains(&ranked.mv)) {
            moves.retain(|ranked| task.moves.contains(&ranked.mv));
        }
        // Below this root all wins would look alike, which would only hide the mates.
        task.tablebase = None;
        let is_search_limited = task.extra_lines == 0 && task.mate.is_none();
        if is_search_limited {
            let best = moves.iter().map(|ranked| ranked.rank).max();
            task.moves = moves.iter().filter(|ranked| Some(ranked.rank) == best).map(|ranked| ranked.mv).collect();
        }
        Self { moves, is_search_limited }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.moves.len()
    }

    /// Whether the move must be taken from the corrected lines, as the search was free to prefer a worse one.
    pub fn overrules_search(&self) -> bool {
        !self.moves.is_empty() && !self.is_search_limited
    }

    fn find(&self, mv: Move) -> Option<&RankedMove> {
        self.moves.iter().find(|ranked| ranked.mv == mv)
    }

    pub fn value(&self, mv: Move) -> Option<Wdl> {
        self.find(mv).map(|ranked| ranked.verdict.value())
    }

    /// Gives the lines their true values, and puts them in the tablebases' order, behind any mates.
    pub fn correct(&self, lines: &mut [Line]) {
        if self.moves.is_empty() {
            return;
        }
        for line in lines.iter_mut() {
            line.value = self.value(line.moves[0]).unwrap_or(line.value);
        }
        lines.sort_by_key(|line| match line.mate {
            Some(1..) => Reverse(i32::MAX),
            _ => Reverse(self.find(line.moves[0]).map_or(i32::MIN, |ranked| ranked.rank)),
        });
    }
}
