//! What the encoders show of other rules than those of chess.

#[path = "../../../tests/support/games.rs"]
mod games;

use std::collections::BTreeSet;

use lojfer_eval::planes::{AlphaZero, Compact, Encoder, MoveOutput, Packed};
use lojfer_eval::sparse::{InputSet, MAX_ACTIVE, MOVE_KINDS, View};
use lojfer_eval::{Frame, NetworkFile};
use lojfer_rules::{Position, Rules};

fn inputs(position: &Position) -> Vec<u16> {
    View::new(position, InputSet::Structure).inputs(&mut [0; MAX_ACTIVE]).to_vec()
}

fn planes(encoder: &dyn Encoder, position: &Position) -> Packed {
    let mut packed = Packed::default();
    packed.push(encoder, &Frame::of(&[*position], encoder.history()).collect::<Vec<_>>(), &[]);
    packed
}

#[test]
fn every_move_has_its_own_output_and_every_input_its_own_row() {
    for rules in games::rule_sets() {
        for position in games::games_under(&rules, 8000).iter().flat_map(|game| game.positions()) {
            let moves = position.legal_moves();
            let view = View::new(position, InputSet::Structure).moves();
            let features: BTreeSet<_> = moves.iter().map(|&mv| view.features(mv)).collect();
            let outputs: BTreeSet<_> = moves.iter().map(|&mv| Compact.orientation(position).output(mv)).collect();
            assert_eq!([features.len(), outputs.len()], [moves.len(); 2], "{rules}: {position}");
            assert!(features.iter().all(|mv| usize::from(mv.kind) < MOVE_KINDS), "{rules}: {position}");
            assert!(outputs.iter().all(|&output| MoveOutput::of(output.into()).is_some()), "{rules}: {position}");
            assert!(inputs(position).iter().all(|&input| usize::from(input) < InputSet::Structure.rows()));
        }
    }
}

#[test]
fn counters_are_shown_in_rows_that_chess_never_uses() {
    let chess_games: Vec<_> = games::random_games(300).collect();
    let used: BTreeSet<_> = chess_games.iter().flat_map(|game| game.positions()).flat_map(inputs).collect();
    let board = "4k3/8/8/8/8/8/8/4K2R w K -";
    let cases = [
        ("3check", "3+3"),
        ("3check", "2+3"),
        ("3check", "3+2"),
        ("3check", "1+1"),
        ("nocastle10", "0 1"),
        ("nocastle10", "0 10"),
    ];
    let positions =
        cases.map(|(rules, rest)| Position::from_fen(&format!("{board} {rest}"), rules.parse().unwrap()).unwrap());
    let plain = inputs(&board.parse().unwrap());
    for (index, position) in positions.iter().enumerate() {
        assert!(inputs(position).iter().all(|input| plain.contains(input) || !used.contains(input)), "{position}");
        for other in &positions[..index] {
            assert_ne!(inputs(position), inputs(other));
            assert!(
                [&Compact as &dyn Encoder, &AlphaZero]
                    .iter()
                    .all(|&encoder| planes(encoder, position) != planes(encoder, other))
            );
        }
    }
}

#[test]
fn both_sides_of_a_race_see_themselves_go_up_and_black_knows_that_it_moves_last() {
    let white = "racingkings".parse::<Rules>().unwrap().start();
    let [own, mirrored] = [white, white.color_mirror()].map(|position| BTreeSet::from_iter(inputs(&position)));
    let pieces = |inputs: &BTreeSet<u16>| inputs.range(..3072).copied().collect::<Vec<_>>();
    assert!(pieces(&own) == pieces(&mirrored) && mirrored.len() == own.len() + 1);
}

#[test]
fn a_network_file_keeps_its_rules_and_one_without_any_is_for_chess() {
    let mut file = NetworkFile::default();
    assert_eq!(file.rules().unwrap(), Rules::CHESS);
    file.set_rules("torpedo".parse().unwrap());
    assert_eq!(NetworkFile::from_bytes(&file.to_bytes()).unwrap().rules().unwrap().to_string(), "torpedo");
    file.network["rules"] = "atomic".into();
    assert!(file.rules().unwrap_err().to_string().contains("atomic"));
}
