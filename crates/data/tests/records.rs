//! Records on their way through shards, targets, the window and batches.

#[path = "../../../tests/support/games.rs"]
mod games;

use lojfer_data::{
    End, GameRecord, PlaneBatch, ShardError, ShardWriter, SparseBatch, Target, TdLambda, Window, decode_shard,
};
use lojfer_eval::planes::{AlphaZero, Compact, Encoder, Packed};
use lojfer_eval::sparse::{MAX_ACTIVE, MoveFeatures, View};
use lojfer_eval::{Batch, Needs, Wanted, Wdl};
use lojfer_rules::{Color, Game, Move, Position};

/// A made-up search result that follows from the position.
fn policy(position: &Position) -> Vec<(Move, f32)> {
    let weights = position.legal_moves().into_iter().map(|mv| (mv, 0.6_f32.powi(i32::from(mv.bits() % 19))));
    let total: f32 = weights.clone().map(|(_, weight)| weight).sum();
    weights.map(|(mv, weight)| (mv, weight / total)).collect()
}

fn record(number: u64, game: &Game, opening_plies: usize, value: Wdl) -> GameRecord {
    let mut opening = Game::new(*game.start());
    for &mv in &game.moves()[..opening_plies] {
        opening.play(mv);
    }
    let mut record = GameRecord::new(number, &opening);
    for (position, &mv) in game.positions().iter().zip(game.moves()).skip(opening_plies) {
        record.push(mv, value, &policy(position));
    }
    if let Some(outcome) = game.outcome() {
        record.end = outcome.termination.into();
        record.winner = outcome.winner;
    }
    record
}

fn records() -> Vec<GameRecord> {
    let mut crowded = Game::new("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -".parse().unwrap());
    crowded.play(*crowded.position().legal_moves().iter().max().unwrap());
    let value = Wdl::from_score(0.3, 0.2);
    let random =
        games::random_games(100).zip(1..).map(|(game, number)| record(number, &game, number as usize % 4, value));
    random.chain([record(u64::MAX, &crowded, 0, value)]).collect()
}

fn shard(records: &[GameRecord]) -> Vec<u8> {
    let mut writer = ShardWriter::default();
    for record in records {
        writer.push(record);
    }
    writer.finish()
}

/// A window of the records after a trip through a shard, labelled by their search values.
fn window_from_disk(records: &[GameRecord]) -> Window {
    let mut window = Window::new(TdLambda(0.0));
    for record in decode_shard(&shard(records)).unwrap() {
        window.push(record);
    }
    window
}

#[test]
fn records_round_trip_whole() {
    let records = records();
    assert!(records.iter().any(|record| record.positions() > 500));
    assert_eq!(decode_shard(&shard(&records)).unwrap(), records);
    assert_eq!(decode_shard(&shard(&[])).unwrap(), []);
}

#[test]
fn any_cut_or_flipped_bit_is_noticed() {
    let bytes = shard(&records()[100..]);
    for at in 0..bytes.len() {
        assert!(decode_shard(&bytes[..at]).is_err());
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(decode_shard(&flipped).is_err());
    }
}

#[test]
fn a_newer_shard_is_refused_by_its_version() {
    let mut bytes = b"LOJSHARD\x07\0\0\0".to_vec();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    assert_eq!(decode_shard(&bytes), Err(ShardError::Newer(7)));
}

#[test]
fn batches_from_disk_hold_what_the_search_saw() {
    let records = records();
    let window = window_from_disk(&records);
    let samples = window.sample(2000, 1);
    let batch = SparseBatch::new(&samples, &Default::default(), 1.0, 1.0);
    let games: Vec<_> = records.iter().map(|record| (record.number, record.game())).collect();
    for (row, sample) in samples.iter().enumerate() {
        let (_, game) = games.iter().find(|(number, _)| *number == sample.record().number).unwrap();
        let position = game.positions()[sample.record().opening_plies() + sample.index()];
        let view = View::new(&position, Default::default());
        assert_eq!(batch.inputs.get(row), view.inputs(&mut [0; MAX_ACTIVE]));
        let rows = batch.policy_rows.get(row);
        let labels = &batch.labels[batch.moves.span(row..row + 1)];
        assert_eq!(labels.len(), position.legal_moves().len());
        for (slot, (mv, share)) in policy(&position).into_iter().enumerate() {
            let [departure, kind] = batch.moves.get(row)[slot];
            let stored = MoveFeatures { arrival: rows[slot], departure: rows[usize::from(departure)], kind };
            assert_eq!(stored, view.moves().features(mv));
            assert!((labels[slot] - share).abs() < 0.2 * share + 0.001, "{} for {share}", labels[slot]);
        }
        assert!((labels.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        let [win, _, loss] = batch.values[row];
        assert!((win - 0.2).abs() < 0.01 && (loss - 0.6).abs() < 0.01);
    }
}

fn played(moves: &str) -> Game {
    let mut game = Game::default();
    for san in moves.split(' ') {
        game.play(game.position().parse_san(san).unwrap());
    }
    game
}

#[test]
fn checks_and_captures_count_for_less_in_a_batchs_values() {
    let mut window = Window::new(TdLambda(0.0));
    window.push(record(0, &played("e4 f5 Qh5+ g6 exf5"), 0, Wdl::DRAW));
    let samples: Vec<_> = (0..5).map(|index| window.get(index).unwrap()).collect();
    let batch = SparseBatch::new(&samples, &Default::default(), 1.0, 0.5);
    assert!(batch.values.iter().map(|labels| labels.iter().sum::<f32>()).eq([1.25, 1.25, 1.25, 0.625, 0.625]));
}

#[test]
fn a_runs_batches_take_every_position_once_before_they_repeat() {
    let mut window = Window::new(TdLambda(0.0));
    for number in 0..6 {
        window.push(record(number, &played("e4 e5 Nf3 Nc6"), 0, Wdl::DRAW));
    }
    let batch = |step: u64| {
        let snapshot = window.at(lojfer_data::Cursor { draws: 8 * step, positions: 24 });
        snapshot.sample(8, step).iter().map(|sample| (sample.record().number, sample.index())).collect::<Vec<_>>()
    };
    assert_eq!((5..8).flat_map(batch).collect::<std::collections::HashSet<_>>().len(), 24);
}

#[test]
fn the_mating_sides_last_label_is_a_win_after_any_opening() {
    for game in [played("f3 e5 g4 Qh4"), played("e4 f6 d4 g5 Qh5")] {
        for opening_plies in 0..4 {
            let values = TdLambda(1.0).values(&record(0, &game, opening_plies, Wdl::DRAW));
            assert!(values.iter().rev().zip([Wdl::WIN, Wdl::LOSS].iter().cycle()).all(|(got, want)| got == want));
            assert_eq!(values.len(), game.moves().len() - opening_plies);
        }
    }
}

#[test]
fn td_lambda_mixes_search_values_with_the_result() {
    let values = TdLambda(0.5).values(&record(0, &played("f3 e5 g4 Qh4"), 2, Wdl::DRAW));
    assert!((values[1].win - 0.5).abs() < 1e-4 && (values[0].loss - 0.25).abs() < 1e-4, "{values:?}");
}

#[test]
fn a_game_cut_short_bootstraps_its_value() {
    let record = record(0, &played("e4 e5 Nf3"), 0, Wdl::from_score(0.9, 0.0));
    assert_eq!((record.end, record.result(Color::White)), (End::PlyLimit, None));
    let scores: Vec<_> = TdLambda(1.0).values(&record).iter().map(|value| (value.score() * 10.0).round()).collect();
    assert_eq!(scores, [9.0, 1.0, 9.0]);
}

/// Only Black's first move has a score, of 0.9.
fn partly_scored(winner: Option<Color>) -> GameRecord {
    let mut record = GameRecord::new(0, &Game::default());
    for (ply, &mv) in played("e4 e5 Nf3").moves().iter().enumerate() {
        record.push(mv, (ply == 1).then(|| Wdl::from_score(0.9, 0.0)), &[]);
    }
    if winner.is_some() {
        (record.end, record.winner) = (End::Resignation, winner);
    }
    record.unweight_unlabelled();
    record
}

#[test]
fn a_missing_score_stays_missing_in_a_shard() {
    let records = [partly_scored(None)];
    let read = decode_shard(&shard(&records)).unwrap();
    assert_eq!([0, 1, 2].map(|position| read[0].search_value(position).is_some()), [false, true, false]);
    assert_eq!(read, records);
}

#[test]
fn targets_pass_over_a_missing_score() {
    let percents = |record: &GameRecord| -> Vec<_> {
        TdLambda(0.5).values(record).iter().map(|value| (value.score() * 100.0).round()).collect()
    };
    assert_eq!(percents(&partly_scored(Some(Color::White))), [55.0, 45.0, 100.0]);
    let unfinished = partly_scored(None);
    assert_eq!(percents(&unfinished)[..2], [10.0, 90.0]);
    assert_eq!([0, 1, 2].map(|position| unfinished.weight(position)), [1.0, 1.0, 0.0]);
}

#[test]
fn a_position_without_a_label_is_not_drawn_even_if_nearly_all_are_such() {
    let mut window = Window::new(TdLambda(0.5));
    let mut blank = GameRecord::new(1, &Game::default());
    blank.push(played("e4").moves()[0], None, &[]);
    blank.unweight_unlabelled();
    window.push(partly_scored(None));
    for _ in 0..5000 {
        window.push(blank.clone());
    }
    assert!(window.sample(20, 0).iter().all(|sample| sample.record().number == 0 && sample.index() < 2));
}

#[test]
fn the_window_keeps_the_newest_games_and_samples_positions_evenly() {
    let mut window = Window::new(TdLambda(0.0));
    assert!(window.sample(5, 0).is_empty());
    for (number, moves) in (0..).zip(["e4 e5", "d4", "c4 c5 Nc3"]) {
        window.push(record(number, &played(moves), 0, Wdl::DRAW));
    }
    window.trim(4);
    let samples = window.sample(4000, 0);
    let share = |number| samples.iter().filter(|sample| sample.record().number == number).count() as f32 / 4000.0;
    assert_eq!((window.positions(), share(0)), (4, 0.0));
    assert!((share(1) - 0.25).abs() < 0.03);
}

#[test]
fn plane_batches_from_disk_hold_what_the_search_saw() {
    let shuffle = played("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8 Nc3 Nc6 Nb1 Nb8 e4 e5");
    let mut records = records()[..3].to_vec();
    records.extend((500..520).map(|number| record(number, &shuffle, 1, Wdl::DRAW)));
    let window = window_from_disk(&records);
    let samples = window.sample(1000, 1);
    for encoder in [&Compact as &dyn Encoder, &AlphaZero] {
        let batch = PlaneBatch::new(&samples, encoder);
        let (bits, constants) = encoder.planes();
        let mut without_history = 0;
        for (row, sample) in samples.iter().enumerate() {
            let game = sample.record().game();
            let ply = sample.record().opening_plies() + sample.index();
            let [whole, alone] = [0, ply].map(|first| {
                let mut search = Batch::new(Needs::batched(1, encoder.history()));
                let mut packed = Packed::default();
                search.push(&game.positions()[first..=ply], Wanted::Both);
                packed.push(encoder, search.frames(0), search.policy(0).0);
                packed
            });
            let seen = &batch.bits[row * bits..][..bits];
            assert!(seen == whole.bits || seen == alone.bits);
            without_history += usize::from(seen != whole.bits);
            assert_eq!(batch.constants[row * constants..][..constants], whole.constants);
            let outputs = batch.policy.outputs.row(row);
            let unpadded = outputs.iter().filter_map(|&output| u16::try_from(output).ok());
            assert!(unpadded.eq(whole.moves));
            let has_reply = sample.index() + 1 < sample.record().positions();
            assert!((batch.reply.labels.row(row).sum() - f32::from(has_reply)).abs() < 1e-5);
            let left = if game.outcome().is_some() { (game.moves().len() - ply) as f32 } else { -1.0 };
            assert_eq!(batch.plies_left[row], left);
        }
        let expected = if encoder.history() > 0 { 80..170 } else { 0..1 };
        assert!(expected.contains(&without_history), "{without_history}");
    }
}

#[test]
fn a_refreshed_game_gets_new_labels_in_its_old_place() {
    let game = played("e4 e5");
    let mut window = window_from_disk(&[record(0, &game, 0, Wdl::DRAW)]);
    let (ticket, _) = window.pick_old(0).unwrap();
    assert!(!window.refresh(ticket, record(0, &played("d4 d5"), 0, Wdl::WIN)));
    assert!(window.refresh(ticket, record(0, &game, 0, Wdl::WIN)));
    assert_eq!((window.positions(), window.sample(1, 0)[0].value()), (2, Wdl::WIN));
    window.push(record(1, &game, 0, Wdl::DRAW));
    window.trim(2);
    assert!(!window.refresh(ticket, record(0, &game, 0, Wdl::WIN)));
}

#[test]
fn weights_survive_a_shard_and_set_how_often_a_position_is_drawn() {
    let mut weighted = record(0, &played("e4 e5 Nf3"), 0, Wdl::DRAW);
    weighted.set_weight(0, 0.0);
    weighted.set_weight(1, 3.0);
    let window = window_from_disk(&[weighted]);
    let samples = window.sample(4000, 0);
    let [never, often] = [0, 1].map(|index| samples.iter().filter(|sample| sample.index() == index).count());
    assert!(never == 0 && (2900..3100).contains(&often), "{never} {often}");
}

#[test]
fn only_a_game_that_was_played_to_its_end_has_moves_left() {
    for &end in End::ALL {
        let mut game = record(0, &played("e4 e5"), 0, Wdl::DRAW);
        game.end = end;
        let window = window_from_disk(&[game]);
        let is_cut = [End::Resignation, End::Agreement, End::PlyLimit].contains(&end);
        let batch = PlaneBatch::new(&[window.get(0).unwrap()], &Compact);
        assert_eq!(batch.plies_left[0], if is_cut { -1.0 } else { 2.0 }, "{end}");
    }
}

#[test]
fn a_snapshot_of_a_window_keeps_its_games_while_the_window_moves_on() {
    let game = played("e4 e5 Nf3");
    let numbers = |window: &Window| -> Vec<u64> {
        (0..window.positions()).map(|index| window.get(index).unwrap().record().number).collect()
    };
    let thrice = |games: std::ops::Range<u64>| -> Vec<u64> { games.flat_map(|number| [number; 3]).collect() };
    let mut window = Window::new(TdLambda(0.0));
    let mut snapshots = Vec::new();
    for number in 0..1000 {
        window.push(record(number, &game, 0, Wdl::DRAW));
        window.trim(900);
        snapshots.push(window.clone());
    }
    let (ticket, old) = window.pick_old(1).map(|(ticket, old)| (ticket, old.number)).unwrap();
    assert!(window.refresh(ticket, record(old, &game, 0, Wdl::WIN)));
    for (snapshot, end) in snapshots.iter().zip(1_u64..) {
        assert_eq!(numbers(snapshot), thrice(end.saturating_sub(300)..end));
    }
    let score = |window: &Window| window.get(3 * (old - 700)).unwrap().value().score();
    assert!(score(&window) > 0.99 && (score(&snapshots[999]) - 0.5).abs() < 0.01);
}

#[test]
fn games_that_were_encoded_apart_make_the_same_shard() {
    let mut joined = ShardWriter::default();
    for record in &records() {
        let mut alone = ShardWriter::default();
        alone.push(record);
        joined.append(alone);
    }
    assert!(joined.finish() == shard(&records()));
}
