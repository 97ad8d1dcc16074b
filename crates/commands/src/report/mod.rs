//! `lojfer report`: the HTML report of a directory, or an overlay of several runs.

mod knowledge;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use lojfer_arena::stats::fit_groups;
use lojfer_arena::{Allowance, Contest, Player, PlayerSpec, Stages, Tally};
use lojfer_report::{PooledRun, Report, RunPool};
use lojfer_store::StoreError;
use lojfer_store::directory::RUN;
use lojfer_store::layout::LATEST;

use crate::Context;
use crate::contest::{LimitFlags, play};
use crate::output::{failed, say, stop_flag, write_file};

const OVERLAY_FILE: &str = "overlay.html";
const POOL_GAMES: u32 = 200;
const POOL_NODES: u64 = 200;
const POOL_MAX_MOVES: u32 = 200;

#[derive(clap::Args)]
#[command(after_help = "Several runs are overlaid, and their last networks play one pool, at 200 nodes unless told.")]
pub struct Arguments {
    /// The directory of a run, a sweep or a comparison; or those of several runs
    #[arg(required = true, value_name = "DIRECTORY")]
    directories: Vec<PathBuf>,
    /// The file to write [default: report.html in that directory, or overlay.html here; with --csv, standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// About how many games each of several runs plays [default: 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    games: Option<u32>,
    /// Give this table as CSV instead, such as metrics, ratings, knowledge, arms or results
    #[arg(long, value_name = "TABLE")]
    csv: Option<String>,
    #[command(flatten)]
    limits: LimitFlags,
}

fn last_network(root: &Path, context: &Context) -> Result<Player> {
    ensure!(RUN.marker(root).exists(), "{}: it is not a run's directory; only runs are overlaid", root.display());
    let spec = PlayerSpec::of_file(&root.display().to_string(), root.join(LATEST));
    Ok(Player::load(spec, &context.catalogue)?)
}

/// Rates the runs' last networks in one pool, relative to the first.
fn rate(arguments: &Arguments, context: &Context) -> Result<RunPool> {
    let roots = &arguments.directories;
    let players = roots.iter().map(|root| last_network(root, context)).collect::<Result<Vec<_>>>()?;
    Player::common_rules(&players, None)?;
    let mut stages = Stages::new(Contest::new(players, 0), arguments.games.unwrap_or(POOL_GAMES));
    stages.contest.allowance = arguments.limits.allowance().or(Allowance::nodes(POOL_NODES));
    stages.contest.adjudication.max_moves = Some(POOL_MAX_MOVES);
    stages.rivals = (1..roots.len()).map(|run| [run, 0]).collect();
    let stop = stop_flag()?;
    let state = tempfile::tempdir()?;
    let mut play_stage = |contest: &Contest, label: &str| play(contest, &stop, |_| format!("rating, {label}"));
    let tallies =
        stages.play(&vec![0.0; roots.len()], state.path(), &state.path().join("games.pgn"), &mut play_stage)?;

    let pairings: Vec<_> = tallies.iter().map(Tally::pairing).collect();
    // Each run is a group of its own.
    let groups: Vec<_> = (0..roots.len()).collect();
    let ratings = fit_groups(&groups, 0, &pairings);
    let run = |index: usize| PooledRun {
        root: roots[index].clone(),
        elo: ratings[index].elo,
        elo_error: ratings[index].elo_error,
        games: tallies.iter().filter(|tally| tally.players.contains(&index)).map(|tally| 2 * tally.pairs.count()).sum(),
    };
    Ok(RunPool { runs: (0..roots.len()).map(run).collect(), conditions: stages.conditions(&tallies) })
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let (report, default_out) = match &arguments.directories[..] {
        [directory] => {
            let has_game_flags = arguments.games.is_some() || arguments.limits.allowance() != Allowance::default();
            ensure!(!has_game_flags, "--games and limits are for the pool of several runs");
            (Report::of(directory), directory.join(Report::FILE))
        }
        _ => (Report::of_runs(&rate(arguments, context)?), OVERLAY_FILE.into()),
    };
    let mut report = report.map_err(|error| match error {
        StoreError::Io { .. } => failed(error),
        StoreError::Refused { .. } => anyhow!(error),
    })?;
    if let [root] = &arguments.directories[..]
        && RUN.marker(root).exists()
        && arguments.csv.as_ref().is_none_or(|name| name == Report::KNOWLEDGE)
    {
        knowledge::add(&mut report, root, context)?;
    }
    let Some(name) = &arguments.csv else {
        let out = arguments.out.clone().unwrap_or(default_out);
        write_file(&out, "html", report.html().as_bytes())?;
        say(out.display());
        return Ok(());
    };
    let table = report
        .table(name)
        .with_context(|| format!("--csv: there is no table `{name}`; there are {}", report.tables().join(", ")))?;
    match &arguments.out {
        Some(out) => write_file(out, "csv", table.to_csv().as_bytes())?,
        None => say(table.to_csv().trim_end()),
    }
    Ok(())
}
