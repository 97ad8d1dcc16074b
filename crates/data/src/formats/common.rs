//! What the formats share: which positions are written, and how scores and results are converted.

use lojfer_eval::Wdl;
use lojfer_rules::{Color, Game, Position};

use crate::{End, GameRecord};

/// A game cut short counts as won if its last search gave the side at least this score.
const DECISIVE_SCORE: f32 = 0.75;

/// The positions that training would draw, each with its index among the searched ones.
pub(super) fn weighted_positions(record: &GameRecord) -> impl Iterator<Item = (usize, Position)> {
    let mut position = *record.start();
    record.moves().iter().enumerate().filter_map(move |(ply, &mv)| {
        let before = position;
        position.play(mv);
        let index = ply.checked_sub(record.opening_plies())?;
        (record.weight(index) > 0.0).then_some((index, before))
    })
}

/// White's centipawns at a searched position.
pub(super) fn white_centipawns(record: &GameRecord, index: usize) -> i16 {
    let for_mover = record.value(index).centipawns() as i16;
    if record.turn(index) == Color::White { for_mover } else { -for_mover }
}

/// The winner. These formats have no unfinished games, so the last search value decides one.
pub(super) fn winner(record: &GameRecord) -> Option<Color> {
    if record.end != End::PlyLimit || record.positions() == 0 {
        return record.winner;
    }
    let last = record.positions() - 1;
    let score = record.value(last).score();
    let mover = record.turn(last);
    let leader = if score > 0.5 { mover } else { !mover };
    (score.max(1.0 - score) >= DECISIVE_SCORE).then_some(leader)
}

/// White's points, doubled.
pub(super) fn half_points(winner: Option<Color>) -> u8 {
    match winner {
        Some(Color::Black) => 0,
        None => 1,
        Some(Color::White) => 2,
    }
}

pub(super) fn winner_of_half_points(half_points: u8) -> Result<Option<Color>, String> {
    match half_points {
        0 => Ok(Some(Color::Black)),
        1 => Ok(None),
        2 => Ok(Some(Color::White)),
        _ => Err("its result is none of the three".to_owned()),
    }
}

/// The mover's chances by White's centipawns.
pub(super) fn value_of(white_centipawns: f32, turn: Color) -> Wdl {
    Wdl::from_centipawns(if turn == Color::White { white_centipawns } else { -white_centipawns })
}

/// Sets the end of a record that was read, whose moves lead to `game`'s position.
pub(super) fn set_result(record: &mut GameRecord, game: &Game, winner: Option<Color>) {
    record.winner = winner;
    record.end = match game.outcome() {
        Some(outcome) if outcome.winner == winner => outcome.termination.into(),
        _ if winner.is_some() => End::Resignation,
        _ => End::Agreement,
    };
}

/// A game of one position. Its source has no move, so its policy is uniform.
pub(super) fn single_position_game(
    position: Position,
    value: Wdl,
    winner: Option<Color>,
) -> Result<GameRecord, String> {
    let policy: Vec<_> = position.legal_moves().iter().map(|&mv| (mv, 1.0)).collect();
    let &(first, _) = policy.first().ok_or("it has no legal move")?;
    let mut record = GameRecord::new(0, &Game::new(position));
    record.push(first, value, &policy);
    record.winner = winner;
    record.end = if winner.is_some() { End::Resignation } else { End::Agreement };
    Ok(record)
}
