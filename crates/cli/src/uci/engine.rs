//! The thread that owns the network and the search, and carries out commands in their order.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam::channel::Receiver;
use lojfer_eval::{Batch, EvalError, Evaluator, Material, Model};
use lojfer_rules::Game;
use lojfer_search::{Search, SearchSettings, Task};

use super::go::Go;
use super::info;
use super::options::{Options, Renew};
use crate::output::{note, say};

const FIRST_INFO: Duration = Duration::from_millis(100);
const INFO_INTERVAL: Duration = Duration::from_secs(1);

pub enum Job {
    Ready,
    NewGame,
    SetOption(String),
    Position(Result<Game>),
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

    /// Whether the move must wait for a word from the interface, however the search goes.
    fn is_endless(&self) -> bool {
        self.infinite || self.clock_start.get().is_none()
    }
}

pub struct Engine {
    options: Options,
    model: Arc<dyn Model>,
    search: Search,
    /// One for each further thread.
    helpers: Vec<Search>,
    /// `None` after a `position` that could not be read, when any move would be for the wrong position.
    game: Option<Game>,
    /// Said before the next answer, as nothing should come before the interface has spoken.
    network_message: Option<String>,
}

impl Engine {
    /// Loads the network, before any clock runs.
    pub fn new(network: Option<&Path>) -> Self {
        let options = Options::new(network.map(|path| path.display().to_string()).unwrap_or_default());
        let search = Search::new(&options.search);
        let (model, game) = (Arc::new(Material), Some(Game::default()));
        let mut engine = Self { options, model, search, helpers: Vec::new(), game, network_message: None };
        engine.options.search = engine.load_network();
        engine.renew_search();
        engine
    }

    fn renew_search(&mut self) {
        self.search = Search::new(&self.options.search);
        self.helpers = (1..self.options.threads).filter_map(|_| self.search.helper()).collect();
        if self.helpers.len() + 1 < self.options.threads {
            say("info string only alphabeta searches on several threads; this search uses one");
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn serve(mut self, jobs: &Receiver<Job>) {
        for job in jobs {
            if matches!(job, Job::Ready | Job::Go(..))
                && let Some(message) = self.network_message.take()
            {
                say(format_args!("info string {}", message.replace(char::is_control, " ")));
            }
            if let Err(error) = self.carry_out(job) {
                say(format_args!("info string error: {}", format!("{error:#}").replace(char::is_control, " ")));
            }
        }
    }

    fn carry_out(&mut self, job: Job) -> Result<()> {
        match job {
            Job::Ready => say("readyok"),
            Job::NewGame => self.helpers.iter_mut().chain([&mut self.search]).for_each(|search| search.reset(0)),
            Job::SetOption(text) => match self.options.set(&text)? {
                Renew::Nothing => {}
                Renew::Search => self.renew_search(),
                Renew::Network => {
                    let search = self.load_network();
                    if !self.options.has_own_search {
                        self.options.set_search(search);
                    }
                    self.renew_search();
                }
            },
            Job::Position(game) => {
                self.game = None;
                self.game = Some(game?);
            }
            Job::Go(go, signals) => {
                let answer = self.think(&go, &signals).unwrap_or_else(|error| {
                    say(format_args!("info string error: {error:#}"));
                    "0000".to_owned()
                });
                while signals.is_endless() && !signals.stop.load(Ordering::Relaxed) {
                    std::thread::sleep(Duration::from_micros(500));
                }
                signals.answered.store(true, Ordering::Relaxed);
                say(format_args!("bestmove {answer}"));
            }
        }
        Ok(())
    }

    /// Returns the search settings that came with the network's name.
    fn load_network(&mut self) -> SearchSettings {
        let load = |name: &str| {
            let player = crate::network::player(name)?.into_engine();
            let (model, settings) = player.search().context("it must be a network")?;
            anyhow::Ok((Arc::clone(model), settings.clone()))
        };
        let name = if self.options.network.is_empty() { "default" } else { &self.options.network };
        let (model, settings, message) = match load(name) {
            Ok((model, settings)) => (model, settings, None),
            // The built-in network would play so well that the mistake might go unnoticed.
            Err(error) => {
                let reason = format!("error: cannot load the network: {error:#}");
                note(&reason);
                (Arc::new(Material) as _, SearchSettings::alpha_beta(), Some(format!("{reason}: playing by material")))
            }
        };
        (self.model, self.network_message) = (model, message);
        settings
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, signals: &Signals) -> Result<String> {
        let Self { options, model, search, helpers, game, .. } = self;
        let game = game.as_ref().ok_or_else(|| anyhow::anyhow!("there is no position to search"))?;
        let (began, position) = (Instant::now(), game.position());
        let limits = go.limits(position.turn(), options.overhead);
        let (deadline, mut task) = (limits.deadline(), limits.task());
        (task.exhaustive, task.extra_lines) = (options.multi_pv > 1 || go.infinite, options.multi_pv - 1);
        for text in &go.search_moves {
            position
                .parse_uci(text)
                .map_or_else(|error| say(format_args!("info string {error}")), |mv| task.moves.push(mv));
        }

        search.begin(game, &task);
        let (mut evaluator, is_over, helped) = (model.evaluator(), AtomicBool::new(false), AtomicU64::new(0));
        std::thread::scope(|scope| {
            for helper in helpers {
                let evaluator = model.evaluator();
                // A helper that the system refuses a thread, or whose evaluator fails, is only missed.
                std::thread::Builder::new()
                    .spawn_scoped(scope, || help(helper, evaluator, game, &task, &is_over, &helped))
                    .ok();
            }
            let (mut batch, mut next_info, mut outcome) = (Batch::new(evaluator.needs()), FIRST_INFO, Ok(()));
            while !search.is_finished() && outcome.is_ok() {
                outcome = search.think_briefly(evaluator.as_mut(), &mut batch);
                let clock = deadline.zip(signals.clock_start.get());
                if signals.stop.load(Ordering::Relaxed)
                    || clock.is_some_and(|(deadline, start)| deadline.is_reached(start.elapsed(), search))
                {
                    break;
                }
                if began.elapsed() >= next_info {
                    next_info += next_info.min(INFO_INTERVAL);
                    info::report(search, None, began.elapsed(), helped.load(Ordering::Relaxed), options);
                }
            }
            is_over.store(true, Ordering::Relaxed);
            outcome
        })?;

        let chosen = search.conclude().map(|conclusion| conclusion.best);
        let line = info::report(search, chosen, began.elapsed(), helped.into_inner(), options)
            .map(|line| line.moves)
            .unwrap_or_default();
        Ok(match line[..] {
            [best, reply, ..] => format!("{} ponder {}", best.uci(options.castling), reply.uci(options.castling)),
            [best] => best.uci(options.castling),
            [] => {
                say(format_args!("info depth 0 score {} 0", if position.is_check() { "mate" } else { "cp" }));
                "0000".to_owned()
            }
        })
    }
}

/// Searches beside the main search until that is over, and adds its nodes to `nodes`.
fn help(
    search: &mut Search,
    mut evaluator: Box<dyn Evaluator>,
    game: &Game,
    task: &Task,
    is_over: &AtomicBool,
    nodes: &AtomicU64,
) -> Result<(), EvalError> {
    let mut batch = Batch::new(evaluator.needs());
    search.begin(game, task);
    while !search.is_finished() && !is_over.load(Ordering::Relaxed) {
        let before = search.counts().simulations;
        search.think_briefly(evaluator.as_mut(), &mut batch)?;
        nodes.fetch_add(search.counts().simulations - before, Ordering::Relaxed);
    }
    Ok(())
}
