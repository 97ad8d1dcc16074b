//! What all commands share in talking to the user: results, errors, exit codes and signals.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use clap::builder::{PathBufValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lojfer_arena::{ArenaError, Table};
use lojfer_store::output::Format;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::files;

pub const RESUME_HINT: &str = "interrupted; the same command resumes";
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;
const CSV: Format = Format::named("csv");

/// The first failure to write to standard output.
static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

/// An error that is not the input's fault. Any other error exits as bad input.
#[derive(Debug)]
pub enum Exit {
    Failed(String),
    Interrupted,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(message) => f.write_str(message),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Exit {}

/// Reports how a command ended, and any failure to write its results.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    check_stdout(io::stdout().flush());
    let code = outcome.err().map(report_error);
    if let Some(error) = STDOUT_ERROR.get() {
        note(format_args!("error: cannot write to standard output: {error}"));
        return FAILED.into();
    }
    code.unwrap_or_else(|| {
        files::remove_spent();
        ExitCode::SUCCESS
    })
}

pub fn report_error(error: anyhow::Error) -> ExitCode {
    let code = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Exit::Interrupted), _) | (_, Some(ArenaError::Interrupted)) => return INTERRUPTED.into(),
        (Some(Exit::Failed(_)), _) | (_, Some(ArenaError::Failed(_))) => FAILED,
        _ => BAD_INPUT,
    };
    note(format_args!("error: {error:#}"));
    code.into()
}

/// Keeps a failed write for [`exit_code`]. A reader that has seen enough and gone, as `head` does, is no failure.
pub fn check_stdout(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        STDOUT_ERROR.set(error).ok();
    }
}

/// Writes a line of results. If that fails, the command goes on, so that its files are written, and fails at its end.
pub fn say(line: impl fmt::Display) {
    check_stdout(writeln!(io::stdout(), "{line}"));
}

/// Writes a line of progress or advice.
pub fn note(line: impl fmt::Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// A flag that Ctrl-C or SIGTERM sets. A second Ctrl-C ends the process at once.
pub fn stop_flag() -> anyhow::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), Arc::clone(&stop))?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}

/// A count in three or four characters and a suffix, such as `1.25M`.
pub fn short(count: f64) -> String {
    let scales = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (unit, suffix) = scales.into_iter().find(|scale| count >= 0.9995 * scale.0).unwrap_or((1.0, ""));
    let scaled = count / unit;
    let decimals = match scaled {
        _ if unit == 1.0 && scaled.fract() == 0.0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{scaled:.decimals$}{suffix}")
}

/// A path as one word of a shell command.
#[cfg(feature = "torch")]
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| format!("{text:?}"), Into::into)
}

/// The ending of a command whose work may have been interrupted.
pub fn finished(is_finished: bool) -> anyhow::Result<()> {
    if is_finished { Ok(()) } else { Err(Exit::Interrupted.into()) }
}

/// Says how to go on if the work was interrupted.
pub fn resumable<T>(outcome: anyhow::Result<T>) -> anyhow::Result<T> {
    if outcome.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(ArenaError::Interrupted))) {
        note(RESUME_HINT);
    }
    outcome
}

/// Writes a result whole. It replaces only a file of its own kind.
pub fn write_file(path: &Path, extension: &str, bytes: &[u8]) -> anyhow::Result<()> {
    Ok(Format::named(extension).write(path, bytes).map_err(ArenaError::from)?)
}

#[derive(clap::Args)]
pub struct CsvFlag {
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

impl CsvFlag {
    /// Comes after the results are printed, so that a failure to write does not lose them.
    pub fn write(&self, records: impl IntoIterator<Item = impl serde::Serialize>) -> anyhow::Result<()> {
        self.csv
            .as_ref()
            .map_or(Ok(()), |path| write_file(path, CSV.extension, Table::new(records).to_csv().as_bytes()))
    }
}

/// A bar that clears itself when dropped, and stays hidden when standard error is no terminal.
pub fn progress_bar(total: Option<u64>, unit: &str) -> ProgressBar {
    let template = match total {
        Some(_) => format!("{{bar:24.green/dim}} {{pos}}/{{len}} {unit}, {{eta}} left  {{wide_msg}}"),
        None => format!("{{spinner:.green}} {{pos}} {unit}, {{elapsed}}  {{wide_msg}}"),
    };
    let style = ProgressStyle::with_template(&template).expect("the template is valid").progress_chars("━╸─");
    total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Rows in columns: the first aligned left, the others right.
pub fn table(rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.collect();
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell =
        |(column, (text, &width))| if column == 0 { format!("{text:<width$}") } else { format!("  {text:>width$}") };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).collect()).collect::<Vec<String>>().join("\n")
}
