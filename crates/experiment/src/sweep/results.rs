//! Rating a sweep's runs in one pool, and the table that comes of it.

use std::path::Path;
use std::time::Duration;

use lojfer_arena::stats::{Finding, GroupRating, Lead, fit_groups, leading_group};
use lojfer_arena::{Allowance, Contest, PlayStage, Player, PlayerSpec, Stages, Table, Tally, Thinking};
use lojfer_store::layout::{LATEST, NETWORKS};
use lojfer_store::{At, metrics};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::arms::Arm;
use super::{ArmBalance, Sweep, SweepRun};
use crate::{Metrics, Plan, RunError};

const VERSION: u32 = 1;
/// The folder of the games from which the results resume.
pub(super) const STATE: &str = "sweep-state";

/// A sweep's `results.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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
    pub winner: Option<String>,
    /// That in a sentence, or else what it would take to tell.
    pub verdict: String,
    /// Strength against compute. Empty unless the sweep has unequal budgets or pools checkpoints.
    scaling: Vec<ScalingPoint>,
    /// Each arm's, in the place of the ratings, if the arms differ in their rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balance: Option<Vec<ArmBalance>>,
}

impl Results {
    pub(super) fn of_balances(
        baseline: &str,
        conditions: String,
        arms: Vec<ArmResult>,
        runs: Vec<RunResult>,
        balances: Vec<ArmBalance>,
    ) -> Self {
        Self {
            version: VERSION,
            baseline: baseline.to_owned(),
            conditions,
            arms,
            runs,
            balance: Some(balances),
            ..Self::default()
        }
    }

    /// A row for each arm.
    pub fn table(&self) -> Table {
        if let Some(balances) = &self.balance {
            return Table::new(balances.iter().map(ArmBalance::row));
        }
        Table::new(&self.arms).renamed("games", "rating_games")
    }
}

/// An arm's rating, from those of its runs that finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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
    /// The milliseconds that a move took in them, if they were on time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms_per_move: Option<f64>,
    /// The mean number of positions that a run searched.
    pub positions: u64,
    /// Its mean CPU time.
    pub cpu_seconds: f64,
    /// The mean of its network's floating-point operations.
    pub flops: f64,
    /// The keys in which it differs from the baseline.
    pub changes: Map<String, Value>,
}

impl ArmResult {
    /// All but what games show. `last_rows` are those of its finished runs.
    pub(super) fn unrated(arm: &Arm, baseline: &Plan, runs: &[RunResult], last_rows: &[&Metrics]) -> Self {
        let changes = arm.plan.changes_since(baseline);
        Self {
            arm: arm.name.clone(),
            seeds: last_rows.len(),
            failed: runs.iter().filter(|run| run.arm == arm.name && run.error.is_some()).count(),
            positions: mean(last_rows, |row| row.positions as f64) as u64,
            cpu_seconds: mean(last_rows, |row| row.cpu_seconds),
            flops: mean(last_rows, |row| row.flops),
            changes: changes.into_iter().map(|change| (change.key, change.to)).collect(),
            ..Self::default()
        }
    }
}

/// 0 without rows.
fn mean(rows: &[&Metrics], of: fn(&Metrics) -> f64) -> f64 {
    rows.iter().fold(0.0, |sum, row| sum + of(row)) / rows.len().max(1) as f64
}

/// One run of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct RunResult {
    pub arm: String,
    pub seed: u64,
    /// Its directory, within the sweep's.
    pub folder: String,
    /// Its lead over the baseline's mean.
    pub elo: Option<f64>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

/// An arm's networks at one point of their runs. Its compute is their mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct ScalingPoint {
    arm: String,
    /// The share of the runs' CPU time after which the checkpoints were chosen; 1 for their last networks.
    share: f64,
    cpu_seconds: f64,
    /// The network's floating-point operations.
    flops: f64,
    /// Evaluations in self-play.
    evaluations: f64,
    /// The lead over the baseline's last networks.
    elo: f64,
    /// Half the width of its 95% interval.
    elo_error: f64,
}

/// The rows of a run's last generation, and of the checkpoints nearest to each halving of its CPU time. The list ends
/// early if the run has no more checkpoints.
fn pooled_rows(folder: &Path, checkpoints: u32) -> Result<Vec<Metrics>, RunError> {
    let mut rows = metrics::read(folder)?;
    let mut chosen = vec![rows.pop().unwrap_or_default()];
    let kept = NETWORKS.generations(folder)?;
    rows.retain(|row| kept.contains(&row.generation));
    // Runs of the first release have no CPU time.
    let spent = |row: &Metrics| if row.cpu_seconds > 0.0 { row.cpu_seconds } else { row.seconds };
    for halvings in 1..=checkpoints {
        let wanted = spent(&chosen[0]) / 2.0_f64.powi(halvings as i32);
        let distance = |index: &usize| (spent(&rows[*index]) / wanted).ln().abs();
        let Some(nearest) = (0..rows.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))) else { break };
        chosen.push(rows[nearest].clone());
        rows.truncate(nearest);
    }
    Ok(chosen)
}

/// A network in the pool.
struct Entrant {
    /// Its run's index in the sweep.
    run: usize,
    /// How often its run's CPU time is halved to reach it; 0 for the last network.
    halvings: u32,
    row: Metrics,
    player: Player,
}

/// An arm's networks at one point of their runs, which are rated together.
struct Group<'a> {
    arm: &'a Arm,
    halvings: u32,
    /// Their indices in the pool.
    players: Vec<usize>,
}

fn play_pool(stages: &Stages, out: &Path, play: &mut PlayStage) -> Result<Vec<Tally>, RunError> {
    // Runs come seed by seed, so neighbours in the first stage are of different arms.
    let guess = vec![0.0; stages.contest.players.len()];
    let state = out.join(STATE);
    lojfer_store::create_folder(&state).at(&state)?;
    Ok(stages.play(&guess, &state, &out.join("games.pgn"), play)?)
}

/// The pool after its games.
struct RatedPool<'a> {
    entrants: Vec<Entrant>,
    groups: Vec<Group<'a>>,
    /// One for each group.
    ratings: Vec<GroupRating>,
    tallies: Vec<Tally>,
    is_timed: bool,
}

/// The index of the group of an arm's last networks.
fn final_group(groups: &[Group], arm: &str) -> Option<usize> {
    groups.iter().position(|group| group.arm.name == arm && group.halvings == 0)
}

impl RatedPool<'_> {
    /// Gives each run the rating of its last network.
    fn rate_runs(&self, runs: &mut [RunResult]) {
        for (group, rating) in self.groups.iter().zip(&self.ratings).filter(|(group, _)| group.halvings == 0) {
            for (&player, &elo) in group.players.iter().zip(&rating.members) {
                runs[self.entrants[player].run].elo = Some(elo);
            }
        }
    }

    fn arm_result(&self, arm: &Arm, baseline: &Plan, runs: &[RunResult]) -> ArmResult {
        let group = final_group(&self.groups, &arm.name);
        let players: &[usize] = group.map_or(&[], |group| &self.groups[group].players);
        let rating = group.map(|group| &self.ratings[group]);
        let played = self.tallies.iter().filter(|tally| tally.players.iter().any(|player| players.contains(player)));
        let mut thinking = Thinking::default();
        for &player in players {
            thinking += Thinking::of(player, &self.tallies);
        }
        ArmResult {
            elo: rating.map(|rating| rating.elo),
            elo_error: rating.map(|rating| rating.elo_error),
            seed_spread: rating.and_then(|rating| rating.spread),
            games: played.map(|tally| 2 * tally.pairs.count()).sum(),
            ms_per_move: self.is_timed.then(|| thinking.ms_per_move()),
            ..ArmResult::unrated(arm, baseline, runs, &self.rows(players))
        }
    }

    fn rows(&self, players: &[usize]) -> Vec<&Metrics> {
        players.iter().map(|&player| &self.entrants[player].row).collect()
    }

    fn scaling_point(&self, group: &Group, rating: &GroupRating) -> ScalingPoint {
        let mean = |of| mean(&self.rows(&group.players), of);
        ScalingPoint {
            arm: group.arm.name.clone(),
            share: 0.5_f64.powi(group.halvings as i32),
            cpu_seconds: mean(|row| row.cpu_seconds),
            flops: mean(|row| row.flops),
            evaluations: mean(|row| row.evaluations as f64),
            elo: rating.elo,
            elo_error: rating.elo_error,
        }
    }
}

impl Sweep {
    /// The groups that have entrants. Those of the last networks come first.
    fn groups(&self, entrants: &[Entrant]) -> Vec<Group<'_>> {
        let mut groups = Vec::new();
        for halvings in 0..=self.settings.checkpoints {
            for arm in &self.arms {
                let belongs =
                    |entrant: &Entrant| entrant.halvings == halvings && self.runs[entrant.run].arm == arm.name;
                let players: Vec<_> = (0..entrants.len()).filter(|&player| belongs(&entrants[player])).collect();
                if !players.is_empty() {
                    groups.push(Group { arm, halvings, players });
                }
            }
        }
        groups
    }

    /// The entrants of the run with this index.
    fn enter(&self, out: &Path, run: usize) -> Result<Vec<Entrant>, RunError> {
        let rows = pooled_rows(&out.join(&self.runs[run].folder), self.settings.checkpoints)?;
        let enter = |(row, halvings): (Metrics, u32)| {
            let player = self.player(out, &self.runs[run], (halvings > 0).then_some(row.generation))?;
            Ok(Entrant { run, halvings, row, player })
        };
        rows.into_iter().zip(0..).map(enter).collect()
    }

    /// A checkpoint, or else the last network.
    pub(super) fn player(&self, out: &Path, run: &SweepRun, generation: Option<u64>) -> Result<Player, RunError> {
        let folder = out.join(&run.folder);
        let network = generation.map_or(folder.join(LATEST), |generation| NETWORKS.path(&folder, generation));
        if let Err(error) = lojfer_models::read_network(&network) {
            let problem = format!("{error}; `lojfer train {}` restores it", folder.display());
            return Err(RunError::refused(&network, problem));
        }
        let mut keys = lojfer_search::keys::of(&run.plan.inference);
        if run.plan.is_module() {
            // Its graph plays on the CPU, wherever the module did.
            keys.retain(|key, _| key != "device" && key != "precision");
        }
        let suffix = generation.map(|generation| format!(", generation {generation}")).unwrap_or_default();
        keys.insert("name".to_owned(), json!(format!("{}, seed {}{suffix}", run.arm, run.seed)));
        keys.insert("search".to_owned(), json!(self.settings.search));
        let spec = PlayerSpec { head: run.folder.clone(), network: Some(network), keys };
        Ok(Player::load(spec, &self.arms[0].config.parts.catalogue())?)
    }

    fn stages(&self, players: Vec<Player>) -> Stages {
        let mut stages = Stages::new(Contest::new(players, 0), self.settings.games);
        stages.contest.allowance = match self.settings.movetime {
            0 => Allowance::nodes(self.settings.nodes),
            time => Allowance::move_time(Duration::from_millis(time)),
        };
        stages.contest.seed = self.settings.seed;
        stages.contest.adjudication.max_moves = Some(self.settings.max_moves);
        stages.book = (!self.settings.book.is_empty()).then(|| self.settings.book.clone().into());
        stages
    }

    /// `runs` has an entry for each of the sweep's, with the errors of those that failed.
    pub(super) fn rate(&self, out: &Path, mut runs: Vec<RunResult>, play: &mut PlayStage) -> Result<Results, RunError> {
        let mut entrants = Vec::new();
        for (index, result) in runs.iter_mut().enumerate().filter(|(_, result)| result.error.is_none()) {
            match self.enter(out, index) {
                Ok(entered) => entrants.extend(entered),
                Err(error) => result.error = Some(error.to_string()),
            }
        }
        entrants.sort_by_key(|entrant| entrant.halvings);

        let groups = self.groups(&entrants);
        let mut group_of_player = vec![0; entrants.len()];
        for (index, group) in groups.iter().enumerate() {
            for &player in &group.players {
                group_of_player[player] = index;
            }
        }
        let baseline_group = final_group(&groups, self.baseline()).unwrap_or(0);
        let baseline = groups.get(baseline_group).map_or(&self.arms[self.baseline], |group| group.arm);

        let mut stages = self.stages(entrants.iter().map(|entrant| entrant.player.clone()).collect());
        for group in &groups {
            let rivals = groups[baseline_group].players.iter().cycle();
            stages.rivals.extend(group.players.iter().zip(rivals).map(|(&own, &rival)| [own, rival]));
        }
        let tallies = if entrants.len() < 2 { Vec::new() } else { play_pool(&stages, out, play)? };
        let conditions = stages.conditions(&tallies);
        let pairings: Vec<_> = tallies.iter().map(Tally::pairing).collect();
        let ratings =
            if groups.is_empty() { Vec::new() } else { fit_groups(&group_of_player, baseline_group, &pairings) };
        let names: Vec<_> = groups.iter().filter(|group| group.halvings == 0).map(|group| &*group.arm.name).collect();
        let lead = leading_group(&group_of_player, names.len(), &pairings);
        let clear_lead = lead.as_ref().filter(|lead| lead.finding == Finding::Winner);

        let pool = RatedPool { entrants, groups, ratings, tallies, is_timed: self.settings.movetime > 0 };
        pool.rate_runs(&mut runs);
        let is_scaling = self.settings.unequal_budgets || self.settings.checkpoints > 0;
        let points = pool.groups.iter().zip(&pool.ratings).map(|(group, rating)| pool.scaling_point(group, rating));
        Ok(Results {
            version: VERSION,
            baseline: baseline.name.clone(),
            conditions,
            winner: clear_lead.map(|lead| names[lead.best].to_owned()),
            verdict: lead.map(|lead| self.verdict(&lead, &names)).unwrap_or_default(),
            scaling: if is_scaling { points.collect() } else { Vec::new() },
            arms: self.arms.iter().map(|arm| pool.arm_result(arm, &baseline.plan, &runs)).collect(),
            runs,
            balance: None,
        })
    }

    fn verdict(&self, lead: &Lead, names: &[&str]) -> String {
        let Lead { elo, elo_error, .. } = lead;
        let best = names[lead.best];
        let margin = format!("`{best}` leads `{}` by {elo:.0} ± {elo_error:.0}", names[lead.rival]);
        let advice = match lead.finding {
            Finding::Winner => return format!("`{best}` is the best: {margin}, and no other arm is closer."),
            Finding::OneSeed => {
                "An arm has only one seed, whose luck is unknown; it takes at least 2, and better 3".to_owned()
            }
            Finding::Open { seeds, games_factor } => {
                let seeds = seeds.map(|seeds| format!("{seeds} seeds"));
                let games = games_factor.map(|factor| factor * f64::from(self.settings.games));
                let ways: Vec<_> =
                    seeds.into_iter().chain(games.map(|games| format!("{games:.0} games a run"))).collect();
                if ways.is_empty() {
                    "Not even 1,000 seeds would show so small a lead".to_owned()
                } else {
                    format!("If that lead is real, it takes about {} to show", ways.join(", or "))
                }
            }
        };
        format!("No arm is shown to be the best: {margin}. {advice}.")
    }
}
