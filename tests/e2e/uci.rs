use std::io::{BufRead, BufReader};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lojfer_rules::Position;
use lojfer_search::strategy::StrategySettings;

use crate::harness::{Running, Sandbox, wait_until};

pub struct Engine {
    pub process: Running,
    lines: Receiver<String>,
    pub sandbox: Sandbox,
}

impl Engine {
    pub fn start(line: &str) -> Self {
        let sandbox = Sandbox::new();
        let mut process = sandbox.spawn(line);
        let (sender, lines) = mpsc::channel();
        let output = BufReader::new(process.child().stdout.take().unwrap());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { process, lines, sandbox }
    }

    /// Sends commands, and returns the output up to the line that starts with `last`.
    pub fn ask(&mut self, commands: &str, last: &str) -> Vec<String> {
        self.process.send(commands);
        let mut lines: Vec<String> = Vec::new();
        while !lines.last().is_some_and(|line| line.starts_with(last)) {
            lines.push(
                self.lines.recv_timeout(Duration::from_secs(60)).unwrap_or_else(|_| panic!("no `{last}`: {lines:?}")),
            );
        }
        lines
    }

    /// The last `info` line of a search.
    pub fn last_info(&mut self, commands: &str) -> String {
        self.ask(commands, "bestmove").into_iter().rfind(|line| line.starts_with("info depth")).unwrap()
    }

    pub fn best(&mut self, commands: &str) -> String {
        self.ask(commands, "bestmove").pop().unwrap().split(' ').nth(1).unwrap().to_owned()
    }
}

pub fn has(lines: &[String], part: &str) -> bool {
    lines.iter().any(|line| line.contains(part))
}

#[test]
fn with_no_command_it_speaks_uci_and_plays_the_built_in_network() {
    let mut engine = Engine::start("");
    let greeting = engine.ask("uci", "uciok");
    assert!(
        ["Hash", "Threads", "MultiPV", "Move Overhead", "Ponder", "UCI_Chess960", "UCI_ShowWDL"]
            .iter()
            .all(|name| has(&greeting, &format!("option name {name} type")))
    );
    assert_eq!(engine.ask("isready", "readyok"), ["readyok"]);
    let opening = |engine: &mut Engine| {
        let lines = engine.ask("position startpos\ngo nodes 3000", "bestmove");
        lines.iter().rev().find_map(|line| Some(line.split_once(" pv ")?.1.to_owned())).unwrap()
    };
    let line = opening(&mut engine);
    assert_eq!(line, opening(&mut Engine::start("uci --net default")));
    assert_ne!(line, opening(&mut Engine::start("uci --net material,search=alphabeta")));
    assert_eq!(engine.best("position fen 4k3/8/8/3q4/4P3/8/8/4K3 w - -\ngo nodes 500"), "e4d5");
}

#[test]
fn every_kind_of_limit_ends_in_a_legal_move() {
    for search in ["alphabeta", "puct"] {
        check_limits(&mut Engine::start(&format!("uci --net material,search={search}")));
    }
}

fn check_limits(engine: &mut Engine) {
    for limit in [
        "movetime 20",
        "wtime 300 btime 300 winc 5 binc 5",
        "wtime 100 btime 100 movestogo 1",
        "wtime -5 btime 0",
        "depth 3",
        "mate 1",
        "nodes 0",
    ] {
        assert!(Position::default().parse_uci(&engine.best(&format!("go {limit}"))).is_ok(), "{limit}");
    }
    assert!(has(&engine.ask("ucinewgame\ngo nodes 777", "bestmove"), " nodes 777 "));
    assert_eq!(engine.best("go searchmoves h2h3 nodes 100"), "h2h3");
}

#[test]
fn scores_lines_and_castling_are_written_as_asked() {
    let mut engine = Engine::start("uci");
    let lines = engine
        .ask("setoption name MultiPV value 3\nposition fen 6k1/5ppp/8/8/8/8/8/R3K2R w KQ -\ngo nodes 999", "bestmove");
    assert!(
        has(&lines, "multipv 1 score mate 1 wdl 1000 0 0 ")
            && has(&lines, "multipv 3 score")
            && !has(&lines, "multipv 4"),
        "{lines:?}"
    );
    assert_eq!(engine.best("go nodes 9 searchmoves e1g1"), "e1g1");
    assert_eq!(engine.best("setoption name UCI_Chess960 value true\ngo nodes 9 searchmoves e1h1"), "e1h1");
    assert!(has(&engine.ask("position fen 7k/R7/6K1/8/8/8/8/8 b - -\ngo nodes 9999", "bestmove"), "score mate -1"));
    assert_eq!(engine.best("position startpos moves f2f3 e7e5 g2g4 d8h4\ngo movetime 5"), "0000");
}

/// Mate in three by Rd1 alone, among several longer mates.
const MATE_IN_THREE: &str = "8/3p4/2pP4/2k1P3/8/3RN2p/2PP3K/1R6 w - - 0 1";

#[test]
fn every_budget_goes_on_to_the_shortest_mate() {
    let mut engine = Engine::start("uci");
    for name in ["alphabeta", "puct", "gumbel"] {
        engine.process.send(&format!("setoption name search value {name}\nposition fen {MATE_IN_THREE}"));
        if name == "gumbel" {
            // With a node limit Gumbel searches only its candidates, and Rd1 has a low prior.
            engine.process.send("setoption name candidates value 64");
        }
        for limit in ["mate 3", "mate 9", "movetime 50000", "depth 30", "nodes 20000"] {
            let info = engine.last_info(&format!("ucinewgame\ngo {limit}"));
            let line: Vec<&str> = info.split_once(" pv ").unwrap().1.split(' ').collect();
            assert!(info.contains("score mate 3 ") && line[0] == "b1d1" && line.len() == 5, "{name} {limit}: {info}");
        }
    }
    let analysis = Sandbox::new().json(&format!("analyse {MATE_IN_THREE}"));
    assert!(analysis["best"] == "b1d1" && analysis["moves"][0]["mate"] == 3, "{analysis}");
}

#[test]
fn a_long_mate_comes_with_its_whole_line() {
    let fen = "K7/8/8/6p1/4N1Q1/7r/7k/5n2 w - - 0 1";
    let lines = Engine::start("uci").ask(&format!("position fen {fen}\ngo nodes 20000"), "bestmove");
    let mates: Vec<&str> = lines.iter().filter_map(|line| Some(line.split_once("score mate ")?.1)).collect();
    assert!(!mates.is_empty() && lines[lines.len() - 1].contains(" ponder "), "{lines:?}");
    for info in mates {
        let moves: usize = info.split(' ').next().unwrap().parse().unwrap();
        let line: Vec<&str> = info.split_once(" pv ").unwrap().1.split(' ').collect();
        let play = |position: Position, text: &&str| position.after(position.parse_uci(text).unwrap());
        assert!(line.len() == 2 * moves - 1 && line.iter().fold(fen.parse().unwrap(), play).is_checkmate(), "{info}");
    }
}

#[test]
fn options_work_in_any_order_and_letter_case() {
    let line_after = |options: &[&str]| {
        let commands: String = options.iter().map(|option| format!("setoption name {option}\n")).collect();
        let mut engine = Engine::start("uci");
        assert_eq!(engine.ask(&format!("{commands}isready"), "readyok"), ["readyok"]);
        let info = engine.last_info("go nodes 2000");
        format!("{} {}", info.split(" nps ").next().unwrap(), info.split(" pv ").nth(1).unwrap())
    };
    let usual = line_after(&["search value puct", "exploration value 3", "first_play value absolute"]);
    let alphabetical =
        ["EvalFile value <EMPTY>", "Exploration\tvalue  3", "first_play value Absolute", "search value PUCT"];
    assert_eq!(usual, line_after(&alphabetical));
    assert_ne!(usual, line_after(&["search value puct"]));
    let lines = Engine::start("uci").ask("setoption name exploration value 3\nisready", "readyok");
    assert!(has(&lines, "`exploration`: the search \"alphabeta\" has no such key"), "{lines:?}");
}

#[test]
fn a_network_keeps_the_spaces_of_its_path_and_the_keys_that_came_before_it() {
    let mut engine = Engine::start("uci");
    engine.sandbox.write("two  spaces.toml", "player = \"material\"\nsearch = \"Gumbel\"\n");
    let commands = "setoption name candidates value 2\nsetoption name EvalFile value two  spaces.toml\nisready";
    assert_eq!(engine.ask(commands, "readyok"), ["readyok"]);
}

#[test]
fn a_null_move_passes_the_turn_unless_in_check() {
    let mut engine = Engine::start("uci");
    assert_eq!(engine.best("position startpos moves e2e4 0000 f1c4 0000 d1h5 0000\ngo depth 3"), "h5f7");
    let lines = engine.ask("position startpos moves e2e4 f7f5 d1h5 0000\nisready", "readyok");
    assert!(has(&lines, "move 4: `0000` cannot answer a check"), "{lines:?}");
}

#[test]
fn a_displaced_king_or_rook_castles_only_in_chess960() {
    let mut engine = Engine::start("uci");
    for (rank, castling) in [("R2K3R", "d1h1"), ("1R2K2R", "e1b1")] {
        let go = format!("go nodes 1 searchmoves {castling}");
        let standard = format!("setoption name UCI_Chess960 value false\nposition fen 4k3/8/8/8/8/8/8/{rank} w KQkq -");
        assert!(has(&engine.ask(&format!("{standard}\n{go}"), "bestmove"), "is illegal"), "{rank}");
        assert_eq!(engine.best(&format!("setoption name UCI_Chess960 value TRUE\n{go}")), castling);
    }
}

#[test]
fn it_exits_once_nobody_reads_its_output() {
    for closes_input in [true, false] {
        let sandbox = Sandbox::new();
        let mut process = sandbox.spawn("uci");
        process.send("go depth 60");
        process.child().stdout = None;
        if closes_input {
            process.child().stdin = None;
        }
        wait_until("it exits", || process.child().try_wait().unwrap().is_some());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn all_threads_start_even_beyond_the_number_of_cores() {
    let mut engine = Engine::start("uci");
    let wanted = (lojfer_eval::cores() + 8).min(256);
    engine.ask(&format!("setoption name Threads value {wanted}\ngo infinite"), "info depth");
    let threads = std::fs::read_dir(format!("/proc/{}/task", engine.process.child().id())).unwrap().count();
    assert!(threads >= wanted, "{threads}");
    engine.best("stop");
}

#[test]
fn no_move_comes_early_in_infinite_or_ponder() {
    let mut engine = Engine::start("uci");
    // The mate is proven at once, so the search itself is over by its first report.
    engine.ask("position fen 6k1/5ppp/8/8/8/8/8/R3K3 w - -\nisready", "readyok");
    let cases = [("go infinite", "stop"), ("go ponder movetime 1", "ponderhit"), ("go ponder wtime 9 btime 9", "stop")];
    for (go, release) in cases {
        let mut lines = engine.ask(go, "info depth");
        for _ in 0..100 {
            lines.extend(engine.ask("isready", "readyok"));
        }
        assert!(!has(&lines, "bestmove"), "{go}");
        assert_eq!(engine.best(release), "a1a8");
    }
}

#[test]
fn a_thousand_quick_cycles_give_one_legal_move_each() {
    let mut engine = Engine::start("uci");
    let cycle = |round: usize| {
        format!("go {}\nisready\nstop\n", ["infinite", "nodes 1", "ponder movetime 1", "movetime 99"][round % 4])
    };
    engine.process.send(&((0..1000).map(cycle).collect::<String>() + "quit"));
    let lines: Vec<_> = engine.lines.iter().collect();
    let moves: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("bestmove ")).collect();
    assert_eq!((moves.len(), lines.iter().filter(|line| *line == "readyok").count()), (1000, 1000));
    assert!(moves.iter().all(|text| Position::default().parse_uci(&text[..4]).is_ok()));
}

#[test]
fn nonsense_is_answered_and_never_ends_the_engine() {
    let mut engine = Engine::start("uci");
    for (nonsense, answer) in [
        ("xyzzy", "unknown command"),
        ("setoption name Hash value -1", "Hash takes a whole number"),
        ("setoption name exploraton value 1", "did you mean `exploration`"),
        ("position fen 8/8 w - -", "the FEN's board"),
        ("position startpos moves e2e4 e2e4", "move 2: `e2e4` is illegal"),
    ] {
        assert!(has(&engine.ask(&format!("{nonsense}\nisready"), "readyok"), answer), "{nonsense}");
    }
    assert_eq!(engine.best("setoption name Hash value 1\ngo nodes 1"), "0000", "there is no position to move in");
    assert_ne!(engine.best("setoption name search value gumbel\njunk position startpos\ngo movetime"), "0000");
}

#[test]
fn more_threads_add_their_nodes_or_share_one_tree() {
    let mut engine = Engine::start("uci");
    assert!(has(&engine.ask("uci", "uciok"), "search type combo default auto var auto"));
    let lines = engine.ask("setoption name Threads value 3\ngo nodes 500000", "bestmove");
    let nodes: u64 =
        lines[lines.len() - 2].split(" nodes ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(nodes > 500_000, "{lines:?}");
    assert_eq!(engine.best("position fen 6k1/5ppp/8/8/8/8/8/R3K3 w - -\ngo depth 9"), "a1a8");
    assert_eq!(engine.ask("setoption name search value puct\nisready", "readyok"), ["readyok"]);
    assert!(engine.last_info("position startpos\ngo nodes 5000").contains(" nodes 5000 "));
}

#[test]
fn every_variant_answers_under_a_clock() {
    let mut engine = Engine::start("uci");
    for name in StrategySettings::NAMES {
        let lines = engine.ask(&format!("setoption name search value {name}\ngo wtime 200 btime 200"), "bestmove");
        assert!(
            !has(&lines, "error") && Position::default().parse_uci(&lines[lines.len() - 1][9..13]).is_ok(),
            "{lines:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow"]
fn an_endless_search_stays_within_its_hash() {
    const HASH_KB: usize = 16 << 10;
    for search in ["puct", "graph", "alphabeta"] {
        let mut engine = Engine::start("uci");
        let status = format!("/proc/{}/status", engine.process.child().id());
        let kilobytes = || {
            let text = std::fs::read_to_string(&status).unwrap();
            text.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
        };
        engine.ask(&format!("setoption name search value {search}\nsetoption name Hash value 16\nisready"), "readyok");
        let before = kilobytes();
        engine.process.send("go infinite");
        // Enough to fill the tree several times over.
        let nodes = |line: &str| line.split(" nodes ").nth(1)?.split(' ').next()?.parse::<u64>().ok();
        while nodes(&engine.ask("", "info depth").pop().unwrap()) < Some(1_500_000) {}
        // The allowance is for the thread's stack and buffers.
        assert!(kilobytes() < before + HASH_KB + 2048, "{search}: from {before} to {} kB", kilobytes());
        engine.best("stop");
    }
}

#[test]
fn a_limited_strength_searches_few_nodes_varies_its_games_and_can_be_lifted() {
    let nodes = |info: String| info.split(" nodes ").nth(1).unwrap().split(' ').next().unwrap().parse::<u64>().unwrap();
    let mut engine = Engine::start("uci");
    assert!(has(&engine.ask("uci", "uciok"), "option name UCI_Elo type spin default 1500 min 800 max 2800"));
    assert!(has(&engine.ask("setoption name UCI_Elo value 3000\nisready", "readyok"), "from 800 to 2800"));
    assert!(nodes(engine.last_info("setoption name UCI_Elo value 1000\ngo nodes 5000")) >= 5000);
    assert!(nodes(engine.last_info("setoption name UCI_LimitStrength value true\ngo nodes 5000")) < 50);
    let first = engine.best("ucinewgame\ngo movetime 60000");
    assert!((0..200).any(|_| engine.best("ucinewgame\ngo movetime 60000") != first));
    assert!(has(&engine.ask("setoption name search value puct\nisready", "readyok"), "UCI_LimitStrength"));

    let mut engine = Engine::start("uci --net default,elo=1000");
    assert!(nodes(engine.last_info("go nodes 5000")) < 50);
    assert!(nodes(engine.last_info("setoption name UCI_LimitStrength value false\ngo nodes 5000")) >= 5000);
}
