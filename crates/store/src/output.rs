//! The files that users name as outputs.
//!
//! A typing mistake must destroy nothing. So a file is replaced or added to only if it is of the output's own kind, and
//! never if the same command uses it for something else.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use content_inspector::ContentType;
use same_file::Handle;

use crate::file::{create_folder, folder_of};
use crate::text::Head;
use crate::{At, Draft, StoreError, system};

const COMPRESSED_EXTENSIONS: [&str; 6] = ["gz", "zst", "bz2", "xz", "zip", "7z"];

/// What makes two paths the same file, whatever links lead to it.
#[derive(Debug, PartialEq)]
enum Identity {
    Opened(Handle),
    /// The real path of a file that is new, or that cannot be read.
    Named(PathBuf),
}

impl Identity {
    /// `None` for a device or a pipe, which a command may use more than once.
    fn of(path: &Path) -> Option<Self> {
        if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
            return None;
        }
        if let Ok(handle) = Handle::from_path(path) {
            return Some(Self::Opened(handle));
        }
        let path = std::path::absolute(path).ok()?;
        let resolve = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
        path.ancestors().find_map(resolve).map(Self::Named)
    }
}

/// The files of one command. Each is declared before the work, in any order.
#[derive(Debug, Default)]
pub struct Claims {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

fn is_among(path: &Path, others: &[PathBuf]) -> bool {
    let identity = Identity::of(path);
    identity.is_some() && others.iter().any(|other| Identity::of(other) == identity)
}

impl Claims {
    const ALSO_AN_INPUT: &str = "it is both an input and an output; choose another name for the output";

    /// No file yet.
    pub const fn new() -> Self {
        Self { inputs: Vec::new(), outputs: Vec::new() }
    }

    /// Declares a file that is read.
    pub fn input(&mut self, path: &Path) -> Result<(), StoreError> {
        if is_among(path, &self.outputs) {
            return Err(StoreError::refused(path, Self::ALSO_AN_INPUT));
        }
        self.inputs.push(path.to_owned());
        Ok(())
    }

    /// Declares a file that is written.
    pub fn output(&mut self, path: &Path) -> Result<(), StoreError> {
        if is_among(path, &self.inputs) {
            return Err(StoreError::refused(path, Self::ALSO_AN_INPUT));
        }
        if is_among(path, &self.outputs) {
            return Err(StoreError::refused(path, "it is named for two outputs; give each its own file"));
        }
        self.outputs.push(path.to_owned());
        Ok(())
    }
}

/// A kind of output that is written whole.
#[derive(Clone, Copy, Debug)]
pub struct Format<'a> {
    /// The extension of such files.
    pub extension: &'a str,
    /// Text near the start of such a file, by which it is known under any name.
    pub signature: Option<&'a str>,
}

impl<'a> Format<'a> {
    /// A format that is known by its extension alone.
    pub const fn named(extension: &'a str) -> Self {
        Self { extension, signature: None }
    }

    fn is_at(self, path: &Path) -> bool {
        let has_signature = |signature: &str| {
            let head = File::open(path).and_then(Head::read);
            head.is_ok_and(|head| String::from_utf8_lossy(&head.0).contains(signature))
        };
        path.extension().is_some_and(|own| own.eq_ignore_ascii_case(self.extension))
            || self.signature.is_some_and(has_signature)
    }

    /// Refuses a path that [`write`](Self::write) would refuse, so that a command can do so before its work.
    pub fn check(self, path: &Path) -> Result<(), StoreError> {
        let Ok(old) = fs::metadata(path) else { return Ok(()) };
        let has_other_format = old.is_file() && old.len() > 0 && !self.is_at(path);
        if old.is_dir() || has_other_format {
            let problem = format!("it exists and is no .{} file; choose another name", self.extension);
            return Err(StoreError::refused(path, problem));
        }
        Ok(())
    }

    /// Writes a file, in the place of any of this format. If that fails, the old one is left as it was.
    pub fn write(self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        self.check(path)?;
        let Ok(old) = fs::metadata(path) else { return Draft::write_whole(path, bytes).at(path) };
        // Renaming would not ask whether the file itself may be written.
        let mut file = File::options().append(true).open(path).at(path)?;
        if !old.is_file() {
            return file.write_all(bytes).at(path);
        }
        // Not every file system of Windows can replace a file that is open.
        drop(file);
        let target = path.canonicalize().at(path)?;
        Draft::write_whole(&target, bytes).at(path)?;
        // Some file systems have no permissions to set.
        fs::set_permissions(&target, old.permissions()).ok();
        Ok(())
    }
}

/// A text file that is added to. Whatever it held before stays.
#[derive(Debug)]
pub struct Appender {
    file: File,
    path: PathBuf,
    /// What must come before the first new text, to separate it from the old.
    separator: &'static str,
}

/// Whether the path is at fault, and not the system.
fn is_bad_path(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory)
}

impl Appender {
    /// Opens or creates a file, with any missing folders, in which each entry is followed by `ending`. If it holds
    /// anything, `check` is shown its first lines, and says why it is of another kind if it is.
    pub fn open(
        path: &Path,
        ending: &'static str,
        check: impl FnOnce(&str) -> Result<(), String>,
    ) -> Result<Self, StoreError> {
        let refuse = |problem: &dyn std::fmt::Display| StoreError::refused(path, problem);
        let extension = path.extension().unwrap_or_default();
        if COMPRESSED_EXTENSIONS.iter().any(|packed| extension.eq_ignore_ascii_case(packed)) {
            return Err(refuse(&"only plain text is written, and this is a packed file's name; choose another"));
        }
        let mut separator = "";
        // Reading a pipe or a terminal would wait for ever.
        if fs::metadata(path).is_ok_and(|old| old.is_file() && old.len() > 0) {
            let old = File::open(path).at(path)?;
            let head = Head::read(&old).at(path)?;
            check_plain_text(&head).map_err(|problem| refuse(&problem))?;
            check(&head.text()).map_err(|problem| refuse(&problem))?;
            if !ends_with(&old, ending).at(path)? {
                separator = ending;
            }
        }
        let opened = create_folder(folder_of(path)).and_then(|()| crate::open_to_append(path));
        let file = match opened {
            Err(error) if is_bad_path(&error) => return Err(refuse(&error)),
            opened => opened.at(path)?,
        };
        Ok(Self { file, path: path.to_owned(), separator })
    }

    /// Locks the file for this process. Returns `false` if another has it.
    pub fn lock(&self) -> bool {
        // Many processes may write to `/dev/null`, and some network file systems have no locks.
        !self.path.is_file() || !matches!(system::try_lock(&self.file), Err(fs::TryLockError::WouldBlock))
    }

    /// Adds all of `text` or none of it.
    pub fn append(&mut self, text: &str) -> Result<(), StoreError> {
        let text = format!("{}{text}", self.separator);
        let length = self.file.metadata().at(&self.path)?.len();
        let written = self.file.write_all(text.as_bytes());
        if written.is_err() {
            // A full disk must leave no fragment behind.
            system::truncate(&self.file, &self.path, length).ok();
        }
        written.at(&self.path)?;
        self.separator = "";
        Ok(())
    }
}

fn check_plain_text(head: &Head) -> Result<(), &'static str> {
    match content_inspector::inspect(&head.0) {
        ContentType::UTF_8 | ContentType::UTF_8_BOM if !infer::is_archive(&head.0) => Ok(()),
        ContentType::UTF_16LE | ContentType::UTF_16BE => Err("it is UTF-16; save it as UTF-8, or choose another name"),
        _ => Err("it exists and is not plain text; choose another name"),
    }
}

fn ends_with(mut file: &File, ending: &str) -> io::Result<bool> {
    let Some(start) = file.metadata()?.len().checked_sub(ending.len() as u64) else { return Ok(false) };
    let mut tail = vec![0; ending.len()];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut tail)?;
    Ok(tail == ending.as_bytes())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_file_is_known_through_links_and_before_it_exists() {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name: &str| scratch.path().join(name);
        fs::write(path("input"), "text").unwrap();
        fs::hard_link(path("input"), path("hard")).unwrap();
        symlink(scratch.path(), path("folder")).unwrap();

        let mut claims = Claims::new();
        claims.input(&path("input")).unwrap();
        claims.input(&path("hard")).unwrap();
        claims.output(&path("new/output")).unwrap();
        for taken in ["hard", "folder/input", "folder/new/output"] {
            assert!(claims.output(&path(taken)).is_err(), "{taken}");
        }
        assert!(claims.input(&path("./new/output")).is_err());
        for _ in 0..2 {
            claims.output(Path::new("/dev/null")).unwrap();
        }
    }

    #[test]
    fn a_replaced_file_keeps_its_links_and_permissions() {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name: &str| scratch.path().join(name);
        fs::write(path("table.csv"), "old").unwrap();
        fs::set_permissions(path("table.csv"), fs::Permissions::from_mode(0o600)).unwrap();
        symlink("table.csv", path("link.csv")).unwrap();

        Format::named("csv").write(&path("link.csv"), b"new").unwrap();
        assert!(Format::named("html").write(&path("table.csv"), b"page").is_err());
        assert_eq!(fs::read(path("table.csv")).unwrap(), b"new");
        assert_eq!(fs::metadata(path("table.csv")).unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn added_text_is_set_apart_from_the_old() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("file");
        for (old, new) in [("", "b\n\n"), ("a", "a\n\nb\n\n"), ("a\n\n", "a\n\nb\n\n"), ("a\r\n", "a\r\n\n\nb\n\n")] {
            fs::write(&path, old).unwrap();
            Appender::open(&path, "\n\n", |_| Ok(())).unwrap().append("b\n\n").unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), new);
        }
    }
}
