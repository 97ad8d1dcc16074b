//! What a run chooses for its cores, and which weights play its games.

use std::collections::BTreeMap;
use std::process::Command;

use lojfer_data::GameRecord;
use serde_json::json;

use crate::experiments::outcome;
use crate::harness::{Sandbox, wait_until};
use crate::train::{ENDLESS, check_whole, rows, tiny};

const GATED: &str = "--set rating.gating=true --set rating.gate_games=10 --set rating.nodes=4 --set time_share=0";
/// One worker plays the games in the order of their numbers.
const ONE_WORKER: &str = "--set run.workers=1";

fn games(sandbox: &Sandbox, run: &str) -> BTreeMap<u64, GameRecord> {
    outcome(sandbox, run).0.into_iter().map(|game| (game.number, game)).collect()
}

/// For each game from number `first` on that both runs have, whether it is the same. That takes the same weights.
fn agreement(sandbox: &Sandbox, runs: [&str; 2], first: u64) -> Vec<bool> {
    let [one, other] = runs.map(|run| games(sandbox, run));
    let same: Vec<_> = one.range(first..).filter_map(|(number, game)| Some(other.get(number)? == game)).collect();
    assert!(same.len() >= 20, "{runs:?} share only {} games", same.len());
    same
}

fn champions(sandbox: &Sandbox, run: &str) -> Vec<u64> {
    rows(sandbox, run).iter().filter_map(|row| row["champion"].as_u64()).collect()
}

#[test]
fn under_gating_only_a_generation_that_scores_enough_plays() {
    let sandbox = tiny();
    let train = |run: &str, score: u8, rate: f64, budget: &str| {
        format!(
            "train tiny.toml {GATED} {ONE_WORKER} --out {run} {budget} \
             --set gate_score={score} --set learning_rate={rate} --set warmup_steps=0"
        )
    };
    let running = [("shut", 1), ("open", 0)].map(|(run, score)| sandbox.spawn(&train(run, score, 0.00001, ENDLESS)));
    let is_under_way = |run| rows(&sandbox, run).len() >= 4;
    wait_until("both runs are under way", || is_under_way("shut") && is_under_way("open"));
    wait_until("promoted weights play", || agreement(&sandbox, ["shut", "open"], 0).contains(&false));
    drop(running);
    assert!(!agreement(&sandbox, ["shut", "open"], 0)[..30].contains(&false));
    assert_eq!(champions(&sandbox, "shut")[..4], [0; 4]);
    assert_eq!(champions(&sandbox, "open")[..4], [1, 2, 3, 4]);

    sandbox.ok(&train("shut-too", 1, 0.00002, "--set run.generations=4"));
    let [one, other] = ["shut", "shut-too"].map(|run| sandbox.bytes(&format!("{run}/checkpoints/000004.safetensors")));
    assert!(one != other && !agreement(&sandbox, ["shut", "shut-too"], 0).contains(&false));
}

#[test]
fn gating_that_is_turned_on_later_starts_from_the_newest_network() {
    let sandbox = tiny();
    let shut = format!("{GATED} {ONE_WORKER} --set gate_score=1 --set run.generations=5");
    sandbox.ok(&format!("train tiny.toml {shut} --out untrained --set learning_rate=0.00001"));
    sandbox.ok(&format!("train tiny.toml {ONE_WORKER} --out late --set warmup_steps=0"));
    assert!(
        Command::new("cp").arg("-R").args(["late", "twin"].map(|run| sandbox.path(run))).status().unwrap().success()
    );
    let first = games(&sandbox, "late").keys().last().unwrap() + 1;
    sandbox.ok(&format!("train late {shut} --set learning_rate=0.00001"));
    sandbox.ok(&format!("train twin {shut} --set learning_rate=0.00002"));

    assert_eq!(champions(&sandbox, "late"), [3, 3]);
    assert!(!agreement(&sandbox, ["late", "twin"], first).contains(&false));
    assert!(!agreement(&sandbox, ["late", "untrained"], first).contains(&true));
}

#[test]
#[ignore = "slow"]
fn the_cores_decide_the_threads_and_the_run_says_so() {
    let sandbox = tiny();
    let plan = sandbox.json("train --dry-run --set run.cores=16 --set run.loaders=3");
    assert_eq!(plan["threads"], json!({ "cores": 16, "workers": 16, "loaders": 3, "learners": 5 }));
    assert_eq!(plan["config"]["training"]["batch_size"], 4096);
    let pinned = sandbox.spawn_under(&["taskset", "-c", &first_cpu()], "train --dry-run").finish();
    assert!(pinned.stdout.contains("# Cores: 1. Workers: 1."), "{pinned:?}");

    let mut running = sandbox.spawn(&format!("train tiny.toml --set run.cores=5 --set training.threads=2 {ENDLESS}"));
    wait_until("a generation", || !rows(&sandbox, "runs/tiny").is_empty());
    let tasks = std::fs::read_dir(format!("/proc/{}/task", running.child().id())).unwrap().flatten();
    let names: String = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("comm")).ok()).collect();
    for name in ["selfplay-4", "intake", "loader-0", "learner-1", "publisher", "rater", "checkpointer"] {
        assert!(names.lines().any(|own| own == name), "{name} is not among {names}");
    }
    let ran = running.signal("INT");
    assert!(ran.stderr.contains("5 cores: 5 workers, 1 loader, 2 learner threads, batches of 256"), "{ran:?}");
    assert!(check_whole(&sandbox, "runs/tiny").iter().all(|row| row["limited_by"].is_string()));
}

fn first_cpu() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    allowed.chars().take_while(char::is_ascii_digit).collect()
}
