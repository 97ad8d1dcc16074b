//! Where an arm's runs are kept. The folder is named by all that makes them, so a changed arm starts afresh.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lojfer_store::layout::{CONFIG, PROVENANCE};
use lojfer_store::provenance::Change;
use lojfer_store::{Identity, publish_json, read_versioned};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::arms::Arm;
use crate::run::{Inputs, stored_plan};
use crate::{Parts, Plan, RunError};

const VERSION: u32 = 1;
const RUNS: &str = "runs";
const RECORD: &str = "arm.json";
const MAX_SLUG_CHARS: usize = 40;
const KEY_DIGITS: usize = 16;

/// What made the runs in a folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    version: u32,
    arm: String,
    identity: Identity,
}

impl Record {
    fn read(folder: &Path) -> Result<Option<Self>, RunError> {
        let path = folder.join(RECORD);
        Ok(if path.exists() { Some(read_versioned(&path, VERSION)?) } else { None })
    }
}

/// An arm's folder in one sweep directory.
pub(super) struct ArmFolder {
    /// Its path within the sweep's directory.
    pub path: String,
    /// A digest of what the arm's config names.
    pub inputs: String,
    record: Record,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    paths.sort();
    paths
}

/// The plan that the runs in an arm's folder have begun with, if any has.
pub(super) fn begun_plan(folder: &Path, parts: &Parts) -> Result<Option<Plan>, RunError> {
    subfolders(folder).iter().find_map(|run| stored_plan(run, parts).transpose()).transpose()
}

fn slug(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    name.chars().take(MAX_SLUG_CHARS).map(safe).collect()
}

/// The folders in `out` that Lojfer 0.1 made for an arm of this name. Their names end in eight digits of a checksum.
fn released_paths(out: &Path, arm: &Arm) -> Vec<String> {
    let prefix = format!("{}-", slug(&arm.name));
    let folders = subfolders(&out.join(RUNS));
    let names = folders.iter().filter_map(|folder| folder.file_name()?.to_str());
    let is_checksum = |digits: &str| digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok();
    let names = names.filter(|name| name.strip_prefix(&prefix).is_some_and(is_checksum));
    names.map(|name| format!("{RUNS}/{name}")).collect()
}

impl ArmFolder {
    /// Finds the folder that holds the arm's runs in `out`, or that will. It writes nothing.
    pub fn find(out: &Path, arm: &Arm, inputs: &Inputs) -> Result<Self, RunError> {
        let mut identity = inputs.identity.clone();
        identity.add("the name", &arm.name);
        for (key, value) in &arm.defining_keys {
            identity.add(format!("`{key}`"), value.to_string());
        }
        let record = Record { version: VERSION, arm: arm.name.clone(), identity };
        let own = format!("{RUNS}/{}-{}", slug(&arm.name), &record.identity.key()[..KEY_DIGITS]);
        for path in released_paths(out, arm) {
            let is_own = match Record::read(&out.join(&path))? {
                Some(kept) => kept == record,
                None => !out.join(&own).exists() && holds_released_runs(&out.join(&path), arm, inputs)?,
            };
            if is_own {
                return Ok(Self { path, inputs: inputs.identity.key(), record });
            }
        }
        Ok(Self { path: own, inputs: inputs.identity.key(), record })
    }

    /// If the arm starts afresh where it has run before, a line that says why.
    pub fn fresh_start(&self, out: &Path, arm: &Arm) -> Option<String> {
        if out.join(&self.path).exists() {
            return None;
        }
        let mut folders = subfolders(&out.join(RUNS));
        folders.sort_by_cached_key(|folder| modified(&folder.join(RECORD)));
        let recorded = folders.iter().rev().find_map(|folder| {
            let earlier = Record::read(folder).ok()??;
            let changed = || earlier.identity.differences(&self.record.identity).join(", ");
            (earlier.arm == arm.name).then(|| (folder.clone(), changed()))
        });
        let released = released_paths(out, arm).first().map(|path| out.join(path));
        let (folder, changed) = recorded.or(released.map(|folder| (folder, "its keys or its files".to_owned())))?;
        Some(format!("`{}` starts afresh after a change of {changed}; {} is kept", arm.name, folder.display()))
    }

    /// Makes the folder, with the record of what its runs are made of.
    pub fn create(&self, out: &Path) -> Result<(), RunError> {
        Ok(publish_json(&out.join(&self.path).join(RECORD), &self.record)?)
    }
}

/// Whether a folder of Lojfer 0.1, which has no record, holds this arm's runs: each key has the arm's value, or is open
/// and has the value that 0.1 gave it. Their inputs count as the same unless one was written after a run was.
fn holds_released_runs(folder: &Path, arm: &Arm, inputs: &Inputs) -> Result<bool, RunError> {
    let Some(earlier) = begun_plan(folder, &arm.config.parts)? else { return Ok(false) };
    let unasked_values = json!({
        "run.minutes": 10.0, "run.generation_seconds": 15.0,
        "network.inputs": "races", "network.width": 128, "network.value_hidden": 16,
        "selfplay.nodes": 40, "selfplay.resign_score": 0.98, "selfplay.backlog": 256,
        "search.candidates": 8, "search.c_scale": 0.5, "search.gumbel_scale": 1.0, "search.policy_temperature": 1.0,
        "replay.reuse": 3.0, "replay.window_share": 0.3,
        "replay.max_positions": 12_000_000, "replay.publish_positions": 8192,
        "training.batch_size": 1024, "training.first_batch_size": 0, "training.warmup_steps": 2000,
        "training.learning_rate": 0.003, "training.weight_decay": 0.01, "training.policy_weight": 0.08,
        "training.tactical_weight": 1.0, "training.threads": 1, "rating.time_share": 0.03,
    });
    let is_same_arm = |Change { key, from, .. }: &Change| {
        let is_open = arm.config.entry(key).is_none_or(|entry| entry.is_inherited);
        ["run.seed", "run.keep_mb"].contains(&key.as_str()) || (is_open && unasked_values.get(key) == Some(from))
    };
    let runs = subfolders(folder);
    let mut times = runs.iter().filter_map(|run| modified(&run.join(PROVENANCE)).or(modified(&run.join(CONFIG))));
    Ok(arm.plan.changes_since(&earlier).iter().all(is_same_arm) && times.all(|written| written >= inputs.modified))
}
