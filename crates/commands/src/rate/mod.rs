//! `lojfer rate`: a player's rating, from matches against anchors of known strength.

mod progress;
mod run;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use lojfer_arena::stats::Rating;
use lojfer_arena::{Allowance, ArenaError, Journal, Ladder, Meeting, Placing, Player};
use lojfer_store::directory::RATING;
use lojfer_store::placings::{self, AnchorResult};
use lojfer_store::{Directory, StoreError};
use progress::Progress;
use run::SourceRun;
use serde_json::json;

use crate::Context;
use crate::contest::{GameFlags, LimitFlags, cannot_resume};
use crate::context::PLAYER_HELP;
use crate::files;
use crate::r#match::warnings;
use crate::output::{RESUME_HINT, TableFlags, ensure_finished, note, say, stop_flag, table};

const MAX_ANCHOR_RATING: f64 = 1e4;
const BASIS: &str = "all anchors";
const ABSOLUTE_CAVEAT: &str = "Absolute ratings are estimates. The anchors were rated at other time controls.";
const RELATIVE_CAVEAT: &str =
    "This rating is relative to `random` = 0, and cannot be compared with any published list.";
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
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    game_flags: GameFlags,
    /// Record finished pairs in this directory and keep it, so that the rating can be extended too
    /// [default: under ~/.local/state/lojfer, removed at the end]
    #[arg(long, value_name = "DIR")]
    journal: Option<PathBuf>,
}

/// The two parts of `PLAYER=RATING`.
fn split_anchor(text: &str) -> Option<(&str, f64)> {
    let (name, rating) = text.rsplit_once('=')?;
    let rating = rating.parse().ok()?;
    (-MAX_ANCHOR_RATING..MAX_ANCHOR_RATING).contains(&rating).then_some((name, rating))
}

fn ladder(arguments: &Arguments, context: &Context, anchor_time: Allowance) -> Result<Ladder> {
    let mut engines = Vec::new();
    for text in &arguments.anchor {
        let (name, rating) = split_anchor(text)
            .with_context(|| format!("--anchor {text}: write it as PLAYER=RATING, such as uci:toga2=2850"))?;
        let mut player = context.player(name)?;
        player.allowance = player.allowance.or(anchor_time);
        engines.push((player, rating));
    }
    let ladder = Ladder::standard(arguments.stockfish.clone(), engines);
    if !ladder.has_skill_levels() {
        note(NO_STOCKFISH);
    }
    Ok(ladder)
}

/// The locked folder of the rating's journals, one for each match. `None` if none can be written.
fn journals(named: Option<&Path>, id: &str) -> Result<Option<Directory>> {
    let default_folder = || Journal::default_folder().inspect_err(|why| cannot_resume(why, "DIR")).ok();
    let default_root = || Some(default_folder()?.join(format!("rating-{id}")));
    let Some(root) = named.map(Path::to_owned).or_else(default_root) else { return Ok(None) };
    match Directory::open(&root, RATING) {
        Ok(directory) => Ok(Some(directory)),
        Err(StoreError::Refused { problem, .. }) => {
            // The advice after the semicolon gives way to this command's own.
            let problem = problem.split(';').next().unwrap_or_default();
            anyhow::bail!("{}: {problem}; choose another `--journal`", root.display())
        }
        Err(error) => Err(ArenaError::from(error).into()),
    }
}

fn into_arena_error(error: anyhow::Error) -> ArenaError {
    error.downcast().unwrap_or_else(|other| ArenaError::Input(other.to_string()))
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let source_run = SourceRun::of(&arguments.player)?;
    let default_time = Allowance::move_time(Ladder::MOVE_TIME);
    let player = arguments.limits.player(context, &arguments.player, default_time)?.into_engine();
    Ladder::check_rules(arguments.game_flags.rules(std::slice::from_ref(&player))?)?;
    let anchor_time = Ladder::anchor_time(&player);
    let ladder = ladder(arguments, context, anchor_time)?;
    let stop = stop_flag()?;

    let everyone = ladder.anchors.iter().map(|anchor| &anchor.player).chain([&player]).cloned().collect();
    let origin = arguments.game_flags.contest(everyone, 0, anchor_time, 0)?.identity(&stop)?;
    let id = origin.lasting_key();
    let journals = journals(arguments.journal.as_deref(), &id)?;
    if let Some(named) = &arguments.journal {
        origin.claim(&named.join("origin.json"), "--journal")?;
    }
    let mut progress = Progress::default();
    let mut play = |meeting: &Meeting| {
        let players = meeting.players.map(Player::clone).to_vec();
        let games = 2 * meeting.pairs as u64;
        let mut contest =
            arguments.game_flags.contest(players, games, anchor_time, meeting.number).map_err(into_arena_error)?;
        contest.journal = journals.as_ref().map(|directory| contest.journal_in(&directory.root, &stop)).transpose()?;
        let standings = contest.play(&stop, &mut |standings| progress.update(meeting, standings))?;
        for warning in warnings(&standings.tallies[0], &contest.players) {
            progress.note(warning);
        }
        progress.end_match(meeting, &standings);
        Ok(standings)
    };
    let placing = ladder.place(&player, arguments.games.div_ceil(2) as usize, &mut play);
    drop(progress);

    let is_interrupted = match &placing {
        Ok(placing) => !placing.finished,
        Err(error) => matches!(error, ArenaError::Interrupted),
    };
    match &journals {
        Some(_) if is_interrupted => note(RESUME_HINT),
        Some(directory) if arguments.journal.is_none() => files::remove_on_success(directory.root.clone()),
        _ => {}
    }
    let placing = placing?;
    let result = placings::Placing {
        id,
        generation: source_run.as_ref().and_then(|run| run.generation),
        player: player.name.clone(),
        limit: player.allowance.to_string(),
        elo: placing.rating.elo,
        elo_error: placing.rating.elo_error,
        absolute: placing.is_absolute,
        basis: BASIS.to_owned(),
        finished: placing.finished,
        anchors: placing.results.clone(),
    };
    report(&placing, &player, arguments.output.json);
    // Both are tried, so that the failure of one does not lose the other.
    let saved = source_run.map_or(Ok(()), |run| run.save_rating(&result));
    arguments.output.write_csv(&result.anchors)?;
    saved?;
    ensure_finished(result.finished)
}

fn report(placing: &Placing, player: &Player, json: bool) {
    let Placing { rating: Rating { elo, elo_error }, disagreement, thinking, .. } = placing;
    let caveat = if placing.is_absolute { ABSOLUTE_CAVEAT } else { RELATIVE_CAVEAT };
    if json {
        say(json!({
            "player": player.name,
            "search": player.search_name(),
            "elo": elo,
            "elo_error": elo_error,
            "disagreement": disagreement,
            "ms_per_move": thinking.ms_per_move(),
            "overran": thinking.overran(),
            "absolute": placing.is_absolute,
            "basis": BASIS,
            "anchors": placing.results,
            "note": caveat,
            "finished": placing.finished,
        }));
        return;
    }
    let rows = placing.results.iter().map(|AnchorResult { name, rating, games, score, ms_per_move, overran }| {
        let time = format!("{:.1}{}", ms_per_move.unwrap_or_default(), if *overran { " (overran)" } else { "" });
        vec![name.clone(), format!("{rating:.0}"), games.to_string(), format!("{:.1}%", 100.0 * score), time]
    });
    say(table(&["anchor", "rating", "games", "score", "its ms a move"], rows));
    say(format_args!("\n{}: {elo:.0} ± {elo_error:.0} (95%)", player.description()));
    say(thinking.note(&player.name).unwrap_or(format!("It took {:.1} ms a move.", thinking.ms_per_move())));
    if *disagreement >= 1.0 {
        say(format_args!("The anchors disagree, which makes up {disagreement:.0} of that interval."));
    }
    if !placing.finished {
        say("This is a partial result, from the games before the interruption.");
    }
    say(caveat);
}
