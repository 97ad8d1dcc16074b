//! The `lojfer` command line, and every command that links no libtorch. `lojfer_cli` adds the others, and is the crate
//! for a program of your own.
//!
//! Start reading at [`main`], which hands each command to the file of its name.

mod analyse;
mod balance;
pub mod bench;
mod board;
mod compare;
pub mod contest;
mod context;
mod convert;
mod export;
pub mod files;
mod import;
pub mod libtorch;
mod r#match;
pub mod output;
mod perft;
mod play;
mod rate;
mod report;
mod rules;
mod selfplay;
mod share;
mod signals;
mod stats;
mod suite;
mod tournament;
mod tune;
mod uci;
pub mod watch;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
pub use context::Context;

/// Reinforcement learning for chess: train a network from zero, play it and rate it.
#[derive(Parser)]
#[command(
    name = "lojfer",
    version,
    after_help = "With no command and a pipe for input, lojfer speaks UCI.\nThe Python package adds `lojfer cluster`, for many machines."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    WithLibtorch(libtorch::Command),
    /// Write the HTML report of a run, a sweep, a comparison or several runs, or one of its tables as CSV
    Report(report::Arguments),
    /// Write a network as ONNX, or at half its size
    Export(export::Arguments),
    /// Let a player play itself, and keep the games as shards
    Selfplay(selfplay::Arguments),
    /// Turn PGN files or other trainers' data into shards to start a run from
    Import(import::Arguments),
    /// Write games in another trainer's format, or as PGN
    Convert(convert::Arguments),
    /// Play as a UCI engine
    Uci(uci::Arguments),
    /// Play two players against each other
    Match(r#match::Arguments),
    /// Play a round robin or a gauntlet, and rate its players in one pool
    Tournament(tournament::Arguments),
    /// Estimate a player's rating against opponents of known strength
    Rate(rate::Arguments),
    /// Let a network play itself, and report who wins, how, and what the pieces are worth
    Balance(balance::Arguments),
    /// Rate search variants against each other over several budgets
    Compare(compare::Arguments),
    /// Tune search settings or an engine's options by SPSA, confirm them by SPRT, and write a player file
    Tune(tune::Arguments),
    /// Compute Elo and the SPRT from counts of game pairs
    Stats(stats::Arguments),
    /// Solve test positions or puzzles
    Suite(suite::Arguments),
    /// Show the search's priors, visits, values and lines for a position
    Analyse(analyse::Arguments),
    /// Play a game yourself, in the terminal
    Play(play::Arguments),
    /// Watch runs, play their networks and look inside their searches, in the browser
    Watch(watch::Arguments),
    /// Write a static site on which anyone can play a network in a browser
    Share(share::Arguments),
    /// Count the move sequences from a position, or check a file of such counts
    Perft(perft::Arguments),
    /// Measure speeds, and print the search's signature
    Bench(bench::Arguments),
}

/// Runs the command that the process's arguments name, and reports how it ended.
pub fn main(context: &Context) -> ExitCode {
    output::exit_code(run(context))
}

fn run(context: &Context) -> anyhow::Result<()> {
    if let Some(outcome) = uci::run_as_openbench_does() {
        return outcome;
    }
    let command = match Cli::try_parse() {
        Ok(Cli { command: Some(command) }) => command,
        Ok(_) if std::io::stdin().is_terminal() => {
            output::check_stdout(Cli::command().print_help());
            return Ok(());
        }
        Ok(_) => Command::Uci(uci::Arguments::default()),
        Err(error) if error.use_stderr() => error.exit(),
        // The help or the version. Clap's own `exit` would ignore a failure to print it.
        Err(text) => {
            output::check_stdout(text.print());
            return Ok(());
        }
    };
    match command {
        Command::WithLibtorch(command) => (context.require_libtorch("that command")?.run)(&command, context),
        Command::Report(arguments) => report::run(&arguments, context),
        Command::Export(arguments) => export::run(&arguments, context),
        Command::Selfplay(arguments) => selfplay::run(&arguments, context),
        Command::Import(arguments) => import::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Uci(arguments) => uci::run(&arguments, context),
        Command::Match(arguments) => r#match::run(&arguments, context),
        Command::Tournament(arguments) => tournament::run(&arguments, context),
        Command::Rate(arguments) => rate::run(&arguments, context),
        Command::Balance(arguments) => balance::run(&arguments, context),
        Command::Compare(arguments) => compare::run(&arguments, context),
        Command::Tune(arguments) => tune::run(&arguments, context),
        Command::Stats(arguments) => stats::run(&arguments),
        Command::Suite(arguments) => suite::run(&arguments, context),
        Command::Analyse(arguments) => analyse::run(&arguments, context),
        Command::Play(arguments) => play::run(&arguments, context),
        Command::Watch(arguments) => watch::run(&arguments, context),
        Command::Share(arguments) => share::run(&arguments),
        Command::Perft(arguments) => perft::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments, context),
    }
}
