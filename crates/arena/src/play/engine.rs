//! An outside engine, spoken to in UCI.

use std::fmt::Write;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use lojfer_rules::{CastlingStyle, Game, Position};

use super::process::Process;
use super::{EndReason, Fault, Reply, Score};
use crate::player::EngineCommand;
use crate::{Allowance, ArenaError, Clock};

/// Set where an engine has them, unless the player says otherwise: some default to every core, or to a book.
const FAIR_OPTIONS: [(&str, &str); 3] = [("Threads", "1"), ("OwnBook", "false"), ("Ponder", "false")];
const CHESS960: &str = "UCI_Chess960";
/// An answer this long after the flag fell is a loss on time; none by then is a hang.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Engine {
    process: Process,
    command: EngineCommand,
    options: Vec<String>,
    castling: CastlingStyle,
}

impl Engine {
    pub fn start(command: &EngineCommand, stop: &AtomicBool) -> Result<Self, Fault> {
        let program = &command.words[0];
        let process = Process::spawn(&command.words)
            .map_err(|error| ArenaError::Input(format!("cannot run the engine `{program}`: {error}")))?;
        let mut options = Vec::new();
        process.send("uci");
        process.wait_for("uciok", command.patience, stop, |line| {
            let name = line.strip_prefix("option name ").and_then(|rest| rest.split(" type ").next());
            options.extend(name.map(|name| name.trim().to_owned()));
        })?;
        let engine = Self { process, command: command.clone(), options, castling: CastlingStyle::Standard };
        for (name, value) in FAIR_OPTIONS {
            // An engine without the option has nothing to turn off.
            engine.set(name, value).ok();
        }
        for (name, value) in &command.options {
            engine.set(name, value)?;
        }
        Ok(engine)
    }

    fn set(&self, name: &str, value: &str) -> Result<(), ArenaError> {
        let Some(name) = self.options.iter().find(|known| known.eq_ignore_ascii_case(name)) else {
            let (program, known) = (&self.command.words[0], self.options.join(", "));
            return Err(ArenaError::Input(format!(
                "the engine `{program}` has no option `{name}`; its options are: {known}"
            )));
        };
        self.process.send(&format!("setoption name {name} value {}", value.replace(char::is_control, " ")));
        Ok(())
    }

    pub fn new_game(&mut self, start: &Position, stop: &AtomicBool) -> Result<(), Fault> {
        let told =
            self.command.options.iter().any(|(name, value)| name.eq_ignore_ascii_case(CHESS960) && value == "true");
        let castling = if start.needs_chess960() || told { CastlingStyle::Chess960 } else { CastlingStyle::Standard };
        if std::mem::replace(&mut self.castling, castling) != castling {
            self.set(CHESS960, &(castling == CastlingStyle::Chess960).to_string())?;
        }
        self.process.send("ucinewgame\nisready");
        self.process.wait_for("readyok", self.command.patience, stop, |_| ()).map(drop)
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
        let limit = match clock {
            Some(clock) => clock.remaining + GRACE,
            None => allowance.move_time.unwrap_or_default() + self.command.patience,
        };
        let request = format!("{}\n{}", self.position_command(game), go_command(allowance, clock, clocks));
        let (began, mut score, mut depth) = (Instant::now(), None, 0);
        self.process.send(&request);
        let answer = self.process.wait_for("bestmove", limit, stop, |line| read_info(line, &mut score, &mut depth))?;
        let time = began.elapsed();
        let mv = game.position().parse_uci(answer.split_whitespace().next().unwrap_or_default());
        Ok(Reply {
            mv: mv.map_err(|error| Fault::Forfeit(EndReason::IllegalMove, error.to_string()))?,
            score,
            depth,
            time,
        })
    }

    fn position_command(&self, game: &Game) -> String {
        let mut text = match self.castling {
            CastlingStyle::Chess960 => format!("position fen {}", game.start().shredder_fen()),
            _ if *game.start() == Position::default() => "position startpos".to_owned(),
            _ => format!("position fen {}", game.start()),
        };
        for (ply, mv) in game.moves().iter().enumerate() {
            write!(text, "{} {}", if ply == 0 { " moves" } else { "" }, mv.uci(self.castling)).ok();
        }
        text
    }
}

fn go_command(allowance: &Allowance, own: Option<Clock>, clocks: [Option<Clock>; 2]) -> String {
    let mut parts = vec!["go".to_owned()];
    if let Some(own) = own {
        // Engines expect both clocks, even against a player that has none. Some take a time of 0 for no limit.
        for (side, clock) in ["w", "b"].into_iter().zip(clocks.map(|clock| clock.unwrap_or(own))) {
            parts.push(format!(
                "{side}time {} {side}inc {}",
                clock.remaining.as_millis().max(1),
                clock.increment.as_millis()
            ));
        }
        parts.extend(own.moves_to_go.map(|moves| format!("movestogo {moves}")));
    }
    parts.extend(allowance.move_time.map(|time| format!("movetime {}", time.as_millis())));
    parts.extend(allowance.nodes.map(|nodes| format!("nodes {nodes}")));
    parts.extend(allowance.depth.map(|depth| format!("depth {depth}")));
    parts.join(" ")
}

fn read_info(line: &str, score: &mut Option<Score>, depth: &mut u32) {
    let words: Vec<&str> = line.split_whitespace().take_while(|&word| word != "string" && word != "pv").collect();
    let number =
        |name| words.iter().position(|&word| word == name).and_then(|at| words.get(at + 1)?.parse::<i32>().ok());
    let said = number("mate").map(Score::Mate).or(number("cp").map(Score::Centipawns));
    if words.first() == Some(&"info") && said.is_some() && number("multipv").is_none_or(|rank| rank == 1) {
        (*score, *depth) = (said, number("depth").map_or(*depth, i32::unsigned_abs));
    }
}
