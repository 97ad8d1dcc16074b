//! Boards as SVG, which needs no font.

use std::fmt::Write;

use crate::{Bitboard, Color, Move, Position};

/// SVG definitions of the six pieces, 40 units square, with the ids `piece-P` to `piece-K`. They take the `fill` and
/// `stroke` of the element that uses them.
pub const PIECES: &str = include_str!("pieces.svg");

const SIDE: u32 = 40;
/// The dark squares' colour, and the light ones'.
const PLAIN_FILLS: [&str; 2] = ["#b58863", "#f0d9b5"];
const MARKED_FILLS: [&str; 2] = ["#aaa23a", "#cdd26a"];

/// The board from White's side, with a move marked.
pub fn svg(position: &Position, marked: Option<Move>) -> String {
    let mut text = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 320 320" width="320" height="320"><title>{position}</title>{PIECES}"#
    );
    for square in Bitboard::FULL {
        let x = SIDE * u32::from(square.file());
        let y = SIDE * u32::from(7 - square.rank());
        let is_marked = marked.is_some_and(|mv| square == mv.from() || square == mv.to());
        let [dark, light] = if is_marked { MARKED_FILLS } else { PLAIN_FILLS };
        let fill = if Bitboard::DARK.contains(square) { dark } else { light };
        write!(text, r#"<rect x="{x}" y="{y}" width="{SIDE}" height="{SIDE}" fill="{fill}"/>"#).ok();
        if let Some(piece) = position.piece_at(square) {
            let fill = if piece.color == Color::White { "#fff" } else { "#3a3a3a" };
            let letter = piece.role.letter();
            write!(text, r##"<use href="#piece-{letter}" x="{x}" y="{y}" fill="{fill}" stroke="#111"/>"##).ok();
        }
    }
    text + "</svg>"
}
