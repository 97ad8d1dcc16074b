//! Spending search and training where they teach most: stopping settled searches, and weighting surprising positions.

use lojfer_data::GameRecord;
use lojfer_rules::Move;
use lojfer_search::tree::Tree;

use crate::SelfPlaySettings;

/// No position is drawn more often than this many ordinary ones, which keeps sampling quick.
const MOST_WEIGHT: f32 = 4.0;

/// Watches a search's visits, as Leela's minimum KL gain does.
#[derive(Debug, Default)]
pub(crate) struct Settling {
    /// The root moves' visits at the last look; empty before the first.
    visits: Vec<f32>,
    simulations: u64,
}

/// The Kullback-Leibler divergence of `other` from `own`, given as pairs of their probabilities.
fn divergence(shares: impl Iterator<Item = (f32, f32)>) -> f32 {
    shares.filter(|&(own, _)| own > 0.0).map(|(own, other)| own * (own / other).ln()).sum::<f32>().max(0.0)
}

impl Settling {
    pub fn restart(&mut self) {
        self.visits.clear();
        self.simulations = 0;
    }

    #[inline]
    pub fn has_settled(&mut self, settings: &SelfPlaySettings, tree: &Tree, simulations: u64) -> bool {
        if settings.settle_gain == 0.0 || simulations < self.simulations + settings.settle_nodes {
            return false;
        }
        let now: Vec<_> = tree.root_moves().iter().map(|&id| tree[id].visits() as f32).collect();
        let (earlier, total) = (self.visits.iter().sum::<f32>(), now.iter().sum::<f32>());
        let gain = divergence(self.visits.iter().zip(&now).map(|(then, now)| (then / earlier, now / total)));
        let has_settled = earlier > 0.0 && gain < settings.settle_gain * (total - earlier);
        (self.visits, self.simulations) = (now, simulations);
        has_settled
    }
}

/// How far a policy target is from the root's priors.
pub(crate) fn surprise(tree: &Tree, target: &[(Move, f32)]) -> f32 {
    let prior = |mv| {
        tree.root_moves().iter().map(|&id| &tree[id]).find(|node| node.mv() == mv).map_or(1.0, |node| node.prior())
    };
    divergence(target.iter().map(|&(mv, share)| (share, prior(mv))))
}

/// Shares out this part of the game's weight in proportion to the positions' surprises, as KataGo does.
pub(crate) fn weigh_by_surprise(record: &mut GameRecord, surprises: &[f32], share: f32) {
    let weighted: f32 =
        surprises.iter().enumerate().map(|(position, surprise)| surprise * record.weight(position)).sum();
    let mean = weighted / record.total_weight();
    for (position, surprise) in surprises.iter().enumerate().filter(|_| mean > 0.0) {
        let factor = (1.0 - share + share * surprise / mean).min(MOST_WEIGHT);
        record.set_weight(position, record.weight(position) * factor);
    }
}
