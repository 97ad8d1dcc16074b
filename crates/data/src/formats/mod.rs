//! Other programs' formats of training data, one file for each. docs/data.md says what each keeps and loses.

pub(crate) mod bullet;
pub(crate) mod lc0;
pub(crate) mod pgn;
pub(crate) mod text;
pub(crate) mod viri;

use std::fmt::{self, Write};
use std::str::FromStr;

use lojfer_eval::Wdl;
use lojfer_rules::{Bitboard, Color, Game, Piece, Position, Square};
pub use pgn::game_to_pgn;

use crate::{End, GameRecord};

/// A game cut short counts as won if its last search gave the side at least this score.
const DECISIVE_SCORE: f32 = 0.75;

/// A format that games are converted to and imported from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// bullet's 32 bytes a position.
    Bullet,
    /// Viridithas's games of 4 bytes a move.
    Viriformat,
    /// Lines of `FEN | centipawns | result`.
    Text,
    /// Leela Chess Zero's version 6 chunks.
    Lc0,
    /// PGN with scores in its comments.
    Pgn,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Bullet, Self::Viriformat, Self::Text, Self::Lc0, Self::Pgn];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bullet => "bullet",
            Self::Viriformat => "viriformat",
            Self::Text => "text",
            Self::Lc0 => "lc0",
            Self::Pgn => "pgn",
        }
    }

    /// The extensions of its files.
    pub(crate) fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Bullet => &["bullet", "bin", "data"],
            Self::Viriformat => &["vf", "viri", "viriformat"],
            Self::Text => &["txt"],
            Self::Lc0 => &[],
            Self::Pgn => &["pgn"],
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown =
            || format!("the formats are {}", Self::ALL.iter().map(|own| own.name()).collect::<Vec<_>>().join(", "));
        Self::ALL.iter().copied().find(|format| format.name() == name).ok_or_else(unknown)
    }
}

/// The positions that training would draw, each with its index among the searched ones.
fn weighted_positions(record: &GameRecord) -> impl Iterator<Item = (usize, Position)> {
    let mut position = *record.start();
    record.moves().iter().enumerate().filter_map(move |(ply, &mv)| {
        let before = position;
        position.play(mv);
        let index = ply.checked_sub(record.opening_plies())?;
        (record.weight(index) > 0.0).then_some((index, before))
    })
}

/// White's centipawns at a searched position.
fn white_centipawns(record: &GameRecord, index: usize) -> i16 {
    let own = record.value(index).centipawns() as i16;
    if record.turn(index) == Color::White { own } else { -own }
}

/// The winner. These formats have no unfinished games, so the last search value decides one.
fn winner(record: &GameRecord) -> Option<Color> {
    let Some(last) = record.positions().checked_sub(1).filter(|_| record.end == End::PlyLimit) else {
        return record.winner;
    };
    let score = record.value(last).score();
    let mover = record.turn(last);
    (score.max(1.0 - score) >= DECISIVE_SCORE).then_some(if score > 0.5 { mover } else { !mover })
}

/// White's points, doubled.
fn half_points(winner: Option<Color>) -> u8 {
    winner.map_or(1, |side| if side == Color::White { 2 } else { 0 })
}

fn winner_of_half_points(half_points: u8) -> Result<Option<Color>, String> {
    let winners = [Some(Color::Black), None, Some(Color::White)];
    winners.get(usize::from(half_points)).copied().ok_or_else(|| "its result is none of the three".to_owned())
}

/// The mover's chances by White's centipawns.
fn value_of(white_centipawns: f32, turn: Color) -> Wdl {
    Wdl::from_centipawns(if turn == Color::White { white_centipawns } else { -white_centipawns })
}

/// Sets the end of a record that was read, whose moves lead to `game`'s position.
fn conclude(record: &mut GameRecord, game: &Game, winner: Option<Color>) {
    record.winner = winner;
    record.end = match game.outcome() {
        Some(outcome) if outcome.winner == winner => outcome.termination.into(),
        _ if winner.is_some() => End::Resignation,
        _ => End::Agreement,
    };
}

/// A game of one position. Its source has no move, so every legal one is taught alike.
fn lone_position(position: Position, value: Wdl, winner: Option<Color>) -> Result<GameRecord, String> {
    let policy: Vec<_> = position.legal_moves().iter().map(|&mv| (mv, 1.0)).collect();
    let &(first, _) = policy.first().ok_or("it has no legal move")?;
    let mut record = GameRecord::new(0, &Game::new(position));
    record.push(first, value, &policy);
    record.winner = winner;
    record.end = if winner.is_some() { End::Resignation } else { End::Agreement };
    Ok(record)
}

/// A position as a binary format has it, before it is checked.
struct Unchecked {
    pieces: Vec<(Square, Piece)>,
    turn: Color,
    castling_rooks: Bitboard,
    en_passant: Option<Square>,
    halfmove_clock: u8,
    fullmove_number: u16,
}

impl Unchecked {
    fn new(pieces: Vec<(Square, Piece)>, turn: Color) -> Self {
        Self { pieces, turn, castling_rooks: Bitboard::EMPTY, en_passant: None, halfmove_clock: 0, fullmove_number: 1 }
    }

    /// By way of a FEN, whose reader refuses all that cannot be played.
    fn check(&self) -> Result<Position, String> {
        let mut letters = ['1'; 64];
        for (square, piece) in &self.pieces {
            letters[square.index()] = piece.letter();
        }
        let ranks: Vec<String> = letters.chunks(8).rev().map(String::from_iter).collect();
        let placement =
            (2..=8).rev().fold(ranks.join("/"), |text, run| text.replace(&"1".repeat(run), &run.to_string()));
        let mut castling: String = self
            .castling_rooks
            .into_iter()
            .map(|rook| char::from(if rook.rank() == 0 { b'A' } else { b'a' } + rook.file()))
            .collect();
        castling.extend(castling.is_empty().then_some('-'));
        let mut fen = format!("{placement} {} {castling} ", if self.turn == Color::White { 'w' } else { 'b' });
        let en_passant = self.en_passant.map_or("-".to_owned(), |square| square.to_string());
        write!(fen, "{en_passant} {} {}", self.halfmove_clock, self.fullmove_number.max(1)).ok();
        fen.parse().map_err(|error| format!("{error}"))
    }
}
