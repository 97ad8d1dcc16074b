//! Where a run keeps its files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{At, StoreError};

/// The config of the last launch.
pub const CONFIG: &str = "config.toml";
/// The newest network.
pub const LATEST: &str = "latest.safetensors";
/// A row for each generation.
pub const METRICS: &str = "metrics.jsonl";
/// The rated checkpoints.
pub const RATINGS: &str = "ratings.json";
/// The seed, the ancestors and the launches.
pub const PROVENANCE: &str = "run.json";
/// The report.
pub const REPORT: &str = "report.html";
/// TensorBoard's events.
pub const EVENTS: &str = "tensorboard/events.out.tfevents.lojfer";
/// A generation's files wait here until its state is written.
pub const STAGED: &str = "staged";
/// The results of a sweep or a comparison.
pub const RESULTS: &str = "results.json";

/// A kind of file of which each generation has one.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    /// The folder within the run.
    pub folder: &'static str,
    extension: &'static str,
}

/// Each generation's network.
pub const NETWORKS: Series = Series { folder: "checkpoints", extension: "safetensors" };
/// The learner's states, for resuming.
pub const STATES: Series = Series { folder: "state", extension: "safetensors" };
/// Each generation's games.
pub const SHARDS: Series = Series { folder: "shards", extension: "shard" };
/// Each generation's sample games.
pub const GAMES: Series = Series { folder: "games", extension: "pgn" };
/// In a fork, the parent's shards that its first window reaches.
pub const INHERITED: Series = Series { folder: "inherited", extension: "shard" };

impl Series {
    /// A generation's file.
    pub fn path(self, run: &Path, generation: u64) -> PathBuf {
        run.join(self.folder).join(format!("{generation:06}.{}", self.extension))
    }

    /// The generations that have this file, oldest first.
    pub fn generations(self, run: &Path) -> Result<Vec<u64>, StoreError> {
        let folder = run.join(self.folder);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let number = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_suffix(self.extension)?.strip_suffix('.')?.parse().ok()
        };
        let mut generations: Vec<u64> = fs::read_dir(&folder).at(&folder)?.flatten().filter_map(number).collect();
        generations.sort_unstable();
        Ok(generations)
    }

    /// The files, newest first.
    pub fn newest_first(self, run: &Path) -> Result<Vec<PathBuf>, StoreError> {
        Ok(self.generations(run)?.into_iter().rev().map(|generation| self.path(run, generation)).collect())
    }
}
