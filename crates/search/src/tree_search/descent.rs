//! One simulation's way from the root to a leaf.

use lojfer_eval::{Verdict, Wanted, Wdl};
use lojfer_rules::earlier_occurrences;

use super::TreeSearch;
use crate::Strategy;
use crate::strategy::Choice;
use crate::tree::{NodeId, State};

/// How a descent ends.
pub(super) enum Descent {
    /// The evaluator is needed for the node at the end of the path, or for where a rollout of this many plies has led.
    Evaluate(Wanted, usize),
    /// The path ends in a position whose value, for the side to move, is known.
    Terminal(Wdl),
    /// The path ends in a leaf that is already being evaluated.
    Collision,
}

impl<S: Strategy> TreeSearch<S> {
    /// The selection phase. It starts at the root, or goes on along a path that stopped for a node's policy.
    #[inline(always)]
    pub(super) fn descend(&mut self, lazy_policy: bool) -> Descent {
        if self.path.is_empty() {
            self.hashes.truncate(self.positions.len());
            self.position = self.positions[self.moves.len()];
            self.path.push(NodeId::ROOT);
            if !self.is_prepared() {
                return Descent::Evaluate(Wanted::Both, 0);
            }
            let index = self.strategy.select_root(&self.tree, self.started);
            self.enter(self.tree.root_moves()[index]);
        }
        let mut id = self.path[self.path.len() - 1];
        loop {
            let node = &self.tree[id];
            let child = match node.state {
                _ if node.proof != 0 => return Descent::Terminal(if node.proof > 0 { Wdl::LOSS } else { Wdl::WIN }),
                State::Drawn | State::Repeated => return Descent::Terminal(Wdl::DRAW),
                State::TablebaseWin => return Descent::Terminal(Wdl::WIN),
                State::TablebaseLoss => return Descent::Terminal(Wdl::LOSS),
                State::Unvisited if node.in_flight > 0 => return Descent::Collision,
                State::Unvisited => match self.terminal_value(id) {
                    Some(value) => return Descent::Terminal(value),
                    None if self.find_transposition(id) => continue,
                    None => return self.roll_out(id, if lazy_policy { Wanted::Value } else { Wanted::Both }),
                },
                State::Linked => {
                    id = self.follow_link(id);
                    continue;
                }
                State::Valued => return Descent::Evaluate(Wanted::Policy, 0),
                State::Expanded => match self.strategy.select(&self.tree, id) {
                    Choice::Child(child) => child,
                    Choice::Untried => self.tree.try_next(id),
                },
            };
            self.enter(child);
            id = child;
        }
    }

    #[inline(always)]
    fn enter(&mut self, id: NodeId) {
        self.path.push(id);
        self.position.play(self.tree[id].mv);
        self.hashes.push(self.position.hash());
    }

    /// Applies the rules to a new node, and returns its value if they decide it.
    #[inline(always)]
    fn terminal_value(&mut self, id: NodeId) -> Option<Wdl> {
        let position = &self.position;
        let state = match position.outcome(position.is_check()).map(|outcome| outcome.winner) {
            Some(Some(winner)) if winner == position.turn() => {
                // Every win is taken to be by the winner's own move, so that a proof's plies keep their parity.
                self.prove(id, -2);
                return Some(Wdl::WIN);
            }
            Some(Some(_)) => {
                self.prove(id, 1);
                return Some(Wdl::LOSS);
            }
            Some(None) => State::Drawn,
            None => match self.repetition() {
                Some(state) => state,
                None => return self.probe_tablebase(id),
            },
        };
        self.tree.node_mut(id).state = state;
        Some(Wdl::DRAW)
    }

    /// The state of the node at the end of the path, if repetition draws it.
    #[inline(always)]
    fn repetition(&self) -> Option<State> {
        let mut earlier = earlier_occurrences(&self.hashes, self.position.halfmove_clock());
        let plies_back = earlier.next()?;
        if earlier.next().is_some() {
            return Some(State::Drawn);
        }
        // A side that can repeat a position once since the root can do so again.
        (plies_back < self.path.len()).then_some(State::Repeated)
    }

    #[inline(always)]
    fn probe_tablebase(&mut self, id: NodeId) -> Option<Wdl> {
        let verdict = self.task.tablebase?.probe_wdl(&self.position)?;
        self.counts.tablebase_hits += 1;
        self.tree.node_mut(id).state = match verdict {
            Verdict::Win => State::TablebaseWin,
            Verdict::Draw => State::Drawn,
            Verdict::Loss => State::TablebaseLoss,
        };
        Some(verdict.value())
    }

    /// Proves the node at the end of the path.
    fn prove(&mut self, id: NodeId, plies: i16) {
        self.tree.node_mut(id).prove(plies);
        if self.settings.mate_proving {
            self.tree.propagate_proof(&self.path);
        }
    }

    #[inline(always)]
    fn find_transposition(&mut self, id: NodeId) -> bool {
        let can_share = self.settings.transpositions && self.position.halfmove_clock() == 0;
        let is_shared = can_share && self.tree.share(id, self.position.hash());
        self.counts.transpositions += u64::from(is_shared);
        is_shared
    }

    fn follow_link(&mut self, link: NodeId) -> NodeId {
        let shared = self.tree.resolve(link);
        if self.tree[shared].proof != 0 {
            self.prove(link, self.tree[shared].proof);
        }
        shared
    }

    /// Plays on from a new node for as long as the strategy likes. Repetitions are not looked for on the way.
    #[inline(always)]
    fn roll_out(&mut self, id: NodeId, otherwise: Wanted) -> Descent {
        let position = &mut self.position;
        let mover = position.turn();
        let mut plies = 0;
        while let Some(mv) = self.strategy.roll_out(position, plies, &mut self.random) {
            position.play(mv);
            plies += 1;
            if let Some(outcome) = position.outcome(position.is_check()) {
                self.tree.node_mut(id).state = State::Valued;
                // The value is for the side to move at the node, where the rollout began.
                return Descent::Terminal(match outcome.winner {
                    Some(winner) if winner == mover => Wdl::WIN,
                    Some(_) => Wdl::LOSS,
                    None => Wdl::DRAW,
                });
            }
        }
        Descent::Evaluate(if plies == 0 { otherwise } else { Wanted::Value }, plies)
    }
}
