//! Files of version 1, in tests/version-1, must open in every later version. Never make them anew.

use std::process::Command;

use lojfer_eval::TensorFile;

use crate::harness::{Sandbox, number};
use crate::matches::games;
use crate::train::check_whole;

fn stored() -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/version-1/.");
    assert!(Command::new("cp").args(["-R", folder]).arg(sandbox.path("")).status().unwrap().success());
    sandbox
}

#[test]
#[ignore = "slow"]
fn a_stored_run_reports_resumes_and_forks() {
    let sandbox = stored();
    assert_eq!(sandbox.ok("report run --csv metrics").stdout.lines().count(), 3);
    let ran = sandbox.ok("train run --set run.games=18");
    assert!(ran.stderr.contains("resuming after generation 2") && !ran.stderr.contains("set-aside"), "{ran:?}");
    assert_eq!(check_whole(&sandbox, "run").len(), 3);
    assert_eq!(sandbox.json("train --fork run@1 --out fork")["finished"], true);
}

#[test]
fn a_stored_sparse_state_resumes() {
    let sandbox = stored();
    let train = "train --out sparse --set width=32 --set inputs=summaries --set generation_games=1 --set run.games=";
    sandbox.ok(&format!("{train}1"));
    let state = zstd::decode_all(&sandbox.bytes("sparse-state.safetensors.zst")[..]).unwrap();
    sandbox.write("sparse/state/000001.safetensors", state);
    assert!(sandbox.ok(&format!("{train}2")).stderr.contains("resuming after generation 1"));
}

#[test]
fn stored_networks_give_the_answers_that_they_gave() {
    let sandbox = stored();
    for (player, expected) in sandbox.read_json("answers.json").as_object().unwrap() {
        let report = sandbox.json(&format!("analyse startpos --player {player},search=value,precision=f32"));
        let found = report["moves"].as_array().unwrap().iter().find(|entry| entry["move"] == "e2e4").unwrap();
        // A sparse network plays with 8-bit weights, and its stored answers are those of 16-bit ones.
        let tolerance = if player == "sparse.safetensors" { 2e-3 } else { 1e-4 };
        for part in ["/prior", "/wdl/0", "/wdl/2"] {
            let [found, expected] = [found, expected].map(|answer| number(answer.pointer(part).unwrap()));
            assert!((found - expected).abs() < tolerance, "{player}{part}: {found}, not {expected}");
        }
    }
}

#[test]
fn a_stored_import_opens() {
    let sandbox = stored();
    let games = lojfer_data::read_shard(&sandbox.path("import/shards/000001.shard")).unwrap();
    assert!(games.len() == 2 && games[1].game().position().is_checkmate() && games[0].positions() == 2);
}

#[test]
fn a_stored_sweep_goes_on() {
    let sandbox = stored();
    assert_eq!(sandbox.ok("report sweep --csv arms").stdout.lines().count(), 3);
    assert!(sandbox.ok("sweep sweep.toml --out sweep").stderr.contains("2 of them already done"));
}

#[test]
fn a_stored_comparison_tuning_and_self_play_show_their_results_and_stay_as_they_are() {
    let sandbox = stored();
    assert_eq!(sandbox.ok("report comparison --csv results").stdout.lines().count(), 3);
    sandbox.ok("convert selfplay --format pgn --out selfplay.pgn");
    assert_eq!(games(&sandbox, "selfplay.pgn").len(), 2);
    let tune = "tune material exploration=0:50 --nodes 8 --games 64 --max-moves 6 --out tuned.toml";
    let selfplay = "selfplay material --nodes 4 --set max_plies=6 --games 3 --out selfplay";
    for (line, file, mend) in [
        ("compare comparison.toml --out comparison", "comparison/results.json", "`lojfer report` shows its results"),
        (tune, "tuned.tuning.json", "give the player exploration=40;"),
        (selfplay, "selfplay/selfplay.json", "its games can still be read"),
    ] {
        let before = sandbox.read(file);
        sandbox.refuses(line, mend);
        assert_eq!(sandbox.read(file), before);
    }
}

#[test]
#[ignore = "slow"]
fn a_newer_file_is_refused_by_name_and_left_alone() {
    let tensors = |format| TensorFile { description: ().into(), tensors: Default::default() }.to_bytes(format, 9);
    let resume = "train run --set run.games=18";
    let mut shard = stored().bytes("run/shards/000002.shard");
    let end = shard.len() - 4;
    shard[8] = 9;
    let checksum = crc32fast::hash(&shard[..end]).to_le_bytes();
    shard[end..].copy_from_slice(&checksum);
    let journal = stored().read("journal.jsonl").replace("\"version\":1", "\"version\":9");
    for (file, content, command) in [
        ("run/lojfer-run", b"9\n".to_vec(), resume),
        ("run/run.json", b"{\"version\":9}".to_vec(), resume),
        ("run/state/000002.safetensors", tensors("lojfer-checkpoint"), resume),
        ("run/shards/000002.shard", shard, resume),
        ("sparse.safetensors", tensors("lojfer-network"), "match sparse.safetensors random"),
        ("import/lojfer-import", b"9\n".to_vec(), "train --set pretrain.from=import --set pretrain.steps=1"),
        ("journal.jsonl", journal.into_bytes(), "match material random --journal journal.jsonl"),
    ] {
        let sandbox = stored();
        sandbox.write(file, &content);
        let ran = sandbox.run(command);
        let name = file.split("/lojfer-").next().unwrap();
        assert!(
            ran.code == Some(2) && [name, "version 9", "upgrade Lojfer"].iter().all(|part| ran.stderr.contains(part)),
            "{ran:?}"
        );
        assert!(sandbox.bytes(file) == content);
    }
}

#[test]
fn a_network_at_half_size_judges_alike() {
    let sandbox = stored();
    sandbox.ok("export sparse.safetensors --half");
    assert!(100 * sandbox.bytes("sparse.half.safetensors").len() < 51 * sandbox.bytes("sparse.safetensors").len());
    let [whole, half] = ["sparse", "sparse.half"].map(|name| {
        number(
            &sandbox.json(&format!("analyse startpos --player {name}.safetensors,search=value"))["moves"][0]["wdl"][0],
        )
    });
    assert!((whole - half).abs() < 0.005, "{whole} {half}");
    sandbox.refuses("export sparse.safetensors --half --out sparse.safetensors", "overwrite the network itself");
}

#[test]
fn the_built_in_network_is_exported_without_loss() {
    let sandbox = Sandbox::new();
    sandbox.ok("export default --half");
    let [built_in, copy] = ["default", "default.half.safetensors"]
        .map(|player| sandbox.json(&format!("analyse startpos --player {player},search=value"))["moves"].clone());
    assert!(built_in[0]["wdl"].is_array() && built_in == copy, "{built_in} {copy}");
    sandbox.refuses("export material --half", "`material` has no network");
}
