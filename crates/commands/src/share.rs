//! `lojfer share`: a static site that plays a network in the browser.

use std::path::PathBuf;

use anyhow::{Result, bail};
use lojfer_arena::PlayerSpec;
use serde_json::json;

use crate::output::{note, say, short};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run (runs/a, or runs/a@12 for a generation), a sparse network's file, or default
    player: String,
    /// The site's folder: a new or empty one, or an earlier site, which is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// What the site calls the network [default: its run's or its file's name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { player, out, name, json }: &Arguments) -> Result<()> {
    let spec = PlayerSpec::read(player)?;
    let is_setting = |(key, value): &(&String, &serde_json::Value)| *key != "name" || *value != player;
    if let Some((key, _)) = spec.keys.iter().find(is_setting) {
        bail!("a site takes a network alone, as its visitors choose the search and the strength; drop `{key}`");
    }
    let program = std::env::current_exe()?.canonicalize()?;
    let modules = program.parent().unwrap_or(&program);
    let shared = lojfer_watch::share(&spec.source()?, name.as_deref(), modules, out)?;
    for problem in &shared.problems {
        note(format_args!("warning: {problem}"));
    }
    if *json {
        say(json!({ "site": out.to_string_lossy(), "bytes": shared.bytes, "generations": shared.generations }));
    } else {
        say(out.join("index.html").display());
        note(format_args!("The site has {}B. Put its folder on any static host.", short(shared.bytes as f64)));
        note("To try it first, run `python3 -m http.server --bind 127.0.0.1` in that folder.");
    }
    Ok(())
}
