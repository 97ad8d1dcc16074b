//! `genfens`: distinct and roughly level openings, for OpenBench's data generation.

use std::collections::HashSet;

use anyhow::{Context, Error, Result, bail};
use lojfer_eval::Model;
use lojfer_rules::text::excerpt;
use lojfer_rules::{Game, Rules};
use lojfer_search::strategy::Random;
use lojfer_search::{SearchSettings, Task, ThreadedSearch};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::host::{Host, inform};

const USAGE: &str = "write `genfens COUNT seed NUMBER book FILE`, with `None` for no book, and then any `plies NUMBER`";
/// The random plies from the start, and from a book's position. Half of the openings get one more, so that either side
/// may be to move.
const PLIES_FROM_START: u8 = 8;
const PLIES_FROM_BOOK: u8 = 2;
/// An opening is kept if a search of this many nodes gives neither side more than this many centipawns.
const NODES: u64 = 500;
const MAX_LEAD: i32 = 250;
const MEMORY_MB: usize = 1;
/// So many attempts in a row that fail mean that there are no more openings.
const MAX_ATTEMPTS: usize = 1000;

struct Request<'a> {
    count: usize,
    seed: u64,
    book: Option<&'a str>,
    plies: Option<u8>,
}

impl<'a> Request<'a> {
    fn read(text: &'a str) -> Result<Self> {
        let mut words = text.split_whitespace();
        let count = words.next().and_then(|count| count.parse().ok()).context(USAGE)?;
        let mut request = Self { count, seed: 0, book: None, plies: None };
        while let Some(key) = words.next() {
            let value = words.next().context(USAGE)?;
            let unreadable = || format!("`{key}` cannot be `{}`", excerpt(value));
            match key {
                "seed" => request.seed = value.parse().with_context(unreadable)?,
                "plies" => request.plies = Some(value.parse().with_context(unreadable)?),
                "book" => request.book = (value != "None").then_some(value),
                _ => bail!("`genfens` has no `{}`; {USAGE}", excerpt(key)),
            }
        }
        Ok(request)
    }
}

/// Carries out `genfens`, whose arguments are `text`. The openings depend only on those and on the network.
pub fn generate_fens(host: &dyn Host, text: &str, model: &dyn Model, rules: Rules) -> Result<()> {
    let request = Request::read(text)?;
    let read_book = |path: &str| host.book(path, rules, request.seed, &mut |message| inform(host, message));
    let mut book = request.book.map(read_book).transpose().map_err(Error::msg)?;
    let plies = usize::from(request.plies.unwrap_or(if book.is_some() { PLIES_FROM_BOOK } else { PLIES_FROM_START }));
    let mut random = Random::seed_from_u64(request.seed);
    let mut settings = SearchSettings::alpha_beta();
    settings.tree.memory_mb = MEMORY_MB;
    let mut search = ThreadedSearch::new(&settings, model);

    let mut seen = HashSet::new();
    let mut printed = 0;
    let mut failures = 0;
    for attempt in 0.. {
        if printed == request.count || host.is_closed() {
            break;
        }
        if failures == MAX_ATTEMPTS {
            bail!("after {printed} openings there is no other that is level; give more `plies`, or another book");
        }
        let mut game = book.as_mut().map_or_else(|| Game::new(rules.start()), |book| book(attempt));
        play_randomly(&mut game, plies + random.random_range(0..2), &mut random);
        if game.outcome().is_none() && seen.insert(game.position().hash()) && is_level(&game, &mut search)? {
            inform(host, format_args!("genfens {}", game.position()));
            printed += 1;
            failures = 0;
        } else {
            failures += 1;
        }
    }
    Ok(())
}

fn play_randomly(game: &mut Game, plies: usize, random: &mut Random) {
    for _ in 0..plies {
        let Some(&mv) = game.position().legal_moves().choose(random) else { return };
        game.play(mv);
    }
}

fn is_level(game: &Game, search: &mut ThreadedSearch) -> Result<bool> {
    search.think(game, &Task::nodes(NODES), |_, _| false)?;
    let lines = search.search().lines();
    Ok(lines.first().is_some_and(|line| line.mate.is_none() && line.value.centipawns().abs() <= MAX_LEAD))
}
