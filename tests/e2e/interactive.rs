use serde_json::json;

use crate::harness::{Sandbox, number};

fn play(flags: &str, typed: &str) -> String {
    let sandbox = Sandbox::new();
    let mut running = sandbox.spawn(&format!("play --nodes 300 {flags}"));
    running.send(typed);
    let ran = running.finish();
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout
}

#[test]
fn a_person_can_move_take_back_and_resign() {
    let screen = play("", "undo\ne5\ng1f3\nundo\nfen\ne4\ndraw\nresign");
    for part in [
        "You play White against default.",
        " 1  R  N  B  Q  K  B  N  R ",
        "no move to take back",
        "`e5` is illegal",
        "RNBQKBNR w KQkq - 0 1",
        "declined",
        "Black wins: resignation",
        "\n1. e4 ",
    ] {
        assert!(screen.contains(part), "{part}\n{screen}");
    }
}

#[test]
fn a_losing_opponent_accepts_a_draw_and_mate_ends_the_game() {
    assert!(play("--black --fen 'q6k/8/8/8/8/8/8/4K3 w - -'", "draw").contains("Draw: agreed draw"));
    assert!(play("--fen '6k1/5ppp/8/8/8/8/8/R3K3 w - -'", "Ra8").contains("White wins: checkmate"));
}

#[test]
fn analysis_shows_priors_visits_values_and_lines() {
    let (sandbox, command) = (Sandbox::new(), "analyse '4k3/8/8/3q4/4P3/8/7P/4K3 w - -' --nodes 1000");
    let report = sandbox.json(command);
    let sum = |key: &str| report["moves"].as_array().unwrap().iter().map(|entry| number(&entry[key])).sum::<f64>();
    assert!(
        report["best"] == json!("e4d5") && sum("visits") == 1000.0 && (sum("prior") - 1.0).abs() < 0.01,
        "{report}"
    );
    assert!(sandbox.ok(command).stdout.lines().nth(1).unwrap().contains("  1. exd5 K"));
    sandbox.refuses("analyse '7k/5Q2/6K1/8/8/8/8/8 b - -'", "stalemate");
}
