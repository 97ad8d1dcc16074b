//! What an outside engine is made of: its program, the files that it is given, and what it says of itself.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf, is_separator};
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use is_executable::is_executable;
use lojfer_models::Source;
use lojfer_store::Identity;
use lojfer_store::identity::file_digest;

use super::engine::{Engine, is_same_option};
use crate::ArenaError;
use crate::player::EngineCommand;

/// Endgame tables are too large to read, and their names say what they hold.
const TABLE_EXTENSIONS: [&str; 4] = ["rtbw", "rtbz", "cp4", "emd"];
/// How the name of an option or a flag ends, in its letters alone, if its value is a log.
const LOG_ENDINGS: [&str; 4] = ["log", "logfile", "logfilename", "logpath"];

/// A file's size and time of change.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

struct Part {
    path: PathBuf,
    stamp: Stamp,
    /// `None` for a file that cannot be read.
    digest: Option<String>,
}

/// An engine as it was when it was first looked at.
#[derive(Default)]
pub(crate) struct Build {
    pub identity: Identity,
    parts: Vec<Part>,
}

impl Build {
    /// Starts the engine once. `outputs` are files that it writes, and that are therefore no part of it.
    pub fn of(command: &EngineCommand, outputs: &[PathBuf], stop: &AtomicBool) -> Result<Self, ArenaError> {
        let given: Vec<_> = given_files(command).into_iter().map(|path| (stamp(&path), path)).collect();
        let engine = Engine::start(command, stop)?;
        let mut build = Self::default();
        build.identity.add("the `id` and `option` lines", engine.introduction.join("\n"));

        let name = &command.words[0];
        let program = on_path(name).or_else(|| program_at(name.as_ref())).unwrap_or_else(|| name.into());
        build.add("the program", &program);
        // A script may have handed over to another program.
        if let Some(running) = engine.process.executable().filter(|running| !is_same_file(running, &program)) {
            build.add("the program behind the script", &running);
        }

        // A file that has changed since the engine started is one that it writes.
        let read_files = given.into_iter().filter(|(before, path)| *before == stamp(path)).map(|(_, path)| path);
        let mut files: BTreeSet<PathBuf> = read_files.collect();
        files.extend(default_files(&engine.introduction, command, &program));
        files.retain(|path| !outputs.iter().any(|output| is_same_file(output, path)));
        for path in files {
            let part = format!("the file {}", path.display());
            if TABLE_EXTENSIONS.iter().any(|table| path.extension() == Some(table.as_ref())) {
                build.identity.add(part, "");
            } else {
                build.add(&part, &path);
            }
        }
        Ok(build)
    }

    fn add(&mut self, name: &str, path: &Path) {
        let part = Part { path: path.to_owned(), stamp: stamp(path), digest: file_digest(path).ok() };
        self.identity.add(name, part.digest.as_deref().unwrap_or_default());
        self.parts.push(part);
    }

    /// Refuses an engine that would no longer start as it did.
    pub fn check(&self, player: &str) -> Result<(), ArenaError> {
        let has_changed = |part: &&Part| part.stamp != stamp(&part.path) && part.digest != file_digest(&part.path).ok();
        let Some(Part { path, .. }) = self.parts.iter().find(has_changed) else { return Ok(()) };
        let mend = format!("play with a copy of it, or if the engine writes it, add `,writes={}`", path.display());
        Err(ArenaError::in_file(path, format!("it has changed during the games of `{player}`; {mend}")))
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// On Windows a program's name may lack its `.exe`.
fn program_at(path: &Path) -> Option<PathBuf> {
    let mut suffixed = path.to_owned();
    suffixed.as_mut_os_string().push(EXE_SUFFIX);
    [path.to_owned(), suffixed].into_iter().find(|path| path.is_file() && is_executable(path))
}

/// The program that a name without a folder stands for. A relative folder stays so, as paths are part of an identity.
pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| !name.contains(is_separator))?;
    std::env::split_paths(&folders).find_map(|folder| program_at(&folder.join(name)))
}

fn names_a_log(name: &str) -> bool {
    let letters = name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    LOG_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The files that the arguments and the options name.
fn given_files(command: &EngineCommand) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (before, word) in command.words.iter().zip(&command.words[1..]) {
        let (flag, value) = word.split_once('=').unwrap_or((before, word));
        if !(flag.starts_with('-') && names_a_log(flag)) {
            files.extend(files_in(value));
            // As in `nice stockfish`.
            files.extend(on_path(word));
        }
    }
    for (_, value) in command.options.iter().filter(|(name, _)| !names_a_log(name)) {
        files.extend(files_in(value));
    }
    files
}

/// The files that a text names: as a whole, or else in a list or a command line.
fn files_in(text: &str) -> Vec<PathBuf> {
    let whole = files_at(text);
    if !whole.is_empty() {
        return whole;
    }
    let names = text.split([' ', ';', ',', '=']).flat_map(std::env::split_paths);
    names.flat_map(|name| files_at(&name.to_string_lossy())).collect()
}

/// A file, the network of a run, or the files of another folder.
fn files_at(name: &str) -> Vec<PathBuf> {
    let path = Path::new(name);
    if path.is_file() {
        return vec![path.to_owned()];
    }
    // The user's own work, these games included, is in the working folder and those around it.
    let holds_the_work =
        path.canonicalize().is_ok_and(|path| std::env::current_dir().is_ok_and(|here| here.starts_with(path)));
    if name.is_empty() || holds_the_work {
        return Vec::new();
    }
    if let Ok(Source::File(network)) = Source::find(name, Path::new(""))
        && network.is_file()
    {
        return vec![network];
    }
    path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

/// The files that options left at their defaults name, in the working folder or beside the program.
fn default_files(introduction: &[String], command: &EngineCommand, program: &Path) -> Vec<PathBuf> {
    let declared =
        introduction.iter().filter_map(|line| line.strip_prefix("option name ")?.split_once(" type string default "));
    let is_set = |name: &str| command.options.iter().any(|(own, _)| is_same_option(own, name));
    let defaults = declared.filter(|(name, _)| !is_set(name) && !names_a_log(name));
    let places = defaults.flat_map(|(_, file)| [PathBuf::from(file), program.with_file_name(file)]);
    places.filter(|path| path.is_file()).collect()
}
