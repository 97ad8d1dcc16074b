//! Tournaments, and ratings against anchors.

use std::path::PathBuf;

use lojfer_arena::{Allowance, Contest, Ladder, Meeting, Openings, Tally};
use pyo3::prelude::*;
use serde_json::json;

use crate::contest::{Terms, figures};
use crate::errors::{arena_error, invalid};
use crate::host::Host;
use crate::player::Player;

fn contest_of(players: &[PyRef<Player>], terms: &str, host: &Host) -> PyResult<(Contest, Vec<String>)> {
    let players: Vec<&Player> = players.iter().map(|player| &**player).collect();
    Terms::parse(terms)?.contest(&players, host)
}

/// Plays a round robin or a gauntlet, and returns its figures as JSON and what its book had to skip.
#[pyfunction]
pub fn tournament(
    py: Python,
    players: Vec<PyRef<Player>>,
    terms: &str,
    gauntlet: bool,
) -> PyResult<(String, Vec<String>)> {
    let host = Host::new(py);
    let (mut contest, skipped) = contest_of(&players, terms, &host)?;
    if gauntlet {
        contest.pairings.retain(|pairing| pairing[0] == 0);
    }
    let standings = host.run(|stop| contest.play(stop, &mut |_| ()).map_err(arena_error))?;
    let ratings = Tally::ratings(players.len(), &standings.tallies);
    let ratings = ratings.iter().zip(contest.limited_players());
    let ratings: Vec<_> = ratings
        .map(|(rating, player)| json!([player.name, player.search_name(), rating.elo, rating.elo_error]))
        .collect();
    let pairings: Vec<_> = standings.tallies.iter().map(|tally| json!([tally.players, figures(tally)])).collect();
    Ok((json!({ "ratings": ratings, "pairings": pairings }).to_string(), skipped))
}

/// Rates the first player as `lojfer rate` does. The others are full-strength anchors with these `ratings`.
#[pyfunction]
pub fn rate(
    py: Python,
    players: Vec<PyRef<Player>>,
    ratings: Vec<f64>,
    stockfish: Option<PathBuf>,
    terms: &str,
) -> PyResult<String> {
    let host = Host::new(py);
    let (contest, _) = contest_of(&players, terms, &host)?;
    let rules = contest.openings.rules();
    Ladder::check_rules(rules).map_err(arena_error)?;
    let (player, anchors) = contest.players.split_first().ok_or_else(|| invalid("there is no player"))?;
    let mut player = player.clone();
    player.allowance = player.allowance.or(contest.allowance).or(Allowance::move_time(Ladder::MOVE_TIME));
    let player = player.into_engine();
    let anchor_time = Ladder::anchor_time(&player);
    let ladder = Ladder::standard(stockfish, anchors.iter().cloned().zip(ratings).collect());
    let placing = host.run(|stop| {
        let mut play = |&Meeting { players, pairs, number, .. }: &Meeting| {
            let mut meeting = Contest::new(players.map(Clone::clone).into(), pairs);
            meeting.seed = contest.seed.wrapping_add(number);
            meeting.openings = Openings::generated(rules, meeting.seed);
            meeting.allowance = anchor_time;
            meeting.concurrency = contest.concurrency;
            meeting.play(stop, &mut |_| ())
        };
        ladder.place(&player, contest.rounds, &mut play).map_err(arena_error)
    })?;
    let figures = json!({
        "name": player.name,
        "search": player.search_name(),
        "elo": placing.rating.elo,
        "elo_error": placing.rating.elo_error,
        "absolute": placing.is_absolute,
        "anchors": placing.results,
        "ms_per_move": placing.thinking.ms_per_move(),
        "overran": placing.thinking.overran(),
    });
    Ok(figures.to_string())
}
