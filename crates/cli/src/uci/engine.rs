//! The thread that owns the network and the search, and carries out commands in their order.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use crossbeam::channel::Receiver;
use lojfer_rules::Game;
use lojfer_search::{Search, ThreadedSearch};

use super::control::SearchControl;
use super::go::Go;
use super::network::Network;
use super::options::{Options, Rebuild};
use super::position::NULL_MOVE;
use super::reply::{self, inform, send};
use super::{info, inspect, position};
use crate::commands::bench::search::{BENCH_DEPTH, engine_speed};

/// The time between `info` lines doubles from the first, up to the interval.
const FIRST_INFO: Duration = Duration::from_millis(100);
const INFO_INTERVAL: Duration = Duration::from_secs(1);
/// How often a finished search that must hold back its move looks for `stop` or `ponderhit`.
const STOP_POLL: Duration = Duration::from_micros(500);

/// A command that the reading thread has queued.
pub enum Job {
    Ready,
    NewGame,
    SetOption(String),
    Position(String),
    Go(Go, Arc<SearchControl>),
    Display,
    Evaluate,
    Bench(String),
    Spsa,
}

pub struct Engine {
    options: Options,
    network: Network,
    search: ThreadedSearch,
    /// The arguments of the last `position`, whose meaning depends on `UCI_Chess960`.
    position: String,
    /// `None` after a `position` that could not be read, when any move would be for the wrong position.
    game: Option<Game>,
    /// The options that cannot be obeyed. They are named before the next answer, as a later option may mend them.
    warnings: Vec<String>,
}

impl Engine {
    /// Loads the network, before any clock runs.
    pub fn new(network: Option<&Path>) -> Self {
        let name = network.map(|path| path.display().to_string()).unwrap_or_default();
        let network = Network::load(&name);
        crate::network::forbid_restart();
        let mut engine = Self {
            options: Options::new(name, network.search.clone()),
            search: ThreadedSearch::new(&network.search, network.model.as_ref()),
            network,
            position: "startpos".to_owned(),
            game: Some(Game::default()),
            warnings: Vec::new(),
        };
        engine.options.limit_strength(engine.network.strength);
        if engine.network.threads > 1 || engine.options.limits_strength {
            engine.options.threads = engine.network.threads;
            engine.rebuild_search();
        }
        engine
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Works until there are no more jobs, or nobody reads the answers.
    pub fn serve(mut self, jobs: &Receiver<Job>) {
        for job in jobs {
            if matches!(job, Job::Ready | Job::Go(..)) {
                if let Some(problem) = self.network.problem.take() {
                    inform(problem);
                }
                for warning in self.warnings.drain(..) {
                    inform(warning);
                }
            }
            if let Err(error) = self.execute(job) {
                inform(format_args!("error: {error:#}"));
            }
            if reply::failure().is_some() {
                return;
            }
        }
    }

    fn execute(&mut self, job: Job) -> Result<()> {
        match job {
            Job::Ready => send("readyok"),
            Job::NewGame => self.search.reset(self.seed()),
            Job::Display => inspect::display(self.game()?),
            Job::Evaluate => inspect::evaluate(self.network.model.as_ref(), self.game()?, self.options.castling)?,
            Job::Spsa => {
                let (settings, _) = self.options.search();
                inspect::spsa_inputs(&settings);
            }
            Job::Bench(depth) => self.bench(depth.trim())?,
            Job::SetOption(text) => self.set_option(&text)?,
            Job::Position(text) => {
                self.position = text;
                self.read_position()?;
            }
            Job::Go(go, control) => self.go(&go, &control),
        }
        Ok(())
    }

    fn bench(&self, depth: &str) -> Result<()> {
        let depth =
            if depth.is_empty() { BENCH_DEPTH } else { depth.parse().context("write `bench` or `bench DEPTH`")? };
        let (settings, _) = self.options.search();
        send(engine_speed(self.network.model.as_ref(), &settings, depth)?);
        Ok(())
    }

    fn set_option(&mut self, text: &str) -> Result<()> {
        match self.options.set(text)? {
            Rebuild::Nothing => {}
            Rebuild::Position => self.read_position()?,
            Rebuild::Search => self.rebuild_search(),
            Rebuild::Network => {
                self.network = Network::load(&self.options.network);
                self.options.search_keys.defaults = self.network.search.clone();
                self.options.threads = self.options.threads.max(self.network.threads);
                self.options.limit_strength(self.network.strength);
                self.rebuild_search();
            }
        }
        Ok(())
    }

    /// Sends one `bestmove`, even if the search fails.
    fn go(&mut self, go: &Go, control: &SearchControl) {
        let answer = self.think(go, control).unwrap_or_else(|error| {
            inform(format_args!("error: {error:#}"));
            NULL_MOVE.to_owned()
        });
        while control.is_endless() && !control.is_stopped() {
            std::thread::sleep(STOP_POLL);
        }
        control.mark_answered();
        send(format_args!("bestmove {answer}"));
    }

    fn game(&self) -> Result<&Game> {
        self.game.as_ref().context("there is no position")
    }

    fn read_position(&mut self) -> Result<()> {
        self.game = None;
        self.game = Some(position::read(&self.position, self.options.castling)?);
        Ok(())
    }

    fn rebuild_search(&mut self) {
        let (settings, unused) = self.options.search();
        let model = self.network.model.as_ref();
        self.warnings = unused.iter().map(|error| format!("error: {error}")).collect();
        self.search = ThreadedSearch::on_threads(&settings, model, self.options.threads).unwrap_or_else(|error| {
            self.warnings.push(format!("error: Threads: {error}; it uses one"));
            ThreadedSearch::new(&settings, model)
        });
        if self.options.limits_strength {
            self.search.reset(self.seed());
        }
    }

    /// A weakened engine varies its games. At full strength, searches are reproducible.
    fn seed(&self) -> u64 {
        if self.options.limits_strength { UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64 } else { 0 }
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, control: &SearchControl) -> Result<String> {
        let Self { options, search, game, .. } = self;
        let began = Instant::now();
        let game = game.as_ref().context("there is no position to search")?;
        let position = game.position();
        let limits = go.limits(position.turn(), options.overhead);
        let deadline = limits.deadline();
        let mut task = limits.task();
        if options.limits_strength {
            task.nodes = Some(options.strength.nodes().min(task.nodes.unwrap_or(u64::MAX)));
        }
        task.exhaustive = options.multi_pv > 1 || go.infinite;
        task.extra_lines = options.multi_pv - 1;
        task.shortest_mate = true;
        task.mate = go.mate;
        for text in &go.search_moves {
            match position.parse_uci(text) {
                Ok(mv) => task.moves.push(mv),
                Err(error) => inform(error),
            }
        }

        let is_out_of_time = |search: &Search, now: Instant| match (deadline, control.clock_start()) {
            (Some(deadline), Some(start)) => deadline.is_reached(now - start, search),
            _ => false,
        };
        let mut next_info = FIRST_INFO;
        search.think(game, &task, |search, nodes| {
            let now = Instant::now();
            if now - began >= next_info {
                next_info += next_info.min(INFO_INTERVAL);
                info::report(search, None, now - began, nodes, options);
            }
            control.is_stopped() || is_out_of_time(search, now)
        })?;

        let chosen = search.search_mut().conclude().map(|conclusion| conclusion.best);
        let line = info::report(search.search(), chosen, began.elapsed(), search.nodes(), options);
        let pv = line.map(|line| line.moves).unwrap_or_default();
        Ok(match pv[..] {
            [best, reply, ..] => format!("{} ponder {}", best.uci(options.castling), reply.uci(options.castling)),
            [best] => best.uci(options.castling),
            [] => {
                send(format_args!("info depth 0 score {} 0", if position.is_check() { "mate" } else { "cp" }));
                NULL_MOVE.to_owned()
            }
        })
    }
}
