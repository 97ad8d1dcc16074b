//! Reading a run's metrics.

use std::fs;
use std::path::Path;

pub(crate) use lojfer_store::layout::*;

use crate::error::At;
use crate::{Metrics, RunError};

/// The lines of `metrics.jsonl` that are whole, each with its row.
pub(crate) fn metrics_lines(run: &Path) -> Result<Vec<(String, Metrics)>, RunError> {
    let path = run.join(METRICS);
    let bytes = if path.exists() { fs::read(&path).at(&path)? } else { Vec::new() };
    let row = |line: &str| Some((line.to_owned(), serde_json::from_str(line).ok()?));
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(row).collect())
}

pub(crate) fn metrics(run: &Path) -> Result<Vec<Metrics>, RunError> {
    Ok(metrics_lines(run)?.into_iter().map(|line| line.1).collect())
}
