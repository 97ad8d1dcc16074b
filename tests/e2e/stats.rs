use std::collections::HashMap;

use lojfer_arena::stats::{EloModel, Pairs, Sprt};

use crate::harness::{Sandbox, number, public_data};

type Row = HashMap<String, String>;

/// The rows of a public table that have pair counts.
fn table(name: &str) -> Vec<(Pairs, Row)> {
    let rows =
        csv::Reader::from_path(public_data("stats").join(name)).unwrap().into_deserialize::<Row>().map(Result::unwrap);
    let pairs = |row: &Row| Pairs(std::array::from_fn(|kind| row[&format!("p{kind}")].parse().unwrap()));
    rows.filter(|row| !row["p0"].is_empty()).map(|row| (pairs(&row), row)).collect()
}

/// Compares every figure that a row gives, and returns how many there were.
fn check(pairs: Pairs, row: &Row, tolerance: fn(&str) -> f64) -> usize {
    let llr = row.get("elo0").filter(|bound| !bound.is_empty()).map(|elo0| {
        let model = if row["model"] == "logistic" { EloModel::Logistic } else { EloModel::Normalized };
        Sprt::new(elo0.parse().unwrap(), row["elo1"].parse().unwrap(), model, 0.05, 0.05).unwrap().llr(pairs)
    });
    let figures = [
        ("elo", pairs.elo()),
        ("elo_err", pairs.elo_error()),
        ("nelo", pairs.nelo()),
        ("nelo_err", if row["source"] == "fastchess" { pairs.nelo_error_simple() } else { pairs.nelo_error() }),
        ("los_pct", 100.0 * pairs.los()),
        ("score", pairs.score()),
        ("llr", llr.unwrap_or(f64::NAN)),
    ];
    let given = figures
        .into_iter()
        .filter_map(|(name, ours)| Some((name, ours, row.get(name).filter(|text| !text.is_empty())?)));
    given
        .inspect(|(name, ours, text)| {
            assert!((ours - text.parse::<f64>().unwrap()).abs() <= tolerance(text), "{name} {ours} {row:?}")
        })
        .count()
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_public_figures_of_fishtest_are_reproduced_to_rounding() {
    let half_a_digit = |text: &str| 0.5001 / 10_f64.powi(text.split_once('.').map_or(0, |parts| parts.1.len() as i32));
    for name in ["fishtest-sprt.csv", "fishtest-elo.csv"] {
        let rows = table(name);
        assert!(rows.len() > 20 && rows.iter().all(|(pairs, row)| check(*pairs, row, half_a_digit) > 0));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_public_figures_of_fastchess_are_reproduced() {
    let rows = table("fastchess.csv");
    let their_tolerance = |text: &str| 0.01 * (1.0 + text.parse::<f64>().unwrap().abs());
    assert!(rows.len() == 8 && rows.iter().all(|(pairs, row)| check(*pairs, row, their_tolerance) > 0));
}

#[test]
fn the_command_prints_the_figures() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("stats --pairs 10,20,30,30,10 --elo0=-1.5 --elo1=5");
    // The score is 52.5%, with a variance of 0.080625 a pair.
    for (name, expected) in [("elo", 17.39), ("elo_error", 38.93), ("nelo", 21.63), ("los", 0.8107)] {
        assert!((number(&report[name]) - expected).abs() < 0.01, "{name}: {report}");
    }
    assert!((0.1..0.3).contains(&number(&report["llr"])));
    sandbox.refuses("stats --pairs 1,2,3", "give 5 numbers");
}

#[test]
fn a_match_corrects_for_overshoot_and_a_resumed_one_does_so_alike() {
    let sandbox = Sandbox::new();
    let line = "match material random --nodes 30 --max-moves 60 --sprt 0,60";
    let whole = sandbox.json(line);
    let overshoot = number(&whole["llr_overshoot"][1]);
    assert!(whole["verdict"] == "H1" && overshoot > 0.0, "{whole}");
    assert!(number(&whole["llr"]) >= number(&whole["llr_bounds"][1]) - overshoot);
    sandbox.ok(&format!("{line} --journal j.jsonl --games 6"));
    let resumed = sandbox.json(&format!("{line} --journal j.jsonl"));
    for field in ["pairs", "llr", "llr_overshoot", "verdict"] {
        assert_eq!(resumed[field], whole[field]);
    }
}
