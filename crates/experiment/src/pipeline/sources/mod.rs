//! Where games come from: workers in this process, or a cluster.

mod remote;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use lojfer_selfplay::Pool;
pub(super) use remote::Cluster;
pub use remote::Link;
use remote::Remote;

use super::publisher::Weights;
use crate::RunError;
use crate::labels::{EncodedGame, EncodingResult, Labeller};

/// A lot that is not full is labelled once no game has come for this long.
const LOT_PATIENCE: Duration = Duration::from_millis(30);

/// All that starting a [`Source`] takes.
pub(super) struct Sources {
    pub games: lojfer_selfplay::Plan,
    pub workers: usize,
    pub labeller: Labeller,
    /// Who plays in the place of those workers.
    pub cluster: Option<Cluster>,
}

impl Sources {
    /// Starts on the games with these numbers. A cluster can be started only once.
    pub fn start(&mut self, weights: Weights, numbers: Range<u64>) -> Result<Source, RunError> {
        let labeller = self.labeller.clone();
        let players = match (weights, self.cluster.take()) {
            (Weights::Model(model), _) => {
                let encode = move |played| labeller.encode(played);
                Players::Local(Pool::start_with(self.games.clone(), model, self.workers, numbers, encode)?)
            }
            (Weights::Bytes(bytes), Some(cluster)) => {
                Players::Remote(Box::new(Remote::start(cluster, labeller, bytes, numbers)?))
            }
            (Weights::Bytes(_), None) => unreachable!("the publisher makes bytes only for a cluster"),
        };
        Ok(Source { players, labeller: self.labeller.clone(), lot: Vec::new(), labelled: VecDeque::new() })
    }
}

enum Players {
    Local(Pool<EncodingResult>),
    Remote(Box<Remote>),
}

pub(super) struct Source {
    players: Players,
    labeller: Labeller,
    /// Games that wait for a Python target, and those that it has seen.
    lot: Vec<EncodedGame>,
    labelled: VecDeque<EncodedGame>,
}

impl Source {
    pub fn pool(&self) -> Option<&Pool<EncodingResult>> {
        match &self.players {
            Players::Local(pool) => Some(pool),
            Players::Remote(_) => None,
        }
    }

    pub fn set_weights(&mut self, weights: Weights) {
        match (&mut self.players, weights) {
            (Players::Local(pool), Weights::Model(model)) => pool.set_model(model),
            (Players::Remote(remote), Weights::Bytes(bytes)) => remote.weights = Some(bytes),
            _ => unreachable!("a publisher makes one kind of weights"),
        }
    }

    /// A game, if one comes within `timeout`. `generation` is the last closed one.
    pub fn receive(&mut self, timeout: Duration, generation: u64) -> Result<Option<EncodedGame>, RunError> {
        if self.labelled.is_empty() {
            let timeout = if self.lot.is_empty() { timeout } else { timeout.min(LOT_PATIENCE) };
            let game = match &mut self.players {
                Players::Local(pool) => pool.receive(timeout)?.transpose()?,
                Players::Remote(remote) => remote.receive(timeout, generation)?,
            };
            let is_due = game.is_none() || self.lot.len() + 1 >= self.labeller.lot_size();
            self.lot.extend(game);
            if is_due {
                self.labeller.relabel(self.lot.iter_mut().map(|encoded| &mut encoded.game))?;
                self.labelled.extend(self.lot.drain(..));
            }
        }
        Ok(self.labelled.pop_front())
    }

    /// Whether a cluster's driver has gone.
    pub fn is_closed(&self) -> bool {
        matches!(&self.players, Players::Remote(remote) if remote.is_closed)
    }

    /// The games dropped since the last call, because their network was too old.
    pub fn take_dropped(&mut self) -> u64 {
        match &mut self.players {
            Players::Local(_) => 0,
            Players::Remote(remote) => std::mem::take(&mut remote.dropped_games),
        }
    }

    /// The evaluations since the last call. A cluster's are known only when their task comes back.
    pub fn take_evaluations(&self) -> u64 {
        match &self.players {
            Players::Local(pool) => pool.take_evaluations(),
            Players::Remote(remote) => remote.evaluations.take(),
        }
    }

    /// Starts no more games, and returns the finished ones that had not been taken. They are only to be stored, since
    /// a Python target may not have seen them.
    pub fn finish(&mut self, generation: u64) -> Result<Vec<EncodedGame>, RunError> {
        let last_games = match &mut self.players {
            Players::Local(pool) => {
                pool.stop();
                // A setback does not spoil the games that are over.
                let games = pool.map(|game| game?);
                games.filter(|game| !game.as_ref().is_err_and(RunError::is_setback)).collect()
            }
            Players::Remote(remote) => remote.finish(generation),
        }?;
        Ok(self.labelled.drain(..).chain(self.lot.drain(..)).chain(last_games).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lojfer_eval::Uniform;

    use super::*;
    use crate::pipeline::testing::plan;

    #[test]
    fn games_that_were_finished_and_not_taken_survive_the_end() {
        let plan = plan("backlog=5");
        let mut sources =
            Sources { games: plan.games(), workers: 1, labeller: Labeller::plain(&plan.replay), cluster: None };
        let mut source = sources.start(Weights::Model(Arc::new(Uniform)), 7..u64::MAX).unwrap();
        // The worker pauses once the backlog is full.
        while source.pool().unwrap().paused().is_zero() {
            std::thread::yield_now();
        }
        let games = source.finish(0).unwrap();
        assert!(games.iter().map(|encoded| encoded.game.record().number).eq(7..12));
        for EncodedGame { game, shard, .. } in games {
            assert_eq!(lojfer_data::decode_shard(&shard.finish()).unwrap(), [game.record().clone()]);
        }
    }
}
