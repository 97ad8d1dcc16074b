//! A run keeps what it has made, writes only into its own directory, and spends the budget that it was given.

use std::process::Command;

use crate::harness::{Running, Sandbox, number, wait_until};
use crate::train::{ENDLESS, check_whole, rows, tiny};

fn send(running: &mut Running, signal: &str) {
    let line = format!("kill -{signal} {}", running.child().id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

fn contents(sandbox: &Sandbox, folder: &str) -> Vec<(Vec<u8>, String)> {
    sandbox.files(folder).into_iter().map(|file| (sandbox.bytes(&file), file)).collect()
}

#[test]
fn a_run_whose_directory_is_replaced_stops_and_both_runs_stay_whole() {
    let sandbox = tiny();
    let mut first = sandbox.spawn(&format!("train tiny.toml --out a {ENDLESS}"));
    wait_until("a generation", || sandbox.read("a/metrics.jsonl").contains('\n'));
    send(&mut first, "STOP");
    std::fs::rename(sandbox.path("a"), sandbox.path("b")).unwrap();
    sandbox.ok("train tiny.toml --out a --set width=64 --set run.generations=1");
    let second = contents(&sandbox, "a");

    let ran = first.signal("CONT");
    assert!(ran.code == Some(1) && ran.stderr.contains("was moved"), "{ran:?}");
    assert!(contents(&sandbox, "a") == second);
    let goal = rows(&sandbox, "b").len() + 2;
    sandbox.ok(&format!("train b --set run.generations={goal}"));
    assert_eq!(check_whole(&sandbox, "b").len(), goal);
}

#[test]
fn a_plan_beyond_the_disk_is_shown_by_the_dry_run_and_refused_unless_files_may_be_deleted() {
    let sandbox = tiny();
    let vast = "--set run.generations=0 --set run.games=1000000000000000";
    let plan = sandbox.ok(&format!("train tiny.toml {vast} --dry-run")).stdout;
    assert!(plan.contains("keep_mb = 0\n") && plan.contains("This plan is refused"), "{plan}");
    sandbox.refuses(&format!("train tiny.toml {vast}"), "set `run.keep_mb`");
    sandbox.write("study.toml", "extend = 'tiny.toml'\n[sweep]\nseeds = 1\n[grid]\nreuse = [2]");
    sandbox.refuses(&format!("sweep study.toml {vast}"), "set `run.keep_mb`");
    assert!(!sandbox.path("runs").exists());

    let bounded = sandbox.spawn(&format!("train tiny.toml {vast} --set run.keep_mb=100"));
    wait_until("a generation", || sandbox.read("runs/tiny/metrics.jsonl").contains('\n'));
    assert_eq!(bounded.signal("TERM").code, Some(130));
}

#[test]
fn a_stored_run_deletes_files_only_if_its_user_chose_that() {
    let sandbox = tiny();
    sandbox.ok("train tiny.toml --out run --set run.generations=1 --set run.keep_mb=2000");

    assert_eq!(keep_mb_when_extended(&sandbox), 2000);

    // The first release wrote no version, and stored a limit that nobody had asked for.
    let config = sandbox.read("run/config.toml");
    let released = config.split_once('\n').unwrap().1;
    sandbox.write("run/config.toml", released);
    assert_eq!(keep_mb_when_extended(&sandbox), 0);
    sandbox.write("run/config.toml", released.replace("keep_mb = 2000", "keep_mb = 700"));
    assert_eq!(keep_mb_when_extended(&sandbox), 700);
}

#[test]
fn a_run_from_before_the_tactical_weight_goes_on_without_it() {
    let sandbox = tiny();
    sandbox.ok("train tiny.toml --out run --set run.generations=1");
    let config = sandbox.read("run/config.toml");
    assert!(config.contains("tactical_weight = 0.15\n"));
    sandbox.write("run/config.toml", config.replace("tactical_weight = 0.15\n", ""));
    sandbox.ok("train tiny.toml --out run --set run.generations=2");
    assert!(sandbox.read("run/config.toml").contains("tactical_weight = 1.0\n"));
}

/// Extends `run` by a generation, and returns the `keep_mb` that it then has.
fn keep_mb_when_extended(sandbox: &Sandbox) -> u64 {
    sandbox.ok(&format!("train run --set run.generations={}", rows(sandbox, "run").len() + 1));
    sandbox.read("run/config.toml").lines().find_map(|line| line.strip_prefix("keep_mb = ")).unwrap().parse().unwrap()
}

#[test]
fn a_limit_of_another_kind_extends_a_run_that_its_time_has_ended() {
    let sandbox = tiny();
    let first = sandbox.json("train tiny.toml --out run --minutes 0.001 --set run.generations=0");
    let goal = number(&first["metrics"]["games"]) + 60.0;
    assert_eq!(number(&sandbox.json(&format!("train run --set run.games={goal}"))["metrics"]["games"]), goal);
}

#[test]
fn a_budget_in_evaluations_is_spent_by_games_that_never_finish() {
    let sandbox = tiny();
    let keys = "--set run.generations=0 --set run.evaluations=5000 --set selfplay.nodes=100000000 --set time_share=0";
    let row = &sandbox.json(&format!("train tiny.toml {keys} --set search.search=puct --set memory_mb=16"))["metrics"];
    assert!(row["games"] == 0 && number(&row["evaluations"]) >= 5000.0 && number(&row["flops"]) > 0.0, "{row}");
}
