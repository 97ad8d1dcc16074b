use std::io::Write;

use serde_json::json;

use crate::harness::{Sandbox, number, public_data, wait_until};
use crate::train::{rows, tiny};

const GAMES: &str = "[White \"Åsa\"]\n[WhiteElo \"2100\"]\n[BlackElo \"1900\"]\n\n1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6 4. Qxf7# 1-0\n\n\
                     [Variant \"Atomic\"]\n\n1. e4 1-0\n\n\
                     [WhiteElo \"1500\"]\n[BlackElo \"?\"]\n\n1. d4 {fine} (1. c4) d5 $1 1/2-1/2\n\n\
                     [Event \"illegal\"]\n\n1. e4 e4 0-1\n\n\
                     [Event \"unfinished\"]\n\n1. Nf3 *\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn stored(sandbox: &Sandbox, out: &str) -> Vec<lojfer_data::GameRecord> {
    let shards = sandbox.files(&format!("{out}/shards"));
    shards.iter().flat_map(|shard| lojfer_data::read_shard(&sandbox.path(shard)).unwrap()).collect()
}

#[test]
fn a_killed_import_resumes_and_no_other_joins_it() {
    let sandbox = Sandbox::new();
    let shuffles = "Nf3 Nf6 Ng1 Ng8 ".repeat(25);
    let many: String = (0..6000).map(|round| format!("[Round \"{round}\"]\n\n{shuffles}1-0\n\n")).collect();
    sandbox.write("a.pgn", GAMES);
    sandbox.write("b.pgn", &many);
    let whole = sandbox.json("import a.pgn b.pgn --out whole");

    // The pipe stays open, so the import waits with one shard written and more games in memory.
    let mut running = sandbox.spawn("import a.pgn /dev/stdin --out parts");
    running.send(&many);
    wait_until("a shard is written", || sandbox.path("parts/shards/000001.shard").exists());
    sandbox.refuses("import b.pgn --out parts", "another process");
    running.signal("KILL");
    // As if the kill had come between the state and the shard's move.
    sandbox.write("parts/staged/shards/000001.shard", sandbox.bytes("parts/shards/000001.shard"));
    std::fs::remove_file(sandbox.path("parts/shards/000001.shard")).unwrap();

    sandbox.refuses("import b.pgn b.pgn --out parts", "from other games");
    sandbox.write("b.pgn", many.replace('\n', "\r\n"));
    for _ in 0..2 {
        assert_eq!(sandbox.json("import a.pgn b.pgn --out parts"), whole);
        assert!(stored(&sandbox, "parts") == stored(&sandbox, "whole"));
    }
    assert_eq!(whole["games"], 6003);
}

#[test]
fn an_import_of_nothing_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pgn", GAMES);
    sandbox.refuses("import a.pgn --out none --min-rating 3000", "the filter left out all 3");
    assert!(!sandbox.path("none").exists());
}

#[test]
fn packed_and_oddly_saved_files_give_the_same_shard_and_skipped_games_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pgn", GAMES);
    let ran = sandbox.ok("import a.pgn --out plain --json");
    assert!(
        ["a.pgn:7: skipped", "Atomic", "a.pgn:18: skipped"].iter().all(|part| ran.stderr.contains(part)),
        "{ran:?}"
    );
    assert_eq!(
        ran.stdout.trim(),
        json!({ "games": 3, "plies": 10, "skipped": 2, "filtered": 0, "unfinished": 1 }).to_string()
    );
    let (first, second) = GAMES.as_bytes().split_at(70);
    for (name, content) in [
        ("a.pgn.gz", [gzip(first), gzip(second)].concat()),
        ("a.pgn.zst", [first, second].map(|part| zstd::encode_all(part, 3).unwrap()).concat()),
        ("latin.pgn", GAMES.replace('\n', "\0\r\n").chars().map(|c| c as u8).collect()),
        ("wide.PGN", format!("\u{feff}{GAMES}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ] {
        sandbox.write(name, content);
        sandbox.ok(&format!("import {name} --out {name}-out"));
        assert!(
            sandbox.bytes(&format!("{name}-out/shards/000001.shard")) == sandbox.bytes("plain/shards/000001.shard"),
            "{name}"
        );
    }
    assert_eq!(sandbox.json("match random random --book a.pgn.zst --games 4")["games"], 4);
}

#[test]
fn filters_choose_by_rating_and_result() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pgn", GAMES);
    let filters =
        [("--min-rating 1900", 7), ("--max-rating 2100", 7), ("--result draw", 2), ("--result 1-0,1/2-1/2", 9)];
    sandbox.refuses("import a.pgn --out none --min-rating 1901", "no game was taken");
    for ((filter, plies), out) in filters.into_iter().zip(0..) {
        let totals = sandbox.json(&format!("import a.pgn --out {out} {filter}"));
        assert!(
            totals["plies"] == plies && number(&totals["games"]) + number(&totals["filtered"]) == 3.0,
            "{filter}: {totals}"
        );
    }
}

#[test]
fn a_cut_download_resumes_once_it_is_whole_and_no_folder_is_overwritten() {
    let sandbox = Sandbox::new();
    let packed = gzip(
        (0..20_000).map(|round| format!("[Round \"{round}\"]\n\n1. e4 e5 1-0\n\n")).collect::<String>().as_bytes(),
    );
    sandbox.write("cut.pgn.gz", &packed[..packed.len() / 2]);
    sandbox.refuses("import cut.pgn.gz --out kept", "games before are kept");
    assert!(lojfer_data::read_shard(&sandbox.path("kept/shards/000001.shard")).unwrap().len() > 5000);
    sandbox.write("other.pgn", GAMES);
    sandbox.refuses("import other.pgn --out kept", "already holds files");
    sandbox.refuses("import other.pgn --out .", "already holds files");
    sandbox.write("cut.pgn.gz", &packed);
    sandbox.refuses("import cut.pgn.gz --out kept --result draw", "already holds files");
    assert_eq!(sandbox.json("import cut.pgn.gz --out kept")["games"], 20_000);
    assert!(stored(&sandbox, "kept").iter().map(|game| game.number).eq(0..20_000));
    sandbox.refuses("import cut.pgn.gz absent.pgn --out none", "absent.pgn");
    assert!(!sandbox.path("none").exists());
}

#[test]
fn a_supervised_start_learns_the_moves_and_self_play_goes_on() {
    let sandbox = tiny();
    sandbox.write("a.pgn", "1. h4 h5 2. a4 a5 1-0\n\n".repeat(100));
    sandbox.ok("import a.pgn --out games");
    sandbox.ok("train tiny.toml --set pretrain.from=games --set pretrain.steps=200");
    let report = sandbox.json("analyse startpos --player runs/tiny@1,search=policy");
    assert!(report["best"] == "h2h4" && number(&report["moves"][0]["prior"]) > 0.5, "{report}");
    assert_eq!(
        rows(&sandbox, "runs/tiny").iter().map(|row| number(&row["games"])).collect::<Vec<_>>(),
        [0.0, 30.0, 60.0]
    );
}

#[test]
fn the_warm_up_ends_within_a_supervised_start_and_the_metrics_say_so() {
    let sandbox = tiny();
    sandbox.write("a.pgn", "1. h4 h5 2. a4 a5 1-0\n\n".repeat(100));
    sandbox.ok("import a.pgn --out games");
    let keys = "--set pretrain.from=games --set warmup_steps=1000000 --set decay_start=1 --set run.generations=0";
    for (run, length) in [("counted", "steps=20"), ("timed", "minutes=0.005")] {
        sandbox.ok(&format!("train tiny.toml {keys} --set run.games=30 --set pretrain.{length} --out {run}"));
        assert_eq!(number(&rows(&sandbox, run)[0]["learning_rate"]), 0.002, "{run}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_public_games_import_together() {
    let folder = public_data("pgn");
    let files: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|file| format!("'{}'", file.unwrap().path().display())).collect();
    let sandbox = Sandbox::new();
    let totals = sandbox.json(&format!("import {} --out all", files.join(" ")));
    let games = lojfer_data::read_shard(&sandbox.path("all/shards/000001.shard")).unwrap();
    assert!(totals["games"] == games.len() && games.len() == 244 && totals["skipped"] == 6, "{totals}");
    assert_eq!(games.iter().map(|game| game.positions()).max(), Some(17_697));
}
