//! The one step from an unchecked arrangement of pieces to a playable position.

use crate::{Bitboard, Color, Piece, Position, Role, Rules, Square, zobrist};

/// Why a [`Setup`], a FEN or an EPD record gives no playable position.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PositionError(pub(crate) String);

/// An arrangement of pieces that may not be playable. The fields are those of a FEN, and the rules.
#[allow(missing_docs)]
pub struct Setup {
    pub pieces: [Option<Piece>; 64],
    pub turn: Color,
    pub castling_rooks: Bitboard,
    pub en_passant: Option<Square>,
    pub halfmove_clock: u16,
    pub fullmove_number: u32,
    pub checks_given: [u8; 2],
    pub rules: Rules,
}

impl Setup {
    /// No pieces and no rights, with White to make the first move of standard chess.
    pub fn empty() -> Self {
        Self {
            pieces: [None; 64],
            turn: Color::White,
            castling_rooks: Bitboard::EMPTY,
            en_passant: None,
            halfmove_clock: 0,
            fullmove_number: 1,
            checks_given: [0; 2],
            rules: Rules::CHESS,
        }
    }

    /// Refuses what cannot be played, and drops castling and en-passant rights that the pieces or the rules do not bear out.
    pub fn validate(&self) -> Result<Position, PositionError> {
        let rules = self.rules;
        let claimed_rooks = if rules.first_castling_move().is_some() { self.castling_rooks } else { Bitboard::EMPTY };
        let mut position = Position {
            mailbox: [None; 64],
            roles: [Bitboard::EMPTY; 6],
            colors: [Bitboard::EMPTY; 2],
            castling_rooks: Bitboard::EMPTY,
            hash: if self.turn == Color::Black { zobrist::BLACK_TO_MOVE } else { 0 },
            fullmove_number: self.fullmove_number.max(1),
            halfmove_clock: self.halfmove_clock,
            en_passant: None,
            turn: self.turn,
            rules,
            checks_given: self.checks_given,
        };
        for square in Bitboard::FULL {
            if let Some(piece) = self.pieces[square.index()] {
                position.put(piece.color, piece.role, square);
            }
        }
        for color in Color::ALL {
            match position.pieces(color, Role::King).len() {
                0 => return Err(PositionError(format!("{color} has no king"))),
                1 => position.castling_rooks |= usable_rooks(&position, color, claimed_rooks),
                _ => return Err(PositionError(format!("{color} has more than one king"))),
            }
        }
        if let Some(square) = (position.by_role(Role::Pawn) & Bitboard::BACK_RANKS).first() {
            return Err(PositionError(format!("there is a pawn on {square}, a back rank")));
        }
        if position.is_attacked(position.king(!self.turn), self.turn) {
            return Err(PositionError(format!("{0} is in check but it is not {0}'s move", !self.turn)));
        }
        check_against_rules(&position).map_err(PositionError)?;
        position.hash ^= zobrist::castling(position.castling_rooks) ^ zobrist::rules(rules) ^ position.counters_hash();
        if let Some(square) = self.en_passant.filter(|&square| was_just_passed(&position, square)) {
            position.set_en_passant_if_legal(square);
        }
        Ok(position)
    }
}

/// Refuses what only other rules allow.
fn check_against_rules(position: &Position) -> Result<(), String> {
    let rules = position.rules;
    let [white, black] = position.checks_given;
    match rules.checks_to_win() {
        None if white.max(black) > 0 => Err(format!("it counts checks, which `{rules}` does not")),
        Some(most) if white.max(black) > most || white.min(black) == most => {
            Err(format!("the game ends when one side has given {most} checks"))
        }
        _ if !rules.has_pawns() && position.by_role(Role::Pawn).any() => Err(format!("`{rules}` has no pawns")),
        _ if !rules.allows_checks() && position.is_check() => Err(format!("`{rules}` allows no check")),
        _ => Ok(()),
    }
}

/// The back-rank squares on a king's a-side and on its h-side. Both are empty if the king has left that rank.
pub(crate) fn wings(color: Color, king: Square) -> [Bitboard; 2] {
    let rank = if king.rank() == color.back_rank() { Bitboard::rank(king.rank()) } else { Bitboard::EMPTY };
    let below = Bitboard(Bitboard::from(king).0 - 1);
    [rank & below, rank & !(below | king)]
}

/// Of the claimed rooks, the outermost on each wing.
fn usable_rooks(position: &Position, color: Color, claimed: Bitboard) -> Bitboard {
    let rooks = claimed & position.pieces(color, Role::Rook);
    let [a_side, h_side] = wings(color, position.king(color));
    let outermost = [(rooks & a_side).first(), (rooks & h_side).last()];
    outermost.into_iter().flatten().fold(Bitboard::EMPTY, |set, rook| set | rook)
}

/// Whether the last move can have been a pawn's double step over `square`.
fn was_just_passed(position: &Position, square: Square) -> bool {
    let them = !position.turn;
    position.rules.passable_squares(them).contains(square)
        && position.pieces(them, Role::Pawn).contains(square.offset(them.forward()))
        && (position.occupied() & (Bitboard::from(square) | square.offset(-them.forward()))).is_empty()
}

impl Position {
    /// Its parts, to make another position from.
    pub fn setup(&self) -> Setup {
        Setup {
            pieces: std::array::from_fn(|index| self.piece_at(Square::new(index as u8))),
            turn: self.turn,
            castling_rooks: self.castling_rooks,
            en_passant: self.en_passant,
            halfmove_clock: self.halfmove_clock,
            fullmove_number: self.fullmove_number,
            checks_given: self.checks_given,
            rules: self.rules,
        }
    }

    /// The same position under other rules, if they allow it.
    pub fn under(&self, rules: Rules) -> Result<Self, PositionError> {
        Setup { rules, ..self.setup() }.validate()
    }

    /// The same position with the colours swapped, and the board turned over if they play in opposite directions.
    #[must_use]
    pub fn color_mirror(&self) -> Self {
        let ranks = if self.rules.has_opposite_directions() { 7 } else { 0 };
        let flip = |square: Square| Square::at(square.file(), ranks ^ square.rank());
        let piece = |index| self.piece_at(flip(Square::new(index as u8)));
        let setup = Setup {
            pieces: std::array::from_fn(|index| piece(index).map(|piece| Piece { color: !piece.color, ..piece })),
            turn: !self.turn,
            castling_rooks: Bitboard(self.castling_rooks.0.swap_bytes()),
            en_passant: self.en_passant.map(flip),
            checks_given: [self.checks_given[1], self.checks_given[0]],
            ..self.setup()
        };
        setup.validate().expect("a position is as playable for the other colour")
    }
}
