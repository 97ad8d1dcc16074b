use serde_json::{Value, json};

use crate::harness::{Sandbox, number, wait_until};
use crate::train::{TINY, tiny};

pub const SMALL: &str = "extend = 'tiny.toml'\n[sweep]\nseeds = 2\ngames = 24\nnodes = 8\nmax_moves = 40\n";

fn study(tables: &str) -> Sandbox {
    let sandbox = tiny();
    sandbox.write("study.toml", format!("{SMALL}{tables}"));
    sandbox
}

fn arms(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let plan = sandbox.json(&format!("sweep study.toml --dry-run --set sweep.seeds=1 {options}"));
    plan["runs"].as_array().unwrap().iter().map(|run| run["arm"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "slow"]
fn arms_grids_and_draws_multiply() {
    assert_eq!(arms(&study("[grid]\nreuse = [3, 2]\n"), ""), ["reuse=2", "reuse=3"], "the config's own value leads");
    assert_eq!(arms(&study("[grid]\n'replay.reuse' = [1, 3]\n"), ""), ["base", "reuse=1", "reuse=3"]);
    let both = study("[arms]\na = {}\nb.search.search = 'puct'\n[grid.selfplay]\nnodes = [4, 6]\n");
    assert_eq!(arms(&both, ""), ["a nodes=4", "a nodes=6", "b nodes=4", "b nodes=6"]);

    let random = study(
        "[random]\nlearning_rate = { log = [1e-4, 1e-2] }\nselfplay.nodes = { uniform = [4, 9] }\nwidth = [32, 64]\n",
    );
    let drawn = arms(&random, "");
    assert!(drawn.len() == 9 && drawn == arms(&random, "") && drawn != arms(&random, "--set sweep.seed=1"));
    for name in &drawn[1..] {
        let values: Vec<f64> = name.split(' ').map(|word| word.split_once('=').unwrap().1.parse().unwrap()).collect();
        assert!((1e-4..=1e-2).contains(&values[0]) && (4.0..=9.0).contains(&values[1]) && values[1].fract() == 0.0);
    }
}

#[test]
#[ignore = "slow"]
fn a_failed_arm_stops_no_other_and_a_second_run_skips_what_is_done() {
    let sandbox = study("[arms]\nplain = {}\n'../<b>' = { reuse = 1 }\nbroken = { inference.device = 'cuda:99' }\n");
    let ran = sandbox.run("sweep study.toml --json");
    assert!(
        ran.code == Some(1) && ran.stderr.contains("2 of 6 runs failed; the first was broken, seed 1: "),
        "{ran:?}"
    );
    let results: Value = serde_json::from_str(&ran.stdout).unwrap();
    let [plain, other, broken] = &results["arms"].as_array().unwrap()[..] else { panic!("{results}") };
    assert!(plain["elo"] == 0.0 && broken["elo"].is_null() && broken["failed"] == 2, "{results}");
    assert!(other["seeds"] == 2 && number(&other["elo_error"]) > number(&other["seed_spread"]));
    assert_eq!(other["changes"], json!({ "replay.reuse": 1.0 }));
    assert!(
        sandbox.read("runs/study/report.html").contains("../&lt;b&gt;")
            && sandbox.read("runs/study/results.csv").lines().count() == 4
    );

    let ran = sandbox.run("sweep study.toml");
    assert!(ran.stderr.contains("4 of them already done") && !ran.stderr.contains("plain, seed"), "{ran:?}");
    assert!(ran.stdout.contains("baseline") && sandbox.read_json("runs/study/results.json") == results);
}

#[test]
#[ignore = "slow"]
fn sigterm_saves_the_runs_under_way() {
    let sandbox = study("[grid]\nreuse = [1, 3]\n[run]\ngenerations = 100000\nkeep_mb = 500\n");
    let running = sandbox.spawn("sweep study.toml");
    wait_until("a shard", || sandbox.files("runs/study/runs").iter().any(|file| file.ends_with("shards/000002.shard")));
    sandbox.refuses("sweep study.toml", "another process");
    let ran = running.signal("TERM");
    assert!(ran.code == Some(130) && ran.stderr.contains("the same command resumes"), "{ran:?}");
    let run = sandbox.files("runs/study/runs").into_iter().find(|file| file.ends_with("shards/000002.shard")).unwrap();
    let run = run.split("/shards").next().unwrap().trim_end_matches("/staged");
    assert_eq!(sandbox.json(&format!("train {run} --set run.generations=1"))["finished"], true, "it has let go");
}

#[test]
#[ignore = "slow"]
fn a_bad_sweep_is_refused_before_any_work() {
    for (tables, cause) in [
        ("", "a sweep needs [arms], [grid] or [random]"),
        ("[grid]\nreplay.resue = [1]", "study.toml:8: `replay.resue`: there is no such key; did you mean `reuse`?"),
        ("[grid]\nreuse = 2", "give a list"),
        ("[grid]\nwidth = [32, 33]", "33 is not a multiple of 32"),
        ("[arms]\na = {}\nlong = { run.minutes = 5 }", "all arms share their budget"),
        ("[arms]\na = 1", "an arm is a table"),
        ("[random]\nreuse = { log = [0, 1] }", "above 0 for `log`"),
        ("baseline = 'c'\n[arms]\na = {}\nb = {}", "`sweep.baseline`: there is no such arm; there are `a`, `b`"),
        ("serach = 'puct'", "did you mean `search`?"),
    ] {
        let sandbox = study(tables);
        sandbox.refuses("sweep study.toml", cause);
        assert!(!sandbox.path("runs").exists());
    }
    let sandbox = study("[grid]\nreuse = [1, 2]");
    sandbox.refuses("train study.toml", "run the file with `lojfer sweep`");
    sandbox.refuses("sweep study.toml --out .", "not a sweep directory");
    assert_eq!(sandbox.read("tiny.toml"), TINY);
}

#[test]
#[ignore = "slow"]
fn the_shipped_studies_run_by_name_at_a_shrunken_size() {
    let sandbox = Sandbox::new();
    let shrunken =
        "--set run.games=6 --set selfplay.max_plies=20 --set sweep.seeds=1 --set sweep.games=2 --set sweep.nodes=4";
    for (study, count) in [("value-targets", 3), ("selfplay-search", 3), ("inputs", 6)] {
        let results = sandbox.json(&format!("sweep studies/{study} {shrunken}"));
        let arms = results["arms"].as_array().unwrap();
        assert!(
            arms.len() == count && arms[1..].iter().all(|arm| arm["changes"] != json!({}) && arm["elo"].is_number())
        );
    }
}

#[test]
#[ignore = "slow"]
fn the_study_of_forms_runs_on_stored_games() {
    let sandbox = Sandbox::new();
    sandbox.ok("selfplay default --games 20 --out runs/games");
    let results = sandbox.json("sweep studies/forms --set run.samples=2048 --set sweep.games=2 --set sweep.nodes=4");
    let arms = results["arms"].as_array().unwrap();
    assert!(arms.len() == 4 && arms[1..].iter().all(|arm| arm["elo"].is_number()), "{results}");
}

/// Arms of a few moves each.
const BRIEF: &str = "[run]\nminutes = 0\ngames = 2\n[network]\nwidth = 32\n[selfplay]\nmax_plies = 4\n\
                     [rating]\ntime_share = 0\n[sweep]\nseeds = 1\ngames = 2\nnodes = 2\nmax_moves = 2\n";

fn brief(tables: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", format!("{BRIEF}{tables}"));
    sandbox
}

/// For each arm, the value of the first key of this name in the config that its run would get.
fn prepared(tables: &str, key: &str) -> Vec<String> {
    let sandbox = brief(tables);
    let value = |run: &Value| {
        let text = sandbox.read(&format!("runs/study/{}.toml", run["folder"].as_str().unwrap()));
        text.lines().find_map(|line| line.strip_prefix(&format!("{key} = "))).unwrap().to_owned()
    };
    sandbox.json("sweep study.toml --prepare")["runs"].as_array().unwrap().iter().map(value).collect()
}

#[test]
fn a_key_that_is_set_to_its_plain_default_makes_another_arm() {
    let sandbox = brief("[arms]\na = {}\nb = { td_lambda = 0.5 }\n");
    sandbox.ok("sweep study.toml");
    let ran = sandbox.ok("sweep study.toml --set replay.reuse=3");
    assert!(ran.stderr.contains("`a` starts afresh after a change of `replay.reuse`"), "{ran:?}");
    assert!(sandbox.ok("sweep study.toml").stderr.contains("2 of them already done"));
}

#[test]
fn an_arm_starts_afresh_when_its_book_its_parent_or_its_games_change() {
    let sandbox = brief(
        "[arms]\nplain = {}\nbook = { run.book = 'book.pgn' }\nfork = { run.fork = 'parent' }\n\
         taught = { pretrain.from = 'parent', pretrain.steps = 1 }\n",
    );
    let parent = "train --out parent --set width=32 --set max_plies=4 --set time_share=0 --set run.games=";
    sandbox.ok(&format!("{parent}4"));
    sandbox.write("book.pgn", "1. e4 *\n");
    sandbox.ok("sweep study.toml");
    assert!(sandbox.ok("sweep study.toml").stderr.contains("4 of them already done"));
    let files = sandbox.files("runs/study/runs");

    sandbox.write("book.pgn", "1. d4 *\n");
    sandbox.ok(&format!("{parent}8"));
    let ran = sandbox.ok("sweep study.toml");
    for line in [
        "`book` starts afresh after a change of the book",
        "`fork` starts afresh after a change of the parent's games",
        "`taught` starts afresh after a change of the games to pretrain on",
        "1 of them already done",
    ] {
        assert!(ran.stderr.contains(line), "{line}: {ran:?}");
    }
    assert!(files.iter().all(|file| sandbox.path(file).exists()));
}

#[test]
fn a_run_refuses_a_book_that_has_changed_since_its_sweep_began() {
    let sandbox = brief("[arms]\nbook = { run.book = 'book.pgn' }\n");
    sandbox.write("book.pgn", "1. e4 *\n");
    let run = &sandbox.json("sweep study.toml --prepare")["runs"][1];
    let [folder, inputs] = ["folder", "inputs"].map(|key| run[key].as_str().unwrap());
    sandbox.write("book.pgn", "1. d4 *\n");
    sandbox.refuses(&format!("train runs/study/{folder}.toml --inputs {inputs}"), "changed since the sweep began");
}

#[test]
fn a_resumed_run_names_a_changed_book() {
    let sandbox = tiny();
    sandbox.write("book.pgn", "1. e4 *\n");
    sandbox.ok("train tiny.toml --set run.book=book.pgn --set run.generations=1");
    assert!(!sandbox.ok("train runs/tiny --set run.generations=2").stderr.contains("the book"));
    sandbox.write("book.pgn", "1. d4 *\n");
    let ran = sandbox.ok("train runs/tiny --set run.generations=3");
    assert!(ran.stderr.contains("changed since the last launch: the book"), "{ran:?}");
}

#[test]
fn arms_share_the_defaults_that_a_run_would_choose() {
    let searches = "[grid]\nsearch.search = ['gumbel', 'puct']\n";
    assert_eq!(prepared(searches, "nodes"), ["16", "16"]);
    assert_eq!(prepared(searches, "policy_temperature"), ["1.25", "1.25"]);
    let warm = format!("[search]\npolicy_temperature = 2\n{searches}");
    assert_eq!(prepared(&warm, "policy_temperature"), ["2.0", "2.0"]);
    assert_eq!(prepared("[grid]\ntraining.batch_size = [2048, 512]\n", "warmup_steps"), ["300", "300"]);
}

#[test]
fn a_default_that_follows_the_varied_key_is_named() {
    let sandbox = brief("unequal_budgets = true\n[arms]\nshort = {}\nlong = { run.games = 5000000 }\n");
    let line = "From `short` to `long` these defaults change too";
    let plan = sandbox.ok("sweep study.toml --dry-run").stdout;
    assert!(plan.contains(line) && plan.contains("`selfplay.nodes` from 16 to ") && !plan.contains("`run.games`"));
    assert!(sandbox.ok("sweep study.toml --prepare").stderr.contains(line));
}
