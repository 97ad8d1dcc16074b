//! The commands that need libtorch.

mod display;
mod doctor;
mod export;
mod report;
mod sweep;
mod train;

use std::path::{Path, PathBuf};

use anyhow::Result;
use lojfer_experiment::{Estimate, RunError, reference};

use crate::output::{Exit, say, short};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a network by self-play; the same command resumes a run
    Train(train::Arguments),
    /// Train a config's variations with several seeds each, and rate them in one pool
    Sweep(sweep::Arguments),
    /// Write the HTML report of a run, a sweep, a comparison or several runs, or one of its tables as CSV
    Report(report::Arguments),
    /// Write a network as ONNX, or at half its size
    Export(export::Arguments),
    /// Check a device against the CPU and time it, for choosing settings or for a bug report
    Doctor(doctor::Arguments),
    /// Print the reference of all config keys
    Keys {
        /// Print their JSON Schema instead
        #[arg(long)]
        schema: bool,
    },
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Train(arguments) => train::run(arguments),
        Command::Sweep(arguments) => sweep::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Keys { schema } => {
            say(if *schema {
                format!("{:#}", reference::schema())
            } else {
                reference::markdown().trim_end().to_owned()
            });
            Ok(())
        }
    }
}

/// Gives an error the type that decides its exit code.
fn classified(error: RunError) -> anyhow::Error {
    match error {
        RunError::Arena(error) => error.into(),
        error if error.is_bad_input() => error.into(),
        error => Exit::Failed(error.to_string()).into(),
    }
}

fn default_out(config: &Path) -> PathBuf {
    PathBuf::from("runs").join(config.file_stem().unwrap_or_default())
}

fn forecast(estimate: &Estimate) -> String {
    let [games, memory, disk] = [estimate.games.round(), estimate.memory_bytes, estimate.disk_bytes].map(short);
    format!("{}, {games} games, {memory}B of memory, {disk}B of disk", display::clock(estimate.seconds))
}
