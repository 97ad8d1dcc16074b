//! How runs are doing: their figures, their charts and their newest games.

use std::fs::{self, File};
use std::time::UNIX_EPOCH;

use lojfer_engine::Strength;
use lojfer_report::live::{self, clock, short};
use lojfer_rules::PgnReader;
use lojfer_search::Searches;
use lojfer_store::directory::RUN;
use lojfer_store::layout::{CONFIG, GAMES, METRICS, PROVENANCE, RATINGS};
use lojfer_store::metrics::{self, Metrics};
use lojfer_store::provenance::Provenance;
use lojfer_store::ratings::{Ratings, elo_unit};
use lojfer_store::text::Lines;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::folder::{Folder, Run};
use crate::server::App;
use crate::{networks, sweeps};

const REPLAYED_GAMES: usize = 4;
/// More lines than this cannot be told apart.
const MAX_LINES: usize = 12;

/// Changes whenever the run has something new to show.
fn change_stamp(run: &Run) -> String {
    let size_and_time = |name| {
        let metadata = fs::metadata(run.root.join(name)).ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some((metadata.len(), modified))
    };
    format!("{:?}", [METRICS, RATINGS, PROVENANCE].map(size_and_time))
}

/// Differs for another run that has taken this one's place.
fn identity(run: &Run) -> String {
    let marker = fs::metadata(RUN.marker(&run.root));
    format!("{:?}", marker.map(|marker| (marker.created().ok(), marker.modified().ok())).ok())
}

/// A listing with no run in it.
pub(crate) fn empty_list(searches: &Searches) -> Value {
    json!({
        "directory": null,
        "key": "",
        "runs": [],
        "sweeps_stamp": "",
        "problems": [],
        "most_lines": MAX_LINES,
        "searches": searches.names(),
        "elo_range": [Strength::RANGE.start(), Strength::RANGE.end()],
        "built_in": null,
    })
}

/// What the page polls for.
pub(crate) fn list(App { folder, networks, .. }: &App) -> Value {
    let listing = folder.listing();
    let entry = |run: &Run| {
        json!({
            "name": run.name,
            "label": run.label,
            "group": run.group,
            "identity": identity(run),
            "stamp": change_stamp(run),
            "is_training": RUN.is_in_use(&run.root),
        })
    };
    let mut list = empty_list(&networks.catalogue.searches);
    list["directory"] = folder.name().into();
    list["key"] = folder.key().into();
    list["runs"] = listing.runs.iter().map(entry).collect();
    list["sweeps_stamp"] = sweeps::change_stamp(&listing).into();
    list["problems"] = listing.problems.clone().into();
    list["built_in"] = json!({ "name": "The built-in network", "is_measured": networks::is_built_in_measured() });
    list
}

pub(crate) fn ratings(run: &Run) -> Result<Option<Ratings>> {
    let is_rated = run.confined(run.root.join(RATINGS))?.exists();
    Ok(is_rated.then(|| Ratings::read(&run.root)).transpose()?)
}

/// The complete rows of the metrics. While a run trains, its last line may be half written, which is no problem.
pub(crate) fn rows(run: &Run, problems: &mut Vec<String>) -> Result<Vec<Metrics>> {
    let path = run.confined(run.root.join(METRICS))?;
    let lines = metrics::lines(&run.root)?;
    let finished_lines = if RUN.is_in_use(&run.root) { lines.len().saturating_sub(1) } else { lines.len() };
    if let Some(line) = lines[..finished_lines].iter().find(|line| line.row.is_none()) {
        problems.push(format!("{}:{}: the line is cut short or damaged, and is left out", path.display(), line.number));
    }
    Ok(lines.into_iter().filter_map(|line| line.row).collect())
}

fn is_finished(run: &Run) -> Result<bool> {
    run.confined(run.root.join(PROVENANCE))?;
    Ok(Provenance::read(&run.root)?.is_some_and(|provenance| provenance.finished))
}

/// The seconds until the first of the run's budgets is spent, at its pace so far.
fn seconds_left(run: &Run, last: &Metrics) -> Option<f64> {
    run.confined(run.root.join(CONFIG)).ok()?;
    let keys = live::config_keys(&run.root)?;
    let spent = [
        ("run.minutes", last.seconds / 60.0),
        ("run.games", last.games as f64),
        ("run.generations", last.generation as f64),
        ("run.evaluations", last.evaluations as f64),
        ("run.samples", last.samples as f64),
        ("run.cpu_seconds", last.cpu_seconds),
    ];
    let share = |(key, spent): (&str, f64)| {
        let budget = keys.get(key)?.as_f64()?;
        (budget > 0.0).then(|| spent / budget)
    };
    let done = spent.into_iter().filter_map(share).reduce(f64::max).filter(|&done| done > 0.0)?;
    // A resumed run writes its metrics anew, so their age is always time spent training.
    let age = fs::metadata(run.root.join(METRICS)).ok()?.modified().ok()?.elapsed().unwrap_or_default();
    Some((last.seconds / done - last.seconds - age.as_secs_f64()).max(0.0))
}

/// The headline numbers, each with its caption.
fn figures(last: &Metrics, ratings: Option<&Ratings>) -> Vec<(String, &'static str)> {
    let mut figures = Vec::new();
    let caption = elo_unit(ratings.is_some_and(Ratings::is_relative));
    if let Some(rated) = ratings.and_then(|ratings| ratings.checkpoints.last()) {
        figures.push((format!("{:+.0} ± {:.0}", rated.elo, rated.elo_error), caption));
    }
    figures.push((last.generation.to_string(), if last.generation == 1 { "generation" } else { "generations" }));
    figures.push((clock(last.seconds), "of training"));
    figures.push((short(last.games as f64), if last.games == 1 { "game" } else { "games" }));
    figures.push((short(last.positions_per_second), "positions a second"));
    if let Some(stage) = &last.limited_by {
        figures.push((stage.clone(), "limits the run"));
    }
    figures
}

fn newest_games(run: &Run) -> Result<Vec<Value>> {
    let Some(&generation) = GAMES.generations(&run.root)?.last() else { return Ok(Vec::new()) };
    let path = run.confined(GAMES.path(&run.root, generation))?;
    let in_file = |error: &dyn std::error::Error| RequestError::bad_input(format!("{}: {error}", path.display()));
    let reader = PgnReader::from_lines(Lines::new(File::open(&path).map_err(|error| in_file(&error))?));
    let mut replays = Vec::new();
    for read in reader.take(REPLAYED_GAMES) {
        let game = read.map_err(|error| in_file(&error))?;
        let mut replay = lojfer_page::games::replay_json(&game).map_err(RequestError::bad_input)?;
        // A game is played by a network of an earlier generation than the one that stores it.
        let player = game.tag("White").and_then(|name| name.strip_prefix("Lojfer generation ")?.parse().ok());
        replay["generation"] = player.unwrap_or(generation).into();
        replays.push(replay);
    }
    Ok(replays)
}

/// What could be read. If nothing could, the reason is added to `problems`.
fn or_problem<T: Default>(read: Result<T>, problems: &mut Vec<String>) -> T {
    read.unwrap_or_else(|error| {
        problems.push(error.text);
        T::default()
    })
}

pub(crate) fn of_run(run: &Run) -> Value {
    let mut problems = Vec::new();
    // It is read first, so that a run which ends meanwhile is not called stopped.
    let is_training = RUN.is_in_use(&run.root);
    let rows = or_problem(rows(run, &mut problems), &mut problems);
    let ratings = or_problem(ratings(run), &mut problems);
    let games = or_problem(newest_games(run), &mut problems);
    let is_finished = or_problem(is_finished(run), &mut problems);
    let last = rows.last().cloned();
    let state = match &last {
        _ if is_training => "training",
        _ if !is_finished => "stopped",
        Some(last) if last.steps == 0 => "untrained",
        _ => "finished",
    };
    json!({
        "state": state,
        "generation": last.as_ref().map_or(0, |last| last.generation),
        "seconds_left": last.as_ref().filter(|_| is_training).and_then(|last| seconds_left(run, last)),
        "figures": last.map(|last| figures(&last, ratings.as_ref())).unwrap_or_default(),
        "charts": live::charts(rows, ratings),
        "games": games,
        "problems": problems,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OverlayRequest {
    /// The group that has each colour, if any does.
    groups: Vec<Option<String>>,
}

/// Charts with a line for each group of runs.
pub(crate) fn overlay(folder: &Folder, request: &OverlayRequest) -> Result<Value> {
    if request.groups.len() > MAX_LINES {
        return Err(RequestError::bad_input(format!("a chart has at most {MAX_LINES} lines")));
    }
    let listing = folder.listing();
    let mut problems = Vec::new();
    let mut groups = Vec::new();
    for group in &request.groups {
        let mut roots = Vec::new();
        for run in listing.runs.iter().filter(|run| Some(&run.group) == group.as_ref()) {
            match run.confined(run.root.join(METRICS)).and(run.confined(run.root.join(RATINGS))) {
                Ok(_) => roots.push(run.root.clone()),
                Err(error) => problems.push(error.text),
            }
        }
        groups.push((group.clone().unwrap_or_default(), roots));
    }
    let (charts, errors) = live::overlay(&groups);
    problems.extend(errors.iter().map(ToString::to_string));
    Ok(json!({ "charts": charts, "problems": problems }))
}
