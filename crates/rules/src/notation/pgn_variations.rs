//! A game's moves as a tree, for a reader that keeps variations.

use super::typography;
use crate::{MAX_PLIES, Move, Position};

/// A move of a game's main line or of a variation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct PgnNode {
    /// The index of the move before it. Of the moves with one parent, the first is the main one.
    pub parent: Option<usize>,
    pub before: Position,
    pub mv: Move,
    pub comment: String,
}

/// The moves of a game and of its variations, in the order in which they are written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PgnTree {
    /// The moves.
    pub nodes: Vec<PgnNode>,
    /// Whether a line ends early, at a null move or at one that cannot be read.
    pub has_cut_line: bool,
    line: Line,
    /// The lines that the open variations interrupt.
    outer: Vec<Line>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Line {
    last: Option<usize>,
    is_cut: bool,
}

impl PgnTree {
    pub(super) fn open_variation(&mut self) {
        self.outer.push(self.line);
        self.line.last = self.line.last.and_then(|last| self.nodes[last].parent);
    }

    pub(super) fn close_variation(&mut self) {
        self.line = self.outer.pop().unwrap_or_default();
    }

    pub(super) fn read_word(&mut self, word: &str, start: &Position) {
        let san = typography::move_in(word);
        if self.line.is_cut || san.is_none() && !is_null_move(word) {
            return;
        }
        let parent = self.line.last;
        let before = parent.map_or(*start, |parent| self.nodes[parent].before.after(self.nodes[parent].mv));
        match san.and_then(|san| before.parse_san(san).ok()).filter(|_| self.nodes.len() < MAX_PLIES) {
            Some(mv) => {
                self.line.last = Some(self.nodes.len());
                self.nodes.push(PgnNode { parent, before, mv, comment: String::new() });
            }
            None => {
                self.line.is_cut = true;
                self.has_cut_line = true;
            }
        }
    }

    pub(super) fn read_comment(&mut self, text: &str) {
        let Some(last) = self.line.last else { return };
        let comment = &mut self.nodes[last].comment;
        if !comment.is_empty() {
            comment.push(' ');
        }
        comment.push_str(text.trim());
    }
}

pub(super) fn is_null_move(word: &str) -> bool {
    matches!(typography::unnumbered(word), "--" | "Z0" | "@@@@") || word == "0000"
}

#[cfg(test)]
mod tests {
    use crate::PgnReader;

    /// Each move with its parent's index and its comment, and whether a line was cut.
    fn read(text: &str) -> (String, bool) {
        let tree = PgnReader::new(text.as_bytes()).with_variations().next().unwrap().unwrap().tree.unwrap();
        let nodes = tree.nodes.iter().map(|node| {
            let parent = node.parent.map_or("-".to_owned(), |parent| parent.to_string());
            format!("{parent}:{}{}", node.before.san(node.mv), node.comment)
        });
        (nodes.collect::<Vec<_>>().join(" "), tree.has_cut_line)
    }

    #[test]
    fn nested_and_neighbouring_variations_branch_before_the_last_move() {
        let text = "1. e4 (1. d4 d5 (1... f5 {/dutch}) 2. c4 $1) (1. c4 *) 1... e5!? {/open} 2. Nf3 1-0";
        assert_eq!(read(text), ("-:e4 -:d4 1:d5 1:f5/dutch 2:c4 -:c4 0:e5/open 6:Nf3".to_owned(), false));
    }

    #[test]
    fn a_bad_or_null_move_ends_only_its_own_variation() {
        for bad in ["Ke7", "--"] {
            assert_eq!(read(&format!("1. e4 (1. d4 {bad} 2. c4) 1... e5")), ("-:e4 -:d4 0:e5".to_owned(), true));
        }
    }
}
