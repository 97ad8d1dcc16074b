//! The networks that the page may ask for: the built-in one, and the runs' checkpoints.

use std::sync::LazyLock;

use lojfer_arena::Catalogue;
use lojfer_engine::{MEASURED_NETWORK, Network};
use lojfer_eval::Placement;
use lojfer_models::{Loaded, Source};
use lojfer_report::live::config_keys;
use lojfer_rules::Rules;
use lojfer_store::identity::digest;
use lojfer_store::layout::{CONFIG, NETWORKS};
use lojfer_store::ratings::{Ratings, elo_unit};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::folder::{FileVersion, Folder, Run};
use crate::progress;
use crate::server::App;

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
    pub loaded: Mutex<Vec<(Option<FileVersion>, Network)>>,
}

impl Networks {
    /// A checkpoint's network, or the built-in one.
    pub fn load(&self, folder: &Folder, checkpoint: Option<&Checkpoint>) -> Result<Network> {
        let mut source = Source::Default;
        let mut name = source.name().into_owned();
        let mut file = None;
        if let Some(Checkpoint { run, generation }) = checkpoint {
            let run = folder.run(run)?;
            let path = run.confined(NETWORKS.path(&run.root, *generation))?;
            let missing =
                |_| RequestError::bad_input(format!("{} has no checkpoint of generation {generation}", run.name));
            file = Some(FileVersion::of(path.clone()).map_err(missing)?);
            name = format!("{}@{generation}", run.name);
            source = Source::File(path);
        }

        let mut loaded = self.loaded.lock();
        let network = match loaded.iter().position(|(own, _)| *own == file) {
            Some(index) => loaded.remove(index).1,
            None => {
                let read = self.catalogue.loader.load(&source, &Placement::default());
                let Loaded { model, digest, rules, .. } =
                    read.map_err(|error| RequestError::bad_input(format!("{name}: {error}")))?;
                Network { model, digest, rules }
            }
        };
        if loaded.len() >= MAX_LOADED {
            loaded.remove(0);
        }
        loaded.push((file, network.clone()));
        Ok(network)
    }
}

/// Whether `default` can play at a rating. It cannot in a program that was built with another network.
pub(crate) fn is_built_in_measured() -> bool {
    static IS_MEASURED: LazyLock<bool> =
        LazyLock::new(|| Source::Default.bytes().is_ok_and(|bytes| digest(bytes) == MEASURED_NETWORK));
    *IS_MEASURED
}

/// The rules of a run, by its config.
pub(crate) fn run_rules(run: &Run) -> Value {
    let keys = run.confined(run.root.join(CONFIG)).ok().and_then(|_| config_keys(&run.root));
    keys.and_then(|mut keys| keys.shift_remove("run.rules")).unwrap_or(json!(Rules::CHESS))
}

/// These checkpoints of a run, with the ratings of those that have one.
pub(crate) fn describe(run: &Run, generations: &[u64]) -> Vec<Value> {
    // Damaged files are reported with the run's progress.
    let ratings = progress::ratings(run).unwrap_or_default();
    let rows = progress::rows(run, &mut Vec::new()).unwrap_or_default();
    let last_untrained = rows.iter().take_while(|row| row.steps == 0).last().map_or(0, |row| row.generation);
    let unit = elo_unit(ratings.as_ref().is_some_and(Ratings::is_relative));
    let entry = |&generation: &u64| {
        let rated =
            ratings.iter().flat_map(|ratings| &ratings.checkpoints).find(|rated| rated.generation == generation);
        let elo = rated.map(|rated| rated.elo);
        json!({ "generation": generation, "elo": elo, "unit": unit, "is_trained": generation > last_untrained })
    };
    generations.iter().map(entry).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckpointsRequest {
    /// `None` is the built-in network, which has no checkpoints.
    run: Option<String>,
}

/// A run's rules, and its checkpoints with the oldest first.
pub(crate) fn checkpoints(app: &App, request: &CheckpointsRequest) -> Result<Value> {
    let Some(name) = &request.run else {
        return Ok(json!({ "rules": app.networks.load(&app.folder, None)?.rules, "checkpoints": [] }));
    };
    let run = app.folder.run(name)?;
    Ok(json!({ "rules": run_rules(&run), "checkpoints": describe(&run, &NETWORKS.generations(&run.root)?) }))
}
