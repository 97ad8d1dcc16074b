//! The thread that owns the network and the search, and carries out commands in their order.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam::channel::Receiver;
use lojfer_eval::{Batch, Material, Model};
use lojfer_rules::Game;
use lojfer_search::{Search, SearchSettings};

use super::go::Go;
use super::options::{Options, Renew};
use super::reply::{self, inform, send};
use super::{helpers, info, position};
use crate::output::note;

const FIRST_INFO: Duration = Duration::from_millis(100);
const INFO_INTERVAL: Duration = Duration::from_secs(1);

pub enum Job {
    Ready,
    NewGame,
    SetOption(String),
    Position(String),
    Go(Go, Arc<Signals>),
}

/// What the reading thread and one search tell each other.
pub struct Signals {
    infinite: bool,
    /// When our clock began to run: at `go`, or at `ponderhit`.
    clock_start: OnceLock<Instant>,
    stop: AtomicBool,
    answered: AtomicBool,
}

impl Signals {
    pub fn new(go: &Go) -> Self {
        let clock_start = if go.ponder { OnceLock::new() } else { Instant::now().into() };
        Self { infinite: go.infinite, clock_start, stop: false.into(), answered: false.into() }
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub fn stop_if_endless(&self) {
        if self.is_endless() {
            self.stop();
        }
    }

    pub fn ponder_hit(&self) {
        self.clock_start.get_or_init(Instant::now);
    }

    pub fn has_answered(&self) -> bool {
        self.answered.load(Ordering::Relaxed)
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || reply::failure().is_some()
    }

    /// Whether the move must wait for a word from the interface, however the search goes.
    fn is_endless(&self) -> bool {
        self.infinite || self.clock_start.get().is_none()
    }
}

struct Network {
    model: Arc<dyn Model>,
    /// The search settings that came with its name.
    search: SearchSettings,
    /// Why it is not the one that was named.
    problem: Option<String>,
}

impl Network {
    fn load(name: &str) -> Self {
        let load = || {
            let player = crate::network::player(if name.is_empty() { "default" } else { name })?.into_engine();
            let (model, search) = player.search().context("it must be a network")?;
            anyhow::Ok(Self { model: Arc::clone(model), search: search.clone(), problem: None })
        };
        // The built-in network would play so well that the mistake might go unnoticed.
        load().unwrap_or_else(|error| {
            let reason = format!("error: cannot load the network: {error:#}");
            note(&reason);
            let problem = Some(format!("{reason}: playing by material"));
            Self { model: Arc::new(Material), search: SearchSettings::alpha_beta(), problem }
        })
    }
}

pub struct Engine {
    options: Options,
    network: Network,
    search: Search,
    /// One for each further thread.
    helpers: Vec<Search>,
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
        Self {
            options: Options::new(name, network.search.clone()),
            search: Search::new(&network.search),
            network,
            helpers: Vec::new(),
            position: "startpos".to_owned(),
            game: Some(Game::default()),
            warnings: Vec::new(),
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Works until there are no more jobs, or nobody reads the answers.
    pub fn serve(mut self, jobs: &Receiver<Job>) {
        for job in jobs {
            if matches!(job, Job::Ready | Job::Go(..)) {
                for message in self.network.problem.take().into_iter().chain(self.warnings.drain(..)) {
                    inform(message);
                }
            }
            if let Err(error) = self.carry_out(job) {
                inform(format_args!("error: {error:#}"));
            }
            if reply::failure().is_some() {
                return;
            }
        }
    }

    fn carry_out(&mut self, job: Job) -> Result<()> {
        match job {
            Job::Ready => send("readyok"),
            Job::NewGame => {
                for search in self.helpers.iter_mut().chain([&mut self.search]) {
                    search.reset(0);
                }
            }
            Job::SetOption(text) => match self.options.set(&text)? {
                Renew::Nothing => {}
                Renew::Position => self.read_position()?,
                Renew::Search => self.renew_search(),
                Renew::Network => {
                    self.network = Network::load(&self.options.network);
                    self.options.search_keys.defaults = self.network.search.clone();
                    self.renew_search();
                }
            },
            Job::Position(text) => {
                self.position = text;
                self.read_position()?;
            }
            Job::Go(go, signals) => {
                let answer = self.think(&go, &signals).unwrap_or_else(|error| {
                    inform(format_args!("error: {error:#}"));
                    "0000".to_owned()
                });
                while signals.is_endless() && !signals.is_stopped() {
                    std::thread::sleep(Duration::from_micros(500));
                }
                signals.answered.store(true, Ordering::Relaxed);
                send(format_args!("bestmove {answer}"));
            }
        }
        Ok(())
    }

    fn read_position(&mut self) -> Result<()> {
        self.game = None;
        self.game = Some(position::read(&self.position, self.options.castling)?);
        Ok(())
    }

    fn renew_search(&mut self) {
        let (settings, unused) = self.options.search();
        self.search = Search::new(&settings);
        self.helpers = (1..self.options.threads).filter_map(|_| self.search.helper()).collect();
        self.warnings = unused.iter().map(|error| format!("error: {error}")).collect();
        if self.helpers.len() + 1 < self.options.threads {
            self.warnings.push("only alphabeta searches on several threads; this search uses one".to_owned());
        }
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, signals: &Signals) -> Result<String> {
        let Self { options, network, search, helpers, game, .. } = self;
        let began = Instant::now();
        let game = game.as_ref().context("there is no position to search")?;
        let position = game.position();
        let limits = go.limits(position.turn(), options.overhead);
        let deadline = limits.deadline();
        let mut task = limits.task();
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

        search.begin(game, &task);
        let mut evaluator = network.model.evaluator();
        let mut batch = Batch::new(evaluator.needs());
        let mut next_info = FIRST_INFO;
        let helpers_nodes = helpers::run_beside(helpers, network.model.as_ref(), game, &task, |helpers_nodes| {
            search.think(evaluator.as_mut(), &mut batch, |search| {
                if began.elapsed() >= next_info {
                    next_info += next_info.min(INFO_INTERVAL);
                    info::report(search, None, began.elapsed(), helpers_nodes.load(Ordering::Relaxed), options);
                }
                let clock = deadline.zip(signals.clock_start.get());
                signals.is_stopped()
                    || clock.is_some_and(|(deadline, start)| deadline.is_reached(start.elapsed(), search))
            })?;
            anyhow::Ok(helpers_nodes.load(Ordering::Relaxed))
        })?;

        let chosen = search.conclude().map(|conclusion| conclusion.best);
        let line = info::report(search, chosen, began.elapsed(), helpers_nodes, options);
        Ok(match line.map(|line| line.moves).unwrap_or_default()[..] {
            [best, reply, ..] => format!("{} ponder {}", best.uci(options.castling), reply.uci(options.castling)),
            [best] => best.uci(options.castling),
            [] => {
                send(format_args!("info depth 0 score {} 0", if position.is_check() { "mate" } else { "cp" }));
                "0000".to_owned()
            }
        })
    }
}
