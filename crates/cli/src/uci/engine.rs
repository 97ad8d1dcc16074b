//! The thread that owns the network and the search, and carries out commands in their order.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam::channel::Receiver;
use lojfer_eval::{Batch, Evaluator, Material};
use lojfer_rules::Game;
use lojfer_search::{Search, SearchSettings};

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
    evaluator: Box<dyn Evaluator>,
    search: Search,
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
        let mut engine =
            Self { options, evaluator: Box::new(Material), search, game: Some(Game::default()), network_message: None };
        if let Some(settings) = engine.load_network() {
            engine.search = Search::new(&settings);
            engine.options.search = settings;
        }
        engine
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
            Job::NewGame => self.search.reset(0),
            Job::SetOption(text) => match self.options.set(&text)? {
                Renew::Nothing => {}
                Renew::Search => self.search = Search::new(&self.options.search),
                Renew::Network => _ = self.load_network(),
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
    fn load_network(&mut self) -> Option<SearchSettings> {
        let load = |name: &str| {
            let player = crate::network::player(name)?;
            let (model, settings) = player.search().context("it must be a network")?;
            anyhow::Ok((model.evaluator(), settings.clone()))
        };
        // The tree holds the old network's opinions.
        self.search.reset(0);
        self.evaluator = Box::new(Material);
        let reason = match (!self.options.network.is_empty()).then(|| load(&self.options.network)) {
            Some(Ok((evaluator, settings))) => {
                (self.evaluator, self.network_message) = (evaluator, None);
                return Some(settings);
            }
            Some(Err(error)) => {
                note(format_args!("error: cannot load the network: {error:#}"));
                format!("error: cannot load the network: {error:#}")
            }
            None => "no network given (--net FILE, or EvalFile)".to_owned(),
        };
        self.network_message = Some(format!("{reason}: playing by material"));
        None
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, signals: &Signals) -> Result<String> {
        let Self { options, evaluator, search, game, .. } = self;
        let game = game.as_ref().ok_or_else(|| anyhow::anyhow!("there is no position to search"))?;
        let (began, position) = (Instant::now(), game.position());
        let limits = go.limits(position.turn(), options.overhead);
        let (deadline, mut task) = (limits.deadline(), limits.task());
        task.exhaustive = options.multi_pv > 1 || go.infinite;
        for text in &go.search_moves {
            position
                .parse_uci(text)
                .map_or_else(|error| say(format_args!("info string {error}")), |mv| task.moves.push(mv));
        }

        search.begin(game, &task);
        let (mut batch, mut next_info) = (Batch::new(evaluator.needs()), FIRST_INFO);
        while !search.is_finished() {
            search.think_briefly(evaluator.as_mut(), &mut batch)?;
            let clock = deadline.zip(signals.clock_start.get());
            if signals.stop.load(Ordering::Relaxed)
                || clock.is_some_and(|(deadline, start)| deadline.is_reached(start.elapsed(), search))
            {
                break;
            }
            if began.elapsed() >= next_info {
                next_info += next_info.min(INFO_INTERVAL);
                info::report(search, None, began.elapsed(), options);
            }
        }

        let chosen = search.conclude().map(|conclusion| conclusion.best);
        let line = info::report(search, chosen, began.elapsed(), options).map(|line| line.moves).unwrap_or_default();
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
