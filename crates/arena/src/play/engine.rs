//! An outside engine, spoken to in UCI.

use std::fmt::Write;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use lojfer_engine::Clock;
use lojfer_rules::{CastlingStyle, Game, Position, Rules};

use super::process::{Process, Timeouts};
use super::uci_output::{Message, NumericOption};
use super::{EndReason, Fault, Reply};
use crate::player::EngineCommand;
use crate::{Allowance, ArenaError};

/// Set where an engine has them, unless the player says otherwise: some default to every core, or to a book.
const FAIR_OPTIONS: [(&str, &str); 3] = [("Threads", "1"), ("OwnBook", "false"), ("Ponder", "false")];
const CHESS960: &str = "UCI_Chess960";
const VARIANT: &str = "UCI_Variant";
/// An answer this long after the flag fell is a loss on time; none by then is a hang.
const GRACE: Duration = Duration::from_secs(1);
/// An engine that writes and never answers is given this many of its timeouts: to get ready, and for a move.
const TIMEOUTS_TO_GET_READY: u32 = 10;
const TIMEOUTS_FOR_A_MOVE: u32 = 100;

pub(crate) struct Engine {
    pub(super) process: Process,
    command: EngineCommand,
    /// Its `id` and `option` lines, with single spaces between their words.
    pub introduction: Vec<String>,
    options: Vec<String>,
    pub numeric_options: Vec<NumericOption>,
    castling: CastlingStyle,
    /// Those that it has been told to play.
    rules: Option<Rules>,
}

impl EngineCommand {
    /// The value that the player gives an option.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(own, _)| is_same_option(own, name)).map(|(_, value)| value.trim())
    }

    /// The rules that the player has it play, if they are known here.
    pub fn rules(&self) -> Option<Rules> {
        self.option(VARIANT)?.parse().ok()
    }
}

impl Engine {
    /// An engine that does not get as far as its first `readyok` has played no chess, so that is no forfeit.
    pub fn start(command: &EngineCommand, stop: &AtomicBool) -> Result<Self, ArenaError> {
        let program = &command.words[0];
        let process = Process::spawn(&command.words)
            .map_err(|error| ArenaError::Input(format!("cannot run the engine `{program}`: {error}")))?;
        let mut engine = Self {
            process,
            command: command.clone(),
            introduction: Vec::new(),
            options: Vec::new(),
            numeric_options: Vec::new(),
            castling: CastlingStyle::Standard,
            rules: None,
        };
        match engine.handshake(stop) {
            Ok(()) => Ok(engine),
            Err(Fault::Fatal(error)) => Err(error),
            Err(Fault::Forfeit(_, detail)) => {
                let cause = engine.process.last_error().map(|line| format!(", saying: {line}")).unwrap_or_default();
                Err(ArenaError::Input(format!("cannot start the engine `{program}`: it {detail}{cause}")))
            }
        }
    }

    fn handshake(&mut self, stop: &AtomicBool) -> Result<(), Fault> {
        self.process.send("uci");
        self.process.wait_for("uciok", self.timeouts(Duration::ZERO, TIMEOUTS_TO_GET_READY), stop, |line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            if matches!(words.first(), Some(&"id" | &"option")) {
                self.introduction.push(words.join(" "));
            }
            match Message::read(line) {
                Message::UciOk => return Some(()),
                Message::Option(name) => {
                    self.numeric_options.extend(NumericOption::read(&name, line));
                    self.options.push(name);
                }
                _ => {}
            }
            None
        })?;
        for (name, value) in FAIR_OPTIONS {
            // An engine without the option has nothing to turn off.
            self.set(name, value).ok();
        }
        for (name, value) in &self.command.options {
            self.set(name, value)?;
        }
        self.wait_until_ready(stop)
    }

    fn timeouts(&self, allotted: Duration, multiple: u32) -> Timeouts {
        let silence = self.command.timeout;
        Timeouts { allotted, silence, total: allotted + multiple * silence }
    }

    fn wait_until_ready(&self, stop: &AtomicBool) -> Result<(), Fault> {
        self.process.send("isready");
        let timeouts = self.timeouts(Duration::ZERO, TIMEOUTS_TO_GET_READY);
        self.process.wait_for("readyok", timeouts, stop, |line| (Message::read(line) == Message::ReadyOk).then_some(()))
    }

    fn set(&self, name: &str, value: &str) -> Result<(), ArenaError> {
        let Some(name) = self.options.iter().find(|known| is_same_option(known, name)) else {
            let program = &self.command.words[0];
            let known = self.options.join(", ");
            return Err(ArenaError::Input(format!(
                "the engine `{program}` has no option `{name}`; its options are: {known}"
            )));
        };
        self.process.send(&format!("setoption name {name} value {}", value.replace(char::is_control, " ")));
        Ok(())
    }

    /// Engines ignore a variant that they do not know, so it must be among those that they declare.
    fn set_rules(&self, rules: Rules) -> Result<(), ArenaError> {
        let declaration = format!("option name {VARIANT} type ").to_lowercase();
        let line = self.introduction.iter().find(|line| line.to_lowercase().starts_with(&declaration));
        let names_rules = |name: &&str| name.parse() == Ok(rules);
        let default = line.and_then(|line| line.split_once(" default ")?.1.split(" var ").next());
        let is_default = default.map_or(rules.is_chess(), |name| names_rules(&name));
        if is_default && self.rules.is_none() || self.command.option(VARIANT).is_some() {
            return Ok(());
        }
        match line.and_then(|line| line.split(" var ").skip(1).find(names_rules)) {
            Some(name) => self.set(VARIANT, name),
            None => Err(ArenaError::Input(format!(
                "the engine `{}` does not offer `{rules}` as its {VARIANT}; if it knows those rules all the same, name \
                 them by `,option.{VARIANT}=NAME`",
                self.command.words[0]
            ))),
        }
    }

    pub fn new_game(&mut self, start: &Position, stop: &AtomicBool) -> Result<(), Fault> {
        if self.rules != Some(start.rules()) {
            self.set_rules(start.rules())?;
            self.rules = Some(start.rules());
        }
        let is_turned_on = self.command.option(CHESS960).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let is_chess960 = start.needs_chess960() || is_turned_on;
        let castling = if is_chess960 { CastlingStyle::Chess960 } else { CastlingStyle::Standard };
        if self.castling != castling {
            self.castling = castling;
            self.set(CHESS960, &is_chess960.to_string())?;
        }
        self.process.send("ucinewgame");
        self.wait_until_ready(stop)
    }

    /// `clocks` are White's and Black's.
    pub fn choose(
        &self,
        game: &Game,
        allowance: &Allowance,
        clocks: [Option<Clock>; 2],
        stop: &AtomicBool,
    ) -> Result<Reply, Fault> {
        let clock = clocks[game.position().turn() as usize];
        let timeouts = match clock {
            Some(clock) => Timeouts { allotted: clock.remaining, silence: GRACE, total: clock.remaining + GRACE },
            None => self.timeouts(allowance.move_time.unwrap_or_default(), TIMEOUTS_FOR_A_MOVE),
        };
        let request = format!("{}\n{}", self.position_command(game), go_command(allowance, clock, clocks));
        let mut score = None;
        // The depth of that score, and the last that was mentioned: a score may come on a later line than its depth.
        let mut depth = 0;
        let mut current_depth = 0;
        let began = Instant::now();
        self.process.send(&request);
        let answer = self.process.wait_for("bestmove", timeouts, stop, |line| {
            match Message::read(line) {
                Message::BestMove(answer) => return Some(answer),
                Message::Info(info) => {
                    current_depth = info.depth.unwrap_or(current_depth);
                    if info.score.is_some() {
                        score = info.score;
                        depth = current_depth;
                    }
                }
                _ => {}
            }
            None
        })?;
        let time = began.elapsed();
        let parsed = game.position().parse_uci(&answer);
        let mv = parsed.map_err(|error| Fault::Forfeit(EndReason::IllegalMove, error.to_string()))?;
        Ok(Reply { mv, score, depth, time })
    }

    fn position_command(&self, game: &Game) -> String {
        let mut text = match self.castling {
            CastlingStyle::Chess960 => format!("position fen {}", game.start().shredder_fen()),
            _ if *game.start() == game.rules().start() => "position startpos".to_owned(),
            _ => format!("position fen {}", game.start()),
        };
        if !game.moves().is_empty() {
            text.push_str(" moves");
        }
        for mv in game.moves() {
            write!(text, " {}", mv.uci(self.castling)).ok();
        }
        text
    }
}

fn go_command(allowance: &Allowance, own: Option<Clock>, clocks: [Option<Clock>; 2]) -> String {
    let mut parts = vec!["go".to_owned()];
    if let Some(own) = own {
        // Engines expect both clocks, even against a player that has none. Some take a time of 0 for no limit.
        for (side, clock) in ["w", "b"].into_iter().zip(clocks.map(|clock| clock.unwrap_or(own))) {
            let time = clock.remaining.as_millis().max(1);
            let increment = clock.increment.as_millis();
            parts.push(format!("{side}time {time} {side}inc {increment}"));
        }
        parts.extend(own.moves_to_go.map(|moves| format!("movestogo {moves}")));
    }
    parts.extend(allowance.move_time.map(|time| format!("movetime {}", time.as_millis())));
    parts.extend(allowance.nodes.map(|nodes| format!("nodes {nodes}")));
    parts.extend(allowance.depth.map(|depth| format!("depth {depth}")));
    parts.join(" ")
}

pub(crate) fn is_same_option(a: &str, b: &str) -> bool {
    a.to_lowercase().split_whitespace().eq(b.to_lowercase().split_whitespace())
}
