//! The board as text.

use lojfer_rules::{Color, Game, Square};

/// In colour, with the last move marked, or else in letters.
pub fn draw_board(game: &Game, view: Color, in_colour: bool) -> String {
    let lines = || (0..8).map(move |step| if view == Color::White { step } else { 7 - step });
    let cell = |square: Square| {
        let piece = game.position().piece_at(square);
        if !in_colour {
            return format!(" {} ", piece.map_or('.', |piece| piece.letter()));
        }
        let is_marked = game.moves().last().is_some_and(|mv| square == mv.from() || square == mv.to());
        let background =
            [[94, 137], [100, 143]][usize::from(is_marked)][usize::from((square.file() + square.rank()) % 2)];
        let ink = if piece.is_some_and(|piece| piece.color == Color::White) { 231 } else { 16 };
        let glyph = piece.map_or(' ', |piece| ['♟', '♞', '♝', '♜', '♛', '♚'][piece.role as usize]);
        format!("\x1b[48;5;{background};38;5;{ink}m {glyph} \x1b[0m")
    };
    let rank_line =
        |rank: u8| format!(" {} {}\n", rank + 1, lines().map(|file| cell(Square::at(file, rank))).collect::<String>());
    let files: String = lines().map(|file| format!(" {} ", char::from(b'a' + file))).collect();
    format!("\n{}   {files}\n", lines().rev().map(rank_line).collect::<String>())
}
