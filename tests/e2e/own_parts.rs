//! Programs that register a target or an architecture.

use serde_json::Value;

use crate::harness::Sandbox;

const SMALL: &str = "--set deterministic=true --set min_positions=500 --set training.batch_size=128 --set time_share=0 \
                     --set selfplay.nodes=4 --set max_plies=60";

#[test]
fn a_registered_target_labels_a_run() {
    let sandbox = Sandbox::new();
    let network = |out: &str, target: &str| {
        let line = format!("train --out {out} {SMALL} --set run.games=128 --set width=32 --set value_target={target}");
        sandbox.example("own_target", &line, "");
        sandbox.bytes(&format!("{out}/latest.safetensors"))
    };
    let own = network("a", "n-step");
    assert!(own == network("b", "n-step") && own != network("c", "td-lambda"));
    sandbox.refuses("train a", "not td-lambda, nor a Python function");
}

#[test]
fn registered_features_are_stored_so_that_any_program_resumes_and_plays_them() {
    let sandbox = Sandbox::new();
    sandbox.example("own_target", &format!("train --out a {SMALL} --set run.games=4 --set features=blocked-pawns"), "");
    assert!(sandbox.read("a/config.toml").contains("them.pawns.shift(0, -1)"));
    assert_eq!(sandbox.json("train a --set run.games=8")["metrics"]["games"], 8);
    sandbox.ok("match a random --games 2 --nodes 4");
}

#[test]
fn a_registered_architecture_trains_resumes_plays_and_is_swept() {
    let sandbox = Sandbox::new();
    let json = |line: &str| -> Value {
        serde_json::from_str(&sandbox.example("own_architecture", &format!("{line} --json"), "").stdout).unwrap()
    };
    let train = |out: &str, games: u32| {
        json(&format!(
            "train --out {out} {SMALL} --set architecture=tables --set initial_deviation=0.5 --set run.games={games}"
        ))
    };
    let first = train("a", 64)["metrics"]["value_loss"].as_f64().unwrap();
    assert!(train("a", 640)["metrics"]["value_loss"].as_f64().unwrap() < first);
    assert!(sandbox.read("a/config.toml").contains("architecture = \"tables\"\ninitial_deviation = 0.5"));
    assert_eq!(json("match a a@0 --games 2 --nodes 4 --max-moves 9")["finished"], true);
    sandbox.refuses("match a random", "the program that registers it");

    let sweep = "architecture = 'tables'\nrun.games = 64\n[sweep]\nseeds = 1\ngames = 2\nnodes = 2\nmax_moves = 9\n\
                 [grid]\ninitial_deviation = [0.01, 0.1]";
    sandbox.write("s.toml", sweep);
    let results = json(&format!("sweep s.toml {SMALL}"));
    assert!(results["arms"].as_array().unwrap().iter().map(|arm| &arm["seeds"]).eq([1, 1].iter()), "{results}");
}
