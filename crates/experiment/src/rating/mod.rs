//! Rating a run's checkpoints as it goes.
//!
//! A checkpoint plays a few short matches. The anchors nearest to its estimate so far keep the curve from drifting.
//! Earlier checkpoints give the curve its shape: a distant one too, as steps between neighbours do not add up to what a
//! direct match finds. The anchors are rated for standard chess, so under other rules the first rated checkpoint is 0.

mod ledger;
mod matches;
mod scale;

use std::path::Path;
use std::sync::Arc;

pub(crate) use ledger::Ledger;
use ledger::{Entrant, MAX_INFORMATIVE_ELO};
use lojfer_arena::Player;
use lojfer_arena::stats::{Pairing, fit_ratings};
use lojfer_eval::{Material, Model, NetworkFile};
use lojfer_learn::Inference;
use lojfer_rules::Rules;
use lojfer_search::strategy::Random;
use lojfer_search::{Purpose, SearchSettings};
use lojfer_selfplay::StartPosition;
use lojfer_store::layout::NETWORKS;
pub(crate) use matches::Matches;
use rand::{Rng, SeedableRng};
use scale::ANCHORS;

use crate::{Plan, Progress, Rated, RatingSettings, RunError};

/// At most this many checkpoints are rated in a run, which keeps the fit quick.
const MAX_RATED: f64 = 100.0;
const MIN_GAMES: usize = 12;
/// The matches among which a checkpoint's games are shared.
const MATCHES: [Rival; 4] = [Rival::Anchor, Rival::NearCheckpoint, Rival::Anchor, Rival::EarlyCheckpoint];
/// Until a rating has been timed, a game is reckoned at this many plies.
const TYPICAL_PLIES: f64 = 150.0;
/// The share of the time at hand that is planned with. A match is discarded if time runs out.
const PLANNED_TIME_SHARE: f64 = 0.7;
/// While self-play goes on, rating gets a thread for this many cores.
const CORES_PER_THREAD: usize = 4;

/// The part of a plan that rating and gating games need.
pub(crate) struct RatingPlan {
    pub settings: RatingSettings,
    pub workers: usize,
    cores: usize,
    seed: u64,
    is_sparse: bool,
    pub rules: Rules,
    is_chess960: bool,
}

impl RatingPlan {
    pub fn of(plan: &Plan) -> Self {
        Self {
            settings: plan.rating.clone(),
            workers: plan.threads().workers,
            cores: plan.cores,
            seed: plan.run.seed,
            is_sparse: plan.is_sparse(),
            rules: plan.run.rules,
            is_chess960: matches!(plan.selfplay.start, StartPosition::Chess960 | StartPosition::DoubleChess960),
        }
    }
}

/// The kind of opponent in a match. An anchor stands in for a checkpoint where none is within reach.
#[derive(Clone, Copy)]
enum Rival {
    Anchor,
    /// The one that is nearest in strength.
    NearCheckpoint,
    /// One drawn evenly from the logarithm of the generations, so that the steep start of the curve gets its share.
    EarlyCheckpoint,
}

pub(crate) fn checkpoint_player(model: Arc<dyn Model>) -> Player {
    Player::searching("checkpoint", model, SearchSettings::new(Purpose::Match))
}

pub(crate) fn read_checkpoint(root: &Path, generation: u64) -> Result<NetworkFile, RunError> {
    let path = NETWORKS.path(root, generation);
    lojfer_models::read_network(&path).map_err(|error| RunError::refused(&path, error))
}

/// The games that this generation gets with this much time; `None` if it is not rated.
fn games_due(settings: &RatingSettings, ledger: &Ledger, progress: &Progress, seconds_available: f64) -> Option<usize> {
    let row = &progress.metrics;
    // While it only trains, the network is reckoned to evaluate twice as fast as it learns.
    let speed = row.evaluations_per_second.max(2.0 * row.samples as f64 / row.seconds).max(1.0);
    let cost = ledger.game_seconds.unwrap_or(TYPICAL_PLIES * settings.nodes as f64 / speed);
    let games = ((PLANNED_TIME_SHARE * seconds_available / cost) as usize).min(settings.games);
    // Fewer games still give a rating, and the last network should have one.
    let is_spaced = (progress.done - ledger.last_done).abs() >= 1.0 / MAX_RATED;
    let is_due = progress.done >= 1.0 || (is_spaced && games >= settings.games / 3);
    (is_due && games >= MIN_GAMES.min(settings.games)).then_some(games)
}

/// Plays the rating games of the generation in `progress`, as far as `rating.time_share` allows, into `ledger`.
pub(crate) fn rate(
    plan: &RatingPlan,
    models: &Inference,
    root: &Path,
    ledger: &mut Ledger,
    network: &NetworkFile,
    progress: &Progress,
    is_stopped: &dyn Fn() -> bool,
) -> Result<(), RunError> {
    let generation = progress.metrics.generation;
    if plan.settings.time_share > 0.0 && ledger.lacks_zero(|zero| NETWORKS.path(root, zero).exists()) {
        ledger.set_zero(generation);
        return Ok(());
    }
    let seconds_available = plan.settings.time_share * progress.metrics.seconds - ledger.seconds_spent;
    let Some(games) = games_due(&plan.settings, ledger, progress, seconds_available) else { return Ok(()) };
    if is_stopped() {
        return Ok(());
    }
    let threads = if progress.done >= 1.0 { plan.cores } else { plan.cores.div_ceil(CORES_PER_THREAD) };
    let mut matches = Matches::new(plan, generation, threads, is_stopped);
    matches.max_seconds = seconds_available;

    let curve = ledger.ratings().map(|ratings| ratings.checkpoints).unwrap_or_default();
    let last_elo = curve.last().map(|rated| rated.elo);
    let has_material = ledger.has_rated_material();
    let random = Random::seed_from_u64(generation);
    let mut placer = Placer { models, root, ledger, matches, earlier: curve, games_played: 0, random };
    let player = checkpoint_player(models.model(network.clone())?);
    let pairs = games.div_ceil(2);
    placer.place(Entrant::Checkpoint(generation), &player, last_elo, pairs)?;
    if !has_material && plan.rules.is_chess() {
        placer.place(Entrant::Material, &checkpoint_player(Arc::new(Material)), None, pairs.div_ceil(2))?;
    }

    let seconds = placer.matches.seconds();
    let games_played = placer.games_played.max(1);
    ledger.game_seconds = if is_stopped() { None } else { Some(seconds / games_played as f64) };
    ledger.seconds_spent += seconds;
    if ledger.has_rated(generation) {
        ledger.last_done = progress.done;
    }
    Ok(())
}

/// Finds players' places on the scale.
struct Placer<'a> {
    models: &'a Inference,
    root: &'a Path,
    ledger: &'a mut Ledger,
    matches: Matches<'a>,
    /// The rated checkpoints that have not been met.
    earlier: Vec<Rated>,
    games_played: usize,
    random: Random,
}

impl Placer<'_> {
    /// Plays about this many pairs of games, starting from `guess`.
    fn place(&mut self, entrant: Entrant, player: &Player, guess: Option<f64>, pairs: usize) -> Result<(), RunError> {
        let mut estimate = if let Some(guess) = guess { guess } else { self.bisect(player, pairs)? };
        // Only the player's own rating is fitted. Each opponent is added with its rating fixed.
        let mut fixed = vec![None];
        let mut results = Vec::new();
        for (round, rival) in MATCHES.into_iter().enumerate().take(pairs) {
            let Some((opponent, elo, other)) = self.opponent(estimate, rival)? else { continue };
            let count = (pairs - round).div_ceil(MATCHES.len());
            let Some(pairs) = self.matches.play([player.clone(), other], count)? else { break };
            self.games_played += 2 * count;
            self.ledger.add(entrant, opponent, pairs);
            results.push(Pairing { players: [0, fixed.len()], pairs });
            fixed.push(Some(elo));
            estimate = fit_ratings(&fixed, &results)[0].elo;
        }
        Ok(())
    }

    /// A first guess, from single pairs of games. They are too few to count, and are skipped if `pairs` is few too.
    fn bisect(&mut self, player: &Player, pairs: usize) -> Result<f64, RunError> {
        let mut range = 0..ANCHORS.len() - 1;
        while range.len() > 1 && 2 * pairs >= MIN_GAMES {
            let middle = range.start.midpoint(range.end);
            let Some(pair) = self.matches.play([player.clone(), ANCHORS[middle].opponent.player()], 1)? else { break };
            self.games_played += 2;
            range = if pair.score() > 0.5 { middle..range.end } else { range.start..middle };
        }
        Ok(ANCHORS[range.start].elo)
    }

    /// Who is met, with its rating and its player. Without anchors there may be nobody.
    fn opponent(&mut self, estimate: f64, rival: Rival) -> Result<Option<(Entrant, f64, Player)>, RunError> {
        let has_anchors = !self.ledger.is_relative;
        let gap = |elo: f64| (elo - estimate).abs();
        let mut within_reach: Vec<_> =
            self.earlier.iter().filter(|rated| gap(rated.elo) <= MAX_INFORMATIVE_ELO).collect();
        if !has_anchors && within_reach.is_empty() {
            within_reach.extend(self.earlier.last());
        }
        let checkpoint = match rival {
            Rival::Anchor if has_anchors => None,
            Rival::NearCheckpoint => within_reach.iter().min_by(|a, b| gap(a.elo).total_cmp(&gap(b.elo))),
            Rival::Anchor | Rival::EarlyCheckpoint => {
                let place = (within_reach.len() as f64 + 1.0).powf(self.random.random());
                within_reach.get(place as usize - 1)
            }
        };
        if let Some(&&Rated { generation, elo, .. }) = checkpoint {
            if has_anchors || within_reach.len() > 1 {
                self.earlier.retain(|rated| rated.generation != generation);
            }
            // It may have been pruned, or not be saved yet, which is no reason to end the run.
            if let Ok(file) = read_checkpoint(self.root, generation) {
                let player = checkpoint_player(self.models.model(file)?);
                return Ok(Some((Entrant::Checkpoint(generation), elo, player)));
            }
        }
        let index =
            (0..ANCHORS.len()).min_by(|&a, &b| gap(ANCHORS[a].elo).total_cmp(&gap(ANCHORS[b].elo))).unwrap_or(0);
        let anchor = &ANCHORS[index];
        Ok(has_anchors.then(|| (Entrant::Anchor(index), anchor.elo, anchor.opponent.player())))
    }
}
