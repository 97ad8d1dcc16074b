//! `lojfer analyse`: the search's priors, visits, values and lines for one position.

use anyhow::{Context as _, Result, bail};
use lojfer_arena::{Allowance, Score, Seat};
use lojfer_engine::ranked_lines;
use lojfer_rules::{Game, Position};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Line, Search};
use serde_json::json;

use crate::Context;
use crate::board::castling_style;
use crate::contest::LimitFlags;
use crate::context::PLAYER_HELP;
use crate::output::{TableFlags, say, stop_flag, table};
use crate::rules::RulesFlag;

const DEFAULT_NODES: u64 = 200_000;
const SHOWN_PLIES: usize = 10;

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, the search is 200000 nodes."))]
pub struct Arguments {
    /// The position, or `startpos`
    #[arg(required = true)]
    fen: Vec<String>,
    /// Who analyses
    #[arg(long, value_name = "PLAYER", default_value = "default")]
    player: String,
    /// How many moves to show; --json and --csv have them all
    #[arg(long, value_name = "N", default_value_t = 8)]
    lines: usize,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let fen = arguments.fen.join(" ");
    let player = arguments.limits.player(context, &arguments.player, Allowance::nodes(DEFAULT_NODES))?;
    let rules = arguments.rules.of(&player)?;
    let position = if fen == "startpos" { rules.start() } else { Position::from_fen(&fen, rules)? };
    if let Some(outcome) = position.final_outcome() {
        bail!("there is no move to analyse: the position is {}", outcome.termination);
    }
    let (_, settings) =
        player.search().context("--player must be a network or a baseline: no other player shows its search")?;
    let stop = stop_flag()?;
    let mut seat = Seat::new(&player, &stop);
    let reply = seat.choose(&Game::new(position))?;
    let mut lines = seat.search().map(|search| ranked_lines(search, Some(reply.mv))).unwrap_or_default();
    let nodes = seat.search().map(Search::counts).unwrap_or_default().simulations;
    if matches!(settings.strategy, StrategySettings::AlphaBeta(_)) {
        // Alpha-beta has shown only that the other moves are worse.
        lines.truncate(1);
    }

    let style = castling_style(&position);
    let entry = |line: &Line| {
        json!({
            "move": line.moves[0].uci(style),
            "san": position.san(line.moves[0]),
            "prior": line.prior,
            "visits": line.visits,
            "wdl": [line.value.win, line.value.draw, line.value.loss],
            "cp": line.value.centipawns(),
            "mate": line.mate,
            "line": line.moves.iter().map(|mv| mv.uci(style)).collect::<Vec<_>>(),
        })
    };
    let moves: Vec<_> = lines.iter().map(entry).collect();
    if arguments.output.json {
        say(json!({
            "fen": position.to_string(),
            "best": reply.mv.uci(style),
            "nodes": nodes,
            "moves": moves,
            "search": settings.name(),
        }));
    } else {
        lines.truncate(arguments.lines);
        show(position, &lines);
        let mover = position.turn();
        let seconds = reply.time.as_secs_f64();
        say(format_args!("{nodes} nodes of {} in {seconds:.2} s; values are for {mover}", settings.name()));
    }
    arguments.output.write_csv(&moves)
}

fn show(position: Position, lines: &[Line]) {
    let percent = |share: f32| format!("{:.1}%", 100.0 * share);
    let heading = ["move", "prior", "visits", "score", "win", "draw", "loss"];
    let rows = lines.iter().map(|line| {
        let score = Score::new(line.value, line.mate).to_string();
        let [win, draw, loss] = [line.value.win, line.value.draw, line.value.loss].map(percent);
        vec![position.san(line.moves[0]), percent(line.prior), line.visits.to_string(), score, win, draw, loss]
    });
    let variations = lines.iter().map(|line| position.numbered_san(&line.moves[..line.moves.len().min(SHOWN_PLIES)]));
    // The last column is aligned left, so it is added to the finished table.
    let last_column = std::iter::once("line".to_owned()).chain(variations);
    for (row, variation) in table(&heading, rows).lines().zip(last_column) {
        say(format_args!("{row}  {variation}"));
    }
}
