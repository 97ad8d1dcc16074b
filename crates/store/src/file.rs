//! Writing that a kill, a power cut or a full disk cannot leave half done.
//!
//! Under the path of an open [`Directory`](crate::Directory), these functions reach that directory or fail.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use same_file::Handle;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::anchor::Anchored;
use crate::text::Lines;
use crate::{At, StoreError, system};

const MAX_JSON_BYTES: usize = 1 << 28;

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a folder's entries durable. A file's own sync does not cover its name.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    #[cfg(test)]
    tests::SYNCED.with_borrow_mut(|synced| synced.push(folder.to_owned()));
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows and some file systems cannot sync a folder, and one may be writable without being readable.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => Ok(()),
        outcome => outcome,
    }
}

/// Makes a folder and any missing ones above it, durably.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.as_os_str().is_empty() {
        return Ok(());
    }
    // Even if the folder exists, it may be in a directory that this process has lost.
    Anchored::new(folder)?;
    let missing = folder.ancestors().take_while(|above| !above.as_os_str().is_empty() && !above.exists());
    let missing: Vec<&Path> = missing.collect();
    for created in missing.into_iter().rev() {
        let place = Anchored::new(created)?;
        // Another process may have made it meanwhile.
        if let Err(error) = place.base().create_folder(&place.path)
            && !created.is_dir()
        {
            return Err(error);
        }
        sync_folder(folder_of(created))?;
    }
    if folder.is_dir() { Ok(()) } else { Err(io::Error::new(ErrorKind::AlreadyExists, "a file of that name exists")) }
}

/// Opens a file for adding to its end, and makes it if it is missing.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    let place = Anchored::new(path)?;
    place.base().open_to_append(&place.path)
}

/// Removes a file.
pub fn remove_file(path: &Path) -> io::Result<()> {
    let place = Anchored::new(path)?;
    place.base().remove_file(&place.path)
}

/// Removes a folder with all that is in it. Links are not followed.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    if !folder.symlink_metadata()?.is_dir() {
        return remove_file(folder);
    }
    for entry in fs::read_dir(folder)? {
        remove_folder(&entry?.path())?;
    }
    let place = Anchored::new(folder)?;
    place.base().remove_empty_folder(&place.path)
}

/// Gives a file a second name. Missing folders are made.
pub fn hard_link(original: &Path, link: &Path) -> io::Result<()> {
    create_folder(folder_of(link))?;
    let link = Anchored::new(link)?;
    link.base().hard_link(original, &link.path)
}

/// Moves a file durably, replacing any that is at `to`. Missing folders are made.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    create_folder(folder_of(to))?;
    let source = Anchored::new(from)?;
    let target = Anchored::new(to)?;
    source.base().rename(&source.path, target.base(), &target.path)?;
    sync_folder(folder_of(to))
}

/// Opens an empty file, after any other writer of it has finished: `lojfer report` and a run may write one report.
fn create_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = open_to_append(path)?;
        let opened = Handle::from_file(file.try_clone()?)?;
        // Some network file systems have no locks. The other writer may have renamed the file meanwhile.
        let has_no_locks = system::lock(&file).is_err();
        if has_no_locks || Handle::from_path(path).is_ok_and(|named| named == opened) {
            system::truncate(&file, path, 0)?;
            return Ok(file);
        }
    }
}

/// Writes a file whole and durably, replacing any that is there. Missing folders are made.
pub fn publish(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let write = || {
        create_folder(folder_of(path))?;
        let mut file = create_locked(partial.as_ref())?;
        file.write_all(bytes)?;
        file.sync_all()?;
        rename(partial.as_ref(), path)
    };
    let written = write();
    if written.is_err() {
        // On a full disk the fragment would only take up what little room there is.
        remove_file(partial.as_ref()).ok();
    }
    written.at(path)
}

/// As [`publish`], with a value as indented JSON.
pub fn publish_json(path: &Path, value: &impl Serialize) -> Result<(), StoreError> {
    publish(path, format!("{:#}\n", json!(value)).as_bytes())
}

/// Adds to a file durably. If that fails, as on a full disk, the file is left as it was.
pub fn append(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    let mut file = open_to_append(path).at(path)?;
    let length = file.metadata().at(path)?.len();
    let written = file.write_all(bytes).and_then(|()| file.sync_data());
    if written.is_err() {
        system::truncate(&file, path, length).ok();
    }
    written.at(path)
}

/// Reads a JSON file whose `version` is at most `known`.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, known: u32) -> Result<T, StoreError> {
    let damaged = |error| StoreError::refused(path, format!("it is damaged ({error}); restore it or move it away"));
    let text = File::open(path).and_then(|file| Lines::new(file).read_all(MAX_JSON_BYTES)).at(path)?;
    let content: Value = serde_json::from_str(&text).map_err(damaged)?;
    if let Some(found) = content["version"].as_u64().filter(|&found| found > known.into()) {
        let problem = format!("it is version {found} of its format, and this program reads {known}: upgrade Lojfer");
        return Err(StoreError::refused(path, problem));
    }
    serde_json::from_value(content).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::path::PathBuf;

    use super::*;

    thread_local! {
        /// The folders that this thread has synced, since only a power cut would show a missing sync.
        pub static SYNCED: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
    }

    #[test]
    fn every_new_name_is_followed_by_a_sync_of_its_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        publish(&root.join("a/b/file"), b"text").unwrap();
        assert_eq!(SYNCED.take(), [root.to_owned(), root.join("a"), root.join("a/b")]);

        rename(&root.join("a/b/file"), &root.join("a/moved")).unwrap();
        assert_eq!(SYNCED.take(), [root.join("a")]);
        assert_eq!(fs::read(root.join("a/moved")).unwrap(), b"text");
    }

    #[test]
    fn two_writers_of_one_file_both_succeed_and_leave_it_whole() {
        let scratch = tempfile::tempdir().unwrap();
        let path = &scratch.path().join("report.html");
        std::thread::scope(|scope| {
            for text in ["short", "a longer text"] {
                scope.spawn(move || {
                    for _ in 0..100 {
                        publish(path, text.as_bytes()).unwrap();
                        assert!(["short", "a longer text"].contains(&fs::read_to_string(path).unwrap().as_str()));
                    }
                });
            }
        });
    }

    #[test]
    fn a_failed_write_leaves_no_fragment() {
        let scratch = tempfile::tempdir().unwrap();
        let taken = scratch.path().join("taken");
        fs::create_dir(&taken).unwrap();
        assert!(publish(&taken, b"text").is_err());
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
    }
}
