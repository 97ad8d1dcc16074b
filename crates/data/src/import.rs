//! Recorded games, and other trainers' data, as shards for a supervised start.

mod folder;
mod source;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam::channel::{self, Sender};
use folder::{Folder, Progress};
use lojfer_rules::{Color, PgnError, PgnGame, PgnPlace, text};
use lojfer_store::StoreError;
use serde::{Deserialize, Serialize};
use source::{Piece, Source};

use crate::formats::pgn;
use crate::{End, Format, GameRecord, ShardWriter};

/// A shard ends after this many plies, which bounds the memory and what a kill loses.
const SHARD_PLIES: usize = 500_000;
/// Games go to the writing thread in parcels of this many plies.
const PARCEL_PLIES: usize = 10_000;
/// On resuming, the stop flag is looked at after this many lines.
const SKIPPED_LINES: usize = 100_000;

/// Which games to take. The default takes all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Both players must be rated at least this.
    pub min_rating: Option<u32>,
    /// Both players must be rated at most this.
    pub max_rating: Option<u32>,
    /// The winners to take, with `None` for a draw. Empty means any game.
    pub winners: Vec<Option<Color>>,
    /// The files' format. `None` tells each one's by its first bytes and its name.
    pub format: Option<Format>,
}

impl Filter {
    /// Only PGN has ratings.
    fn takes_record(&self, record: &GameRecord) -> bool {
        self.min_rating.or(self.max_rating).is_none()
            && (self.winners.is_empty() || self.winners.contains(&record.winner))
    }

    fn takes(&self, game: &PgnGame) -> bool {
        let is_in_range = |tag| {
            let rating = game.tag(tag).and_then(|text| text.trim().parse::<u32>().ok());
            self.min_rating.is_none_or(|least| rating.is_some_and(|rating| rating >= least))
                && self.max_rating.is_none_or(|most| rating.is_some_and(|rating| rating <= most))
        };
        ["WhiteElo", "BlackElo"].into_iter().all(is_in_range)
            && (self.winners.is_empty() || game.result().is_some_and(|winner| self.winners.contains(&winner)))
    }
}

/// What an import has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// Games stored.
    pub games: u64,
    /// Their plies.
    pub plies: u64,
    /// Games that could not be read.
    pub skipped: u64,
    /// Games that the filter left out.
    pub filtered: u64,
    /// Stored games with neither a result nor scores. They have no weight in training.
    pub unfinished: u64,
}

/// Why an import ended early. The games before that point are stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ImportError {
    #[error("{}: {problem}", path.display())]
    Input { path: PathBuf, problem: String },
    #[error("cannot write {}: {error}", path.display())]
    Output { path: PathBuf, error: io::Error },
}

fn refused(path: &Path, problem: impl ToString) -> ImportError {
    ImportError::Input { path: path.to_owned(), problem: problem.to_string() }
}

#[doc(hidden)]
impl From<StoreError> for ImportError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Refused { path, problem } => Self::Input { path, problem },
            StoreError::Io { path, error } => Self::Output { path, error },
        }
    }
}

/// Streams files into shards under `out`, until they end or `stop` is set. Each game that is skipped or cut is
/// named in a message to `notice`.
///
/// `out` must be new or empty, or hold an import of the same games and filter, which is then resumed. The totals include
/// its games, and `progress` is first shown those alone.
pub fn import(
    files: &[PathBuf],
    out: &Path,
    filter: &Filter,
    stop: &AtomicBool,
    notice: &mut dyn FnMut(String),
    progress: &dyn Fn(Totals),
) -> Result<Totals, ImportError> {
    // A pipe can be opened only once.
    for path in files.iter().filter(|path| !path.exists() || path.is_file() || path.is_dir()) {
        let opened = if path.is_dir() { source::chunks_in(path).map(drop) } else { text::open(path).map(drop) };
        opened.map_err(|error| refused(path, error))?;
    }
    let (mut folder, done) = Folder::open(out, files.len(), filter)?;
    progress(done.totals);
    let (sender, parcels) = channel::bounded(8);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| write_shards(parcels.into_iter(), &mut folder));
        let mut reader = Reader { filter, stop, notice, show: progress, sender, progress: done, records: Vec::new() };
        let read = reader.read_all(files, out).map(|()| reader.progress.totals);
        drop(reader);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(read)
    })
}

/// Some games, and how far the import is once they are stored.
struct Parcel {
    records: Vec<GameRecord>,
    progress: Progress,
}

struct Reader<'a> {
    filter: &'a Filter,
    stop: &'a AtomicBool,
    notice: &'a mut dyn FnMut(String),
    show: &'a dyn Fn(Totals),
    sender: Sender<Parcel>,
    progress: Progress,
    /// The games that have not been sent yet.
    records: Vec<GameRecord>,
}

impl Reader<'_> {
    /// Passes over what an earlier sitting has stored, checking that it is the same text, and reads the rest.
    fn read_all(&mut self, files: &[PathBuf], out: &Path) -> Result<(), ImportError> {
        let done = self.progress;
        let mut skipped = Progress::default();
        for (index, path) in files.iter().enumerate() {
            let unreadable = |error| refused(path, error);
            let mut games = Source::open(path, self.filter.format).map_err(unreadable)?;
            let is_done = index < done.whole_files;
            let place =
                if is_done { PgnPlace { line: usize::MAX, ..PgnPlace::default() } } else { self.progress.place };
            let is_there = self.skip(&mut games, place).map_err(unreadable)?;
            if self.is_stopped() {
                break;
            }
            if is_done {
                skipped.finish_file(games.place());
                if skipped.whole_files == done.whole_files && skipped.checksum != done.checksum {
                    return Err(folder::holds_another_import(out));
                }
                continue;
            }
            if !is_there {
                return Err(folder::holds_another_import(out));
            }
            let outcome = self.read(games, path);
            let is_sent = self.send();
            outcome?;
            if !is_sent || self.is_stopped() {
                break;
            }
        }
        Ok(())
    }

    /// [`Source::skip_to`] in steps, because a whole database takes minutes and Ctrl-C must be answered.
    fn skip(&self, games: &mut Source, place: PgnPlace) -> io::Result<bool> {
        for line in (0..place.line).step_by(SKIPPED_LINES) {
            games.skip_to(PgnPlace { line, ..PgnPlace::default() })?;
            if games.place().line < line || self.is_stopped() {
                return Ok(false);
            }
        }
        games.skip_to(place)
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Returns `false` if the writer has failed, which then says why.
    fn send(&mut self) -> bool {
        (self.show)(self.progress.totals);
        self.sender.send(Parcel { records: std::mem::take(&mut self.records), progress: self.progress }).is_ok()
    }

    fn read(&mut self, mut games: Source, path: &Path) -> Result<(), ImportError> {
        let mut plies = 0;
        loop {
            let read = games.next();
            // Ctrl-C also ends a program that feeds a pipe, so this game may be cut short.
            if self.is_stopped() {
                return Ok(());
            }
            match read {
                None => {
                    self.progress.finish_file(games.place());
                    return Ok(());
                }
                Some(Ok(Piece::Pgn(game))) if self.filter.takes(&game) => {
                    plies += self.take(pgn::read(&game));
                    if game.has_null_move {
                        let place = format!("{}:{}", path.display(), game.line);
                        let kept = game.game.moves().len();
                        (self.notice)(format!("{place}: it has a null move, so only the {kept} plies before are kept"));
                    }
                }
                Some(Ok(Piece::Pgn(_))) => self.progress.totals.filtered += 1,
                Some(Ok(Piece::Records(records))) => {
                    for record in records {
                        if self.filter.takes_record(&record) {
                            plies += self.take(record);
                        } else {
                            self.progress.totals.filtered += 1;
                        }
                    }
                }
                Some(Err(PgnError::Game { line, problem })) => {
                    self.progress.totals.skipped += 1;
                    (self.notice)(format!("{}:{line}: skipped: {problem}", path.display()));
                }
                Some(Err(error)) => {
                    let kept = self.progress.totals.games;
                    return Err(refused(path, format!("{error}; the {kept} games before are kept")));
                }
            }
            self.progress.place = games.place();
            if plies >= PARCEL_PLIES {
                plies = 0;
                if !self.send() {
                    return Ok(());
                }
            }
        }
    }

    /// Returns about how much work the game is to store, in plies.
    fn take(&mut self, mut record: GameRecord) -> usize {
        let totals = &mut self.progress.totals;
        let plies = record.positions();
        record.number = totals.games;
        totals.games += 1;
        totals.plies += plies as u64;
        totals.unfinished += u64::from(record.end == End::PlyLimit && record.total_weight() == 0.0);
        self.records.push(record);
        1 + plies
    }
}

fn write_shards(parcels: impl Iterator<Item = Parcel>, folder: &mut Folder) -> Result<(), ImportError> {
    let mut shard: Option<ShardWriter> = None;
    let mut plies = 0;
    let mut unsaved = None;
    for parcel in parcels {
        for record in &parcel.records {
            plies += record.positions();
            shard.get_or_insert_default().push(record);
        }
        unsaved = Some(parcel.progress);
        if let Some(full) = shard.take_if(|shard| plies >= SHARD_PLIES || shard.is_full()) {
            folder.save(Some(&full.finish()), parcel.progress)?;
            plies = 0;
            unsaved = None;
        }
    }
    unsaved.map_or(Ok(()), |progress| folder.save(shard.map(ShardWriter::finish).as_deref(), progress))
}
