//! Python's `Move`, `Piece` and `Outcome`, numbered as python-chess numbers them.

use lojfer_rules::{self as rules, Color, Role, Square};
use pyo3::prelude::*;

use crate::errors::invalid;

/// A move: two squares from a1 = 0 to h8 = 63, and the piece type that a pawn becomes. That is the king for a king's
/// capture of its own castling rook, which would otherwise read as castling.
#[pyclass(frozen, eq, hash, get_all, from_py_object, module = "lojfer")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    pub from_square: u8,
    pub to_square: u8,
    pub promotion: Option<u8>,
}

impl Move {
    /// Castling is the king's move to its rook in Chess960, and otherwise to its own square.
    pub fn of(mv: rules::Move, chess960: bool) -> Self {
        let is_kingside = mv.to().file() > mv.from().file();
        let landing = Square::at(if is_kingside { 6 } else { 2 }, mv.from().rank());
        let to = if mv.is_castle() && !chess960 { landing } else { mv.to() };
        let promotion = mv.written_role().map(|role| role as u8 + 1);
        Self { from_square: mv.from().index() as u8, to_square: to.index() as u8, promotion }
    }
}

#[pymethods]
impl Move {
    #[new]
    #[pyo3(signature = (from_square, to_square, promotion=None))]
    fn new(from_square: i64, to_square: i64, promotion: Option<i64>) -> PyResult<Self> {
        let is_on_board = (0..64).contains(&from_square) && (0..64).contains(&to_square);
        if !is_on_board || promotion.is_some_and(|role| !(2..=6).contains(&role)) {
            return Err(invalid("a move has squares from 0 to 63, and a promotion from 2 (knight) to 5 (queen)"));
        }
        let promotion = promotion.map(|role| role as u8);
        Ok(Self { from_square: from_square as u8, to_square: to_square as u8, promotion })
    }

    /// Reads a move such as `e2e4` or `a7a8q`.
    #[staticmethod]
    fn from_uci(text: &str) -> PyResult<Self> {
        let read = || {
            let from = Square::parse(text.get(0..2)?)?;
            let to = Square::parse(text.get(2..4)?)?;
            let promotion = match text.get(4..)? {
                "" => None,
                "n" => Some(2),
                "b" => Some(3),
                "r" => Some(4),
                "q" => Some(5),
                "k" => Some(6),
                _ => return None,
            };
            Some(Self { from_square: from.index() as u8, to_square: to.index() as u8, promotion })
        };
        read().ok_or_else(|| invalid(format_args!("`{}` is not a move such as e2e4", rules::text::excerpt(text))))
    }

    /// The move as UCI writes it.
    pub fn uci(&self) -> String {
        let letter = self.promotion.map(|role| Role::ALL[usize::from(role) - 1].letter().to_ascii_lowercase());
        format!("{}{}{}", Square::new(self.from_square), Square::new(self.to_square), String::from_iter(letter))
    }

    fn __str__(&self) -> String {
        self.uci()
    }

    fn __repr__(&self) -> String {
        format!("Move.from_uci('{}')", self.uci())
    }

    fn __getnewargs__(&self) -> (u8, u8, Option<u8>) {
        (self.from_square, self.to_square, self.promotion)
    }
}

/// A piece on a board.
#[pyclass(frozen, eq, module = "lojfer")]
#[derive(PartialEq)]
pub struct Piece(pub rules::Piece);

#[pymethods]
impl Piece {
    /// From 1 for a pawn to 6 for a king.
    #[getter]
    fn piece_type(&self) -> u8 {
        self.0.role as u8 + 1
    }

    /// True for White.
    #[getter]
    fn color(&self) -> bool {
        self.0.color == Color::White
    }

    /// Its letter in a FEN.
    fn symbol(&self) -> char {
        self.0.letter()
    }

    fn __repr__(&self) -> String {
        format!("<Piece {}>", self.symbol())
    }
}

/// How a game ended.
#[pyclass(frozen, eq, module = "lojfer")]
#[derive(PartialEq)]
pub struct Outcome(pub rules::Outcome);

#[pymethods]
impl Outcome {
    /// True for White, False for Black, and None for a draw.
    #[getter]
    fn winner(&self) -> Option<bool> {
        self.0.winner.map(|side| side == Color::White)
    }

    /// The rule that applied, such as `checkmate`.
    #[getter]
    fn termination(&self) -> String {
        self.0.termination.to_string()
    }

    /// `1-0`, `0-1` or `1/2-1/2`.
    pub fn result(&self) -> &'static str {
        match self.0.winner {
            Some(Color::White) => "1-0",
            Some(Color::Black) => "0-1",
            None => "1/2-1/2",
        }
    }

    fn __repr__(&self) -> String {
        format!("<Outcome {} by {}>", self.result(), self.termination())
    }
}
