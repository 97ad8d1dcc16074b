//! Kills, full disks and damage. `LOJFER_KILLS=200 ./run test --test e2e faults -- --nocapture` is the long form.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use lojfer_rules::PgnReader;
use lojfer_store::directory::RUN;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::experiments::{DETERMINISTIC, outcome};
use crate::harness::{Ran, Sandbox, wait_until};
use crate::sweeps::SMALL;
use crate::train::{ENDLESS, check_whole, rows, tiny};

/// Each of the four kinds of work gets a quarter.
fn kills() -> usize {
    std::env::var("LOJFER_KILLS").map_or(16, |text| text.parse().unwrap()) / 4
}

/// What has been published under `out`: whole files, and the whole lines of those that grow.
fn published(sandbox: &Sandbox, out: &str) -> BTreeMap<String, Vec<u8>> {
    let is_kept =
        |file: &String| ["/shards/", "/checkpoints/", "/games/", ".jsonl"].iter().any(|kind| file.contains(kind));
    let files = sandbox
        .files(out)
        .into_iter()
        .filter(is_kept)
        .filter(|file| !file.contains("/staged/") && !file.ends_with(".partial"));
    let content = |file: String| {
        let mut bytes = sandbox.bytes(&file);
        if file.ends_with(".jsonl") {
            bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        }
        (file, bytes)
    };
    files.map(content).collect()
}

/// How far the work in `out` has come.
fn bytes_written(sandbox: &Sandbox, out: &str) -> u64 {
    sandbox.files(out).iter().filter_map(|file| sandbox.path(file).metadata().ok()).map(|file| file.len()).sum()
}

/// Runs `command`, with `OUT` for its folder, once in peace and then under kills at random moments. Each time that it
/// gets to its end, `check` is given both folders and both results.
fn torment(sandbox: &Sandbox, command: &str, check: impl Fn([&str; 2], [&Ran; 2])) {
    let mut random = StdRng::seed_from_u64(8);
    let calm = sandbox.ok(&command.replace("OUT", "calm"));
    let whole = bytes_written(sandbox, "calm");
    let mut killed = 0;
    for round in 0.. {
        let out = format!("round-{round}");
        let mut seen = BTreeMap::<_, Vec<u8>>::new();
        let ran = loop {
            let mut running = sandbox.spawn(&command.replace("OUT", &out));
            if killed < kills() {
                let moment = bytes_written(sandbox, &out) + random.random_range(0..whole / 2);
                let mut has_ended = || running.child().try_wait().unwrap().is_some();
                wait_until("the moment", || bytes_written(sandbox, &out) >= moment || has_ended());
                running.child().kill().unwrap();
            }
            let ran = running.finish();
            // A sweep's runs are killed a moment after it.
            for run in sandbox.files(&out).iter().filter_map(|file| file.strip_suffix("/lojfer-run")) {
                wait_until("the run has ended", || !RUN.is_in_use(&sandbox.path(run)));
            }
            let now = published(sandbox, &out);
            for (file, before) in &seen {
                assert!(now.get(file).is_some_and(|bytes| bytes.starts_with(before)), "{file} was lost or changed");
            }
            seen = now;
            match ran.code {
                None => killed += 1,
                Some(0) => break ran,
                Some(_) => panic!("it could not go on: {ran:?}"),
            }
        };
        assert!(!sandbox.files(&out).iter().any(|file| file.contains("set-aside")));
        check(["calm", &out], [&calm, &ran]);
        if killed >= kills() {
            return println!("{killed} kills over {} complete repeats of `{command}`", round + 1);
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_killed_run_loses_and_doubles_nothing() {
    let sandbox = tiny();
    torment(&sandbox, "train tiny.toml --set run.generations=30 --out OUT", |[_, out], _| {
        assert_eq!(check_whole(&sandbox, out).len(), 30);
    });
}

#[test]
#[ignore = "slow"]
fn a_killed_deterministic_run_ends_as_if_it_had_not_been() {
    let sandbox = tiny();
    torment(&sandbox, &format!("train tiny.toml {DETERMINISTIC} --set run.games=750 --out OUT"), |[calm, out], _| {
        assert!(check_whole(&sandbox, out).len() == 25 && outcome(&sandbox, calm) == outcome(&sandbox, out));
    });
}

#[test]
#[ignore = "slow"]
fn a_killed_sweep_ends_with_the_same_results() {
    let sandbox = tiny();
    sandbox.write("study.toml", format!("{SMALL}[grid]\nreuse = [1, 3]\n"));
    let command =
        format!("sweep study.toml {DETERMINISTIC} --set run.games=240 --set sweep.games=200 --out OUT --json");
    torment(&sandbox, &command, |_, [calm, ran]| assert_eq!(without_costs(calm), without_costs(ran)));
}

/// A kill changes how much work is done, but no game.
fn without_costs(sweep: &Ran) -> Value {
    let mut results: Value = serde_json::from_str(&sweep.stdout).unwrap();
    for arm in results["arms"].as_array_mut().unwrap() {
        arm["cpu_seconds"].take();
        arm["flops"].take();
    }
    results
}

fn games(sandbox: &Sandbox, out: &str) -> Vec<lojfer_rules::Game> {
    PgnReader::new(&sandbox.bytes(&format!("{out}/games.pgn"))[..]).map(|read| read.unwrap().game).collect()
}

const MATCH: &str = "match material uniform --games 400 --nodes 60 --journal OUT/journal.jsonl --pgn OUT/games.pgn";

#[test]
#[ignore = "slow"]
fn a_killed_match_has_each_game_once() {
    let sandbox = Sandbox::new();
    torment(&sandbox, MATCH, |[calm, out], _| {
        assert!(games(&sandbox, out).len() == 400 && games(&sandbox, out) == games(&sandbox, calm));
    });
}

/// Runs a command on a small disk, which must stop it, and then with room. The disk's files end up in `out`.
fn on_a_full_disk(sandbox: &Sandbox, command: &str, limit: &str, out: &str) {
    let script = format!(
        "mkdir -p disk && mount -t tmpfs -o {limit} none disk || exit; \"$@\"; echo \"code $?\"; \
         mount -o remount,size=500m,nr_inodes=9999 disk && \"$@\" && cp -r disk/out {out}"
    );
    let ran = sandbox
        .spawn_under(&["unshare", "-rm", "sh", "-c", &script, "sh"], &command.replace("OUT", "disk/out"))
        .finish();
    assert!(
        ran.code == Some(0) && ran.stdout.starts_with("code 1\n") && ran.stderr.contains("No space left"),
        "{limit}: {ran:?}"
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn with_tools_a_full_disk_stops_the_work_cleanly_and_it_resumes() {
    let sandbox = tiny();
    let train = format!("train tiny.toml {DETERMINISTIC} --set run.games=450 --out OUT");
    sandbox.ok(&train.replace("OUT", "calm"));
    // A disk of too few bytes is refused at the start, so this one runs out of files.
    for files in [3, 9, 17, 30, 44] {
        let out = format!("full-{files}");
        on_a_full_disk(&sandbox, &train, &format!("size=500m,nr_inodes={files}"), &out);
        assert!(check_whole(&sandbox, &out).len() == 15 && outcome(&sandbox, &out) == outcome(&sandbox, "calm"));
    }
    for kilobytes in [4, 50, 200] {
        on_a_full_disk(&sandbox, MATCH, &format!("size={kilobytes}k"), &format!("match-{kilobytes}"));
        assert!(games(&sandbox, &format!("match-{kilobytes}")) == games(&sandbox, "match-4"));
    }
    assert_eq!(games(&sandbox, "match-4").len(), 400);
}

#[test]
#[ignore = "needs user namespaces"]
fn with_tools_an_unwritable_directory_stops_the_run_cleanly_and_it_resumes() {
    let sandbox = tiny();
    // Without its powers, even root is bound by permissions.
    let running = sandbox.spawn_under(&["unshare", "-U"], &format!("train tiny.toml {ENDLESS}"));
    wait_until("two generations", || rows(&sandbox, "runs/tiny").len() >= 2);
    let permit =
        |mode| std::fs::set_permissions(sandbox.path("runs/tiny/shards"), Permissions::from_mode(mode)).unwrap();
    permit(0o555);
    let ran = running.finish();
    assert!(ran.code == Some(1) && ran.stderr.contains("shard: Permission denied"), "{ran:?}");
    permit(0o755);
    let goal = rows(&sandbox, "runs/tiny").len() + 3;
    sandbox.ok(&format!("train tiny.toml --set run.generations={goal}"));
    assert_eq!(check_whole(&sandbox, "runs/tiny").len(), goal);
}

#[test]
#[ignore = "slow"]
fn a_flipped_bit_or_a_cut_is_named_and_set_aside() {
    let sandbox = tiny();
    let mut random = StdRng::seed_from_u64(8);
    let train = |generations| format!("train tiny.toml --set window_share=1 --set run.generations={generations}");
    sandbox.ok(&train(3));
    let kinds = ["shards/N.shard", "state/N.safetensors", "checkpoints/N.safetensors", "latest.safetensors"];
    for (generation, (kind, is_cut)) in (3..).zip(kinds.iter().flat_map(|kind| [(kind, false), (kind, true)])) {
        let file = format!("runs/tiny/{}", kind.replace('N', &format!("{generation:06}")));
        let mut bytes = sandbox.bytes(&file);
        let place = random.random_range(bytes.len() / 2..bytes.len());
        bytes[place] ^= 1 << random.random_range(0..8);
        bytes.truncate(if is_cut { place } else { bytes.len() });
        sandbox.write(&file, &bytes);
        let ran = sandbox.ok(&train(generation + 1));
        assert!(ran.stderr.contains(&format!("{file}: it is damaged")), "{ran:?}");
        assert!(sandbox.files("runs/tiny/set-aside").iter().any(|kept| sandbox.bytes(kept) == bytes));
        assert_eq!(rows(&sandbox, "runs/tiny").len(), generation + 1);
    }
}
