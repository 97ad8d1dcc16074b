//! The scale of every run's curve: opponents whose ratings are fixed, from random play to well above a long run.
//!
//! They are the network `default-0.1` with more and more simulations, and below that its bare policy with more and more
//! random moves. Neighbours are close enough that a checkpoint always has one against which games are informative.

use std::sync::{Arc, OnceLock};

use lojfer_arena::built_in::DEFAULT_0_1;
use lojfer_arena::{Allowance, Player};
use lojfer_eval::{Batch, EvalError, Evaluator, Model, Needs};
use lojfer_search::strategy::Random;
use lojfer_search::{Purpose, SearchSettings};
use rand::{Rng, SeedableRng};

use crate::RunError;

/// Another network, search or set of ratings makes another scale, which needs another name.
pub(super) const NAME: &str = "lojfer-1";

#[derive(Clone, Copy)]
pub(super) enum AnchorPlayer {
    Random,
    /// The policy's best move, but a random one in this percentage of positions.
    Policy(u32),
    /// PUCT with this many simulations.
    Search(u64),
}

/// An opponent whose rating is fixed.
pub(super) struct Anchor {
    pub opponent: AnchorPlayer,
    /// Above `random`.
    pub elo: f64,
}

/// From the weakest up. The test `calibrate` measures their ratings.
pub(super) const ANCHORS: [Anchor; 18] = [
    Anchor { opponent: AnchorPlayer::Random, elo: 0.0 },
    Anchor { opponent: AnchorPlayer::Policy(85), elo: 156.0 },
    Anchor { opponent: AnchorPlayer::Policy(70), elo: 304.0 },
    Anchor { opponent: AnchorPlayer::Policy(55), elo: 464.0 },
    Anchor { opponent: AnchorPlayer::Policy(40), elo: 629.0 },
    Anchor { opponent: AnchorPlayer::Policy(28), elo: 788.0 },
    Anchor { opponent: AnchorPlayer::Policy(18), elo: 928.0 },
    Anchor { opponent: AnchorPlayer::Policy(10), elo: 1043.0 },
    Anchor { opponent: AnchorPlayer::Policy(4), elo: 1146.0 },
    Anchor { opponent: AnchorPlayer::Policy(0), elo: 1230.0 },
    Anchor { opponent: AnchorPlayer::Search(3), elo: 1365.0 },
    Anchor { opponent: AnchorPlayer::Search(6), elo: 1578.0 },
    Anchor { opponent: AnchorPlayer::Search(12), elo: 1800.0 },
    Anchor { opponent: AnchorPlayer::Search(24), elo: 2009.0 },
    Anchor { opponent: AnchorPlayer::Search(48), elo: 2249.0 },
    Anchor { opponent: AnchorPlayer::Search(100), elo: 2485.0 },
    Anchor { opponent: AnchorPlayer::Search(200), elo: 2713.0 },
    Anchor { opponent: AnchorPlayer::Search(400), elo: 2933.0 },
];

/// A model whose policy is noise in a share of the positions.
#[derive(Clone)]
struct Blundering<T> {
    inner: T,
    percent: u32,
}

impl Model for Blundering<Arc<dyn Model>> {
    fn evaluator(&self) -> Box<dyn Evaluator> {
        Box::new(Blundering { inner: self.inner.evaluator(), percent: self.percent })
    }
}

impl Evaluator for Blundering<Box<dyn Evaluator>> {
    fn needs(&self) -> Needs {
        self.inner.needs()
    }

    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        self.inner.evaluate(batch)?;
        for index in 0..batch.len() {
            let request = batch.request(index);
            let mut random = Random::seed_from_u64(request.position.hash());
            if random.random_ratio(self.percent, 100) {
                request.logits.fill_with(|| random.random());
            }
        }
        Ok(())
    }
}

fn anchor_model() -> Result<Arc<dyn Model>, RunError> {
    static MODEL: OnceLock<Arc<dyn Model>> = OnceLock::new();
    if let Some(model) = MODEL.get() {
        return Ok(Arc::clone(model));
    }
    let player = Player::parse(DEFAULT_0_1, &|file, placement| Ok(lojfer_learn::load_model(file, placement)?))?;
    let (model, _) = player.search().expect("the built-in player searches");
    Ok(Arc::clone(MODEL.get_or_init(|| Arc::clone(model))))
}

impl AnchorPlayer {
    /// As a command would name the player, where one can.
    pub fn name(self) -> String {
        match self {
            Self::Random => "random".to_owned(),
            Self::Policy(0) => format!("{DEFAULT_0_1},search=policy"),
            Self::Policy(percent) => format!("{DEFAULT_0_1},search=policy with {percent}% random moves"),
            Self::Search(nodes) => format!("{DEFAULT_0_1},search=puct,nodes={nodes}"),
        }
    }

    pub fn player(self) -> Result<Player, RunError> {
        let (model, search, nodes): (Arc<dyn Model>, _, _) = match self {
            Self::Random => return Ok(Player::random()),
            Self::Policy(percent) => (Arc::new(Blundering { inner: anchor_model()?, percent }), "policy", 1),
            Self::Search(nodes) => (anchor_model()?, "puct", nodes),
        };
        let settings = SearchSettings::named(search, Purpose::Match).expect("both are built in");
        let mut player = Player::searching(&self.name(), model, settings);
        player.allowance = Allowance::nodes(nodes);
        Ok(player)
    }
}

#[cfg(test)]
mod tests {
    use lojfer_arena::stats::{Pairing, fit_ratings};

    use super::*;
    use crate::Config;
    use crate::rating::Matches;

    /// Each anchor's games against the one `distance` below it.
    fn play(distance: usize, pairs: usize, anchors: usize, seed: u64) -> Vec<Pairing> {
        let config = Config::default();
        let mut matches = Matches::new(&config, seed, lojfer_eval::cores(), &|| false);
        let pairing = |upper: usize| {
            let players = [upper, upper - distance];
            let pairs = matches.play(players.map(|index| ANCHORS[index].opponent.player().unwrap()), pairs);
            Pairing { players, pairs: pairs.unwrap().unwrap() }
        };
        (distance..anchors).map(pairing).collect()
    }

    /// The games are seeded, so this fails only when a search has changed in strength.
    #[test]
    fn neighbours_score_as_their_ratings_say() {
        for Pairing { players: [upper, lower], pairs } in play(1, 40, ANCHORS.len() - 1, 1) {
            let expected = ANCHORS[upper].elo - ANCHORS[lower].elo;
            assert!(
                (pairs.elo() - expected).abs() < 1.5 * pairs.elo_error(),
                "{upper}: {} for {expected}",
                pairs.elo()
            );
        }
    }

    #[test]
    #[ignore = "it measures the anchors' ratings, which takes minutes"]
    fn calibrate() {
        let pairings = [play(1, 500, ANCHORS.len(), 2), play(2, 250, ANCHORS.len(), 3)].concat();
        let fixed: Vec<_> = (0..ANCHORS.len()).map(|index| (index == 0).then_some(0.0)).collect();
        let ratings = fit_ratings(&fixed, &pairings);
        for (anchor, rating) in ANCHORS.iter().zip(&ratings) {
            println!("{}: {:.0} ± {:.0}", anchor.opponent.name(), rating.elo, rating.elo_error);
        }
        assert!(
            ANCHORS.iter().zip(&ratings).all(|(anchor, rating)| (anchor.elo - rating.elo).abs() <= rating.elo_error)
        );
    }
}
