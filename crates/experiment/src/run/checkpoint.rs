//! Saving a generation, and taking a run up again from its newest good one.
//!
//! A generation counts once its state file is written. Its shard and network come before that, and the files that
//! follow (metrics, ratings and `latest.safetensors`) are made again from the state if a kill came between.

use std::fs;
use std::path::Path;

use lojfer_data::{GameRecord, ShardError, ShardWriter, decode_shard};
use lojfer_eval::{FileError, TensorFile};
use lojfer_learn::Trainer;
use lojfer_rules::PgnWriter;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::directory::{ALL_SERIES, Directory, GAMES, NETWORKS, SHARDS, STATES};
use super::rating::Ledger;
use super::replay::Replay;
use crate::error::At;
use crate::{Metrics, Observer, PretrainSettings, RunError};

const FORMAT: &str = "lojfer-checkpoint";
const VERSION: u32 = 1;
/// The one before the newest is there in case the newest is damaged.
const STATES_KEPT: usize = 2;

/// Where a run stands, beside its tensors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    /// The row of the last finished generation.
    pub metrics: Metrics,
    /// Above the number of every game so far.
    pub next_game: u64,
    /// Samples that the trainer still owes for the positions that it has been given.
    pub samples_owed: f64,
    pub ledger: Ledger,
}

/// The games of the generation under way.
#[derive(Default)]
pub(crate) struct Harvest {
    shard: ShardWriter,
    samples: Vec<String>,
}

impl Harvest {
    pub fn push(&mut self, record: &GameRecord, generation: u64, sample_games: usize) {
        self.shard.push(record);
        if self.samples.len() < sample_games {
            self.samples.push(pgn(record, generation));
        }
    }
}

fn pgn(record: &GameRecord, generation: u64) -> String {
    let (game, player) = (record.game(), format!("Lojfer generation {generation}"));
    let opening = std::iter::repeat_n("random".to_owned(), record.opening_plies());
    let scores =
        (0..record.positions()).map(|index| format!("{:+.2}", f64::from(record.value(index).centipawns()) / 100.0));
    let writer = PgnWriter::new(&game).tag("Event", "Self-play").tag("Round", record.number);
    let writer =
        writer.tag("White", &player).tag("Black", &player).tag("EndReason", record.end).comments(opening.chain(scores));
    if record.result(game.start().turn()).is_some() { writer.winner(record.winner) } else { writer }.to_string()
}

/// Writes the generation that `bookmark` describes. Generation 0, the untrained network, has no games.
pub(crate) fn save(
    directory: &Directory,
    trainer: &Trainer,
    bookmark: &Bookmark,
    games: Harvest,
) -> Result<(), RunError> {
    let (root, generation) = (&directory.root, bookmark.metrics.generation);
    // Both fail on weights that are not finite, before anything is published.
    let (network, tensors) = (trainer.export()?.to_bytes(), trainer.state()?);
    if generation > 0 {
        directory.publish(&SHARDS.path(root, generation), &games.shard.finish())?;
    }
    if !games.samples.is_empty() {
        directory.publish(&GAMES.path(root, generation), games.samples.concat().as_bytes())?;
    }
    directory.publish(&NETWORKS.path(root, generation), &network)?;
    let state = TensorFile { description: json!(bookmark), tensors };
    directory.publish(&STATES.path(root, generation), &state.to_bytes(FORMAT, VERSION))?;
    publish_results(directory, &network, bookmark)?;
    for &old in STATES.generations(root)?.iter().rev().skip(STATES_KEPT) {
        fs::remove_file(STATES.path(root, old)).at(&STATES.path(root, old))?;
    }
    Ok(())
}

/// The lines of `metrics.jsonl` that are whole, each with its row.
fn metrics_lines(directory: &Directory) -> Result<Vec<(String, Metrics)>, RunError> {
    let path = directory.metrics();
    let bytes = if path.exists() { fs::read(&path).at(&path)? } else { Vec::new() };
    let row = |line: &str| Some((line.to_owned(), serde_json::from_str(line).ok()?));
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(row).collect())
}

fn publish_results(directory: &Directory, network: &[u8], bookmark: &Bookmark) -> Result<(), RunError> {
    let newest = &bookmark.metrics;
    if let Some(ratings) = bookmark.ledger.report() {
        directory.publish(&directory.root.join("ratings.json"), format!("{ratings}\n").as_bytes())?;
    }
    let earlier = metrics_lines(directory)?.into_iter().filter(|(_, row)| row.generation < newest.generation);
    let lines = earlier.map(|(line, _)| line).chain((newest.generation > 0).then(|| json!(newest).to_string()));
    directory.publish(&directory.metrics(), lines.map(|line| line + "\n").collect::<String>().as_bytes())?;
    directory.publish(&directory.latest(), network)
}

fn set_aside(directory: &Directory, path: &Path, why: &str, observer: &mut dyn Observer) -> Result<(), RunError> {
    let moved = directory.set_aside(path)?;
    observer.notice(&format!("{}: {why}; moved to {}", path.display(), moved.display()));
    Ok(())
}

/// Loads the newest good state into `trainer`. `None` means that the run has yet to start.
pub(crate) fn restore(
    directory: &Directory,
    trainer: &mut Trainer,
    observer: &mut dyn Observer,
) -> Result<Option<Bookmark>, RunError> {
    let root = &directory.root;
    let mut damaged = Vec::new();
    for generation in STATES.generations(root)?.into_iter().rev() {
        let path = STATES.path(root, generation);
        let state = match TensorFile::from_bytes(&fs::read(&path).at(&path)?, FORMAT, VERSION) {
            Ok(state) => state,
            Err(error @ FileError::Newer { .. }) => return Err(RunError::refused(&path, error)),
            Err(error) => {
                damaged.push((path, error.to_string()));
                continue;
            }
        };
        let bookmark =
            Bookmark::deserialize::<Value>(state.description).map_err(|error| RunError::refused(&path, error))?;
        trainer.restore(&state.tensors, bookmark.metrics.steps).map_err(|error| {
            RunError::refused(
                &path,
                format!("it was saved under another [network] or optimiser ({error}); restore that, or choose another `--out`"),
            )
        })?;
        for (path, why) in damaged {
            set_aside(directory, &path, &why, observer)?;
        }
        for series in ALL_SERIES {
            for later in series.generations(root)?.into_iter().filter(|&later| later > generation) {
                set_aside(directory, &series.path(root, later), "its generation was not saved whole", observer)?;
            }
        }
        publish_results(directory, &trainer.export()?.to_bytes(), &bookmark)?;
        return Ok(Some(bookmark));
    }
    match damaged.pop() {
        Some((path, why)) => {
            Err(RunError::refused(&path, format!("{why}, and the run has no other state to go on from")))
        }
        None if SHARDS.generations(root)?.is_empty() => Ok(None),
        None => Err(RunError::refused(root, "it has games but no saved state to go on from; choose another `--out`")),
    }
}

/// Fills the windows from the shards that they reach back to. A damaged shard is set aside.
pub(crate) fn refill(
    directory: &Directory,
    replay: &mut Replay,
    positions: u64,
    observer: &mut dyn Observer,
) -> Result<(), RunError> {
    /// Validation games take their share of the positions, so the training window reaches further back.
    const MARGIN: f64 = 1.05;
    let outside = positions.saturating_sub((replay.size(positions) as f64 * MARGIN) as u64);
    let rows = metrics_lines(directory)?;
    let too_old = rows.iter().filter(|(_, row)| row.positions <= outside).map(|(_, row)| row.generation).max();
    let mut found = 0;
    for generation in SHARDS.generations(&directory.root)?.into_iter().filter(|&generation| Some(generation) > too_old)
    {
        let path = SHARDS.path(&directory.root, generation);
        match decode_shard(&fs::read(&path).at(&path)?) {
            Ok(games) => {
                found += games.len();
                games.into_iter().for_each(|game| replay.push(game, replay.size(positions)));
            }
            Err(error @ ShardError::Newer(_)) => return Err(RunError::refused(&path, error)),
            Err(error) => set_aside(directory, &path, &error.to_string(), observer)?,
        }
    }
    if found == 0 && positions > 0 {
        return Err(RunError::refused(
            &directory.root,
            "none of its recent games can be read, so there is no data to go on from",
        ));
    }
    Ok(())
}

/// Fills the windows with another run's newest games. That run is only read, so a damaged shard is named and left.
pub(crate) fn inherit(
    source: &PretrainSettings,
    replay: &mut Replay,
    observer: &mut dyn Observer,
) -> Result<(), RunError> {
    let root = Path::new(&source.from);
    let (mut shards, mut positions) = (Vec::new(), 0);
    for generation in SHARDS.generations(root).unwrap_or_default().into_iter().rev() {
        let path = SHARDS.path(root, generation);
        match decode_shard(&fs::read(&path).at(&path)?) {
            Ok(games) => shards.push(games),
            Err(error) => {
                observer.notice(&format!("{}: {error}; skipped", path.display()));
                continue;
            }
        }
        positions += shards.last().into_iter().flatten().map(|game| game.positions() as u64).sum::<u64>();
        if positions >= source.positions {
            break;
        }
    }
    shards.into_iter().rev().flatten().for_each(|game| replay.push(game, source.positions));
    match replay.training.positions() {
        0 => Err(RunError::refused(root, "it has no games to learn from; `pretrain.from` must name a run directory")),
        _ => Ok(()),
    }
}
