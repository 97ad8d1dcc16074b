//! Moves in UCI notation.

use std::fmt;

use crate::square::STANDARD_KING_FILE;
use crate::{Move, MoveError, Position, Role, Square};

/// How castling is written in UCI notation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CastlingStyle {
    /// The king's own move, `e1g1`, where the king and rook stand as in standard chess.
    #[default]
    Standard,
    /// The king takes its rook: `e1h1`.
    Chess960,
}

impl Move {
    /// The move in UCI notation, such as `e7e8q`. A king's capture of its own castling rook ends in `k`.
    pub fn uci(self, style: CastlingStyle) -> String {
        let mut text = format!("{}{}", self.from(), self.written_target(style));
        if let Some(role) = self.written_role() {
            text.push(role.letter().to_ascii_lowercase());
        }
        text
    }

    /// The piece whose letter ends the move in UCI notation.
    pub fn written_role(self) -> Option<Role> {
        if self.is_castling_rook_capture() { Some(Role::King) } else { self.promotion() }
    }

    fn written_target(self, style: CastlingStyle) -> Square {
        let is_standard_castling =
            self.is_castle() && self.from().file() == STANDARD_KING_FILE && matches!(self.to().file(), 0 | 7);
        if is_standard_castling && style == CastlingStyle::Standard {
            let (king_to, _) = self.castling_targets();
            return king_to;
        }
        self.to()
    }
}

impl fmt::Debug for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.uci(CastlingStyle::Chess960))
    }
}

impl Position {
    /// The legal move that a UCI move names, with castling in either style.
    pub fn parse_uci(&self, text: &str) -> Result<Move, MoveError> {
        let read = || {
            let promotion = match text.get(4..)?.as_bytes() {
                [] => None,
                &[letter] => Some(Role::from_letter(letter.into())?),
                _ => return None,
            };
            Some((Square::parse(text.get(..2)?)?, Square::parse(text.get(2..4)?)?, promotion))
        };
        let (from, to, promotion) = read().ok_or_else(|| MoveError::unreadable(text))?;
        let mut moves = self.legal_moves();
        moves.retain(|mv| mv.from() == from && (mv.to() == to || mv.written_target(CastlingStyle::Standard) == to));
        // Where castling is not legal, the rook's capture needs no letter.
        let exact = moves.iter().find(|mv| mv.written_role() == promotion);
        let found = exact.or_else(|| moves.iter().find(|mv| mv.promotion() == promotion));
        found.copied().ok_or_else(|| MoveError::illegal(text, self))
    }
}
