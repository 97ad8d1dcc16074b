//! The run directory. Files appear whole or not at all, so a run may be killed at any moment.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::RunError;
use crate::error::At;

/// The file that marks a run directory, holds its version, and is locked while a run has it.
const MARKER: &str = "lojfer-run";
const VERSION: u32 = 1;
const PARTIAL: &str = ".partial";

/// A kind of file of which each generation has one: its folder and its extension.
#[derive(Clone, Copy)]
pub(crate) struct Series(&'static str, &'static str);

pub(crate) const NETWORKS: Series = Series("checkpoints", "safetensors");
pub(crate) const STATES: Series = Series("state", "safetensors");
pub(crate) const SHARDS: Series = Series("shards", "shard");
pub(crate) const GAMES: Series = Series("games", "pgn");
pub(crate) const ALL_SERIES: [Series; 4] = [NETWORKS, STATES, SHARDS, GAMES];

impl Series {
    pub fn path(self, run: &Path, generation: u64) -> PathBuf {
        run.join(self.0).join(format!("{generation:06}.{}", self.1))
    }

    /// The generations that have this file, oldest first.
    pub fn generations(self, run: &Path) -> Result<Vec<u64>, RunError> {
        let folder = run.join(self.0);
        let number =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(self.1)?.strip_suffix('.')?.parse().ok();
        let mut generations: Vec<u64> = fs::read_dir(&folder).at(&folder)?.flatten().filter_map(number).collect();
        generations.sort_unstable();
        Ok(generations)
    }
}

/// A run directory that this process has to itself.
pub(crate) struct Directory {
    pub root: PathBuf,
    _lock: File,
}

impl Directory {
    /// Creates the directory or takes up an earlier run's. One that holds anything else is refused.
    pub fn open(root: &Path) -> Result<Self, RunError> {
        let marker = root.join(MARKER);
        fs::create_dir_all(root)
            .map_err(|error| RunError::refused(root, format!("cannot be made a run directory: {error}")))?;
        if !marker.exists() && fs::read_dir(root).at(root)?.next().is_some() {
            return Err(RunError::refused(root, "it holds files and is not a run directory; choose another `--out`"));
        }
        let mut lock = File::options().create(true).append(true).open(&marker).at(&marker)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(RunError::refused(root, "another process is running in it")),
            // Some network file systems have no locks, and a run there is better than none.
            Ok(()) | Err(TryLockError::Error(_)) => {}
        }
        match fs::read_to_string(&marker).at(&marker)?.trim() {
            "" => lock.write_all(format!("{VERSION}\n").as_bytes()).at(&marker)?,
            version if version == VERSION.to_string() => {}
            version => {
                let problem = format!("it is version {version} of the run directory, and this program reads {VERSION}");
                return Err(RunError::refused(root, problem + ": upgrade Lojfer"));
            }
        }
        for series in ALL_SERIES {
            fs::create_dir_all(root.join(series.0)).at(root)?;
        }
        Ok(Self { root: root.to_owned(), _lock: lock })
    }

    pub fn latest(&self) -> PathBuf {
        self.root.join("latest.safetensors")
    }

    pub fn metrics(&self) -> PathBuf {
        self.root.join("metrics.jsonl")
    }

    /// Writes a file whole and durably, replacing any that is there.
    pub fn publish(&self, path: &Path, bytes: &[u8]) -> Result<(), RunError> {
        let partial = self.root.join(PARTIAL);
        let written = File::create(&partial).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
        let published = written.and_then(|()| fs::rename(&partial, path));
        if published.is_err() {
            // On a full disk the fragment would only take up what little room there is.
            fs::remove_file(&partial).ok();
        }
        published.at(path)
    }

    /// Moves a file out of the run's way without losing it, and returns where it is now.
    pub fn set_aside(&self, path: &Path) -> Result<PathBuf, RunError> {
        let folder = self.root.join("set-aside");
        fs::create_dir_all(&folder).at(&folder)?;
        let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace(['/', '\\'], "-");
        let mut names = (1..).map(|copy| folder.join(format!("{copy}-{name}")));
        let target = names.find(|target| !target.exists()).expect("the numbers do not run out");
        fs::rename(path, &target).at(path)?;
        Ok(target)
    }
}
