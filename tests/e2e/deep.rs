use crate::harness::{Sandbox, number};
use crate::train::{check_whole, rows};

/// Makes any config a matter of seconds on a CPU.
const SHRUNKEN: &str = "run.minutes=0 run.games=0 run.generations=2 run.generation_seconds=0 run.generation_games=12 run.workers=2 \
    inference.device=cpu inference.batch_size=4 selfplay.nodes=6 selfplay.max_plies=24 selfplay.backlog=4 network.value_hidden=8 \
    replay.min_positions=50 replay.publish_positions=100 replay.validation_every=4 training.device=cpu training.threads=1 training.batch_size=16";
const SMALL_RESNET: &str = "network.blocks=2 network.channels=8";

fn train(config: &str, keys: &str) -> String {
    let keys = SHRUNKEN.split_whitespace().chain(keys.split_whitespace());
    keys.fold(format!("train {config}"), |line, key| format!("{line} --set {key}"))
}

#[test]
#[ignore = "slow"]
fn every_deep_config_trains_resumes_and_plays_at_a_shrunken_size() {
    let sandbox = Sandbox::new();
    let configs = [
        ("resnet-cpu", SMALL_RESNET),
        ("resnet-gpu", SMALL_RESNET),
        ("alphazero", SMALL_RESNET),
        ("transformer-gpu", "network.layers=1 network.width=12"),
    ];
    for (config, size) in configs {
        let ran = sandbox.ok(&train(config, size));
        assert!(ran.stderr.contains("busy") && ran.stderr.contains("full"), "{ran:?}");
        sandbox.ok(&train(config, &format!("{size} run.generations=3")));
        let last = check_whole(&sandbox, &format!("runs/{config}")).pop().unwrap();
        assert!(
            last["generation"] == 3 && number(&last["value_loss"]) > 0.0 && number(&last["stages"]["batch_fill"]) > 0.9,
            "{last}"
        );
    }
    let runs = configs.map(|config| format!("runs/{}", config.0)).join(" ");
    let table = sandbox.json(&format!("tournament {runs} material --games 4 --nodes 4 --max-moves 15"));
    assert!(table["players"].as_array().unwrap().iter().all(|player| player["games"] == 16));
    assert_eq!(
        sandbox.json("match runs/alphazero,movetime=5 runs/resnet-cpu,precision=f32 --nodes 4 --games 2 --max-moves 9")
            ["games"],
        2
    );

    let mut engine = sandbox.spawn("uci --net runs/transformer-gpu,batch_size=16");
    engine.send("position fen 6k1/5ppp/8/8/8/8/8/R3K3 w - -\ngo nodes 2000\nposition startpos\ngo nodes 300");
    let output = engine.finish().stdout;
    assert!(
        output.contains("bestmove a1a8") && output.contains(" nodes 300 ") && !output.contains("info string"),
        "{output}"
    );
}

#[test]
#[ignore = "slow"]
fn a_run_grows_from_another_runs_games_and_goes_on_with_reanalysis() {
    let sandbox = Sandbox::new();
    sandbox.ok(&train("quick", "network.width=32 run.generation_games=40"));
    let grow = |keys: &str| {
        train("grow", &format!("{SMALL_RESNET} pretrain.steps=30 replay.reanalyse=1 replay.window_share=1 {keys}"))
    };
    assert!(sandbox.ok(&grow("run.generations=1")).stderr.contains("positions of runs/quick"));
    let first = rows(&sandbox, "runs/grow").pop().unwrap();
    assert!(first["steps"] == 30 && first["games"] == 0 && number(&first["validation_policy_loss"]) > 0.0, "{first}");
    sandbox.ok(&grow("run.generations=8"));
    let all = check_whole(&sandbox, "runs/grow");
    assert!(all[7]["games"] == 84 && number(&all[7]["steps"]) > 30.0, "{}", all[7]);
    assert!(all.iter().any(|row| number(&row["reanalysed_positions"]) > 0.0));

    sandbox.ok(&format!("{} --out back", train("quick", "pretrain.from=runs/grow pretrain.steps=5")));
    assert_eq!(rows(&sandbox, "back")[0]["steps"], 5, "the sparse network learns from a deep run too");
    sandbox.refuses(&format!("{} --out none", grow("pretrain.from=nowhere")), "no games to learn from");
}

#[test]
fn a_missing_device_is_an_error_before_any_work() {
    let sandbox = Sandbox::new();
    for key in ["inference.device", "training.device"] {
        sandbox.refuses(&format!("train resnet-cpu --set {key}=cuda:99"), "the device `cuda:99` is not there");
    }
    sandbox.refuses("train --set inference.device=cuda:0", "runs on the CPU alone");
    sandbox.refuses("train --set training.device=cuda:99", "the device `cuda:99` is not there");
    sandbox.refuses("train resnet-cpu --set training.precision=fp16", "use bf16");
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn the_deep_bench_fills_its_batches() {
    let report = Sandbox::new().json("bench --deep --seconds 0.02");
    assert!(report["resnet_4x32_batch_fill"] == 1.0 && number(&report["stand_in_leaves_per_second"]) > 0.0, "{report}");
}
