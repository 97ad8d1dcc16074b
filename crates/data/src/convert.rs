//! Writing games in other trainers' formats. One shard is in memory at a time.

mod output;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use lojfer_store::directory::{IMPORT, RUN};
use lojfer_store::layout::SHARDS;
use lojfer_store::{At, StoreError};
use output::Output;
use serde::Serialize;

use crate::formats::{bullet, lc0, text, viri};
use crate::{Format, GameRecord, game_to_pgn, read_shard};

/// The positions to leave out, as NNUE trainers do. The default keeps all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Those in check.
    pub skips_checks: bool,
    /// Those whose move captures or promotes.
    pub skips_captures: bool,
    /// Those before this ply of their game, by the move number.
    pub min_ply: u32,
}

impl Filter {
    /// Takes the weight from the positions that it leaves out, and returns how many had any.
    fn apply(self, record: &mut GameRecord) -> u64 {
        if self == Self::default() {
            return 0;
        }
        let game = record.game();
        let searched = game.positions().iter().zip(game.moves()).skip(record.opening_plies());
        let mut count = 0;
        for (index, (position, &mv)) in searched.enumerate() {
            let ply = 2 * u64::from(position.fullmove_number().saturating_sub(1)) + position.turn() as u64;
            let is_left_out = (self.skips_checks && position.is_check())
                || (self.skips_captures && !position.is_quiet(mv))
                || ply < self.min_ply.into();
            if is_left_out && record.weight(index) > 0.0 {
                record.set_weight(index, 0.0);
                count += 1;
            }
        }
        count
    }
}

/// What a conversion has written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// Games written.
    pub games: u64,
    /// Their positions.
    pub positions: u64,
    /// Games that the format cannot hold, or that have nothing to learn from.
    pub skipped: u64,
    /// Positions left out because their game has no result.
    pub without_result: u64,
    /// Further positions left out because they have no score.
    pub without_score: u64,
    /// Positions that the filter left out.
    pub filtered: u64,
}

impl Totals {
    /// Counts the positions of a game that lack a label, and returns whether any with weight has both.
    fn count_missing_labels(&mut self, record: &GameRecord) -> bool {
        let positions = 0..record.positions();
        if !record.has_result() {
            self.without_result += positions.len() as u64;
            return false;
        }
        let has_score = |&index: &usize| record.search_value(index).is_some();
        self.without_score += (positions.len() - positions.clone().filter(has_score).count()) as u64;
        positions.filter(has_score).any(|index| record.weight(index) > 0.0)
    }

    /// Why no game was written.
    fn cause_of_nothing(&self, format: Format) -> String {
        match (self.without_result, self.without_score) {
            _ if self.filtered > 0 => "the filter left out all positions that have a result and a score".to_owned(),
            (0, 0) => "there is no game to learn from".to_owned(),
            (results, scores) => format!(
                "{format} needs a result and a score, and {results} positions have no result and {scores} no score; \
                 `--format pgn` needs neither"
            ),
        }
    }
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
        Format::Bullet => bullet::write(record, bytes),
        Format::Viriformat => viri::write(record, bytes),
        Format::Text => Ok(text::write(record, bytes)),
        Format::Lc0 => lc0::write(record, bytes),
    }
}

/// Writes the games of `shards` to `out`, which must be new: a file, or for lc0 a folder or a tar of chunks.
///
/// Only PGN holds positions without a score or a result; the other formats leave them out. `skipped` is called with
/// the reason for each game that the format cannot hold. Having nothing to write is an error. If `stop` is set,
/// nothing is written and the result is `None`.
pub fn convert(
    shards: &[PathBuf],
    format: Format,
    filter: Filter,
    out: &Path,
    stop: &AtomicBool,
    skipped: &mut dyn FnMut(String),
    progress: &dyn Fn(Totals),
) -> Result<Option<Totals>, StoreError> {
    if filter != Filter::default() && matches!(format, Format::Pgn | Format::Viriformat) {
        let problem = format!(
            "{format} holds whole games, and its reader filters them; bullet, text and lc0 leave positions out"
        );
        return Err(StoreError::refused(out, problem));
    }
    let mut output = Output::create(out, format)?;
    let mut totals = Totals::default();
    let mut bytes = Vec::new();
    let mut last_problem = None;
    for shard in shards {
        let records = read_shard(shard).map_err(|error| StoreError::refused(shard, error))?;
        if let Some(other) = records.iter().find(|record| !record.rules().is_chess() && format != Format::Pgn) {
            let problem =
                format!("its games are of `{}`, and {format} holds only chess; use `--format pgn`", other.rules());
            return Err(StoreError::refused(shard, problem));
        }
        for mut record in records {
            if stop.load(Ordering::Relaxed) {
                return Ok(None);
            }
            totals.filtered += filter.apply(&mut record);
            if format != Format::Pgn && !totals.count_missing_labels(&record) {
                totals.skipped += 1;
                continue;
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
                    last_problem = Some(problem);
                }
            }
        }
        progress(totals);
    }
    if totals.games == 0 {
        let cause = last_problem.unwrap_or_else(|| totals.cause_of_nothing(format));
        return Err(StoreError::refused(out, format!("nothing was written: {cause}")));
    }
    output.finish().at(out)?;
    Ok(Some(totals))
}
