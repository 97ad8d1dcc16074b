//! Windows, where a folder with an open file in it cannot be moved, so that its path keeps naming it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use file_guard::Lock;

/// A lock on Windows also keeps out readers. So it covers one byte beyond the end of any file, as SQLite's does.
const LOCKED_BYTE: usize = isize::MAX as usize - 1;

/// What relative paths start from: a folder, or by default the working directory.
#[derive(Debug, Default)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(std::path::absolute(path)?))
    }

    /// Whether `path` names this folder.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        same_file::is_same_file(&self.0, path)
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(self.0.join(path))
    }

    pub fn create_new(&self, path: &Path) -> io::Result<File> {
        File::create_new(self.0.join(path))
    }

    /// A lock needs the right to read.
    pub fn open_to_append(&self, path: &Path) -> io::Result<File> {
        File::options().create(true).read(true).append(true).open(self.0.join(path))
    }

    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.0.join(path))
    }

    pub fn remove_empty_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(self.0.join(path))
    }

    /// `original` is taken from the working directory.
    pub fn hard_link(&self, original: &Path, link: &Path) -> io::Result<()> {
        fs::hard_link(original, self.0.join(link))
    }

    pub fn rename(&self, from: &Path, to_folder: &Self, to: &Path) -> io::Result<()> {
        fs::rename(self.0.join(from), to_folder.0.join(to))
    }
}

/// Windows cannot give a name to a file that has none.
pub(crate) fn link_unnamed(_file: &File, _name: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Shortens the file at `path`. Its handle for appending lacks the right to.
pub(crate) fn truncate(_file: &File, path: &Path, length: u64) -> io::Result<()> {
    File::options().write(true).open(path)?.set_len(length)
}

pub(crate) fn touch(file: &File) -> io::Result<()> {
    file.set_modified(SystemTime::now())
}

pub(crate) fn machine_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// Each lock is kept until its file is closed.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    file_guard::lock(file, Lock::Exclusive, LOCKED_BYTE, 1).map(std::mem::forget)
}

fn try_lock_as(file: &File, kind: Lock) -> Result<(), TryLockError> {
    file_guard::try_lock(file, kind, LOCKED_BYTE, 1).map(std::mem::forget).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => TryLockError::WouldBlock,
        _ => TryLockError::Error(error),
    })
}

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    try_lock_as(file, Lock::Exclusive)
}

pub(crate) fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    try_lock_as(file, Lock::Shared)
}
