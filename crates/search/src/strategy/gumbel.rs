//! Gumbel search (Danihelka et al. 2022): candidates are drawn from the policy without replacement, sequential halving
//! shares the simulations among them, and the target is the policy improved by completed Q values.

use std::hint::select_unpredictable;

use garde::Validate;
use rand::Rng;
use rand_distr::Exp1;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::moves::Moves;
use super::{Choice, PolicyTarget, Random, Selection, Start, Strategy, TargetSettings};
use crate::Purpose;
use crate::math::arg_max;
use crate::tree::{Node, NodeId, Tree};

/// The first round's simulations for each candidate, when the budget is not known. Each later round doubles them.
const OPEN_ENDED_ROUND: u64 = 8;

/// How [`Gumbel`] chooses moves below the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum InnerRule {
    /// By the PUCT rule.
    Puct,
    /// So that the visits follow the completed-Q policy, as in the paper and in mctx.
    Mctx,
}

/// The settings of [`Gumbel`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct GumbelSettings {
    /// How a simulation chooses its moves below the root.
    #[garde(skip)]
    pub inner: InnerRule,
    /// The PUCT rule, where that is the one.
    #[serde(flatten)]
    #[garde(dive)]
    pub selection: Selection,
    /// The root moves that get simulations.
    #[garde(range(min = 1, max = 512))]
    pub candidates: usize,
    /// What the search teaches the policy. Its `c_visit` and `c_scale` also rank the candidates.
    #[serde(flatten)]
    #[garde(dive)]
    pub target: TargetSettings,
    /// The scale of the Gumbel noise. At 0 the candidates are the likeliest moves and the search is deterministic.
    #[garde(range(min = 0.0, max = 100.0))]
    pub gumbel_scale: f32,
}

impl GumbelSettings {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        let (candidates, gumbel_scale) = if purpose == Purpose::SelfPlay { (8, 1.0) } else { (16, 0.0) };
        Self {
            inner: InnerRule::Puct,
            selection: Selection::new(purpose),
            candidates,
            target: TargetSettings::new(PolicyTarget::CompletedQ),
            gumbel_scale,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    index: usize,
    /// Its logit plus its noise.
    appeal: f32,
    /// Its visits when this round of halving began.
    earlier_visits: u32,
}

impl Candidate {
    #[inline]
    fn node<'a>(&self, tree: &'a Tree) -> &'a Node {
        &tree[tree.root_moves()[self.index]]
    }

    #[inline]
    fn visits(&self, tree: &Tree) -> u64 {
        u64::from(self.node(tree).visits() - self.earlier_visits) + u64::from(self.node(tree).in_flight())
    }
}

/// One phase of sequential halving: the `width` best candidates take turns until simulation `end`.
#[derive(Clone, Copy, Debug, Default)]
struct Phase {
    width: u64,
    start: u64,
    end: u64,
    /// The visits that each of them has at `start`.
    level: u64,
}

/// The Gumbel strategy.
#[derive(Clone, Debug)]
pub struct Gumbel {
    settings: GumbelSettings,
    candidates: Vec<Candidate>,
    phase: Phase,
    round_size: u64,
    round_end: u64,
    moves: Moves,
}

impl Gumbel {
    /// The strategy with these settings.
    pub fn new(settings: GumbelSettings) -> Self {
        Self {
            settings,
            candidates: Vec::new(),
            phase: Phase::default(),
            round_size: 0,
            round_end: 0,
            moves: Moves::default(),
        }
    }

    fn begin_round(&mut self, tree: &Tree, start: u64, size: u64) {
        for candidate in &mut self.candidates {
            candidate.earlier_visits = candidate.node(tree).visits();
        }
        (self.round_size, self.round_end) = (size, start.saturating_add(size));
        self.begin_phase(self.candidates.len() as u64, start, 0);
    }

    fn begin_phase(&mut self, width: u64, start: u64, level: u64) {
        let phases = u64::from(self.candidates.len().next_power_of_two().ilog2().max(1));
        let turns = (self.round_size / (phases * width)).max(1);
        self.phase = Phase { width, start, end: start.saturating_add(turns * width), level };
    }

    /// The best candidate among those with the highest `rank`.
    #[inline]
    fn leader<K: PartialOrd>(&self, tree: &Tree, rank: impl Fn(&Candidate) -> K) -> usize {
        let (root, target) = (&tree[NodeId::ROOT], &self.settings.target);
        let completion = target.completion(root, self.candidates.iter().map(|candidate| candidate.node(tree)));
        let worth = |candidate: &Candidate| candidate.appeal + completion.logits(candidate.node(tree));
        arg_max(self.candidates.iter().map(|c| (c.index, (rank(c), worth(c))))).unwrap_or(0)
    }

    /// The best candidate that has `level` visits, as `leader` would find it but without a branch. Unvisited ones have
    /// only each other to be ranked against, unless the tree is reused.
    #[inline(always)]
    fn next_in_turn(&self, tree: &Tree, level: u64) -> usize {
        const OUT_OF_TURN: f32 = 1e12;
        let most = self.candidates.iter().map(|candidate| candidate.node(tree).visits()).max().unwrap_or(0);
        let (weight, unvisited) = (self.settings.target.score_weight(most), 1.0 - tree[NodeId::ROOT].score());
        let (mut best, mut highest) = (0, f32::MIN);
        for candidate in &self.candidates {
            let node = candidate.node(tree);
            let worth = candidate.appeal + weight * select_unpredictable(node.visits() > 0, node.score(), unvisited);
            let worth = worth - OUT_OF_TURN * f32::from(candidate.visits(tree) != level);
            (best, highest) = (select_unpredictable(worth > highest, candidate.index, best), highest.max(worth));
        }
        best
    }

    /// Takes as candidates the moves whose logit and `noise` are highest together.
    #[inline]
    fn draw_candidates(&mut self, tree: &Tree, nodes: Option<u64>, mut noise: impl FnMut(&Node) -> f32) {
        self.candidates.clear();
        for (index, node) in tree.root_moves().iter().map(|&id| &tree[id]).enumerate() {
            let appeal = node.prior().ln() + noise(node);
            if node.proof() >= 0 {
                self.candidates.push(Candidate { index, appeal, earlier_visits: 0 });
            }
        }
        if self.candidates.len() > self.settings.candidates {
            self.candidates.select_nth_unstable_by(self.settings.candidates, |a, b| b.appeal.total_cmp(&a.appeal));
            self.candidates.truncate(self.settings.candidates);
        }
        if !self.candidates.is_empty() {
            self.begin_round(tree, 0, nodes.unwrap_or(OPEN_ENDED_ROUND * self.candidates.len() as u64));
        }
    }
}

impl Strategy for Gumbel {
    fn prepare(&mut self, tree: &Tree, start: Start, random: &mut Random) {
        let scale = if start.noiseless { 0.0 } else { self.settings.gumbel_scale };
        // Minus the logarithm of an exponential variate is Gumbel noise.
        self.draw_candidates(tree, start.nodes, |_| -scale * random.sample::<f32, _>(Exp1).max(1e-20).ln());
    }

    #[inline]
    fn select_root(&mut self, tree: &Tree, simulation: u64) -> usize {
        let Phase { width, start, end, level } = self.phase;
        if simulation >= self.round_end {
            self.begin_round(tree, simulation, self.round_size.saturating_mul(2));
        } else if simulation >= end {
            self.begin_phase((width / 2).max(2).min(width), end, level + (end - start) / width);
        }
        let level = self.phase.level + (simulation - self.phase.start) / self.phase.width;
        if self.settings.target.rescale_scores {
            return self.leader(tree, |candidate| candidate.visits(tree) == level);
        }
        self.next_in_turn(tree, level)
    }

    #[inline(always)]
    fn select(&mut self, tree: &Tree, parent: NodeId) -> Choice {
        if self.settings.inner == InnerRule::Puct {
            return self.settings.selection.select(tree, parent);
        }
        self.settings.target.improve(tree, parent, &mut self.moves);
        self.moves.choose()
    }

    #[inline(always)]
    fn prefetch(&self) {
        lojfer_eval::prefetch::prefetch_all(self.candidates.as_slice());
    }

    fn conclude(&mut self, tree: &Tree, _: &mut Random, policy: &mut Vec<f32>) -> usize {
        self.settings.target.fill(tree, policy);
        self.leader(tree, |candidate| (candidate.node(tree).proof_rank(), candidate.visits(tree)))
    }
}

#[cfg(test)]
#[path = "../../tests/mctx/agreement.rs"]
mod agreement;
