//! Whether the free disk holds what a run, or a sweep's runs, will write.

use std::fmt;
use std::path::{Path, PathBuf};

use lojfer_learn::Learner;
use lojfer_store::layout::{NETWORKS, SHARDS, STATES};
use lojfer_store::{At, metrics};
use serde::Serialize;

use crate::estimate::{self, Estimate};
use crate::memory::amount;
use crate::pipeline::is_finished;
use crate::{Plan, RunError};

// Evaluations a second that a machine is sure to lie between. The sparse network's most is for each core.
const SPARSE_SPEEDS: [f64; 2] = [2e4, 4e6];
const DEEP_SPEEDS: [f64; 2] = [50.0, 1e6];
const MOST_MACHINES_OF_A_CLUSTER: f64 = 1000.0;

/// The disk space that a plan has yet to take, and what there is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct DiskPlan {
    pub needed_bytes: f64,
    pub free_bytes: f64,
    pub fits: bool,
}

impl DiskPlan {
    /// For the run in `out`, which takes `total_bytes` by its end. What it has already written is counted.
    pub fn new(total_bytes: f64, out: &Path) -> Result<Self, RunError> {
        Self::for_new_runs((total_bytes - written_bytes(out)?).max(0.0), out)
    }

    /// For `needed_bytes` more under `out`, which need not exist yet.
    pub fn for_new_runs(needed_bytes: f64, out: &Path) -> Result<Self, RunError> {
        let absolute = std::path::absolute(out).at(out)?;
        let existing = absolute.ancestors().find(|folder| folder.exists()).unwrap_or(&absolute);
        let disk = rustix::fs::statvfs(existing).map_err(std::io::Error::from).at(existing)?;
        let free_bytes = disk.f_bavail as f64 * disk.f_frsize as f64;
        // A file system that has no size to tell, such as an object store's, gives zeros.
        Ok(Self { needed_bytes, free_bytes, fits: needed_bytes <= free_bytes || disk.f_blocks == 0 })
    }
}

impl fmt::Display for DiskPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [needed, free] = [self.needed_bytes, self.free_bytes].map(amount);
        if self.fits {
            return write!(f, "The disk has {free} free.");
        }
        write!(
            f,
            "This plan is refused: it needs about {needed} of disk, and {free} is free. Choose an `--out` on a larger \
             disk, a smaller budget or longer generations, or set `run.keep_mb` to have old checkpoints and games deleted"
        )
    }
}

fn written_bytes(run: &Path) -> Result<f64, RunError> {
    let mut bytes = 0;
    for series in [NETWORKS, SHARDS, STATES] {
        bytes += series.newest_first(run)?.iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum::<u64>();
    }
    Ok(bytes as f64)
}

/// What a run takes by its end, at each of the speeds that it may have. A faster run plays more games in a given time,
/// and a slower one saves more checkpoints over given games.
fn possible_bytes(plan: &Plan, network_bytes: f64, is_remote: bool) -> impl Iterator<Item = f64> {
    let [slowest, mut fastest] = if plan.is_sparse() { SPARSE_SPEEDS } else { DEEP_SPEEDS };
    if plan.is_sparse() {
        fastest *= plan.cores as f64;
    }
    if is_remote {
        fastest *= MOST_MACHINES_OF_A_CLUSTER;
    }
    let speeds = std::iter::successors(Some(slowest), move |&speed| (speed < fastest).then_some(2.0 * speed));
    speeds.map(move |evaluations| estimate::disk_bytes(plan, evaluations / plan.selfplay.nodes as f64, network_bytes))
}

/// Each run comes with the bytes of its network, and with those that it has written.
fn check_planned(runs: &[(&Plan, f64, f64)], is_remote: bool, out: &Path) -> Result<(), RunError> {
    // Most plans fit at any speed, and start without a trial.
    let most = runs.iter().map(|&(plan, network_bytes, written_bytes)| {
        possible_bytes(plan, network_bytes, is_remote).map(|total| total - written_bytes).fold(0.0, f64::max)
    });
    if DiskPlan::for_new_runs(most.sum(), out)?.fits {
        return Ok(());
    }
    let mut tried: Vec<(Plan, f64)> = Vec::new();
    let mut needed = 0.0;
    for &(plan, network_bytes, written_bytes) in runs {
        // A sweep's seeds share a trial.
        let mut unseeded = plan.clone();
        unseeded.run.seed = 0;
        let total_bytes = match tried.iter().find(|(other, _)| *other == unseeded) {
            Some(&(_, bytes)) => bytes,
            None if !is_remote && (plan.is_sparse() || plan.is_deep()) => Estimate::of(plan)?.disk_bytes,
            // A run that cannot be tried here gets the benefit of the doubt.
            None => possible_bytes(plan, network_bytes, is_remote).fold(f64::MAX, f64::min),
        };
        tried.push((unseeded, total_bytes));
        needed += (total_bytes - written_bytes).max(0.0);
    }
    let plan = DiskPlan::for_new_runs(needed, out)?;
    if plan.fits { Ok(()) } else { Err(RunError::refused(out, plan)) }
}

/// Refuses a run that the disk of `out` cannot hold, before anything is written.
pub(crate) fn check(plan: &Plan, out: &Path, learner: &mut dyn Learner, is_remote: bool) -> Result<(), RunError> {
    let has_begun = !STATES.generations(out)?.is_empty();
    if has_begun && metrics::read(out)?.last().is_some_and(|last| is_finished(plan, last)) {
        return Ok(());
    }
    let network_bytes = estimate::network_bytes(&learner.export()?);
    check_planned(&[(plan, network_bytes, written_bytes(out)?)], is_remote, out)
}

/// Refuses runs, each with its directory under `out`, that the disk cannot hold together.
pub(crate) fn check_several<'a>(runs: impl Iterator<Item = (&'a Plan, PathBuf)>, out: &Path) -> Result<(), RunError> {
    let mut planned = Vec::new();
    for (plan, folder) in runs {
        let network_bytes = (size_of::<f32>() * plan.network.size().weights) as f64;
        planned.push((plan, network_bytes, written_bytes(&folder)?));
    }
    check_planned(&planned, false, out)
}
