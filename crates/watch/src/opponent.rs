//! A network's move in a game against a person.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, UNIX_EPOCH};

use lojfer_arena::{Allowance, Seat};
use lojfer_engine::Weakening;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::games::{self, GameText};
use crate::networks::Checkpoint;
use crate::server::App;

const MAX_MOVE_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    game: GameText,
    network: Option<Checkpoint>,
    elo: Option<u32>,
    skill: Option<u32>,
    /// The network's seconds left and its increment, as in `58.2+1`.
    clock: Option<String>,
}

pub(crate) fn reply(app: &App, request: &Request) -> Result<Value> {
    let game = request.game.searchable()?;
    let mut player = app.networks.player_for(&game, &app.folder, request.network.as_ref())?;
    player.allowance = Allowance::move_time(MAX_MOVE_TIME);
    player.allowance.time_control =
        request.clock.as_deref().map(str::parse).transpose().map_err(RequestError::bad_input)?;
    let mut player = player.into_engine();
    if let Some(elo) = request.elo {
        player = player.weakened(Weakening::Elo(elo.to_string().parse().map_err(RequestError::bad_input)?))?;
    }
    if let Some(level) = request.skill {
        player = player.weakened(Weakening::Skill(level.to_string().parse().map_err(RequestError::bad_input)?))?;
    }

    let _slot = app.take_slot()?;
    let never_stop = AtomicBool::new(false);
    let mut seat = Seat::new(&player, &never_stop);
    let seed = UNIX_EPOCH.elapsed()?.as_nanos() as u64;
    seat.new_game(&game, seed)?;
    let reply = seat.choose(&game)?;
    let position = game.position();
    Ok(json!({
        "move": games::move_json(position, reply.mv),
        "accepts_draw": reply.score.is_some_and(|score| score.accepts_draw(position.fullmove_number())),
    }))
}
