//! `lojfer balance`: what a network's games against itself say of its rules.

use std::sync::atomic::Ordering;

use anyhow::{Error, Result};
use clap::value_parser;
use lojfer_arena::balance::{Balance, Estimate, Kind, PIECES, Trial};
use lojfer_selfplay::StartPosition;
use serde_json::json;

use crate::Context;
use crate::output::{TableFlags, progress_bar, say, stop_flag, table};
use crate::rules::RulesFlag;

const DEFAULT_NODES: u64 = 200;

#[derive(clap::Args)]
#[command(after_help = "The moves of the first 20 plies are drawn in proportion to their visits, and nobody resigns.")]
pub struct Arguments {
    /// Who plays both sides: a run, a network file or default, with any keys of its search after commas
    player: String,
    /// How many games it plays
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(2..=1_000_000))]
    games: u64,
    /// Simulations a move [default: 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=100_000_000))]
    nodes: Option<u64>,
    #[command(flatten)]
    rules: RulesFlag,
    /// Where the games begin: standard, chess960, double-chess960 or a FEN
    #[arg(long, default_value = "standard")]
    start: String,
    /// Call a game drawn after this many moves
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u32).range(1..=10_000))]
    max_moves: u32,
    /// Seeds the moves that are drawn
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Threads that play games [default: the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    concurrency: Option<u16>,
    #[command(flatten)]
    output: TableFlags,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let Arguments { games, max_moves, seed, .. } = *arguments;
    let player = context.player(&arguments.player)?;
    let start =
        StartPosition::try_from(arguments.start.clone()).map_err(|error| Error::msg(error).context("--start"))?;
    let nodes = player.allowance.nodes.or(arguments.nodes).unwrap_or(DEFAULT_NODES);
    let trial = Trial { rules: arguments.rules.of(&player)?, start, games, nodes, max_moves, seed };
    let threads = arguments.concurrency.map_or(player.concurrency(), usize::from);
    let stop = stop_flag()?;
    let bar = progress_bar(Some(games), "games");
    let records = trial.play(&player, threads, |played| {
        bar.set_position(played as u64);
        !stop.load(Ordering::Relaxed)
    })?;
    drop(bar);

    let balance = Balance::of(&records);
    if arguments.output.json {
        let mut report = json!(balance);
        report["nodes"] = nodes.into();
        report["search"] = player.search_name().into();
        say(report);
    } else {
        let (name, search) = (&player.name, player.search_name());
        say(format_args!("{name} against itself under `{}`: {games} games by {search} at {nodes} nodes", trial.rules));
        show(&balance);
    }
    arguments.output.write_csv([balance.row()])
}

fn percent(share: Estimate) -> [String; 2] {
    [format!("{:.1}%", 100.0 * share.value), format!("{:.1} to {:.1}", 100.0 * share.low, 100.0 * share.high)]
}

fn show_shares<'a>(title: &str, shares: impl IntoIterator<Item = (&'a str, usize, Estimate)>) {
    let row = |(name, games, share): (&str, usize, _)| {
        [name.replace('_', " "), games.to_string()].into_iter().chain(percent(share)).collect()
    };
    say(format_args!("\n{}", table(&[title, "games", "share", "95% interval"], shares.into_iter().map(row))));
}

fn show(balance: &Balance) {
    let Balance { white, draws, black, ref shares, white_score, plies, .. } = *balance;
    let results =
        [("White wins", white, shares.white), ("draw", draws, shares.draws), ("Black wins", black, shares.black)];
    show_shares("result", results);
    let [score, interval] = percent(white_score);
    say(format_args!(
        "White scores {score} ({interval}). A game lasts {:.0} ± {:.0} plies.",
        plies.value,
        plies.error()
    ));
    for (title, kinds) in [("end", &balance.ends), ("first move", &balance.first_moves), ("opening", &balance.openings)]
    {
        show_shares(title, kinds.iter().map(|Kind { name, games, share }| (name.as_str(), *games, *share)));
    }
    let value = |piece: &str| {
        let (value, error) = balance.piece_value(piece).filter(|_| piece != balance.piece_unit)?;
        Some(format!("{piece} {value:.2} ± {error:.2}"))
    };
    match PIECES.into_iter().filter_map(value).collect::<Vec<_>>().join(", ") {
        values if values.is_empty() => say("\nThese games are too few to tell the pieces' values; give more --games."),
        values => say(format_args!("\nIn {}s: {values}", balance.piece_unit)),
    }
}
