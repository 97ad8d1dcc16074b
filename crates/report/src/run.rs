//! A training run's report.

use std::collections::BTreeMap;
use std::path::Path;

use lojfer_arena::Table;
use lojfer_store::StoreError;
use lojfer_store::layout::GAMES;
use lojfer_store::metrics::Metrics;
use lojfer_store::placings;
use lojfer_store::provenance::{Launch, Provenance};
use lojfer_store::ratings::elo_unit;
use serde_json::{Value, json};

use crate::config;
use crate::content::{Report, Section};
use crate::curves::{self, History};
use crate::format::{clock, short};
use crate::games::{self, MAX_GAMES};

const OPENING_ROWS: usize = 8;
const OPENINGS_PER_ROW: usize = 3;

/// At most `count` of the items, evenly spread, with the last.
fn spread<T>(items: &[T], count: usize) -> impl DoubleEndedIterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).rev().map(move |steps_back| {
        let last = items.len() - 1;
        &items[last - last * steps_back / (count - 1).max(1)]
    })
}

fn openings(rows: &[Metrics]) -> Table {
    let rows: Vec<_> = rows.iter().filter(|row| !row.openings.is_empty()).collect();
    Table::new(spread(&rows, OPENING_ROWS).map(|row| {
        let games = row.first_moves.values().sum::<u64>().max(1);
        let mut openings: Vec<_> = row.openings.iter().collect();
        openings.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let describe = |(line, count): (&String, &u64)| format!("1. {line} ({}%)", 100 * count / games);
        let lines: Vec<_> = openings.into_iter().take(OPENINGS_PER_ROW).map(describe).collect();
        json!({ "generation": row.generation, "time": clock(row.seconds), "commonest": lines.join(",  ") })
    }))
}

/// In how many generations each stage was the slowest.
fn limiting_stages(rows: &[Metrics]) -> Table {
    let mut generations = BTreeMap::<&str, u64>::new();
    for stage in rows.iter().filter_map(|row| row.limited_by.as_deref()) {
        *generations.entry(stage).or_default() += 1;
    }
    Table::new(generations.into_iter().map(|(stage, count)| json!({ "limited_by": stage, "generations": count })))
}

/// What `lojfer rate` has found.
fn placings(root: &Path) -> Result<Table, StoreError> {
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

fn launch_row(launch: &Launch) -> Value {
    let mut hardware = vec![format!("{} × {}", launch.hardware.cores, launch.hardware.cpu)];
    hardware.extend_from_slice(&launch.hardware.gpus);
    let changes: Vec<_> = launch.changes.iter().map(|change| change.to_string().replace('`', "")).collect();
    json!({
        "started": launch.started,
        "after generation": launch.after_generation,
        "version": format!("{} ({})", launch.lojfer, launch.commit),
        "libtorch": launch.libtorch,
        "hardware": hardware.join(", "),
        "changes": changes.join("; "),
    })
}

fn origins(root: &Path, provenance: Option<&Provenance>) -> Section {
    let about = "A run chooses many keys from its length and its cores, so not every difference is one that you set.";
    let mut section = Section::new("Config and origin", about);
    section.add_table("config", "Differences from the default config", config::changed_keys(root));
    let launches = provenance.iter().flat_map(|provenance| &provenance.sittings);
    section.add_table("sittings", "Launches", Table::new(launches.map(launch_row)));
    let lineage = provenance.iter().flat_map(|provenance| &provenance.lineage);
    section.add_table("lineage", "Forked from", Table::new(lineage));
    section
}

pub(crate) fn report(root: &Path) -> Result<Report, StoreError> {
    let runs = [History::read(root)?];
    let provenance = Provenance::read(root)?;
    let History { rows, ratings, scale, is_relative } = &runs[0];
    let last = rows.last().cloned().unwrap_or_default();
    let is_finished = provenance.as_ref().is_some_and(|provenance| provenance.finished);

    let mut report = Report::new(root, "Training run");
    report.subject += if is_finished { ", finished" } else { ", not finished" };
    if let Some(rated) = ratings.last() {
        report.add_headline(format!("{:+.0} ± {:.0}", rated.elo, rated.elo_error), elo_unit(*is_relative));
    }
    report.add_headline(clock(last.seconds), "of training");
    report.add_headline(short(last.games as f64), "games");
    report.add_headline(short(last.positions as f64), "positions");
    report.add_headline(short(last.evaluations as f64), "evaluations");
    // Without games of its own, a run has only learned from others'.
    if let Some(accuracy) = last.validation_accuracy.filter(|_| last.games == 0) {
        report.add_headline(format!("{:.1}%", 100.0 * accuracy), "of held-out moves matched");
    }

    let about = match scale {
        Some(scale) => format!(
            "Checkpoints play fixed opponents and earlier checkpoints, and the whole curve is fitted to all those games. The band is the 95% interval. The curve compares with any other on the scale {}.",
            scale.name
        ),
        None => "These checkpoints met no opponent of known strength, so the curve compares with no other.".to_owned(),
    };
    let mut strength = Section::new("Strength", &about).with_charts(curves::strength(&[("Elo", &runs)]));
    let anchors = scale.iter().flat_map(|scale| &scale.anchors).filter(|anchor| anchor.games > 0);
    strength.add_table("anchors", "Fixed opponents", Table::new(anchors));
    strength.add_table("placings", "Rated against other engines, by lojfer rate", placings(root)?);

    let about = "Cross-entropies in nats. The targets move as play improves, so a loss can rise while the network gets stronger.";
    let losses = Section::new("Losses", about).with_charts(curves::losses(&runs));
    let mut speeds = Section::new("Throughput", "Self-play should be the stage that limits a run.")
        .with_charts(curves::speeds(&[("Self-play", &runs)]));
    speeds.add_table("limits", "The slowest stage", limiting_stages(rows));

    let mut play = Section::new("How it plays", "Openings are counted in the games that began with no random moves.")
        .with_charts(curves::play(&runs));
    play.add_table("openings", "Openings over the run", openings(rows));
    play.games = spread(&GAMES.generations(root)?, MAX_GAMES)
        .rev()
        .flat_map(|&generation| games::read(&GAMES.path(root, generation), 1, 1))
        .collect();

    report.sections = vec![strength, losses, speeds, play, origins(root, provenance.as_ref())];
    let [History { rows, ratings, .. }] = runs;
    report.csv_only.push(("metrics", Box::new(move || Table::new(&rows))));
    report.csv_only.push(("ratings", Box::new(move || Table::new(&ratings))));
    Ok(report)
}
