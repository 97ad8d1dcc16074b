//! A training run's report.

use std::path::Path;

use lojfer_arena::Table;
use lojfer_store::layout::GAMES;
use lojfer_store::metrics::Metrics;
use lojfer_store::placings;
use lojfer_store::provenance::Provenance;
use serde_json::json;

use crate::curves::{self, History, strength};
use crate::games::{self, MOST_GAMES};
use crate::words::{clock, short};
use crate::{Report, ReportError, Section, config};

const OPENING_ROWS: usize = 8;

/// At most `count` of the items, evenly spread, with the last.
fn spread<T>(items: &[T], count: usize) -> impl DoubleEndedIterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |step| &items[items.len() - 1 - (items.len() - 1) * (count - 1 - step) / (count - 1).max(1)])
}

fn openings(rows: &[Metrics]) -> Table {
    let rows: Vec<_> = rows.iter().filter(|row| !row.openings.is_empty()).collect();
    Table::new(spread(&rows, OPENING_ROWS).map(|row| {
        let (games, mut lines) =
            (row.first_moves.values().sum::<u64>().max(1), row.openings.iter().collect::<Vec<_>>());
        lines.sort_by_key(|line| std::cmp::Reverse(line.1));
        let lines: Vec<_> =
            lines.iter().take(3).map(|(line, count)| format!("1. {line} ({}%)", 100 * **count / games)).collect();
        json!({ "generation": row.generation, "time": clock(row.seconds), "commonest": lines.join(",  ") })
    }))
}

/// What `lojfer rate` has found.
fn placings(root: &Path) -> Result<Table, ReportError> {
    Ok(Table::new(placings::read(root)?.iter().map(|placing| {
        json!({
            "generation": placing.generation,
            "player": placing.player,
            "limit": placing.limit,
            "elo": placing.elo,
            "elo_error": placing.elo_error,
            "scale": if placing.absolute { placing.basis.as_str() } else { "above random play" },
            "games": placing.anchors.iter().map(|anchor| anchor.games).sum::<u64>(),
            "finished": placing.finished,
        })
    })))
}

fn origins(root: &Path, provenance: Option<&Provenance>) -> Section {
    let mut section = Section::new("Config and origin", "");
    let changes = config::changed_keys(root).into_iter();
    let changes = changes.map(|(key, value, default)| json!({ "key": key, "this run": value, "default": default }));
    section.table("config", "Differences from the default config", Table::new(changes));
    let sittings = provenance.iter().flat_map(|provenance| &provenance.sittings).map(|sitting| {
        let (hardware, changes) = (&sitting.hardware, sitting.changes.iter().map(|change| change.to_string().replace('`', "")));
        json!({
            "started": sitting.started,
            "after generation": sitting.after_generation,
            "version": format!("{} ({})", sitting.lojfer, sitting.commit),
            "libtorch": sitting.libtorch,
            "hardware": hardware.gpus.iter().fold(format!("{} × {}", hardware.cores, hardware.cpu), |all, gpu| format!("{all}, {gpu}")),
            "changes": changes.collect::<Vec<_>>().join("; "),
        })
    });
    section.table("sittings", "Sittings", Table::new(sittings));
    section.table("lineage", "Forked from", Table::new(provenance.iter().flat_map(|provenance| &provenance.lineage)));
    section
}

pub(crate) fn report(root: &Path) -> Result<Report, ReportError> {
    let (runs, provenance) = ([History::read(root)?], Provenance::read(root)?);
    let (History { rows, ratings, scale }, mut report) = (&runs[0], Report::new(root, "Training run"));
    let last = rows.last().cloned().unwrap_or_default();
    report.subject += if provenance.as_ref().is_some_and(|own| own.finished) { ", finished" } else { ", not finished" };
    report.figures.extend(
        ratings.last().map(|rated| (format!("{:+.0} ± {:.0}", rated.elo, rated.elo_error), "Elo above random play")),
    );
    report.figures.push((clock(last.seconds), "of training"));
    report.figures.extend(
        [(last.games, "games"), (last.positions, "positions"), (last.evaluations, "evaluations")]
            .map(|(count, name)| (short(count as f64), name)),
    );

    let about = match scale {
        Some(scale) => format!(
            "Checkpoints play fixed opponents and earlier checkpoints of about their strength, and the whole curve is fitted to all those games. The band is the 95% interval. The curve compares with any other on the scale {}.",
            scale.name
        ),
        None => "These checkpoints met no opponent of known strength, so the curve compares with no other.".to_owned(),
    };
    let mut strength = Section::new("Strength", &about).with(strength(&[("Elo", &runs)]));
    let anchors = scale.iter().flat_map(|scale| &scale.anchors).filter(|anchor| anchor.games > 0);
    strength.table("anchors", "Fixed opponents", Table::new(anchors));
    strength.table("placings", "Rated against other engines, by lojfer rate", placings(root)?);
    let about = "Cross-entropies in nats. The targets move as play improves, so a loss can rise while the network gets stronger.";
    let losses = Section::new("Losses", about).with(curves::losses(&runs));
    let speeds = Section::new("Throughput", "").with(curves::speeds(&runs));
    let mut play = Section::new("How it plays", "Openings are counted in the games that began with no random moves.")
        .with(curves::play(&runs));
    play.table("openings", "Openings over the run", openings(rows));
    play.games = spread(&GAMES.generations(root)?, MOST_GAMES)
        .rev()
        .flat_map(|&generation| games::read(&GAMES.path(root, generation), 1, 1))
        .collect();
    report.sections = vec![strength, losses, speeds, play, origins(root, provenance.as_ref())];
    let [History { rows, ratings, .. }] = runs;
    report.unshown.push(("metrics", Box::new(move || Table::new(&rows))));
    report.unshown.push(("ratings", Box::new(move || Table::new(&ratings))));
    Ok(report)
}
