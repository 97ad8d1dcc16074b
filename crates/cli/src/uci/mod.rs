//! The UCI protocol. This thread only reads and answers at once; whatever may take time is queued for the engine's.

mod engine;
mod go;
mod info;
mod options;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use crossbeam::channel;
use engine::{Engine, Job, Signals};
use go::Go;
use lojfer_rules::text::{Lines, excerpt};
use lojfer_rules::{Game, MAX_PLIES, Position};

use crate::output::{Exit, say};

const COMMANDS: [&str; 11] =
    ["uci", "isready", "setoption", "ucinewgame", "position", "go", "stop", "ponderhit", "quit", "debug", "register"];

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// The network file or run, with any settings after commas [default: the built-in network]
    #[arg(long, value_name = "FILE")]
    net: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (jobs, queue) = channel::unbounded();
    let engine = Engine::new(arguments.net.as_deref());
    let options = engine.options().declarations();
    let thread = std::thread::spawn(move || engine.serve(&queue));
    // The searches that have been asked for and have not yet given their move.
    let mut searches: Vec<Arc<Signals>> = Vec::new();

    for line in Lines::new(std::io::stdin().lock()) {
        let line = match line {
            Ok(line) => line,
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => format!("({error})"),
            Err(_) => break,
        };
        searches.retain(|search| !search.has_answered());
        // The protocol asks that unknown words before a command be skipped.
        let mut words = line.split_whitespace().skip_while(|word| !COMMANDS.contains(word));
        let (command, rest) = (words.next(), words.collect::<Vec<_>>());
        let job = match command {
            Some("uci") => {
                say(format_args!("id name Lojfer {}\nid author the Lojfer developers", env!("CARGO_PKG_VERSION")));
                say(format_args!("{options}uciok"));
                continue;
            }
            Some("isready") if !searches.is_empty() => {
                say("readyok");
                continue;
            }
            Some("isready") => Job::Ready,
            Some("setoption") => Job::SetOption(rest.join(" ")),
            Some("ucinewgame") => Job::NewGame,
            Some("position") => Job::Position(read_position(&rest)),
            Some("go") => {
                searches.iter().for_each(|search| search.stop_if_endless());
                let go = Go::read(&rest);
                let signals = Arc::new(Signals::new(&go));
                searches.push(Arc::clone(&signals));
                Job::Go(go, signals)
            }
            Some("stop" | "quit") => {
                searches.iter().for_each(|search| search.stop());
                if command == Some("quit") { break } else { continue }
            }
            Some("ponderhit") => {
                searches.iter().for_each(|search| search.ponder_hit());
                continue;
            }
            None if !line.trim().is_empty() => {
                say(format_args!("info string unknown command `{}`", excerpt(&line)));
                continue;
            }
            _ => continue,
        };
        if jobs.send(job).is_err() {
            break;
        }
    }
    // A script that pipes in `go nodes 1000` and ends still gets its answer.
    searches.iter().for_each(|search| search.stop_if_endless());
    drop(jobs);
    Ok(thread.join().map_err(|_| Exit::Failed("the engine's thread panicked".to_owned()))?)
}

fn read_position(words: &[&str]) -> Result<Game> {
    let (setup, moves) = words.split_at(words.iter().position(|&word| word == "moves").unwrap_or(words.len()));
    let mut game = Game::new(match setup {
        ["startpos"] => Position::default(),
        ["fen", fields @ ..] => fields.join(" ").parse()?,
        _ => anyhow::bail!("write `position startpos` or `position fen FEN`, and then any `moves`"),
    });
    anyhow::ensure!(moves.len() <= MAX_PLIES + 1, "a game may have at most {MAX_PLIES} plies");
    for (number, text) in moves.iter().enumerate().skip(1) {
        game.play(game.position().parse_uci(text).with_context(|| format!("move {number}"))?);
    }
    Ok(game)
}
