//! Start positions.

use crate::setup::Setup;
use crate::square::STANDARD_KING_FILE;
use crate::{Bitboard, Color, Piece, Position, PositionError, Role, Rules, Square};

/// The standard array's number among the 960.
const STANDARD: u32 = 518;

/// The back rank with Scharnagl's number `number`.
fn back_rank(number: u32) -> [Role; 8] {
    let number = number as usize % 960;
    let mut rank = [None; 8];
    // The number's digits, in the bases 4, 4, 6 and 10, place the two bishops, the queen and the knights.
    rank[number % 4 * 2 + 1] = Some(Role::Bishop);
    rank[number / 4 % 4 * 2] = Some(Role::Bishop);
    let knights = (0..4).flat_map(|first| (first..4).map(move |second| (first, second))).nth(number / 96);
    let (first, second) = knights.expect("two knights have ten placings on five squares");
    // Each of these takes an empty square, counted from the a-file.
    let rest = [
        (Role::Queen, number / 16 % 6),
        (Role::Knight, first),
        (Role::Knight, second),
        (Role::Rook, 0),
        (Role::King, 0),
        (Role::Rook, 0),
    ];
    for (role, gaps_to_skip) in rest {
        if let Some(gap) = rank.iter_mut().filter(|square| square.is_none()).nth(gaps_to_skip) {
            *gap = Some(role);
        }
    }
    rank.map(|role| role.expect("eight pieces fill eight squares"))
}

impl Default for Position {
    /// The standard start position.
    fn default() -> Self {
        Self::chess960(STANDARD, STANDARD)
    }
}

impl Rules {
    /// Where its games begin.
    pub fn start(self) -> Position {
        let start =
            self.own_start().map_or_else(|| Position::default().under(self), |fen| Position::from_fen(fen, self));
        start.expect("every rule set's start is playable")
    }

    /// [`Position::chess960`] under these rules, unless they have a start of their own.
    pub fn chess960(self, white: u32, black: u32) -> Result<Position, PositionError> {
        if self.own_start().is_some() {
            return Err(PositionError(format!("`{self}` has a start of its own, and so no Chess960")));
        }
        Position::chess960(white, black).under(self)
    }
}

impl Position {
    /// Reads a FEN from which a game under these rules can begin.
    pub fn playable(fen: &str, rules: Rules) -> Result<Self, PositionError> {
        Self::from_fen(fen, rules)?.unless_over()
    }

    /// Itself, if a game can begin here.
    pub fn unless_over(self) -> Result<Self, PositionError> {
        let is_over = self.outcome(self.is_check()).is_some();
        if is_over { Err(PositionError("the game is over there".to_owned())) } else { Ok(self) }
    }

    /// The start position with each side's array given by its Scharnagl number, modulo 960. Equal numbers give
    /// Chess960, different ones double Chess960, and 518 is the standard array.
    pub fn chess960(white: u32, black: u32) -> Self {
        let mut setup = Setup { castling_rooks: Bitboard::BACK_RANKS, ..Setup::empty() };
        for (color, number) in [(Color::White, white), (Color::Black, black)] {
            for (file, role) in (0..).zip(back_rank(number)) {
                let square = Square::at(file, color.back_rank());
                setup.pieces[square.index()] = Some(Piece { color, role });
                setup.pieces[square.offset(color.forward()).index()] = Some(Piece { color, role: Role::Pawn });
            }
        }
        setup.validate().expect("every start position is playable")
    }

    /// Whether a castling right belongs to a king or a rook away from its standard square.
    pub fn needs_chess960(&self) -> bool {
        let corners = Bitboard::file(0) | Bitboard::file(7);
        Color::ALL.into_iter().any(|color| {
            let rooks = self.castling_rooks & self.by_color(color);
            rooks.any() && (self.king(color).file() != STANDARD_KING_FILE || (rooks & !corners).any())
        })
    }
}
