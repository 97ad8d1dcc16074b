//! Positions as the commands read and show them.

use anyhow::{Context, Result};
use lojfer_engine::diagram;
use lojfer_rules::{CastlingStyle, Color, Game, Position, Rules, Square};

const GLYPHS: [char; 6] = ['♟', '♞', '♝', '♜', '♛', '♚'];

// Colours of the terminal's 256-colour palette.
const DARK_SQUARE: u8 = 94;
const LIGHT_SQUARE: u8 = 137;
const MARKED_DARK_SQUARE: u8 = 100;
const MARKED_LIGHT_SQUARE: u8 = 143;
const WHITE_PIECE: u8 = 231;
const BLACK_PIECE: u8 = 16;

/// The position of `--fen`, or the rules' start. Clap would repeat a text of any length in its error.
pub fn start_position(fen: Option<&str>, rules: Rules) -> Result<Position> {
    fen.map_or(Ok(rules.start()), |fen| Position::from_fen(fen, rules)).context("--fen")
}

/// The standard notation of castling, wherever that can express the position's rights.
pub fn castling_style(position: &Position) -> CastlingStyle {
    if position.needs_chess960() { CastlingStyle::Chess960 } else { CastlingStyle::Standard }
}

/// The board with `view` at the bottom: in colour with the last move marked, or else in letters.
pub fn draw_board(game: &Game, view: Color, in_colour: bool) -> String {
    if in_colour {
        diagram::draw(view, |square| coloured_square(game, square))
    } else {
        diagram::in_letters(game.position(), view)
    }
}

fn coloured_square(game: &Game, square: Square) -> String {
    let is_marked = game.moves().last().is_some_and(|mv| square == mv.from() || square == mv.to());
    let is_light = (square.file() + square.rank()) % 2 == 1;
    let background = match (is_marked, is_light) {
        (false, false) => DARK_SQUARE,
        (false, true) => LIGHT_SQUARE,
        (true, false) => MARKED_DARK_SQUARE,
        (true, true) => MARKED_LIGHT_SQUARE,
    };
    let piece = game.position().piece_at(square);
    let foreground = if piece.is_some_and(|piece| piece.color == Color::White) { WHITE_PIECE } else { BLACK_PIECE };
    let glyph = piece.map_or(' ', |piece| GLYPHS[piece.role as usize]);
    format!("\x1b[48;5;{background};38;5;{foreground}m {glyph} \x1b[0m")
}
