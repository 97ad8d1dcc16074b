//! An outside engine's lines, read as the UCI text allows: with any white space between words, unknown words before a
//! command, and the parts of `info` in any order.

use super::Score;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a line says.
#[derive(Debug, PartialEq, Eq)]
pub enum Message {
    UciOk,
    ReadyOk,
    /// The move as it was written, which may be nothing.
    BestMove(String),
    /// An option's name, with single spaces between its words.
    Option(String),
    Info(Info),
    Other,
}

/// What an `info` line says of the best line.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Info {
    pub depth: Option<u32>,
    /// An exact score. A lower or upper bound is none.
    pub score: Option<Score>,
}

/// An option whose default is a number.
#[derive(Clone, Debug, PartialEq)]
pub struct NumericOption {
    pub name: String,
    pub default: f64,
    pub min: f64,
    pub max: f64,
    /// Whether it is a `spin`.
    pub is_whole: bool,
}

impl NumericOption {
    /// From the line that declares the option `name`.
    pub fn read(name: &str, line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let after = |keyword| words.windows(2).rev().find(|pair| pair[0] == keyword).map(|pair| pair[1]);
        let number = |keyword| after(keyword)?.parse().ok().filter(|number: &f64| number.is_finite());
        Some(Self {
            name: name.to_owned(),
            default: number("default")?,
            min: number("min").unwrap_or(f64::MIN),
            max: number("max").unwrap_or(f64::MAX),
            is_whole: after("type") == Some("spin"),
        })
    }
}

impl Message {
    pub fn read(line: &str) -> Self {
        let words: Vec<&str> = line.trim_start_matches(BYTE_ORDER_MARK).split_whitespace().collect();
        for (skipped, word) in words.iter().enumerate() {
            let rest = &words[skipped + 1..];
            let next = rest.first().copied().unwrap_or_default();
            // After unknown words an answer must be well formed, or a banner that mentions one would be taken for it.
            return match *word {
                "uciok" if skipped == 0 || rest.is_empty() => Self::UciOk,
                "readyok" if skipped == 0 || rest.is_empty() => Self::ReadyOk,
                "bestmove" if skipped == 0 || is_move(next) => Self::BestMove(next.to_owned()),
                "option" => option_name(rest).map_or(Self::Other, Self::Option),
                "info" => Self::Info(Info::read(rest)),
                "id" | "copyprotection" | "registration" => Self::Other,
                _ => continue,
            };
        }
        Self::Other
    }
}

fn is_move(word: &str) -> bool {
    matches!(word.as_bytes(), [b'a'..=b'h', b'1'..=b'8', b'a'..=b'h', b'1'..=b'8', promotion @ ..] if promotion.len() <= 1)
}

fn option_name(words: &[&str]) -> Option<String> {
    let start = words.iter().position(|&word| word == "name")?;
    // Before the type, a word such as `max` is part of the name.
    let ends: &[&str] = if words[..start].contains(&"type") { &["default", "min", "max", "var"] } else { &["type"] };
    let name: Vec<&str> = words[start + 1..].iter().copied().take_while(|word| !ends.contains(word)).collect();
    (!name.is_empty()).then(|| name.join(" "))
}

impl Info {
    fn read(words: &[&str]) -> Self {
        // `string` takes the rest of the line. The moves after `pv` need no such care, as none looks like a keyword.
        let words = words.split(|&word| word == "string").next().unwrap_or_default();
        let number = |keyword: &str| {
            let text = words.windows(2).find(|pair| pair[0] == keyword)?[1];
            text.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number.round() as i32)
        };
        if number("multipv").is_some_and(|rank| rank > 1) {
            return Self::default();
        }
        let is_bound = words.contains(&"lowerbound") || words.contains(&"upperbound");
        let score = number("mate").map(Score::Mate).or(number("cp").map(Score::Centipawns));
        Self { depth: number("depth").and_then(|depth| depth.try_into().ok()), score: score.filter(|_| !is_bound) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_found_among_white_space_and_unknown_words_but_not_in_prose() {
        for (line, expected) in [
            ("\u{feff}uciok", Message::UciOk),
            (" \treadyok\t", Message::ReadyOk),
            ("joho readyok", Message::ReadyOk),
            ("bestmove\t\te2e4  ponder e7e5", Message::BestMove("e2e4".to_owned())),
            ("joho bestmove e7e8q", Message::BestMove("e7e8q".to_owned())),
            ("bestmove", Message::BestMove(String::new())),
            ("the bestmove comes soon", Message::Other),
            ("wait for uciok before you go on", Message::Other),
            ("id name uciok", Message::Other),
            ("info string bestmove e2e4", Message::Info(Info::default())),
        ] {
            assert_eq!(Message::read(line), expected, "{line}");
        }
    }

    #[test]
    fn an_option_has_the_words_of_its_name() {
        for (line, name) in [
            ("option name Hash\ttype spin default 16 min 1 max 64", "Hash"),
            ("option  name\tMove \t Overhead  type  spin", "Move Overhead"),
            ("option name Book max depth type spin", "Book max depth"),
            ("option type check name OwnBook default true", "OwnBook"),
        ] {
            assert_eq!(Message::read(line), Message::Option(name.to_owned()), "{line}");
        }
        assert_eq!(Message::read("option name type spin"), Message::Other);
    }

    #[test]
    fn info_gives_exact_scores_of_the_best_line_in_any_order() {
        let cp = |centipawns| Some(Score::Centipawns(centipawns));
        for (line, depth, score) in [
            ("info depth 9 pv e2e4 e7e5 score cp 5", Some(9), cp(5)),
            ("info pv e2e4 score\tmate -3 seldepth 20 depth 7 multipv 1", Some(7), Some(Score::Mate(-3))),
            ("info depth 10 score cp 0 lowerbound pv e2e4", Some(10), None),
            ("info score upperbound mate 4", None, None),
            ("info depth 9 score cp 5 pv e2e4 multipv 2", None, None),
            ("info score cp +12 string lowerbound depth 3", None, cp(12)),
            ("info string score cp 900", None, None),
            ("info depth -1 score cp 99999999999", None, cp(i32::MAX)),
            ("info score cp nan depth", None, None),
        ] {
            assert_eq!(Message::read(line), Message::Info(Info { depth, score }), "{line}");
        }
    }
}
