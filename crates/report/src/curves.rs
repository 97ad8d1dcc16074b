//! Charts from runs' metrics.

use std::collections::BTreeMap;
use std::path::Path;

use lojfer_store::StoreError;
use lojfer_store::metrics::{self, Metrics};
use lojfer_store::ratings::{Rated, Ratings, Scale, elo_unit};

use crate::chart::{Axis, Chart, Point, Series, Style};

/// The rarer kinds in a chart of shares are joined as `other`.
const MAX_SHARES: usize = 7;

/// A run's metrics and ratings.
pub(crate) struct History {
    pub rows: Vec<Metrics>,
    pub ratings: Vec<Rated>,
    pub scale: Option<Scale>,
    /// Whether the ratings are above the first checkpoint.
    pub is_relative: bool,
}

/// Picks one of a row's counts of games by kind, such as by the reason for their end.
pub(crate) type Counts = fn(&Metrics) -> &BTreeMap<String, u64>;

impl History {
    pub fn read(root: &Path) -> Result<Self, StoreError> {
        // The run writes this file anew from its state, so a damaged one is no reason to fail.
        Ok(Self::new(metrics::read(root)?, Ratings::read(root).ok()))
    }

    pub fn new(rows: Vec<Metrics>, ratings: Option<Ratings>) -> Self {
        let is_relative = ratings.as_ref().is_some_and(Ratings::is_relative);
        let (ratings, scale) = ratings.map(|file| (file.checkpoints, file.scale)).unwrap_or_default();
        Self { rows, ratings, scale, is_relative }
    }

    fn scale_name(&self) -> Option<&str> {
        self.scale.as_ref().map(|scale| scale.name.as_str())
    }

    fn elo(&self, axis: Axis) -> impl Iterator<Item = Point> {
        self.ratings.iter().filter_map(move |rated| {
            let index = self.rows.binary_search_by_key(&rated.generation, |row| row.generation).ok()?;
            let row = &self.rows[index];
            let x = if axis == Axis::Seconds { row.seconds } else { row.evaluations as f64 };
            Some(Point { x, y: rated.elo, error: rated.elo_error })
        })
    }
}

/// A line over time, the mean of these runs.
pub(crate) fn line(name: &str, runs: &[History], value: impl Fn(&Metrics) -> Option<f64>) -> Series {
    let point = |row: &Metrics| Some(Point { x: row.seconds, y: value(row)?, error: 0.0 });
    Series::mean_of(name, runs.iter().map(|run| run.rows.iter().filter_map(point)))
}

/// Elo against time and against evaluations, with a line for each group of runs. The intervals are from the games.
/// Curves on different scales do not compare, so only those on the newest of their scales are drawn.
pub(crate) fn strength(groups: &[(&str, &[History])]) -> [Chart; 2] {
    let runs = || groups.iter().flat_map(|(_, runs)| *runs).filter(|run| !run.ratings.is_empty());
    let newest = runs().filter_map(History::scale_name).max();
    let remark = if runs().all(|run| run.scale_name() == newest) { "" } else { ", without runs on another scale" };
    let unit = elo_unit(runs().any(|run| run.scale_name() == newest && run.is_relative));
    [("time", Axis::Seconds), ("evaluations", Axis::Count("network evaluations"))].map(|(name, axis)| {
        let line = |&(name, runs): &(&str, &[History])| {
            Series::mean_of(name, runs.iter().filter(|run| run.scale_name() == newest).map(|run| run.elo(axis)))
        };
        let title = format!("{unit}, against {name}{remark}");
        Chart::new(&title, axis, Style::Lines, groups.iter().map(line))
    })
}

/// One run's value and policy losses, and any terms of a user's own loss.
pub(crate) fn losses(run: &[History; 1]) -> Vec<Chart> {
    let pair = |title, training: fn(&Metrics) -> Option<f64>, validation: fn(&Metrics) -> Option<f64>| {
        let lines = [line("training", run, training), line("validation", run, validation)];
        Chart::new(title, Axis::Seconds, Style::Lines, lines)
    };
    let mut charts = vec![
        pair("Value loss", |row| row.value_loss, |row| row.validation_value_loss),
        pair("Policy loss", |row| row.policy_loss, |row| row.validation_policy_loss),
        Chart::new(
            "Held-out moves that the policy matches, in percent",
            Axis::Seconds,
            Style::Lines,
            [line("validation", run, |row| Some(100.0 * row.validation_accuracy?))],
        ),
    ];
    let terms = run[0].rows.last().into_iter().flat_map(|row| row.losses.keys());
    for name in terms.filter(|name| !["value", "policy"].contains(&name.as_str())) {
        let training = line("training", run, |row| row.losses.get(name).copied());
        charts.push(Chart::new(name, Axis::Seconds, Style::Lines, [training]));
    }
    charts
}

/// A chart with a line for each group of runs.
fn by_group(groups: &[(&str, &[History])], title: &str, style: Style, value: fn(&Metrics) -> Option<f64>) -> Chart {
    Chart::new(title, Axis::Seconds, style, groups.iter().map(|(name, runs)| line(name, runs, value)))
}

pub(crate) fn speeds(groups: &[(&str, &[History])]) -> [Chart; 2] {
    [
        by_group(groups, "Evaluations a second", Style::Amounts, |row| Some(row.evaluations_per_second)),
        by_group(groups, "Games a second", Style::Amounts, |row| Some(row.games_per_second)),
    ]
}

pub(crate) fn play(run: &[History; 1]) -> [Chart; 2] {
    [share_chart("How games end", run, |row| &row.ends), share_chart("White's first move", run, |row| &row.first_moves)]
}

/// Strength, losses and speeds, with a line for each group of runs.
pub(crate) fn overlaid(groups: &[(&str, &[History])]) -> impl Iterator<Item = Chart> {
    let value_loss = by_group(groups, "Value loss", Style::Lines, |row| row.value_loss);
    let policy_loss = by_group(groups, "Policy loss", Style::Lines, |row| row.policy_loss);
    strength(groups).into_iter().chain([value_loss, policy_loss]).chain(speeds(groups))
}

/// Each kind that these rows count with its share in percent, the commonest first.
pub(crate) fn shares<'a>(rows: impl Iterator<Item = &'a Metrics>, counts: Counts) -> Vec<(&'a str, f64)> {
    let mut sums = BTreeMap::<&str, u64>::new();
    for (kind, count) in rows.flat_map(counts) {
        *sums.entry(kind).or_default() += count;
    }
    sums.retain(|_, sum| *sum > 0);
    let total: u64 = sums.values().sum();
    let mut shares: Vec<_> = sums.into_iter().map(|(kind, sum)| (kind, 100.0 * sum as f64 / total as f64)).collect();
    shares.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    shares
}

fn share_chart(title: &str, runs: &[History], counts: Counts) -> Chart {
    let rows = runs.iter().flat_map(|run| &run.rows);
    let kinds: Vec<&str> = shares(rows, counts).iter().map(|&(kind, _)| kind).collect();
    let (common, rare) = kinds.split_at(kinds.len().min(MAX_SHARES));
    let band = |name: &str, kinds: &[&str]| {
        line(&name.replace('_', " "), runs, |row| {
            let total: u64 = counts(row).values().sum();
            let in_band: u64 = kinds.iter().filter_map(|&kind| counts(row).get(kind)).sum();
            (total > 0).then(|| 100.0 * in_band as f64 / total as f64)
        })
    };
    let mut bands: Vec<_> = common.iter().map(|&kind| band(kind, &[kind])).collect();
    if !rare.is_empty() {
        bands.push(band("other", rare));
    }
    Chart::new(title, Axis::Seconds, Style::Shares, bands)
}
