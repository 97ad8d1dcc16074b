//! Recorded games as shards, for a supervised start. The move played is the policy target, and the result the value.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam::channel::{self, Sender};
use lojfer_eval::Wdl;
use lojfer_rules::{Color, Game, PgnError, PgnGame, PgnReader, text};
use lojfer_store::write_whole;

use crate::{End, GameRecord, ShardWriter};

/// The file that marks an import's folder, and holds its version.
const MARKER: &str = "lojfer-import";
const VERSION: u32 = 1;
/// A shard ends at this many plies, which bounds the memory.
const SHARD_PLIES: usize = 500_000;
/// Games go to the writing thread in parcels of this many plies.
const PARCEL_PLIES: usize = 10_000;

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
}

impl Filter {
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// Stored games without a result. They have no weight in training.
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

/// Streams PGN files into shards under `out`, which must be new or empty, until they end or `stop` is set. Each game
/// that is skipped or cut is named in a message to `notice`.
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
        text::open(path).map_err(|error| refused(path, error))?;
    }
    if fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(refused(out, "it already holds files; choose another `--out`"));
    }
    let (sender, parcels) = channel::bounded(8);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| write_shards(parcels.into_iter().flatten(), out));
        let mut reader = Reader { filter, stop, notice, progress, sender, totals: Totals::default() };
        let read = files.iter().try_for_each(|path| reader.read(path)).map(|()| reader.totals);
        drop(reader);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(read)
    })
}

struct Reader<'a> {
    filter: &'a Filter,
    stop: &'a AtomicBool,
    notice: &'a mut dyn FnMut(String),
    progress: &'a dyn Fn(Totals),
    sender: Sender<Vec<GameRecord>>,
    totals: Totals,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path) -> Result<(), ImportError> {
        let (mut parcel, mut plies, mut outcome) = (Vec::new(), 0, Ok(()));
        let games = PgnReader::new(text::open(path).map_err(|error| refused(path, error))?);
        for read in games.take_while(|_| !self.stop.load(Ordering::Relaxed)) {
            match read {
                Ok(game) if self.filter.takes(&game) => {
                    plies += 1 + game.game.moves().len();
                    parcel.push(self.take(&game, path));
                }
                Ok(_) => self.totals.filtered += 1,
                Err(PgnError::Game { line, problem }) => {
                    self.totals.skipped += 1;
                    (self.notice)(format!("{}:{line}: skipped: {problem}", path.display()));
                }
                Err(error) => {
                    outcome = Err(refused(path, format!("{error}; the {} games before are kept", self.totals.games)));
                }
            }
            if plies >= PARCEL_PLIES {
                plies = 0;
                (self.progress)(self.totals);
                // The writer has failed, and says why.
                if self.sender.send(std::mem::take(&mut parcel)).is_err() {
                    break;
                }
            }
        }
        self.sender.send(parcel).ok();
        outcome
    }

    fn take(&mut self, read: &PgnGame, path: &Path) -> GameRecord {
        let record = record(self.totals.games, read);
        self.totals.games += 1;
        self.totals.plies += record.positions() as u64;
        self.totals.unfinished += u64::from(record.end == End::PlyLimit);
        if read.has_null_move {
            let (file, line, plies) = (path.display(), read.line, record.positions());
            (self.notice)(format!("{file}:{line}: it has a null move, so only the {plies} plies before are kept"));
        }
        record
    }
}

fn record(number: u64, read: &PgnGame) -> GameRecord {
    let (game, mut record) = (&read.game, GameRecord::new(number, &Game::new(*read.game.start())));
    (record.end, record.winner) = match (game.outcome(), read.result()) {
        // A draw that could have been claimed need not have been.
        (Some(outcome), stated)
            if stated == Some(outcome.winner) || outcome.winner.is_some() || !game.position().has_legal_move() =>
        {
            (outcome.termination.into(), outcome.winner)
        }
        (_, Some(Some(winner))) => (End::Resignation, Some(winner)),
        (_, Some(None)) => (End::Agreement, None),
        (_, None) => (End::PlyLimit, None),
    };
    for (ply, &mv) in game.moves().iter().enumerate() {
        let result = record.result(record.turn(ply));
        record.push(mv, result.unwrap_or(Wdl::DRAW), &[]);
        if result.is_none() {
            record.set_weight(ply, 0.0);
        }
    }
    record
}

/// The folder is made with the first shard, so that an import of nothing leaves nothing.
fn write_shards(records: impl Iterator<Item = GameRecord>, out: &Path) -> Result<(), ImportError> {
    let mut records = records.peekable();
    for number in 1.. {
        if records.peek().is_none() {
            break;
        }
        let (mut shard, mut plies) = (ShardWriter::default(), 0);
        while let Some(record) = records.next_if(|_| plies < SHARD_PLIES && !shard.is_full()) {
            plies += record.positions();
            shard.push(&record);
        }
        let path = out.join(format!("shards/{number:06}.shard"));
        let publish = || {
            if number == 1 {
                write_whole(&out.join(MARKER), format!("{VERSION}\n").as_bytes())?;
            }
            write_whole(&path, &shard.finish())
        };
        publish().map_err(|error| ImportError::Output { path: path.clone(), error })?;
    }
    Ok(())
}
