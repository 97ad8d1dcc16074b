use std::path::PathBuf;

use anyhow::Result;
use lojfer_arena::suite::{Rate, Results, Suite};
use lojfer_arena::{Allowance, Player};

use super::contest::LimitFlags;
use crate::network::PLAYER_HELP;
use crate::output::{CsvFlag, note, progress_bar, say, stop_flag, table};

const DEFAULT_NODES: u64 = 10_000;

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is 10000 nodes."))]
pub struct Arguments {
    /// An EPD file, or a table of Lichess puzzles
    file: PathBuf,
    /// The solver
    #[arg(long, value_name = "PLAYER", default_value = "default")]
    player: String,
    /// Problems solved at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: Option<u16>,
    /// Print one JSON object, which also lists the unsolved problems
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    csv: CsvFlag,
    #[command(flatten)]
    limits: LimitFlags,
}

fn row(name: String, Rate { solved, total }: Rate) -> Vec<String> {
    vec![name, solved.to_string(), total.to_string(), format!("{:.1}%", 100.0 * solved as f64 / total as f64)]
}

pub fn run(arguments: &Arguments) -> Result<()> {
    crate::files::input(&arguments.file)?;
    let player =
        arguments.limits.player(&arguments.player, Allowance::nodes(DEFAULT_NODES))?.limited(Allowance::default());
    let mut skipped = 0;
    let suite = Suite::read(&arguments.file, &mut |message| {
        note(message);
        skipped += 1;
    })?;
    let threads = arguments.concurrency.map_or_else(lojfer_eval::cores, usize::from);
    let bar = progress_bar(Some(suite.size() as u64), "problems");
    let results = suite.run(&player, threads, &*stop_flag()?, &|| bar.inc(1))?;
    drop(bar);

    if arguments.json {
        let mut report = serde_json::json!(results);
        report["skipped"] = skipped.into();
        report["search"] = player.search_name().into();
        say(report);
    } else {
        show(&player, &results, skipped);
    }
    let bands = results.bands.iter().map(|(lowest, rate)| (format!("{lowest}+"), rate));
    let groups = [("all".to_owned(), &results.all)]
        .into_iter()
        .chain(bands)
        .chain(results.themes.iter().map(|(theme, rate)| (theme.clone(), rate)));
    arguments.csv.write(
        groups.map(|(group, rate)| serde_json::json!({ "group": group, "solved": rate.solved, "total": rate.total })),
    )
}

fn show(player: &Player, results: &Results, skipped: u64) {
    let bands = results.bands.iter().map(|(lowest, &rate)| row(format!("{lowest}+"), rate)).collect();
    let themes = results.themes.iter().map(|(theme, &rate)| row(theme.clone(), rate)).collect();
    for (title, rows) in [("rating", bands), ("theme", themes)] {
        if !Vec::is_empty(&rows) {
            let heading = [title, "solved", "total", "rate"].map(str::to_owned).to_vec();
            say(format_args!("{}\n", table(std::iter::once(heading).chain(rows))));
        }
    }
    let [_, solved, total, rate] = &row(String::new(), results.all)[..] else { unreachable!("a row has four cells") };
    let extras = [
        (results.max_points > 0).then(|| format!("{} of {} points", results.points, results.max_points)),
        (results.mates_found > 0).then(|| format!("{} mates seen at any distance", results.mates_found)),
        (skipped > 0).then(|| format!("{skipped} lines skipped")),
    ];
    let extras: String = extras.into_iter().flatten().map(|extra| format!("; {extra}")).collect();
    say(format_args!("{} solved {solved} of {total}, {rate}{extras}", player.description()));
}
