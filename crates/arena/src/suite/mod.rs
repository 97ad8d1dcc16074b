//! Test suites: EPD files and Lichess puzzles.

mod epd;
mod problem;
mod puzzles;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use lojfer_rules::{Epd, Rules};
use lojfer_store::text;
use problem::{Attempt, Problem};
use serde::Serialize;

use crate::entries::{Entries, for_each_epd};
use crate::{ArenaError, Player, Seat, Thinking};

/// Puzzles are counted in bands of this many rating points.
const BAND_WIDTH: u32 = 200;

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
    /// The time that the moves took.
    #[serde(skip)]
    pub thinking: Thinking,
}

impl Rate {
    fn add(&mut self, solved: bool) {
        self.solved += u64::from(solved);
        self.total += 1;
    }
}

impl Results {
    fn add(&mut self, problem: &Problem, attempt: &Attempt) {
        self.all.add(attempt.solved);
        if let Some(rating) = problem.rating {
            self.bands.entry(rating - rating % BAND_WIDTH).or_default().add(attempt.solved);
        }
        for theme in &problem.themes {
            self.themes.entry(theme.clone()).or_default().add(attempt.solved);
        }
        self.max_points += u64::from(problem.max_points());
        self.points += u64::from(attempt.points);
        self.mates_found += u64::from(attempt.mate_found);
        if !attempt.solved {
            self.unsolved.push(problem.id.clone());
        }
    }
}

impl Suite {
    /// Reads a table of Lichess puzzles or an EPD file, whatever its name. Each line that cannot be used is named in a
    /// message to `skipped`.
    pub fn read(path: &Path, rules: Rules, skipped: &mut dyn FnMut(String)) -> Result<Self, ArenaError> {
        let (head, file) = text::open_with_head(path).map_err(|error| ArenaError::in_file(path, error))?;
        let head = head.text();
        let is_named_a_table = ["csv", "tsv"].contains(&text::extension(path).as_str());
        let is_table =
            puzzles::is_table(&head) || is_named_a_table && !head.lines().any(|line| Epd::read(line, rules).is_ok());
        let mut entries = Entries::new(path, skipped);
        let mut add = |line, problem| entries.add(line, problem);
        if is_table {
            puzzles::read(file, rules, &mut add).map_err(|problem| ArenaError::in_file(path, problem))?;
        } else {
            for_each_epd(path, file, rules, |line, record| {
                add(line, record.and_then(|record| epd::problem(&record, line)))
            })?;
        }
        entries.finish("it has no problem to solve; give EPD with `bm`, `am` or `dm`, or Lichess puzzles").map(Self)
    }

    /// The number of problems.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Gives every problem to a player, which must have some limit. `progress` is called once for each.
    pub fn run(
        &self,
        player: &Player,
        threads: usize,
        stop: &AtomicBool,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Results, ArenaError> {
        player.check_keys()?;
        let next = AtomicUsize::new(0);
        let work = || {
            let mut seat = Seat::new(player, stop);
            let mut attempts = Vec::new();
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(problem) = self.0.get(index)
            {
                // An error leaves the other threads no problem to take.
                let end_all = |_: &ArenaError| next.store(self.size(), Ordering::Relaxed);
                attempts.push((index, problem.attempt(&mut seat, index as u64).inspect_err(end_all)?));
                progress();
            }
            Ok((attempts, seat.thinking))
        };
        let parts: Result<Vec<_>, ArenaError> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads.max(1)).map(|_| scope.spawn(work)).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|part| part.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        let mut results = Results::default();
        let mut attempts = BTreeMap::new();
        for (part, thinking) in parts? {
            attempts.extend(part);
            results.thinking += thinking;
        }
        for (index, attempt) in attempts {
            results.add(&self.0[index], &attempt);
        }
        Ok(results)
    }
}
