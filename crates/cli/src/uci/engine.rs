//! The thread that owns the network and the search, and carries out commands in their order.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use crossbeam::channel::Receiver;
use lojfer_arena::Strength;
use lojfer_eval::{Material, Model};
use lojfer_rules::Game;
use lojfer_search::{Purpose, SearchSettings, ThreadedSearch};

use super::go::Go;
use super::options::{Options, Renew};
use super::reply::{self, inform, send};
use super::{info, inspect, position};
use crate::commands::bench_search::{BENCH_DEPTH, engine_speed};
use crate::output::note;

const FIRST_INFO: Duration = Duration::from_millis(100);
const INFO_INTERVAL: Duration = Duration::from_secs(1);

pub enum Job {
    Ready,
    NewGame,
    SetOption(String),
    Position(String),
    Go(Go, Arc<Signals>),
    Display,
    Evaluate,
    Bench(String),
    Spsa,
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
    threads: usize,
    strength: Option<Strength>,
    /// Why it is not the one that was named.
    problem: Option<String>,
}

impl Network {
    fn load(name: &str) -> Self {
        let load = || {
            let player = crate::network::player(if name.is_empty() { "default" } else { name })?.into_engine();
            let (model, search) = player.search().context("it must be a network")?;
            anyhow::Ok(Self {
                model: Arc::clone(model),
                // A rating's search belongs to `UCI_LimitStrength`, and must end with it.
                search: if player.strength().is_some() {
                    full_strength(model.as_ref(), search)
                } else {
                    search.clone()
                },
                threads: player.threads(),
                strength: player.strength(),
                problem: None,
            })
        };
        // The built-in network would play so well that the mistake might go unnoticed.
        load().unwrap_or_else(|error| {
            let reason = format!("error: cannot load the network: {error:#}");
            note(&reason);
            let problem = Some(format!("{reason}: playing by material"));
            Self {
                model: Arc::new(Material),
                search: SearchSettings::alpha_beta(),
                threads: 1,
                strength: None,
                problem,
            }
        })
    }
}

/// The search of a network whose name has no search keys, with the tablebases of its `weakened` search.
fn full_strength(model: &dyn Model, weakened: &SearchSettings) -> SearchSettings {
    let needs_batches = model.evaluator().needs().batch_size > 1;
    let mut settings = if needs_batches { SearchSettings::new(Purpose::Match) } else { SearchSettings::alpha_beta() };
    settings.syzygy_path.clone_from(&weakened.syzygy_path);
    settings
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
            engine.renew_search();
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
            Job::NewGame => self.search.reset(self.seed()),
            Job::Display => inspect::display(self.game()?),
            Job::Evaluate => inspect::evaluate(self.network.model.as_ref(), self.game()?, self.options.castling)?,
            Job::Spsa => inspect::spsa_inputs(&self.options.search().0),
            Job::Bench(depth) => {
                let depth = if depth.trim().is_empty() { Ok(BENCH_DEPTH) } else { depth.trim().parse() };
                let depth = depth.context("write `bench` or `bench DEPTH`")?;
                send(engine_speed(self.network.model.as_ref(), &self.options.search().0, depth)?);
            }
            Job::SetOption(text) => match self.options.set(&text)? {
                Renew::Nothing => {}
                Renew::Position => self.read_position()?,
                Renew::Search => self.renew_search(),
                Renew::Network => {
                    self.network = Network::load(&self.options.network);
                    self.options.search_keys.defaults = self.network.search.clone();
                    self.options.threads = self.options.threads.max(self.network.threads);
                    self.options.limit_strength(self.network.strength);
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

    fn game(&self) -> Result<&Game> {
        self.game.as_ref().context("there is no position")
    }

    fn read_position(&mut self) -> Result<()> {
        self.game = None;
        self.game = Some(position::read(&self.position, self.options.castling)?);
        Ok(())
    }

    fn renew_search(&mut self) {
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

    /// A person's opponent plays another game each time. At full strength, searches can be repeated.
    fn seed(&self) -> u64 {
        if self.options.limits_strength { UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64 } else { 0 }
    }

    /// Searches, and returns what follows `bestmove`.
    fn think(&mut self, go: &Go, signals: &Signals) -> Result<String> {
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

        let mut next_info = FIRST_INFO;
        search.think(game, &task, |search, nodes| {
            let now = Instant::now();
            if now - began >= next_info {
                next_info += next_info.min(INFO_INTERVAL);
                info::report(search, None, now - began, nodes, options);
            }
            let clock = deadline.zip(signals.clock_start.get());
            signals.is_stopped() || clock.is_some_and(|(deadline, &start)| deadline.is_reached(now - start, search))
        })?;

        let chosen = search.search_mut().conclude().map(|conclusion| conclusion.best);
        let line = info::report(search.search(), chosen, began.elapsed(), search.nodes(), options);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weakened_player_keeps_its_tablebases_with_and_without_the_limit() {
        let mut weakened = Strength::default().search();
        weakened.syzygy_path = "tables".to_owned();
        let mut options = Options::new(String::new(), full_strength(&Material, &weakened));
        assert!(options.declarations().contains("SyzygyPath type string default tables\n"));
        for limits_strength in [true, false] {
            options.limits_strength = limits_strength;
            let (settings, unused) = options.search();
            assert_eq!(settings.syzygy_path, "tables");
            assert_eq!(unused, []);
        }
    }
}
