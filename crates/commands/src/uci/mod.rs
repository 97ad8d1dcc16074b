//! `lojfer uci`: the engine's protocol over standard input and output, with networks and books from files.

mod relay;

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Error, Result};
use lojfer_arena::{Openings, PlayerSpec};
use lojfer_engine::Network;
use lojfer_engine::name::Keys;
use lojfer_engine::uci::{Book, Host, Session, generate_fens};
use lojfer_eval::Placement;
use lojfer_models::{Loader, Source};
use lojfer_rules::Rules;
use lojfer_store::text::Lines;

use crate::Context;
use crate::output::{is_stdout_closed, say};
use crate::rules::RulesFlag;

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// The network file or run, with any settings after commas [default: the built-in network]
    #[arg(long, value_name = "FILE")]
    net: Option<String>,
    #[command(flatten)]
    rules: RulesFlag,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let host = Arc::new(Terminal { loader: context.catalogue.loader.clone(), ..Terminal::default() });
    let network = arguments.net.as_deref().unwrap_or_default();
    let session = Session::new(host.clone(), context.catalogue.searches.clone(), network).under(arguments.rules.rules);
    host.later_loader.get_or_init(|| context.resident_catalogue().loader);
    let lines = Lines::new(io::stdin()).map_while(|line| match line {
        Err(error) if error.kind() == ErrorKind::InvalidData => Some(format!("({error})")),
        line => line.ok(),
    });
    match context.sibling() {
        Some(sibling) => relay::serve(session, lines, sibling),
        None => session.serve(lines).map_err(Error::msg),
    }
}

/// Carries out the command line `"genfens ..." quit`. `None` for any other.
pub fn run_as_openbench_does() -> Option<Result<()>> {
    let line = std::env::args_os().skip(1).collect::<Vec<_>>().join(" ".as_ref());
    let line = line.to_string_lossy();
    let words: Vec<_> = line.strip_suffix(" quit").unwrap_or(&line).split_whitespace().collect();
    let ["genfens", request @ ..] = words.as_slice() else { return None };
    Some(print_openings(&request.join(" ")))
}

fn print_openings(request: &str) -> Result<()> {
    let host = Terminal::default();
    let network = host.loader.load(&Source::Default, &Placement::default())?;
    generate_fens(&host, request, network.model.as_ref(), network.rules.unwrap_or_default())
}

#[derive(smart_default::SmartDefault)]
struct Terminal {
    loader: Loader,
    /// It takes over once input has been read, which starting afresh would lose.
    later_loader: OnceLock<Loader>,
    #[default(Instant::now())]
    started: Instant,
    /// The time of that start, since the epoch.
    #[default(UNIX_EPOCH.elapsed().unwrap_or_default())]
    start_time: Duration,
}

impl Host for Terminal {
    fn send(&self, text: &str) {
        say(text);
    }

    fn is_closed(&self) -> bool {
        is_stdout_closed()
    }

    fn now(&self) -> Duration {
        self.start_time + self.started.elapsed()
    }

    fn keys(&self, name: &str) -> Result<Keys, String> {
        PlayerSpec::read(name).map(|spec| spec.keys).map_err(|error| error.to_string())
    }

    fn network(&self, name: &str, placement: &Placement) -> Result<Network, String> {
        let source = PlayerSpec::read(name).and_then(|spec| spec.source()).map_err(|error| error.to_string())?;
        let loader = self.later_loader.get().unwrap_or(&self.loader);
        let loaded = loader.load(&source, placement).map_err(|error| error.to_string())?;
        Ok(Network { model: loaded.model, digest: loaded.digest, rules: loaded.rules })
    }

    fn book(&self, path: &str, rules: Rules, seed: u64, skipped: &mut dyn FnMut(String)) -> Result<Book, String> {
        let mut openings =
            Openings::from_book(path.as_ref(), rules, seed, skipped).map_err(|error| error.to_string())?;
        Ok(Box::new(move |number| openings.get(number)))
    }
}
