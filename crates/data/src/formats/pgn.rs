//! PGN with a score in each move's comment.

use lojfer_rules::{Color, Game, PgnGame, PgnWriter};

use super::common::set_result;
use super::{Scale, pgn_scores};
use crate::GameRecord;

/// The comment of a move that was not searched.
const UNSEARCHED: &str = "random";

/// A game of `player` against itself. Scores are in pawns, for the side that has just moved.
pub fn game_to_pgn(record: &GameRecord, player: &str) -> String {
    let game = record.game();
    let opening = std::iter::repeat_n(UNSEARCHED.to_owned(), record.opening_plies());
    let score = |index| match record.search_value(index) {
        Some(value) => format!("{:+.2}", f64::from(value.centipawns()) / 100.0),
        None => String::new(),
    };
    let writer = PgnWriter::new(&game)
        .tag("Event", "Self-play")
        .tag("Round", record.number)
        .tag("White", player)
        .tag("Black", player)
        .tag("EndReason", record.end)
        .comments(opening.chain((0..record.positions()).map(score)));
    let writer = if record.has_result() { writer.winner(record.winner) } else { writer };
    writer.to_string()
}

/// The winner, if the game has a result. An end that leaves no move overrules the stated one, but a draw need not
/// be claimed.
fn result_of(pgn: &PgnGame) -> Option<Option<Color>> {
    pgn.game.position().final_outcome().map(|outcome| outcome.winner).or(pgn.result())
}

/// The move played is the policy.
pub(crate) fn read(pgn: &PgnGame, scale: Scale) -> Result<GameRecord, String> {
    let moves = pgn.game.moves();
    if moves.is_empty() {
        return Err("it has no moves".to_owned());
    }
    let opening_plies = pgn.comments.iter().take_while(|comment| *comment == UNSEARCHED).count();
    let mut opening = Game::new(*pgn.game.start());
    for &mv in &moves[..opening_plies] {
        opening.play(mv);
    }
    let mut record = GameRecord::new(0, &opening);
    if let Some(winner) = result_of(pgn) {
        set_result(&mut record, &pgn.game, winner);
    }
    for (&mv, value) in moves.iter().zip(pgn_scores::values(pgn, scale)).skip(opening_plies) {
        record.push(mv, value, &[]);
    }
    record.unweight_unlabelled();
    Ok(record)
}
