//! A network's move in a game against a person.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, UNIX_EPOCH};

use lojfer_arena::{Allowance, Seat};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::games::{self, GameText};
use crate::networks::Checkpoint;
use crate::server::App;

const LONGEST_MOVE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    game: GameText,
    network: Option<Checkpoint>,
    elo: Option<u32>,
    /// Its seconds left and its increment, as in `58.2+1`.
    clock: Option<String>,
}

pub(crate) fn reply(app: &App, request: &Request) -> Result<Value> {
    let game = request.game.searchable()?;
    let mut player = app.networks.player(&app.folder, request.network.as_ref())?;
    player.allowance = Allowance::move_time(LONGEST_MOVE);
    player.allowance.time_control = request.clock.as_deref().map(str::parse).transpose().map_err(Refusal::bad_input)?;
    let player = match request.elo {
        Some(elo) => {
            elo.to_string().parse().and_then(|strength| player.weakened(strength)).map_err(Refusal::bad_input)?
        }
        None => player.into_engine(),
    };

    let _slot = app.searches.take()?;
    let never = AtomicBool::new(false);
    let mut seat = Seat::new(&player, &never);
    seat.new_game(&game, UNIX_EPOCH.elapsed()?.as_nanos() as u64)?;
    let reply = seat.choose(&game)?;
    let position = game.position();
    Ok(json!({
        "move": games::of_move(position, reply.mv),
        "accepts_draw": reply.score.is_some_and(|score| score.accepts_draw(position.fullmove_number())),
    }))
}
