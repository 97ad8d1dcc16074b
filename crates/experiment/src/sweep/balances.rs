//! The results of a sweep whose arms play different games. No Elo compares those, so each arm shows its game's balance.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use lojfer_arena::balance::{Balance, Trial};
use lojfer_data::{GameRecord, ShardWriter, read_shard};
use lojfer_store::{metrics, publish};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::results::STATE;
use super::{ArmResult, Results, RunResult, Sweep, SweepRun};
use crate::RunError;

/// The balance of an arm's game, from the games of all its runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct ArmBalance {
    pub arm: String,
    #[serde(flatten)]
    pub balance: Balance,
}

impl ArmBalance {
    pub(super) fn row(&self) -> Map<String, Value> {
        [("arm".to_owned(), json!(self.arm))].into_iter().chain(self.balance.row()).collect()
    }
}

impl Sweep {
    pub(super) fn has_several_rules(&self) -> bool {
        self.arms.iter().any(|arm| arm.plan.run.rules != self.arms[0].plan.run.rules)
    }

    /// A run's games against itself. They are kept, so that a sweep that is run again need not play them.
    fn own_games(&self, out: &Path, run: &SweepRun, stop: &AtomicBool) -> Result<Vec<GameRecord>, RunError> {
        let player = self.player(out, run, None)?;
        let trial = Trial {
            rules: run.plan.run.rules,
            start: run.plan.selfplay.start,
            games: self.settings.games.into(),
            nodes: self.settings.nodes,
            max_moves: self.settings.max_moves,
            seed: self.settings.seed.rotate_left(32) ^ run.seed,
        };
        let mut origin = player.origin(stop)?;
        origin.set("the games", trial);
        let path = out.join(STATE).join(origin.key()).with_extension("shard");
        if let Ok(records) = read_shard(&path) {
            return Ok(records);
        }
        let records = trial.play(&player, lojfer_eval::cores(), |_| !stop.load(Ordering::Relaxed))?;
        let mut shard = ShardWriter::default();
        records.iter().for_each(|record| shard.push(record));
        publish(&path, &shard.finish())?;
        Ok(records)
    }

    /// `runs` has an entry for each of the sweep's, with the errors of those that failed.
    pub(super) fn weigh(&self, out: &Path, mut runs: Vec<RunResult>, stop: &AtomicBool) -> Result<Results, RunError> {
        let mut arms = Vec::new();
        let mut balances = Vec::new();
        for arm in &self.arms {
            let mut records = Vec::new();
            let mut last_rows = Vec::new();
            let own =
                self.runs.iter().zip(&mut runs).filter(|(run, result)| run.arm == arm.name && result.error.is_none());
            for (run, result) in own {
                if let Err(error) = self.player(out, run, None) {
                    result.error = Some(error.to_string());
                    continue;
                }
                records.extend(self.own_games(out, run, stop)?);
                last_rows.push(metrics::read(&out.join(&run.folder))?.pop().unwrap_or_default());
            }
            let baseline = &self.arms[self.baseline].plan;
            let result = ArmResult::unrated(arm, baseline, &runs, &last_rows.iter().collect::<Vec<_>>());
            arms.push(ArmResult { games: records.len() as u64, ..result });
            if !records.is_empty() {
                balances.push(ArmBalance { arm: arm.name.clone(), balance: Balance::of(&records) });
            }
        }
        let conditions = format!("{} at {} nodes a move", self.settings.search, self.settings.nodes);
        Ok(Results::of_balances(self.baseline(), conditions, arms, runs, balances))
    }
}
