//! `lojfer import`: PGN files and other trainers' data into shards.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Result, ensure};
use lojfer_arena::ArenaError;
use lojfer_data::import::{Filter, Totals, import};
use lojfer_rules::{Color, Rules};

use crate::output::{ensure_finished, note, per_second, progress_bar, resumable, say, stop_flag};

#[derive(clap::Args)]
#[command(
    after_help = "To start a run from the games: lojfer train --set pretrain.from=DIR --set pretrain.minutes=2\n\
    To play like a person: lojfer train imitate --set pretrain.from=DIR"
)]
pub struct Arguments {
    /// Files, plain or packed by gzip or zstd; for lc0, also folders and tars of chunks
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A new directory for the shards, or that of this import, to resume it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The rule set of the games to take. A game with no Variant tag is read under it
    #[arg(long, value_name = "NAME", default_value_t)]
    rules: Rules,
    /// pgn, text, bullet, viriformat or lc0 [default: by each file's first bytes and extension]
    #[arg(long)]
    format: Option<lojfer_data::Format>,
    /// The expected score is sigmoid(centipawns / SCALE); bullet's examples have 400 [default: 173.7]
    #[arg(long, allow_negative_numbers = true)]
    scale: Option<f32>,
    /// The unit of a text's scores: centipawns or pawns [default: as its header says, or whole centipawns]
    #[arg(long)]
    unit: Option<lojfer_data::Unit>,
    /// Take only games in which both players are rated at least this
    #[arg(long, value_name = "ELO")]
    min_rating: Option<u32>,
    /// Take only games in which both players are rated at most this
    #[arg(long, value_name = "ELO")]
    max_rating: Option<u32>,
    /// Take only this person's games, and learn only this person's moves; a surname will do for "Surname, Name"
    #[arg(long, value_name = "NAME")]
    player: Option<String>,
    /// Take only games with these results, parted by commas
    #[arg(long, value_delimiter = ',', value_parser = ["1-0", "0-1", "1/2-1/2", "draw", "decisive"])]
    result: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn winners(result: &str) -> &'static [Option<Color>] {
    match result {
        "1-0" => &[Some(Color::White)],
        "0-1" => &[Some(Color::Black)],
        "decisive" => &[Some(Color::White), Some(Color::Black)],
        _ => &[None],
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let out = &arguments.out;
    let Arguments { rules, min_rating, max_rating, format, scale, unit, .. } = *arguments;
    ensure!(min_rating.zip(max_rating).is_none_or(|(min, max)| min <= max), "--min-rating is above --max-rating");
    ensure!(scale.is_none_or(|scale| scale.is_normal() && scale > 0.0), "--scale must be above 0");
    let winners = arguments.result.iter().flat_map(|result| winners(result)).copied().collect();
    let filter =
        Filter { rules, min_rating, max_rating, winners, player: arguments.player.clone(), format, scale, unit };
    let stop = stop_flag()?;
    let bar = progress_bar(None, "games");
    let began = Instant::now();
    let mut notice = |message| bar.suspend(|| note(message));
    // The first report gives what the directory held before.
    let resumed = OnceCell::new();
    let progress = |totals: Totals| {
        let is_first = resumed.set(totals).is_ok();
        if is_first && totals.games > 0 {
            bar.suspend(|| {
                note(format_args!("{} has {} games; checking the files against them", out.display(), totals.games))
            });
        }
        bar.set_position(totals.games);
    };
    let totals = import(&arguments.files, out, &filter, &stop, &mut notice, &progress).map_err(ArenaError::from)?;
    drop(bar);

    let Totals { games, plies, skipped, filtered, unfinished, .. } = totals;
    if arguments.json {
        say(serde_json::json!(totals));
    } else {
        let new_plies = plies - resumed.get().map_or(0, |before| before.plies);
        let speed = per_second(new_plies, began);
        say(format_args!(
            "{games} games of {plies} plies, {speed} plies a second; {skipped} skipped, {filtered} filtered out"
        ));
        if unfinished > 0 {
            say(format_args!("{unfinished} of them have neither a result nor a score, and will not be trained on"));
        }
    }
    resumable(ensure_finished(!stop.load(Ordering::Relaxed)))
}
