//! The arguments of `position`.

use anyhow::{Context, Result, bail, ensure};
use lojfer_rules::{CastlingStyle, Game, MAX_PLIES, Position, Rules};

pub const NULL_MOVE: &str = "0000";

pub fn read(text: &str, rules: Rules, castling: CastlingStyle) -> Result<Game> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let (setup, moves) = match words.iter().position(|&word| word == "moves") {
        Some(index) => (&words[..index], &words[index + 1..]),
        None => (words.as_slice(), [].as_slice()),
    };
    let start = match (setup, castling) {
        (["startpos"], _) => rules.start(),
        (["fen", fields @ ..], CastlingStyle::Standard) => Position::from_standard_fen(&fields.join(" "), rules)?,
        (["fen", fields @ ..], CastlingStyle::Chess960) => Position::from_fen(&fields.join(" "), rules)?,
        _ => bail!("write `position startpos` or `position fen FEN`, and then any `moves`"),
    };
    ensure!(moves.len() <= MAX_PLIES, "a game may have at most {MAX_PLIES} plies");
    let mut game = Game::new(start);
    for (&text, number) in moves.iter().zip(1..) {
        let place = || format!("move {number}");
        if text == NULL_MOVE {
            let passed = game.position().after_passing().context("`0000` cannot answer a check");
            // No position from before a null move counts as repeated after it, so the game starts anew.
            game = Game::new(passed.with_context(place)?);
        } else {
            game.play(game.position().parse_uci(text).with_context(place)?);
        }
    }
    Ok(game)
}
