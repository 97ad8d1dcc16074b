//! Comparing search variants over budgets, in one pool of ratings.
//!
//! A round robin would spend most of its games on pairings whose result is certain. So the games come in stages, and
//! each stage pairs players that the earlier ones have shown to be close.

mod costs;
mod plan;
mod plot;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

pub use costs::Costs;
use plan::Entrant;
pub use plan::{Budget, Plan};
use serde::Serialize;
use serde_json::{Value, json};

use crate::files::publish;
use crate::stats::{Pairing, fit_ratings};
use crate::suite::Suite;
use crate::{ArenaError, Contest, LoadModel, Openings, Standings};

/// The folder of all that lets a comparison resume. It also marks the output as ours.
const STATE: &str = "compare-state";
const VERSION: u32 = 1;
/// In each stage, a player meets those this many places above and below it.
const STAGES: [&[usize]; 4] = [&[1], &[1, 3], &[1, 2], &[2, 4]];

/// One variant's results at one budget.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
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
    /// What its moves cost.
    #[serde(flatten)]
    pub costs: Costs,
    /// The share of the suite that it solved.
    pub solved: Option<f64>,
}

/// Plays a stage, given with a label, and returns its standings.
pub type PlayStage<'a> = dyn FnMut(&Contest, &str) -> Result<Standings, ArenaError> + 'a;

/// A comparison that is ready to run.
pub struct Comparison {
    plan: Plan,
    entrants: Vec<Entrant>,
    suite: Option<Suite>,
    out: PathBuf,
    /// Threads that play games.
    pub concurrency: usize,
}

impl Comparison {
    /// Loads the network and the suite, and claims the folder `out`. Lines that cannot be used go to `skipped`.
    pub fn new(plan: Plan, load: &LoadModel, out: &Path, skipped: &mut dyn FnMut(String)) -> Result<Self, ArenaError> {
        let entrants = plan.entrants(load)?;
        let suite = plan.suite.as_deref().map(|path| Suite::read(path, skipped)).transpose()?;
        plan.book.as_deref().map(|path| Openings::from_book(path, 0, skipped)).transpose()?;
        if !out.join(STATE).is_dir() && fs::read_dir(out).is_ok_and(|mut files| files.next().is_some()) {
            return Err(ArenaError::in_file(out, "it holds files and is not a comparison's; choose another `--out`"));
        }
        fs::create_dir_all(out.join(STATE)).map_err(|error| ArenaError::in_file(out, error))?;
        let concurrency = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self { plan, entrants, suite, out: out.to_owned(), concurrency })
    }

    /// Plays and measures whatever an earlier call has not, and writes `results.json`, `results.csv` and `elo.svg`.
    pub fn run(&self, stop: &AtomicBool, play: &mut PlayStage, measured: &dyn Fn()) -> Result<Vec<Row>, ArenaError> {
        let measure = |entrant| self.measure(entrant, stop).inspect(|_| measured());
        let measurements = self.entrants.iter().map(measure).collect::<Result<Vec<_>, _>>()?;
        let mut pairings = Vec::new();
        for stage in 0..STAGES.len() {
            let contest = self.stage(stage, &pairings, &measurements)?;
            let standings = play(&contest, &format!("stage {} of {}", stage + 1, STAGES.len()))?;
            if !standings.finished {
                return Err(ArenaError::Interrupted);
            }
            pairings.extend(standings.pairings());
        }
        let rows = self.rows(&pairings, &measurements);
        publish(&self.out.join("results.json"), &format!("{:#}\n", self.report(&rows)))?;
        publish(&self.out.join("results.csv"), &csv(&rows).map_err(|error| ArenaError::writing(&self.out, error))?)?;
        publish(&self.out.join("elo.svg"), &plot::draw(&rows).map_err(|error| ArenaError::writing(&self.out, error))?)?;
        Ok(rows)
    }

    /// The content of `results.json`.
    pub fn report(&self, rows: &[Row]) -> Value {
        json!({ "version": VERSION, "player": self.plan.player, "rows": rows })
    }

    /// Files are named by what they depend on, so a changed plan neither reuses nor overwrites them.
    fn state_file(&self, identity: &str, extension: &str) -> PathBuf {
        self.out.join(STATE).join(format!("{:08x}.{extension}", crc32fast::hash(identity.as_bytes())))
    }

    fn measure(&self, Entrant { player, .. }: &Entrant, stop: &AtomicBool) -> Result<(Costs, Option<f64>), ArenaError> {
        let path = self.state_file(&format!("{VERSION} {} {:?}", player.identity(), self.suite), "json");
        if let Some((VERSION, known)) = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(known);
        }
        let costs = Costs::measure(player, stop)?;
        let results = self.suite.as_ref().map(|suite| suite.run(player, self.concurrency, stop, &|| ())).transpose()?;
        let measurement = (costs, results.map(|results| results.all.solved as f64 / results.all.total as f64));
        publish(&path, &json!((VERSION, measurement)).to_string())?;
        Ok(measurement)
    }

    fn stage(
        &self,
        stage: usize,
        played: &[Pairing],
        measurements: &[(Costs, Option<f64>)],
    ) -> Result<Contest, ArenaError> {
        // Before any game, more nodes are taken to be stronger.
        let nodes = |(entrant, (costs, _)): (&Entrant, &(Costs, _))| match entrant.budget {
            Budget::None => 0.0,
            Budget::Nodes(nodes) => nodes.into(),
            Budget::Movetime(_) => costs.nodes_per_move,
        };
        let strength: Vec<f64> = match stage {
            0 => self.entrants.iter().zip(measurements).map(nodes).collect(),
            _ => fit_ratings(&vec![None; self.entrants.len()], played).iter().map(|rating| rating.elo).collect(),
        };
        let mut order: Vec<usize> = (0..self.entrants.len()).collect();
        order.sort_by(|&a, &b| strength[a].total_cmp(&strength[b]));
        let apart =
            |places: usize| order.windows(places.min(order.len() - 1) + 1).map(|run| [run[0], run[run.len() - 1]]);
        let pairings: BTreeSet<_> = STAGES[stage].iter().flat_map(|&places| apart(places)).collect();

        let share = STAGES[stage].len() as f64 / STAGES.concat().len() as f64;
        let games = share * f64::from(self.plan.games) * order.len() as f64 / 2.0;
        let rounds = (games / (2 * pairings.len()) as f64).round().max(1.0) as usize;
        let mut contest = Contest::new(self.entrants.iter().map(|entrant| entrant.player.clone()).collect(), rounds);
        contest.pairings = pairings.into_iter().collect();
        contest.seed = self.plan.seed.wrapping_mul(STAGES.len() as u64).wrapping_add(stage as u64);
        contest.openings = match &self.plan.book {
            Some(path) => Openings::from_book(path, contest.seed, &mut drop)?,
            None => Openings::generated(contest.seed, false),
        };
        (contest.concurrency, contest.adjudication.max_moves) = (self.concurrency, self.plan.max_moves);
        contest.journal = Some(self.state_file(&contest.identity(), "jsonl"));
        Ok(contest)
    }

    fn rows(&self, pairings: &[Pairing], measurements: &[(Costs, Option<f64>)]) -> Vec<Row> {
        let count = self.entrants.len();
        let (pool, mut leads, mut rows) = (fit_ratings(&vec![None; count], pairings), Vec::new(), Vec::new());
        for (index, (entrant, &(costs, solved))) in self.entrants.iter().zip(measurements).enumerate() {
            if index == 0 || entrant.budget != self.entrants[index - 1].budget {
                leads =
                    fit_ratings(&(0..count).map(|other| (other == index).then_some(0.0)).collect::<Vec<_>>(), pairings);
            }
            let own = pairings.iter().filter(|pairing| pairing.players.contains(&index));
            rows.push(Row {
                variant: entrant.variant.clone(),
                budget: entrant.budget,
                elo: pool[index].elo,
                elo_error: pool[index].elo_error,
                lead: leads[index].elo,
                lead_error: leads[index].elo_error,
                games: own.map(|pairing| 2 * pairing.pairs.count()).sum(),
                costs,
                solved,
            });
        }
        rows
    }
}

fn csv(rows: &[Row]) -> Result<String, Box<dyn std::error::Error>> {
    let rows: Vec<_> = rows.iter().map(lojfer_search::keys::of).collect();
    let columns = rows.iter().max_by_key(|row| row.len()).ok_or("there are no rows")?;
    let cell = |value: Option<&Value>| match value {
        // A spreadsheet would take these for formulas.
        Some(Value::String(text)) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Null) | None => String::new(),
        Some(number) => number.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.keys())?;
    for row in &rows {
        writer.write_record(columns.keys().map(|column| cell(row.get(column))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
