//! The networks that the page may ask for: the built-in one, and the runs' checkpoints.

use std::sync::LazyLock;

use lojfer_arena::{Catalogue, Player, PlayerSpec};
use lojfer_engine::MEASURED_NETWORK;
use lojfer_models::{DEFAULT, Source};
use lojfer_rules::{Game, Rules};
use lojfer_store::identity::digest;
use lojfer_store::layout::NETWORKS;
use lojfer_store::ratings::{Ratings, elo_unit};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::folder::{FileVersion, Folder, RunRequest};
use crate::progress;

/// An opponent, and the two sides of a comparison.
const MAX_LOADED: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checkpoint {
    pub run: String,
    pub generation: u64,
}

pub(crate) struct Networks {
    pub catalogue: Catalogue,
    /// An LRU cache, with the most recently used last. The built-in network has no file.
    pub loaded: Mutex<Vec<(Option<FileVersion>, Player)>>,
}

impl Networks {
    /// The rules that this checkpoint, or the built-in network, plays.
    pub fn rules(&self, folder: &Folder, checkpoint: Option<&Checkpoint>) -> Result<Rules> {
        Ok(self.player(folder, checkpoint)?.rules().unwrap_or_default())
    }

    /// Its player, unless the game is of other rules.
    pub fn player_for(&self, game: &Game, folder: &Folder, checkpoint: Option<&Checkpoint>) -> Result<Player> {
        let player = self.player(folder, checkpoint)?;
        match player.rules().filter(|&own| own != game.rules()) {
            Some(own) => Err(RequestError::bad_input(format!(
                "this network plays {own}, and the game is of {}; choose another network, or begin a new game",
                game.rules()
            ))),
            None => Ok(player),
        }
    }

    fn player(&self, folder: &Folder, checkpoint: Option<&Checkpoint>) -> Result<Player> {
        let mut spec = PlayerSpec::read(DEFAULT)?;
        let mut file = None;
        if let Some(Checkpoint { run, generation }) = checkpoint {
            let run = folder.run(run)?;
            let path = run.confined(NETWORKS.path(&run.root, *generation))?;
            let missing =
                |_| RequestError::bad_input(format!("{} has no checkpoint of generation {generation}", run.name));
            file = Some(FileVersion::of(path.clone()).map_err(missing)?);
            spec = PlayerSpec::of_file(&format!("{}@{generation}", run.name), path);
        }

        let mut loaded = self.loaded.lock();
        let player = match loaded.iter().position(|(own, _)| *own == file) {
            Some(index) => loaded.remove(index).1,
            None => Player::load(spec, &self.catalogue)?,
        };
        if loaded.len() >= MAX_LOADED {
            loaded.remove(0);
        }
        loaded.push((file, player.clone()));
        Ok(player)
    }
}

/// Whether `default` can play at a rating. It cannot in a program that was built with another network.
pub(crate) fn is_built_in_measured() -> bool {
    static IS_MEASURED: LazyLock<bool> =
        LazyLock::new(|| Source::Default.bytes().is_ok_and(|bytes| digest(bytes) == MEASURED_NETWORK));
    *IS_MEASURED
}

/// A run's checkpoints, the oldest first, with the ratings of those that have one.
pub(crate) fn checkpoints(folder: &Folder, request: &RunRequest) -> Result<Value> {
    let run = folder.run(&request.run)?;
    // A damaged file of ratings is reported with the run's progress.
    let ratings = progress::ratings(&run).unwrap_or_default();
    let unit = elo_unit(ratings.as_ref().is_some_and(Ratings::is_relative));
    let entry = |generation: u64| {
        let rated =
            ratings.iter().flat_map(|ratings| &ratings.checkpoints).find(|rated| rated.generation == generation);
        json!({ "generation": generation, "elo": rated.map(|rated| rated.elo), "unit": unit })
    };
    Ok(NETWORKS.generations(&run.root)?.into_iter().map(entry).collect())
}
