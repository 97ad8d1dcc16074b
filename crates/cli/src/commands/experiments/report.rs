use std::path::PathBuf;

use anyhow::{Context, Result};
use lojfer_report::Report;

use super::classified;
use crate::output::{say, write_file};

#[derive(clap::Args)]
pub struct Arguments {
    /// The directory of a run, a sweep or a comparison
    directory: PathBuf,
    /// The file to write [default: report.html in that directory; with --csv, standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Give this table as CSV instead, such as metrics, ratings, arms or results
    #[arg(long, value_name = "TABLE")]
    csv: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let report = Report::of(&arguments.directory).map_err(|error| classified(error.into()))?;
    let Some(name) = &arguments.csv else {
        let out = arguments.out.clone().unwrap_or_else(|| arguments.directory.join(Report::FILE));
        write_file(&out, "html", report.html().as_bytes())?;
        say(out.display());
        return Ok(());
    };
    let table = report
        .table(name)
        .with_context(|| format!("--csv: there is no table `{name}`; there are {}", report.tables().join(", ")))?;
    match &arguments.out {
        Some(out) => write_file(out, "csv", table.to_csv().as_bytes())?,
        None => say(table.to_csv().trim_end()),
    }
    Ok(())
}
