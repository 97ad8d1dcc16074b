//! The reports of sweeps and of comparisons.

use std::path::Path;

use lojfer_arena::Table;
use lojfer_store::StoreError;
use lojfer_store::layout::RESULTS;
use lojfer_store::read_versioned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::balances::{self, ArmBalance};
use crate::chart::{self, Axis, Chart, Point, Series, Style};
use crate::config::{self, NamedConfig, differences};
use crate::content::{Report, Section};
use crate::curves::{Counts, History, overlaid, shares};
use crate::format::short;
use crate::games::{self, MAX_GAMES};
use crate::scaling;

/// The newest format of `results.json` that can be read.
const RESULTS_VERSION: u32 = 1;
/// More lines than this cannot be told apart, so only the baseline and the best arms have one.
const MAX_LINES: usize = 12;
const MAX_INTERVALS: usize = 40;
/// The columns of a table of endings or first moves.
const MAX_KINDS: usize = 6;
/// An odd step through the rating games meets other pairings and both colours.
const GAME_STEP: usize = 3;

/// What is drawn of a sweep's results.
#[derive(Deserialize)]
struct SweepResults {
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
    scaling: Vec<scaling::Measurement>,
    balance: Option<Vec<ArmBalance>>,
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

impl SweepResults {
    fn runs_of<'a>(&'a self, arm: &'a ArmResult) -> impl Iterator<Item = &'a RunResult> {
        self.runs.iter().filter(|run| run.arm == arm.arm)
    }

    /// The arms that have a result: the baseline, and then the others from the strongest down.
    fn ranked_arms(&self) -> Vec<&ArmResult> {
        let mut ranked: Vec<_> = self.arms.iter().filter(|arm| arm.elo.is_some() || self.balance.is_some()).collect();
        ranked.sort_by(|a, b| b.elo.unwrap_or_default().total_cmp(&a.elo.unwrap_or_default()));
        ranked.sort_by_key(|arm| arm.arm != self.baseline);
        ranked
    }
}

/// What is drawn of a comparison's results.
#[derive(Deserialize)]
struct Comparison {
    player: String,
    variants: Map<String, Value>,
    rows: Vec<Map<String, Value>>,
}

fn number(row: &Map<String, Value>, key: &str) -> f64 {
    row.get(key).and_then(Value::as_f64).unwrap_or_default()
}

impl Comparison {
    /// The column `key` against the budgets of one kind. A variant that takes no budget is a level line.
    fn chart(&self, title: &str, (kind, unit): (&str, &'static str), key: &str, style: Style) -> Chart {
        let is_of = |row: &Map<String, Value>, kind: &str| row.get("budget_kind") == Some(&json!(kind));
        let doublings = |row| number(row, "budget").log2();
        let mut budgets: Vec<f64> = self.rows.iter().filter(|row| is_of(row, kind)).map(doublings).collect();
        budgets.dedup();
        if kind == NODES.0 && self.rows.iter().all(|row| is_of(row, "none")) {
            budgets.push(0.0);
        }
        let series = |name: &String| {
            let mut points = Vec::new();
            for row in self.rows.iter().filter(|row| row.get("variant") == Some(&json!(name))) {
                let is_at = |x: f64| is_of(row, "none") || (is_of(row, kind) && x == doublings(row));
                let point = |&x: &f64| Point { x, y: number(row, key), error: number(row, &format!("{key}_error")) };
                points.extend(budgets.iter().filter(|&&x| is_at(x)).map(point));
            }
            Series::new(name, points.into_iter())
        };
        Chart::new(title, Axis::Doublings(unit), style, self.variants.keys().map(series))
    }

    fn elo_charts(&self) -> [Chart; 2] {
        [("Elo against evaluations", NODES), ("Elo against time", TIME)]
            .map(|(title, budget)| self.chart(title, budget, "elo", Style::Points))
    }
}

// The kinds of budget, as a comparison's rows name them and as an axis does.
const NODES: (&str, &str) = ("nodes", "nodes a move");
const TIME: (&str, &str) = ("movetime", "milliseconds a move");

/// The Elo of a comparison's variants against their budgets, with 95% intervals, as an SVG file.
pub fn comparison_svg(root: &Path) -> Result<String, StoreError> {
    Ok(chart::picture(&read_versioned::<Comparison>(&root.join(RESULTS), RESULTS_VERSION)?.elo_charts()))
}

fn sample_games(root: &Path) -> Section {
    let mut section = Section::new("Rating games", "");
    section.games = games::read(&root.join("games.pgn"), GAME_STEP, MAX_GAMES);
    section
}

fn ratings(results: &SweepResults, ranked: &[&ArmResult]) -> Section {
    let interval = |arm: &&ArmResult| {
        let mut points = Vec::new();
        if let (Some(x), Some(error)) = (arm.elo, arm.elo_error) {
            points.push(Point { x, y: 0.0, error });
        }
        let seeds = results.runs_of(arm).filter_map(|run| run.elo);
        points.extend(seeds.map(|x| Point { x, y: 0.0, error: 0.0 }));
        Series { name: arm.arm.clone(), points }
    };
    let chart = Chart::of_leads(&results.baseline, ranked.iter().take(MAX_INTERVALS).map(interval));
    let about = format!(
        "{} All runs were rated in one pool ({}). Bars are 95% intervals from the games and the spread across seeds. Small dots are single seeds.",
        results.verdict, results.conditions
    );
    let mut section = Section::new("Result", &about).with_charts([chart]);
    let rows = results.arms.iter().map(|arm| {
        let mut row = lojfer_search::keys::of(arm);
        row.shift_remove("changes");
        row
    });
    section.add_table("arms", "Arms", Table::new(rows).renamed("games", "rating_games"));
    section
}

/// A row for each arm, with the shares of its commonest kinds of game over the second half of its runs.
fn share_table(arms: &[(&str, &[History])], counts: Counts) -> Table {
    Table::new(arms.iter().map(|(arm, runs)| {
        let second_halves = runs.iter().flat_map(|run| &run.rows[run.rows.len() / 2..]);
        let mut row = Map::new();
        row.insert("arm".to_owned(), json!(arm));
        for (kind, percent) in shares(second_halves, counts).into_iter().take(MAX_KINDS) {
            row.insert(kind.to_owned(), json!(percent.round()));
        }
        row
    }))
}

/// The config of each arm that has one, without the seed, which differs between its runs.
fn arm_configs(root: &Path, results: &SweepResults) -> Vec<NamedConfig> {
    let config = |arm: &ArmResult| {
        let mut keys = results.runs_of(arm).find_map(|run| config::keys(&root.join(&run.folder)))?;
        keys.shift_remove("run.seed");
        Some((arm.arm.clone(), keys))
    };
    results.arms.iter().filter_map(config).collect()
}

/// What a sweep found: its verdict, and its arms with their intervals.
fn result(results: &SweepResults) -> Section {
    match &results.balance {
        Some(arms) => balances::section(arms, &results.conditions),
        None => ratings(results, &results.ranked_arms()),
    }
}

pub(crate) fn sweep_result(root: &Path) -> Result<Section, StoreError> {
    Ok(result(&read_versioned(&root.join(RESULTS), RESULTS_VERSION)?))
}

pub(crate) fn sweep(root: &Path) -> Result<Report, StoreError> {
    if !root.join(RESULTS).exists() {
        let problem = "the sweep has no results yet; each of its runs has a report under runs/";
        return Err(StoreError::refused(root, problem));
    }
    let results: SweepResults = read_versioned(&root.join(RESULTS), RESULTS_VERSION)?;
    let ranked = results.ranked_arms();
    let mut report = Report::new(root, "Sweep");
    if let Some(winner) = &results.winner {
        report.add_headline(winner, "is the best");
    } else if !results.verdict.is_empty() {
        report.add_headline("No winner", "within the intervals");
    }
    report.add_headline(results.arms.len(), "arms");
    report.add_headline(results.runs.len(), "runs");

    let read = |arm: &&ArmResult| results.runs_of(arm).map(|run| History::read(&root.join(&run.folder))).collect();
    let histories: Vec<Vec<History>> = ranked.iter().take(MAX_LINES).map(read).collect::<Result<_, _>>()?;
    let groups: Vec<_> = ranked.iter().zip(&histories).map(|(arm, runs)| (arm.arm.as_str(), &runs[..])).collect();
    let about = "Means over seeds. The curves rest on few games with short searches, so compare arms by the result above. Losses compare only where the targets are alike.";
    let training = Section::new("Training", about).with_charts(overlaid(&groups));

    let mut play =
        Section::new("How they play", "The six commonest of each, in percent, over the second half of the runs.");
    play.add_table("ends", "How games end", share_table(&groups, |row| &row.ends));
    play.add_table("openings", "White's first move", share_table(&groups, |row| &row.first_moves));

    let arm_configs = arm_configs(root, &results);
    let mut configs = Section::new("Configs", "");
    configs.add_table("config", "Keys in which the arms differ", differences("arm", &arm_configs));

    let scaling = scaling::section(&results.scaling, &arm_configs, &results.baseline);
    let mut result = result(&results);
    result.add_table("failures", "Failed runs", Table::new(results.runs.iter().filter(|run| run.error.is_some())));
    report.sections = vec![scaling, result, configs, training, play, sample_games(root)];
    report.csv_only.push(("runs", Box::new(move || Table::new(&results.runs))));
    Ok(report)
}

pub(crate) fn comparison(root: &Path) -> Result<Report, StoreError> {
    let comparison: Comparison = read_versioned(&root.join(RESULTS), RESULTS_VERSION)?;
    let Comparison { player, variants, rows } = &comparison;
    let mut report = Report::new(root, &format!("Comparison of searches with {player}"));
    // Each game is counted in the rows of both its players.
    let games = rows.iter().map(|row| number(row, "games")).sum::<f64>() / 2.0;
    report.add_headline(variants.len(), "variants");
    report.add_headline(short(games), "games");

    let about =
        "Elo is relative to the pool's mean, with 95% intervals. A lead is over the first variant at the same budget.";
    let speed = comparison.chart("Nodes a second", NODES, "nodes_per_second", Style::Amounts);
    let mut result = Section::new("Result", about).with_charts(comparison.elo_charts()).with_charts([speed]);
    let columns = |keep: &dyn Fn(&str) -> bool| {
        Table::new(rows.iter().map(|row| row.clone().into_iter().filter(|(key, _)| keep(key)).collect::<Map<_, _>>()))
    };
    result.add_table("results", "Results", columns(&|key| key != "ends"));
    let ends = columns(&|key| ["variant", "budget_kind", "budget", "ends"].contains(&key));
    result.add_table("ends", "How games end", ends);
    let configs: Vec<_> = variants.iter().map(|(name, keys)| (name.clone(), lojfer_search::keys::of(keys))).collect();
    result.add_table("config", "Keys in which the variants differ", differences("variant", &configs));
    report.sections = vec![result, sample_games(root)];
    Ok(report)
}
