//! Reading PGN as it is found in practice: a bad game is reported, and the next is still read.

use std::io::{self, BufRead};

use super::pgn_tags::{self, Tags};
use super::pgn_variations::{PgnTree, is_null_move};
use super::typography::{self, plain};
use crate::rule_set::bare;
use crate::text::excerpt;
use crate::{Color, Game, MAX_PLIES, Position, Rules};

/// The `Variant` tags that say how a game starts, and leave its rules open. They are in lower case and without spaces.
const START_VARIANTS: [&str; 7] = ["", "fromposition", "chess960", "fischerandom", "fischerrandom", "frc", "dfrc"];

/// A move's comments are cut at about this many characters, so that a lost brace cannot fill the memory.
const MAX_COMMENT_CHARS: usize = 1000;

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
pub struct PgnGame {
    /// The line of the file on which it starts.
    pub line: usize,
    /// The tags' names and values, in their order.
    pub tags: Vec<(String, String)>,
    /// The start position and moves.
    pub game: Game,
    /// Whether the line ends early, at a null move.
    pub has_null_move: bool,
    /// The comments after each move of the line. The list ends at the last move that has one.
    pub comments: Vec<String>,
    /// The comments before the first move.
    pub first_comment: String,
    /// All moves, if the reader keeps [variations](PgnReader::with_variations).
    pub tree: Option<PgnTree>,
    /// The result that stands after the moves.
    marker: Option<Option<Color>>,
}

impl PgnGame {
    /// Refuses a game of other rules.
    pub fn check_rules(&self, rules: Rules) -> Result<(), String> {
        let own = self.game.rules();
        if own == rules { Ok(()) } else { Err(format!("it is a game of `{own}`, not of `{rules}`")) }
    }

    /// The value of a tag, whatever the case of its name.
    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The winner, or `Some(None)` for a draw, by the `Result` tag or the end of the moves. `None` if the game is
    /// unfinished, or if those two contradict each other.
    pub fn result(&self) -> Option<Option<Color>> {
        let tagged = self.tag("Result").map(str::trim).and_then(typography::result).map(|(winner, _)| winner);
        match (tagged, self.marker) {
            (Some(tagged), Some(marked)) if tagged != marked => None,
            _ => tagged.or(self.marker),
        }
    }
}

/// A place in a PGN text, from which another reader can go on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PgnPlace {
    /// The number of the line, from 1; 0 before the first.
    pub line: usize,
    /// How many bytes of that line are still to be read.
    pub unread: usize,
    /// The CRC-32 of the lines up to and including that one.
    pub checksum: u32,
}

/// Reads the games of a PGN file one at a time. Annotations are passed over, and by default variations.
pub struct PgnReader<L> {
    lines: L,
    /// The line that `place` is in.
    line: String,
    place: PgnPlace,
    /// Whether the previous game ended on this line, and left the rest of it to the next.
    has_rest: bool,
    /// Tags that were read before it was clear that the previous game had no moves.
    next_tags: Option<Tags>,
    failed: bool,
    /// The rules of a game that names none.
    rules: Rules,
    keeps_variations: bool,
}

/// A game that is being read.
#[derive(Default)]
struct PartialGame {
    read: PgnGame,
    rules: Rules,
    tags: Tags,
    /// The tags since the last gap. They may turn out to be the next game's.
    latest_tags: Option<Tags>,
    /// Since the last tag, move or line within a comment.
    blank_lines: usize,
    in_moves: bool,
    has_move: bool,
    in_comment: bool,
    variation_depth: usize,
    /// The first reason why the game cannot be read.
    problem: Option<PgnError>,
}

/// Splits off the word of movetext that `text` starts with.
fn first_word(text: &str) -> (&str, &str) {
    let is_end = |c: char| c.is_whitespace() || matches!(c, '{' | '(' | ')' | ';' | '$' | '[');
    let length = text.char_indices().skip(1).find(|&(_, c)| is_end(c)).map_or(text.len(), |(end, _)| end);
    match text.as_bytes()[length..] {
        // A promotion such as `e8(Q)` is no variation.
        [b'(', b'Q' | b'R' | b'B' | b'N', b')', ..] if text[..length].ends_with(['1', '8']) => {
            text.split_at(length + 3)
        }
        _ => text.split_at(length),
    }
}

impl PartialGame {
    fn fail(&mut self, line: usize, problem: impl ToString) {
        self.problem.get_or_insert_with(|| PgnError::Game { line, problem: problem.to_string() });
    }

    /// Whether a line begins the next game although this one has had no result.
    fn is_cut_off_by(&self, text: &str) -> bool {
        if self.in_comment {
            // A comment that lost its brace must not swallow the games after it.
            return text.starts_with("[Event \"") || self.blank_lines > 0 && pgn_tags::unique_bit(text) != 0;
        }
        // Lists of openings have neither tags nor results.
        let after_number = text.trim_start().strip_prefix("1.").map(str::trim_start);
        let is_whites_first_move =
            after_number.is_some_and(|rest| rest.starts_with(|c: char| !matches!(c, '.' | '…' | '-')));
        is_whites_first_move
            && self.has_move
            && (self.read.tags.is_empty() || !self.read.game.moves().is_empty())
            && self.variation_depth == 0
            && self.read.game.start().turn() == Color::White
    }

    /// Reads `text`, which is what `place` has left of its line. If the game ends there, returns the rest.
    fn read_line<'a>(&mut self, mut text: &'a str, place: PgnPlace) -> Option<&'a str> {
        if self.is_cut_off_by(text) {
            return Some(text);
        }
        if text.trim_start().is_empty() {
            self.blank_lines += 1;
            return self.close_tags().then_some(text);
        }
        if self.in_comment {
            self.blank_lines = 0;
        }
        loop {
            if self.in_comment {
                let Some((comment, rest)) = text.split_once('}') else {
                    self.note_comment(text);
                    return None;
                };
                self.note_comment(comment);
                text = rest;
                self.in_comment = false;
            }
            text = text.trim_start();
            let first = *text.as_bytes().first()?;
            if !matches!(first, b'[' | b';') && self.close_tags() {
                return Some(text);
            }
            match first {
                b';' => return None,
                b'[' if self.in_moves || self.variation_depth > 0 => return Some(text),
                b'[' if self.latest_tags.as_ref().is_some_and(|tags| tags.is_repeated_by(text)) => {
                    self.close_tags();
                    return Some(text);
                }
                b'[' => {
                    let start = PgnPlace { unread: text.len(), ..place };
                    let blank_lines = std::mem::take(&mut self.blank_lines);
                    let tags = self.latest_tags.get_or_insert_with(|| Tags::new(start, blank_lines));
                    text = tags.read(text, place.line);
                    continue;
                }
                b'{' => self.in_comment = true,
                b'(' => {
                    self.variation_depth += 1;
                    self.read.tree.as_mut().map(PgnTree::open_variation);
                }
                b')' if self.variation_depth > 0 => {
                    self.variation_depth -= 1;
                    self.read.tree.as_mut().map(PgnTree::close_variation);
                }
                _ => {
                    let (word, rest) = first_word(text);
                    if self.variation_depth == 0 && first != b'$' {
                        self.begin_moves(place.line);
                        if let Some((winner, rest)) = typography::result(text) {
                            self.read.marker = Some(winner);
                            return Some(rest.trim_start_matches(['.', ',', '!']));
                        }
                        if word == "*" {
                            return Some(rest);
                        }
                        self.read_word(&plain(word), place.line);
                    }
                    if let Some(tree) = &mut self.read.tree
                        && word != "*"
                        && typography::result(text).is_none()
                    {
                        tree.read_word(&plain(word), self.read.game.start());
                    }
                    text = rest;
                    continue;
                }
            }
            text = &text[1..];
        }
    }

    fn note_comment(&mut self, text: &str) {
        if let Some(tree) = &mut self.read.tree {
            tree.read_comment(text);
        }
        let plies = self.read.game.moves().len();
        if self.variation_depth == 0 && !self.read.has_null_move {
            self.read.comments.resize(plies, String::new());
            let comment = self.read.comments.last_mut().unwrap_or(&mut self.read.first_comment);
            if comment.len() < MAX_COMMENT_CHARS {
                if !comment.is_empty() {
                    comment.push(' ');
                }
                comment.extend(text.trim().chars().take(MAX_COMMENT_CHARS));
            }
        }
    }

    /// Adds the latest tags to the game's, unless they are the next game's. Returns whether they are.
    fn close_tags(&mut self) -> bool {
        if let Some(latest) = self.latest_tags.take_if(|latest| !self.tags.end_before(latest)) {
            self.tags.append(latest);
        }
        self.latest_tags.is_some()
    }

    fn begin_moves(&mut self, line: usize) {
        if self.in_moves {
            return;
        }
        self.in_moves = true;
        let tags = std::mem::take(&mut self.tags);
        self.read.line = if tags.start.line == 0 { line } else { tags.start.line };
        self.read.tags = tags.pairs;
        self.problem = tags.problem;
        let variant = self.read.tag("Variant").unwrap_or_default().to_owned();
        let name = bare(&variant);
        if !START_VARIANTS.contains(&name.as_str()) {
            match name.strip_suffix("960").unwrap_or(&name).parse() {
                Ok(rules) => self.rules = rules,
                Err(_) => {
                    self.fail(self.read.line, format!("it is a game of {}, whose rules are unknown", excerpt(&variant)))
                }
            }
        }
        match self.read.tag("FEN").filter(|fen| !fen.is_empty()).map(|fen| Position::from_fen(&plain(fen), self.rules))
        {
            Some(Ok(start)) => self.read.game = Game::new(start),
            Some(Err(error)) => self.fail(self.read.line, error),
            None if self.rules.is_chess() => {}
            None => self.read.game = Game::new(self.rules.start()),
        }
    }

    fn read_word(&mut self, word: &str, line: usize) {
        self.read.has_null_move |= is_null_move(word);
        let Some(san) = typography::move_in(word) else { return };
        self.has_move = true;
        self.blank_lines = 0;
        if self.problem.is_some() || self.read.has_null_move {
            return;
        }
        match self.read.game.position().parse_san(san) {
            Ok(_) if self.read.game.moves().len() >= MAX_PLIES => {
                self.fail(line, format!("it has over {MAX_PLIES} plies"))
            }
            Ok(mv) => self.read.game.play(mv),
            Err(error) => self.fail(line, error),
        }
    }

    /// `None` if there was no game, but only comments or nothing.
    fn finish(mut self) -> Option<Result<PgnGame, PgnError>> {
        self.begin_moves(0);
        if self.read.line == 0 {
            return None;
        }
        if self.in_comment || self.variation_depth > 0 {
            self.fail(self.read.line, "a comment or variation in it is never closed");
        }
        Some(self.problem.map_or(Ok(self.read), Err))
    }
}

impl<R: BufRead> PgnReader<io::Lines<R>> {
    /// Reads UTF-8 text.
    pub fn new(text: R) -> Self {
        Self::from_lines(text.lines())
    }
}

impl<L: Iterator<Item = io::Result<String>>> PgnReader<L> {
    /// Reads lines that have been decoded already, and have no endings.
    pub fn from_lines(lines: L) -> Self {
        let place = PgnPlace::default();
        Self {
            lines,
            line: String::new(),
            place,
            has_rest: false,
            next_tags: None,
            failed: false,
            rules: Rules::CHESS,
            keeps_variations: false,
        }
    }

    /// Reads the games whose `Variant` tag names no rules under these, and not as standard chess.
    #[must_use]
    pub fn under(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// Gives each game its [tree](PgnGame::tree).
    #[must_use]
    pub fn with_variations(self) -> Self {
        Self { keeps_variations: true, ..self }
    }

    /// Where the next game begins.
    pub fn place(&self) -> PgnPlace {
        self.next_tags.as_ref().map_or(self.place, |tags| tags.start)
    }

    /// Takes a new reader to `place` without reading any game, or to the end if the text is shorter. Returns whether
    /// the text so far is the one that `place` was taken from.
    pub fn skip_to(&mut self, place: PgnPlace) -> io::Result<bool> {
        while self.place.line < place.line && self.next_line()? {}
        let fits = self.line.len().checked_sub(place.unread).is_some_and(|start| self.line.is_char_boundary(start));
        self.place.unread = if fits { place.unread } else { 0 };
        self.has_rest = place.line > 0;
        Ok(self.place == place)
    }

    /// Moves on to the next line, and returns whether there is one.
    fn next_line(&mut self) -> io::Result<bool> {
        let Some(line) = self.lines.next().transpose()? else { return Ok(false) };
        let mut hasher = crc32fast::Hasher::new_with_initial(self.place.checksum);
        hasher.update(line.as_bytes());
        hasher.update(b"\n");
        self.place = PgnPlace { line: self.place.line + 1, unread: line.len(), checksum: hasher.finalize() };
        self.line = line;
        Ok(true)
    }

    /// Reads to the end of a game, and returns whether any text may follow it.
    fn read_game(&mut self, partial: &mut PartialGame) -> io::Result<bool> {
        while std::mem::take(&mut self.has_rest) || self.next_line()? {
            // The escape character counts only in a line's first column.
            if self.place.unread == self.line.len() && self.line.starts_with('%') && !partial.in_comment {
                self.place.unread = 0;
                continue;
            }
            let unread = &self.line[self.line.len() - self.place.unread..];
            let rest = partial.read_line(unread, self.place);
            self.place.unread = rest.map_or(0, str::len);
            if rest.is_some() {
                self.has_rest = true;
                return Ok(true);
            }
        }
        partial.close_tags();
        Ok(false)
    }
}

impl<L: Iterator<Item = io::Result<String>>> Iterator for PgnReader<L> {
    type Item = Result<PgnGame, PgnError>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.failed {
            let mut partial =
                PartialGame { latest_tags: self.next_tags.take(), rules: self.rules, ..PartialGame::default() };
            partial.read.tree = self.keeps_variations.then(PgnTree::default);
            let has_more = match self.read_game(&mut partial) {
                Ok(has_more) => has_more,
                Err(error) => {
                    self.failed = true;
                    return Some(Err(PgnError::Io(error)));
                }
            };
            self.next_tags = partial.latest_tags.take();
            match partial.finish() {
                None if has_more => {}
                game => return game,
            }
        }
        None
    }
}
