//! A folder of results that is locked for one process.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::file::{create_folder, remove_file, rename};
use crate::lease::{self, Lease};
use crate::{At, StoreError, anchor, system};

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
/// A shared site.
pub const SITE: Kind = Kind { name: "site" };

impl Kind {
    /// The file that marks `root` as of this kind.
    pub fn marker(self, root: &Path) -> PathBuf {
        root.join(format!("lojfer-{}", self.name))
    }

    /// Whether a process has the folder open as a [`Directory`].
    pub fn is_in_use(self, root: &Path) -> bool {
        File::open(self.marker(root)).is_ok_and(|marker| match system::try_lock_shared(&marker) {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(_)) => lease::leases(root).is_ok_and(|leases| !leases.is_empty()),
        })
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

/// Waits a moment for the lock. It is an error if another process keeps it, and `false` if the file system has none.
fn lock(marker: &File) -> Result<bool, TryLockError> {
    let began = Instant::now();
    loop {
        match system::try_lock(marker) {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(_)) => return Ok(false),
            Err(held) if began.elapsed() > LOCK_TIMEOUT => return Err(held),
            Err(_) => std::thread::sleep(LOCK_POLL),
        }
    }
}

/// An open directory. No other process can open it until this is dropped.
///
/// If it is moved or replaced meanwhile, this crate's functions fail to write under its path.
#[derive(Debug)]
pub struct Directory {
    /// Its path.
    pub root: PathBuf,
    kind: Kind,
    /// Whether opening it made it.
    is_new: bool,
    lease: Arc<Lease>,
    _lock: File,
}

impl Directory {
    /// Creates the directory or reopens an earlier one of its kind. One that holds anything else is refused.
    pub fn open(root: &Path, kind: Kind) -> Result<Self, StoreError> {
        let name = kind.name;
        let is_new = !root.exists();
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
        let mut file = File::options().create(true).read(true).append(true).open(&marker).at(&marker)?;
        let in_use = || StoreError::refused(root, "another process is running in it");
        let has_lock = lock(&file).map_err(|_| in_use())?;
        let lease = Arc::new(Lease::take(root, has_lock, lease::EXPIRY).at(root)?.ok_or_else(in_use)?);
        anchor::register(root, &lease);
        if file.metadata().at(&marker)?.len() == 0 {
            file.write_all(format!("{VERSION}\n").as_bytes()).at(&marker)?;
        }
        Ok(Self { root: root.to_owned(), kind, is_new, lease, _lock: file })
    }

    /// Undoes the opening if nothing was written: the marker goes, and so does a directory that the opening made.
    pub fn discard_if_empty(&self) {
        let Ok(entries) = fs::read_dir(&self.root) else { return };
        let has_only_marker = entries.flatten().filter(|entry| !lease::is_lease(&entry.file_name())).count() == 1;
        if has_only_marker && remove_file(&self.kind.marker(&self.root)).is_ok() {
            self.lease.release();
            if self.is_new {
                fs::remove_dir(&self.root).ok();
            }
        }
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
