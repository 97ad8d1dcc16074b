//! Going on to the shortest mate, and the lines of mates.

#[path = "../../../tests/support/games.rs"]
mod games;
mod support;

use lojfer_eval::{Batch, Evaluator, Material};
use lojfer_rules::{Game, Position};
use lojfer_search::{Line, Purpose, Task};
use serde_json::{Value, json};
use support::*;

fn best_line(mut keys: Value, game: &Game, task: &Task) -> Line {
    keys["memory_mb"] = 1.into();
    let mut search = search_with(Purpose::Match, keys);
    search.begin(game, task);
    search.think(&mut Material, &mut Batch::new(Material.needs()), |_| false).unwrap();
    let line = search.lines().remove(0);
    if line.mate.is_some() {
        let conclusion = search.conclude().unwrap();
        assert_eq!(conclusion.mate, line.mate);
    }
    line
}

fn mate_in(moves: u32) -> Task {
    let mut task = Task::nodes(100_000);
    task.mate = Some(moves);
    task
}

fn positions() -> Vec<Position> {
    let games = games::random_games(20);
    let all: Vec<Position> = games.into_iter().flat_map(|game| game.positions().to_vec()).collect();
    all.into_iter().step_by(5).filter(|position| position.has_legal_move() && position.halfmove_clock() < 80).collect()
}

#[test]
fn the_solver_finds_exactly_the_mates_that_brute_force_does() {
    let mut mates = 0;
    for position in positions() {
        let found = best_line(json!({ "search": "policy" }), &Game::new(position), &mate_in(2)).mate;
        assert_eq!(found, (1..=2).find(|&moves| mates_within(&position, moves)), "{position}");
        mates += usize::from(found == Some(2));
    }
    assert!(mates > 5, "{mates}");
}

#[test]
fn a_reported_mate_has_its_whole_line_and_a_short_one_is_the_shortest() {
    let mut task = Task::nodes(600);
    task.shortest_mate = true;
    for name in ["alphabeta", "puct", "graph"] {
        let mut mates = 0;
        for position in positions() {
            let line = best_line(json!({ "search": name }), &Game::new(position), &task);
            let Some(moves) = line.mate else { continue };
            let end = after_legal_moves(position, &line.moves);
            assert!(end.unwrap().is_checkmate(), "{name} {position}");
            assert_eq!(line.moves.len() as i32, 2 * moves.abs() - i32::from(moves > 0), "{name} {position}");
            let shorter = (moves.abs() - 1).min(2);
            let has_shorter =
                if moves > 0 { mates_within(&position, shorter) } else { is_mated_within(&position, shorter) };
            assert!(!has_shorter, "{name} {position}");
            mates += 1;
        }
        assert!(mates > 20, "{name}: {mates}");
    }
}

#[test]
fn the_solver_knows_the_draws_and_the_moves_allowed() {
    let mate = |game: &Game, task: &Task| best_line(json!({ "search": "policy" }), game, task).mate;
    // Only Kb6 and Kc7 mate in two.
    let fen = |clock: u32| format!("k7/8/2K5/8/8/8/8/7R w - - {clock} 80");
    assert_eq!(mate(&game(&fen(97), ""), &mate_in(2)), Some(2));
    assert_eq!(mate(&game(&fen(98), ""), &mate_in(2)), None);

    let fresh = game(&fen(0), "");
    let only = |text: &str| {
        let mut task = mate_in(2);
        task.moves = vec![fresh.position().parse_uci(text).unwrap()];
        task
    };
    assert_eq!(mate(&fresh, &only("c6b6")), Some(2));
    assert_eq!(mate(&fresh, &only("h1h2")), None);
    // Here the position after Kb6 would stand for the third time.
    let repeated = game("k7/8/1K6/8/8/8/8/7R b - - 0 1", "Kb8 Kc6 Ka8 Kb6 Kb8 Kc6 Ka8");
    assert_eq!(mate(&repeated, &only("c6b6")), None);
}
