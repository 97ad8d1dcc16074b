//! A generation's opening tree, and how it differs from an earlier one's.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use lojfer_data::read_shard;
use lojfer_store::layout::SHARDS;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::folder::{FileVersion, Folder, Run};
use crate::networks::{Checkpoint, run_rules};
use crate::progress;

const MAX_PLIES: usize = 6;
/// A rarer line has no room for its name.
const MIN_SHARE: f64 = 0.02;
/// A line counts as taken up or given up if its share has moved by this many standard errors.
const MIN_Z_SCORE: f64 = 3.0;
const MAX_CHANGES: usize = 4;
const MAX_CACHED: usize = 256;

#[derive(Default)]
struct Counts {
    /// The number of games that began with each line of SAN moves. The empty line counts all games.
    by_line: BTreeMap<Vec<String>, u64>,
    /// Whether the rarer lines beyond the first move are left out, so that their counts are unknown.
    is_partial: bool,
}

impl Counts {
    /// Only games from the rules' start with no random moves count.
    fn of_shard(path: &Path) -> Result<Self> {
        let records =
            read_shard(path).map_err(|error| RequestError::bad_input(format!("{}: {error}", path.display())))?;
        let mut counts = Self::default();
        for record in &records {
            if record.opening_plies() > 0 || *record.start() != record.rules().start() {
                continue;
            }
            let mut position = *record.start();
            let mut line = Vec::new();
            *counts.by_line.entry(Vec::new()).or_default() += 1;
            for &mv in record.moves().iter().take(MAX_PLIES) {
                line.push(position.san(mv));
                position.play(mv);
                *counts.by_line.entry(line.clone()).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// A long run deletes its old shards, but its metrics keep the first moves, and the commonest replies.
    fn of_metrics(run: &Run, generation: u64) -> Result<Self> {
        let rows = progress::rows(run, &mut Vec::new())?;
        let row = rows.into_iter().find(|row| row.generation == generation).unwrap_or_default();
        let mut counts = Self { is_partial: true, ..Self::default() };
        for (line, &games) in row.first_moves.iter().chain(&row.openings) {
            counts.by_line.insert(line.split(' ').map(str::to_owned).collect(), games);
        }
        counts.by_line.insert(Vec::new(), row.first_moves.values().sum());
        Ok(counts)
    }

    fn games(&self, line: &[String]) -> f64 {
        self.by_line.get(line).copied().unwrap_or(0) as f64
    }

    fn total(&self) -> f64 {
        self.games(&[])
    }

    fn share(&self, line: &[String]) -> f64 {
        self.games(line) / self.total().max(1.0)
    }

    fn knows(&self, line: &[String]) -> bool {
        !self.is_partial || line.len() == 1 || self.by_line.contains_key(line)
    }

    fn common_lines(&self) -> impl Iterator<Item = &Vec<String>> {
        self.by_line.keys().filter(|line| !line.is_empty() && self.share(line) >= MIN_SHARE)
    }

    /// The common continuations of a line, the commonest first, each with its own.
    fn branches(&self, prefix: &[String]) -> Vec<Value> {
        let continues = |line: &&Vec<String>| line.len() == prefix.len() + 1 && line.starts_with(prefix);
        let mut lines: Vec<_> = self.common_lines().filter(continues).collect();
        lines.sort_by(|a, b| self.games(b).total_cmp(&self.games(a)));
        let branch = |line: &Vec<String>| {
            json!({
                "san": line.last(),
                "line": numbered(line),
                "share": self.share(line),
                "branches": self.branches(line),
            })
        };
        lines.into_iter().map(branch).collect()
    }

    /// The lines that are clearly commoner here than in `other`, without the continuations of such lines.
    fn commoner_than(&self, other: &Self) -> Vec<&Vec<String>> {
        let lead = |line: &[String]| self.share(line) - other.share(line);
        // That of a two-proportion z-test.
        let standard_error = |line: &[String]| {
            let pooled = (self.games(line) + other.games(line)) / (self.total() + other.total());
            (pooled * (1.0 - pooled) * (1.0 / self.total() + 1.0 / other.total())).sqrt()
        };
        let mut lines: Vec<&Vec<String>> = Vec::new();
        for line in self.common_lines().filter(|line| other.knows(line)) {
            let is_significant = lead(line) > MIN_Z_SCORE * standard_error(line);
            let is_continuation = lines.iter().any(|prefix| line.starts_with(prefix));
            if is_significant && !is_continuation {
                lines.push(line);
            }
        }
        lines.sort_by(|a, b| lead(b).total_cmp(&lead(a)));
        lines.truncate(MAX_CHANGES);
        lines
    }
}

fn numbered(line: &[String]) -> String {
    let moves = line.chunks(2).zip(1..).map(|(plies, number)| format!("{number}. {}", plies.join(" ")));
    moves.collect::<Vec<_>>().join(" ")
}

/// A shard takes a fifth of a second to read, and the slider comes back to the same ones.
#[derive(Default)]
pub(crate) struct OpeningCache {
    by_shard: Mutex<HashMap<FileVersion, Arc<Counts>>>,
}

impl OpeningCache {
    fn counts(&self, run: &Run, generation: u64) -> Result<Arc<Counts>> {
        let path = run.confined(SHARDS.path(&run.root, generation))?;
        let Ok(shard) = FileVersion::of(path) else {
            return Ok(Arc::new(Counts::of_metrics(run, generation)?));
        };
        let mut cache = self.by_shard.lock();
        if let Some(counts) = cache.get(&shard) {
            return Ok(Arc::clone(counts));
        }
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        let counts = Arc::new(Counts::of_shard(&shard.path)?);
        cache.insert(shard, Arc::clone(&counts));
        Ok(counts)
    }
}

pub(crate) fn tree(folder: &Folder, cache: &OpeningCache, request: &Checkpoint) -> Result<Value> {
    let run = folder.run(&request.run)?;
    // Neighbouring generations differ mostly by chance.
    let earlier_generation = request.generation.div_ceil(2);
    let now = cache.counts(&run, request.generation)?;
    let earlier = cache.counts(&run, earlier_generation)?;
    let changes = |lines: Vec<&Vec<String>>| -> Vec<Value> {
        let change =
            |line: &Vec<String>| json!({ "line": numbered(line), "from": earlier.share(line), "to": now.share(line) });
        lines.into_iter().map(change).collect()
    };
    Ok(json!({
        "games": now.total(),
        "branches": now.branches(&[]),
        "rules": run_rules(&run),
        "earlier_generation": earlier_generation,
        "taken_up": changes(now.commoner_than(&earlier)),
        "given_up": changes(earlier.commoner_than(&now)),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(lines: &[(&str, u64)]) -> Counts {
        let entry = |&(line, games): &(&str, u64)| (line.split_whitespace().map(str::to_owned).collect(), games);
        Counts { by_line: lines.iter().map(entry).collect(), is_partial: false }
    }

    #[test]
    fn only_the_shortest_line_of_a_significant_change_is_listed() {
        let earlier = counts(&[("", 400), ("a4", 200), ("a4 a5", 150), ("d4", 180), ("d4 d5", 20), ("e4", 20)]);
        let now = counts(&[("", 400), ("d4", 190), ("d4 d5", 170), ("e4", 210), ("e4 e5", 200)]);
        let names = |lines: Vec<&Vec<String>>| lines.into_iter().map(|line| numbered(line)).collect::<Vec<_>>();
        assert_eq!(names(now.commoner_than(&earlier)), ["1. e4", "1. d4 d5"]);
        assert_eq!(names(earlier.commoner_than(&now)), ["1. a4"]);
        assert!(now.commoner_than(&Counts::default()).is_empty());
    }

    #[test]
    fn a_line_that_the_metrics_leave_out_has_not_been_taken_up() {
        let earlier = counts(&[("", 4000), ("e4", 2000), ("e4 e5", 900)]);
        let now = counts(&[("", 4000), ("e4", 2000), ("e4 e5", 900), ("e4 c6", 144)]);
        assert_eq!(now.commoner_than(&earlier).len(), 1);
        assert!(now.commoner_than(&Counts { is_partial: true, ..earlier }).is_empty());
    }
}
