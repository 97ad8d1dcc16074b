//! Importing recorded games and other trainers' data as shards, for supervised pre-training.

mod chunks;
mod folder;
mod notices;
mod source;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam::channel::{self, Sender};
use folder::{Folder, Progress};
use lojfer_rules::{Color, PgnError, PgnGame, PgnPlace, Rules};
use lojfer_store::{StoreError, text};
use notices::Notices;
use serde::{Deserialize, Serialize};
use source::{Item, Source};

use crate::formats::{Scale, pgn};
use crate::{Format, GameRecord, ShardWriter, Unit};

/// A shard ends after this many plies, which bounds the memory and what a kill loses.
const SHARD_PLIES: usize = 500_000;
/// Games go to the writing thread in batches of this many plies.
const BATCH_PLIES: usize = 10_000;
/// The batches that may wait for the writing thread.
const QUEUED_BATCHES: usize = 8;
/// On resuming, the stop flag is looked at after this many lines.
const LINES_PER_SKIP: usize = 100_000;

/// Which games to take, and how to read them. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The rules of the games. Those whose `Variant` tag names others are skipped.
    pub rules: Rules,
    /// Both players must be rated at least this.
    pub min_rating: Option<u32>,
    /// Both players must be rated at most this.
    pub max_rating: Option<u32>,
    /// The winners to take, with `None` for a draw. Empty means any game.
    pub winners: Vec<Option<Color>>,
    /// Only this person's games are taken, and only this person's moves have any weight.
    pub player: Option<String>,
    /// The files' format. `None` detects each one's from its first bytes and its name.
    pub format: Option<Format>,
    /// A score's expected result is the sigmoid of its centipawns over this. `None` is [`crate::SIGMOID_SCALE`].
    pub scale: Option<f32>,
    /// The unit of a text's scores. `None` is the one that its header names, or else whole centipawns.
    pub unit: Option<Unit>,
}

impl Filter {
    /// Whether the moves of a side with this name are to be learned. A name may be given without what follows its comma.
    fn learns_from(&self, name: Option<&str>) -> bool {
        let Some(wanted) = &self.player else { return true };
        let letters = |name: &str| name.trim().to_lowercase().chars().collect::<Vec<_>>();
        let wanted = letters(wanted);
        let is_wanted = |name: &str| {
            let name = letters(name);
            // An accent in a file that is not UTF-8 has become the replacement character.
            let is_same = |(own, wanted): (&char, &char)| {
                own == wanted || (*own == char::REPLACEMENT_CHARACTER && !wanted.is_ascii())
            };
            name.len() == wanted.len() && name.iter().zip(&wanted).all(is_same)
        };
        name.is_some_and(|name| is_wanted(name) || name.split(',').next().is_some_and(is_wanted))
    }

    /// `result` is the winner, if the game has a result. A filter by rating or name refuses a game that has none.
    fn accepts(&self, names: [Option<&str>; 2], ratings: [Option<u32>; 2], result: Option<Option<Color>>) -> bool {
        let is_in_range = |rating: Option<u32>| {
            self.min_rating.is_none_or(|least| rating.is_some_and(|rating| rating >= least))
                && self.max_rating.is_none_or(|most| rating.is_some_and(|rating| rating <= most))
        };
        ratings.into_iter().all(is_in_range)
            && names.into_iter().any(|name| self.learns_from(name))
            && (self.winners.is_empty() || result.is_some_and(|winner| self.winners.contains(&winner)))
    }
}

/// What an import has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// Streams files into shards under `out`, until they end or `stop` is set. Each game that is skipped or cut is
/// named in a message to `notice`. Taking no game at all is an error, which gives one cause.
///
/// `out` must be new or empty, or hold an import of the same games and filter, which is then resumed. The totals
/// include its games, and `progress` is first shown those alone.
pub fn import(
    files: &[PathBuf],
    out: &Path,
    filter: &Filter,
    stop: &AtomicBool,
    notice: &mut dyn FnMut(String),
    progress: &dyn Fn(Totals),
) -> Result<Totals, StoreError> {
    for path in files {
        check_readable(path).map_err(|error| StoreError::refused(path, error))?;
    }
    let (mut folder, done) = Folder::open(out, files.len(), filter)?;
    progress(done.totals);
    let (sender, batches) = channel::bounded(QUEUED_BATCHES);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| write_shards(batches.into_iter(), &mut folder));
        let notices = Notices::new(notice, done.totals.games > 0);
        let mut reader =
            Reader { filter, stop, notices, show_progress: progress, sender, progress: done, records: Vec::new() };
        let read = reader.read_all(files, out).map(|()| reader.progress.totals);
        drop(reader);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        read
    })
}

fn check_readable(path: &Path) -> io::Result<()> {
    // A pipe can be opened only once.
    let is_pipe = path.exists() && !path.is_file() && !path.is_dir();
    if path.is_dir() {
        chunks::paths_in(path)?;
    } else if !is_pipe {
        text::open(path)?;
    }
    Ok(())
}

/// Some games, and how far the import is once they are stored.
struct GameBatch {
    records: Vec<GameRecord>,
    progress: Progress,
}

struct Reader<'a> {
    filter: &'a Filter,
    stop: &'a AtomicBool,
    notices: Notices<'a>,
    show_progress: &'a dyn Fn(Totals),
    sender: Sender<GameBatch>,
    progress: Progress,
    /// The games that have not been sent yet.
    records: Vec<GameRecord>,
}

impl Reader<'_> {
    /// Skips what an interrupted import has stored, checking that it is the same text, and reads the rest.
    fn read_all(&mut self, files: &[PathBuf], out: &Path) -> Result<(), StoreError> {
        let done = self.progress;
        let mut skipped = Progress::default();
        for (index, path) in files.iter().enumerate() {
            let unreadable = |error| StoreError::refused(path, error);
            let mut games = Source::open(path, self.filter).map_err(unreadable)?;
            let is_done = index < done.whole_files;
            let end_of_file = PgnPlace { line: usize::MAX, ..PgnPlace::default() };
            let place = if is_done { end_of_file } else { self.progress.place };
            let is_same_text = self.skip(&mut games, place).map_err(unreadable)?;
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
            if !is_same_text {
                return Err(folder::holds_another_import(out));
            }
            let outcome = self.read(games, path);
            let is_sent = self.send();
            outcome?;
            if !is_sent || self.is_stopped() {
                return Ok(());
            }
        }
        if self.progress.totals.games > 0 || self.is_stopped() {
            return Ok(());
        }
        match self.progress.totals.filtered {
            0 => self.notices.first_barren_file().map_or(Ok(()), Err),
            filtered => {
                let problem = format!(
                    "no game was taken: the filter left out all {filtered}; widen it. Only PGN has ratings and names"
                );
                Err(StoreError::refused(&files[0], problem))
            }
        }
    }

    /// [`Source::skip_to`] in steps, because a whole database takes minutes and Ctrl-C must be answered.
    fn skip(&self, games: &mut Source, place: PgnPlace) -> io::Result<bool> {
        for line in (0..place.line).step_by(LINES_PER_SKIP) {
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
        (self.show_progress)(self.progress.totals);
        self.sender.send(GameBatch { records: std::mem::take(&mut self.records), progress: self.progress }).is_ok()
    }

    fn read(&mut self, mut games: Source, path: &Path) -> Result<(), StoreError> {
        let mut plies = 0;
        self.notices.begin_file(games.place().line > 0);
        loop {
            let read = games.next();
            // Ctrl-C also ends a program that feeds a pipe, so this game may be cut short.
            if self.is_stopped() {
                return Ok(());
            }
            match read {
                None => {
                    self.progress.finish_file(games.place());
                    self.notices.end_file(path);
                    return Ok(());
                }
                Some(Ok(Item::Pgn(game))) => plies += self.add_pgn(&game, path),
                Some(Ok(Item::Records(records))) => {
                    for record in records {
                        if self.filter.accepts([None; 2], [None; 2], record.has_result().then_some(record.winner)) {
                            plies += self.add(record);
                        } else {
                            self.filter_out();
                        }
                    }
                }
                Some(Err(PgnError::Game { line, problem })) => self.skip_game(path, line, &problem),
                Some(Err(error)) => {
                    return Err(match self.progress.totals.games {
                        0 => StoreError::refused(path, error),
                        kept => StoreError::refused(path, format!("{error}; the {kept} games before are kept")),
                    });
                }
            }
            self.progress.place = games.place();
            if plies >= BATCH_PLIES {
                plies = 0;
                if !self.send() {
                    return Ok(());
                }
            }
        }
    }

    fn skip_game(&mut self, path: &Path, line: usize, problem: &str) {
        self.progress.totals.skipped += 1;
        self.notices.skipped(path, line, problem);
    }

    fn filter_out(&mut self) {
        self.progress.totals.filtered += 1;
        self.notices.has_read_a_game();
    }

    /// As [`add`](Self::add), unless the game is filtered out or skipped.
    fn add_pgn(&mut self, game: &PgnGame, path: &Path) -> usize {
        if let Err(problem) = game.check_rules(self.filter.rules) {
            self.skip_game(path, game.line, &format!("{problem}; `--rules {}` takes it", game.game.rules()));
            return 0;
        }
        let ratings = ["WhiteElo", "BlackElo"].map(|tag| game.tag(tag)?.trim().parse().ok());
        let names = ["White", "Black"].map(|tag| game.tag(tag));
        if !game.game.moves().is_empty() && !self.filter.accepts(names, ratings, game.result()) {
            self.filter_out();
            return 0;
        }
        match pgn::read(game, Scale::new(self.filter.scale)) {
            Ok(mut record) => {
                let is_learned = names.map(|name| self.filter.learns_from(name));
                for position in 0..record.positions() {
                    if !is_learned[record.turn(position) as usize] {
                        record.set_weight(position, 0.0);
                    }
                }
                let plies = self.add(record);
                if game.has_null_move {
                    let place = format!("{}:{}", path.display(), game.line);
                    let kept = game.game.moves().len();
                    self.notices.say(format!("{place}: it has a null move, so only the {kept} plies before are kept"));
                }
                plies
            }
            Err(problem) => {
                self.skip_game(path, game.line, &problem);
                0
            }
        }
    }

    /// Returns about how much work the game is to store, in plies.
    fn add(&mut self, mut record: GameRecord) -> usize {
        self.notices.has_taken_a_game();
        let totals = &mut self.progress.totals;
        let plies = record.positions();
        record.number = totals.games;
        totals.games += 1;
        totals.plies += plies as u64;
        if !record.has_result() && record.total_weight() == 0.0 {
            totals.unfinished += 1;
        }
        self.records.push(record);
        1 + plies
    }
}

fn write_shards(batches: impl Iterator<Item = GameBatch>, folder: &mut Folder) -> Result<(), StoreError> {
    let mut shard: Option<ShardWriter> = None;
    let mut plies = 0;
    let mut unsaved = None;
    for GameBatch { records, progress } in batches {
        for record in &records {
            plies += record.positions();
            shard.get_or_insert_default().push(record);
        }
        unsaved = Some(progress);
        if let Some(full) = shard.take_if(|shard| plies >= SHARD_PLIES || shard.is_full()) {
            folder.save(Some(full), progress)?;
            plies = 0;
            unsaved = None;
        }
    }
    unsaved.map_or(Ok(()), |progress| folder.save(shard, progress))
}
