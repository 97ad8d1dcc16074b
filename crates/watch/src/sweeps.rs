//! The sweeps in the watched directory: what their runs are called, and what they have found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lojfer_report::live;
use lojfer_store::directory::{RUN, SWEEP};
use lojfer_store::layout::RESULTS;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::folder::{Listing, Run};

/// Of the results, and of an arm's record.
const VERSION: u32 = 1;
const ARM_RECORD: &str = "arm.json";

pub(crate) struct Sweep {
    pub name: String,
    pub root: PathBuf,
}

impl Sweep {
    /// Its runs lie at `runs/ARM-CHECKSUM/seed-N`.
    fn has(&self, run: &Run) -> bool {
        run.root.ancestors().nth(3) == Some(&self.root)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    if path.is_symlink() { None } else { lojfer_store::read_versioned(path, VERSION).ok() }
}

/// The arm of each arm's folder, from the sweep's results.
fn arms_in_results(sweep: &Path) -> HashMap<PathBuf, String> {
    #[derive(Deserialize)]
    struct Results {
        runs: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        arm: String,
        folder: PathBuf,
    }
    let runs = read::<Results>(&sweep.join(RESULTS)).map(|results| results.runs).unwrap_or_default();
    // A folder that is listed twice keeps its first arm.
    runs.into_iter().rev().filter_map(|entry| Some((sweep.join(entry.folder.parent()?), entry.arm))).collect()
}

fn recorded_arm(folder: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Record {
        arm: String,
    }
    read::<Record>(&folder.join(ARM_RECORD)).map(|record| record.arm)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Groups a sweep's runs by their arms. Unless the sweep `is_alone`, its name comes first.
pub(crate) fn name_runs(sweep: &Sweep, is_alone: bool, runs: &mut [Run]) {
    let mut arms = arms_in_results(&sweep.root);
    for run in runs.iter_mut().filter(|run| sweep.has(run)) {
        let Some(folder) = run.root.parent() else { continue };
        if !arms.contains_key(folder) {
            // An arm whose config was changed has two folders, whose runs are no seeds of one thing.
            let recorded = recorded_arm(folder).filter(|arm| !arms.values().any(|taken| taken == arm));
            arms.insert(folder.to_owned(), recorded.unwrap_or_else(|| file_name(folder)));
        }
        let arm = &arms[folder];
        run.group = if is_alone { arm.clone() } else { format!("{}: {arm}", sweep.name) };
        run.label = format!("{}, {}", run.group, file_name(&run.root).replace('-', " "));
    }
}

/// Changes whenever a sweep has something new to say, but for which of its runs train.
pub(crate) fn change_stamp(listing: &Listing) -> String {
    let stamp = |sweep: &Sweep| {
        let written = sweep.root.join(RESULTS).metadata().and_then(|results| results.modified()).ok();
        format!("{} {} {written:?};", sweep.name, SWEEP.is_in_use(&sweep.root))
    };
    listing.sweeps.iter().map(stamp).collect()
}

/// Each sweep's state, and its verdict and intervals if it has finished.
pub(crate) fn results(listing: &Listing) -> Value {
    let mut problems = Vec::new();
    let entry = |sweep: &Sweep| {
        let results = sweep.root.join(RESULTS);
        let is_running = SWEEP.is_in_use(&sweep.root);
        // While it runs, any results are those of an earlier launch.
        let has_results = !is_running && results.exists() && !results.is_symlink();
        let result = has_results.then(|| live::sweep_result(&sweep.root)).transpose();
        let (verdict, charts) = result.map_err(|error| problems.push(error.to_string())).ok().flatten().unzip();
        let training = listing.runs.iter().filter(|run| sweep.has(run) && RUN.is_in_use(&run.root));
        json!({
            "name": sweep.name,
            "state": if is_running { "running" } else if has_results { "finished" } else { "stopped" },
            "training": training.map(|run| &run.label).collect::<Vec<_>>(),
            "verdict": verdict,
            "charts": charts,
        })
    };
    let sweeps: Vec<Value> = listing.sweeps.iter().map(entry).collect();
    json!({ "sweeps": sweeps, "problems": problems })
}
