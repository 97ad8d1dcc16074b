//! A file that gets its name only when it is whole, so that not even `kill -9` leaves a part of it behind.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crate::file::{create_folder, folder_of};
use crate::system::link_unnamed;

/// A file without a name, on the file system of the path that it is meant for.
#[derive(Debug)]
pub struct Draft {
    file: File,
    path: PathBuf,
}

impl Draft {
    /// An empty draft of `path`. Missing folders are made.
    pub fn beside(path: &Path) -> io::Result<Self> {
        create_folder(folder_of(path))?;
        Ok(Self { file: tempfile::tempfile_in(folder_of(path))?, path: path.to_owned() })
    }

    /// Writes a file whole and durably, replacing any that is there.
    pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut draft = Self::beside(path)?;
        draft.write_all(bytes)?;
        draft.publish()
    }

    /// What has been written, from its start.
    pub fn into_reader(mut self) -> io::Result<File> {
        self.file.rewind()?;
        Ok(self.file)
    }

    /// Gives the file its name durably, replacing any other of that name.
    pub fn publish(mut self) -> io::Result<()> {
        self.file.sync_all()?;
        let folder = folder_of(&self.path);
        // A link cannot replace a file, so it takes another name for a moment.
        let named = match tempfile::Builder::new().make_in(folder, |name| link_unnamed(&self.file, name)) {
            Ok(linked) => linked.into_temp_path(),
            Err(_) => {
                let mut copy = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
                self.file.rewind()?;
                io::copy(&mut self.file, copy.as_file_mut())?;
                copy.as_file().sync_all()?;
                copy.into_temp_path()
            }
        };
        crate::rename(&named, &self.path)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_draft_shows_only_once_it_is_published_and_has_a_new_files_permissions() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("file");
        let names = || fs::read_dir(scratch.path()).unwrap().count();
        fs::write(&path, "old").unwrap();
        let usual = fs::metadata(&path).unwrap().permissions();

        let mut draft = Draft::beside(&path).unwrap();
        draft.write_all(b"new").unwrap();
        assert_eq!((names(), fs::read(&path).unwrap()), (1, b"old".to_vec()));
        draft.publish().unwrap();
        assert_eq!((names(), fs::read(&path).unwrap()), (1, b"new".to_vec()));
        assert_eq!(fs::metadata(&path).unwrap().permissions(), usual);
    }
}
