//! `lojfer selfplay`: a player's games against itself as shards, with no training.

mod move_only;
mod store;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use lojfer_arena::{Allowance, Openings, Origin, Player, PlayerSpec};
use lojfer_eval::Model;
use lojfer_search::{Purpose, Searches, keys};
use lojfer_selfplay::{Plan, Pool};
use serde_json::{Map, json};
use store::Store;

use crate::Context;
use crate::context::PLAYER_HELP;
use crate::output::{ensure_finished, failed, note, per_second, progress_bar, resumable, say, stop_flag};
use crate::rules::RulesFlag;

const POLL: Duration = Duration::from_millis(50);
/// The keys of `[selfplay]` that a player without a self-play search obeys.
const OPENING_KEYS: [&str; 4] = ["start", "book_share", "opening_plies", "max_plies"];

#[derive(clap::Args)]
#[command(after_help = format!(
    "{PLAYER_HELP}\nHere a network plays as in a run, with its keys on top, and teaches its search's policy. An outside \
     engine, or a player with a movetime or depth, teaches the moves that it plays."
))]
pub struct Arguments {
    /// Who plays both sides
    player: String,
    /// How many games the directory is to hold
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 40))]
    games: u64,
    /// A new directory for the shards, or that of these games, to resume or extend them
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    rules: RulesFlag,
    /// Simulations a move, or an outside engine's nodes [default: 48, as in a run]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    nodes: Option<u64>,
    /// Openings from a PGN or Polyglot file, or a FEN on each line. Up to `opening_plies` random plies follow, as in a run
    #[arg(long, value_name = "FILE")]
    book: Option<PathBuf>,
    /// A key of a config's [selfplay] or [search], as in --set opening_plies=0
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Seeds the openings and the searches' noise
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Threads that play games [default: the cores over the player's threads]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    concurrency: Option<u16>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The model of a player that can play as in a run.
fn searching_model(player: &Player) -> Option<Arc<dyn Model>> {
    let Allowance { move_time, depth, .. } = player.allowance;
    let is_plain = move_time.is_none() && depth.is_none() && player.threads() == 1 && player.strength().is_none();
    player.search().filter(|_| is_plain).map(|(model, _)| Arc::clone(model))
}

fn plan(arguments: &Arguments, searches: &Searches, player: &Player, book: Option<&Openings>) -> Result<Plan> {
    let mut plan = Plan::seeded(arguments.seed);
    plan.rules = arguments.rules.of(player)?;
    plan.search = searches.default_for(Purpose::SelfPlay);
    if let Some(book) = book {
        plan.book = book.clone().into_lines().into();
    }
    let is_searching = searching_model(player).is_some();
    let mut given = Map::new();
    if is_searching {
        let search_keys = searches.all_keys();
        given = PlayerSpec::read(&arguments.player)?.keys;
        given.retain(|key, _| search_keys.contains_key(key));
        given.extend(player.allowance.nodes.map(|nodes| ("nodes".to_owned(), nodes.into())));
    }
    for text in &arguments.set {
        let (key, value) = text.split_once('=').with_context(|| format!("--set {text}: write it as KEY=VALUE"))?;
        // A section's name, as in `selfplay.nodes`, is allowed and ignored.
        let key = key.trim().rsplit('.').next().unwrap_or_default();
        if !is_searching && !OPENING_KEYS.contains(&key) {
            bail!("--set {text}: this player has no self-play search, and takes only {}", OPENING_KEYS.join(", "));
        }
        given.insert(key.to_owned(), keys::typed(value));
    }
    Ok(plan.with_keys(&given)?)
}

/// All that decides the games, so that no others are added to them.
fn origin(player: &Player, plan: &Plan, book: Option<&Openings>, stop: &AtomicBool) -> Result<Origin> {
    let mut origin = Origin::default();
    let mut game_keys = keys::of(&plan.games);
    if searching_model(player).is_some() {
        origin.include("the player", player.model_origin());
        origin.set_search(&plan.search, Purpose::SelfPlay)?;
    } else {
        player.check_keys()?;
        origin.include("the player", player.origin(stop)?);
        game_keys.retain(|key, _| OPENING_KEYS.contains(&key.as_str()));
    }
    origin.set_keys(game_keys, &keys::of(&Plan::default().games));
    origin.set("`seed`", plan.seed);
    if !plan.rules.is_chess() {
        origin.set("the rule set", plan.rules);
    }
    if let Some(book) = book {
        origin.parts.add("the book", book.identity());
    }
    Ok(origin)
}

fn play_as_in_a_run(
    plan: Plan,
    model: Arc<dyn Model>,
    threads: usize,
    store: &mut Store,
    stop: &AtomicBool,
) -> Result<()> {
    let pool = Pool::start(plan, model, threads, store.missing()).map_err(failed)?;
    while !store.missing().is_empty() && !stop.load(Ordering::Relaxed) {
        if let Some(played) = pool.receive(POLL).map_err(failed)? {
            store.add(played.record)?;
        }
    }
    Ok(())
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let mut player = context.player(&arguments.player)?;
    ensure!(player.allowance.time_control.is_none(), "self-play has no clocks; give the player `nodes` or `movetime`");
    player.allowance = player.allowance.or(arguments.nodes.map(Allowance::nodes).unwrap_or_default());
    let rules = arguments.rules.of(&player)?;
    let book = arguments.book.as_deref().map(|path| Openings::from_book(path, rules, 0, &mut note)).transpose()?;
    let plan = plan(arguments, &context.catalogue.searches, &player, book.as_ref())?;
    let player = player.limited(Allowance::nodes(plan.games.nodes));
    let threads = arguments.concurrency.map_or(player.concurrency(), usize::from);
    let stop = stop_flag()?;
    let origin = origin(&player, &plan, book.as_ref(), &stop)?;
    let bar = progress_bar(Some(arguments.games), "games");
    let mut store = Store::open(&arguments.out, &origin, arguments.games, bar)?;
    let positions_before = store.positions;
    let began = Instant::now();
    let outcome = match searching_model(&player) {
        Some(model) => play_as_in_a_run(plan, model, threads, &mut store, &stop),
        None => move_only::play(&player, &plan, threads, &mut store, &stop),
    };
    store.save()?;
    outcome?;

    let is_finished = store.missing().is_empty();
    let games = store.missing().start;
    let positions = store.positions;
    drop(store);
    if arguments.json {
        say(json!({ "games": games, "positions": positions, "finished": is_finished }));
    } else {
        let speed = per_second(positions - positions_before, began);
        let out = arguments.out.display();
        say(format_args!("{games} games of {positions} positions in {out}, {speed} positions a second"));
    }
    resumable(ensure_finished(is_finished))
}
