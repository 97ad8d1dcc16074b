//! A search of one position, which reports on each move while it runs.

use std::time::{Duration, Instant};

use lojfer_engine::{Limits, Player, Score, Signal, Thinker, ranked_lines};
use lojfer_rules::{Game, Move};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Line, Purpose, Search};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::error::{RequestError, Result};
use crate::games::{self, GameText};
use crate::networks::Checkpoint;
use crate::server::App;

const MAX_NODES: u64 = 10_000_000;
const MAX_SEARCH_TIME: Duration = Duration::from_secs(30);
const MEMORY_MB: usize = 128;
const REPORT_INTERVAL: Duration = Duration::from_millis(200);
/// Alpha-beta finds the scores of this many moves. Of the others it knows only that they are worse.
const SCORED_LINES: usize = 4;
const SHOWN_PLIES: usize = 10;
const REPORTS_IN_FLIGHT: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    game: GameText,
    network: Option<Checkpoint>,
    search: String,
    nodes: u64,
}

pub(crate) struct Analysis {
    game: Game,
    player: Player,
    nodes: u64,
    _slot: OwnedSemaphorePermit,
}

impl Analysis {
    pub fn new(app: &App, request: &Request) -> Result<Self> {
        if !(1..=MAX_NODES).contains(&request.nodes) {
            return Err(RequestError::bad_input(format!("a search has from 1 to {MAX_NODES} nodes")));
        }
        let mut settings = app.networks.catalogue.searches.named(&request.search, Purpose::Match)?;
        settings.tree.memory_mb = MEMORY_MB;
        let game = request.game.searchable()?;
        let loaded = app.networks.player_for(&game, &app.folder, request.network.as_ref())?;
        let (model, _) = loaded.search().ok_or_else(|| RequestError::bad_input("the player has no network"))?;
        let player = Player::new(model.clone(), settings);
        Ok(Self { game, player, nodes: request.nodes, _slot: app.take_slot()? })
    }

    /// Searches on another thread, until its budget is spent or the receiver is dropped.
    pub fn start(self) -> Receiver<Value> {
        let (sender, receiver) = mpsc::channel(REPORTS_IN_FLIGHT);
        tokio::task::spawn_blocking(move || {
            let last = self.run(&sender).unwrap_or_else(|error| json!({ "error": error.text }));
            sender.try_send(last).ok();
        });
        receiver
    }

    fn run(&self, sender: &Sender<Value>) -> Result<Value> {
        let mut thinker = Thinker::new(&self.player)?;
        let limits = Limits { nodes: Some(self.nodes), move_time: Some(MAX_SEARCH_TIME), ..Limits::default() };
        let mut task = thinker.task(&limits);
        task.exhaustive = true;
        task.extra_lines = SCORED_LINES - 1;

        let began = Instant::now();
        let mut next_report = REPORT_INTERVAL;
        thinker.think(&self.game, &task, &limits, |search, _| {
            let elapsed = began.elapsed();
            // One place in the channel stays free for the last report, so that a slow reader never holds the search up.
            if elapsed >= next_report && sender.capacity() > 1 {
                next_report = elapsed + REPORT_INTERVAL;
                sender.try_send(self.report(search, None, elapsed)).ok();
            }
            if sender.is_closed() { Signal::Stop } else { Signal::Elapsed(elapsed) }
        })?;
        let best = thinker.conclude(began.elapsed()).map(|reply| reply.mv);
        let mut report = self.report(thinker.threaded.search(), best, began.elapsed());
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
