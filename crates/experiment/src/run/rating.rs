//! Rating a run's checkpoints as it goes, and gating.
//!
//! Elo summed over matches between neighbours drifts upwards even when nothing is learned, because each network may
//! beat the last in a circle. So a checkpoint meets ones further back and fixed baselines, and all are fitted in one
//! pool, in which `random` is 0.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use lojfer_arena::stats::{Pairing, Pairs, Rating, fit_ratings};
use lojfer_arena::{Allowance, Contest, Openings, Player, Standings};
use lojfer_eval::{Material, Model, NetworkFile};
use lojfer_search::{Purpose, SearchSettings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layout::NETWORKS;
use crate::{Config, Metrics, RunError};

const RANDOM: usize = 0;
const MATERIAL: usize = 1;
const BASELINES: usize = 2;
/// Opponents, by how many rated checkpoints back they lie.
const STEPS_BACK: [usize; 3] = [2, 5, 12];
/// At most this many checkpoints are rated in a run, which keeps the fit quick.
const MOST_RATED: f64 = 100.0;
/// Games are cut here, as weak players can shuffle for ever.
const MAX_MOVES: u32 = 150;
/// Until a rating has been timed, a game is reckoned at this many plies.
const TYPICAL_PLIES: f64 = 150.0;
/// The share of the time at hand that is planned with. Batched games all end late, and are lost if time runs out.
const AFFORDABLE: f64 = 0.7;
const FEWEST_GAMES: usize = 12;

/// The pool so far. It is saved with the run's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The rated generations. In `pairings` they are numbered after the baselines.
    generations: Vec<u64>,
    pairings: Vec<Pairing>,
    pub seconds_spent: f64,
    /// What a game took at the last rating.
    game_seconds: Option<f64>,
    /// How much of the run was done at the last rating.
    last_done: f64,
    /// Under gating, the generation that plays the self-play games.
    pub champion: u64,
}

pub(crate) struct Rater<'a> {
    pub config: &'a Config,
    pub root: &'a Path,
    pub stop: &'a AtomicBool,
}

fn searching(model: Arc<dyn Model>) -> Player {
    Player::searching("checkpoint", model, SearchSettings::new(Purpose::Match))
}

impl Ledger {
    fn fit(&self) -> Vec<Rating> {
        let anchors: Vec<_> =
            (0..BASELINES + self.generations.len()).map(|player| (player == RANDOM).then_some(0.0)).collect();
        fit_ratings(&anchors, &self.pairings)
    }

    pub fn has_rated(&self, generation: u64) -> bool {
        self.generations.contains(&generation)
    }

    /// The whole pool as it is fitted now, for `ratings.json`. `None` before the first rating.
    pub fn report(&self) -> Option<Value> {
        let ratings = self.fit();
        let entry = |(generation, rating): (&u64, &Rating)| json!({ "generation": generation, "elo": rating.elo, "elo_error": rating.elo_error });
        let checkpoints: Vec<_> = self.generations.iter().zip(&ratings[BASELINES..]).map(entry).collect();
        (!checkpoints.is_empty()).then(|| json!({ "version": 1, "random": ratings[RANDOM], "material": ratings[MATERIAL], "checkpoints": checkpoints }))
    }

    /// The pool's indices of the opponents for a new generation.
    fn opponents(&self, generation: u64) -> Vec<usize> {
        let earlier = STEPS_BACK.iter().filter_map(|&back| {
            self.generations.len().checked_sub(back).or((!self.generations.is_empty()).then_some(0))
        });
        let mut opponents: Vec<_> =
            earlier.filter(|&index| self.generations[index] + 1 < generation).map(|index| BASELINES + index).collect();
        opponents.dedup();
        opponents.extend((opponents.len() < 2).then_some(RANDOM));
        opponents.push(MATERIAL);
        opponents
    }
}

impl Rater<'_> {
    pub fn weights(&self, generation: u64) -> Result<NetworkFile, RunError> {
        let path = NETWORKS.path(self.root, generation);
        NetworkFile::read(&path).map_err(|error| RunError::refused(&path, error))
    }

    pub fn checkpoint(&self, generation: u64) -> Result<Arc<dyn Model>, RunError> {
        Ok(lojfer_learn::load_model(&self.weights(generation)?, &self.config.inference)?)
    }

    fn contest(&self, players: Vec<Player>, rounds: usize, generation: u64) -> Contest {
        let mut contest = Contest::new(players, rounds);
        contest.seed = self.config.run.seed.rotate_left(32) ^ generation;
        contest.openings =
            Openings::generated(contest.seed, self.config.selfplay.start != lojfer_selfplay::StartPosition::Standard);
        contest.allowance = Allowance::nodes(self.config.rating.nodes);
        contest.adjudication.max_moves = Some(MAX_MOVES);
        contest.concurrency = self.config.run.worker_count();
        contest
    }

    /// Rates the generation in `row` if the share of time allows it. `done` is the share of the run that is over.
    pub fn rate(
        &self,
        ledger: &mut Ledger,
        model: Arc<dyn Model>,
        row: &Metrics,
        done: f64,
    ) -> Result<Option<Rating>, RunError> {
        let settings = &self.config.rating;
        let credit = settings.time_share * row.seconds - ledger.seconds_spent;
        // While it only trains, the network is reckoned to evaluate twice as fast as it learns.
        let speed = row.evaluations_per_second.max(2.0 * row.samples as f64 / row.seconds).max(1.0);
        let cost = ledger.game_seconds.unwrap_or(TYPICAL_PLIES * settings.nodes as f64 / speed);
        let games = ((AFFORDABLE * credit / cost) as usize).min(settings.games);
        // Fewer games still give a rating, and the last network should have one.
        let is_due = done >= 1.0 || (done - ledger.last_done).abs() >= 1.0 / MOST_RATED && games >= settings.games / 2;
        if !is_due || games < FEWEST_GAMES.min(settings.games) {
            return Ok(None);
        }

        let began = Instant::now();
        let mut pool = vec![BASELINES + ledger.generations.len()];
        let mut players = vec![searching(model)];
        for index in ledger.opponents(row.generation) {
            let player = match index {
                RANDOM => Some(Player::random()),
                MATERIAL => Some(searching(Arc::new(Material))),
                // A user may have cleared out old checkpoints, which is no reason to end the run.
                _ => self.checkpoint(ledger.generations[index - BASELINES]).ok().map(searching),
            };
            pool.extend(player.as_ref().map(|_| index));
            players.extend(player);
        }
        let rounds = games.div_ceil(2 * (players.len() - 1));
        let mut contest = self.contest(players, rounds, row.generation);
        contest.pairings.retain(|pairing| pairing[0] == 0 || pairing.map(|index| pool[index]) == [RANDOM, MATERIAL]);
        let standings = self.play_within(&contest, credit)?;

        let (seconds, planned) = (began.elapsed().as_secs_f64(), rounds * contest.pairings.len());
        ledger.seconds_spent += seconds;
        ledger.game_seconds = Some(seconds / (2 * standings.pairs_played).max(planned) as f64);
        if standings.pairs_played < contest.pairings.len() {
            return Ok(None);
        }
        ledger.last_done = done;
        ledger.generations.push(row.generation);
        ledger.pairings.extend(
            standings
                .tallies
                .iter()
                .map(|tally| Pairing { players: tally.players.map(|index| pool[index]), pairs: tally.pairs }),
        );
        Ok(ledger.fit().pop())
    }

    /// Plays until the contest ends, the seconds are up, or the run is stopped.
    fn play_within(&self, contest: &Contest, seconds: f64) -> Result<Standings, RunError> {
        let (began, over) = (Instant::now(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !over.load(Ordering::Relaxed) {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    over.fetch_or(
                        began.elapsed().as_secs_f64() >= seconds || self.stop.load(Ordering::Relaxed),
                        Ordering::Relaxed,
                    );
                }
            });
            let standings = contest.play(&over, &mut |_| ());
            over.store(true, Ordering::Relaxed);
            Ok(standings?)
        })
    }

    /// A generation's results against the champion, or `None` if the run was stopped first.
    pub fn challenge(&self, champion: u64, model: Arc<dyn Model>, generation: u64) -> Result<Option<Pairs>, RunError> {
        let players = vec![searching(model), searching(self.checkpoint(champion)?)];
        let standings = self
            .contest(players, self.config.rating.gate_games.div_ceil(2), !generation)
            .play(self.stop, &mut |_| ())?;
        Ok(standings.finished.then(|| standings.tallies[0].pairs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_meets_baselines_and_earlier_ones_but_never_its_neighbour() {
        for generation in 1..30 {
            let ledger = Ledger { generations: (1..generation).collect(), ..Ledger::default() };
            let opponents = ledger.opponents(generation);
            let earlier: Vec<_> =
                opponents.iter().filter_map(|index| Some(ledger.generations[index.checked_sub(BASELINES)?])).collect();
            assert!(opponents.contains(&MATERIAL) && opponents.len() >= 2 && !earlier.contains(&(generation - 1)));
            assert!(generation < 13 || earlier == [generation - 2, generation - 5, generation - 12]);
        }
    }
}
