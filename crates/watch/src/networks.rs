//! The networks that the page may ask for: the built-in one, and the runs' checkpoints.

use std::path::PathBuf;
use std::time::SystemTime;

use lojfer_arena::{LoadModel, Player, PlayerSpec};
use lojfer_store::layout::NETWORKS;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{Refusal, Result};
use crate::folder::{Folder, RunRequest};
use crate::progress;

/// An opponent, and the two sides of a comparison.
const MOST_LOADED: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checkpoint {
    run: String,
    generation: u64,
}

/// A network file and when it was written; `None` for the built-in network.
type Source = Option<(PathBuf, SystemTime)>;

pub(crate) struct Networks {
    load: &'static LoadModel,
    /// The last used is last.
    loaded: Mutex<Vec<(Source, Player)>>,
}

impl Networks {
    pub fn new(load: &'static LoadModel) -> Self {
        Self { load, loaded: Mutex::default() }
    }

    /// A player of this checkpoint, or of the built-in network.
    pub fn player(&self, folder: &Folder, checkpoint: Option<&Checkpoint>) -> Result<Player> {
        let mut spec = PlayerSpec { head: "default".to_owned(), network: None, keys: Map::new() };
        let mut source = None;
        if let Some(Checkpoint { run, generation }) = checkpoint {
            let run = folder.run(run)?;
            let path = run.own_file(NETWORKS.path(&run.root, *generation))?;
            let modified = path.metadata().and_then(|metadata| metadata.modified());
            let missing = |_| Refusal::bad_input(format!("{} has no checkpoint of generation {generation}", run.name));
            source = Some((path.clone(), modified.map_err(missing)?));
            spec.head = format!("{}@{generation}", run.name);
            spec.network = Some(path);
        }

        let mut loaded = self.loaded.lock();
        let player = match loaded.iter().position(|(own, _)| *own == source) {
            Some(index) => loaded.remove(index).1,
            None => Player::load(spec, self.load)?,
        };
        if loaded.len() >= MOST_LOADED {
            loaded.remove(0);
        }
        loaded.push((source, player.clone()));
        Ok(player)
    }
}

/// A run's checkpoints, the oldest first, with the ratings of those that have one.
pub(crate) fn checkpoints(folder: &Folder, request: &RunRequest) -> Result<Value> {
    let run = folder.run(&request.run)?;
    // The run's own section names a damaged file of ratings.
    let ratings = progress::ratings(&run).unwrap_or_default();
    let entry = |generation: u64| {
        let rated = ratings.iter().find(|rated| rated.generation == generation);
        json!({ "generation": generation, "elo": rated.map(|rated| rated.elo) })
    };
    Ok(NETWORKS.generations(&run.root)?.into_iter().map(entry).collect())
}
