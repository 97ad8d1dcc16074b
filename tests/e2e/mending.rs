//! Runs and sweeps whose files have been lost or edited, and configs that the machine cannot hold.

use crate::harness::Sandbox;
use crate::sweeps::SMALL;
use crate::train::{check_whole, rows, tiny};

fn with_a_run() -> Sandbox {
    let sandbox = tiny();
    sandbox.ok("train tiny.toml --out run");
    sandbox
}

#[test]
fn edited_metrics_are_read_and_a_cut_row_is_named_and_set_aside() {
    let sandbox = with_a_run();
    let text = sandbox.read("run/metrics.jsonl");
    let lines: Vec<_> = text.lines().collect();
    sandbox.write("run/metrics.jsonl", format!("\u{feff}{}\r\n{}\r\n{}\r\n", lines[0], &lines[1][..40], lines[2]));
    assert_eq!(sandbox.ok("report run --csv metrics").stdout.lines().count(), 3);

    let ran = sandbox.ok("train run --set run.generations=4");
    assert!(ran.stderr.contains("run/metrics.jsonl:2: cut short"), "{ran:?}");
    assert!(rows(&sandbox, "run").iter().map(|row| row["generation"].clone()).eq([1, 3, 4]));
    assert_eq!(sandbox.read(&sandbox.files("run/set-aside")[0]).trim_end(), &lines[1][..40]);
}

#[test]
#[ignore = "slow"]
fn a_lost_or_empty_config_is_named_and_the_mend_works() {
    for is_empty in [false, true] {
        let sandbox = with_a_run();
        match is_empty {
            true => sandbox.write("run/config.toml", "\n"),
            false => std::fs::remove_file(sandbox.path("run/config.toml")).unwrap(),
        }
        for command in ["train run", "train --fork run --out fork"] {
            sandbox.refuses(command, "run/config.toml: it is missing or empty; restore it, or name the config");
        }
        sandbox.ok("train tiny.toml --out run --set run.generations=4");
        sandbox.ok("train run --set run.generations=5");
        assert_eq!(check_whole(&sandbox, "run").len(), 5);
    }
}

#[test]
fn a_run_without_its_shards_can_still_be_forked() {
    let sandbox = with_a_run();
    std::fs::remove_dir_all(sandbox.path("run/shards")).unwrap();
    sandbox.refuses("train run --set run.generations=4", "`lojfer train --fork run --out NEW`");
    assert!(
        sandbox
            .ok("train --fork run --out fork --set run.generations=3")
            .stderr
            .contains("run/shards: the checkpoint's games are gone")
    );
    assert_eq!(check_whole(&sandbox, "fork").len(), 3);
}

#[test]
fn a_sweep_names_a_damaged_network_and_the_mend_works() {
    let sandbox = tiny();
    sandbox.write("study.toml", format!("{SMALL}[grid]\nreuse = [1, 3]\n"));
    let results = sandbox.json("sweep study.toml --set sweep.seeds=1");
    let run = format!("runs/study/{}", results["runs"][0]["folder"].as_str().unwrap());
    sandbox.write(&format!("{run}/latest.safetensors"), "cut");
    let ran = sandbox.run("sweep study.toml --set sweep.seeds=1");
    assert!(ran.code != Some(0) && ran.stderr.contains(&format!("{run}/latest.safetensors: ")), "{ran:?}");
    sandbox.ok(&format!("train {run}"));
    assert_eq!(sandbox.json("sweep study.toml --set sweep.seeds=1"), results);
}

#[test]
fn a_config_that_cannot_fit_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    let vast = "--set architecture=resnet --set blocks=128 --set channels=2048 --set training.batch_size=65536 \
                --set training.device=cpu";
    sandbox.write("study.toml", "[grid]\nreuse = [1, 3]\n");
    for command in ["train", "train --dry-run", "sweep study.toml", "sweep study.toml --dry-run"] {
        sandbox.refuses(&format!("{command} {vast}"), "GB of memory");
    }
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_run_directory_that_cannot_be_made_is_a_failure_and_not_bad_input() {
    let sandbox = tiny();
    let ran = sandbox.run("train tiny.toml --out /proc/no-such-folder/run");
    assert!(ran.code == Some(1) && ran.stderr.contains("/proc/no-such-folder"), "{ran:?}");
}
