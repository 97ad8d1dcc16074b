//! Chess notation as books, web pages and word processors set it.

use std::borrow::Cow;

use crate::Color;

fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{ff0d}')
}

/// Zero-width spaces and joiners, direction marks, soft hyphens, and the selectors that follow a figurine.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0e}' | '\u{fe0f}')
}

/// The text with figurines as letters, and with the ASCII forms of dashes, capture signs and ellipses.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let ascii = |c| match c {
        '♔' | '♚' => 'K',
        '♕' | '♛' => 'Q',
        '♖' | '♜' => 'R',
        '♗' | '♝' => 'B',
        '♘' | '♞' => 'N',
        '♙' | '♟' => 'P',
        '×' | '✕' => 'x',
        '…' => '.',
        _ if is_dash(c) => '-',
        _ => c,
    };
    text.chars().filter(|&c| !is_invisible(c)).map(ascii).collect()
}

/// Whether a character can be part of a check sign or an evaluation, such as `+`, `!?`, `+/-` or `±`. The three letters
/// are what ChessBase's font shows as evaluations.
pub(super) fn is_sign(c: char) -> bool {
    !c.is_alphanumeric() || matches!(c, '²' | '³' | 'µ')
}

/// The move in a word of [`plain`] text, without its number. `None` if the word only numbers or annotates a move.
pub(super) fn move_in(word: &str) -> Option<&str> {
    const NOVELTY: [&str; 2] = ["N", "TN"];
    const EN_PASSANT: [&str; 4] = ["e.p", "ep", "en", "passant"];
    let san = unnumbered(word);
    let letters = san.trim_matches(is_sign);
    let is_annotation = letters.is_empty()
        || NOVELTY.contains(&letters)
        || EN_PASSANT.iter().any(|form| form.eq_ignore_ascii_case(letters))
        // The halves of `e. p.`
        || matches!(letters, "e" | "p" | "E" | "P") && san.contains('.');
    (!is_annotation).then_some(san)
}

/// A word without the move number that it starts with.
pub(super) fn unnumbered(word: &str) -> &str {
    if word.starts_with("0-0") {
        return word;
    }
    word.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches('.')
}

/// One side's score at the start of `text`, in half points, and what follows it.
fn score(text: &str) -> Option<(u8, &str)> {
    const FORMS: [(&str, u8); 7] = [("1/2", 1), ("½", 1), ("1⁄2", 1), ("0.5", 1), ("0,5", 1), ("1", 2), ("0", 0)];
    FORMS.iter().find_map(|&(form, half_points)| Some((half_points, text.strip_prefix(form)?)))
}

/// The winner by the result at the start of `text`, such as `1-0`, `½–½` or `0 : 1`, and what follows the result.
pub(super) fn result(text: &str) -> Option<(Option<Color>, &str)> {
    let (white, after_white) = score(text)?;
    let after_separator = after_white.trim_start().strip_prefix(|c| is_dash(c) || c == ':');
    let black = after_separator.map(str::trim_start).and_then(score);
    let (winner, rest) = match (white, black) {
        (2, Some((0, rest))) => (Some(Color::White), rest),
        (0, Some((2, rest))) => (Some(Color::Black), rest),
        (1, Some((1, rest))) => (None, rest),
        (1, None) => (None, after_white),
        _ => return None,
    };
    let is_part_of_longer_word = rest.starts_with(|c: char| c.is_alphanumeric() || is_dash(c));
    (!is_part_of_longer_word).then_some((winner, rest))
}
