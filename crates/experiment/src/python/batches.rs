//! Training batches, and games to label, as the host gets them. Lists are padded to rows of one length.

use lojfer_data::{LabelledGame, Lists, PlaneBatch, SparseBatch};
use lojfer_eval::Wdl;
use lojfer_rules::{Color, Position, Role};
use serde_json::json;

use super::Message;

/// What `cell` makes of each list's items, by their index, in rows as wide as the longest list.
fn padded<T, C: Copy>(lists: &Lists<T>, padding: C, cell: impl Fn(usize, usize) -> C) -> Vec<C> {
    let rows = lists.bounds().len() - 1;
    let width = lists.longest();
    let mut cells = Vec::with_capacity(rows * width);
    for row in 0..rows {
        cells.extend(lists.span(row..row + 1).map(|item| cell(row, item)));
        cells.resize((row + 1) * width, padding);
    }
    cells
}

pub(super) fn with_planes(mut message: Message, batch: &PlaneBatch) -> Message {
    let contiguous = "a new array is contiguous";
    message.fields["rows"] = batch.value.nrows().into();
    message
        .with("bits", &batch.bits)
        .with("constants", &batch.constants)
        .with("moves", batch.policy.outputs.as_slice().expect(contiguous))
        .with("policy", batch.policy.labels.as_slice().expect(contiguous))
        .with("value", batch.value.as_slice().expect(contiguous))
        .with("plies_left", &batch.plies_left)
        .with("extras", &batch.extras)
}

/// Inputs and moves are padded with -1. A move is its arrival's row, its departure's row and its kind.
pub(super) fn with_sparse(mut message: Message, batch: &SparseBatch) -> Message {
    let features = |sample: usize, item: usize| {
        let [departure, kind] = batch.moves.items[item];
        let rows = batch.policy_rows.get(sample);
        let arrival = item - batch.moves.span(sample..sample + 1).start;
        [rows[arrival], rows[usize::from(departure)], kind].map(|index| index as i16)
    };
    message.fields["rows"] = batch.values.len().into();
    message
        .with("inputs", &padded(&batch.inputs, -1, |_, item| batch.inputs.items[item] as i16))
        .with("moves", &padded(&batch.moves, [-1; 3], features))
        .with("policy", &padded(&batch.moves, 0.0, |_, item| batch.labels[item]))
        .with("value", &batch.values)
        .with("plies_left", &batch.plies_left)
        .with("extras", &batch.extras)
}

/// Their arrays lie end to end. A game has a board before each searched move, and one after the last.
pub(super) fn games_to_label(games: &[&mut LabelledGame]) -> Message {
    let chances = |value: Wdl| [value.win, value.draw, value.loss];
    let mut facts = Vec::new();
    let mut pieces = Vec::new();
    let mut turns = Vec::new();
    let mut moves = Vec::new();
    let mut searched = Vec::new();
    let mut values = Vec::new();
    for game in games {
        let record = game.record();
        let mut push_board = |position: &Position| {
            pieces.push(Color::ALL.map(|side| Role::ALL.map(|role| position.pieces(side, role).0)));
            turns.push(u8::from(position.turn() == Color::White));
        };
        let (opening, played) = record.moves().split_at(record.opening_plies());
        let mut position = opening.iter().fold(*record.start(), |position, &mv| position.after(mv));
        push_board(&position);
        for (index, &mv) in played.iter().enumerate() {
            position.play(mv);
            push_board(&position);
            moves.push([mv.from().index() as u8, mv.to().index() as u8]);
            searched.push(record.search_value(index).map_or([f32::NAN; 3], chances));
        }
        values.extend(game.values().iter().copied().map(chances));
        facts.push((played.len(), record.number, record.winner.map(|side| side == Color::White), record.end));
    }
    Message::new("label", json!({ "games": facts }))
        .with("pieces", &pieces)
        .with("turn", &turns)
        .with("moves", &moves)
        .with("search_value", &searched)
        .with("value", &values)
}
