//! Owns the network and the search, and carries out jobs in their order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use lojfer_eval::{Model, Tablebase};
use lojfer_rules::{Game, Rules};
use lojfer_search::{SearchSettings, Searches};

use super::control::SearchControl;
use super::go::Go;
use super::host::{Host, inform};
use super::network::Named;
use super::options::Options;
use super::position::NULL_MOVE;
use super::{generate_fens, info, inspect, position};
use crate::{Signal, Thinker, bench};

/// The time between `info` lines doubles from the first, up to the interval.
const FIRST_INFO: Duration = Duration::from_millis(100);
const INFO_INTERVAL: Duration = Duration::from_secs(1);
/// How often a finished search that must hold back its move looks for `stop` or `ponderhit`.
#[cfg(feature = "threads")]
const STOP_POLL: Duration = Duration::from_micros(500);

/// A command that the reader has queued.
pub enum Job {
    Go(Go, Arc<SearchControl>),
    /// Any other command, and its arguments.
    Command(String, String),
}

pub struct Engine {
    pub host: Arc<dyn Host>,
    pub options: Options,
    /// Why the network could not be loaded, if it could not.
    load_failure: Option<String>,
    /// Or why the network and the options give none.
    thinker: Result<Thinker, String>,
    tablebase: Option<Tablebase>,
    /// The arguments of the last `position`, whose meaning depends on `UCI_Chess960` and `UCI_Variant`.
    position: String,
    /// `None` after a `position` that could not be read, when any move would be for the wrong position.
    game: Option<Game>,
    /// Whether to say, before the next answer, that a weakening has put the search keys aside.
    tells_of_suspended_keys: bool,
    /// Why a `go` got no move, if one got none.
    pub first_refusal: Option<String>,
}

impl Engine {
    pub fn new(host: Arc<dyn Host>, searches: Searches, network: &str) -> Self {
        let mut engine = Self {
            host,
            options: Options::new(network.to_owned(), searches),
            load_failure: None,
            thinker: Err(String::new()),
            tablebase: None,
            position: "startpos".to_owned(),
            game: None,
            tells_of_suspended_keys: false,
            first_refusal: None,
        };
        engine.read_network();
        engine.begin_under(engine.options.named.player.rules.unwrap_or_default());
        engine
    }

    /// Makes these rules the default of `UCI_Variant`.
    pub fn begin_under(&mut self, rules: Rules) {
        self.options.first_rules = rules;
        self.game = Some(Game::new(rules.start()));
        self.rebuild_search();
    }

    pub fn execute(&mut self, job: Job) {
        let is_answered = match &job {
            Job::Go(..) => true,
            Job::Command(command, _) => command == "isready",
        };
        if is_answered && std::mem::take(&mut self.tells_of_suspended_keys) {
            inform(&*self.host, "UCI_LimitStrength or Skill Level chooses the search, so the search keys wait");
        }
        match job {
            Job::Go(go, control) => self.go(&go, &control),
            Job::Command(command, arguments) => {
                if let Err(error) = self.command(&command, arguments) {
                    inform(&*self.host, format_args!("error: {error:#}"));
                }
            }
        }
    }

    /// Why it plays no move. A game with other settings than were asked for would pass for one with those.
    pub fn refusal(&self) -> Option<String> {
        let problems: Vec<_> =
            self.thinker.as_ref().err().cloned().into_iter().chain(self.options.refusals()).collect();
        (!problems.is_empty()).then(|| format!("no move is played: {}", problems.join(". ")))
    }

    fn model(&self) -> Result<&dyn Model> {
        self.load_failure.clone().map_or(Ok(&*self.options.named.player.model), |failure| Err(Error::msg(failure)))
    }

    fn settings(&self) -> Result<SearchSettings> {
        Ok(self.options.player().map_err(Error::msg)?.search)
    }

    fn command(&mut self, command: &str, arguments: String) -> Result<()> {
        let host = &*self.host;
        match command {
            "isready" => {
                if let Some(refusal) = self.refusal() {
                    inform(host, format_args!("error: {refusal}"));
                }
                host.send("readyok");
            }
            "ucinewgame" => self.reset_search(),
            "d" => inspect::display(host, self.game()?),
            "eval" => inspect::evaluate(host, self.model()?, self.game()?, self.options.castling)?,
            "spsa" => inspect::spsa_inputs(host, &self.settings()?),
            "bench" => self.bench(arguments.trim())?,
            "genfens" => generate_fens(host, &arguments, self.model()?, self.options.rules())?,
            "setoption" => self.set_option(&arguments)?,
            "position" => {
                self.position = arguments;
                self.read_position()?;
            }
            // `debug` and `register` need no work.
            _ => {}
        }
        Ok(())
    }

    fn bench(&self, depth: &str) -> Result<()> {
        let depth =
            if depth.is_empty() { bench::DEPTH } else { depth.parse().context("write `bench` or `bench DEPTH`")? };
        let speed = bench::measure(self.model()?, &self.settings()?, depth, || self.host.now())?;
        self.host.send(&speed.to_string());
        Ok(())
    }

    /// Rebuilds only what the option bears on, since a new search has forgotten the last one's work.
    fn set_option(&mut self, text: &str) -> Result<()> {
        match self.options.set(text)?.as_str() {
            "multipv" | "move overhead" | "ponder" | "uci_showwdl" | "syzygyprobelimit" => {}
            "uci_chess960" => self.read_position()?,
            "uci_variant" => {
                self.rebuild_search();
                // The last position may be of the other game, as after every game of a bot that plays several.
                self.read_position().ok();
            }
            "evalfile" => {
                self.read_network();
                self.rebuild_search();
            }
            _ => self.rebuild_search(),
        }
        Ok(())
    }

    /// Sends one `bestmove`, even if the search fails.
    fn go(&mut self, go: &Go, control: &SearchControl) {
        let answer = self.think(go, control).unwrap_or_else(|error| {
            inform(&*self.host, format_args!("error: {error:#}"));
            NULL_MOVE.to_owned()
        });
        // Without threads, an endless search has been stopped before it began.
        #[cfg(feature = "threads")]
        while control.is_endless() && !control.is_stopped() && !self.host.is_closed() {
            std::thread::sleep(STOP_POLL);
        }
        control.mark_answered();
        self.host.send(&format!("bestmove {answer}"));
    }

    fn game(&self) -> Result<&Game> {
        self.game.as_ref().context("there is no position")
    }

    fn read_position(&mut self) -> Result<()> {
        self.game = None;
        self.game = Some(position::read(&self.position, self.options.rules(), self.options.castling)?);
        Ok(())
    }

    /// Loads the network that the options name, and gives them the settings that come with it.
    fn read_network(&mut self) {
        let named = Named::load(&*self.host, &self.options.search_keys.searches, &self.options.network);
        let explain = |error| format!("cannot load the network: {error:#}; set EvalFile to another");
        self.load_failure = named.as_ref().err().map(explain);
        self.options.adopt(named.unwrap_or_default());
    }

    fn rebuild_search(&mut self) {
        let player = self.load_failure.clone().map_or_else(|| self.options.player(), Err);
        self.tablebase = player.as_ref().ok().and_then(|player| player.search.tablebase());
        self.tells_of_suspended_keys = self.options.suspends_keys();
        self.thinker = player.and_then(|player| {
            Thinker::new(&player).map_err(|error| format!("Threads: {}; set it to 1", error.problem))
        });
        if self.options.weakening().is_some() {
            self.reset_search();
        }
    }

    /// A weakened engine varies its games. At full strength, searches are reproducible.
    fn reset_search(&mut self) {
        let seed = if self.options.weakening().is_some() { self.host.now().as_nanos() as u64 } else { 0 };
        if let Ok(thinker) = &mut self.thinker {
            thinker.threaded.reset(seed);
        }
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, control: &SearchControl) -> Result<String> {
        if let Some(refusal) = self.refusal() {
            self.first_refusal.get_or_insert_with(|| refusal.clone());
            bail!(refusal);
        }
        let Self { host, options, thinker, tablebase, game, .. } = self;
        let host = &**host;
        let thinker = thinker.as_mut().expect("a missing search is a refusal");
        let began = host.now();
        let game = game.as_ref().context("there is no position to search")?;
        let position = game.position();
        let limits = go.limits(position.turn(), options.overhead, options.named.allowance);
        let mut task = thinker.task(&limits);
        task.tablebase = tablebase.map(|tables| tables.with_probe_limit(options.probe_limit));
        task.exhaustive = options.multi_pv > 1 || go.infinite;
        task.extra_lines = options.multi_pv - 1;
        task.shortest_mate = true;
        task.mate = go.mate;
        for text in &go.search_moves {
            match position.parse_uci(text) {
                Ok(mv) => task.moves.push(mv),
                Err(error) => inform(host, error),
            }
        }

        let mut next_info = FIRST_INFO;
        let mut last_look = began;
        thinker.think(game, &task, &limits, |search, nodes| {
            let now = host.now();
            if now - began >= next_info {
                next_info += next_info.min(INFO_INTERVAL);
                info::report(host, search, None, now - began, nodes, options);
            }
            // A deep network's batch is long, and a fixed time must not run out during the next.
            let step = if limits.move_time.is_some() { now - last_look } else { Duration::ZERO };
            last_look = now;
            if control.is_stopped() || host.is_closed() {
                return Signal::Stop;
            }
            // A `ponderhit` may have come since `now` was read.
            let elapsed = control.clock_start.get().map(|&start| (now + step).saturating_sub(start));
            elapsed.map_or(Signal::Pondering, Signal::Elapsed)
        })?;

        let elapsed = host.now() - began;
        let chosen = thinker.conclude(elapsed).map(|reply| reply.mv);
        let line = info::report(host, thinker.threaded.search(), chosen, elapsed, thinker.threaded.nodes(), options);
        let pv = line.map(|line| line.moves).unwrap_or_default();
        Ok(match pv[..] {
            [best, reply, ..] => format!("{} ponder {}", best.uci(options.castling), reply.uci(options.castling)),
            [best] => best.uci(options.castling),
            [] => {
                host.send(&format!("info depth 0 score {} 0", if position.is_lost() { "mate" } else { "cp" }));
                NULL_MOVE.to_owned()
            }
        })
    }
}
