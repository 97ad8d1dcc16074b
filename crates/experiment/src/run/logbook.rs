//! What a run writes for people: metrics, ratings, TensorBoard's events and the report.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;

use super::checkpoint::Bookmark;
use super::layout::{METRICS, RATINGS, metrics_lines};
use super::tensorboard;
use crate::RunError;
use crate::report::Report;
use lojfer_store::append;
use lojfer_store::publish;

const EVENTS: &str = "tensorboard/events.out.tfevents.lojfer";
/// A report is left for this many times as long as it took to make, since that grows with the run.
const REPORT_REST: u32 = 300;

pub(super) struct Logbook {
    root: PathBuf,
    start_time: f64,
    next_report: Instant,
    /// The pool's games change the ratings, so most generations leave them as they are.
    rating_seconds: f64,
    pub spent: Duration,
    /// The running total of positions after each generation, from 0.
    pub positions: Vec<u64>,
}

impl Logbook {
    /// Brings the files into line with the saved state, whatever a kill has left of them.
    pub fn open(root: &Path, bookmark: &Bookmark, start_time: f64) -> Result<Self, RunError> {
        let (newest, mut lines) = (&bookmark.metrics, metrics_lines(root)?);
        lines.retain(|(_, row)| row.generation < newest.generation);
        lines.extend((newest.generation > 0).then(|| (json!(newest).to_string(), newest.clone())));
        publish(&root.join(METRICS), lines.iter().flat_map(|line| [&line.0, "\n"]).collect::<String>().as_bytes())?;
        let events = lines.iter().flat_map(|(_, row)| tensorboard::generation(row, start_time));
        publish(&root.join(EVENTS), &tensorboard::heading(start_time).into_iter().chain(events).collect::<Vec<_>>())?;

        let mut positions = vec![0];
        for (_, row) in &lines {
            positions.resize(row.generation as usize, positions[positions.len() - 1]);
            positions.push(row.positions);
        }
        let (spent, next_report) =
            (Duration::try_from_secs_f64(newest.logging_seconds).unwrap_or_default(), Instant::now());
        let mut logbook =
            Self { root: root.to_owned(), start_time, next_report, rating_seconds: 0.0, spent, positions };
        logbook.write_ratings(bookmark)?;
        Ok(logbook)
    }

    /// Adds a generation that has been saved.
    pub fn add(&mut self, bookmark: &Bookmark) -> Result<(), RunError> {
        let (began, row) = (Instant::now(), &bookmark.metrics);
        self.positions.push(row.positions);
        append(&self.root.join(METRICS), format!("{}\n", json!(row)).as_bytes())?;
        append(&self.root.join(EVENTS), &tensorboard::generation(row, self.start_time))?;
        self.write_ratings(bookmark)?;
        if began >= self.next_report {
            self.write_report()?;
        }
        self.spent += began.elapsed();
        Ok(())
    }

    fn write_ratings(&mut self, bookmark: &Bookmark) -> Result<(), RunError> {
        let is_new = std::mem::replace(&mut self.rating_seconds, bookmark.ledger.seconds_spent) != self.rating_seconds;
        match is_new.then(|| bookmark.ledger.report()).flatten() {
            Some(ratings) => Ok(publish(&self.root.join(RATINGS), format!("{ratings}\n").as_bytes())?),
            None => Ok(()),
        }
    }

    pub fn write_report(&mut self) -> Result<(), RunError> {
        let began = Instant::now();
        publish(&self.root.join(Report::FILE), Report::of(&self.root)?.html().as_bytes())?;
        self.next_report = began + REPORT_REST * began.elapsed();
        Ok(())
    }
}
