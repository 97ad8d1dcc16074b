//! `lojfer tournament`: a round robin or a gauntlet, rated in one pool.

use anyhow::{Result, ensure};
use lojfer_arena::stats::{Pairs, Rating};
use lojfer_arena::{Player, Standings, Tally, Thinking};
use lojfer_store::layout::NETWORKS;
use serde_json::json;

use crate::Context;
use crate::contest::{GameFlags, JournalFlag, LimitFlags};
use crate::context::PLAYER_HELP;
use crate::r#match::{tally_json, warnings};
use crate::output::{TableFlags, ensure_finished, say, stop_flag, table};

const DEFAULT_CHECKPOINTS: u16 = 8;
const MAX_PLAYERS: usize = 1000;

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is 800 nodes."))]
pub struct Arguments {
    /// The players; or one run, for its checkpoints
    #[arg(required = true)]
    players: Vec<String>,
    /// Replace each run by this many of its checkpoints, evenly spaced [default for a single run: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    checkpoints: Option<u16>,
    /// Let the first player meet all the others, who do not meet each other
    #[arg(long)]
    gauntlet: bool,
    /// Games for each pairing, rounded up to whole pairs
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    games: u64,
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    game_flags: GameFlags,
    #[command(flatten)]
    journal: JournalFlag,
}

/// `count` of a run's checkpoints, newest first, each with the run's settings; any other player stays as it is.
fn expand(name: &str, count: usize) -> Vec<String> {
    // A run's path may have commas of its own, so each comma is tried as the start of the settings.
    let commas = name.match_indices(',').map(|(index, _)| index);
    for end in commas.chain([name.len()]) {
        let (run, settings) = name.split_at(end);
        let generations = NETWORKS.generations(run.as_ref()).unwrap_or_default();
        if generations.is_empty() {
            continue;
        }
        let run = run.trim_end_matches(std::path::is_separator);
        let last = generations.len() - 1;
        let count = count.min(generations.len());
        let intervals = (count - 1).max(1);
        let chosen = (0..count).map(|step| generations[last - last * step / intervals]);
        return chosen.map(|generation| format!("{run}@{generation}{settings}")).collect();
    }
    vec![name.to_owned()]
}

/// One player's results against another, or against all.
fn results(standings: &Standings, player: usize, opponent: Option<usize>) -> Pairs {
    let mut total = Pairs::default();
    for tally in &standings.tallies {
        let (other, pairs) = match tally.players {
            [first, second] if first == player => (second, tally.pairs),
            [first, second] if second == player => (first, tally.pairs.reversed()),
            _ => continue,
        };
        if opponent.is_none_or(|opponent| opponent == other) {
            total += pairs;
        }
    }
    total
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let default_checkpoints = (arguments.players.len() == 1).then_some(DEFAULT_CHECKPOINTS);
    let names = match arguments.checkpoints.or(default_checkpoints) {
        Some(count) => arguments.players.iter().flat_map(|name| expand(name, count.into())).collect(),
        None => arguments.players.clone(),
    };
    ensure!(names.len() <= MAX_PLAYERS, "a tournament has at most {MAX_PLAYERS} players, and this has {}", names.len());
    let players = names.iter().map(|name| context.player(name)).collect::<Result<Vec<_>, _>>()?;
    ensure!(players.len() >= 2, "a tournament needs two players, or a run with two checkpoints");
    let mut contest = arguments.game_flags.contest(players, arguments.games, arguments.limits.allowance(), 0)?;
    if arguments.gauntlet {
        contest.pairings.retain(|pairing| pairing[0] == 0);
    }
    let pairings = contest.pairings.len();
    let describe = |standings: &Standings| format!("round {}", standings.pairs_played / pairings + 1);
    let standings = arguments.journal.play(&mut contest, &*stop_flag()?, describe)?;

    let players = &contest.reported_players();
    let ratings = Tally::ratings(players.len(), &standings.tallies);
    let mut order: Vec<usize> = (0..players.len()).collect();
    order.sort_by(|&a, &b| ratings[b].elo.total_cmp(&ratings[a].elo));
    let entry = |&index: &usize| {
        let overall = results(&standings, index, None);
        let thinking = Thinking::of(index, &standings.tallies);
        json!({
            "name": players[index].name,
            "elo": ratings[index].elo,
            "elo_error": ratings[index].elo_error,
            "games": 2 * overall.count(),
            "score": overall.score(),
            "search": players[index].search_name(),
            "ms_per_move": thinking.ms_per_move(),
            "overran": thinking.overran(),
        })
    };
    let entries: Vec<_> = order.iter().map(entry).collect();
    if arguments.output.json {
        let pairings: Vec<_> = standings.tallies.iter().map(|tally| tally_json(tally, players)).collect();
        say(json!({ "players": entries, "pairings": pairings, "finished": standings.finished }));
    } else {
        show(players, &standings, &ratings, &order);
    }
    arguments.output.write_csv(entries)?;
    ensure_finished(standings.finished)
}

/// The cross table, with the players in `order`.
fn show(players: &[Player], standings: &Standings, ratings: &[Rating], order: &[usize]) {
    let percent =
        |pairs: Pairs| if pairs.count() == 0 { "-".to_owned() } else { format!("{:.0}%", 100.0 * pairs.score()) };
    let mut heading = ["player", "search", "Elo", "±", "games", "ms/move", "score"].map(str::to_owned).to_vec();
    heading.extend((1..=order.len()).map(|rank| rank.to_string()));
    let rows = order.iter().zip(1..).map(|(&index, rank)| {
        let overall = results(standings, index, None);
        let mut cells = vec![
            format!("{rank:>2} {}", players[index].name),
            players[index].search_name().to_owned(),
            format!("{:+.0}", ratings[index].elo),
            format!("{:.0}", ratings[index].elo_error),
            (2 * overall.count()).to_string(),
            format!("{:.2}", Thinking::of(index, &standings.tallies).ms_per_move()),
            percent(overall),
        ];
        cells.extend(order.iter().map(|&opponent| percent(results(standings, index, Some(opponent)))));
        cells
    });
    say(table(&heading, rows));
    say("Ratings and their 95% intervals are relative to the pool's mean.");
    standings.tallies.iter().flat_map(|tally| warnings(tally, players)).for_each(say);
}
