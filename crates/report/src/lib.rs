//! Reports: one self-contained HTML file for a run, a sweep or a comparison.
//!
//! A report is drawn from a directory's files alone, so it needs no libtorch, and the run may be under way.
//!
//! Start at [`Report::of`]. `run.rs`, `pools.rs` and `overlay.rs` choose what each kind of report shows, and `page.rs`
//! and `chart.rs` draw it.
//!
//! ```
//! use lojfer_report::Report;
//!
//! # let run = std::env::temp_dir().join(format!("lojfer-report-example-{}", std::process::id()));
//! # lojfer_store::Directory::open(&run, lojfer_store::directory::RUN)?;
//! # std::fs::write(run.join("metrics.jsonl"), r#"{"generation": 1, "seconds": 60.0, "games": 100}"#)?;
//! // `run` is the directory of a run whose first generation had 100 games.
//! let report = Report::of(&run)?;
//! assert!(report.html().contains("Training run"));
//!
//! let metrics = report.table("metrics").expect("every run has this table");
//! assert_eq!(metrics.rows[0]["games"], 100);
//! # std::fs::remove_dir_all(&run)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod balances;
mod chart;
mod config;
mod content;
mod curves;
mod format;
mod games;
mod knowledge;
pub mod live;
mod overlay;
mod page;
mod pools;
mod run;
mod scaling;
mod series;

use std::path::Path;

pub use content::Report;
pub use knowledge::Knowledge;
use lojfer_store::StoreError;
use lojfer_store::directory::{RUN, SWEEP};
pub use overlay::{PooledRun, RunPool};
pub use pools::comparison_svg;

impl Report {
    /// Reads the directory of a run, which may be under way, of a sweep, or of a comparison.
    pub fn of(root: &Path) -> Result<Self, StoreError> {
        if RUN.is_at(root)? {
            run::report(root)
        } else if SWEEP.is_at(root)? {
            pools::sweep(root)
        } else if lojfer_arena::compare::is_at(root) {
            pools::comparison(root)
        } else {
            Err(StoreError::refused(root, "it is not the directory of a run, a sweep or a comparison"))
        }
    }
}
