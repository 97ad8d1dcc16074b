//! Test suites: EPD files and Lichess puzzles.

mod epd;
mod puzzles;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use lojfer_rules::text::{self, Lines};
use lojfer_rules::{Epd, Game, Move, Position};
use serde::Serialize;

use crate::entries::{Entries, for_each_epd};
use crate::{ArenaError, Player, Score, Seat};

const BAND_WIDTH: u32 = 200;

#[derive(Clone, Debug, PartialEq)]
enum Goal {
    /// Play one of `best`, if any are given, and none of `avoid`; and see a mate within `mate` moves, if given.
    Position { best: Vec<Move>, avoid: Vec<Move>, mate: Option<i32>, points: Vec<(Move, u32)> },
    /// The opponent's move, the solver's, and so on. Any mate is as good as the move given.
    Line(Vec<Move>),
}

#[derive(Clone, Debug, PartialEq)]
struct Problem {
    id: String,
    position: Position,
    goal: Goal,
    rating: Option<u32>,
    themes: Vec<String>,
}

/// The problems of one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Suite(Vec<Problem>);

/// How many of some problems were solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Rate {
    pub solved: u64,
    pub total: u64,
}

/// A player's results on a suite.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Results {
    /// Over all problems.
    #[serde(flatten)]
    pub all: Rate,
    /// Points won, where moves are graded as in STS.
    pub points: u64,
    /// The most points that could be won.
    pub max_points: u64,
    /// Mate problems in which a mate was seen, even a longer one than stated.
    pub mates_found: u64,
    /// By rating band, under the band's lowest rating.
    pub bands: BTreeMap<u32, Rate>,
    /// By theme.
    pub themes: BTreeMap<String, Rate>,
    /// The ids of the problems not solved, in the file's order.
    pub unsolved: Vec<String>,
}

#[derive(Default)]
struct Attempt {
    solved: bool,
    points: u32,
    mate_found: bool,
}

impl Problem {
    fn attempt(&self, seat: &mut Seat, seed: u64) -> Result<Attempt, ArenaError> {
        let mut game = Game::new(self.position);
        seat.new_game(&game, seed)?;
        match &self.goal {
            Goal::Position { best, avoid, mate, points } => {
                let reply = seat.choose(&game)?;
                let seen =
                    if self.position.after(reply.mv).is_checkmate() { Some(Score::Mate(1)) } else { reply.score };
                let found = mate.zip(seen).and_then(|(stated, seen)| match seen {
                    Score::Mate(moves) if moves.signum() == stated.signum() => {
                        Some(moves.unsigned_abs() <= stated.unsigned_abs())
                    }
                    _ => None,
                });
                let right_move = (best.is_empty() || best.contains(&reply.mv)) && !avoid.contains(&reply.mv);
                let points = points.iter().find(|graded| graded.0 == reply.mv).map_or(0, |graded| graded.1);
                Ok(Attempt {
                    solved: right_move && (mate.is_none() || found == Some(true)),
                    points,
                    mate_found: found.is_some(),
                })
            }
            Goal::Line(moves) => {
                for &[theirs, ours] in moves.as_chunks().0 {
                    game.play(theirs);
                    let chosen = seat.choose(&game)?.mv;
                    game.play(chosen);
                    if chosen != ours {
                        return Ok(Attempt { solved: game.position().is_checkmate(), ..Attempt::default() });
                    }
                }
                Ok(Attempt { solved: true, ..Attempt::default() })
            }
        }
    }
}

impl Results {
    fn add(&mut self, problem: &Problem, attempt: &Attempt) {
        let count =
            |rate: &mut Rate| (rate.solved, rate.total) = (rate.solved + u64::from(attempt.solved), rate.total + 1);
        count(&mut self.all);
        problem.rating.iter().for_each(|rating| count(self.bands.entry(rating - rating % BAND_WIDTH).or_default()));
        problem.themes.iter().for_each(|theme| count(self.themes.entry(theme.clone()).or_default()));
        if let Goal::Position { points, .. } = &problem.goal {
            self.max_points += u64::from(points.iter().map(|graded| graded.1).max().unwrap_or(0));
        }
        self.points += u64::from(attempt.points);
        self.mates_found += u64::from(attempt.mate_found);
        self.unsolved.extend((!attempt.solved).then(|| problem.id.clone()));
    }
}

impl Suite {
    /// Reads a table of Lichess puzzles or an EPD file, whatever its name. Each line that cannot be used is named in a
    /// message to `skipped`.
    pub fn read(path: &Path, skipped: &mut dyn FnMut(String)) -> Result<Self, ArenaError> {
        let (head, file) = text::open_with_head(path).map_err(|error| ArenaError::in_file(path, error))?;
        let head: Vec<String> = Lines::new(&head[..]).map_while(Result::ok).collect();
        let is_named_a_table = ["csv", "tsv"].contains(&text::extension(path).as_str());
        let is_table = puzzles::is_table(&head.join("\n"))
            || is_named_a_table && !head.iter().any(|line| line.parse::<Epd>().is_ok());
        let mut entries = Entries::new(path, skipped);
        let mut add = |line, problem| entries.add(line, problem);
        if is_table {
            puzzles::read(file, &mut add).map_err(|problem| ArenaError::in_file(path, problem))?;
        } else {
            for_each_epd(path, file, |line, record| add(line, record.and_then(|record| epd::problem(&record, line))))?;
        }
        entries.finish("it has no problem to solve; give EPD with `bm`, `am` or `dm`, or Lichess puzzles").map(Self)
    }

    /// The number of problems.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Sets every problem to a player, which must have some limit. `progress` is called once for each.
    pub fn run(
        &self,
        player: &Player,
        threads: usize,
        stop: &AtomicBool,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Results, ArenaError> {
        let next = AtomicUsize::new(0);
        let work = || {
            let (mut seat, mut attempts) = (Seat::new(player, stop), Vec::new());
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(problem) = self.0.get(index)
            {
                let attempt = problem
                    .attempt(&mut seat, index as u64)
                    .inspect_err(|_| next.store(self.size(), Ordering::Relaxed))?;
                attempts.push((index, attempt));
                progress();
            }
            Ok(attempts)
        };
        let parts: Result<Vec<_>, ArenaError> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads.max(1)).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut results = Results::default();
        let attempts: BTreeMap<usize, Attempt> = parts?.into_iter().flatten().collect();
        attempts.iter().for_each(|(&index, attempt)| results.add(&self.0[index], attempt));
        Ok(results)
    }
}
