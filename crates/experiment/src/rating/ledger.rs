//! A run's rating games so far, and the curve that is fitted to them.

use lojfer_arena::stats::{Pairing, Pairs, Rating, fit_ratings};
use lojfer_store::ratings::{Anchor, Baseline, Rated, Ratings, Scale};
use serde::{Deserialize, Serialize};

use super::scale::{self, ANCHORS};

// The baselines are the first players of the pool.
const RANDOM: usize = 0;
const MATERIAL: usize = 1;
const BASELINES: usize = 2;
/// Games across a wider gap say only that it is wide. The fit's prior, and the odd draw, would read them as a gap of a
/// certain size, and many such pairings against one weak opponent pull all checkpoints to one level.
pub(super) const MAX_INFORMATIVE_ELO: f64 = 500.0;

/// Someone who plays rating games.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entrant {
    Material,
    Checkpoint(u64),
    /// By its index among [`ANCHORS`].
    Anchor(usize),
}

/// It is saved with the run's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The rated generations. In the pool they are numbered after the baselines.
    generations: Vec<u64>,
    /// Games within the pool.
    pairings: Vec<Pairing>,
    /// Games of the pool's players, who come first, against the anchors.
    #[serde(default)]
    anchor_pairings: Vec<Pairing>,
    pub seconds_spent: f64,
    /// What a game took at the last rating.
    pub(super) game_seconds: Option<f64>,
    /// How much of the run was done at the last rating.
    pub(super) last_done: f64,
    /// Under gating, the generation that plays the self-play games.
    pub champion: u64,
    /// Whether the first rated checkpoint is 0, for want of anchors.
    #[serde(default)]
    pub is_relative: bool,
}

/// The pairings whose `gap` can be measured, and as few of the others as will tie every player to one whose rating is
/// fixed.
fn informative(mut pairings: Vec<Pairing>, fixed: &[Option<f64>], gap: impl Fn(&Pairing) -> f64) -> Vec<Pairing> {
    pairings.sort_by(|a, b| gap(a).abs().total_cmp(&gap(b).abs()));
    // The connected component of each player. All whose ratings are fixed start in one.
    let mut components: Vec<usize> =
        (0..fixed.len()).map(|player| if fixed[player].is_some() { RANDOM } else { player }).collect();
    pairings.retain(|pairing| {
        let [kept, merged] = pairing.players.map(|player| components[player]);
        for component in components.iter_mut().filter(|component| **component == merged) {
            *component = kept;
        }
        kept != merged || gap(pairing).abs() <= MAX_INFORMATIVE_ELO
    });
    pairings
}

impl Ledger {
    pub fn has_rated(&self, generation: u64) -> bool {
        self.generations.contains(&generation)
    }

    /// Whether a relative curve has no first checkpoint, or one that is gone before it has played.
    pub(super) fn lacks_zero(&self, is_kept: impl Fn(u64) -> bool) -> bool {
        self.is_relative && self.pairings.is_empty() && !self.generations.first().copied().is_some_and(is_kept)
    }

    pub(super) fn set_zero(&mut self, generation: u64) {
        self.generations = vec![generation];
    }

    pub(super) fn has_rated_material(&self) -> bool {
        self.pairings.iter().chain(&self.anchor_pairings).any(|pairing| pairing.players[0] == MATERIAL)
            || self.pairings.iter().any(|pairing| pairing.players[1] == MATERIAL)
    }

    /// A player's index in the pool, or an anchor's among the anchors. A new checkpoint is entered.
    fn number(&mut self, entrant: Entrant) -> usize {
        match entrant {
            Entrant::Material => MATERIAL,
            Entrant::Anchor(index) => index,
            Entrant::Checkpoint(generation) => {
                if let Some(index) = self.generations.iter().position(|&rated| rated == generation) {
                    return BASELINES + index;
                }
                self.generations.push(generation);
                BASELINES + self.generations.len() - 1
            }
        }
    }

    /// Records the results of `player`, who is no anchor.
    pub(super) fn add(&mut self, player: Entrant, opponent: Entrant, pairs: Pairs) {
        let players = [self.number(player), self.number(opponent)];
        let list = if matches!(opponent, Entrant::Anchor(_)) { &mut self.anchor_pairings } else { &mut self.pairings };
        match list.iter_mut().find(|pairing| pairing.players == players) {
            Some(earlier) => earlier.pairs += pairs,
            None => list.push(Pairing { players, pairs }),
        }
    }

    /// The ratings of the pool's players, and after them the anchors'.
    fn fit(&self) -> Vec<Rating> {
        let pool = BASELINES + self.generations.len();
        let in_pool =
            (0..pool).map(|player| (player == RANDOM || self.is_relative && player <= BASELINES).then_some(0.0));
        let fixed: Vec<_> = in_pool.chain(ANCHORS.iter().map(|anchor| Some(anchor.elo))).collect();
        let renumbered =
            |&Pairing { players: [player, anchor], pairs }| Pairing { players: [player, pool + anchor], pairs };
        let pairings: Vec<_> =
            self.pairings.iter().copied().chain(self.anchor_pairings.iter().map(renumbered)).collect();
        let rough = fit_ratings(&fixed, &informative(pairings.clone(), &fixed, |pairing| pairing.pairs.elo()));
        // To choose pairings by their own scores would drop the lucky ones and keep the unlucky, which narrows gaps.
        let fitted_gap = |pairing: &Pairing| rough[pairing.players[0]].elo - rough[pairing.players[1]].elo;
        fit_ratings(&fixed, &informative(pairings, &fixed, fitted_gap))
    }

    /// The anchors, each with the games that it has played in this run.
    fn scale(&self) -> Scale {
        let mut anchors = Vec::new();
        for (index, anchor) in ANCHORS.iter().enumerate() {
            let pairings = self.anchor_pairings.iter().filter(|pairing| pairing.players[1] == index);
            let games = pairings.map(|pairing| 2 * pairing.pairs.count()).sum();
            anchors.push(Anchor { player: anchor.opponent.name(), elo: anchor.elo, games });
        }
        Scale { name: scale::NAME.to_owned(), anchors }
    }

    /// The whole pool as it is fitted now. `None` before the first rating.
    pub fn ratings(&self) -> Option<Ratings> {
        if self.generations.is_empty() {
            return None;
        }
        let fitted = self.fit();
        let checkpoints = self.generations.iter().zip(&fitted[BASELINES..]);
        let checkpoints =
            checkpoints.map(|(&generation, rating)| Rated { generation, elo: rating.elo, elo_error: rating.elo_error });
        let scale = (!self.anchor_pairings.is_empty()).then(|| self.scale());
        let Rating { elo, elo_error } = fitted[MATERIAL];
        Some(Ratings::new((!self.is_relative).then_some(Baseline { elo, elo_error }), checkpoints.collect(), scale))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clean_sweeps_of_a_weak_opponent_do_not_flatten_a_rising_curve() {
        let mut ledger = Ledger::default();
        ledger.add(Entrant::Material, Entrant::Anchor(2), Pairs([5, 0, 5, 0, 5]));
        ledger.add(Entrant::Checkpoint(1), Entrant::Anchor(9), Pairs([5, 0, 5, 0, 5]));
        for generation in 1..=10 {
            let player = Entrant::Checkpoint(generation);
            ledger.add(player, Entrant::Material, Pairs([0, 0, 0, 0, 15]));
            if generation > 1 {
                // 64% is 100 Elo.
                ledger.add(player, Entrant::Checkpoint(generation - 1), Pairs([4, 0, 10, 0, 11]));
            }
        }
        let curve = ledger.ratings().unwrap().checkpoints;
        assert!((curve[0].elo - ANCHORS[9].elo).abs() < 1.0 && (curve[9].elo - curve[0].elo - 900.0).abs() < 30.0);
    }

    #[test]
    fn a_checkpoint_that_won_every_game_still_has_a_rating_above_its_opponent() {
        let mut ledger = Ledger::default();
        ledger.add(Entrant::Checkpoint(3), Entrant::Anchor(15), Pairs([0, 0, 0, 0, 10]));
        let lead = ledger.ratings().unwrap().checkpoints[0].elo - ANCHORS[15].elo;
        assert!((400.0..900.0).contains(&lead));
    }
}
