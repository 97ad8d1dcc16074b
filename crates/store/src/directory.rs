//! A folder of results that is locked for one process.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::file::{create_folder, rename};
use crate::{At, StoreError};

const VERSION: u32 = 1;
/// A process that was just killed takes a moment to let go of its lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_POLL: Duration = Duration::from_millis(25);

/// What a folder holds. Its marker file says so, has its version, and is locked while a process works in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    name: &'static str,
}

/// A training run.
pub const RUN: Kind = Kind { name: "run" };
/// A sweep.
pub const SWEEP: Kind = Kind { name: "sweep" };
/// Imported games.
pub const IMPORT: Kind = Kind { name: "import" };
/// A comparison of searches.
pub const COMPARISON: Kind = Kind { name: "comparison" };
/// The journals of `lojfer rate`.
pub const RATING: Kind = Kind { name: "rating" };

impl Kind {
    /// The file that marks `root` as of this kind.
    pub fn marker(self, root: &Path) -> PathBuf {
        root.join(format!("lojfer-{}", self.name))
    }

    /// Whether a process has the folder open as a [`Directory`].
    pub fn is_in_use(self, root: &Path) -> bool {
        File::open(self.marker(root)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Whether a folder is of this kind. One of a newer version is an error.
    pub fn is_at(self, root: &Path) -> Result<bool, StoreError> {
        let marker = self.marker(root);
        if !marker.exists() {
            return Ok(false);
        }
        let bytes = fs::read(&marker).at(&marker)?;
        if let Ok(version) = String::from_utf8_lossy(&bytes).trim().parse::<u32>()
            && version > VERSION
        {
            let name = self.name;
            let problem = format!(
                "it is version {version} of the {name} directory, and this program reads {VERSION}: upgrade Lojfer"
            );
            return Err(StoreError::refused(root, problem));
        }
        Ok(true)
    }
}

/// An open directory. No other process can open it until this is dropped.
#[derive(Debug)]
pub struct Directory {
    /// Its path.
    pub root: PathBuf,
    _lock: File,
}

impl Directory {
    /// Creates the directory or reopens an earlier one of its kind. One that holds anything else is refused.
    pub fn open(root: &Path, kind: Kind) -> Result<Self, StoreError> {
        let name = kind.name;
        match create_folder(root) {
            Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory) => {
                return Err(StoreError::refused(root, format!("cannot be made a {name} directory: {error}")));
            }
            outcome => outcome.at(root)?,
        }
        if !kind.is_at(root)? && fs::read_dir(root).at(root)?.next().is_some() {
            let problem = format!("it holds files and is not a {name} directory; choose another `--out`");
            return Err(StoreError::refused(root, problem));
        }
        let marker = kind.marker(root);
        let mut lock = File::options().create(true).append(true).open(&marker).at(&marker)?;
        let began = Instant::now();
        // Some network file systems have no locks, and a run there is better than none.
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            if began.elapsed() > LOCK_TIMEOUT {
                return Err(StoreError::refused(root, "another process is running in it"));
            }
            std::thread::sleep(LOCK_POLL);
        }
        if lock.metadata().at(&marker)?.len() == 0 {
            lock.write_all(format!("{VERSION}\n").as_bytes()).at(&marker)?;
        }
        Ok(Self { root: root.to_owned(), _lock: lock })
    }

    /// A free name under `set-aside/` for a file of this directory.
    pub fn aside(&self, path: &Path) -> PathBuf {
        let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace(['/', '\\'], "-");
        let mut names = (1..).map(|copy| self.root.join(format!("set-aside/{copy}-{name}")));
        names.find(|target| !target.exists()).expect("the numbers do not run out")
    }

    /// Moves a file out of the way without losing it, and returns where it is now.
    pub fn set_aside(&self, path: &Path) -> Result<PathBuf, StoreError> {
        let target = self.aside(path);
        rename(path, &target).at(path)?;
        Ok(target)
    }
}
