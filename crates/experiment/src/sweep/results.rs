//! Rating a sweep's runs in one pool, and the table that comes of it.

use std::path::Path;
use std::time::Duration;

use lojfer_arena::stats::fit_groups;
use lojfer_arena::{Allowance, Contest, PlayStage, Player, PlayerSpec, Stages, Tally};
use lojfer_eval::NetworkFile;
use lojfer_store::layout::LATEST;
use lojfer_store::metrics;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Sweep, SweepRun};
use crate::error::At;
use crate::{Metrics, RunError};

/// A sweep's `results.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    version: u32,
    /// The arm that ratings are relative to. If the one that was asked for failed, it is the first that did not.
    pub baseline: String,
    /// The search and the limit of the rating games.
    pub conditions: String,
    /// One for each arm.
    pub arms: Vec<ArmResult>,
    /// One for each arm and seed.
    pub runs: Vec<RunResult>,
}

/// An arm's rating, from those of its runs that finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArmResult {
    /// Its name.
    pub arm: String,
    /// Its mean lead over the baseline; `None` if it has no rated run.
    pub elo: Option<f64>,
    /// Half the width of the 95% interval, from the games and the spread across seeds.
    pub elo_error: Option<f64>,
    /// The standard deviation across seeds; `None` with fewer than two.
    pub seed_spread: Option<f64>,
    /// Its runs that finished.
    pub seeds: usize,
    /// Those that failed.
    pub failed: usize,
    /// The rating games of all its runs.
    pub games: u64,
    /// The mean number of positions that a run searched.
    pub positions: u64,
    /// The keys in which it differs from the baseline.
    pub changes: Map<String, Value>,
}

/// One run of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult {
    /// Its arm.
    pub arm: String,
    /// Its seed.
    pub seed: u64,
    /// Its directory, within the sweep's.
    pub folder: String,
    /// Its lead over the baseline's mean.
    pub elo: Option<f64>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

impl Results {
    const VERSION: u32 = 1;
}

impl Sweep {
    fn player(&self, out: &Path, run: &SweepRun) -> Result<Player, RunError> {
        let folder = out.join(&run.folder);
        let network = folder.join(LATEST);
        if let Err(error) = NetworkFile::read(&network) {
            return Err(RunError::refused(
                &network,
                format!("{error}; `lojfer train {}` restores it", folder.display()),
            ));
        }
        let mut keys = lojfer_search::keys::of(&run.config.inference);
        keys.insert("name".to_owned(), json!(format!("{}, seed {}", run.arm, run.seed)));
        keys.insert("search".to_owned(), json!(self.settings.search));
        let spec = PlayerSpec { head: run.folder.clone(), network: Some(network), keys };
        Ok(Player::load(spec, &|file, placement| Ok(lojfer_learn::load_model(file, placement)?))?)
    }

    pub(super) fn allowance(&self) -> Allowance {
        match self.settings.movetime {
            0 => Allowance::nodes(self.settings.nodes),
            time => Allowance::move_time(Duration::from_millis(time)),
        }
    }

    fn play_pool(&self, out: &Path, players: Vec<Player>, play: &mut PlayStage) -> Result<Vec<Tally>, RunError> {
        // Runs come seed by seed, so neighbours in the first stage are of different arms.
        let (guess, state) = (vec![0.0; players.len()], out.join("sweep-state"));
        let mut stages = Stages::new(Contest::new(players, 0), self.settings.games);
        (stages.contest.allowance, stages.contest.seed) = (self.allowance(), self.settings.seed);
        stages.contest.adjudication.max_moves = Some(self.settings.max_moves);
        stages.book = (!self.settings.book.is_empty()).then(|| self.settings.book.clone().into());
        std::fs::create_dir_all(&state).at(&state)?;
        Ok(stages.play(&guess, &state, &out.join("games.pgn"), play)?)
    }

    /// `runs` has an entry for each of the sweep's, with the errors of those that failed.
    pub(super) fn rate(&self, out: &Path, mut runs: Vec<RunResult>, play: &mut PlayStage) -> Result<Results, RunError> {
        let (mut rated, mut players) = (Vec::new(), Vec::new());
        for (index, result) in runs.iter_mut().enumerate().filter(|(_, result)| result.error.is_none()) {
            match self.player(out, &self.runs[index]) {
                Ok(player) => (rated.push(index), players.push(player)).0,
                Err(error) => result.error = Some(error.to_string()),
            }
        }
        let has_run = |name: &&String| rated.iter().any(|&index| self.runs[index].arm == **name);
        let groups: Vec<&String> = self.arms.iter().map(|arm| &arm.name).filter(has_run).collect();
        let group_of = |name: &String| groups.iter().position(|&group| group == name);
        let members: Vec<usize> = rated.iter().filter_map(|&index| group_of(&self.runs[index].arm)).collect();
        let baseline = Some(&self.baseline).filter(has_run).or(groups.first().copied()).unwrap_or(&self.baseline);

        let tallies = if players.len() < 2 { Vec::new() } else { self.play_pool(out, players, play)? };
        let pairings: Vec<_> = tallies.iter().map(Tally::pairing).collect();
        let ratings = group_of(baseline).map(|zero| fit_groups(&members, zero, &pairings)).unwrap_or_default();
        let reference = &self.arms.iter().find(|arm| arm.name == *baseline).expect("the baseline is an arm").config;

        let mut arms = Vec::new();
        for arm in &self.arms {
            let own: Vec<usize> = (0..rated.len()).filter(|&player| self.runs[rated[player]].arm == arm.name).collect();
            let (rating, mut positions) = (group_of(&arm.name).map(|group| &ratings[group]), 0);
            for (&player, &elo) in own.iter().zip(rating.iter().flat_map(|rating| &rating.members)) {
                runs[rated[player]].elo = Some(elo);
                positions += metrics::read(&out.join(&runs[rated[player]].folder))?
                    .last()
                    .map_or(0, |row: &Metrics| row.positions);
            }
            let played = tallies.iter().filter(|tally| tally.players.iter().any(|player| own.contains(player)));
            arms.push(ArmResult {
                arm: arm.name.clone(),
                elo: rating.map(|rating| rating.elo),
                elo_error: rating.map(|rating| rating.elo_error),
                seed_spread: rating.and_then(|rating| rating.spread),
                seeds: own.len(),
                failed: runs.iter().filter(|run| run.arm == arm.name && run.error.is_some()).count(),
                games: played.map(|tally| 2 * tally.pairs.count()).sum(),
                positions: positions / own.len().max(1) as u64,
                changes: arm
                    .config
                    .changes_since(reference)
                    .into_iter()
                    .map(|change| (change.key, change.to))
                    .collect(),
            });
        }
        let conditions = format!("{}, {}", self.settings.search, self.allowance());
        Ok(Results { version: Results::VERSION, baseline: baseline.clone(), conditions, arms, runs })
    }
}
