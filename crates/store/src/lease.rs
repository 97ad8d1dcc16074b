//! Leases, which keep a second process out of a directory where locks do not work or do not reach other machines.
//!
//! A process makes a file of its own in the directory, and touches it every second. Then it watches any others. One that
//! is touched has a live owner. One that is not is removed, so that an owner which was only suspended writes no more.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use crate::system::{self, Folder};

/// A lease is called `.lojfer-lease-1.PROCESS-TIME@MACHINE`, where 1 is the version of this scheme.
const PREFIX: &str = ".lojfer-lease-";
const VERSION: u32 = 1;
const RENEWAL: Duration = Duration::from_secs(1);
/// Some file systems keep times to two seconds.
pub(crate) const EXPIRY: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

/// The end of the names of this machine's leases.
fn machine_suffix() -> String {
    let name = system::machine_name();
    format!("@{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-"))
}

/// Whether this is the name of a lease's file.
pub(crate) fn is_lease(name: &std::ffi::OsStr) -> bool {
    name.to_string_lossy().starts_with(PREFIX)
}

/// The leases in a directory.
pub(crate) fn leases(root: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(root)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.iter().filter(|entry| is_lease(&entry.file_name())).map(fs::DirEntry::path).collect())
}

/// `None` if the lease is gone. The file is opened, since NFS may otherwise answer from its cache.
fn renewed_at(lease: &Path) -> Option<SystemTime> {
    File::open(lease).and_then(|file| file.metadata()?.modified()).ok()
}

/// Whether one of these leases is renewed within `expiry`.
fn is_any_renewed(leases: &[PathBuf], expiry: Duration) -> bool {
    let mut watched: Vec<_> = leases.iter().filter_map(|lease| Some((lease, renewed_at(lease)?))).collect();
    let began = Instant::now();
    while !watched.is_empty() && began.elapsed() < expiry {
        std::thread::sleep(POLL);
        if watched.iter().any(|&(lease, before)| renewed_at(lease).is_some_and(|now| now != before)) {
            return true;
        }
        watched.retain(|(lease, _)| lease.exists());
    }
    false
}

/// Touches the file until the sender is dropped.
fn keep_renewing(file: File) -> io::Result<Sender<()>> {
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new().name("lease".to_owned()).spawn(move || {
        while ended.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
            system::touch(&file).ok();
        }
    })?;
    Ok(sender)
}

/// The sole right to write in a directory.
#[derive(Debug)]
pub(crate) struct Lease {
    /// The directory itself, wherever it is moved.
    pub folder: Folder,
    name: String,
    _renewing: Sender<()>,
}

impl Lease {
    /// `None` if another process has the directory. A caller that `has_lock` on it knows that no process on this machine
    /// does, and so need not wait for those leases to expire.
    pub fn take(root: &Path, has_lock: bool, expiry: Duration) -> io::Result<Option<Self>> {
        let machine = machine_suffix();
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{PREFIX}{VERSION}.{}-{time}{machine}", std::process::id());
        let folder = Folder::open(root)?;
        let file = folder.create_new(name.as_ref())?;
        let lease = Self { folder, name, _renewing: keep_renewing(file)? };

        // Each process makes its lease before it looks, so of two that start together at least one sees the other.
        let mut others = leases(root)?;
        others.retain(|other| !other.ends_with(&lease.name));
        let may_be_live = |other: &&PathBuf| !(has_lock && other.to_string_lossy().ends_with(&machine));
        if is_any_renewed(&others.iter().filter(may_be_live).cloned().collect::<Vec<_>>(), expiry) {
            return Ok(None);
        }
        for expired in others {
            if let Err(error) = fs::remove_file(expired)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(error);
            }
        }
        Ok(Some(lease))
    }

    /// Whether `root` still names the directory, and no other process has taken that over.
    pub fn holds(&self, root: &Path) -> io::Result<bool> {
        match File::open(root.join(&self.name)).and_then(|_| self.folder.is_at(root)) {
            Ok(is_same) => Ok(is_same),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::StaleNetworkFileHandle => Ok(false),
                _ => Err(error),
            },
        }
    }

    /// Gives the directory up.
    pub fn release(&self) {
        self.folder.remove_file(self.name.as_ref()).ok();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEVER: Duration = Duration::from_secs(600);

    #[test]
    fn without_a_lock_a_live_owner_keeps_a_second_out() {
        let root = tempfile::tempdir().unwrap();
        let first = Lease::take(root.path(), false, NEVER).unwrap().unwrap();
        assert!(Lease::take(root.path(), false, NEVER).unwrap().is_none());
        assert!(first.holds(root.path()).unwrap());
        drop(first);
        assert!(leases(root.path()).unwrap().is_empty());
    }

    #[test]
    fn an_owner_whose_lease_has_expired_no_longer_holds_the_directory() {
        let root = tempfile::tempdir().unwrap();
        let first = Lease::take(root.path(), false, NEVER).unwrap().unwrap();
        let second = Lease::take(root.path(), false, Duration::ZERO).unwrap().unwrap();
        assert!(!first.holds(root.path()).unwrap());
        drop(first);
        assert!(second.holds(root.path()).unwrap());
    }

    #[test]
    fn a_lock_vouches_for_this_machine_alone() {
        let root = tempfile::tempdir().unwrap();
        File::create(root.path().join(format!("{PREFIX}1.killed{}", machine_suffix()))).unwrap();
        drop(Lease::take(root.path(), true, NEVER).unwrap().unwrap());
        assert!(leases(root.path()).unwrap().is_empty());

        let remote = File::create(root.path().join(format!("{PREFIX}1.live@another.machine"))).unwrap();
        let _renewing = keep_renewing(remote).unwrap();
        assert!(Lease::take(root.path(), true, NEVER).unwrap().is_none());
    }
}
