use std::io::{self, Read};

use crate::text::{Lines, excerpt};
use crate::{Color, Game, MAX_PLIES, Position};

const MAX_TAG_BYTES: usize = 1 << 20;
/// The `Variant` tags of the games that we play, in lower case and without spaces.
const OUR_VARIANTS: [&str; 11] = [
    "",
    "standard",
    "normal",
    "chess",
    "classical",
    "fromposition",
    "chess960",
    "fischerandom",
    "fischerrandom",
    "frc",
    "dfrc",
];

/// Why a game of a PGN file was not read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum PgnError {
    /// The file cannot be read any further.
    #[error("{0}")]
    Io(io::Error),
    /// This game is skipped, and the next can be read.
    #[error("{problem}")]
    Game { line: usize, problem: String },
}

/// A game's tags and main line. The line ends at a null move, if there is one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PgnGame {
    /// The line of the file on which it starts.
    pub line: usize,
    /// The tags' names and values, in their order.
    pub tags: Vec<(String, String)>,
    /// The start position and moves.
    pub game: Game,
    /// Whether the line ends early, at a null move.
    pub has_null_move: bool,
    /// The result that stands after the moves.
    marker: Option<Option<Color>>,
}

fn result(text: &str) -> Option<Option<Color>> {
    match text {
        "1-0" => Some(Some(Color::White)),
        "0-1" => Some(Some(Color::Black)),
        "1/2-1/2" | "½-½" | "1/2" => Some(None),
        _ => None,
    }
}

impl PgnGame {
    /// The value of a tag, whatever the case of its name.
    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().find(|tag| tag.0.eq_ignore_ascii_case(name)).map(|tag| tag.1.as_str())
    }

    /// The winner, or `Some(None)` for a draw, by the `Result` tag or the end of the moves. `None` if the game is
    /// unfinished, or if those two contradict each other.
    pub fn result(&self) -> Option<Option<Color>> {
        let tagged = self.tag("Result").map(str::trim).and_then(result);
        tagged.or(self.marker).filter(|&winner| self.marker.is_none_or(|marked| marked == winner))
    }
}

/// Reads the games of a PGN file one at a time. Comments, variations and annotations are passed over.
pub struct PgnReader<R> {
    lines: Lines<R>,
    /// How much is left of the line on which the previous game ended, and that line.
    unread: Option<(usize, String)>,
    failed: bool,
}

/// A game that is being read.
#[derive(Default)]
struct Draft {
    read: PgnGame,
    tag_bytes: usize,
    in_moves: bool,
    in_comment: bool,
    variation_depth: usize,
    problem: Option<(usize, String)>,
}

impl Draft {
    fn fail(&mut self, line: usize, problem: impl ToString) {
        self.problem.get_or_insert_with(|| (line, problem.to_string()));
    }

    /// Reads from one line. If the game ends on it, returns the rest.
    fn read_line<'a>(&mut self, mut text: &'a str, line: usize) -> Option<&'a str> {
        // A comment that lost its brace must not swallow the games after it.
        if self.in_comment && text.starts_with("[Event \"") {
            return Some(text);
        }
        if text.starts_with('%') && !self.in_comment {
            return None;
        }
        loop {
            if self.in_comment {
                text = text.split_once('}')?.1;
                self.in_comment = false;
            }
            text = text.trim_start();
            let first = *text.as_bytes().first()?;
            match first {
                b';' => return None,
                b'[' if self.in_moves || self.variation_depth > 0 => return Some(text),
                // The tags of a game without moves must not become those of the next.
                b'[' if text.starts_with("[Event \"") && self.read.tag("Event").is_some() => return Some(text),
                b'[' => text = self.read_tag(text, line),
                b'{' => self.in_comment = true,
                b'(' => self.variation_depth += 1,
                b')' if self.variation_depth > 0 => self.variation_depth -= 1,
                _ => {
                    let is_end = |c: char| c.is_whitespace() || matches!(c, '{' | '(' | ')' | ';' | '$' | '[');
                    let length = text.char_indices().skip(1).find(|&(_, c)| is_end(c)).map_or(text.len(), |end| end.0);
                    let (word, rest) = text.split_at(length);
                    if self.read_word(word, line) {
                        return Some(rest);
                    }
                    text = rest;
                    continue;
                }
            }
            text = &text[usize::from(first != b'[')..];
        }
    }

    fn read_tag<'a>(&mut self, text: &'a str, line: usize) -> &'a str {
        self.note_start(line);
        // Programs leave quotation marks unescaped, so a value ends only at one before a closing bracket.
        // A value that ends in a lone backslash, as a Windows path may, ends at the last one.
        let ends = || {
            text.match_indices('"')
                .skip(1)
                .map(|found| found.0)
                .filter(|at| text[at + 1..].trim_start().starts_with(']'))
        };
        let is_unescaped = |&at: &usize| (at - text[..at].trim_end_matches('\\').len()).is_multiple_of(2);
        let Some((open, close)) = text.find('"').zip(ends().find(is_unescaped).or_else(|| ends().last())) else {
            self.fail(line, format!("the tag `{}` is not of the form [Name \"value\"]", excerpt(text)));
            return "";
        };
        self.tag_bytes += close;
        if self.tag_bytes > MAX_TAG_BYTES {
            self.fail(line, format!("the tags are longer than {MAX_TAG_BYTES} bytes"));
            return "";
        }
        let value = text[open + 1..close].replace("\\\"", "\"").replace("\\\\", "\\");
        self.read.tags.push((text[1..open].trim().to_owned(), value));
        &text[close + 1..].trim_start()[1..]
    }

    fn note_start(&mut self, line: usize) {
        if self.read.line == 0 {
            self.read.line = line;
        }
    }

    fn set_up(&mut self) {
        self.in_moves = true;
        let variant = self.read.tag("Variant").unwrap_or_default().to_owned();
        if !OUR_VARIANTS.contains(&variant.to_lowercase().replace([' ', '-'], "").as_str()) {
            self.fail(self.read.line, format!("it is a game of {}, not of chess or Chess960", excerpt(&variant)));
        }
        match self.read.tag("FEN").filter(|fen| !fen.is_empty()).map(str::parse::<Position>) {
            Some(Ok(start)) => self.read.game = Game::new(start),
            Some(Err(error)) => self.fail(self.read.line, error),
            None => {}
        }
    }

    /// Returns whether the word is the result that ends the game.
    fn read_word(&mut self, word: &str, line: usize) -> bool {
        if self.variation_depth > 0 || word.starts_with('$') {
            return false;
        }
        self.note_start(line);
        if !self.in_moves {
            self.set_up();
        }
        self.read.marker = result(word);
        if self.read.marker.is_some() || word == "*" {
            return true;
        }
        let unnumbered = word.trim_start_matches(|c: char| c.is_ascii_digit());
        let san = if word.starts_with("0-0") { word } else { unnumbered.trim_start_matches(['.', '…']) };
        self.read.has_null_move |= matches!(san, "--" | "Z0" | "@@@@") || word == "0000";
        let is_move = san.contains(char::is_alphanumeric) && san != "e.p." && san != "N";
        if is_move && self.problem.is_none() && !self.read.has_null_move {
            match self.read.game.position().parse_san(san) {
                Ok(_) if self.read.game.moves().len() >= MAX_PLIES => {
                    self.fail(line, format!("it has over {MAX_PLIES} plies"))
                }
                Ok(mv) => self.read.game.play(mv),
                Err(error) => self.fail(line, error),
            }
        }
        false
    }

    fn finish(mut self) -> Option<Result<PgnGame, PgnError>> {
        if self.read.line == 0 {
            return None;
        }
        if !self.in_moves {
            self.set_up();
        }
        if self.in_comment || self.variation_depth > 0 {
            self.fail(self.read.line, "a comment or variation in it is never closed");
        }
        Some(self.problem.map_or(Ok(self.read), |(line, problem)| Err(PgnError::Game { line, problem })))
    }
}

impl<R: Read> PgnReader<R> {
    /// Starts at the beginning of `source`.
    pub fn new(source: R) -> Self {
        Self { lines: Lines::new(source), unread: None, failed: false }
    }
}

impl<R: Read> Iterator for PgnReader<R> {
    type Item = Result<PgnGame, PgnError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut draft = Draft::default();
        while !self.failed {
            let whole = |text: String| (text.len(), text);
            let (left, text) = match self.unread.take().map(Ok).or_else(|| Some(self.lines.next()?.map(whole))) {
                Some(Ok(line)) => line,
                Some(Err(error)) => {
                    self.failed = true;
                    return Some(Err(PgnError::Io(error)));
                }
                None => break,
            };
            if let Some(rest) = draft.read_line(&text[text.len() - left..], self.lines.number()) {
                self.unread = Some((rest.len(), text));
                match std::mem::take(&mut draft).finish() {
                    None => continue,
                    finished => return finished,
                }
            }
        }
        draft.finish()
    }
}
