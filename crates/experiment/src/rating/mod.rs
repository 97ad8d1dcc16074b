//! Rating a run's checkpoints as it goes.
//!
//! Games tell most between players of like strength. So a checkpoint plays a few short matches, each against whoever
//! is nearest to its estimate so far: in turn an anchor of the fixed scale, which keeps the curve from drifting, and
//! an earlier checkpoint, which sharpens the curve's earlier points.

mod ledger;
mod matches;
mod scale;

use std::path::Path;
use std::sync::Arc;

use ledger::Entrant;
pub(crate) use ledger::Ledger;
use lojfer_arena::Player;
use lojfer_arena::stats::{Pairing, fit_ratings};
use lojfer_eval::{Material, Model, NetworkFile};
use lojfer_search::{Purpose, SearchSettings};
use lojfer_store::layout::NETWORKS;
pub(crate) use matches::Matches;
use scale::ANCHORS;

use crate::{Config, Progress, RunError};

/// At most this many checkpoints are rated in a run, which keeps the fit quick.
const MOST_RATED: f64 = 100.0;
const FEWEST_GAMES: usize = 12;
/// The matches among which a checkpoint's games are shared.
const MATCHES: usize = 4;
/// An earlier checkpoint further off than this gives way to an anchor.
const NEAR_ELO: f64 = 200.0;
/// Until a rating has been timed, a game is reckoned at this many plies.
const TYPICAL_PLIES: f64 = 150.0;
/// The share of the time at hand that is planned with. A match is lost if time runs out.
const AFFORDABLE: f64 = 0.7;
/// While self-play goes on, rating gets a thread for this many cores.
const CORES_A_THREAD: usize = 4;

pub(crate) fn checkpoint_player(model: Arc<dyn Model>) -> Player {
    Player::searching("checkpoint", model, SearchSettings::new(Purpose::Match))
}

pub(crate) fn read_checkpoint(root: &Path, generation: u64) -> Result<NetworkFile, RunError> {
    let path = NETWORKS.path(root, generation);
    NetworkFile::read(&path).map_err(|error| RunError::refused(&path, error))
}

/// The games that this generation gets with `credit` seconds at hand; `None` if it is not rated.
fn games_due(config: &Config, ledger: &Ledger, progress: &Progress, credit: f64) -> Option<usize> {
    let settings = &config.rating;
    let row = &progress.metrics;
    // While it only trains, the network is reckoned to evaluate twice as fast as it learns.
    let speed = row.evaluations_per_second.max(2.0 * row.samples as f64 / row.seconds).max(1.0);
    let cost = ledger.game_seconds.unwrap_or(TYPICAL_PLIES * settings.nodes as f64 / speed);
    let games = ((AFFORDABLE * credit / cost) as usize).min(settings.games);
    // Fewer games still give a rating, and the last network should have one.
    let is_spaced = (progress.done - ledger.last_done).abs() >= 1.0 / MOST_RATED;
    let is_due = progress.done >= 1.0 || is_spaced && games >= settings.games / 3;
    (is_due && games >= FEWEST_GAMES.min(settings.games)).then_some(games)
}

/// Plays the rating games of the generation in `progress`, as far as `rating.time_share` allows, into `ledger`.
pub(crate) fn rate(
    config: &Config,
    root: &Path,
    ledger: &mut Ledger,
    network: &NetworkFile,
    progress: &Progress,
    is_stopped: &dyn Fn() -> bool,
) -> Result<(), RunError> {
    let generation = progress.metrics.generation;
    let credit = config.rating.time_share * progress.metrics.seconds - ledger.seconds_spent;
    let Some(games) = games_due(config, ledger, progress, credit).filter(|_| !is_stopped()) else { return Ok(()) };
    let cores = config.run.core_count();
    let threads = if progress.done >= 1.0 { cores } else { cores.div_ceil(CORES_A_THREAD) };
    let mut matches = Matches::new(config, generation, threads, is_stopped);
    matches.most_seconds = credit;

    let curve = ledger.ratings().map(|ratings| ratings.checkpoints).unwrap_or_default();
    let earlier = curve.iter().map(|rated| (Entrant::Checkpoint(rated.generation), rated.elo)).collect();
    let has_material = ledger.has_rated_material();
    let mut placer = Placer { config, root, ledger, matches, earlier, games_played: 0 };
    let player = checkpoint_player(config.load_model(network)?);
    let pairs = games.div_ceil(2);
    placer.place(Entrant::Checkpoint(generation), &player, curve.last().map(|rated| rated.elo), pairs)?;
    if !has_material {
        placer.place(Entrant::Material, &checkpoint_player(Arc::new(Material)), None, pairs.div_ceil(2))?;
    }

    let seconds = placer.matches.seconds();
    ledger.game_seconds = Some(seconds / placer.games_played.max(1) as f64).filter(|_| !is_stopped());
    ledger.seconds_spent += seconds;
    if ledger.has_rated(generation) {
        ledger.last_done = progress.done;
    }
    Ok(())
}

/// Finds players' places on the scale.
struct Placer<'a> {
    config: &'a Config,
    root: &'a Path,
    ledger: &'a mut Ledger,
    matches: Matches<'a>,
    /// The rated checkpoints that have not been met, with their ratings.
    earlier: Vec<(Entrant, f64)>,
    games_played: usize,
}

fn nearest(players: impl Iterator<Item = (Entrant, f64)>, elo: f64) -> Option<(Entrant, f64)> {
    players.min_by(|a, b| (a.1 - elo).abs().total_cmp(&(b.1 - elo).abs()))
}

impl Placer<'_> {
    /// Plays about this many pairs of games, starting from `guess`.
    fn place(&mut self, entrant: Entrant, player: &Player, guess: Option<f64>, pairs: usize) -> Result<(), RunError> {
        let mut estimate = match guess {
            Some(guess) => guess,
            None => self.bisect(player, pairs)?,
        };
        let mut fixed = vec![None];
        let mut results = Vec::new();
        for round in 0..MATCHES.min(pairs) {
            let (opponent, elo, other) = self.opponent(estimate, round % 2 == 1)?;
            let count = (pairs + MATCHES - 1 - round) / MATCHES;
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
        while range.len() > 1 && 2 * pairs >= FEWEST_GAMES {
            let middle = range.start.midpoint(range.end);
            let Some(pair) = self.matches.play([player.clone(), ANCHORS[middle].0.player()?], 1)? else { break };
            self.games_played += 2;
            range = if pair.score() > 0.5 { middle..range.end } else { range.start..middle };
        }
        Ok(ANCHORS[range.start].1)
    }

    /// The nearest anchor, or an earlier checkpoint if one is wanted and near.
    fn opponent(&mut self, estimate: f64, wants_checkpoint: bool) -> Result<(Entrant, f64, Player), RunError> {
        let near = nearest(self.earlier.iter().copied(), estimate).filter(|near| (near.1 - estimate).abs() <= NEAR_ELO);
        if let Some((entrant @ Entrant::Checkpoint(generation), elo)) = near.filter(|_| wants_checkpoint) {
            self.earlier.retain(|earlier| earlier.0 != entrant);
            // It may have been cleared out, or not be saved yet, which is no reason to end the run.
            if let Ok(file) = read_checkpoint(self.root, generation) {
                return Ok((entrant, elo, checkpoint_player(self.config.load_model(&file)?)));
            }
        }
        let gap = |index: &usize| (ANCHORS[*index].1 - estimate).abs();
        let index = (0..ANCHORS.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
        let (rung, elo) = ANCHORS[index];
        Ok((Entrant::Anchor(index), elo, rung.player()?))
    }
}
