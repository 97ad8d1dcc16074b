//! Budgets in compute, sweeps over them, and runs side by side.

use crate::harness::{Sandbox, number};

const SMALL: &str = "--set width=32 --set min_positions=500 --set training.batch_size=100 --set time_share=0 \
                     --set selfplay.nodes=4 --set run.minutes=0";

#[test]
#[ignore = "slow"]
fn a_run_ends_at_a_budget_in_samples_evaluations_or_cpu_time_and_runs_are_overlaid() {
    let sandbox = Sandbox::new();
    let train = |key: &str, limit: f64| {
        let result = sandbox.json(&format!("train --out {key} {SMALL} --set run.{key}={limit}"));
        assert!(result["finished"] == true && number(&result["metrics"][key]) >= limit, "{result}");
        result["metrics"].clone()
    };
    assert_eq!(train("samples", 3000.0)["samples"], 3000);
    let first = train("evaluations", 20_000.0);
    let second = train("evaluations", number(&first["evaluations"]) + 20_000.0);
    let per_pass =
        |row: &serde_json::Value| number(&row["flops"]) / (number(&row["evaluations"]) + 3.0 * number(&row["samples"]));
    assert!(per_pass(&first) > 1000.0 && (per_pass(&first) / per_pass(&second) - 1.0).abs() < 1e-9);
    assert!(number(&second["cpu_seconds"]) > number(&first["cpu_seconds"]));
    train("cpu_seconds", 0.3);

    let overlay = "report samples evaluations cpu_seconds --games 8 --nodes 2";
    assert_eq!(sandbox.ok(overlay).stdout.trim(), "overlay.html");
    assert!(sandbox.read("overlay.html").contains("Keys in which the runs differ"));
    let table = sandbox.ok(&format!("{overlay} --csv ratings")).stdout;
    assert!(table.lines().count() == 4 && table.contains("\nsamples,0.0,0.0,"), "{table}");
    sandbox.refuses("report samples nothing", "nothing: it is not a run");
    sandbox.refuses("report samples --games 8", "for the pool of several runs");
}

#[test]
fn a_sweep_with_unequal_budgets_and_checkpoints_is_plotted_against_compute() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "[run]\ngames = 40\ngeneration_games = 10\n[sweep]\nseeds = 1\ngames = 4\nnodes = 2\nmax_moves = 20\n\
         [grid]\nrun.games = [40, 160]",
    );
    sandbox.refuses(&format!("sweep s.toml {SMALL}"), "or set `sweep.unequal_budgets`");
    let results =
        sandbox.json(&format!("sweep s.toml {SMALL} --set sweep.unequal_budgets=true --set sweep.checkpoints=1"));
    let points = results["scaling"].as_array().unwrap();
    assert!(points.iter().map(|point| number(&point["share"])).eq([1.0, 1.0, 0.5, 0.5]));
    let flops: Vec<_> = points.iter().map(|point| number(&point["flops"])).collect();
    assert!(flops[2] < flops[0] && flops[0] < flops[1] && flops[3] < flops[1], "{flops:?}");
    assert!(results["winner"].is_null() && results["verdict"].as_str().unwrap().contains("only one seed"));
    let page = sandbox.read("runs/s/report.html");
    assert!(["Elo against FLOPs", "frontier", "No winner"].iter().all(|words| page.contains(words)));
}
