//! What the commands that play games share: their flags, their journal and their progress bar.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use lojfer_arena::{Allowance, ArenaError, Contest, Journal, Openings, Player, Standings, TimeControl};
use lojfer_eval::Tablebase;
use lojfer_rules::Rules;

use crate::output::{LineTimer, RESUME_HINT, note, progress_bar};
use crate::rules::RulesFlag;
use crate::{Context, files};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitFlags {
    /// Simulations a move
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    nodes: Option<u64>,
    /// Milliseconds a move
    #[arg(long, value_name = "MS", value_parser = value_parser!(u32).range(1..))]
    movetime: Option<u32>,
    /// A clock in seconds, such as 10+0.1 or 40/60
    #[arg(long, value_name = "CLOCK")]
    tc: Option<TimeControl>,
}

impl LimitFlags {
    pub fn allowance(&self) -> Allowance {
        Allowance {
            nodes: self.nodes,
            time_control: self.tc,
            move_time: self.movetime.map(|time| Duration::from_millis(time.into())),
            ..Allowance::default()
        }
    }

    /// The named player with its own limits, or else these, or else `fallback`.
    pub fn player(&self, context: &Context, name: &str, fallback: Allowance) -> Result<Player> {
        let mut player = context.player(name)?;
        player.allowance = player.allowance.or(self.allowance()).or(fallback);
        Ok(player)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Games")]
pub(crate) struct GameFlags {
    #[command(flatten)]
    rules: RulesFlag,
    /// Openings from a PGN, EPD or Polyglot file [default: generated]
    #[arg(long, value_name = "FILE")]
    book: Option<PathBuf>,
    /// Generate Chess960 openings
    #[arg(long, conflicts_with = "book")]
    chess960: bool,
    /// Chooses the openings, and seeds random players
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Threads that play games [default: the cores over a player's threads]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    concurrency: Option<u16>,
    /// Resign when both players see a side CP centipawns behind for MOVES moves each
    #[arg(long, value_name = "CP,MOVES", value_parser = numbers::<u32, 2>)]
    resign: Option<[u32; 2]>,
    /// Agree a draw from move FROM on, when both scores stay within CP centipawns for MOVES moves each
    #[arg(long, value_name = "CP,MOVES,FROM", value_parser = numbers::<u32, 3>)]
    draw: Option<[u32; 3]>,
    /// Call a game drawn after this many moves
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_moves: Option<u32>,
    /// End a game once these Syzygy tablebases have its position
    #[arg(long, value_name = "FOLDERS", value_parser = Tablebase::open)]
    syzygy: Option<Tablebase>,
    /// Add the games to this file
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    /// Some commands play many contests, and only the first checks the files and warns of the book's faults.
    #[arg(skip)]
    has_played: Cell<bool>,
}

/// Reads exactly `N` numbers parted by commas.
pub(crate) fn numbers<T: std::str::FromStr, const N: usize>(text: &str) -> Result<[T; N], String> {
    let parsed: Option<Vec<T>> =
        text.trim_matches(['[', ']']).split(',').map(|part| part.trim().parse().ok()).collect();
    parsed.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| format!("give {N} numbers, parted by commas"))
}

impl GameFlags {
    /// Comes before the work, since a tuning writes its first game after hours.
    fn check_files(&self) -> Result<()> {
        if let Some(book) = &self.book {
            files::input(book)?;
        }
        if let Some(pgn) = &self.pgn {
            files::output(pgn)?;
            lojfer_arena::check_pgn(pgn)?;
        }
        Ok(())
    }

    /// The rules of these players' games.
    pub fn rules(&self, players: &[Player]) -> Result<Rules> {
        Ok(Player::common_rules(players, self.rules.rules)?)
    }

    /// A round robin. `seed_offset` is added to the seed.
    pub fn contest(&self, players: Vec<Player>, games: u64, allowance: Allowance, seed_offset: u64) -> Result<Contest> {
        let rules = self.rules(&players)?;
        let mut contest = Contest::new(players, games.div_ceil(2).try_into()?);
        contest.seed = self.seed.wrapping_add(seed_offset);
        let is_first = !self.has_played.replace(true);
        contest.openings = match &self.book {
            Some(path) if is_first => Openings::from_book(path, rules, contest.seed, &mut note)?,
            Some(path) => Openings::from_book(path, rules, contest.seed, &mut drop)?,
            None => Openings::of_arrays(rules, contest.seed, self.chess960)?,
        };
        if is_first {
            self.check_files()?;
        }
        contest.allowance = allowance.or(contest.allowance);
        contest.concurrency = self.concurrency.map_or(contest.concurrency, usize::from);
        contest.adjudication.resign = self.resign.map(Into::into);
        contest.adjudication.draw = self.draw.map(Into::into);
        contest.adjudication.max_moves = self.max_moves;
        contest.adjudication.tablebase = self.syzygy;
        contest.pgn.clone_from(&self.pgn);
        Ok(contest)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Games")]
pub(crate) struct JournalFlag {
    /// Record finished pairs in this file and keep it, so that the contest can be extended too
    /// [default: under ~/.local/state/lojfer, removed at the end]
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
}

impl JournalFlag {
    /// Plays a contest that the same command will resume if it is cut short.
    pub fn play(
        &self,
        contest: &mut Contest,
        stop: &AtomicBool,
        describe: impl Fn(&Standings) -> String,
    ) -> Result<Standings> {
        if let Some(path) = &self.journal {
            files::output(path)?;
            contest.journal = Some(path.clone());
        } else if let Ok(folder) = Journal::default_folder().inspect_err(|why| cannot_resume(why, "FILE")) {
            contest.journal = Some(contest.journal_in(&folder, stop)?);
        }
        let standings = play(contest, stop, describe)?;
        let Some(path) = &contest.journal else { return Ok(standings) };
        if let Some(doubt) = standings.doubt {
            note(format_args!("{}: {doubt}; these are its games", path.display()));
        }
        if !standings.finished {
            note(RESUME_HINT);
        }
        // A journal that the user has named is always kept.
        if self.journal.is_none() {
            if standings.finished {
                files::remove_on_success(path.clone());
            } else if has_only_header(path) {
                std::fs::remove_file(path).ok();
            }
        }
        Ok(standings)
    }
}

fn has_only_header(journal: &Path) -> bool {
    std::fs::read(journal).is_ok_and(|bytes| bytes.iter().filter(|&&byte| byte == b'\n').count() == 1)
}

/// Says that the games go on without a journal. `value` is what `--journal` takes.
pub(crate) fn cannot_resume(why: &str, value: &str) {
    note(format_args!("these games cannot be resumed, since {why}; `--journal {value}` mends that"));
}

/// Plays a contest under a progress bar.
pub fn play(
    contest: &Contest,
    stop: &AtomicBool,
    describe: impl Fn(&Standings) -> String,
) -> Result<Standings, ArenaError> {
    let total = 2 * contest.rounds.saturating_mul(contest.pairings.len()) as u64;
    let bar = progress_bar(contest.sprt.is_none().then_some(total), "games");
    let mut line_timer = LineTimer::default();
    let mut is_first = true;
    contest.play(stop, &mut |standings| {
        let games = 2 * standings.pairs_played as u64;
        bar.set_position(games);
        if is_first && standings.pairs_resumed > 0 && standings.doubt.is_none() {
            bar.suspend(|| note(format_args!("resuming with {} games already played", 2 * standings.pairs_resumed)));
            bar.reset_eta();
        }
        is_first = false;
        if !bar.is_hidden() {
            bar.set_message(describe(standings));
        } else if line_timer.tick() {
            note(format_args!("{games} games: {}", describe(standings)));
        }
    })
}
