//! Unix, where an open folder can be moved, so that it must be reached through its descriptor.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};

/// What relative paths start from: an open folder, or by default the working directory.
#[derive(Debug, Default)]
pub(crate) struct Folder(Option<File>);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Some(File::open(path)?)))
    }

    fn base(&self) -> BorrowedFd<'_> {
        self.0.as_ref().map_or(CWD, File::as_fd)
    }

    /// Whether `path` names this folder.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        let own = rustix::fs::statat(self.base(), ".", AtFlags::empty())?;
        let named = rustix::fs::stat(path)?;
        Ok((own.st_dev, own.st_ino) == (named.st_dev, named.st_ino))
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(self.base(), path, Mode::from_raw_mode(0o777))?)
    }

    fn create(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self.base(), path, flags, Mode::from_raw_mode(0o666))?.into())
    }

    pub fn create_new(&self, path: &Path) -> io::Result<File> {
        self.create(path, OFlags::EXCL)
    }

    pub fn open_to_append(&self, path: &Path) -> io::Result<File> {
        self.create(path, OFlags::APPEND)
    }

    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(self.base(), path, AtFlags::empty())?)
    }

    pub fn remove_empty_folder(&self, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(self.base(), path, AtFlags::REMOVEDIR)?)
    }

    /// `original` is taken from the working directory.
    pub fn hard_link(&self, original: &Path, link: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, original, self.base(), link, AtFlags::empty())?)
    }

    pub fn rename(&self, from: &Path, to_folder: &Self, to: &Path) -> io::Result<()> {
        Ok(rustix::fs::renameat(self.base(), from, to_folder.base(), to)?)
    }
}

/// Gives a name to a file that has none. Only Linux can, and not on every file system.
pub(crate) fn link_unnamed(file: &File, name: &Path) -> io::Result<()> {
    let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// Shortens the file at `path`, which is open for appending.
pub(crate) fn truncate(file: &File, _path: &Path, length: u64) -> io::Result<()> {
    file.set_len(length)
}

/// The time is the file system's, so no two clocks need agree.
pub(crate) fn touch(file: &File) -> io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(rustix::fs::futimens(file, &Timestamps { last_access: now, last_modification: now })?)
}

pub(crate) fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub(crate) fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub(crate) fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    file.try_lock_shared()
}
