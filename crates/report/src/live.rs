//! The parts of a report that the live page shares. This module serves `lojfer-watch`, and may change in any release.

use std::path::{Path, PathBuf};

use lojfer_store::StoreError;
use lojfer_store::metrics::Metrics;
use lojfer_store::ratings::Ratings;

use crate::chart::Chart;
pub use crate::config::keys as config_keys;
use crate::curves::{self, History};
pub use crate::format::{clock, short};

/// The reports' style sheet.
pub const STYLE: &str = include_str!("page.css");
/// The script that shows a chart's nearest value in the element `#tip`.
pub const TIPS_SCRIPT: &str = include_str!("tips.js");

fn html(charts: impl IntoIterator<Item = Chart>) -> String {
    charts.into_iter().map(|chart| chart.html().into_string()).collect()
}

/// One run's charts, as HTML.
pub fn charts(rows: Vec<Metrics>, ratings: Option<Ratings>) -> String {
    let run = [History::new(rows, ratings)];
    let [elo, _] = curves::strength(&[("Elo", &run)]);
    let [ends, first_moves] = curves::play(&run);
    let speeds = curves::speeds(&[("Self-play", &run)]);
    html([elo, ends].into_iter().chain(curves::losses(&run)).chain(speeds).chain([first_moves]))
}

/// Charts with a line for each named group of runs, as HTML. A run that cannot be read is left out, and
/// its error is returned.
pub fn overlay(groups: &[(String, Vec<PathBuf>)]) -> (String, Vec<StoreError>) {
    let mut errors = Vec::new();
    let mut read = |root: &PathBuf| History::read(root).map_err(|error| errors.push(error)).ok();
    let histories: Vec<Vec<History>> =
        groups.iter().map(|(_, runs)| runs.iter().filter_map(&mut read).collect()).collect();
    let named: Vec<_> = groups.iter().zip(&histories).map(|((name, _), runs)| (name.as_str(), &runs[..])).collect();
    (html(curves::overlaid(&named)), errors)
}

/// A finished sweep's verdict as text, and its arms' intervals as HTML.
pub fn sweep_result(root: &Path) -> Result<(String, String), StoreError> {
    let section = crate::pools::sweep_result(root)?;
    Ok((section.about, html(section.charts)))
}
