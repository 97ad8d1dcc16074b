//! A contest's finished pairs, a JSON line each, from which it resumes.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::play::Finished;
use crate::{ArenaError, files};

const FORMAT: &str = "lojfer-journal";
const VERSION: u32 = 1;

/// The first game has the pairing's first player as White.
pub(crate) type Pair = [Finished; 2];

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    /// Marks this contest's games in a PGN file.
    id: String,
    contest: String,
}

pub(crate) struct Journal {
    file: Option<(File, PathBuf)>,
    pub id: String,
}

/// The pairs in the lines that are whole, by their numbers.
pub(crate) fn pairs<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<usize, Pair> {
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub(crate) fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("numbers and strings always serialise") + "\n"
}

impl Journal {
    /// Opens or creates the journal of the contest that `identity` describes, and returns the pairs that it holds.
    pub fn open(path: Option<&Path>, identity: &str) -> Result<(Self, BTreeMap<usize, Pair>), ArenaError> {
        let id = format!("{:x}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros());
        let Some(path) = path else { return Ok((Self { file: None, id }, BTreeMap::new())) };
        let refuse = |problem: &dyn std::fmt::Display| ArenaError::in_file(path, problem);
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(|error| refuse(&error))?;
        let mut file =
            File::options().create(true).read(true).append(true).open(path).map_err(|error| refuse(&error))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(refuse(&"another process is playing this very contest; give one of them its own `--journal`"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| refuse(&error))?;
        let text = String::from_utf8_lossy(&bytes);
        let mut journal = Self { file: Some((file, path.to_owned())), id };
        let Some(first) = text.lines().next() else {
            let header = Header {
                format: FORMAT.to_owned(),
                version: VERSION,
                id: journal.id.clone(),
                contest: identity.to_owned(),
            };
            journal.write(&line(&header))?;
            return Ok((journal, BTreeMap::new()));
        };

        match serde_json::from_str::<Header>(first).ok().filter(|header| header.format == FORMAT) {
            None => return Err(refuse(&"it is not a journal; choose another `--journal`")),
            Some(Header { version, .. }) if version > VERSION => {
                return Err(refuse(&format!(
                    "it is version {version} of the journal, and this program reads {VERSION}: upgrade Lojfer"
                )));
            }
            Some(header) if header.contest != identity => {
                return Err(refuse(
                    &"it is the journal of other players, openings or rules; choose another `--journal`",
                ));
            }
            Some(header) => journal.id = header.id,
        }
        // A line cut short by a kill is passed over, and its pair played again.
        if !text.ends_with('\n') {
            journal.write("\n")?;
        }
        Ok((journal, pairs(text.lines().skip(1))))
    }

    pub fn append(&mut self, number: usize, pair: &Pair) -> Result<(), ArenaError> {
        if self.file.is_none() { Ok(()) } else { self.write(&line(&(number, pair))) }
    }

    fn write(&mut self, text: &str) -> Result<(), ArenaError> {
        let Some((file, path)) = &mut self.file else { return Ok(()) };
        files::append(file, path, text)
    }
}
