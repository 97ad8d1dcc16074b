//! AlphaZero's search (Silver et al. 2018): the PUCT rule at every node, and the root's visits as the policy target.

use garde::Validate;
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use rand_distr::Gamma;
use serde::{Deserialize, Serialize};

use super::{Choice, PolicyTarget, Random, Selection, Start, Strategy, TargetSettings, arg_max};
use crate::Purpose;
use crate::analysis::merit;
use crate::tree::{NodeId, Tree};

/// The settings of [`Puct`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[non_exhaustive]
pub struct PuctSettings {
    /// How a simulation chooses its moves.
    #[serde(flatten)]
    #[garde(dive)]
    pub selection: Selection,
    /// What the search teaches the policy.
    #[serde(flatten)]
    #[garde(dive)]
    pub target: TargetSettings,
    /// The share of Dirichlet noise in the root's priors.
    #[garde(range(min = 0.0, max = 1.0))]
    pub noise_weight: f32,
    /// The noise's concentration: the smaller, the fewer moves it favours.
    #[garde(range(min = 0.01, max = 100.0))]
    pub noise_alpha: f32,
    /// Moves are drawn in proportion to `visits^(1 / temperature)`. At 0 the most visited is played.
    #[garde(range(min = 0.0, max = 100.0))]
    pub temperature: f32,
    /// The plies of a game for which the temperature holds; after them it is 0.
    #[garde(skip)]
    pub temperature_plies: usize,
}

impl PuctSettings {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        let (noise_weight, temperature) = if purpose == Purpose::SelfPlay { (0.25, 1.0) } else { (0.0, 0.0) };
        Self {
            selection: Selection::new(purpose),
            target: TargetSettings::new(PolicyTarget::Visits),
            noise_weight,
            noise_alpha: 0.3,
            temperature,
            temperature_plies: 30,
        }
    }
}

/// The PUCT strategy.
#[derive(Clone, Debug)]
pub struct Puct {
    settings: PuctSettings,
    /// The root's priors with their noise. They are kept out of the tree, so that noise never piles up on reuse.
    priors: Vec<f32>,
    temperature: f32,
}

impl Puct {
    /// The strategy with these settings.
    pub fn new(settings: PuctSettings) -> Self {
        Self { settings, priors: Vec::new(), temperature: 0.0 }
    }
}

impl Strategy for Puct {
    fn prepare(&mut self, tree: &Tree, start: Start, random: &mut Random) {
        let settings = &self.settings;
        self.temperature = if start.ply < settings.temperature_plies { settings.temperature } else { 0.0 };
        self.priors.clear();
        self.priors.extend(tree.root_moves().iter().map(|&id| tree[id].prior()));
        if settings.noise_weight > 0.0
            && let Ok(gamma) = Gamma::new(f64::from(settings.noise_alpha), 1.0)
        {
            let noise: Vec<f64> = self.priors.iter().map(|_| random.sample(gamma).max(f64::MIN_POSITIVE)).collect();
            let total: f64 = noise.iter().sum();
            for (prior, noise) in self.priors.iter_mut().zip(noise) {
                *prior += settings.noise_weight * ((noise / total) as f32 - *prior);
            }
        }
    }

    #[inline]
    fn select_root(&mut self, tree: &Tree, _: u64) -> usize {
        let urgency = self.settings.selection.urgency(&tree[NodeId::ROOT]);
        let moves = tree.root_moves().iter().map(|&id| &tree[id]).zip(&self.priors).enumerate();
        let open = moves.filter(|(_, (node, _))| node.proof() == 0);
        arg_max(open.map(|(index, (node, &prior))| (index, urgency.of(node, prior)))).unwrap_or(0)
    }

    #[inline(always)]
    fn select(&self, tree: &Tree, parent: NodeId) -> Choice {
        self.settings.selection.select(tree, parent)
    }

    fn conclude(&self, tree: &Tree, random: &mut Random, policy: &mut Vec<f32>) -> usize {
        let moves = tree.root_moves();
        let best = (0..moves.len()).max_by(|&a, &b| merit(&tree[moves[a]], &tree[moves[b]])).unwrap_or(0);
        self.settings.target.fill(tree, policy);
        let visits = |&id: &NodeId| if tree[id].proof() < 0 { 0.0 } else { f64::from(tree[id].visits()) };
        let weights =
            moves.iter().map(|id| (visits(id) / visits(&moves[best])).powf(1.0 / f64::from(self.temperature)));
        let lottery = (self.temperature > 0.0).then(|| WeightedIndex::new(weights).ok()).flatten();
        lottery.map_or(best, |lottery| random.sample(lottery))
    }
}
