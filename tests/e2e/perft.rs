use crate::harness::{Sandbox, number, public_data};

#[test]
fn the_last_line_is_the_count_alone() {
    let sandbox = Sandbox::new();
    let ran = sandbox.ok("perft --depth 3");
    assert!(ran.stdout.starts_with("a2a3: 380\n") && ran.stdout.ends_with("\n8902\n"));
    sandbox.refuses("perft --depth 1 --fen 'k7/8/8/8/8/8/8/8 w - -'", "White has no king");
}

#[test]
fn a_suite_fails_on_a_wrong_count_and_names_a_bad_line() {
    let sandbox = Sandbox::new();
    sandbox.write("wrong.epd", "# kings\nk7/8/8/8/8/8/8/K7 w - - ;D1 3 ;D2 10\n");
    let ran = sandbox.run("perft --suite wrong.epd");
    assert!(ran.code == Some(1) && ran.stdout.contains("wrong.epd:2: depth 2 gives 9, not 10"), "{ran:?}");
    sandbox.write("bad.epd", "\nk7/8/8/8/8/8/8/K7 w - - ;D1 three\n");
    sandbox.refuses("perft --suite bad.epd", "bad.epd:2");
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_public_suites_agree() {
    let folder = public_data("perft");
    for file in std::fs::read_dir(folder).unwrap() {
        let ran =
            Sandbox::new().ok(&format!("perft --max-count 20000000 --suite '{}'", file.unwrap().path().display()));
        assert!(ran.stdout.contains("counts agree"));
    }
}

/// A change that is meant to alter the search changes this number in the same commit.
#[test]
fn the_bench_signature_is_the_known_one() {
    let report = Sandbox::new().json("bench --seconds 0.02");
    let stages = ["selfplay", "intake", "loading", "learning", "publishing"];
    let costs = stages.map(|stage| format!("{stage}_microseconds_per_position"));
    let speeds =
        ["selfplay_nodes_per_second", "trainer_samples_per_second", "predicted_positions_per_second_on_64_cores"];
    assert!(costs.iter().all(|key| report[key].is_number()), "{report}");
    assert!(speeds.iter().all(|key| number(&report[key]) > 0.0), "{report}");
    assert_eq!(report["signature"], "818563b3");
}
