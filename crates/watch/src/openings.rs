//! A generation's opening tree, and how it differs from an earlier one's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use lojfer_data::read_shard;
use lojfer_rules::Position;
use lojfer_store::layout::SHARDS;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::folder::Run;
use crate::progress;
use crate::server::App;

const MOST_PLIES: usize = 6;
/// A rarer line has no room for its name.
const LEAST_SHARE: f64 = 0.02;
/// A line counts as taken up or given up if its share has moved by this many standard errors.
const NOTABLE_ERRORS: f64 = 3.0;
const MOST_CHANGES: usize = 4;
const MOST_CACHED: usize = 256;

/// The games that began with each line, in standard notation. The empty line counts all of them.
#[derive(Default)]
struct Counts(BTreeMap<Vec<String>, u64>);

impl Counts {
    /// Only games from the standard position with no random moves count.
    fn of_shard(path: &Path) -> Result<Self> {
        let records = read_shard(path).map_err(|error| Refusal::bad_input(format!("{}: {error}", path.display())))?;
        let mut counts = Self::default();
        for record in records.iter().filter(|own| own.opening_plies() == 0 && *own.start() == Position::default()) {
            let mut position = Position::default();
            let mut line = Vec::new();
            *counts.0.entry(Vec::new()).or_default() += 1;
            for &mv in record.moves().iter().take(MOST_PLIES) {
                line.push(position.san(mv));
                position.play(mv);
                *counts.0.entry(line.clone()).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// A long run deletes its old shards, but its metrics keep the first two plies.
    fn of_metrics(run: &Run, generation: u64) -> Result<Self> {
        let rows = progress::rows(run, &mut Vec::new())?;
        let row = rows.into_iter().find(|row| row.generation == generation).unwrap_or_default();
        let all = (Vec::new(), row.first_moves.values().sum());
        let lines = row.first_moves.iter().chain(&row.openings);
        let lines = lines.map(|(line, &games)| (line.split(' ').map(str::to_owned).collect(), games));
        Ok(Self(lines.chain([all]).collect()))
    }

    fn games(&self, line: &[String]) -> f64 {
        self.0.get(line).copied().unwrap_or(0) as f64
    }

    fn share(&self, line: &[String]) -> f64 {
        self.games(line) / self.games(&[]).max(1.0)
    }

    fn plies(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    fn common_lines(&self) -> impl Iterator<Item = &Vec<String>> {
        self.0.keys().filter(|line| !line.is_empty() && self.share(line) >= LEAST_SHARE)
    }

    /// The common continuations of a line, the commonest first, each with its own.
    fn branches(&self, stem: &[String]) -> Vec<Value> {
        let continues = |line: &&Vec<String>| line.len() == stem.len() + 1 && line.starts_with(stem);
        let mut lines: Vec<_> = self.common_lines().filter(continues).collect();
        lines.sort_by(|a, b| self.games(b).total_cmp(&self.games(a)));
        let branch = |line: &Vec<String>| json!({ "san": line.last(), "line": numbered(line), "share": self.share(line), "branches": self.branches(line) });
        lines.into_iter().map(branch).collect()
    }

    /// The lines that are clearly commoner here than in `other`, without the continuations of such lines.
    fn commoner_than(&self, other: &Self) -> Vec<&Vec<String>> {
        let lead = |line: &[String]| self.share(line) - other.share(line);
        let standard_error = |line: &[String]| {
            let pooled = (self.games(line) + other.games(line)) / (self.games(&[]) + other.games(&[]));
            (pooled * (1.0 - pooled) * (1.0 / self.games(&[]) + 1.0 / other.games(&[]))).sqrt()
        };
        let plies = other.plies();
        let mut lines: Vec<&Vec<String>> = Vec::new();
        for line in self.common_lines().filter(|line| line.len() <= plies) {
            if lead(line) > NOTABLE_ERRORS * standard_error(line) && !lines.iter().any(|stem| line.starts_with(stem)) {
                lines.push(line);
            }
        }
        lines.sort_by(|a, b| lead(b).total_cmp(&lead(a)));
        lines.truncate(MOST_CHANGES);
        lines
    }
}

fn numbered(line: &[String]) -> String {
    let moves = line.chunks(2).zip(1..).map(|(plies, number)| format!("{number}. {}", plies.join(" ")));
    moves.collect::<Vec<_>>().join(" ")
}

/// A shard takes a fifth of a second to read, and the slider comes back to the same ones.
#[derive(Default)]
pub(crate) struct OpeningCache(Mutex<HashMap<(PathBuf, SystemTime), Arc<Counts>>>);

impl OpeningCache {
    fn counts(&self, run: &Run, generation: u64) -> Result<Arc<Counts>> {
        let path = run.own_file(SHARDS.path(&run.root, generation))?;
        let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else {
            return Ok(Arc::new(Counts::of_metrics(run, generation)?));
        };
        let key = (path, modified);
        let mut cache = self.0.lock();
        if let Some(counts) = cache.get(&key) {
            return Ok(Arc::clone(counts));
        }
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        let counts = Arc::new(Counts::of_shard(&key.0)?);
        cache.insert(key, Arc::clone(&counts));
        Ok(counts)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    run: String,
    generation: u64,
}

pub(crate) fn tree(app: &App, request: &Request) -> Result<Value> {
    let run = app.folder.run(&request.run)?;
    // Neighbouring generations differ mostly by chance.
    let earlier_generation = request.generation.div_ceil(2);
    let now = app.openings.counts(&run, request.generation)?;
    let earlier = app.openings.counts(&run, earlier_generation)?;
    let changes = |lines: Vec<&Vec<String>>| -> Vec<Value> {
        let change =
            |line: &Vec<String>| json!({ "line": numbered(line), "from": earlier.share(line), "to": now.share(line) });
        lines.into_iter().map(change).collect()
    };
    Ok(json!({
        "games": now.games(&[]),
        "branches": now.branches(&[]),
        "earlier_generation": earlier_generation,
        "taken_up": changes(now.commoner_than(&earlier)),
        "given_up": changes(earlier.commoner_than(&now)),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(lines: &[(&str, u64)]) -> Counts {
        Counts(
            lines.iter().map(|&(line, games)| (line.split_whitespace().map(str::to_owned).collect(), games)).collect(),
        )
    }

    #[test]
    fn a_change_is_named_by_its_first_move_and_chance_is_not_named() {
        let earlier = counts(&[("", 400), ("a4", 200), ("a4 a5", 150), ("d4", 180), ("d4 d5", 20), ("e4", 20)]);
        let now = counts(&[("", 400), ("d4", 190), ("d4 d5", 170), ("e4", 210), ("e4 e5", 200)]);
        let names = |lines: Vec<&Vec<String>>| lines.into_iter().map(|line| numbered(line)).collect::<Vec<_>>();
        assert_eq!(names(now.commoner_than(&earlier)), ["1. e4", "1. d4 d5"]);
        assert_eq!(names(earlier.commoner_than(&now)), ["1. a4"]);
        assert!(now.commoner_than(&Counts::default()).is_empty());
    }
}
