//! Matches between two players, and the journal of one that a cluster plays.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use lojfer_arena::stats::{EloModel, Sprt};
use lojfer_arena::{Allowance, Contest, Openings, Tally};
use lojfer_rules::Rules;
use lojfer_store::Identity;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::errors::{arena_error, invalid};
use crate::host::Host;
use crate::player::Player;

/// A sequential probability ratio test. Its bounds are in Elo.
#[derive(Clone, Copy, Deserialize)]
struct SprtTerms {
    elo0: f64,
    elo1: f64,
    is_logistic: bool,
    alpha: f64,
    beta: f64,
}

/// What a model that runs in Python is made of.
#[derive(Deserialize)]
struct ModelContent {
    /// A digest of each part, by its name.
    parts: BTreeMap<String, String>,
}

/// The JSON of Python's `Terms`, and the further keys that its callers add.
#[derive(Deserialize)]
pub struct Terms {
    games: usize,
    nodes: Option<u64>,
    movetime: Option<u32>,
    tc: Option<String>,
    book: Option<PathBuf>,
    chess960: bool,
    max_moves: Option<u32>,
    seed: u64,
    concurrency: Option<u16>,
    rules: Option<Rules>,
    start: Option<String>,
    #[serde(default)]
    fixed_colours: bool,
    pgn: Option<PathBuf>,
    /// Play only these pairs, and return them as text.
    part: Option<(usize, usize)>,
    journal: Option<PathBuf>,
    /// Each player's model, if that is Python's.
    #[serde(default)]
    models: Vec<Option<ModelContent>>,
    sprt: Option<SprtTerms>,
}

impl Terms {
    pub fn parse(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map_err(invalid)
    }

    /// The contest of these terms, and a message for each entry of its book that cannot be used.
    pub fn contest(&self, players: &[&Player], host: &Host) -> PyResult<(Contest, Vec<String>)> {
        let mut entrants = Vec::new();
        for (index, player) in players.iter().enumerate() {
            let mut player = player.for_arena(host)?;
            if let Some(Some(model)) = self.models.get(index) {
                let mut identity = Identity::default();
                for (part, digest) in &model.parts {
                    identity.add(part, digest);
                }
                player = player.with_content(identity);
            }
            entrants.push(player);
        }
        let rules = lojfer_arena::Player::common_rules(&entrants, self.rules).map_err(arena_error)?;
        let mut contest = Contest::new(entrants, self.games.div_ceil(2));
        contest.allowance = Allowance::default();
        contest.allowance.nodes = self.nodes;
        contest.allowance.move_time = self.movetime.map(|time| Duration::from_millis(time.into()));
        contest.allowance.time_control = self.tc.as_deref().map(str::parse).transpose().map_err(invalid::<String>)?;
        let mut skipped = Vec::new();
        contest.openings = match &self.book {
            Some(path) => {
                Openings::from_book(path, rules, self.seed, &mut |line| skipped.push(line)).map_err(arena_error)?
            }
            None => Openings::of_arrays(rules, self.seed, self.chess960).map_err(arena_error)?,
        };
        if let Some(fen) = &self.start {
            contest.openings = Openings::from_position(fen, rules, self.seed).map_err(arena_error)?;
        }
        contest.fixed_colours = self.fixed_colours;
        contest.seed = self.seed;
        if let Some(SprtTerms { elo0, elo1, is_logistic, alpha, beta }) = self.sprt {
            let model = if is_logistic { EloModel::Logistic } else { EloModel::Normalized };
            contest.sprt = Some(Sprt::new(elo0, elo1, model, alpha, beta).map_err(arena_error)?);
        }
        contest.pgn.clone_from(&self.pgn);
        contest.journal.clone_from(&self.journal);
        contest.adjudication.max_moves = self.max_moves;
        contest.concurrency = self.concurrency.map_or(contest.concurrency, usize::from);
        Ok((contest, skipped))
    }
}

/// The journal of a match whose parts are played elsewhere. It is locked until it is closed.
#[pyclass]
pub struct Journal {
    journal: Option<lojfer_arena::Journal>,
    /// The numbers of the pairs that it held when it was opened.
    #[pyo3(get)]
    pairs: Vec<usize>,
}

#[pymethods]
impl Journal {
    /// Opens the `journal` of the terms.
    #[new]
    fn new(py: Python, first: &Player, second: &Player, terms: &str) -> PyResult<Self> {
        let host = Host::new(py);
        let (contest, _) = Terms::parse(terms)?.contest(&[first, second], &host)?;
        let (journal, pairs) =
            host.run(|stop| lojfer_arena::Journal::open_for_parts(&contest, stop).map_err(arena_error))?;
        Ok(Self { journal: Some(journal), pairs })
    }

    #[staticmethod]
    fn default_path(py: Python, first: &Player, second: &Player, terms: &str) -> PyResult<PathBuf> {
        let folder = lojfer_arena::Journal::default_folder().map_err(PyOSError::new_err)?;
        let host = Host::new(py);
        let (contest, _) = Terms::parse(terms)?.contest(&[first, second], &host)?;
        host.run(|stop| contest.journal_in(&folder, stop).map_err(arena_error))
    }

    fn append(&mut self, part: &str) -> PyResult<()> {
        let journal = self.journal.as_mut().ok_or_else(|| invalid("the journal is closed"))?;
        journal.append_part(part).map_err(arena_error)
    }

    fn close(&mut self) {
        self.journal = None;
    }
}

/// The fields of Python's `MatchResult`.
pub fn figures(tally: &Tally) -> Value {
    let pairs = tally.pairs;
    json!({
        "wins": tally.wins,
        "draws": tally.draws,
        "losses": tally.losses,
        "pairs": pairs,
        "duplicate_pairs": tally.duplicate_pairs,
        "score": pairs.score(),
        "elo": pairs.elo(),
        "elo_error": pairs.elo_error(),
        "los": pairs.los(),
        "ends": tally.ends,
        "ms_per_move": tally.thinking.map(|thinking| thinking.ms_per_move()),
        "overran": tally.thinking.map(|thinking| thinking.overran()),
    })
}

/// Plays a match, and returns its figures as JSON and what its book had to skip.
#[pyfunction]
pub fn contest(py: Python, first: &Player, second: &Player, terms: &str) -> PyResult<(String, Vec<String>)> {
    let terms = Terms::parse(terms)?;
    let host = Host::new(py);
    let (contest, skipped) = terms.contest(&[first, second], &host)?;
    let outcome = host.run(|stop| {
        if let Some((first, end)) = terms.part {
            return contest.play_part(first..end, stop).map_err(arena_error);
        }
        let standings = contest.play(stop, &mut |_| ()).map_err(arena_error)?;
        let tally = &standings.tallies[0];
        let mut figures = figures(tally);
        figures["searches"] = contest.reported_players().iter().map(lojfer_arena::Player::search_name).collect();
        if let Some(sprt) = standings.sprt {
            figures["llr"] = json!(sprt.llr(tally.pairs));
            figures["llr_bounds"] = json!(sprt.bounds());
            figures["verdict"] = json!(standings.verdict);
        }
        Ok(figures.to_string())
    })?;
    Ok((outcome, skipped))
}
