//! `lojfer perft`: counting move sequences, to check the move generator.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use lojfer_rules::{Epd, Position, Rules};
use lojfer_store::text::Lines;

use crate::board::{castling_style, start_position};
use crate::output::{failed, note, say, short};

/// Deeper counts would take years, and overflow.
const MAX_DEPTH: u32 = 64;

#[derive(clap::Args)]
pub struct Arguments {
    /// The position [default: the start]
    #[arg(long, conflicts_with = "suite")]
    fen: Option<String>,
    /// The rule set, such as torpedo or nocastle+3check
    #[arg(long, value_name = "NAME", default_value_t)]
    rules: Rules,
    /// Plies to count to; with --suite, the deepest count to check
    #[arg(long, required_unless_present = "suite", value_parser = clap::value_parser!(u32).range(0..=i64::from(MAX_DEPTH)))]
    depth: Option<u32>,
    /// A file of lines such as `FEN ;D1 20 ;D2 400`, or of `epd FEN` and `perft DEPTH COUNT` lines
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// With --suite, skip counts above this
    #[arg(long, value_name = "N", requires = "suite")]
    max_count: Option<u64>,
}

struct Case {
    line: usize,
    position: Position,
    depth: u32,
    count: u64,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let began = Instant::now();
    let (count, wrong) = match &arguments.suite {
        Some(path) => check_suite(path, arguments)?,
        None => (divide(arguments)?, 0),
    };
    let seconds = began.elapsed().as_secs_f64();
    note(format_args!("{seconds:.2} s, {} a second", short(count as f64 / seconds)));
    say(count);
    ensure!(wrong == 0, failed(format!("{wrong} counts differ from the file's")));
    Ok(())
}

/// Prints the count under each move, and returns their sum.
fn divide(arguments: &Arguments) -> Result<u64> {
    let position = start_position(arguments.fen.as_deref(), arguments.rules)?;
    let Some(remaining_depth) = arguments.depth.and_then(|depth| depth.checked_sub(1)) else { return Ok(1) };
    let style = castling_style(&position);
    let mut moves = position.legal_moves();
    moves.sort_by_key(|mv| mv.uci(style));
    let mut total = 0;
    for mv in moves {
        let count = position.after(mv).perft(remaining_depth);
        say(format_args!("{}: {count}", mv.uci(style)));
        total += count;
    }
    Ok(total)
}

/// Returns the sum of the counts made, and how many of them differ from the file's.
fn check_suite(path: &Path, arguments: &Arguments) -> Result<(u64, usize)> {
    let mut cases = read_suite(path, arguments.rules)?;
    let max_depth = arguments.depth.unwrap_or(MAX_DEPTH);
    let max_count = arguments.max_count.unwrap_or(u64::MAX);
    cases.retain(|case| case.depth <= max_depth && case.count <= max_count);
    ensure!(!cases.is_empty(), "{}: it has no count to check; lines look like `FEN ;D1 20 ;D2 400`", path.display());
    let mut total = 0;
    let mut wrong = 0;
    for Case { line, position, depth, count } in &cases {
        let found = position.perft(*depth);
        total += found;
        if found != *count {
            wrong += 1;
            say(format_args!("{}:{line}: depth {depth} gives {found}, not {count}, in {position}", path.display()));
        }
    }
    say(format_args!("{} of {} counts agree", cases.len() - wrong, cases.len()));
    Ok((total, wrong))
}

fn read_suite(path: &Path, rules: Rules) -> Result<Vec<Case>> {
    let file = lojfer_store::text::open(path).with_context(|| path.display().to_string())?;
    let mut cases = Vec::new();
    let mut position = None;
    for (text, line) in Lines::new(file).zip(1..) {
        let read = || {
            for (depth, count) in read_line(text?.trim(), rules, &mut position)? {
                let numbers = depth.parse().ok().zip(count.trim().parse().ok());
                let (depth, count) =
                    numbers.with_context(|| format!("`{depth} {count}` is not a depth and a count"))?;
                let position = position.context("a count comes before any position")?;
                cases.push(Case { line, position, depth, count });
            }
            anyhow::Ok(())
        };
        read().with_context(|| format!("{}:{line}", path.display()))?;
    }
    Ok(cases)
}

/// Notes the line's position, if it has one, and returns its depths and counts.
fn read_line(text: &str, rules: Rules, position: &mut Option<Position>) -> Result<Vec<(String, String)>> {
    match text.split_once(char::is_whitespace).unwrap_or((text, "")) {
        ("" | "id", _) => Ok(Vec::new()),
        (word, _) if word.starts_with('#') => Ok(Vec::new()),
        ("perft", numbers) => match numbers.trim().split_once(char::is_whitespace) {
            Some((depth, count)) => Ok(vec![(depth.to_owned(), count.to_owned())]),
            None => bail!("write it as `perft DEPTH COUNT`"),
        },
        _ => {
            let epd = Epd::read(text.strip_prefix("epd ").unwrap_or(text), rules)?;
            *position = Some(epd.position);
            let depth_and_count = |(code, count): (String, _)| Some((code.strip_prefix('D')?.to_owned(), count));
            Ok(epd.operations.into_iter().filter_map(depth_and_count).collect())
        }
    }
}
