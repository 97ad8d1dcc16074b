use std::str::FromStr;

use crate::{FenError, Move, MoveError, Position};

const MAX_EPD_BYTES: usize = 1 << 16;

/// Why a line is not an EPD record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum EpdError {
    #[error(transparent)]
    Fen(#[from] FenError),
    #[error("a quotation mark is never closed")]
    OpenQuote,
    #[error("the record is longer than {MAX_EPD_BYTES} bytes")]
    TooLong,
}

/// A line of an EPD file: a position with four or six fields, and operations such as `bm Qg6; id "WAC.001";`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epd {
    /// The position.
    pub position: Position,
    /// Each operation's code and its operands, without the quotation marks.
    pub operations: Vec<(String, String)>,
}

impl Epd {
    /// The operands of the first operation with this code.
    pub fn get(&self, code: &str) -> Option<&str> {
        self.operations.iter().find(|(name, _)| name == code).map(|(_, operands)| operands.as_str())
    }

    /// The moves that an operation such as `bm` lists; none if it is absent.
    pub fn moves(&self, code: &str) -> Result<Vec<Move>, MoveError> {
        let words = self.get(code).unwrap_or_default().split([' ', '\t', ',']);
        // Some files set check signs apart from their moves.
        let words = words.filter(|word| word.contains(char::is_alphanumeric));
        words.map(|word| self.position.parse_san(word)).collect()
    }
}

/// Splits off the first word, which ends at white space or a semicolon.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || c == ';').unwrap_or(text.len()))
}

impl FromStr for Epd {
    type Err = EpdError;

    fn from_str(line: &str) -> Result<Self, EpdError> {
        if line.len() > MAX_EPD_BYTES {
            return Err(EpdError::TooLong);
        }
        let (mut fen, mut rest) = (Vec::new(), line);
        while let (word, tail) = first_word(rest)
            && (fen.len() < 4 || fen.len() < 6 && word.parse::<i64>().is_ok())
        {
            fen.push(word);
            rest = tail;
        }
        let mut position: Position = fen.join(" ").parse()?;

        let mut quoted = false;
        let parts = rest.split(|c| {
            quoted ^= c == '"';
            c == ';' && !quoted
        });
        let operations = parts.map(first_word).filter(|(code, _)| !code.is_empty());
        let operations = operations.map(|(code, operands)| (code.to_owned(), operands.trim().replace('"', "")));
        let operations: Vec<_> = operations.collect();
        if quoted {
            return Err(EpdError::OpenQuote);
        }
        for (code, operands) in &operations {
            match code.as_str() {
                "hmvc" => position.halfmove_clock = operands.parse().unwrap_or(position.halfmove_clock),
                "fmvn" => position.fullmove_number = operands.parse().unwrap_or(position.fullmove_number).max(1),
                _ => {}
            }
        }
        Ok(Self { position, operations })
    }
}
