//! What a player's moves cost, measured on one thread with nothing else running.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use lojfer_search::Counts;
use serde::{Deserialize, Serialize};

use crate::{ArenaError, Openings, Player, Seat};

/// The player plays itself for at least this long.
const MIN_TIME: Duration = Duration::from_millis(100);
/// Its games are cut at this many plies.
const MAX_PLIES: usize = 40;

/// The costs of a player's search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// Positions evaluated a second.
    pub nodes_per_second: f64,
    /// Positions evaluated a move.
    pub nodes_per_move: f64,
    /// The share of positions that a transposition or a deep network's cache saved evaluating.
    pub cache_hits: f64,
    /// The memory in use after a move, for each node that the search kept or made.
    pub bytes_per_node: f64,
}

impl Costs {
    pub(super) fn measure(player: &Player, stop: &AtomicBool) -> Result<Self, ArenaError> {
        let cache_hits = || player.search().and_then(|(model, _)| model.usage()).map_or(0, |usage| usage.cache_hits);
        let mut openings = Openings::generated(player.rules_or(None)?, 0);
        let mut seats = [Seat::new(player, stop), Seat::new(player, stop)];
        let mut counts = Counts::default();
        let mut moves = 0;
        let mut bytes = 0;
        let mut time = Duration::ZERO;
        let began = Instant::now();
        let cache_hits_before = cache_hits();
        for number in (0..).take_while(|&number| number == 0 || began.elapsed() < MIN_TIME) {
            let mut game = openings.get(number);
            for seat in &mut seats {
                seat.new_game(&game, number as u64)?;
            }
            while game.moves().len() < MAX_PLIES && game.outcome().is_none() {
                let seat = &mut seats[game.moves().len() % 2];
                let reply = seat.choose(&game)?;
                if let Some(search) = seat.search() {
                    counts += search.counts();
                    bytes += search.bytes();
                }
                moves += 1;
                time += reply.time;
                game.play(reply.mv);
            }
        }
        let nodes = counts.evaluations as f64;
        let cached = (cache_hits() - cache_hits_before) as f64;
        Ok(Self {
            nodes_per_second: nodes / time.as_secs_f64(),
            nodes_per_move: nodes / f64::from(moves),
            cache_hits: (counts.transpositions as f64 + cached) / (nodes + counts.transpositions as f64),
            bytes_per_node: bytes as f64 / (nodes + counts.reused as f64),
        })
    }
}
