//! Writing games in other trainers' formats. One shard is in memory at a time.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use lojfer_store::directory::{IMPORT, RUN};
use lojfer_store::layout::SHARDS;
use lojfer_store::{At, StoreError};
use serde::Serialize;

use crate::formats::{bullet, lc0, text, viri};
use crate::{Format, GameRecord, game_to_pgn, read_shard};

/// What a conversion has written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// Games written.
    pub games: u64,
    /// Their positions.
    pub positions: u64,
    /// Games that the format cannot hold, or that have nothing to learn from.
    pub skipped: u64,
}

/// The shards of a run, an import or a self-play, oldest first; or the one shard that `source` is.
pub fn shards_of(source: &Path) -> Result<Vec<PathBuf>, StoreError> {
    if source.is_file() {
        return Ok(vec![source.to_owned()]);
    }
    // These refuse a directory of a newer version.
    RUN.is_at(source)?;
    IMPORT.is_at(source)?;
    let mut shards = SHARDS.newest_first(source)?;
    shards.reverse();
    if shards.is_empty() {
        return Err(StoreError::refused(source, "there are no games here; give a run, an import or a shard"));
    }
    Ok(shards)
}

/// Appends a game in `format`, and returns how many positions that was.
fn encode(record: &GameRecord, format: Format, bytes: &mut Vec<u8>) -> Result<u64, String> {
    match format {
        Format::Pgn => {
            bytes.extend(game_to_pgn(record, "?").bytes());
            Ok(record.positions() as u64)
        }
        _ if record.total_weight() == 0.0 => Err("it has no position to learn from".to_owned()),
        Format::Bullet => bullet::write(record, bytes),
        Format::Viriformat => viri::write(record, bytes),
        Format::Text => Ok(text::write(record, bytes)),
        Format::Lc0 => lc0::write(record, bytes),
    }
}

/// An output, which is written in a temporary folder and renamed when complete. Dropping it before then removes it.
struct Output {
    path: PathBuf,
    /// `None` for a pipe or a device, which is written directly.
    partial: Option<tempfile::TempDir>,
    /// `None` for lc0, which has a file for each game.
    file: Option<BufWriter<File>>,
}

impl Output {
    const NAME: &str = "output";

    fn create(path: &Path, format: Format) -> Result<Self, StoreError> {
        let is_pipe = path.exists() && !path.is_file() && !path.is_dir();
        if is_pipe && format != Format::Lc0 {
            let pipe = File::options().write(true).open(path).at(path)?;
            return Ok(Self { path: path.to_owned(), partial: None, file: Some(BufWriter::new(pipe)) });
        }
        let is_empty_folder = fs::read_dir(path).is_ok_and(|mut files| files.next().is_none());
        let is_empty_file = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0);
        let is_empty = if format == Format::Lc0 { is_empty_folder } else { is_empty_file };
        if path.exists() && !is_empty {
            return Err(StoreError::refused(path, "it exists already; remove it, or choose another `--out`"));
        }
        if path.extension().is_some_and(|extension| extension == "gz" || extension == "zst") {
            return Err(StoreError::refused(path, "the output is not packed, and this is a packed file's name"));
        }
        let absolute = std::path::absolute(path).at(path)?;
        let folder = absolute.parent().unwrap_or(&absolute);
        fs::create_dir_all(folder).at(folder)?;
        let partial = tempfile::Builder::new().prefix("lojfer-convert-").tempdir_in(folder).at(path)?;
        let inner = partial.path().join(Self::NAME);
        let file = match format {
            Format::Lc0 => fs::create_dir(&inner).map(|()| None),
            _ => File::create(&inner).map(|file| Some(BufWriter::new(file))),
        };
        Ok(Self { path: path.to_owned(), file: file.at(path)?, partial: Some(partial) })
    }

    fn add(&mut self, number: u64, game: &[u8]) -> std::io::Result<()> {
        if let Some(file) = &mut self.file {
            return file.write_all(game);
        }
        let folder = self.partial.as_ref().expect("chunks go to a folder").path().join(Self::NAME);
        let file = File::create(folder.join(format!("training.{number:09}.gz")))?;
        let mut encoder = GzEncoder::new(file, Compression::fast());
        encoder.write_all(game)?;
        encoder.finish()?;
        Ok(())
    }

    fn finish(self) -> std::io::Result<()> {
        if let Some(mut file) = self.file {
            file.flush()?;
        }
        if let Some(partial) = self.partial {
            fs::rename(partial.path().join(Self::NAME), &self.path)?;
        }
        Ok(())
    }
}

/// Writes the games of `shards` to `out`, which must be new: a file, or for lc0 a folder of chunks.
///
/// `skipped` is called with the reason for each game that is left out. If `stop` is set, nothing is written and the
/// result is `None`.
pub fn convert(
    shards: &[PathBuf],
    format: Format,
    out: &Path,
    stop: &AtomicBool,
    skipped: &mut dyn FnMut(String),
    progress: &dyn Fn(Totals),
) -> Result<Option<Totals>, StoreError> {
    let mut output = Output::create(out, format)?;
    let mut totals = Totals::default();
    let mut bytes = Vec::new();
    for shard in shards {
        for record in read_shard(shard).map_err(|error| StoreError::refused(shard, error))? {
            if stop.load(Ordering::Relaxed) {
                return Ok(None);
            }
            bytes.clear();
            match encode(&record, format, &mut bytes) {
                Ok(positions) => {
                    output.add(totals.games, &bytes).at(out)?;
                    totals.games += 1;
                    totals.positions += positions;
                }
                Err(problem) => {
                    totals.skipped += 1;
                    skipped(format!("{}: game {} is skipped: {problem}", shard.display(), record.number));
                }
            }
        }
        progress(totals);
    }
    output.finish().at(out)?;
    Ok(Some(totals))
}
