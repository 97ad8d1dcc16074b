//! Extended Position Description, the format of test suites.

use std::str::FromStr;

use super::fen::is_check_count;
use super::typography::{move_in, plain};
use crate::{Move, MoveError, Position, PositionError, Rules};

const MAX_EPD_BYTES: usize = 1 << 16;

/// A line of an EPD file: a position with four or six fields, and operations such as `bm Qg6; id "WAC.001";`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epd {
    /// The position.
    pub position: Position,
    /// Each operation's code and its operands, without the quotation marks and with `\"` and `\\` unescaped.
    pub operations: Vec<(String, String)>,
}

impl Epd {
    /// The operands of the first operation with this code.
    pub fn get(&self, code: &str) -> Option<&str> {
        self.operations.iter().find(|(name, _)| name == code).map(|(_, operands)| operands.as_str())
    }

    /// The moves that an operation such as `bm` lists; none if it is absent.
    pub fn moves(&self, code: &str) -> Result<Vec<Move>, MoveError> {
        let operands = plain(self.get(code).unwrap_or_default());
        let words = operands.split(|c: char| c.is_whitespace() || c == ',');
        words.filter_map(move_in).map(|san| self.position.parse_san(san)).collect()
    }
}

/// Splits off the first word, which ends at white space, a semicolon or a quotation mark.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || matches!(c, ';' | '"')).unwrap_or(text.len()))
}

/// The operations in the text after a position. `None` if a quotation mark is left open.
fn operations(text: &str, has_escapes: bool) -> Option<Vec<(String, String)>> {
    let mut operations = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (code, after_code) = first_word(rest);
        let mut characters = after_code.trim_start().chars();
        let mut operands = String::new();
        let mut is_quoted = false;
        // White space at the end counts only within quotation marks.
        let mut length = 0;
        while let Some(character) = characters.next().filter(|&c| c != ';' || is_quoted) {
            let escapes = has_escapes && is_quoted && characters.as_str().starts_with(['"', '\\']);
            match character {
                '\\' if escapes => operands.extend(characters.next()),
                '"' => is_quoted = !is_quoted,
                _ => operands.push(character),
            }
            if is_quoted || !character.is_whitespace() {
                length = operands.len();
            }
        }
        if is_quoted {
            return None;
        }
        operands.truncate(length);
        if !code.is_empty() {
            operations.push((code.to_owned(), operands));
        }
        rest = characters.as_str();
    }
    Some(operations)
}

impl FromStr for Epd {
    type Err = PositionError;

    fn from_str(line: &str) -> Result<Self, PositionError> {
        Self::read(line, Rules::CHESS)
    }
}

impl Epd {
    /// Reads a line as a position under these rules.
    pub fn read(line: &str, rules: Rules) -> Result<Self, PositionError> {
        if line.len() > MAX_EPD_BYTES {
            return Err(PositionError(format!("the record is longer than {MAX_EPD_BYTES} bytes")));
        }
        let mut fen = Vec::new();
        let mut rest = line;
        // A FEN's four fields, and its counters if they are there.
        let is_number = |word: &str| word.parse::<i64>().is_ok();
        let is_count = |word: &str| is_check_count(word) && !word.contains(char::is_alphabetic);
        let lacks_number = |fen: &[&str]| fen[4..].iter().filter(|word| is_number(word)).count() < 2;
        while let (word, tail) = first_word(rest)
            && (fen.len() < 4 || is_number(word) && lacks_number(&fen) || is_count(word))
        {
            fen.push(word);
            rest = tail;
        }
        let mut position = Position::from_fen(&plain(&fen.join(" ")), rules)?;

        // A second try without escapes, as a backslash before the last quotation mark may end a Windows path.
        let operations = operations(rest, true).or_else(|| operations(rest, false));
        let operations = operations.ok_or_else(|| PositionError("a quotation mark is never closed".to_owned()))?;
        position.hash ^= position.counters_hash();
        for (code, operands) in &operations {
            match code.as_str() {
                "hmvc" => position.halfmove_clock = operands.parse().unwrap_or(position.halfmove_clock),
                "fmvn" => position.fullmove_number = operands.parse().unwrap_or(position.fullmove_number).max(1),
                _ => {}
            }
        }
        position.hash ^= position.counters_hash();
        Ok(Self { position, operations })
    }
}
