//! PGN with a score in each move's comment.

use lojfer_eval::Wdl;
use lojfer_rules::{Color, Game, PgnGame, PgnWriter};

use crate::{End, GameRecord};

/// The comment of a move that was not searched.
const UNSEARCHED: &str = "random";

/// A game of `player` against itself. Scores are in pawns, for the side that has just moved.
pub fn game_to_pgn(record: &GameRecord, player: &str) -> String {
    let game = record.game();
    let opening = std::iter::repeat_n(UNSEARCHED.to_owned(), record.opening_plies());
    let score = |index| format!("{:+.2}", f64::from(record.value(index).centipawns()) / 100.0);
    let writer = PgnWriter::new(&game)
        .tag("Event", "Self-play")
        .tag("Round", record.number)
        .tag("White", player)
        .tag("Black", player)
        .tag("EndReason", record.end)
        .comments(opening.chain((0..record.positions()).map(score)));
    let writer = if record.end == End::PlyLimit { writer } else { writer.winner(record.winner) };
    writer.to_string()
}

/// A score in pawns, or a mate as `+M3` or `#-3`.
fn parse_score(text: &str) -> Option<Wdl> {
    let number = text.trim_start_matches(['+', '-', 'M', '#']);
    if !number.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let pawns: f32 = number.parse().ok()?;
    let signs = &text[..text.len() - number.len()];
    let ahead = if signs.contains(['M', '#']) { Wdl::WIN } else { Wdl::from_centipawns(100.0 * pawns) };
    Some(if signs.contains('-') { ahead.flipped() } else { ahead })
}

/// The mover's chances by a move's comment.
///
/// `[%eval 0.35]` and `wv=0.35` are White's. A comment that begins as `+0.35` or `0.35/12` is the mover's.
fn score_in(comment: &str, mover: Color) -> Option<Wdl> {
    fn first_word(text: &str) -> &str {
        text.trim_start().split([' ', ',', ']']).next().unwrap_or_default()
    }
    if let Some((_, rest)) = comment.split_once("[%eval").or_else(|| comment.split_once("wv=")) {
        let for_white = parse_score(first_word(rest))?;
        return Some(if mover == Color::White { for_white } else { for_white.flipped() });
    }
    let first = first_word(comment);
    match first.split_once('/') {
        Some((score, depth)) if score.contains(['.', 'M']) && depth.parse::<u32>().is_ok() => parse_score(score),
        None if first.starts_with(['+', '-']) && first.contains(['.', 'M']) => parse_score(first),
        _ => None,
    }
}

/// How the game ended, and who won.
fn result_of(pgn: &PgnGame) -> (End, Option<Color>) {
    let stated = pgn.result();
    if let Some(outcome) = pgn.game.outcome() {
        // A draw that could have been claimed need not have been.
        let is_forced = outcome.winner.is_some() || !pgn.game.position().has_legal_move();
        if is_forced || stated == Some(outcome.winner) {
            return (outcome.termination.into(), outcome.winner);
        }
    }
    match stated {
        Some(Some(winner)) => (End::Resignation, Some(winner)),
        Some(None) => (End::Agreement, None),
        None => (End::PlyLimit, None),
    }
}

/// The move played is the policy. A move's score is its value, and without one the game's result is.
pub(crate) fn read(pgn: &PgnGame) -> GameRecord {
    let game = &pgn.game;
    let mut record = GameRecord::new(0, &Game::new(*game.start()));
    (record.end, record.winner) = result_of(pgn);
    let comment = |ply: usize| pgn.comments.get(ply).map_or("", String::as_str);
    let label = |ply: usize| score_in(comment(ply), record.turn(ply)).or(record.result(record.turn(ply)));
    let labels: Vec<_> = (0..game.moves().len()).map(label).collect();
    // A target draws on all later values, so none of those may be missing.
    let first_labelled = labels.iter().rposition(Option::is_none).map_or(0, |last| last + 1);
    for (ply, (&mv, label)) in game.moves().iter().zip(labels).enumerate() {
        record.push(mv, label.unwrap_or(Wdl::DRAW), &[]);
        if ply < first_labelled || comment(ply) == UNSEARCHED {
            record.set_weight(ply, 0.0);
        }
    }
    record
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_found_in_each_programs_comments_and_not_in_prose() {
        for (comment, centipawns) in [
            ("+0.35", Some(35)),
            ("-1.20/14 0.51s", Some(-120)),
            ("0.00/9 0.1s", Some(0)),
            ("-M4/20 0.2s", Some(-2000)),
            ("[%clk 0:01:00] [%eval 0.35,20]", Some(-35)),
            ("[%eval #-3]", Some(2000)),
            ("d=20, wv=-0.50, tl=100", Some(50)),
            ("0.5s", None),
            ("1/2 was agreed", None),
            ("1.e4 is better", None),
            ("+-", None),
            ("[%eval nan]", None),
            ("book", None),
        ] {
            let found = score_in(comment, Color::Black).map(Wdl::centipawns);
            let capped = |centipawns: i32| centipawns.clamp(-1999, 1999);
            assert_eq!(found.map(capped), centipawns.map(capped), "{comment}");
        }
    }
}
