//! `lojfer convert`: shards into another trainer's format, or into PGN.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use lojfer_arena::ArenaError;
use lojfer_data::convert::{Filter, Totals, convert, shards_of};
use lojfer_data::{Format, SIGMOID_SCALE};

use crate::output::{note, per_second, progress_bar, say, stop_flag};

/// Further skipped games are only counted.
const MAX_NOTES: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Runs, directories of `import` or `selfplay`, or shards
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// bullet, viriformat, text, lc0 or pgn
    #[arg(long)]
    format: Format,
    /// A new file; for lc0, a new folder of chunks, or a .tar of them
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Leave out positions in check
    #[arg(long)]
    skip_checks: bool,
    /// Leave out positions whose move captures or promotes
    #[arg(long)]
    skip_captures: bool,
    /// Leave out each game's positions before this ply; the start is ply 0
    #[arg(long, value_name = "PLY", default_value_t = 0)]
    min_ply: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let shards = arguments.sources.iter().map(|source| shards_of(source)).collect::<Result<Vec<_>, _>>();
    let shards = shards.map_err(ArenaError::from)?.concat();
    let stop = stop_flag()?;
    let bar = progress_bar(Some(shards.len() as u64), "shards");
    let began = Instant::now();
    let mut notes = 0;
    let mut skipped = |message| {
        if notes < MAX_NOTES {
            notes += 1;
            bar.suspend(|| note(message));
        }
    };
    let filter = Filter {
        skips_checks: arguments.skip_checks,
        skips_captures: arguments.skip_captures,
        min_ply: arguments.min_ply,
    };
    let totals = convert(&shards, arguments.format, filter, &arguments.out, &stop, &mut skipped, &|_| bar.inc(1));
    drop(bar);
    let totals = totals.map_err(ArenaError::from)?.ok_or(ArenaError::Interrupted)?;
    let scale = (arguments.format != Format::Lc0).then(|| (f64::from(SIGMOID_SCALE) * 10.0).round() / 10.0);
    if arguments.json {
        let mut report = serde_json::json!(totals);
        report["scale"] = scale.into();
        say(report);
        return Ok(());
    }
    let Totals { games, positions, skipped, without_result, without_score, filtered } = totals;
    let speed = per_second(positions, began);
    say(format_args!("{games} games of {positions} positions, {speed} positions a second; {skipped} games skipped"));
    if without_result + without_score > 0 {
        say(format_args!("left out: {without_result} positions without a result, {without_score} without a score"));
    }
    if filtered > 0 {
        say(format_args!("filtered out: {filtered} positions"));
    }
    if let Some(scale) = scale {
        say(format_args!("train with a scale of {scale}: the expected score is sigmoid(centipawns / {scale})"));
    }
    Ok(())
}
