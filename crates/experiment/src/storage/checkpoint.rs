//! Saving a generation, and taking a run up again from its newest good one.
//!
//! A generation counts once its state file is written. Its shard, games and network are staged before that and moved
//! into place after it, so no file is seen and then withdrawn. The files that follow (metrics, ratings and
//! `latest.safetensors`) are made again from the state if a kill came between.

use std::path::Path;

use lojfer_data::{GameRecord, ShardWriter, game_to_pgn};
use lojfer_eval::{FileError, NetworkFile, TensorFile, Tensors};
use lojfer_learn::Learner;
use lojfer_rules::Rules;
use lojfer_store::layout::{GAMES, LATEST, NETWORKS, SHARDS, STAGED, STATES};
use lojfer_store::{At, Directory, publish, remove_file, remove_folder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::rating::Ledger;
use crate::{Metrics, Observer, RunError};

const FORMAT: &str = "lojfer-checkpoint";
const VERSION: u32 = 1;
/// The one before the newest is there in case the newest is damaged.
pub(super) const STATES_KEPT: usize = 2;

/// Where a run stands, beside its tensors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunState {
    /// The row of the last finished generation.
    pub metrics: Metrics,
    /// Above the number of every game so far.
    pub next_game: u64,
    /// The credit: samples that are due to be trained on.
    pub samples_owed: f64,
    /// The positions that it has added to the training window. Only their differences matter, so any start will do.
    #[serde(default)]
    pub training_positions: u64,
    pub ledger: Ledger,
    /// In a fork, the positions that its ancestors had searched. They count towards the size of the window.
    pub inherited_positions: u64,
    #[serde(default)]
    pub rules: Rules,
}

impl RunState {
    /// The file of a network that has come this far. A sparse one says so, for its forks.
    pub fn network_bytes(&self, mut network: NetworkFile) -> Vec<u8> {
        if network.architecture() == "sparse" {
            let pretrained = if self.metrics.games == 0 { self.metrics.window_positions } else { 0 };
            let positions = self.inherited_positions + self.metrics.positions + pretrained;
            network.network[NetworkFile::TRAINED_POSITIONS] = positions.into();
        }
        network.set_rules(self.rules);
        network.to_bytes()
    }
}

/// All that a generation leaves on disk. Generation 0, the untrained network, has no games.
pub(crate) struct Checkpoint<'a> {
    pub state: &'a RunState,
    /// The network's file.
    pub network: Vec<u8>,
    /// The learner's state.
    pub tensors: Tensors,
    pub shard: ShardWriter,
    pub sample_games: Vec<GameRecord>,
}

impl Checkpoint<'_> {
    pub fn save(self, root: &Path) -> Result<(), RunError> {
        let Self { state, network, tensors, shard, sample_games } = self;
        let generation = state.metrics.generation;
        let staged = root.join(STAGED);
        let commit = || {
            if generation > 0 {
                publish(&SHARDS.path(&staged, generation), &shard.finish())?;
            }
            if !sample_games.is_empty() {
                let event = format!("Lojfer generation {generation}");
                let games: String = sample_games.iter().map(|record| game_to_pgn(record, &event)).collect();
                publish(&GAMES.path(&staged, generation), games.as_bytes())?;
            }
            publish(&NETWORKS.path(&staged, generation), &network)?;
            let file = TensorFile { description: json!(state), tensors };
            publish(&STATES.path(root, generation), &file.to_bytes(FORMAT, VERSION))
        };
        if let Err(error) = commit() {
            // A state that is in place counts, even if its folder could not be synced, and needs the staged files.
            if !STATES.path(root, generation).exists() {
                remove_folder(&staged).ok();
            }
            return Err(error.into());
        }
        unstage(root, generation)?;
        publish(&root.join(LATEST), &network)?;
        for old in STATES.newest_first(root)?.iter().skip(STATES_KEPT) {
            remove_file(old).at(old)?;
        }
        Ok(())
    }
}

/// Moves a saved generation's files into place, and clears away those of one that was never saved.
fn unstage(root: &Path, generation: u64) -> Result<(), RunError> {
    let staged = root.join(STAGED);
    for series in [SHARDS, GAMES, NETWORKS] {
        let from = series.path(&staged, generation);
        let to = series.path(root, generation);
        if from.exists() {
            lojfer_store::rename(&from, &to).at(&to)?;
        }
    }
    if staged.exists() { Ok(remove_folder(&staged).at(&staged)?) } else { Ok(()) }
}

/// Moves a file that the run cannot use out of its way, and tells the user why.
pub(crate) fn set_aside(run: &Directory, path: &Path, why: &str, observer: &mut dyn Observer) -> Result<(), RunError> {
    let moved = run.set_aside(path)?;
    observer.notice(&format!("{}: {why}; moved to {}", path.display(), moved.display()));
    Ok(())
}

/// Brings the other files into line with the state of `generation`, whose network's file is `network`.
fn repair_files(run: &Directory, generation: u64, network: &[u8], observer: &mut dyn Observer) -> Result<(), RunError> {
    let root = &run.root;
    unstage(root, generation)?;
    for series in [SHARDS, GAMES, NETWORKS] {
        for later in series.generations(root)?.into_iter().filter(|&later| later > generation) {
            set_aside(run, &series.path(root, later), "the state of its generation is lost", observer)?;
        }
    }
    let checkpoint = NETWORKS.path(root, generation);
    let latest = root.join(LATEST);
    for path in [&checkpoint, &latest].into_iter().filter(|path| path.exists()) {
        if let Err(error) = lojfer_models::read_network(path) {
            set_aside(run, path, &error.to_string(), observer)?;
        }
    }
    if !checkpoint.exists() {
        publish(&checkpoint, network)?;
    }
    // Even if it is intact, it may be another generation's.
    Ok(publish(&latest, network)?)
}

/// Loads the newest good state into `trainer`. `None` means that the run has yet to start.
pub(crate) fn restore(
    directory: &Directory,
    trainer: &mut dyn Learner,
    observer: &mut dyn Observer,
) -> Result<Option<RunState>, RunError> {
    let root = &directory.root;
    let mut damaged = Vec::new();
    for generation in STATES.generations(root)?.into_iter().rev() {
        let path = STATES.path(root, generation);
        let read =
            lojfer_models::read_tensor_file(&path).and_then(|bytes| TensorFile::from_bytes(&bytes, FORMAT, VERSION));
        let state = match read {
            Ok(state) => state,
            Err(FileError::Io(error)) => return Err(error).at(&path)?,
            Err(error @ FileError::Newer { .. }) => return Err(RunError::refused(&path, error)),
            Err(error) => {
                damaged.push((path, error.to_string()));
                continue;
            }
        };
        let run_state =
            RunState::deserialize::<Value>(state.description).map_err(|error| RunError::refused(&path, error))?;
        trainer.restore(&state.tensors, run_state.metrics.steps).map_err(|error| {
            RunError::refused(&path, format!("it was saved under another [network] or optimiser: {error}"))
        })?;
        for (path, why) in damaged {
            set_aside(directory, &path, &why, observer)?;
        }
        repair_files(directory, generation, &run_state.network_bytes(trainer.export()?), observer)?;
        return Ok(Some(run_state));
    }
    match damaged.pop() {
        Some((path, why)) => {
            Err(RunError::refused(&path, format!("{why}, and the run has no other state to go on from")))
        }
        None if SHARDS.generations(root)?.is_empty() => Ok(None),
        None => Err(RunError::refused(root, "it has games but no saved state; go on in another `--out` with `--fork`")),
    }
}
