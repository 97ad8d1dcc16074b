//! Python's `Board`.

use lojfer_rules::{self as rules, Color, Game, Position, Rules, Square, Termination, diagram};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::errors::invalid;
use crate::pieces::{Move, Outcome, Piece};
use crate::planes::plane_encoder;

pub const CHESS960_STARTS: u32 = 960;

/// A position and the moves that led to it. Its methods are named as python-chess names them, but it holds only legal
/// positions and takes only legal moves.
#[pyclass(eq, from_py_object, module = "lojfer")]
#[derive(Clone)]
pub struct Board {
    pub game: Game,
    /// Whether castling is written as the king's move to its rook.
    #[pyo3(get)]
    pub chess960: bool,
}

pub fn rules_named(name: &str) -> PyResult<Rules> {
    name.parse().map_err(invalid)
}

impl PartialEq for Board {
    fn eq(&self, other: &Self) -> bool {
        self.position() == other.position()
    }
}

impl Board {
    pub fn of(game: Game) -> Self {
        Self { chess960: game.start().needs_chess960(), game }
    }

    fn position(&self) -> &Position {
        self.game.position()
    }

    /// The legal move that a Python object stands for: our `Move`, or anything with a `uci` method, as python-chess's.
    fn legal(&self, mv: &Bound<PyAny>) -> PyResult<rules::Move> {
        let text: String = match mv.cast::<Move>() {
            Ok(mv) => mv.get().uci(),
            Err(_) => mv.call_method0("uci")?.extract()?,
        };
        self.position().parse_uci(&text).map_err(invalid)
    }

    fn play(&mut self, mv: Result<rules::Move, rules::MoveError>) -> PyResult<Move> {
        let mv = mv.map_err(invalid)?;
        self.game.play(mv);
        Ok(Move::of(mv, self.chess960))
    }
}

#[pymethods]
impl Board {
    #[new]
    #[pyo3(signature = (fen=None, chess960=false, rules="chess"))]
    fn new(fen: Option<&str>, chess960: bool, rules: &str) -> PyResult<Self> {
        let rules = rules_named(rules)?;
        let start = fen.map_or(Ok(rules.start()), |fen| Position::from_fen(fen, rules)).map_err(invalid)?;
        let board = Self::of(Game::new(start));
        Ok(Self { chess960: chess960 || board.chess960, ..board })
    }

    /// The Chess960 start with this number, from 0 to 959.
    #[staticmethod]
    #[pyo3(signature = (number, rules="chess"))]
    fn from_chess960_pos(number: i64, rules: &str) -> PyResult<Self> {
        let number = u32::try_from(number).ok().filter(|&number| number < CHESS960_STARTS);
        let number = number.ok_or_else(|| invalid("the starts are 0 to 959"))?;
        Ok(Self { game: Game::new(rules_named(rules)?.chess960(number, number).map_err(invalid)?), chess960: true })
    }

    /// A copy of a `chess.Board` or of one of its variants, with its moves.
    #[staticmethod]
    fn from_python_chess(board: &Bound<PyAny>) -> PyResult<Self> {
        let fen: String = board.call_method0("root")?.call_method0("fen")?.extract()?;
        let rules: String = board.getattr("uci_variant")?.extract()?;
        let mut copy = Self::new(Some(&fen), board.getattr("chess960")?.extract()?, &rules)?;
        for mv in board.getattr("move_stack")?.try_iter()? {
            copy.push(&mv?)?;
        }
        Ok(copy)
    }

    /// A copy as a `chess.Board`, with its moves. python-chess must be installed, and know the rules.
    fn to_python_chess<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let options = [("chess960", self.chess960)].into_py_dict(py)?;
        let class = py.import("chess.variant")?.call_method1("find_variant", (self.game.rules().title(),))?;
        let board = class.call((self.root().fen(),), Some(&options))?;
        for mv in self.move_stack() {
            board.call_method1("push_uci", (mv.uci(),))?;
        }
        Ok(board)
    }

    /// The name of its rule set.
    #[getter]
    fn rules(&self) -> String {
        self.game.rules().to_string()
    }

    /// The position as a FEN.
    fn fen(&self) -> String {
        self.position().to_string()
    }

    /// True if White is to move.
    #[getter]
    fn turn(&self) -> bool {
        self.position().turn() == Color::White
    }

    /// The number of the move, from 1.
    #[getter]
    fn fullmove_number(&self) -> u32 {
        self.position().fullmove_number()
    }

    /// The plies since a capture or a pawn's move.
    #[getter]
    fn halfmove_clock(&self) -> u16 {
        self.position().halfmove_clock()
    }

    /// The legal moves, as a list.
    #[getter]
    fn legal_moves(&self) -> Vec<Move> {
        self.position().legal_moves().iter().map(|&mv| Move::of(mv, self.chess960)).collect()
    }

    /// The moves played.
    #[getter]
    fn move_stack(&self) -> Vec<Move> {
        self.game.moves().iter().map(|&mv| Move::of(mv, self.chess960)).collect()
    }

    /// The piece on a square from a1 = 0 to h8 = 63, or None.
    fn piece_at(&self, square: i64) -> PyResult<Option<Piece>> {
        let square =
            u8::try_from(square).ok().filter(|&square| square < 64).ok_or_else(|| invalid("squares are 0 to 63"))?;
        Ok(self.position().piece_at(Square::new(square)).map(Piece))
    }

    /// The pieces by their squares.
    fn piece_map(&self) -> std::collections::BTreeMap<u8, Piece> {
        let piece_at = |square| self.position().piece_at(Square::new(square)).map(Piece);
        (0..64).filter_map(|square| Some((square, piece_at(square)?))).collect()
    }

    /// Whether the move can be played here.
    fn is_legal(&self, r#move: &Bound<PyAny>) -> bool {
        self.legal(r#move).is_ok()
    }

    /// Whether a legal move takes a piece.
    fn is_capture(&self, r#move: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.position().captured(self.legal(r#move)?).is_some())
    }

    /// Whether a legal move castles.
    fn is_castling(&self, r#move: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.legal(r#move)?.is_castle())
    }

    /// A legal move in standard algebraic notation.
    fn san(&self, r#move: &Bound<PyAny>) -> PyResult<String> {
        Ok(self.position().san(self.legal(r#move)?))
    }

    /// A legal move's place among a deep network's 4,672 policy outputs.
    #[pyo3(signature = (r#move, encoder="compact"))]
    fn move_index(&self, r#move: &Bound<PyAny>, encoder: &str) -> PyResult<u16> {
        Ok(plane_encoder(encoder)?.orientation(self.position()).output(self.legal(r#move)?))
    }

    /// Reads a legal move in standard algebraic notation.
    fn parse_san(&self, san: &str) -> PyResult<Move> {
        Ok(Move::of(self.position().parse_san(san).map_err(invalid)?, self.chess960))
    }

    /// Plays a move. An illegal one is a ValueError.
    fn push(&mut self, r#move: &Bound<PyAny>) -> PyResult<()> {
        self.game.play(self.legal(r#move)?);
        Ok(())
    }

    /// Plays a move such as `Nf3`, and returns it.
    fn push_san(&mut self, san: &str) -> PyResult<Move> {
        self.play(self.position().parse_san(san))
    }

    /// Plays a move such as `g1f3`, and returns it.
    fn push_uci(&mut self, uci: &str) -> PyResult<Move> {
        self.play(self.position().parse_uci(uci))
    }

    /// Takes the last move back, and returns it.
    fn pop(&mut self) -> PyResult<Move> {
        let mv = self.game.undo().ok_or_else(|| PyIndexError::new_err("no move has been played"))?;
        Ok(Move::of(mv, self.chess960))
    }

    /// Whether the side to move is in check.
    fn is_check(&self) -> bool {
        self.position().is_check()
    }

    /// Whether it is mated.
    fn is_checkmate(&self) -> bool {
        self.position().is_checkmate()
    }

    /// Whether it has no move and is not in check, although no rule set's own goal has been reached.
    fn is_stalemate(&self) -> bool {
        self.position().final_outcome().is_some_and(|outcome| outcome.termination == Termination::Stalemate)
    }

    /// Whether neither side has the material to win.
    fn is_insufficient_material(&self) -> bool {
        self.position().is_insufficient_material()
    }

    /// How the game has ended, or None. `claim_draw` counts a third repetition and fifty moves once they have happened.
    #[pyo3(signature = (*, claim_draw=false))]
    fn outcome(&self, claim_draw: bool) -> Option<Outcome> {
        let outcome = if claim_draw { self.game.outcome() } else { self.game.automatic_outcome() };
        outcome.map(Outcome)
    }

    /// Whether the game has an outcome.
    #[pyo3(signature = (*, claim_draw=false))]
    fn is_game_over(&self, claim_draw: bool) -> bool {
        self.outcome(claim_draw).is_some()
    }

    /// `1-0`, `0-1`, `1/2-1/2`, or `*` while the game goes on.
    #[pyo3(signature = (*, claim_draw=false))]
    fn result(&self, claim_draw: bool) -> &'static str {
        self.outcome(claim_draw).map_or("*", |outcome| outcome.result())
    }

    /// A copy, with the moves.
    fn copy(&self) -> Self {
        self.clone()
    }

    /// The board before the first move.
    fn root(&self) -> Self {
        Self { game: Game::new(*self.game.start()), chess960: self.chess960 }
    }

    fn _repr_svg_(&self) -> String {
        diagram::svg(self.position(), self.game.moves().last().copied())
    }

    fn __str__(&self) -> String {
        let letter = |file, rank| {
            self.position().piece_at(Square::at(file, rank)).map_or('.', |piece| piece.letter()).to_string()
        };
        let row = |rank| (0..8).map(|file| letter(file, rank)).collect::<Vec<_>>().join(" ");
        (0..8).rev().map(row).collect::<Vec<_>>().join("\n")
    }

    fn __repr__(&self) -> String {
        let chess960 = if self.chess960 { ", chess960=True" } else { "" };
        let rules = if self.game.rules().is_chess() { String::new() } else { format!(", rules='{}'", self.rules()) };
        format!("Board('{}'{chess960}{rules})", self.fen())
    }

    fn __getnewargs__(&self) -> (String, bool, String) {
        (self.root().fen(), self.chess960, self.rules())
    }

    fn __getstate__(&self) -> Vec<String> {
        self.move_stack().iter().map(Move::uci).collect()
    }

    fn __setstate__(&mut self, moves: Vec<String>) -> PyResult<()> {
        moves.iter().try_for_each(|text| self.push_uci(text).map(drop))
    }
}
