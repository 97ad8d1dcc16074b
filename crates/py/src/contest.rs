use std::path::PathBuf;
use std::time::Duration;

use lojfer_arena::{Allowance, Contest, Openings};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::host::Host;
use crate::player::Player;
use crate::{arena_error, invalid};

#[derive(Deserialize)]
struct Terms {
    games: usize,
    nodes: Option<u64>,
    movetime: Option<u32>,
    tc: Option<String>,
    book: Option<PathBuf>,
    chess960: bool,
    max_moves: Option<u32>,
    seed: u64,
    concurrency: Option<u16>,
    pgn: Option<PathBuf>,
    /// Play only these pairs, and return them as text.
    part: Option<(usize, usize)>,
    /// Such texts, whose pairs need not be played again.
    #[serde(default)]
    parts: String,
}

/// Plays a match, and returns its figures as JSON and what its book had to skip.
#[pyfunction]
pub fn contest(py: Python, first: &Player, second: &Player, terms: &str) -> PyResult<(String, Vec<String>)> {
    let (terms, mut host): (Terms, _) = (serde_json::from_str(terms).map_err(invalid)?, Host::new(py));
    let mut contest = Contest::new(vec![first.seated(&mut host)?, second.seated(&mut host)?], terms.games.div_ceil(2));
    let (mut allowance, mut skipped) = (Allowance::default(), Vec::new());
    (allowance.nodes, allowance.move_time) =
        (terms.nodes, terms.movetime.map(|time| Duration::from_millis(time.into())));
    allowance.time_control = terms.tc.map(|text| text.parse()).transpose().map_err(invalid::<String>)?;
    contest.openings = match &terms.book {
        Some(path) => {
            Openings::from_book(path, terms.seed, &mut |message| skipped.push(message)).map_err(arena_error)?
        }
        None => Openings::generated(terms.seed, terms.chess960),
    };
    (contest.allowance, contest.seed, contest.pgn, contest.parts) = (allowance, terms.seed, terms.pgn, terms.parts);
    contest.adjudication.max_moves = terms.max_moves;
    contest.concurrency = terms.concurrency.map_or(contest.concurrency, usize::from);
    let outcome = host.run(|stop| {
        if let Some((first, end)) = terms.part {
            return contest.play_part(first..end, stop).map_err(arena_error);
        }
        let tally = contest.play(stop, &mut |_| ()).map_err(arena_error)?.tallies.remove(0);
        let (wins, draws, losses, pairs) = (tally.wins, tally.draws, tally.losses, tally.pairs);
        let figures = json!({
            "wins": wins, "draws": draws, "losses": losses, "pairs": pairs, "duplicate_pairs": tally.duplicate_pairs,
            "score": pairs.score(), "elo": pairs.elo(), "elo_error": pairs.elo_error(), "los": pairs.los(), "ends": tally.ends,
        });
        Ok(figures.to_string())
    })?;
    Ok((outcome, skipped))
}
