//! `lojfer play`: a game against a person, in the terminal.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use lojfer_arena::{Allowance, ArenaError, Score, Seat, open_pgn};
use lojfer_engine::{Skill, Strength, Weakening};
use lojfer_rules::{Color, Game, Move, PgnWriter, Position};
use lojfer_store::text::Lines;

use crate::Context;
use crate::board::{draw_board, start_position};
use crate::contest::LimitFlags;
use crate::context::PLAYER_HELP;
use crate::output::{check_stdout, say};
use crate::rules::RulesFlag;

const DEFAULT_TIME: Duration = Duration::from_secs(1);
const HELP: &str = "Type a move (Nf3, nf3 or g1f3), or: undo, draw, resign, moves, fen, flip, help, quit.";

#[derive(clap::Args)]
#[command(after_help = format!("{PLAYER_HELP}\nWith no limit given, a move is one second."))]
pub struct Arguments {
    /// Your opponent
    #[arg(long, value_name = "PLAYER", default_value = "default")]
    player: String,
    /// Weaken the built-in network to about this rating, from 800 to 2800
    #[arg(long, value_name = "RATING", conflicts_with = "nodes")]
    elo: Option<Strength>,
    /// Weaken any network to this skill level, from 0 to 20, which is full strength
    #[arg(long, value_name = "LEVEL", conflicts_with_all = ["nodes", "elo"])]
    skill: Option<Skill>,
    /// Take the black pieces
    #[arg(long)]
    black: bool,
    /// Start from this position
    #[arg(long)]
    fen: Option<String>,
    /// Add the game to this file
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    limits: LimitFlags,
}

struct Ending {
    winner: Option<Color>,
    reason: String,
}

struct Session<'a> {
    game: Game,
    person: Color,
    /// The side at the bottom of the board.
    view: Color,
    opponent: Seat<'a>,
    /// The opponent's score at its last move.
    opponent_score: Option<Score>,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let mut player =
        arguments.limits.player(context, &arguments.player, Allowance::move_time(DEFAULT_TIME))?.into_engine();
    if let Some(strength) = arguments.elo {
        player = player.weakened(Weakening::Elo(strength)).map_err(|error| anyhow!("--elo: {}", error.problem))?;
        player.name = format!("{} (Elo {strength})", player.name);
    }
    if let Some(skill) = arguments.skill {
        player = player.weakened(Weakening::Skill(skill)).map_err(|error| anyhow!("--skill: {}", error.problem))?;
        player.name = format!("{} (skill {skill})", player.name);
    }
    player.check_keys()?;
    let rules = arguments.rules.of(&player)?;
    let start = start_position(arguments.fen.as_deref(), rules)?;
    let pgn_file = arguments.pgn.as_deref().map(open_pgn).transpose()?;
    let person = if arguments.black { Color::Black } else { Color::White };
    let never_stop = AtomicBool::new(false);
    let opponent = Seat::new(&player, &never_stop);
    let mut session = Session { game: Game::new(start), person, view: person, opponent, opponent_score: None };
    session.opponent.new_game(&session.game, SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs())?;

    let under = if rules.is_chess() { String::new() } else { format!(", under `{rules}`") };
    say(format_args!("You play {person} against {}{under}. {HELP}", player.name));
    let ending = session.play();
    let [white, black] = Color::ALL.map(|color| if color == person { "Human" } else { &player.name });
    let mut pgn = PgnWriter::new(&session.game).tag("White", white).tag("Black", black);
    if let Ok(Some(Ending { winner, reason })) = &ending {
        say(format_args!("{}: {reason}.", winner.map_or("Draw".to_owned(), |winner| format!("{winner} wins"))));
        pgn = pgn.winner(*winner).tag("EndReason", reason);
    }
    let saved = pgn_file.map(|mut file| file.append(&pgn.to_string()));
    // A game that could not be saved is shown, so that it is not lost.
    if !matches!(saved, Some(Ok(()))) {
        say(format_args!("\n{}", pgn.to_string().trim_end()));
    }
    saved.transpose().map_err(ArenaError::from)?;
    ending.map(drop)
}

impl Session<'_> {
    /// `None` if the person leaves the game unfinished.
    fn play(&mut self) -> Result<Option<Ending>> {
        let mut input = Lines::new(std::io::stdin().lock());
        let mut shown = None;
        // The moves that the last input could have meant, if it was ambiguous.
        let mut asked: Vec<Move> = Vec::new();
        loop {
            let position = *self.game.position();
            let outcome = self.game.outcome();
            if outcome.is_none() && position.turn() != self.person {
                self.play_opponent_move()?;
                continue;
            }
            if shown != Some((position, self.view)) {
                shown = Some((position, self.view));
                say(draw_board(&self.game, self.view, has_colours()));
                if let Some(to_win) = position.rules().checks_to_win() {
                    let [white, black] = Color::ALL.map(|side| position.checks_given(side));
                    say(format_args!("Checks of {to_win}: White has given {white}, and Black {black}."));
                }
            }
            if let Some(outcome) = outcome {
                return Ok(Some(Ending { winner: outcome.winner, reason: outcome.termination.to_string() }));
            }
            check_stdout(write!(std::io::stdout(), "{}> ", if position.is_check() { "check " } else { "" }));
            check_stdout(std::io::stdout().flush());
            let Some(line) = input.next().transpose()? else { return Ok(None) };
            let choices = std::mem::take(&mut asked);
            if let Some(mv) = answer(&position, &choices, line.trim()) {
                self.game.play(mv);
                continue;
            }
            match line.trim() {
                "" => {}
                "quit" | "exit" => return Ok(None),
                "resign" => return Ok(Some(Ending { winner: Some(!self.person), reason: "resignation".to_owned() })),
                "draw" if self.accepts_draw() => {
                    return Ok(Some(Ending { winner: None, reason: "agreed draw".to_owned() }));
                }
                "draw" => say("The offer is declined."),
                "undo" if self.game.moves().len() < 2 => say("You have no move to take back."),
                "undo" => self.take_back(),
                "moves" => say(position.legal_moves().iter().map(|&mv| position.san(mv)).collect::<Vec<_>>().join(" ")),
                "fen" => say(position),
                "flip" => self.view = !self.view,
                "help" | "?" => say(HELP),
                text => match position.parse_typed(text) {
                    Ok(moves) if moves.len() == 1 => self.game.play(moves[0]),
                    Ok(moves) => {
                        say(question(&position, &moves));
                        asked = moves;
                    }
                    Err(error) => say(format_args!("{error}. `moves` lists the legal ones.")),
                },
            }
        }
    }

    fn play_opponent_move(&mut self) -> Result<()> {
        let reply = self.opponent.choose(&self.game)?;
        let score = reply.score.map(|score| format!("  ({score} in its own view)")).unwrap_or_default();
        say(format_args!("{}{score}", self.game.position().numbered_san(&[reply.mv])));
        self.opponent_score = reply.score;
        self.game.play(reply.mv);
        Ok(())
    }

    /// Takes back the opponent's last move and the person's.
    fn take_back(&mut self) {
        self.game.undo();
        self.game.undo();
        self.opponent_score = None;
    }

    fn accepts_draw(&self) -> bool {
        self.opponent_score.is_some_and(|score| score.accepts_draw(self.game.position().fullmove_number()))
    }
}

fn question(position: &Position, moves: &[Move]) -> String {
    let choice = |(&mv, number)| format!("{number}) {} from {}", position.san(mv), mv.from());
    let choices: Vec<_> = moves.iter().zip(1..).map(choice).collect();
    format!("Which do you mean? {}", choices.join("  "))
}

/// The move that `text` chooses among those that were asked about, by its number or by its exact name.
fn answer(position: &Position, asked: &[Move], text: &str) -> Option<Move> {
    let by_number = asked.iter().zip(1..).find(|&(_, number)| text.parse::<usize>() == Ok(number));
    by_number.map(|(&mv, _)| mv).or_else(|| position.parse_san(text).ok().filter(|mv| asked.contains(mv)))
}

fn has_colours() -> bool {
    // Asking is also what makes a Windows console obey the codes of colours.
    #[cfg(windows)]
    if !console::Term::stdout().features().colors_supported() {
        return false;
    }
    std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}
