//! Positions as the binary formats store them, and checking that they are legal.

use lojfer_rules::{Bitboard, Color, Piece, Position, Role, Square};

/// The most pieces that a packed board of bulletformat or viriformat holds.
pub(super) const MAX_PIECES: usize = 32;

pub(super) fn check_piece_count(occupied: Bitboard) -> Result<(), String> {
    if occupied.len() > MAX_PIECES {
        return Err(format!("it has more than {MAX_PIECES} pieces"));
    }
    Ok(())
}

/// A packed board's piece: three bits for the role, and above them one for the colour.
pub(super) fn piece_of(code: u8) -> Result<Piece, String> {
    let role = *Role::ALL.get(usize::from(code & 7)).ok_or("it has an unknown kind of piece")?;
    Ok(Piece { color: Color::ALL[usize::from(code >> 3)], role })
}

/// A position that may not be legal.
pub(super) struct Unchecked {
    pub pieces: Vec<(Square, Piece)>,
    pub turn: Color,
    pub castling_rooks: Bitboard,
    pub en_passant: Option<Square>,
    pub halfmove_clock: u8,
    pub fullmove_number: u16,
}

impl Unchecked {
    pub fn new(pieces: Vec<(Square, Piece)>, turn: Color) -> Self {
        Self { pieces, turn, castling_rooks: Bitboard::EMPTY, en_passant: None, halfmove_clock: 0, fullmove_number: 1 }
    }

    /// Goes through a FEN, because the FEN parser refuses all that cannot be played.
    pub fn check(&self) -> Result<Position, String> {
        let placement = self.placement();
        let turn = if self.turn == Color::White { 'w' } else { 'b' };
        let castling = self.castling();
        let en_passant = self.en_passant.map_or("-".to_owned(), |square| square.to_string());
        let halfmove_clock = self.halfmove_clock;
        let fullmove_number = self.fullmove_number.max(1);
        let fen = format!("{placement} {turn} {castling} {en_passant} {halfmove_clock} {fullmove_number}");
        fen.parse().map_err(|error| format!("{error}"))
    }

    fn placement(&self) -> String {
        let mut letters = ['1'; 64];
        for (square, piece) in &self.pieces {
            letters[square.index()] = piece.letter();
        }
        let ranks: Vec<String> = letters.chunks(8).rev().map(String::from_iter).collect();
        let mut placement = ranks.join("/");
        // Runs of empty squares become one digit, the longest first.
        for run in (2..=8).rev() {
            placement = placement.replace(&"1".repeat(run), &run.to_string());
        }
        placement
    }

    /// The rooks' files, as in Shredder-FEN.
    fn castling(&self) -> String {
        let mut files = String::new();
        for rook in self.castling_rooks {
            let file_a = if rook.rank() == 0 { b'A' } else { b'a' };
            files.push(char::from(file_a + rook.file()));
        }
        if files.is_empty() {
            files.push('-');
        }
        files
    }
}
