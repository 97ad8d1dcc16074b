//! Writing games in PGN's export format.

use std::fmt;

use crate::{Color, Game};

const LINE_WIDTH: usize = 79;
/// The Seven Tag Roster without `Result`, each with its value for "unknown".
const ROSTER: [(&str, &str); 6] =
    [("Event", "?"), ("Site", "?"), ("Date", "????.??.??"), ("Round", "?"), ("White", "?"), ("Black", "?")];

/// A game in PGN's export format, written by `Display`. Whatever text goes into a tag or comment stays inside it.
///
/// ```
/// use lojfer_rules::{Game, PgnWriter};
///
/// let mut game = Game::default();
/// game.play(game.position().parse_san("e4")?);
/// let pgn = PgnWriter::new(&game).tag("White", "Lojfer").winner(None).to_string();
/// assert!(pgn.ends_with("\n\n1. e4 1/2-1/2\n\n"));
/// # Ok::<(), lojfer_rules::MoveError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PgnWriter<'a> {
    game: &'a Game,
    tags: Vec<(&'a str, String)>,
    comments: Vec<String>,
    result: &'static str,
}

impl<'a> PgnWriter<'a> {
    /// An unfinished game with the standard tags unknown.
    pub fn new(game: &'a Game) -> Self {
        let tags = ROSTER.map(|(name, unknown)| (name, unknown.to_owned())).to_vec();
        let mut writer = Self { game, tags, comments: Vec::new(), result: "*" }.tag("Result", "*");
        let rules = game.rules();
        if !rules.is_chess() {
            writer = writer.tag("Variant", rules.title());
        } else if game.start().needs_chess960() {
            writer = writer.tag("Variant", "Chess960");
        }
        if *game.start() != rules.start() {
            writer = writer.tag("SetUp", "1").tag("FEN", game.start());
        }
        writer
    }

    /// Sets or replaces a tag.
    pub fn tag(mut self, name: &'a str, value: impl fmt::Display) -> Self {
        let value = value.to_string().replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\"");
        match self.tags.iter_mut().find(|(own, _)| *own == name) {
            Some((_, old)) => *old = value,
            None => self.tags.push((name, value)),
        }
        self
    }

    /// Marks the game as finished; `None` is a draw.
    pub fn winner(mut self, winner: Option<Color>) -> Self {
        let result = match winner {
            Some(Color::White) => "1-0",
            Some(Color::Black) => "0-1",
            None => "1/2-1/2",
        };
        self.result = result;
        self.tag("Result", result)
    }

    /// Sets the comment after each move. An empty one is left out, and one more than there are moves ends the game.
    pub fn comments(mut self, comments: impl IntoIterator<Item = String>) -> Self {
        self.comments = comments.into_iter().collect();
        self
    }

    fn comment(&self, ply: usize) -> Option<String> {
        let text = self.comments.get(ply).filter(|text| !text.is_empty())?;
        Some(format!("{{{}}}", text.replace('{', "(").replace('}', ")").replace(char::is_control, " ")))
    }
}

impl fmt::Display for PgnWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.tags {
            writeln!(f, "[{name} \"{value}\"]")?;
        }
        // A comment is never broken across lines, where its next word could pass for a tag or an escape.
        let mut items = Vec::new();
        let mut needs_move_number = true;
        for (ply, (position, &mv)) in self.game.positions().iter().zip(self.game.moves()).enumerate() {
            let number = position.fullmove_number();
            let san = position.san(mv);
            items.push(match position.turn() {
                Color::White => format!("{number}. {san}"),
                Color::Black if needs_move_number => format!("{number}... {san}"),
                Color::Black => san,
            });
            let comment = self.comment(ply);
            needs_move_number = comment.is_some();
            items.extend(comment);
        }
        items.extend(self.comment(self.game.moves().len()));
        items.push(self.result.to_owned());
        // Starting with a full line puts a blank one after the tags.
        let mut width = LINE_WIDTH;
        for item in items {
            let fits = width + 1 + item.len() <= LINE_WIDTH;
            width = if fits { width + 1 + item.len() } else { item.len() };
            write!(f, "{}{item}", if fits { ' ' } else { '\n' })?;
        }
        f.write_str("\n\n")
    }
}
