//! The reports of sweeps and of comparisons.

use std::path::Path;

use lojfer_arena::Table;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::chart::{Axis, Chart, Point, Series, Style};
use crate::curves::{Counts, History, overlaid, totals};
use crate::games::{self, MOST_GAMES};
use crate::words::short;
use crate::{Report, ReportError, Section, config, scaling};
use lojfer_store::layout::RESULTS;
use lojfer_store::read_versioned;

/// More lines than this cannot be told apart, so only the baseline and the best arms have one.
const MOST_LINES: usize = 12;
const MOST_INTERVALS: usize = 40;
/// An odd step through the rating games meets other pairings and both colours.
const GAME_STEP: usize = 3;

/// What is drawn of a sweep's results.
#[derive(Deserialize)]
struct Results {
    baseline: String,
    conditions: String,
    arms: Vec<ArmResult>,
    runs: Vec<RunResult>,
    /// The first release's results have none of these.
    #[serde(default)]
    winner: Option<String>,
    #[serde(default)]
    verdict: String,
    #[serde(default)]
    scaling: Vec<scaling::Measured>,
}

#[derive(Serialize, Deserialize)]
struct ArmResult {
    arm: String,
    elo: Option<f64>,
    elo_error: Option<f64>,
    /// The table's further columns.
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct RunResult {
    arm: String,
    seed: u64,
    folder: String,
    elo: Option<f64>,
    error: Option<String>,
}

/// A row for each entrant, with the keys on which not all agree.
pub(crate) fn differences(heading: &str, entrants: &[(String, Map<String, Value>)]) -> Table {
    let differs = |key: &String| entrants.iter().any(|(_, keys)| keys.get(key) != entrants[0].1.get(key));
    Table::new(entrants.iter().map(|(name, keys)| {
        let own = keys.clone().into_iter().filter(|(key, _)| differs(key));
        std::iter::once((heading.to_owned(), json!(name))).chain(own).collect::<Map<_, _>>()
    }))
}

fn sample_games(root: &Path) -> Section {
    let mut section = Section::new("Rating games", "");
    section.games = games::read(&root.join("games.pgn"), GAME_STEP, MOST_GAMES);
    section
}

fn ratings(results: &Results, ranked: &[&ArmResult]) -> Section {
    let interval = |arm: &&ArmResult| {
        let seeds = results.runs.iter().filter(|run| run.arm == arm.arm).filter_map(|run| Some((run.elo?, 0.0)));
        let points = arm.elo.zip(arm.elo_error).into_iter().chain(seeds).map(|(x, error)| Point { x, y: 0.0, error });
        Series { name: arm.arm.clone(), points: points.collect() }
    };
    let (title, series) =
        (format!("Elo against {}", results.baseline), ranked.iter().take(MOST_INTERVALS).map(interval).collect());
    let about = format!(
        "{} All runs were rated in one pool ({}). Bars are 95% intervals from the games and the spread across seeds. Small dots are single seeds.",
        results.verdict, results.conditions
    );
    let mut section = Section::new("Result", &about).with([Chart {
        title,
        axis: Axis::Count("Elo"),
        style: Style::Intervals,
        series,
    }]);
    section.table(
        "arms",
        "Arms",
        Table::new(results.arms.iter().map(|arm| {
            let mut row = lojfer_search::keys::of(arm);
            row.shift_remove("changes");
            row
        })),
    );
    section.table("failures", "Failed runs", Table::new(results.runs.iter().filter(|run| run.error.is_some())));
    section
}

pub(crate) fn sweep(root: &Path) -> Result<Report, ReportError> {
    if !root.join(RESULTS).exists() {
        return Err(ReportError::refused(
            root,
            "the sweep has no results yet; each of its runs has a report under runs/",
        ));
    }
    let results: Results = read_versioned(&root.join(RESULTS), 1)?;
    let mut ranked: Vec<_> = results.arms.iter().filter(|arm| arm.elo.is_some()).collect();
    ranked.sort_by(|a, b| b.elo.unwrap_or_default().total_cmp(&a.elo.unwrap_or_default()));
    let mut report = Report::new(root, "Sweep");
    report.figures.extend(match &results.winner {
        Some(winner) => Some((winner.clone(), "is the best")),
        None => (!results.verdict.is_empty()).then(|| ("No winner".to_owned(), "within the intervals")),
    });
    report.figures.extend(
        [(results.arms.len(), "arms"), (results.runs.len(), "runs")].map(|(count, name)| (count.to_string(), name)),
    );
    ranked.sort_by_key(|arm| arm.arm != results.baseline);

    let folders = |arm: &ArmResult| {
        results.runs.iter().filter(|run| run.arm == arm.arm).map(|run| root.join(&run.folder)).collect::<Vec<_>>()
    };
    let read = |arm: &&ArmResult| folders(arm).iter().map(|folder| History::read(folder)).collect();
    let histories: Vec<Vec<History>> = ranked.iter().take(MOST_LINES).map(read).collect::<Result<_, _>>()?;
    let groups: Vec<_> = ranked.iter().zip(&histories).map(|(arm, runs)| (arm.arm.as_str(), &runs[..])).collect();
    let about = "Means over seeds. The curves share a scale, but rest on few games with short searches, so compare arms by the result above. Losses compare only where the targets are alike.";
    let training = Section::new("Training", about).with(overlaid(&groups));

    let (mut play, mut configs) = (
        Section::new("How they play", "The six commonest of each, in percent, over the second half of the runs."),
        Section::new("Configs", ""),
    );
    let counted: [(_, _, Counts); 2] =
        [("ends", "How games end", |row| &row.ends), ("openings", "White's first move", |row| &row.first_moves)];
    for (name, title, counts) in counted {
        play.table(
            name,
            title,
            Table::new(groups.iter().map(|(arm, runs)| {
                let shares = totals(runs.iter().flat_map(|run| &run.rows[run.rows.len() / 2..]), counts);
                let cells = shares.into_iter().take(6).map(|(kind, share)| (kind.to_owned(), json!(share.round())));
                std::iter::once(("arm".to_owned(), json!(arm))).chain(cells).collect::<Map<_, _>>()
            })),
        );
    }
    let keys = |arm: &ArmResult| folders(arm).iter().find_map(|folder| config::keys(folder));
    let mut keys: Vec<_> = results.arms.iter().filter_map(|arm| Some((arm.arm.clone(), keys(arm)?))).collect();
    keys.iter_mut().for_each(|(_, keys)| _ = keys.shift_remove("run.seed"));
    configs.table("config", "Keys in which the arms differ", differences("arm", &keys));
    let scaling = scaling::section(&results.scaling, &keys, &results.baseline);
    report.sections = vec![scaling, ratings(&results, &ranked), configs, training, play, sample_games(root)];
    report.unshown.push(("runs", Box::new(move || Table::new(&results.runs))));
    Ok(report)
}

pub(crate) fn comparison(root: &Path) -> Result<Report, ReportError> {
    #[derive(Deserialize)]
    struct Comparison {
        player: String,
        variants: Map<String, Value>,
        rows: Vec<Map<String, Value>>,
    }
    let Comparison { player, variants, rows } = read_versioned(&root.join(RESULTS), 1)?;
    let number = |row: &Map<String, Value>, key: &str| row.get(key).and_then(Value::as_f64).unwrap_or_default();
    let mut report = Report::new(root, &format!("Comparison of searches with {player}"));
    let games = rows.iter().map(|row| number(row, "games")).sum::<f64>() / 2.0;
    report.figures = vec![(variants.len().to_string(), "variants"), (short(games), "games")];

    let chart = |title: &str, (kind, unit), key, style| {
        let series = |name: &String| {
            let own = rows
                .iter()
                .filter(|row| row.get("variant") == Some(&json!(name)) && row.get("budget_kind") == Some(&json!(kind)));
            let point = |row| Point {
                x: number(row, "budget").log2(),
                y: number(row, key),
                error: number(row, &format!("{key}_error")),
            };
            Series::new(name, 1, own.map(point))
        };
        Chart {
            title: title.to_owned(),
            axis: Axis::Doublings(unit),
            style,
            series: variants.keys().map(series).collect(),
        }
    };
    let (nodes, time) = (("nodes", "nodes a move"), ("movetime", "milliseconds a move"));
    let mut result = Section::new(
        "Result",
        "Elo is relative to the pool's mean, with 95% intervals. A lead is over the first variant at the same budget.",
    )
    .with([
        chart("Elo against evaluations", nodes, "elo", Style::Lines),
        chart("Elo against time", time, "elo", Style::Lines),
        chart("Nodes a second", nodes, "nodes_per_second", Style::Amounts),
    ]);
    let columns = |keep: &dyn Fn(&str) -> bool| {
        Table::new(rows.iter().map(|row| row.clone().into_iter().filter(|(key, _)| keep(key)).collect::<Map<_, _>>()))
    };
    result.table("results", "Results", columns(&|key| key != "ends"));
    result.table("ends", "How games end", columns(&|key| ["variant", "budget_kind", "budget", "ends"].contains(&key)));
    let keys: Vec<_> = variants.iter().map(|(name, keys)| (name.clone(), lojfer_search::keys::of(keys))).collect();
    result.table("config", "Keys in which the variants differ", differences("variant", &keys));
    report.sections = vec![result, sample_games(root)];
    Ok(report)
}
