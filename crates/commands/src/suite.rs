//! `lojfer suite`: solving test positions or puzzles.

use std::path::PathBuf;

use anyhow::Result;
use lojfer_arena::suite::{Rate, Results, Suite};
use lojfer_arena::{Allowance, Player};
use serde_json::json;

use crate::Context;
use crate::contest::LimitFlags;
use crate::context::PLAYER_HELP;
use crate::output::{TableFlags, note, progress_bar, say, stop_flag, table};
use crate::rules::RulesFlag;

const DEFAULT_NODES: u64 = 10_000;

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is 10000 nodes. --json also lists the unsolved problems."))]
pub struct Arguments {
    /// An EPD file, or a table of Lichess puzzles
    file: PathBuf,
    /// The solver
    #[arg(long, value_name = "PLAYER", default_value = "default")]
    player: String,
    /// Problems solved at once [default: the cores, divided by the player's threads]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: Option<u16>,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

fn percent(rate: Rate) -> String {
    format!("{:.1}%", 100.0 * rate.solved as f64 / rate.total as f64)
}

fn row(name: String, rate: Rate) -> Vec<String> {
    vec![name, rate.solved.to_string(), rate.total.to_string(), percent(rate)]
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    crate::files::input(&arguments.file)?;
    let player = arguments.limits.player(context, &arguments.player, Allowance::nodes(DEFAULT_NODES))?;
    let player = player.limited(Allowance::default());
    let mut skipped = 0;
    let suite = Suite::read(&arguments.file, arguments.rules.of(&player)?, &mut |message| {
        note(message);
        skipped += 1;
    })?;
    let concurrency = arguments.concurrency.map_or(player.concurrency(), usize::from);
    let bar = progress_bar(Some(suite.size() as u64), "problems");
    let results = suite.run(&player, concurrency, &*stop_flag()?, &|| bar.inc(1))?;
    drop(bar);

    if arguments.output.json {
        let mut report = json!(results);
        report["skipped"] = skipped.into();
        report["search"] = player.search_name().into();
        report["ms_per_move"] = results.thinking.ms_per_move().into();
        report["overran"] = results.thinking.overran().into();
        say(report);
    } else {
        show(&player, &results, skipped);
    }
    let record = |group: &str, rate: &Rate| json!({ "group": group, "solved": rate.solved, "total": rate.total });
    let mut records = vec![record("all", &results.all)];
    records.extend(results.bands.iter().map(|(lowest, rate)| record(&format!("{lowest}+"), rate)));
    records.extend(results.themes.iter().map(|(theme, rate)| record(theme, rate)));
    arguments.output.write_csv(records)
}

fn show(player: &Player, results: &Results, skipped: u64) {
    let bands: Vec<_> = results.bands.iter().map(|(lowest, &rate)| row(format!("{lowest}+"), rate)).collect();
    let themes = results.themes.iter().map(|(theme, &rate)| row(theme.clone(), rate)).collect();
    for (title, rows) in [("rating", bands), ("theme", themes)] {
        if !rows.is_empty() {
            say(format_args!("{}\n", table(&[title, "solved", "total", "rate"], rows)));
        }
    }
    let Rate { solved, total } = results.all;
    let mut summary = format!("{} solved {solved} of {total}, {}", player.description(), percent(results.all));
    if results.max_points > 0 {
        summary += &format!("; {} of {} points", results.points, results.max_points);
    }
    if results.mates_found > 0 {
        summary += &format!("; {} mates seen at any distance", results.mates_found);
    }
    if skipped > 0 {
        summary += &format!("; {skipped} lines skipped");
    }
    say(format_args!("{summary}; {:.2} ms a move", results.thinking.ms_per_move()));
    if let Some(note) = results.thinking.note(&player.name) {
        say(format_args!("Note   {note}"));
    }
}
