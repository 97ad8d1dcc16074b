//! A sweep's strength against its compute.

use lojfer_arena::Table;
use serde::{Deserialize, Serialize};

use crate::chart::{Axis, Chart, FRONTIER, Point, Series, Style};
use crate::config::{NamedConfig, differs};
use crate::content::Section;

const BUDGET_KEYS: [&str; 6] =
    ["run.minutes", "run.games", "run.generations", "run.evaluations", "run.samples", "run.cpu_seconds"];

/// An arm's networks at one point of their runs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Measurement {
    arm: String,
    share: f64,
    cpu_seconds: f64,
    flops: f64,
    evaluations: f64,
    elo: f64,
    elo_error: f64,
}

/// The name of an arm's line, which it shares with the arms that differ from it only in their budgets.
fn line_name(arm: &str, arms: &[NamedConfig]) -> String {
    let budgets_differ = BUDGET_KEYS.iter().any(|key| differs(arms, key));
    let Some((_, keys)) = arms.iter().find(|(name, _)| budgets_differ && name == arm) else { return arm.to_owned() };
    let mut words = Vec::new();
    for (key, value) in keys {
        if !BUDGET_KEYS.contains(&key.as_str()) && differs(arms, key) {
            let short_key = key.rsplit('.').next().unwrap_or(key);
            words.push(format!("{short_key}={value}"));
        }
    }
    if words.is_empty() { "all arms".to_owned() } else { words.join(" ") }
}

/// The Pareto frontier: the points that are stronger than all those with less compute.
fn frontier(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    let mut best = f64::MIN;
    points.retain(|point| {
        let is_best = point.y > best;
        best = best.max(point.y);
        is_best
    });
    points.into_iter().map(|point| Point { error: 0.0, ..point }).collect()
}

/// Empty, and so not shown, for a sweep that has no such points.
pub(crate) fn section(measured: &[Measurement], arms: &[NamedConfig], baseline: &str) -> Section {
    let names: Vec<_> = measured.iter().map(|point| line_name(&point.arm, arms)).collect();
    let chart = |unit: &'static str, compute: fn(&Measurement) -> f64| {
        let mut series: Vec<Series> = Vec::new();
        for name in &names {
            if !series.iter().any(|line| line.name == *name) {
                let on_line = measured.iter().zip(&names).filter(|(_, line)| *line == name);
                let points =
                    on_line.map(|(point, _)| Point { x: compute(point).log10(), y: point.elo, error: point.elo_error });
                series.push(Series::new(name, points));
            }
        }
        let points = frontier(series.iter().flat_map(|line| line.points.clone()).collect());
        series.push(Series { name: FRONTIER.to_owned(), points });
        Chart::new(&format!("Elo against {unit}"), Axis::Decades(unit), Style::Points, series)
    };
    let about = format!(
        "Elo is relative to {baseline}, with 95% intervals. The frontier is the best that was reached with at most that much compute."
    );
    let mut section = Section::new("Scaling", &about)
        .with_charts([chart("CPU seconds", |point| point.cpu_seconds), chart("FLOPs", |point| point.flops)]);
    section.add_table("scaling", "Points", Table::new(measured));
    section
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_frontier_leaves_out_what_costs_more_and_is_weaker() {
        let points = [(3.0, 5.0), (1.0, 2.0), (2.0, 1.0), (4.0, 4.0)].map(|(x, y)| Point { x, y, error: 1.0 });
        assert_eq!(frontier(points.into()).iter().map(|point| point.x).collect::<Vec<_>>(), [1.0, 3.0]);
    }

    #[test]
    fn arms_that_differ_only_in_their_budgets_share_a_line() {
        let arm = |name: &str, width, games| {
            let keys = lojfer_search::keys::of(&json!({ "network.width": width, "run.games": games }));
            (name.to_owned(), keys)
        };
        let arms = [arm("a", 32, 10), arm("b", 32, 20), arm("c", 64, 10)];
        assert_eq!(["a", "b", "c"].map(|name| line_name(name, &arms)), ["width=32", "width=32", "width=64"]);
    }
}
