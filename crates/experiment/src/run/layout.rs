//! Where a run keeps its files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::At;
use crate::{Metrics, RunError};

pub(crate) const CONFIG: &str = "config.toml";
pub(crate) const LATEST: &str = "latest.safetensors";
pub(crate) const METRICS: &str = "metrics.jsonl";
pub(crate) const RATINGS: &str = "ratings.json";
/// A generation's files wait here until its state is written.
pub(crate) const STAGED: &str = "staged";

/// A kind of file of which each generation has one: its folder and its extension.
#[derive(Clone, Copy)]
pub(crate) struct Series(&'static str, &'static str);

pub(crate) const NETWORKS: Series = Series("checkpoints", "safetensors");
pub(crate) const STATES: Series = Series("state", "safetensors");
pub(crate) const SHARDS: Series = Series("shards", "shard");
pub(crate) const GAMES: Series = Series("games", "pgn");
/// In a fork, the parent's shards that its first window reaches.
pub(crate) const INHERITED: Series = Series("inherited", "shard");

impl Series {
    pub fn path(self, run: &Path, generation: u64) -> PathBuf {
        run.join(self.0).join(format!("{generation:06}.{}", self.1))
    }

    /// The generations that have this file, oldest first.
    pub fn generations(self, run: &Path) -> Result<Vec<u64>, RunError> {
        let folder = run.join(self.0);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let number =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(self.1)?.strip_suffix('.')?.parse().ok();
        let mut generations: Vec<u64> = fs::read_dir(&folder).at(&folder)?.flatten().filter_map(number).collect();
        generations.sort_unstable();
        Ok(generations)
    }

    pub fn newest_first(self, run: &Path) -> Result<Vec<PathBuf>, RunError> {
        Ok(self.generations(run)?.into_iter().rev().map(|generation| self.path(run, generation)).collect())
    }
}

/// The lines of `metrics.jsonl` that are whole, each with its row.
pub(crate) fn metrics_lines(run: &Path) -> Result<Vec<(String, Metrics)>, RunError> {
    let path = run.join(METRICS);
    let bytes = if path.exists() { fs::read(&path).at(&path)? } else { Vec::new() };
    let row = |line: &str| Some((line.to_owned(), serde_json::from_str(line).ok()?));
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(row).collect())
}

pub(crate) fn metrics(run: &Path) -> Result<Vec<Metrics>, RunError> {
    Ok(metrics_lines(run)?.into_iter().map(|line| line.1).collect())
}
