//! `lojfer match`: two players against each other, for a number of games or until an SPRT decides.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use lojfer_arena::{EndReason, Openings, Player, Tally};
use serde_json::{Value, json};

use crate::Context;
use crate::contest::{GameFlags, JournalFlag, LimitFlags, numbers};
use crate::context::PLAYER_HELP;
use crate::output::{TableFlags, ensure_finished, say, stop_flag};
use crate::stats::{self, SprtFlags};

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
    /// Play all games from this position, each after a few random moves that win or lose no material
    #[arg(long, value_name = "FEN", conflicts_with_all = ["book", "chess960"])]
    start: Option<String>,
    /// The first player is White in every game
    #[arg(long, alias = "fixed-colors")]
    fixed_colours: bool,
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    game_flags: GameFlags,
    #[command(flatten)]
    journal: JournalFlag,
    #[command(flatten)]
    sprt_flags: SprtFlags,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let sprt = arguments.sprt_flags.test(arguments.sprt)?;
    let games = arguments.games.unwrap_or(if sprt.is_some() { DEFAULT_SPRT_GAMES } else { DEFAULT_GAMES });
    let players = vec![context.player(&arguments.a)?, context.player(&arguments.b)?];
    let mut contest = arguments.game_flags.contest(players, games, arguments.limits.allowance(), 0)?;
    contest.sprt = sprt;
    contest.fixed_colours = arguments.fixed_colours;
    if let Some(fen) = &arguments.start {
        contest.openings = Openings::from_position(fen, contest.openings.rules(), contest.seed)?;
    }
    let began = Instant::now();
    let standings = arguments.journal.play(&mut contest, &*stop_flag()?, |standings| {
        let Tally { wins, draws, losses, pairs, .. } = standings.tallies[0];
        let llr = sprt.map(|sprt| format!(", LLR {:.2}", sprt.llr(pairs))).unwrap_or_default();
        format!("+{wins} ={draws} -{losses}, Elo {}{llr}", stats::elo(pairs))
    })?;

    let tally = &standings.tallies[0];
    let players = &contest.reported_players();
    let seconds = began.elapsed().as_secs_f64();
    let new_pairs = standings.pairs_played.saturating_sub(standings.pairs_resumed);
    let speed = 2.0 * new_pairs as f64 / seconds;
    let mut report = tally_json(tally, players);
    if let Value::Object(statistics) = stats::to_json(tally.pairs, standings.sprt) {
        for (key, value) in statistics {
            report[key] = value;
        }
    }
    report["rules"] = json!(contest.openings.rules());
    report["finished"] = standings.finished.into();
    report["games_per_second"] = speed.into();
    if arguments.output.json {
        say(&report);
    } else {
        let [a, b] = [0, 1].map(|index| players[index].description());
        let Tally { wins, draws, losses, .. } = tally;
        let rules = contest.openings.rules();
        let under = if rules.is_chess() { String::new() } else { format!(", under `{rules}`") };
        say(format_args!("{a} against {b}{under}\nGames  +{wins} ={draws} -{losses}, {speed:.1} a second"));
        say(format_args!("{}\nEnds   {}", stats::to_text(tally.pairs, standings.sprt), list_ends(&tally.ends)));
        show_times(tally, players);
    }
    arguments.output.write_csv([&report])?;
    ensure_finished(standings.finished)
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
        "ms_per_move": tally.thinking.map(|thinking| thinking.ms_per_move()),
        "overran": tally.thinking.map(|thinking| thinking.overran()),
    })
}

/// Says the time that each player really took, and any warnings.
pub fn show_times(tally: &Tally, players: &[Player]) {
    let [a, b] = tally.thinking.map(|thinking| thinking.ms_per_move());
    say(format_args!("Time   {a:.2} ms a move against {b:.2} ms"));
    warnings(tally, players).iter().for_each(say);
}

fn list_ends(ends: &BTreeMap<EndReason, u64>) -> String {
    ends.iter().map(|(reason, count)| format!("{reason} {count}")).collect::<Vec<_>>().join(", ")
}

/// Notes on the forfeits, the overruns and the duplicate games that make a pairing's result unreliable.
pub fn warnings(tally: &Tally, players: &[Player]) -> Vec<String> {
    let names = tally.players.map(|index| &players[index].name);
    let mut warnings = Vec::new();
    for (side, forfeits) in tally.forfeits.iter().enumerate().filter(|(_, forfeits)| !forfeits.is_empty()) {
        warnings.push(format!("Note   {} forfeited against {}: {}", names[side], names[1 - side], list_ends(forfeits)));
    }
    for (side, thinking) in tally.thinking.iter().enumerate() {
        warnings.extend(thinking.note(names[side]).map(|note| format!("Note   {note} against {}", names[1 - side])));
    }
    if tally.duplicate_pairs > 0 {
        let count = tally.duplicate_pairs;
        let [a, b] = names;
        warnings.push(format!(
            "Note   {count} pairs of {a} against {b} repeated earlier games and are not counted; use more openings"
        ));
    }
    warnings
}
