//! A contest's finished pairs, a JSON line each, from which it resumes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use lojfer_rules::text::Lines;
use lojfer_store::output::Appender;
use serde::{Deserialize, Serialize};

use crate::ArenaError;
use crate::play::FinishedGame;

const FORMAT: &str = "lojfer-journal";
const VERSION: u32 = 1;
const NOT_A_JOURNAL: &str = "it is not a journal; choose another `--journal`";

/// The first game has the pairing's first player as White.
pub(crate) type Pair = [FinishedGame; 2];

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    /// Marks this contest's games in a PGN file.
    id: String,
    contest: String,
}

/// An open journal, which no other process can open.
pub struct Journal {
    file: Option<Appender>,
    pub(crate) id: String,
}

/// The pairs in these lines, by their numbers. Damaged lines are skipped.
pub(crate) fn pairs<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<usize, Pair> {
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub(crate) fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("numbers and strings always serialise") + "\n"
}

/// The id in a journal's first line, if that is the header of this contest.
fn read_header(first_line: &str, identity: &str) -> Result<String, String> {
    let header = serde_json::from_str::<Header>(first_line).ok().filter(|header| header.format == FORMAT);
    match header.ok_or(NOT_A_JOURNAL)? {
        Header { version, .. } if version > VERSION => {
            Err(format!("it is version {version} of the journal, and this program reads {VERSION}: upgrade Lojfer"))
        }
        header if header.contest != identity => {
            Err("it is the journal of other players, openings or rules; choose another `--journal`".to_owned())
        }
        header => Ok(header.id),
    }
}

impl Journal {
    /// The folder for the journals that users have not named. The error says why none can be written there.
    pub fn default_folder() -> Result<PathBuf, String> {
        let named = std::env::var_os("XDG_STATE_HOME").filter(|state| !state.is_empty()).map(PathBuf::from);
        let state = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let folder = state.ok_or("there is no home directory")?.join("lojfer");
        let write = || {
            fs::create_dir_all(&folder)?;
            // A full disk still takes an empty file.
            std::io::Write::write_all(&mut tempfile::tempfile_in(&folder)?, b"\n")
        };
        write().map_err(|error| format!("{} cannot be written: {error}", folder.display()))?;
        Ok(folder)
    }

    /// The journal in that folder of the contest that `identity` describes.
    pub fn default_path(identity: &str) -> Result<PathBuf, String> {
        Ok(Self::default_folder()?.join(format!("contest-{:08x}.jsonl", crc32fast::hash(identity.as_bytes()))))
    }

    /// Whether a file is the journal of the contest that `identity` describes.
    pub(crate) fn belongs_to(path: &Path, identity: &str) -> bool {
        // Reading a pipe would wait for ever.
        let first_line = || Lines::new(File::open(path).ok()?).next()?.ok();
        path.is_file() && first_line().is_some_and(|line| read_header(&line, identity).is_ok())
    }

    /// Opens or creates the journal of the contest that `identity` describes, and returns the pairs that it holds.
    pub(crate) fn open(path: Option<&Path>, identity: &str) -> Result<(Self, BTreeMap<usize, Pair>), ArenaError> {
        let id = format!("{:x}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros());
        let Some(path) = path else { return Ok((Self { file: None, id }, BTreeMap::new())) };
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(|error| ArenaError::writing(path, error))?;
        // The header is checked below, since it may be longer than a file's head.
        let mut file = Appender::open(path, 0, |_| Ok(()))?;
        if !file.lock() {
            let problem = "another process is playing this very contest; give one of them its own `--journal`";
            return Err(ArenaError::in_file(path, problem));
        }
        let unreadable = |error| ArenaError::in_file(path, error);
        let old = if path.is_file() { Some(File::open(path).map_err(unreadable)?) } else { None };
        let mut lines = old.into_iter().flat_map(Lines::new);
        let Some(first) = lines.next().transpose().map_err(unreadable)? else {
            let header = Header { format: FORMAT.to_owned(), version: VERSION, id, contest: identity.to_owned() };
            file.append(&line(&header))?;
            return Ok((Self { file: Some(file), id: header.id }, BTreeMap::new()));
        };
        let id = read_header(&first, identity).map_err(|problem| ArenaError::in_file(path, problem))?;
        // A line cut short by a kill is passed over, and its pair played again.
        let lines: Vec<String> = lines.collect::<Result<_, _>>().map_err(unreadable)?;
        Ok((Self { file: Some(file), id }, pairs(lines.iter().map(String::as_str))))
    }

    /// Opens the journal of a contest that is played in parts elsewhere, and returns the numbers of its pairs.
    pub fn open_for_parts(path: &Path, identity: &str) -> Result<(Self, Vec<usize>), ArenaError> {
        let (journal, pairs) = Self::open(Some(path), identity)?;
        Ok((journal, pairs.into_keys().collect()))
    }

    /// Records what [`Contest::play_part`](crate::Contest::play_part) gave.
    pub fn append_part(&mut self, part: &str) -> Result<(), ArenaError> {
        for (number, pair) in pairs(part.lines()) {
            self.append(number, &pair)?;
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, number: usize, pair: &Pair) -> Result<(), ArenaError> {
        match &mut self.file {
            Some(file) => Ok(file.append(&line(&(number, pair)))?),
            None => Ok(()),
        }
    }
}
