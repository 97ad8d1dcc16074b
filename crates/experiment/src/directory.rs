//! A folder of results that one process has to itself. Files appear whole or not at all, so it may be killed at any
//! moment.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::RunError;
use crate::error::At;

const VERSION: u32 = 1;
/// A process that was just killed takes a moment to let go of its lock.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// What a folder holds. Its marker file says so, has its version, and is locked while a process works in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kind(&'static str);

pub(crate) const RUN: Kind = Kind("run");
pub(crate) const SWEEP: Kind = Kind("sweep");
pub(crate) const IMPORT: Kind = Kind("import");

impl Kind {
    fn marker(self, root: &Path) -> PathBuf {
        root.join(format!("lojfer-{}", self.0))
    }

    /// Whether a folder is of this kind. One of a newer version is an error.
    pub fn is_at(self, root: &Path) -> Result<bool, RunError> {
        let marker = self.marker(root);
        if !marker.exists() {
            return Ok(false);
        }
        let text = String::from_utf8_lossy(&fs::read(&marker).at(&marker)?).into_owned();
        match text.trim().parse::<u32>() {
            Ok(version) if version > VERSION => Err(RunError::refused(
                root,
                format!(
                    "it is version {version} of the {} directory, and this program reads {VERSION}: upgrade Lojfer",
                    self.0
                ),
            )),
            _ => Ok(true),
        }
    }
}

/// Whether a folder is a run's, of any version.
pub fn is_run(folder: &Path) -> bool {
    RUN.marker(folder).exists()
}

pub(crate) struct Directory {
    pub root: PathBuf,
    _lock: File,
}

impl Directory {
    /// Creates the directory or takes up an earlier one of its kind. One that holds anything else is refused.
    pub fn open(root: &Path, kind: Kind) -> Result<Self, RunError> {
        let (marker, Kind(name)) = (kind.marker(root), kind);
        fs::create_dir_all(root)
            .map_err(|error| RunError::refused(root, format!("cannot be made a {name} directory: {error}")))?;
        if !kind.is_at(root)? && fs::read_dir(root).at(root)?.next().is_some() {
            let problem = format!("it holds files and is not a {name} directory; choose another `--out`");
            return Err(RunError::refused(root, problem));
        }
        let (mut lock, began) = (File::options().create(true).append(true).open(&marker).at(&marker)?, Instant::now());
        // Some network file systems have no locks, and a run there is better than none.
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            if began.elapsed() > LOCK_PATIENCE {
                return Err(RunError::refused(root, "another process is running in it"));
            }
            std::thread::sleep(LOCK_PATIENCE / 20);
        }
        if lock.metadata().at(&marker)?.len() == 0 {
            lock.write_all(format!("{VERSION}\n").as_bytes()).at(&marker)?;
        }
        Ok(Self { root: root.to_owned(), _lock: lock })
    }

    /// Moves a file out of the way without losing it, and returns where it is now.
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

/// Writes a file whole and durably, replacing any that is there.
pub(crate) fn publish(path: &Path, bytes: &[u8]) -> Result<(), RunError> {
    lojfer_eval::write_whole(path, bytes).at(path)
}

/// Adds to a file. What a kill or a full disk cuts short is mended when the run resumes.
pub(crate) fn append(path: &Path, bytes: &[u8]) -> Result<(), RunError> {
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()))
        .at(path)
}
