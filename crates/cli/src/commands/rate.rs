use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use lojfer_arena::{Allowance, ArenaError, Ladder, Placing, Player};
use serde_json::json;

use super::contest::{self, GameFlags, LimitFlags};
use super::r#match::warnings;
use crate::network::PLAYER_HELP;
use crate::output::{CsvFlag, note, say, stop_flag, table};

const DEFAULT_TIME: Duration = Duration::from_millis(50);
const ESTIMATE: &str = "Absolute ratings are estimates. The anchors were rated at other time controls, and skill levels \
compress differences, so prefer full-strength engines at equal time.";
const RELATIVE: &str = "This rating is relative to `random` = 0, and cannot be compared with any published list.";
const NO_STOCKFISH: &str = "Without Stockfish the ladder has no skill levels. Install it with \
`apt install stockfish` or `brew install stockfish`, or name it with --stockfish.";

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is 50 ms, for full-strength anchors too."))]
pub struct Arguments {
    /// The player to rate
    player: String,
    /// A full-strength opponent and its rating, such as uci:toga2=2850 [default: Glaurung, if installed]
    #[arg(long, value_name = "PLAYER=RATING")]
    anchor: Vec<String>,
    /// Stockfish's program, or `none` to do without its skill levels [default: look for it]
    #[arg(long, value_name = "FILE")]
    stockfish: Option<PathBuf>,
    /// Games against the most telling anchors, after a few that find them
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    csv: CsvFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    game_flags: GameFlags,
}

fn ladder(arguments: &Arguments, anchor_time: Allowance) -> Result<Ladder> {
    let stockfish = arguments
        .stockfish
        .clone()
        .or_else(|| Ladder::find_program("stockfish"))
        .filter(|path| path.as_os_str() != "none");
    if stockfish.is_none() {
        note(NO_STOCKFISH);
    }
    let mut ladder = Ladder::new(stockfish.as_deref());
    for text in &arguments.anchor {
        let parts = text
            .rsplit_once('=')
            .and_then(|(name, rating)| Some((name, rating.parse().ok().filter(|r| (-1e4..1e4).contains(r))?)));
        let (name, rating) =
            parts.with_context(|| format!("--anchor {text}: write it as PLAYER=RATING, such as uci:toga2=2850"))?;
        let mut player = crate::network::player(name)?;
        player.allowance = player.allowance.or(anchor_time);
        ladder.add(player, rating);
    }
    if arguments.anchor.is_empty() {
        ladder.add_installed();
    }
    Ok(ladder)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let player = arguments.limits.player(&arguments.player, Allowance::move_time(DEFAULT_TIME))?.into_engine();
    // An engine's nodes are not ours, so an anchor gets the player's time, but never its node count.
    let mut anchor_time = player.allowance;
    (anchor_time.nodes, anchor_time.depth) = (None, None);
    let anchor_time = anchor_time.or(Allowance::move_time(DEFAULT_TIME));
    let (ladder, stop) = (ladder(arguments, anchor_time)?, stop_flag()?);

    let mut play = |[first, second]: [&Player; 2], pairs: usize, variation| {
        let played = || {
            let contest = arguments.game_flags.contest(
                vec![first.clone(), second.clone()],
                2 * pairs as u64,
                anchor_time,
                variation,
            )?;
            let standings = contest::play(&contest, &stop, |_| format!("{} against {}", first.name, second.name))?;
            warnings(&standings.tallies[0], &contest.players).for_each(note);
            anyhow::ensure!(standings.finished, ArenaError::Interrupted);
            Ok(standings.tallies[0].pairs)
        };
        let pairs = played().map_err(|error| {
            error.downcast().unwrap_or_else(|other: anyhow::Error| ArenaError::Input(other.to_string()))
        })?;
        note(format_args!(
            "{} against {}: {:.0}% of {} games",
            first.name,
            second.name,
            100.0 * pairs.score(),
            2 * pairs.count()
        ));
        Ok(pairs)
    };
    let placing = ladder.place(&player, arguments.games.div_ceil(2) as usize, &mut play)?;
    report(&player, &ladder, &placing, arguments.json);
    arguments.csv.write(anchors(&ladder, &placing))
}

fn anchors(ladder: &Ladder, placing: &Placing) -> Vec<serde_json::Value> {
    let results = placing.results.iter().map(|&(index, elo, pairs)| (&ladder.anchors()[index].player.name, elo, pairs));
    results.map(|(name, elo, pairs)| json!({ "name": name, "rating": elo, "games": 2 * pairs.count(), "score": pairs.score() })).collect()
}

fn report(player: &Player, ladder: &Ladder, placing: &Placing, json: bool) {
    let (rating, caveat) = (placing.rating, if placing.is_absolute { ESTIMATE } else { RELATIVE });
    let basis = if placing.by_full_strength { "full-strength anchors" } else { "all anchors" };
    let results = placing.results.iter().map(|&(index, elo, pairs)| (&ladder.anchors()[index].player.name, elo, pairs));
    if json {
        return say(json!({
            "player": player.name,
            "elo": rating.elo,
            "elo_error": rating.elo_error,
            "absolute": placing.is_absolute,
            "basis": basis,
            "anchors": anchors(ladder, placing),
            "note": caveat,
        }));
    }
    let heading = ["anchor", "rating", "games", "score"].map(str::to_owned).to_vec();
    let rows = results.map(|(name, elo, pairs)| {
        vec![
            name.clone(),
            format!("{elo:.0}"),
            (2 * pairs.count()).to_string(),
            format!("{:.1}%", 100.0 * pairs.score()),
        ]
    });
    say(table(std::iter::once(heading).chain(rows)));
    say(format_args!(
        "\n{} ({}): {:.0} ± {:.0} (95%), by {basis}",
        player.name, player.allowance, rating.elo, rating.elo_error
    ));
    say(caveat);
}
