use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use lojfer_arena::{EndReason, Player, Tally};
use serde_json::{Value, json};

use super::contest::{GameFlags, JournalFlag, LimitFlags, numbers};
use super::stats::{self, SprtFlags};
use crate::network::{PLAYER_HELP, player};
use crate::output::{CsvFlag, finished, say, stop_flag};

const DEFAULT_GAMES: u64 = 100;
const DEFAULT_SPRT_GAMES: u64 = 200_000;

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is 800 nodes."))]
pub struct Arguments {
    /// The player whose results are reported
    a: String,
    /// Its opponent
    b: String,
    /// Games, rounded up to whole pairs [default: 100, or with --sprt at most 200000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 40))]
    games: Option<u64>,
    /// Stop once a sequential test tells a lead of E0 from one of E1
    #[arg(long, value_name = "E0,E1", value_parser = numbers::<f64, 2>, allow_hyphen_values = true)]
    sprt: Option<[f64; 2]>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    csv: CsvFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    game_flags: GameFlags,
    #[command(flatten)]
    journal: JournalFlag,
    #[command(flatten)]
    sprt_flags: SprtFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let sprt = arguments.sprt_flags.test(arguments.sprt)?;
    let games = arguments.games.unwrap_or(if sprt.is_some() { DEFAULT_SPRT_GAMES } else { DEFAULT_GAMES });
    let players = vec![player(&arguments.a)?, player(&arguments.b)?];
    let mut contest = arguments.game_flags.contest(players, games, arguments.limits.allowance(), 0)?;
    contest.sprt = sprt;
    let began = Instant::now();
    let standings = arguments.journal.play(&mut contest, &*stop_flag()?, |standings| {
        let Tally { wins, draws, losses, pairs, .. } = standings.tallies[0];
        let llr = sprt.map(|sprt| format!(", LLR {:.2}", sprt.llr(pairs))).unwrap_or_default();
        format!("+{wins} ={draws} -{losses}, Elo {}{llr}", stats::elo(pairs))
    })?;

    let tally = &standings.tallies[0];
    let players = &contest.limited_players();
    let seconds = began.elapsed().as_secs_f64();
    let speed = 2.0 * standings.pairs_played.saturating_sub(standings.pairs_resumed) as f64 / seconds;
    let mut report = tally_json(tally, players);
    let more = [
        stats::figures(tally.pairs, standings.sprt),
        json!({ "finished": standings.finished, "games_per_second": speed }),
    ];
    more.iter().filter_map(Value::as_object).flatten().for_each(|(key, value)| report[key] = value.clone());
    if arguments.json {
        say(&report);
    } else {
        let [a, b] = [0, 1].map(|index| players[index].description());
        say(format_args!(
            "{a} against {b}\nGames  +{} ={} -{}, {speed:.1} a second",
            tally.wins, tally.draws, tally.losses
        ));
        say(format_args!("{}\nEnds   {}", stats::lines(tally.pairs, standings.sprt), listed(&tally.ends)));
        warnings(tally, players).for_each(say);
    }
    arguments.csv.write([&report])?;
    finished(standings.finished)
}

pub fn tally_json(tally: &Tally, players: &[Player]) -> Value {
    json!({
        "players": tally.players.map(|index| &players[index].name),
        "wins": tally.wins,
        "draws": tally.draws,
        "losses": tally.losses,
        "pairs": tally.pairs,
        "duplicate_pairs": tally.duplicate_pairs,
        "ends": tally.ends,
        "forfeits": tally.forfeits,
        "searches": tally.players.map(|index| players[index].search_name()),
    })
}

fn listed(ends: &BTreeMap<EndReason, u64>) -> String {
    ends.iter().map(|(reason, count)| format!("{reason} {count}")).collect::<Vec<_>>().join(", ")
}

/// What makes a pairing's result less than it seems.
pub fn warnings(tally: &Tally, players: &[Player]) -> impl Iterator<Item = String> {
    let names = tally.players.map(|index| &players[index].name);
    let forfeits = (0..2).filter(|&side| !tally.forfeits[side].is_empty());
    let forfeits = forfeits.map(move |side| {
        format!("Note   {} forfeited against {}: {}", names[side], names[1 - side], listed(&tally.forfeits[side]))
    });
    let duplicates = (tally.duplicate_pairs > 0).then(|| {
        let (count, [a, b]) = (tally.duplicate_pairs, names);
        format!("Note   {count} pairs of {a} against {b} repeated earlier games and are not counted; use more openings")
    });
    forfeits.chain(duplicates)
}
