//! Reports: one HTML file, which needs no network, for a run, a sweep or a comparison.
//!
//! A report is drawn from a directory's files alone, so it needs no libtorch, and the run may be under way.
//!
//! ```no_run
//! let report = lojfer_report::Report::of("runs/quick".as_ref())?;
//! std::fs::write("quick.html", report.html())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod config;
mod curves;
mod games;
#[doc(hidden)]
pub mod live;
mod overlay;
mod page;
mod pools;
mod run;
mod scaling;
mod words;

use std::path::Path;

use chart::Chart;
use lojfer_arena::Table;
pub use lojfer_store::StoreError as ReportError;
pub use overlay::{PooledRun, RunPool};
use serde_json::Value;

use lojfer_store::directory::RUN;
use lojfer_store::directory::SWEEP;

type LazyTable = Box<dyn Fn() -> Table>;

/// What a directory of results has to show.
pub struct Report {
    title: String,
    subject: String,
    /// Headline numbers, each with its meaning.
    figures: Vec<(String, &'static str)>,
    sections: Vec<Section>,
    /// Tables that are too long for the page, by name.
    unshown: Vec<(&'static str, LazyTable)>,
}

struct Section {
    title: &'static str,
    about: String,
    charts: Vec<Chart>,
    /// Each with its name and its caption.
    tables: Vec<(&'static str, &'static str, Table)>,
    games: Vec<Value>,
}

impl Section {
    fn new(title: &'static str, about: &str) -> Self {
        Self { title, about: about.to_owned(), charts: Vec::new(), tables: Vec::new(), games: Vec::new() }
    }

    fn with(mut self, charts: impl IntoIterator<Item = Chart>) -> Self {
        self.charts
            .extend(charts.into_iter().filter(|chart| chart.series.iter().any(|series| !series.points.is_empty())));
        self
    }

    fn table(&mut self, name: &'static str, caption: &'static str, table: Table) {
        self.tables.push((name, caption, table));
    }
}

impl Report {
    /// The report's name in its directory.
    pub const FILE: &str = lojfer_store::layout::REPORT;

    fn new(root: &Path, subject: &str) -> Self {
        let whole = root.canonicalize().unwrap_or(root.to_owned());
        let title = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { title, subject: subject.to_owned(), figures: Vec::new(), sections: Vec::new(), unshown: Vec::new() }
    }

    /// Reads the directory of a run, which may be under way, of a sweep, or of a comparison.
    pub fn of(root: &Path) -> Result<Self, ReportError> {
        if RUN.is_at(root)? {
            run::report(root)
        } else if SWEEP.is_at(root)? {
            pools::sweep(root)
        } else if lojfer_arena::compare::is_at(root) {
            pools::comparison(root)
        } else {
            Err(ReportError::refused(root, "it is not the directory of a run, a sweep or a comparison"))
        }
    }

    /// The names of its tables.
    pub fn tables(&self) -> Vec<&'static str> {
        let shown = self.sections.iter().flat_map(|section| &section.tables).map(|table| table.0);
        self.unshown.iter().map(|table| table.0).chain(shown).collect()
    }

    /// The table of that name.
    pub fn table(&self, name: &str) -> Option<Table> {
        let shown = self.sections.iter().flat_map(|section| &section.tables).find(|table| table.0 == name);
        shown
            .map(|table| table.2.clone())
            .or_else(|| self.unshown.iter().find(|table| table.0 == name).map(|table| table.1()))
    }
}
