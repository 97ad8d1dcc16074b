//! Gumbel search (Danihelka et al. 2022): candidates are drawn from the policy without replacement, sequential halving
//! shares the simulations among them, and the target is the policy improved by completed Q values.

use std::hint::select_unpredictable;

use garde::Validate;
use rand::Rng;
use rand_distr::Exp1;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::move_table::MoveTable;
use super::{Choice, PolicyTarget, Random, Selection, Start, Strategy, TargetSettings};
use crate::Purpose;
use crate::math::{arg_max, rough_ln};
use crate::tree::{Node, NodeId, Tree};

/// The first round's simulations for each candidate, when the budget is not known. Each later round doubles them.
const OPEN_ENDED_ROUND: u64 = 8;
/// Keeps the noise finite.
const MIN_VARIATE: f32 = 1e-20;

/// How [`Gumbel`] chooses moves below the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InnerRule {
    /// By the PUCT rule.
    Puct,
    /// So that the visits follow the completed-Q policy, as in the paper and in mctx.
    Mctx,
}

/// The settings of [`Gumbel`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct GumbelSettings {
    /// How a simulation chooses its moves below the root.
    #[garde(skip)]
    pub inner: InnerRule,
    /// The settings of the PUCT rule, if that is the inner rule.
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
    /// The scale of the Gumbel noise. It is 1 in the paper. At 0 the candidates are the likeliest moves and the search
    /// is deterministic.
    #[garde(range(min = 0.0, max = 100.0))]
    pub gumbel_scale: f32,
}

impl GumbelSettings {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        let is_self_play = purpose == Purpose::SelfPlay;
        let mut target = TargetSettings::new(PolicyTarget::CompletedQ);
        if is_self_play {
            // The more the scores count beside the noise, the fewer blunders the games have.
            target.c_scale = 1.75;
        }
        Self {
            inner: InnerRule::Puct,
            selection: Selection::new(purpose),
            candidates: 16,
            target,
            gumbel_scale: if is_self_play { 0.5 } else { 0.0 },
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    /// Its index among the root's moves.
    index: usize,
    /// Its logit plus its Gumbel noise: the paper's `g + logits`.
    noisy_logit: f32,
    /// Its visits when this round of halving began.
    earlier_visits: u32,
}

impl Candidate {
    #[inline]
    fn node<'a>(&self, tree: &'a Tree) -> &'a Node {
        &tree[tree.root_moves()[self.index]]
    }

    /// Its visits in this round, finished or not.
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
    start_visits: u64,
    /// The candidates that were still in the running before it.
    contenders: usize,
}

/// The Gumbel strategy.
#[derive(Clone, Debug)]
pub struct Gumbel {
    settings: GumbelSettings,
    candidates: Vec<Candidate>,
    phase: Phase,
    /// The simulations of one whole sequential halving. Without a budget, further rounds follow.
    round_size: u64,
    round_end: u64,
    /// What a score counts for beside a logit, in this turn.
    score_weight: f32,
    moves: MoveTable,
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
            score_weight: 0.0,
            moves: MoveTable::default(),
        }
    }

    fn begin_round(&mut self, tree: &Tree, start: u64, size: u64) {
        for candidate in &mut self.candidates {
            candidate.earlier_visits = candidate.node(tree).visits();
        }
        self.phase = Phase::default();
        self.round_size = size;
        self.round_end = start.saturating_add(size);
        self.begin_phase(self.candidates.len() as u64, start, 0);
    }

    fn begin_phase(&mut self, width: u64, start: u64, start_visits: u64) {
        let phases = u64::from(self.candidates.len().next_power_of_two().ilog2().max(1));
        let turns = (self.round_size / (phases * width)).max(1);
        let contenders = self.phase.width.max(width) as usize;
        self.phase = Phase { width, start, end: start.saturating_add(turns * width), start_visits, contenders };
    }

    /// The best candidate among those with the highest `rank`.
    #[inline]
    fn best_candidate<K: PartialOrd>(&self, tree: &Tree, rank: impl Fn(&Candidate) -> K) -> usize {
        let root = &tree[NodeId::ROOT];
        let target = &self.settings.target;
        let completion = target.completion(root, self.candidates.iter().map(|candidate| candidate.node(tree)));
        let value = |candidate: &Candidate| candidate.noisy_logit + completion.logits(candidate.node(tree));
        let keyed = self.candidates.iter().map(|candidate| (candidate.index, (rank(candidate), value(candidate))));
        arg_max(keyed).unwrap_or(0)
    }

    /// The best candidate that has not had its visit in this turn, without looking at the others: it is swapped to its
    /// place in the turn. Unvisited ones are ranked only against each other, unless the tree is reused, so the root's
    /// score will do for them.
    #[inline(always)]
    fn next_in_turn(&mut self, tree: &Tree, simulation: u64) -> usize {
        let Phase { width, start, contenders, .. } = self.phase;
        let place = ((simulation - start) % width) as usize;
        let contenders = if simulation - start < width { contenders } else { width as usize };
        if place == 0 {
            let visits = self.candidates[..contenders].iter().map(|candidate| candidate.node(tree).visits());
            self.score_weight = self.settings.target.score_weight(visits.max().unwrap_or(0));
        }
        let unvisited = 1.0 - tree[NodeId::ROOT].score();
        let mut best = place;
        let mut highest = f32::MIN;
        for (rank, candidate) in (place..).zip(&self.candidates[place..contenders]) {
            let node = candidate.node(tree);
            let score = select_unpredictable(node.visits() > 0, node.score(), unvisited);
            let value = candidate.noisy_logit + self.score_weight * score;
            best = select_unpredictable(value > highest, rank, best);
            highest = if value > highest { value } else { highest };
        }
        self.candidates.swap(place, best);
        self.candidates[place].index
    }

    /// The Gumbel-top-k trick: the candidates are the moves with the highest sum of logit and `noise`.
    #[inline]
    fn draw_candidates(&mut self, tree: &Tree, nodes: Option<u64>, mut noise: impl FnMut(&Node) -> f32) {
        self.candidates.clear();
        for (index, node) in tree.root_nodes().enumerate() {
            let noisy_logit = rough_ln(node.prior()) + noise(node);
            if node.proof() >= 0 {
                self.candidates.push(Candidate { index, noisy_logit, earlier_visits: 0 });
            }
        }
        if self.candidates.len() > self.settings.candidates {
            self.candidates
                .select_nth_unstable_by(self.settings.candidates, |a, b| b.noisy_logit.total_cmp(&a.noisy_logit));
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
        let noise = |_: &Node| -scale * rough_ln(random.sample::<f32, _>(Exp1).max(MIN_VARIATE));
        self.draw_candidates(tree, start.nodes, noise);
    }

    #[inline]
    fn select_root(&mut self, tree: &Tree, simulation: u64) -> usize {
        let Phase { width, start, end, start_visits, .. } = self.phase;
        if simulation >= self.round_end {
            self.begin_round(tree, simulation, self.round_size.saturating_mul(2));
        } else if simulation >= end {
            let halved = (width / 2).max(2).min(width);
            self.begin_phase(halved, end, start_visits + (end - start) / width);
        }
        if !self.settings.target.rescale_scores {
            return self.next_in_turn(tree, simulation);
        }
        let target_visits = self.phase.start_visits + (simulation - self.phase.start) / self.phase.width;
        self.best_candidate(tree, |candidate| candidate.visits(tree) == target_visits)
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
        self.best_candidate(tree, |candidate| (candidate.node(tree).proof_rank(), candidate.visits(tree)))
    }
}

#[cfg(test)]
#[path = "../../tests/mctx/agreement.rs"]
mod agreement;
