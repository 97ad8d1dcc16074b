//! What all commands share in talking to the user: results, errors and exit codes.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clap::builder::{PathBufValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lojfer_arena::{ArenaError, Table};
use lojfer_store::output::Format;

use crate::files;
pub use crate::signals::stop_flag;

pub(crate) const RESUME_HINT: &str = "interrupted; the same command resumes";
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
pub(crate) const INTERRUPTED: u8 = 130;
const CSV: Format = Format::named("csv");
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// The first failure to write to standard output.
static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

/// Something went wrong on the way. Any other error but an interruption exits as bad input.
pub fn failed(problem: impl ToString) -> anyhow::Error {
    ArenaError::Failed(problem.to_string()).into()
}

/// Reports how a command ended, and any failure to write its results.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    check_stdout(io::stdout().flush());
    let code = outcome.err().map(report_error);
    // A reader that has seen enough and gone, as `head` does, is no failure.
    if let Some(error) = STDOUT_ERROR.get().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        note(format_args!("error: cannot write to standard output: {error}"));
        return FAILED.into();
    }
    if let Some(code) = code {
        return code;
    }
    files::remove_resume_files();
    ExitCode::SUCCESS
}

fn is_interruption(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ArenaError::Interrupted))
}

fn report_error(error: anyhow::Error) -> ExitCode {
    if is_interruption(&error) {
        return INTERRUPTED.into();
    }
    note(format_args!("error: {error:#}"));
    let has_failed = matches!(error.downcast_ref(), Some(ArenaError::Failed(_)));
    if has_failed { FAILED.into() } else { BAD_INPUT.into() }
}

/// Keeps a failed write for [`exit_code`].
pub(crate) fn check_stdout(written: io::Result<()>) {
    if let Err(error) = written {
        STDOUT_ERROR.set(error).ok();
    }
}

pub(crate) fn is_stdout_closed() -> bool {
    STDOUT_ERROR.get().is_some()
}

/// Writes a line of results. If that fails, the command goes on, so that its files are written, and fails at its end.
pub fn say(line: impl fmt::Display) {
    check_stdout(writeln!(io::stdout(), "{line}"));
}

/// Writes a line of progress or advice.
pub fn note(line: impl fmt::Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// A count in three or four characters and a suffix, such as `1.25M`.
pub fn short(count: f64) -> String {
    let scales = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    // The thresholds allow for rounding, so that 999,600 is `1.00M` and not `1000k`.
    let (unit, suffix) = scales.into_iter().find(|(unit, _)| count >= 0.9995 * unit).unwrap_or((1.0, ""));
    let scaled = count / unit;
    let decimals = match scaled {
        _ if unit == 1.0 && scaled.fract() == 0.0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{scaled:.decimals$}{suffix}")
}

/// The rate of `count` since `began`, in the form of [`short`].
pub(crate) fn per_second(count: u64, began: Instant) -> String {
    short((count as f64 / began.elapsed().as_secs_f64()).round())
}

/// Exits as interrupted unless the work is finished.
pub fn ensure_finished(is_finished: bool) -> anyhow::Result<()> {
    if is_finished { Ok(()) } else { Err(ArenaError::Interrupted.into()) }
}

/// Says how to go on if the work was interrupted.
pub fn resumable<T>(outcome: anyhow::Result<T>) -> anyhow::Result<T> {
    if outcome.as_ref().is_err_and(is_interruption) {
        note(RESUME_HINT);
    }
    outcome
}

/// Writes a result atomically. It replaces only a file of its own kind.
pub(crate) fn write_file(path: &Path, extension: &str, bytes: &[u8]) -> anyhow::Result<()> {
    Ok(Format::named(extension).write(path, bytes).map_err(ArenaError::from)?)
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show a doc comment as help")]
pub struct TableFlags {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Also write the table to this file
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(csv_path))]
    csv: Option<PathBuf>,
}

/// Checked before the work, which may take hours.
fn csv_path(path: PathBuf) -> anyhow::Result<PathBuf> {
    CSV.check(&path)?;
    files::output(&path)?;
    Ok(path)
}

impl TableFlags {
    /// Comes after the results are printed, so that a failure to write does not lose them.
    pub fn write_csv(&self, records: impl IntoIterator<Item = impl serde::Serialize>) -> anyhow::Result<()> {
        self.write_table(&Table::new(records))
    }

    /// The same for a table that is already made.
    pub fn write_table(&self, table: &Table) -> anyhow::Result<()> {
        let Some(path) = &self.csv else { return Ok(()) };
        write_file(path, CSV.extension, table.to_csv().as_bytes())
    }
}

/// A bar that clears itself when dropped, and stays hidden when standard error is no terminal.
pub fn progress_bar(total: Option<u64>, unit: &str) -> ProgressBar {
    let template = match total {
        Some(_) => format!("{{bar:24.green/dim}} {{pos}}/{{len}} {unit}, {{eta}} left  {{wide_msg}}"),
        None => format!("{{spinner:.green}} {{pos}} {unit}, {{elapsed}}  {{wide_msg}}"),
    };
    styled_bar(total, &template)
}

/// [`progress_bar`] with a template of one's own.
pub fn styled_bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("━╸─");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Spaces out the lines of progress that stand in for a bar when there is no terminal.
#[derive(smart_default::SmartDefault)]
pub(crate) struct LineTimer {
    #[default(Instant::now())]
    last_line: Instant,
}

impl LineTimer {
    /// Whether it is time for a line. If so, the wait for the next one begins.
    pub fn tick(&mut self) -> bool {
        let is_due = self.last_line.elapsed() >= LINE_INTERVAL;
        if is_due {
            self.last_line = Instant::now();
        }
        is_due
    }
}

/// Rows in columns under a heading: the first column aligned left, the others right.
pub fn table(heading: &[impl ToString], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut lines: Vec<Vec<String>> = vec![heading.iter().map(ToString::to_string).collect()];
    lines.extend(rows);
    let mut widths = vec![0; heading.len()];
    for cells in &lines {
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = cell.chars().count().max(*width);
        }
    }
    let pad = |(column, cell): (usize, &String)| match (column, widths[column]) {
        (0, width) => format!("{cell:<width$}"),
        (_, width) => format!("  {cell:>width$}"),
    };
    let align = |cells: &Vec<String>| cells.iter().take(widths.len()).enumerate().map(pad).collect::<String>();
    lines.iter().map(align).collect::<Vec<_>>().join("\n")
}
