//! Lines of `FEN | centipawns | result`. Both numbers are White's, as bullet reads them.

use std::io::Write;

use lojfer_rules::{Color, Position};

use super::common::{half_points, single_position_game, value_of, weighted_positions, white_centipawns, winner};
use crate::GameRecord;

/// Returns how many positions it has added.
pub(crate) fn write(record: &GameRecord, out: &mut Vec<u8>) -> u64 {
    let result = ["0.0", "0.5", "1.0"][usize::from(half_points(winner(record)))];
    let mut count = 0;
    for (index, position) in weighted_positions(record) {
        writeln!(out, "{position} | {} | {result}", white_centipawns(record, index))
            .expect("writing to memory does not fail");
        count += 1;
    }
    count
}

/// Whether a file's first line is of this format and not PGN's.
pub(crate) fn is_line(line: &str) -> bool {
    line.matches('|').count() == 2 && line.split('|').next().is_some_and(|fen| fen.trim().parse::<Position>().is_ok())
}

pub(crate) fn read(line: &str) -> Result<GameRecord, String> {
    let [fen, score, result] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
        return Err("a line is FEN | centipawns | result".to_owned());
    };
    let position: Position = fen.parse().map_err(|error| format!("{error}"))?;
    let score = score.parse::<f32>().ok().filter(|score| score.is_finite()).ok_or("its score is not a number")?;
    let winner = match result.trim_matches(['[', ']']) {
        "1.0" | "1" | "1-0" => Some(Color::White),
        "0.5" | "1/2" | "1/2-1/2" => None,
        "0.0" | "0" | "0-1" => Some(Color::Black),
        _ => return Err("its result is not 1.0, 0.5 or 0.0".to_owned()),
    };
    single_position_game(position, value_of(score, position.turn()), winner)
}
