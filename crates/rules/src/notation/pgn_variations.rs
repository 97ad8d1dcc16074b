//! A game's moves as a tree, for a reader that keeps variations.

use super::typography;
use crate::{MAX_PLIES, Move, Position};

/// The marks after a move that stand for the numeric annotation glyphs (NAGs) 1 to 6.
const SUFFIXES: [&str; 6] = ["!", "?", "!!", "??", "!?", "?!"];

/// A move of a game's main line or of a variation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct PgnNode {
    /// The index of the move before it. Of the moves with one parent, the first is the main one.
    pub parent: Option<usize>,
    pub before: Position,
    pub mv: Move,
    pub nags: Vec<u8>,
    pub comment: String,
}

impl PgnNode {
    /// Its NAGs as they are written directly after the move, such as `!? $14`.
    pub fn annotation(&self) -> String {
        let written = |(place, &nag): (usize, &u8)| match (place, nag) {
            (0, 1..=6) => SUFFIXES[usize::from(nag) - 1].to_owned(),
            _ => format!(" ${nag}"),
        };
        self.nags.iter().enumerate().map(written).collect()
    }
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
        if !word.starts_with('$') {
            self.read_move(word, start);
        }
        if let Some((nag, last)) = nag_in(word).zip(self.line.last).filter(|_| !self.line.is_cut) {
            self.nodes[last].nags.push(nag);
        }
    }

    fn read_move(&mut self, word: &str, start: &Position) {
        let san = typography::move_in(word);
        if self.line.is_cut || san.is_none() && !is_null_move(word) {
            return;
        }
        let parent = self.line.last;
        let before = parent.map_or(*start, |parent| self.nodes[parent].before.after(self.nodes[parent].mv));
        match san.and_then(|san| before.parse_san(san).ok()).filter(|_| self.nodes.len() < MAX_PLIES) {
            Some(mv) => {
                self.line.last = Some(self.nodes.len());
                self.nodes.push(PgnNode { parent, before, mv, nags: Vec::new(), comment: String::new() });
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

fn nag_in(word: &str) -> Option<u8> {
    if let Some(number) = word.strip_prefix('$') {
        return number.parse().ok();
    }
    let marks: String = word.matches(['!', '?']).collect();
    (1..).zip(SUFFIXES).find_map(|(nag, suffix)| (suffix == marks).then_some(nag))
}

pub(super) fn is_null_move(word: &str) -> bool {
    matches!(typography::unnumbered(word), "--" | "Z0" | "@@@@") || word == "0000"
}

#[cfg(test)]
mod tests {
    use crate::PgnReader;

    /// Each move with its parent's index, its NAGs and its comment, and whether a line was cut.
    fn read(text: &str) -> (String, bool) {
        let tree = PgnReader::new(text.as_bytes()).with_variations().next().unwrap().unwrap().tree.unwrap();
        let nodes = tree.nodes.iter().map(|node| {
            let parent = node.parent.map_or("-".to_owned(), |parent| parent.to_string());
            format!("{parent}:{}{}{}", node.before.san(node.mv), node.annotation(), node.comment)
        });
        (nodes.collect::<Vec<_>>().join(" "), tree.has_cut_line)
    }

    #[test]
    fn nested_and_neighbouring_variations_branch_before_the_last_move() {
        let text = "1. e4 (1. d4 d5 (1... f5 {/dutch}) 2. c4 $1) (1. c4 *) 1... e5!? {/open} 2. Nf3 1-0";
        assert_eq!(read(text), ("-:e4 -:d4 1:d5 1:f5/dutch 2:c4! -:c4 0:e5!?/open 6:Nf3".to_owned(), false));
    }

    #[test]
    fn a_nag_stays_with_its_move_however_it_is_written() {
        let text = "$3 1. e4$14 f5 ?! $1 (1... Ke7?? $2) 2. Qh5+!! $256 *";
        assert_eq!(read(text), ("-:e4 $14 0:f5?! $1 1:Qh5+!!".to_owned(), true));
    }

    #[test]
    fn a_bad_or_null_move_ends_only_its_own_variation() {
        for bad in ["Ke7", "--"] {
            assert_eq!(read(&format!("1. e4 (1. d4 {bad} 2. c4) 1... e5")), ("-:e4 -:d4 0:e5".to_owned(), true));
        }
    }
}
