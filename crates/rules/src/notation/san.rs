//! Standard algebraic notation.

use super::typography::{is_sign, plain};
use crate::text::excerpt;
use crate::{Bitboard, Color, Move, MoveError, Position, Role, Square};

/// What a move's text says about it.
enum Description {
    Castle { h_side: bool },
    Piece { role: Role, origins: Bitboard, to: Square, promotion: Option<Role> },
}

/// A move without what may follow it: check signs, evaluations, `e.p.`, and the `N` of a novelty.
fn without_annotations(text: &str) -> &str {
    let text = text.trim_end_matches(is_sign);
    let without = |suffix: &str| {
        let (rest, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
        end.eq_ignore_ascii_case(suffix).then_some(rest)
    };
    let rest = match text.as_bytes() {
        [.., b'1'..=b'8'] => None,
        // After a pawn's move to the last rank, an `N` is a knight.
        [b'a'..=b'h' | b'P', .., b'1' | b'8' | b'=' | b'/' | b'(', b'N'] => None,
        [.., b'N'] => without("N"),
        _ => ["e.p", "e. p", "ep", "en passant"].into_iter().find_map(without),
    };
    rest.map_or(text, |rest| rest.trim_end_matches(is_sign))
}

impl Description {
    fn read(text: &str) -> Option<Self> {
        match text.as_bytes() {
            b"O-O" | b"0-0" | b"o-o" => Some(Self::Castle { h_side: true }),
            b"O-O-O" | b"0-0-0" | b"o-o-o" => Some(Self::Castle { h_side: false }),
            [letter @ (b'P' | b'N' | b'B' | b'R' | b'Q' | b'K'), rest @ ..] => {
                Self::read_squares(Some(Role::from_letter(char::from(*letter))?), rest)
            }
            rest => Self::read_squares(None, rest),
        }
    }

    fn read_squares(named: Option<Role>, text: &[u8]) -> Option<Self> {
        let (text, promotion) = match text {
            [rest @ .., b'=' | b'/' | b'(', letter] | [rest @ .., letter @ b'A'..=b'z'] => {
                (rest, Some(Role::from_letter(char::from(*letter))?))
            }
            _ => (text, None),
        };
        let [hints @ .., file @ b'a'..=b'h', rank @ b'1'..=b'8'] = text else { return None };
        let to = Square::at(file - b'a', rank - b'1');
        // What stands before the destination narrows down the origin.
        let mut files = None;
        let mut ranks = None;
        for &hint in hints {
            match hint {
                b'a'..=b'h' if files.is_none() => files = Some(Bitboard::file(hint - b'a')),
                b'1'..=b'8' if ranks.is_none() => ranks = Some(Bitboard::rank(hint - b'1')),
                b'x' | b'-' | b':' => {}
                _ => return None,
            }
        }
        // A pawn that leaves its file names that, unless it has a letter like any piece.
        let role = named.unwrap_or(Role::Pawn);
        let any_file = if named.is_none() { Bitboard::file(to.file()) } else { Bitboard::FULL };
        let origins = files.unwrap_or(any_file) & ranks.unwrap_or(Bitboard::FULL);
        Some(Self::Piece { role, origins, to, promotion })
    }

    #[inline]
    fn fits(&self, position: &Position, mv: Move) -> bool {
        match *self {
            Self::Castle { h_side } => mv.is_castle() && (mv.to() > mv.from()) == h_side,
            Self::Piece { role, origins, to, promotion } => {
                mv.to() == to
                    && !mv.is_castle()
                    && (origins & position.by_role(role)).contains(mv.from())
                    && mv.promotion() == promotion
            }
        }
    }
}

impl Position {
    /// A legal move in standard algebraic notation, with its check or mate sign. Any other win by a move is signed as
    /// a mate, as on Lichess. A pawn that may step back or sideways is written as a piece, as Fairy-Stockfish does.
    pub fn san(&self, mv: Move) -> String {
        let mut text = String::new();
        let role = self.role_at(mv.from()).unwrap_or(Role::Pawn);
        let captures = self.captured(mv).is_some();
        if mv.is_castle() {
            text += if mv.to() > mv.from() { "O-O" } else { "O-O-O" };
        } else {
            if role != Role::Pawn || self.rules.pawns_step_back() || self.rules.pawns_step_sideways() {
                text.push(role.letter());
                self.disambiguate(mv, role, &mut text);
            } else if captures {
                text.push(mv.from().file_letter());
            }
            if captures {
                text.push('x');
            }
            text.extend([mv.to().file_letter(), mv.to().rank_digit()]);
            if let Some(promotion) = mv.promotion() {
                text.extend(['=', promotion.letter()]);
            }
        }
        let next = self.after(mv);
        if next.is_checkmate() || next.goal_outcome().is_some_and(|outcome| outcome.winner.is_some()) {
            text.push('#');
        } else if next.is_check() {
            text.push('+');
        }
        text
    }

    /// A sequence of legal moves in standard algebraic notation, with their numbers: `3... a6 4. Ba4`.
    pub fn numbered_san(&self, moves: &[Move]) -> String {
        let mut position = *self;
        let mut words = Vec::new();
        for &mv in moves {
            match position.turn() {
                Color::White => words.push(format!("{}.", position.fullmove_number())),
                Color::Black if words.is_empty() => words.push(format!("{}...", position.fullmove_number())),
                Color::Black => {}
            }
            words.push(position.san(mv));
            position.play(mv);
        }
        words.join(" ")
    }

    fn disambiguate(&self, mv: Move, role: Role, text: &mut String) {
        let from = mv.from();
        let mut rivals = Bitboard::EMPTY;
        self.for_each_move(|other| {
            if other.to() == mv.to() && other.from() != from && self.role_at(other.from()) == Some(role) {
                rivals |= other.from();
            }
        });
        let file_shared = (rivals & Bitboard::file(from.file())).any();
        let rank_shared = (rivals & Bitboard::rank(from.rank())).any();
        if rivals.any() && (!file_shared || rank_shared) {
            text.push(from.file_letter());
        }
        if file_shared {
            text.push(from.rank_digit());
        }
    }

    /// The legal move that `text` names in standard algebraic notation. The usual liberties are understood: `0-0`,
    /// `e8Q`, `Ng1-f3`, `♘f3`, `e.p.`, wrong or missing check signs, `!?`, `±`, and UCI moves.
    pub fn parse_san(&self, text: &str) -> Result<Move, MoveError> {
        let ascii = plain(text);
        let bare = without_annotations(&ascii);
        let description = Description::read(bare).ok_or_else(|| MoveError::unreadable(text))?;
        let mut found = Move::default();
        let mut matches = 0;
        self.for_each_move(|mv| {
            if description.fits(self, mv) {
                found = mv;
                matches += 1;
            }
        });
        match matches {
            1 => Ok(found),
            0 => self.parse_uci(bare).map_err(|_| MoveError::illegal(text, self)),
            _ => Err(MoveError::Ambiguous { text: excerpt(text), fen: self.to_string() }),
        }
    }
}
