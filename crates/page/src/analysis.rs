//! A search of one position, which reports on each move while it runs.

use std::time::Duration;

use anyhow::{Result, ensure};
use lojfer_engine::{Limits, Player, Score, Signal, Thinker, ranked_lines};
use lojfer_rules::{Game, Move};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Line, Purpose, Search};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::games::{self, GameText};
use crate::{Host, Searcher};

const MAX_NODES: u64 = 10_000_000;
const MAX_SEARCH_TIME: Duration = Duration::from_secs(30);
const MEMORY_MB: usize = 64;
const REPORT_INTERVAL: Duration = Duration::from_millis(200);
/// Alpha-beta finds the scores of this many moves. Of the others it knows only that they are worse.
const SCORED_LINES: usize = 4;
const SHOWN_PLIES: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    game: GameText,
    search: String,
    nodes: u64,
}

pub(crate) fn analyse(request: &Request, searcher: &Searcher) -> Result<Value> {
    ensure!((1..=MAX_NODES).contains(&request.nodes), "a search has from 1 to {MAX_NODES} nodes");
    let mut settings = searcher.searches.named(&request.search, Purpose::Match)?;
    settings.tree.memory_mb = MEMORY_MB;
    let game = request.game.searchable()?;
    let mut player = searcher.player_for(&game)?;
    player.set_search(settings);
    Analysis { game, player, nodes: request.nodes }.run(searcher.host)
}

struct Analysis {
    game: Game,
    player: Player,
    nodes: u64,
}

impl Analysis {
    fn run(&self, host: &dyn Host) -> Result<Value> {
        let mut thinker = Thinker::new(&self.player)?;
        let limits = Limits { nodes: Some(self.nodes), move_time: Some(MAX_SEARCH_TIME), ..Limits::default() };
        let mut task = thinker.task(&limits);
        task.exhaustive = true;
        task.extra_lines = SCORED_LINES - 1;

        let began = host.now();
        let mut next_report = REPORT_INTERVAL;
        thinker.think(&self.game, &task, &limits, |search, _| {
            let elapsed = host.now() - began;
            if elapsed >= next_report {
                next_report = elapsed + REPORT_INTERVAL;
                host.report(self.report(search, None, elapsed));
            }
            if host.is_abandoned() { Signal::Stop } else { Signal::Elapsed(elapsed) }
        })?;
        let elapsed = host.now() - began;
        let best = thinker.conclude(elapsed).map(|reply| reply.mv);
        let mut report = self.report(thinker.threaded.search(), best, elapsed);
        report["is_done"] = true.into();
        Ok(report)
    }

    fn report(&self, search: &Search, best: Option<Move>, elapsed: Duration) -> Value {
        let lines = ranked_lines(search, best);
        let is_scored = |rank: usize, line: &Line| match self.player.search.strategy {
            StrategySettings::AlphaBeta(_) => rank < SCORED_LINES,
            _ => rank == 0 || line.visits > 0,
        };
        let lines = lines.iter().enumerate().map(|(rank, line)| self.line_json(line, is_scored(rank, line)));
        json!({
            "lines": lines.collect::<Vec<_>>(),
            "nodes": search.counts().simulations,
            "depth": search.depth(),
            "seconds": elapsed.as_secs_f64(),
            "is_done": false,
        })
    }

    fn line_json(&self, line: &Line, is_scored: bool) -> Value {
        let position = self.game.position();
        let score = Score::new(line.value, line.mate);
        let shown_moves = &line.moves[..line.moves.len().min(SHOWN_PLIES)];
        json!({
            "move": games::move_json(position, line.moves[0]),
            "prior": line.prior,
            "visits": line.visits,
            "score": is_scored.then(|| score.to_string()),
            "wdl": [line.value.win, line.value.draw, line.value.loss],
            "line": is_scored.then(|| position.numbered_san(shown_moves)),
        })
    }
}
