//! Self-play beside training: take games as they come, train at the set reuse, and hand back weights.

use lojfer_learn::Trainer;
use lojfer_selfplay::{Played, Pool};

use super::Run;
use super::generation::PROGRESS_INTERVAL;
use super::remote::{Link, Remote};
use crate::RunError;

/// The trainer lets this many steps fall due and takes them together, since each turn empties a worker's cache.
const STEPS_IN_A_ROW: f64 = 8.0;

/// Where games come from.
pub(super) enum Source {
    Local(Pool),
    Remote(Box<Remote>),
}

impl Source {
    pub fn pool(&self) -> Option<&Pool> {
        match self {
            Self::Local(pool) => Some(pool),
            Self::Remote(_) => None,
        }
    }

    pub fn take_weights(&mut self, trainer: &mut Trainer) -> Result<(), RunError> {
        match self {
            Self::Local(pool) => pool.set_model(trainer.model()?),
            Self::Remote(remote) => remote.set_weights(trainer.export()?),
        }
        Ok(())
    }
}

impl Run<'_> {
    fn start_source(&mut self, link: Option<Link>) -> Result<Source, RunError> {
        let (config, first) = (self.config, self.bookmark.next_game);
        let end =
            if config.run.games > 0 { first + (config.run.games - self.bookmark.metrics.games) } else { u64::MAX };
        let champion = config.rating.gating.then_some(self.bookmark.ledger.champion);
        if let Some(link) = link {
            let weights =
                champion.map_or_else(|| Ok(self.trainer.export()?), |champion| self.rater().weights(champion))?;
            return Ok(Source::Remote(Box::new(Remote::start(link, config, weights, first..end))));
        }
        let model = match champion {
            Some(champion) => self.rater().checkpoint(champion)?,
            None => self.trainer.model()?,
        };
        Ok(Source::Local(Pool::start(config.plan(), model, config.run.worker_count(), first..end)?))
    }

    /// A game if one comes soon, and whether no more will.
    fn receive(&mut self) -> Result<(Option<Played>, bool), RunError> {
        let patience = PROGRESS_INTERVAL / 2;
        match &mut self.source {
            Some(Source::Local(pool)) => Ok((pool.receive(patience)?, false)),
            Some(Source::Remote(remote)) => {
                let played = remote.receive(patience, self.bookmark.metrics.generation)?;
                self.tally.dropped_games += std::mem::take(&mut remote.dropped_games);
                Ok((played, remote.is_closed))
            }
            None => Ok((None, true)),
        }
    }

    pub(super) fn self_play(&mut self, link: Option<Link>) -> Result<(), RunError> {
        let (config, mut unpublished) = (self.config, 0);
        self.source = Some(self.start_source(link)?);
        self.read_meters();
        loop {
            let (played, is_closed) = self.receive()?;
            if let Some(played) = played {
                unpublished += played.record.positions() as u64;
                self.take(played);
            }
            let is_over = is_closed || self.is_over();
            let closing = is_over || self.generation_done() >= 1.0;
            let publishing = !config.rating.gating && unpublished >= config.replay.publish_positions;
            if closing || publishing || self.bookmark.samples_owed >= STEPS_IN_A_ROW * config.training.batch_size as f64
            {
                self.catch_up()?;
            }
            if let Some(source) = self.source.as_mut().filter(|_| publishing) {
                source.take_weights(&mut self.trainer)?;
                unpublished = 0;
            }
            if closing {
                self.close_generation()?;
            }
            if is_over {
                return Ok(());
            }
            self.report();
        }
    }
}
