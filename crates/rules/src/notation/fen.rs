//! Reading and writing FEN, X-FEN and Shredder FEN, with the counts of checks where the rules have them.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::setup::{Setup, wings};
use crate::square::STANDARD_KING_FILE;
use crate::text::excerpt;
use crate::{Bitboard, Color, Piece, Position, PositionError, Role, Rules, Square};

/// The longest FEN has about 100 characters.
const MAX_FEN_BYTES: usize = 1024;

/// The value that was read from a field, or else the error that names the field.
fn field<T>(value: Option<T>, field: &'static str, found: &str, expected: &'static str) -> Result<T, PositionError> {
    value.ok_or_else(|| PositionError(format!("the FEN's {field} is `{}`, and should be {expected}", excerpt(found))))
}

fn color_of(letter: char) -> Color {
    if letter.is_ascii_uppercase() { Color::White } else { Color::Black }
}

fn read_pieces(text: &str) -> Option<[Option<Piece>; 64]> {
    let mut pieces = [None; 64];
    let mut rows = text.split('/');
    for rank in (0..8).rev() {
        let mut file = 0;
        for letter in rows.next()?.chars() {
            match letter {
                _ if file >= 8 => return None,
                '1'..='8' => file += letter as u8 - b'0',
                _ => {
                    let piece = Piece { color: color_of(letter), role: Role::from_letter(letter)? };
                    pieces[Square::at(file, rank).index()] = Some(piece);
                    file += 1;
                }
            }
        }
        if file != 8 {
            return None;
        }
    }
    rows.next().is_none().then_some(pieces)
}

/// The squares that a castling field points at. `K` and `Q` claim a whole wing, whose outermost rook gets the right;
/// in standard chess, only its corner, and only with the king at home.
fn read_castling(text: &str, pieces: &[Option<Piece>; 64], is_standard: bool) -> Option<Bitboard> {
    let mut claimed = Bitboard::EMPTY;
    for letter in text.chars().filter(|&letter| letter != '-') {
        let color = color_of(letter);
        let king = pieces.iter().position(|&piece| piece == Some(Piece { color, role: Role::King }));
        let home = |file| Square::at(file, color.back_rank());
        let [a_side, h_side] = match king.map(|king| Square::new(king as u8)) {
            Some(king) if !is_standard => wings(color, king),
            Some(king) if king == home(STANDARD_KING_FILE) => [home(0).into(), home(7).into()],
            _ => [Bitboard::EMPTY; 2],
        };
        claimed |= match letter.to_ascii_lowercase() {
            'k' => h_side,
            'q' => a_side,
            file @ 'a'..='h' => home(file as u8 - b'a').into(),
            _ => return None,
        };
    }
    Some(claimed)
}

/// The square that a pawn has passed. For some pawns Fairy-Stockfish names the pawn's own square too.
fn read_passed(text: &str, pieces: &[Option<Piece>; 64]) -> Option<Option<Square>> {
    match text.split_at_checked(2) {
        _ if text == "-" => Some(None),
        Some((only, "")) => Square::parse(only).map(Some),
        Some((first, second)) => {
            let squares = [Square::parse(first)?, Square::parse(second)?];
            Some(squares.into_iter().find(|square| pieces[square.index()].is_none()))
        }
        None => None,
    }
}

/// Whether a word of a FEN is its count of checks.
pub(super) fn is_check_count(word: &str) -> bool {
    word.rsplit_once('+').is_some_and(|(white, _)| !white.is_empty())
}

/// The checks given: from those that are left, as in `3+3`, or as Lichess writes them, `+0+0`.
fn read_checks(text: &str, to_win: u8) -> Option<[u8; 2]> {
    let (white, black) = text.strip_prefix('+').unwrap_or(text).split_once('+')?;
    let counts: [u8; 2] = [white.parse().ok()?, black.parse().ok()?];
    if text.starts_with('+') {
        Some(counts)
    } else {
        Some([to_win.checked_sub(counts[0])?, to_win.checked_sub(counts[1])?])
    }
}

impl FromStr for Position {
    type Err = PositionError;

    /// Reads a position of standard chess, as [`Position::from_fen`] does.
    fn from_str(text: &str) -> Result<Self, PositionError> {
        Self::from_fen(text, Rules::CHESS)
    }
}

impl Position {
    /// Reads a FEN, an X-FEN or a Shredder FEN, with or without its counters.
    pub fn from_fen(text: &str, rules: Rules) -> Result<Self, PositionError> {
        Self::read_fen(text, rules, false)
    }

    /// Reads a FEN that is not of Chess960, where `KQkq` give no castling to a king or rook that has left its square.
    pub fn from_standard_fen(text: &str, rules: Rules) -> Result<Self, PositionError> {
        Self::read_fen(text, rules, true)
    }

    /// Reads a FEN whose rules are not known yet. It keeps all that any would use, for [`under`](Self::under).
    pub fn from_open_fen(text: &str) -> Result<Self, PositionError> {
        Self::from_fen(text, Rules::WIDEST[usize::from(text.split_whitespace().skip(4).any(is_check_count))])
    }

    fn read_fen(text: &str, rules: Rules, is_standard: bool) -> Result<Self, PositionError> {
        if text.len() > MAX_FEN_BYTES {
            return Err(PositionError(format!("it is longer than {MAX_FEN_BYTES} bytes, and so no FEN")));
        }
        let mut fields: Vec<&str> = text.split_whitespace().collect();
        let check_count =
            (4..fields.len()).find(|&index| is_check_count(fields[index])).map(|index| fields.remove(index));
        let checks_given = match (check_count, rules.checks_to_win()) {
            (None, _) => [0; 2],
            (Some(text), Some(to_win)) => field(read_checks(text, to_win), "count of checks", text, "`3+3` or `+0+0`")?,
            (Some(_), None) => return Err(PositionError(format!("the FEN counts checks, which `{rules}` does not"))),
        };
        let count = fields.len();
        if !(4..=6).contains(&count) {
            let wanted = "a FEN has 4 to 6 fields (pieces, turn, castling, en passant, two counters)";
            return Err(PositionError(format!("{wanted}, and this has {count}")));
        }
        let mut fields = fields.into_iter();
        let [board, turn, castling, passed, clock, number] =
            ["", "", "", "", "0", "1"].map(|absent| fields.next().unwrap_or(absent));
        let pieces = field(read_pieces(board), "board", board, "8 ranks of 8 squares, parted by `/`")?;
        let mover = match turn {
            "w" => Some(Color::White),
            "b" => Some(Color::Black),
            _ => None,
        };
        let en_passant = read_passed(passed, &pieces);
        let rooks = read_castling(castling, &pieces, is_standard);
        let setup = Setup {
            pieces,
            turn: field(mover, "turn", turn, "`w` or `b`")?,
            castling_rooks: field(rooks, "castling field", castling, "`KQkq`, files or `-`")?,
            en_passant: field(en_passant, "en-passant field", passed, "a square or `-`")?,
            halfmove_clock: field(clock.parse().ok(), "half-move clock", clock, "a number from 0 to 65535")?,
            fullmove_number: field(number.parse().ok(), "move number", number, "a whole number")?,
            checks_given,
            rules,
        };
        setup.validate().map_err(|cause| PositionError(format!("the position cannot be played: {cause}")))
    }

    /// The Shredder FEN, which names every castling rook by its file.
    pub fn shredder_fen(&self) -> String {
        self.fen(true)
    }

    fn fen(&self, rooks_by_file: bool) -> String {
        let mut text = String::new();
        self.write_board(&mut text);
        text += if self.turn == Color::White { "w " } else { "b " };
        self.write_castling(rooks_by_file, &mut text);
        let passed = self.en_passant.map_or("-".to_owned(), |square| square.to_string());
        let checks_left = |to_win: u8| format!(" {}+{}", to_win - self.checks_given[0], to_win - self.checks_given[1]);
        let checks = self.rules.checks_to_win().map(checks_left).unwrap_or_default();
        write!(text, " {passed}{checks} {} {}", self.halfmove_clock, self.fullmove_number)
            .expect("a string takes any text");
        text
    }

    fn write_board(&self, text: &mut String) {
        for rank in (0..8).rev() {
            for piece in Bitboard::rank(rank).into_iter().map(|square| self.piece_at(square)) {
                match (piece, text.bytes().last()) {
                    (Some(piece), _) => text.push(piece.letter()),
                    (None, Some(gap @ b'1'..=b'7')) => {
                        text.pop();
                        text.push(char::from(gap + 1));
                    }
                    (None, _) => text.push('1'),
                }
            }
            text.push(if rank == 0 { ' ' } else { '/' });
        }
    }

    fn write_castling(&self, rooks_by_file: bool, text: &mut String) {
        for color in Color::ALL {
            let [a_side, h_side] = wings(color, self.king(color));
            let rooks = self.pieces(color, Role::Rook);
            let kingside = (h_side, (rooks & h_side).last(), 'k');
            let queenside = (a_side, (rooks & a_side).first(), 'q');
            for (wing, outermost, name) in [kingside, queenside] {
                for rook in self.castling_rooks & wing {
                    let letter = if rooks_by_file || outermost != Some(rook) { rook.file_letter() } else { name };
                    text.push(if color == Color::White { letter.to_ascii_uppercase() } else { letter });
                }
            }
        }
        if self.castling_rooks.is_empty() {
            text.push('-');
        }
    }
}

impl fmt::Display for Position {
    /// Writes the X-FEN, which for standard chess is the plain FEN.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fen(false))
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
