//! Comparing search variants over budgets, in one pool of ratings.

mod costs;
mod plan;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

pub use costs::Costs;
use lojfer_store::directory::COMPARISON;
use lojfer_store::{Directory, publish, publish_json};
use plan::Entrant;
pub use plan::{Budget, Plan};
use serde::Serialize;
use serde_json::{Value, json};

use crate::stats::{Pairing, fit_leads};
use crate::suite::Suite;
use crate::version_1::UNPROVEN;
use crate::{
    ArenaError, Catalogue, Contest, EndReason, Openings, PlayStage, Player, Stages, Table, Tally, Thinking, journal,
};

/// The folder of the files from which a comparison resumes. It also marks the output as ours.
const STATE: &str = "compare-state";
const VERSION: u32 = 1;

/// One variant's results at one budget.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// The variant's name.
    pub variant: String,
    /// Its budget.
    #[serde(flatten)]
    pub budget: Budget,
    /// Its rating, relative to the pool's mean.
    pub elo: f64,
    /// Half the width of the 95% interval.
    pub elo_error: f64,
    /// Its lead over the first variant at the same budget.
    pub lead: f64,
    /// Half the width of that lead's 95% interval.
    pub lead_error: f64,
    /// The games that it played.
    pub games: u64,
    /// The milliseconds that a move took in them.
    pub ms_per_move: f64,
    /// Whether that was clearly more than its budget.
    pub overran: bool,
    /// What its moves cost.
    #[serde(flatten)]
    pub costs: Costs,
    /// The share of the suite that it solved.
    pub solved: Option<f64>,
    /// Its games by the reason for their end.
    pub ends: BTreeMap<EndReason, u64>,
}

/// What is known of an entrant before its games: its costs, and the share of the suite that it solved.
type Measurement = (Costs, Option<f64>);

/// A comparison that is ready to run.
pub struct Comparison {
    plan: Plan,
    entrants: Vec<Entrant>,
    suite: Option<Suite>,
    out: PathBuf,
    _lock: Directory,
    /// Threads that play games.
    pub concurrency: usize,
}

impl Comparison {
    /// Loads the network and the suite, and claims the folder `out`. Lines that cannot be used go to `skipped`.
    pub fn new(
        plan: Plan,
        catalogue: &Catalogue,
        out: &Path,
        skipped: &mut dyn FnMut(String),
    ) -> Result<Self, ArenaError> {
        let entrants = plan.entrants(catalogue)?;
        let players: Vec<_> = entrants.iter().map(|entrant| entrant.player.clone()).collect();
        let rules = Player::common_rules(&players, None)?;
        let suite = plan.suite.as_deref().map(|path| Suite::read(path, rules, skipped)).transpose()?;
        if let Some(book) = &plan.book {
            // A bad book is refused before any work.
            Openings::from_book(book, rules, 0, skipped)?;
        }
        let _lock = claim(out)?;
        let concurrency = entrants.iter().map(|entrant| entrant.player.concurrency()).min().unwrap_or(1);
        Ok(Self { plan, entrants, suite, out: out.to_owned(), _lock, concurrency })
    }

    /// Plays and measures whatever an earlier call has not, and writes `results.json`, `results.csv` and `games.pgn`.
    pub fn run(&self, stop: &AtomicBool, play: &mut PlayStage, measured: &dyn Fn()) -> Result<Vec<Row>, ArenaError> {
        let measure = |entrant| self.measure(entrant, stop).inspect(|_| measured());
        let measurements = self.entrants.iter().map(measure).collect::<Result<Vec<_>, _>>()?;
        let mut contest = Contest::new(self.entrants.iter().map(|entrant| entrant.player.clone()).collect(), 0);
        contest.seed = self.plan.seed;
        contest.concurrency = self.concurrency;
        contest.adjudication.max_moves = self.plan.max_moves;
        // Before any game, more nodes are taken to be stronger.
        let nodes = |(entrant, (costs, _)): (&Entrant, &Measurement)| match entrant.budget {
            Budget::None => 0.0,
            Budget::Nodes(nodes) => nodes.into(),
            Budget::Movetime(_) => costs.nodes_per_move,
        };
        let guess: Vec<f64> = self.entrants.iter().zip(&measurements).map(nodes).collect();
        let rivals = (0..self.entrants.len()).map(|index| [index, self.baseline_of(index)]).collect();
        let stages = Stages { contest, games: self.plan.games, book: self.plan.book.clone(), rivals };
        let tallies = stages.play(&guess, &self.out.join(STATE), &self.out.join("games.pgn"), play)?;
        let rows = self.rows(&tallies, &measurements);
        publish_json(&self.out.join("results.json"), &self.report(&rows))?;
        publish(&self.out.join("results.csv"), Table::new(&rows).to_csv().as_bytes())?;
        Ok(rows)
    }

    /// The content of `results.json`.
    pub fn report(&self, rows: &[Row]) -> Value {
        let settings = |entrant: &Entrant| {
            let (_, settings) = entrant.player.search()?;
            Some((entrant.variant.clone(), lojfer_search::keys::of(settings).into()))
        };
        let variants: serde_json::Map<_, _> = self.entrants.iter().filter_map(settings).collect();
        json!({ "version": VERSION, "player": self.plan.player, "variants": variants, "rows": rows })
    }

    fn measure(&self, Entrant { player, .. }: &Entrant, stop: &AtomicBool) -> Result<Measurement, ArenaError> {
        let mut origin = player.origin(stop)?;
        origin.parts.add("the suite", format!("{:?}", self.suite));
        let path = self.out.join(STATE).join(origin.key()).with_extension("json");
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some((VERSION, (costs, solved))) = stored {
            return Ok((costs, solved));
        }
        let costs = Costs::measure(player, stop)?;
        let results = self.suite.as_ref().map(|suite| suite.run(player, self.concurrency, stop, &|| ())).transpose()?;
        let solved = results.map(|results| results.all.solved as f64 / results.all.total as f64);
        publish(&path, json!((VERSION, (costs, solved))).to_string().as_bytes())?;
        Ok((costs, solved))
    }

    /// The first variant at an entrant's budget, from which its lead is measured.
    fn baseline_of(&self, index: usize) -> usize {
        self.entrants.iter().position(|first| first.budget == self.entrants[index].budget).unwrap_or(index)
    }

    fn rows(&self, tallies: &[Tally], measurements: &[Measurement]) -> Vec<Row> {
        let pairings: &[Pairing] = &tallies.iter().map(Tally::pairing).collect::<Vec<_>>();
        let count = self.entrants.len();
        let pool = Tally::ratings(count, tallies);
        let mut leads = Vec::new();
        let mut rows = Vec::new();
        for (index, (entrant, &(costs, solved))) in self.entrants.iter().zip(measurements).enumerate() {
            if index == self.baseline_of(index) {
                leads = fit_leads(count, index, pairings);
            }
            let mut ends = BTreeMap::new();
            let own_tallies = tallies.iter().filter(|tally| tally.players.contains(&index));
            for (&reason, count) in own_tallies.flat_map(|tally| &tally.ends) {
                *ends.entry(reason).or_default() += count;
            }
            let thinking = Thinking::of(index, tallies);
            rows.push(Row {
                variant: entrant.variant.clone(),
                budget: entrant.budget,
                elo: pool[index].elo,
                elo_error: pool[index].elo_error,
                lead: leads[index].elo,
                lead_error: leads[index].elo_error,
                games: ends.values().sum(),
                ms_per_move: thinking.ms_per_move(),
                overran: thinking.overran(),
                costs,
                solved,
                ends,
            });
        }
        rows
    }
}

/// Makes or reopens a comparison's folder, and locks it.
fn claim(out: &Path) -> Result<Directory, ArenaError> {
    if journal::any_read_only(&out.join(STATE)) {
        let mend = "`lojfer report` shows its results, and new games go into another `--out`";
        return Err(ArenaError::in_file(out, format!("{UNPROVEN}; {mend}")));
    }
    if !COMPARISON.is_at(out)? && fs::read_dir(out).is_ok_and(|mut files| files.next().is_some()) {
        return Err(ArenaError::in_file(out, "it holds files and is not a comparison's; choose another `--out`"));
    }
    let directory = Directory::open(out, COMPARISON)?;
    lojfer_store::create_folder(&out.join(STATE)).map_err(|error| ArenaError::writing(out, error))?;
    Ok(directory)
}

/// Whether a folder holds a comparison, finished or not.
pub fn is_at(folder: &Path) -> bool {
    folder.join(STATE).is_dir()
}
