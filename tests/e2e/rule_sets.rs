use serde_json::json;

use crate::harness::{MOCK, Sandbox, number};
use crate::sweeps::SMALL;
use crate::train::tiny;

/// The answers of `uci` with these arguments to some lines.
fn uci(sandbox: &Sandbox, arguments: &str, lines: &str) -> String {
    let mut engine = sandbox.spawn(&format!("uci {arguments}"));
    engine.send(lines);
    engine.finish().stdout
}

#[test]
fn perft_counts_as_fairy_stockfish_does_and_refuses_a_contradiction() {
    let sandbox = Sandbox::new();
    for (rules, count) in
        [("torpedo", "209719"), ("racingkings", "296242"), ("pawnsideways", "250145"), ("pawnback", "211739")]
    {
        assert_eq!(
            sandbox.ok(&format!("perft --depth 4 --rules {rules}")).stdout.lines().last(),
            Some(count),
            "{rules}"
        );
    }
    sandbox.refuses("perft --depth 1 --rules torpedo+semitorpedo", "`torpedo` and `semitorpedo` contradict");
    sandbox.refuses("perft --depth 1 --fen '4k3/8/8/8/8/8/8/R3K3 w - - 3+3 0 1'", "counts checks");
}

#[test]
fn what_holds_for_chess_alone_is_refused() {
    let sandbox = tiny();
    sandbox
        .write("book.bin", [[0x46, 0x3b, 0x96, 0x18, 0x16, 0x91, 0xfc, 0x9c], [0x03, 0x1c, 0, 1, 0, 0, 0, 0]].concat());
    sandbox.refuses("match default random --rules torpedo --book book.bin", "Polyglot book is for standard chess");
    sandbox.refuses("match default,elo=1200 random --rules torpedo", "the ratings are for standard chess");
    sandbox.refuses("match default random --rules racingkings --chess960", "no Chess960");
    sandbox.refuses("rate default --rules 3check", "rated for standard chess");
    sandbox.refuses(&format!("match uci:{MOCK} random --rules 3check"), "does not offer `3check`");
    sandbox.refuses("train tiny.toml --set run.rules=racingkings --set selfplay.start=chess960", "no Chess960");
    sandbox.ok("selfplay material --rules torpedo --games 2 --nodes 4 --out games");
    sandbox.refuses("convert games --format bullet --out games.bin", "holds only chess");
    sandbox.refuses("selfplay material --games 4 --nodes 4 --out games", "the rule set");
    sandbox.refuses("train tiny.toml --set pretrain.from=games --set pretrain.steps=2", "games of `torpedo`");
}

#[test]
fn a_match_is_played_and_written_under_its_rules_and_its_games_are_imported() {
    let sandbox = Sandbox::new();
    let line = "match default material --nodes 30 --games 8 --journal j.jsonl --pgn games.pgn";
    let result = sandbox.json(&format!("{line} --rules 3check"));
    assert!(result["rules"] == "3check" && number(&result["ends"]["last_check"]) > 0.0, "{result}");
    assert_eq!(sandbox.read("games.pgn").matches("[Variant \"Three-check\"]").count(), 8);
    sandbox.refuses(line, "the rule set");
    sandbox.refuses("import games.pgn --out none", "`--rules 3check` takes it");
    assert_eq!(sandbox.json("import games.pgn --rules 3check --out games")["games"], 8);
    sandbox.ok("convert games --format pgn --out again.pgn");
    assert_eq!(sandbox.read("again.pgn").matches("Three-check").count(), 8);
    sandbox.write("suite.epd", "7k/7q/8/8/8/2K5/8/8 w - - bm Kd4; dm 1;\n");
    assert_eq!(sandbox.json("suite suite.epd --rules kingofthehill --nodes 200")["solved"], 1);
}

#[test]
fn uci_variant_changes_the_game() {
    let sandbox = Sandbox::new();
    let lines =
        "setoption name UCI_Variant value 3check\nposition fen 7k/6p1/8/8/8/8/q7/2R4K w - - 1+3 0 1\ngo nodes 500";
    assert!(uci(&sandbox, "", lines).contains("score mate 1"));
    let said = uci(&sandbox, "--rules racingkings", "uci\nposition startpos moves h2h3\nd");
    assert!(
        said.contains("UCI_Variant type combo default racingkings var chess") && said.contains("7K/krbnNBR1"),
        "{said}"
    );
    let said = uci(&sandbox, "", "setoption name UCI_Variant value atomic\ngo nodes 10");
    assert!(said.contains("no rule set `atomic`") && said.contains("bestmove 0000"), "{said}");
}

#[test]
fn balance_counts_results_and_orders_the_pieces() {
    let sandbox = Sandbox::new();
    let balance = sandbox.json("balance default --games 150 --nodes 12");
    assert_eq!(["white", "draws", "black"].map(|key| number(&balance[key])).iter().sum::<f64>(), 150.0);
    let value = |piece| number(&balance["piece_values"][piece]);
    assert!(value("pawn") == 1.0 && 1.0 < value("knight") && value("knight") < value("queen"), "{balance}");
    let few = sandbox.json("balance material --rules racingkings --games 4 --nodes 8");
    assert!(few["piece_values"]["queen"].is_null() && few["piece_unit"] == "knight", "{few}");
    sandbox.refuses("balance default,search=alphabeta", "temperature");
    sandbox.refuses("balance random", "only a network or a baseline");
}

#[test]
#[ignore = "slow"]
fn a_run_knows_its_rules_and_forks_into_others() {
    let sandbox = tiny();
    sandbox.ok(
        "train tiny.toml --set run.rules=kingofthehill --set rating.time_share=0.9 --set rating.games=12 --out hill",
    );
    let ratings = sandbox.read_json("hill/ratings.json");
    assert!(ratings["random"].is_null() && ratings["checkpoints"][0]["elo"] == 0.0, "{ratings}");
    assert!(sandbox.read("hill/report.html").contains("Elo above the first checkpoint"));
    assert_eq!(sandbox.json("match hill random --nodes 8 --games 2")["rules"], "kingofthehill");
    assert_eq!(sandbox.json("balance hill --games 4 --nodes 8")["rules"], "kingofthehill");
    sandbox.refuses("match hill default", "`hill` plays `kingofthehill` and `default` plays `chess`");
    sandbox.refuses("train hill --set run.rules=chess", "run.rules");
    assert!(uci(&sandbox, "--net hill", "uci").contains("combo default kingofthehill"));
    let said = uci(&sandbox, "", "setoption name EvalFile value hill\ngo nodes 9");
    assert!(said.contains("set UCI_Variant") && said.contains("bestmove 0000"), "{said}");

    sandbox.ok("train --fork hill --out same");
    sandbox.ok("train --fork hill --set run.rules=torpedo+3check --out other");
    sandbox.ok("export other --half --out other.safetensors");
    sandbox.ok("train tiny.toml --set run.fork=other.safetensors --out third");
    assert!(!sandbox.files("same/inherited").is_empty() && sandbox.files("other/inherited").is_empty());
    for (run, rules) in [("same", "kingofthehill"), ("third", "torpedo+3check")] {
        assert_eq!(sandbox.json(&format!("match {run} random --nodes 2 --games 2"))["rules"], rules);
    }
    sandbox.refuses("report hill other", "plays `torpedo+3check`");
}

#[test]
#[ignore = "slow"]
fn a_deep_network_learns_other_rules_and_its_onnx_file_knows_them() {
    let sandbox = Sandbox::new();
    let sizes = "--set network.blocks=1 --set network.channels=8 --set selfplay.nodes=4 --set replay.min_positions=200";
    sandbox.ok(&format!("train resnet-cpu {sizes} --set run.games=40 --set run.rules=racingkings --out race"));
    sandbox.ok("export race --out race.onnx");
    let result = sandbox.json("match race race.onnx --nodes 2 --games 2");
    assert_eq!(result["rules"], "racingkings");
}

#[test]
#[ignore = "slow"]
fn a_sweep_over_rules_shows_balances_and_no_elo() {
    let sandbox = tiny();
    sandbox.write("study.toml", format!("{SMALL}[grid]\nrun.rules = ['chess', 'racingkings']\n"));
    sandbox.refuses("sweep study.toml --set sweep.movetime=5", "the arms differ in their rules");
    let results = sandbox.json("sweep study.toml --out out");
    let of_arms = |list: &str, key: &str| json!([results[list][0][key], results[list][1][key]]);
    assert_eq!(of_arms("balance", "rules"), json!(["chess", "racingkings"]));
    assert_eq!([of_arms("balance", "games"), of_arms("arms", "elo")], [json!([48, 48]), json!([null, null])]);
    assert_eq!(sandbox.json("sweep study.toml --out out"), results);
    assert!(sandbox.read("out/results.csv").starts_with("arm,rules,games,white,draws,black,"));
    assert!(
        sandbox.read("out/results.tex").contains("White wins")
            && sandbox.read("out/report.html").contains("Decisive games")
    );
}
