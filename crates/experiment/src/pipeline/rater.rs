//! The rater plays each generation's rating and gating games, beside self-play and learning.

use std::path::Path;
use std::sync::Arc;

use crossbeam::channel::{Receiver, Sender};
use lojfer_eval::{Model, NetworkFile};
use lojfer_learn::Inference;
use lojfer_store::ratings::Ratings;

use super::learner::TrainedGeneration;
use super::signals::Signals;
use crate::rating::{Ledger, Matches, RatingPlan, checkpoint_player, rate, read_checkpoint};
use crate::storage::RunState;
use crate::{Metrics, Progress, RunError};

/// A generation with the rating pool as it stands after its games.
pub(super) struct RatedGeneration {
    pub trained: TrainedGeneration,
    pub ledger: Ledger,
    pub ratings: Option<Ratings>,
}

pub(super) struct Rater<'a, 'o> {
    plan: RatingPlan,
    /// One set of threads plays every checkpoint: cuDNN's plans are cached by thread, and streams are few.
    models: Inference,
    root: &'a Path,
    ledger: Ledger,
    ratings: Option<Ratings>,
    /// Under gating, the champion's weights, once it has been through a gating match. Its file may yet be on its way.
    champion: Option<Arc<dyn Model>>,
    signals: &'a Signals<'o>,
}

impl<'a, 'o> Rater<'a, 'o> {
    pub fn new(
        plan: RatingPlan,
        models: Inference,
        root: &'a Path,
        state: &RunState,
        signals: &'a Signals<'o>,
    ) -> Self {
        let mut ledger = state.ledger.clone();
        // Without gating the newest network played, so it is the champion when gating is turned on.
        ledger.champion = state.metrics.champion.unwrap_or(state.metrics.generation);
        ledger.is_relative = !plan.rules.is_chess();
        Self { plan, models, root, ratings: ledger.ratings(), ledger, champion: None, signals }
    }

    /// The weights that self-play starts with under gating; `None` without it.
    pub fn champion_weights(&self) -> Result<Option<NetworkFile>, RunError> {
        self.plan.settings.gating.then(|| read_checkpoint(self.root, self.ledger.champion)).transpose()
    }

    /// Rates and gates each generation that comes, and sends the weights of each new champion to `champions`.
    pub fn run(
        mut self,
        generations: &Receiver<TrainedGeneration>,
        champions: &Sender<NetworkFile>,
        rated: &Sender<RatedGeneration>,
    ) -> Result<(), RunError> {
        for mut trained in generations {
            let TrainedGeneration { generation, network, .. } = &mut trained;
            let signals = self.signals;
            signals.unless_set_back(self.rate(&mut generation.progress, network))?;
            if self.plan.settings.gating
                && signals.unless_set_back(self.gate(&mut generation.progress.metrics, network))? == Some(true)
            {
                champions.send(network.clone()).ok();
            }
            let generation = RatedGeneration { trained, ledger: self.ledger.clone(), ratings: self.ratings.clone() };
            if rated.send(generation).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn rate(&mut self, progress: &mut Progress, network: &NetworkFile) -> Result<(), RunError> {
        let is_stopped = || self.signals.is_stopped_or_halted();
        rate(&self.plan, &self.models, self.root, &mut self.ledger, network, progress, &is_stopped)?;
        let row = &mut progress.metrics;
        if self.ledger.has_rated(row.generation) {
            self.ratings = self.ledger.ratings();
            let rated = self.ratings.as_ref().and_then(|ratings| ratings.checkpoints.last());
            row.elo = rated.map(|rated| rated.elo);
            row.elo_error = rated.map(|rated| rated.elo_error);
        }
        row.rating_seconds = self.ledger.seconds_spent;
        Ok(())
    }

    /// Lets the generation challenge the champion, and returns whether it won.
    fn gate(&mut self, row: &mut Metrics, network: &NetworkFile) -> Result<bool, RunError> {
        let Self { plan, models, .. } = &*self;
        let challenger = models.model(network.clone())?;
        let champion = match &self.champion {
            Some(champion) => Arc::clone(champion),
            None => models.model(read_checkpoint(self.root, self.ledger.champion)?)?,
        };
        let is_stopped = || self.signals.is_stopped_or_halted();
        // The complement keeps these openings apart from those of the generation's rating games.
        let mut matches = Matches::new(plan, !row.generation, plan.workers, &is_stopped);
        let players = [&challenger, &champion].map(|model| checkpoint_player(Arc::clone(model)));
        let pairs = matches.play(players, plan.settings.gate_games.div_ceil(2))?;
        row.gate_score = pairs.map(|pairs| pairs.score());

        let has_won = row.gate_score.is_some_and(|score| score >= plan.settings.gate_score);
        if has_won {
            self.ledger.champion = row.generation;
        }
        self.champion = Some(if has_won { challenger } else { champion });
        row.champion = Some(self.ledger.champion);
        Ok(has_won)
    }
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::unbounded;
    use lojfer_store::layout::NETWORKS;

    use super::*;
    use crate::pipeline::testing::{models, plan, queue, signals, trained};

    /// The rows of two generations after a run's seventh, and the weights that self-play is given.
    fn run_rater(keys: &str) -> (Vec<Metrics>, Vec<NetworkFile>) {
        let plan = plan(keys);
        let folder = tempfile::tempdir().unwrap();
        let seventh = plan.trainer(1, 7).unwrap().export().unwrap().to_bytes();
        lojfer_store::publish(&NETWORKS.path(folder.path(), 7), &seventh).unwrap();
        let mut state = RunState::default();
        state.metrics.generation = 7;
        let signals = signals();
        let rater = Rater::new(RatingPlan::of(&plan), models(&plan), folder.path(), &state, &signals);
        let first = rater.champion_weights().unwrap();

        let generations = queue([trained(&plan, 8), trained(&plan, 9)]);
        let (to_publisher, champions) = unbounded();
        let (to_checkpointer, rated) = unbounded();
        rater.run(&generations, &to_publisher, &to_checkpointer).unwrap();
        let rows = rated.try_iter().map(|rated| rated.trained.generation.progress.metrics);
        (rows.collect(), first.into_iter().chain(champions.try_iter()).collect())
    }

    #[test]
    fn gating_starts_from_the_newest_network_and_publishes_only_winners() {
        let weights = |seed| plan("").trainer(1, seed).unwrap().export().unwrap().to_bytes();
        for (score, champions, published) in [(0, [8, 9], &[7, 8, 9][..]), (1, [7, 7], &[7])] {
            let (rows, files) =
                run_rater(&format!("gating=true gate_games=8 gate_score={score} rating.nodes=2 time_share=0"));
            assert!(rows.iter().map(|row| row.champion).eq(champions.map(Some)));
            assert!(files.iter().map(NetworkFile::to_bytes).eq(published.iter().copied().map(weights)));
        }
    }

    #[test]
    fn untrained_networks_are_rated_near_random_play() {
        let (rows, published) = run_rater("rating.games=40 rating.nodes=1");
        assert!(published.is_empty());
        for row in rows {
            assert!(row.elo.unwrap().abs() < 200.0 && row.elo_error.unwrap() < 200.0, "{row:?}");
        }
    }
}
