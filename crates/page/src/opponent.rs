//! A network's move in a game against a person.

use std::time::Duration;

use anyhow::{Context, Error, Result};
use lojfer_engine::{Allowance, Limits, Signal, Thinker, TimeControl, Weakening};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Searcher;
use crate::games::{self, GameText};

const MAX_MOVE_TIME: Duration = Duration::from_secs(1);
/// Kept on the clock for a move during which the system runs something else.
const OVERHEAD: Duration = Duration::from_millis(15);
/// Enough for a second's search, and little enough for a phone.
const MEMORY_MB: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    game: GameText,
    elo: Option<u32>,
    skill: Option<u32>,
    /// The network's seconds left and its increment, as in `58.2+1`.
    clock: Option<String>,
}

pub(crate) fn reply(request: &Request, searcher: &Searcher) -> Result<Value> {
    let game = request.game.searchable()?;
    let time_control: Option<TimeControl> = request.clock.as_deref().map(str::parse).transpose().map_err(Error::msg)?;
    let allowance = Allowance::move_time(MAX_MOVE_TIME);
    let mut player = searcher.player_for(&game)?;
    player.choose_search_for_time(allowance);
    if let Some(elo) = request.elo {
        player.weaken(Weakening::Elo(elo.to_string().parse().map_err(Error::msg)?), allowance)?;
    }
    if let Some(level) = request.skill {
        player.weaken(Weakening::Skill(level.to_string().parse().map_err(Error::msg)?), allowance)?;
    }
    player.search.tree.memory_mb = MEMORY_MB;

    let mut thinker = Thinker::new(&player)?;
    thinker.threaded.reset(searcher.seed);
    let clock = time_control.map(|control| control.start());
    let limits = Limits { move_time: allowance.move_time, clock, overhead: OVERHEAD, ..Limits::default() };
    let mut task = thinker.task(&limits);
    task.shortest_mate = true;
    let host = searcher.host;
    let began = host.now();
    thinker.think(&game, &task, &limits, |_, _| {
        if host.is_abandoned() { Signal::Stop } else { Signal::Elapsed(host.now() - began) }
    })?;
    let reply = thinker.conclude(host.now() - began).context("there is no legal move")?;
    let position = game.position();
    Ok(json!({
        "move": games::move_json(position, reply.mv),
        "accepts_draw": reply.score.is_some_and(|score| score.accepts_draw(position.fullmove_number())),
        "seconds": reply.time.as_secs_f64(),
    }))
}
