//! Rating a sweep's runs in one pool, and the table that comes of it.

use std::path::Path;
use std::time::Duration;

use lojfer_arena::stats::{Finding, Lead, fit_groups, leading_group};
use lojfer_arena::{Allowance, Contest, PlayStage, Player, PlayerSpec, Stages, Tally};
use lojfer_eval::NetworkFile;
use lojfer_store::layout::{LATEST, NETWORKS};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::scaling::pooled_rows;
use super::{ScalingPoint, Sweep, SweepRun};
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
    /// The arm whose lead over every other is beyond its 95% interval, if there is one.
    #[serde(default)]
    pub winner: Option<String>,
    /// That in a sentence, or else what it would take to tell.
    #[serde(default)]
    pub verdict: String,
    /// Strength against compute. Empty unless the sweep has unequal budgets or pools checkpoints.
    #[serde(default)]
    pub scaling: Vec<ScalingPoint>,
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

/// A network in the pool.
struct Entrant {
    /// Its run's index in the sweep.
    run: usize,
    /// 0 for the run's last network.
    halvings: u32,
    row: Metrics,
}

impl Sweep {
    /// A run's entrants, with their players.
    fn enter(&self, out: &Path, index: usize) -> Result<Vec<(Entrant, Player)>, RunError> {
        let run = &self.runs[index];
        let rows = pooled_rows(&out.join(&run.folder), self.settings.checkpoints)?;
        let enter = |(row, halvings): (Metrics, u32)| {
            let player = self.player(out, run, (halvings > 0).then_some(row.generation))?;
            Ok((Entrant { run: index, halvings, row }, player))
        };
        rows.into_iter().zip(0..).map(enter).collect()
    }

    /// A checkpoint, or else the last network.
    fn player(&self, out: &Path, run: &SweepRun, generation: Option<u64>) -> Result<Player, RunError> {
        let folder = out.join(&run.folder);
        let network = generation.map_or(folder.join(LATEST), |generation| NETWORKS.path(&folder, generation));
        if let Err(error) = NetworkFile::read(&network) {
            return Err(RunError::refused(
                &network,
                format!("{error}; `lojfer train {}` restores it", folder.display()),
            ));
        }
        let mut keys = lojfer_search::keys::of(&run.config.inference);
        if run.config.is_module() {
            // Its graph plays on the CPU, wherever the module did.
            keys.retain(|key, _| key != "device" && key != "precision");
        }
        let suffix = generation.map(|generation| format!(", generation {generation}")).unwrap_or_default();
        keys.insert("name".to_owned(), json!(format!("{}, seed {}{suffix}", run.arm, run.seed)));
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
        let mut entered = Vec::new();
        for (index, result) in runs.iter_mut().enumerate().filter(|(_, result)| result.error.is_none()) {
            match self.enter(out, index) {
                Ok(own) => entered.extend(own),
                Err(error) => result.error = Some(error.to_string()),
            }
        }
        entered.sort_by_key(|(entrant, _)| entrant.halvings);
        let (entrants, players): (Vec<Entrant>, Vec<Player>) = entered.into_iter().unzip();

        // A group is an arm's networks at one point of their runs. Those of the last networks come first.
        let key = |entrant: &Entrant| (self.runs[entrant.run].arm.as_str(), entrant.halvings);
        let points = (0..=self.settings.checkpoints)
            .flat_map(|halvings| self.arms.iter().map(move |arm| (&*arm.name, halvings)));
        let groups: Vec<_> = points.filter(|point| entrants.iter().any(|entrant| key(entrant) == *point)).collect();
        let group_of = |point: (&str, u32)| groups.iter().position(|group| *group == point);
        let members: Vec<usize> = entrants.iter().filter_map(|entrant| group_of(key(entrant))).collect();
        let members_of = |group: Option<usize>| {
            (0..members.len()).filter(|&player| Some(members[player]) == group).collect::<Vec<_>>()
        };
        let zero = group_of((&self.baseline, 0)).unwrap_or(0);
        let baseline = groups.get(zero).map_or(self.baseline.as_str(), |group| group.0);

        let tallies = if players.len() < 2 { Vec::new() } else { self.play_pool(out, players, play)? };
        let pairings: Vec<_> = tallies.iter().map(Tally::pairing).collect();
        let ratings = if groups.is_empty() { Vec::new() } else { fit_groups(&members, zero, &pairings) };
        let reference = &self.arms.iter().find(|arm| arm.name == baseline).expect("the baseline is an arm").config;

        let mut arms = Vec::new();
        for arm in &self.arms {
            let group = group_of((&arm.name, 0));
            let own = members_of(group);
            let rating = group.map(|group| &ratings[group]);
            for (&player, &elo) in own.iter().zip(rating.iter().flat_map(|rating| &rating.members)) {
                runs[entrants[player].run].elo = Some(elo);
            }
            let played = tallies.iter().filter(|tally| tally.players.iter().any(|player| own.contains(player)));
            let changes = arm.config.changes_since(reference).into_iter();
            arms.push(ArmResult {
                arm: arm.name.clone(),
                elo: rating.map(|rating| rating.elo),
                elo_error: rating.map(|rating| rating.elo_error),
                seed_spread: rating.and_then(|rating| rating.spread),
                seeds: own.len(),
                failed: runs.iter().filter(|run| run.arm == arm.name && run.error.is_some()).count(),
                games: played.map(|tally| 2 * tally.pairs.count()).sum(),
                positions: own.iter().map(|&player| entrants[player].row.positions).sum::<u64>()
                    / own.len().max(1) as u64,
                changes: changes.map(|change| (change.key, change.to)).collect(),
            });
        }

        let point = |(group, &(arm, halvings)): (usize, &(&str, u32))| {
            let rows: Vec<_> = members_of(Some(group)).into_iter().map(|player| &entrants[player].row).collect();
            ScalingPoint::new(arm, halvings, &rows, &ratings[group])
        };
        let is_scaling = self.settings.unequal_budgets || self.settings.checkpoints > 0;
        let names: Vec<&str> = groups.iter().filter(|group| group.1 == 0).map(|group| group.0).collect();
        let lead = leading_group(&members, names.len(), &pairings);
        Ok(Results {
            version: Results::VERSION,
            baseline: baseline.to_owned(),
            conditions: format!("{}, {}", self.settings.search, self.allowance()),
            winner: lead
                .as_ref()
                .filter(|lead| lead.finding == Finding::Winner)
                .map(|lead| names[lead.best].to_owned()),
            verdict: lead.map(|lead| self.verdict(&lead, &names)).unwrap_or_default(),
            scaling: groups.iter().enumerate().filter(|_| is_scaling).map(point).collect(),
            arms,
            runs,
        })
    }

    fn verdict(&self, lead: &Lead, names: &[&str]) -> String {
        let Lead { elo, elo_error, .. } = lead;
        let margin = format!("`{}` leads `{}` by {elo:.0} ± {elo_error:.0}", names[lead.best], names[lead.rival]);
        let mend = match lead.finding {
            Finding::Winner => {
                return format!("`{}` is the best: {margin}, and no other arm is closer.", names[lead.best]);
            }
            Finding::OneSeed => {
                "An arm has only one seed, whose luck is unknown; it takes at least 2, and better 3".to_owned()
            }
            Finding::Open { seeds, games_factor } => {
                let games =
                    games_factor.map(|factor| format!("{:.0} games a run", factor * f64::from(self.settings.games)));
                let ways: Vec<_> = seeds.map(|seeds| format!("{seeds} seeds")).into_iter().chain(games).collect();
                match ways.is_empty() {
                    true => "Not even 1,000 seeds would show so small a lead".to_owned(),
                    false => format!("If that lead is real, it takes about {} to show", ways.join(", or ")),
                }
            }
        };
        format!("No arm is shown to be the best: {margin}. {mend}.")
    }
}
