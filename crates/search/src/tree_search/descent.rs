//! One simulation's way from the root to a leaf.

use lojfer_eval::{Verdict, Wanted, Wdl};
use lojfer_rules::earlier_occurrences;

use super::TreeSearch;
use crate::Strategy;
use crate::strategy::Choice;
use crate::tree::{NodeId, State};

pub(super) enum Descent {
    Ask(Wanted),
    /// The position is this many plies beyond the end of the path.
    RolledOut(usize),
    /// The path ends in a position whose value, for the side to move, is known.
    Settled(Wdl),
    /// The path ends in a leaf that is already being evaluated.
    Collision,
}

impl<S: Strategy> TreeSearch<S> {
    #[inline(always)]
    pub(super) fn descend(&mut self, lazy_policy: bool) -> Descent {
        if self.path.is_empty() {
            self.hashes.truncate(self.line.len());
            self.position = self.line[self.moves.len()];
            self.path.push(NodeId::ROOT);
            if !self.is_prepared() {
                return Descent::Ask(Wanted::Both);
            }
            let index = self.strategy.select_root(&self.tree, self.started);
            self.enter(self.tree.root_moves()[index]);
        }
        let mut id = self.path[self.path.len() - 1];
        loop {
            let node = &self.tree[id];
            let child = match node.state {
                _ if node.proof != 0 => return Descent::Settled(if node.proof > 0 { Wdl::LOSS } else { Wdl::WIN }),
                State::Drawn | State::Repeated => return Descent::Settled(Wdl::DRAW),
                State::TablebaseWin => return Descent::Settled(Wdl::WIN),
                State::TablebaseLoss => return Descent::Settled(Wdl::LOSS),
                State::Unvisited if node.in_flight > 0 => return Descent::Collision,
                State::Unvisited => match self.judge(id) {
                    Some(value) => return Descent::Settled(value),
                    None if self.find_transposition(id) => continue,
                    None => return self.roll_out(id, if lazy_policy { Wanted::Value } else { Wanted::Both }),
                },
                State::Linked => {
                    id = self.follow_link(id);
                    continue;
                }
                State::Valued => return Descent::Ask(Wanted::Policy),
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
    fn judge(&mut self, id: NodeId) -> Option<Wdl> {
        let position = &self.position;
        let can_move = position.has_legal_move();
        if !can_move && position.is_check() {
            self.prove(id, 1);
            return Some(Wdl::LOSS);
        }
        let (nearest, is_third) = {
            let mut earlier = earlier_occurrences(&self.hashes, position.halfmove_clock());
            (earlier.next(), earlier.next().is_some())
        };
        self.tree.node_mut(id).state = match nearest {
            _ if !can_move || position.halfmove_clock() >= 100 || position.is_insufficient_material() => State::Drawn,
            Some(_) if is_third => State::Drawn,
            // Whoever could steer back to a position since the root can do so again.
            Some(plies) if plies < self.path.len() => State::Repeated,
            _ => return self.probe_tablebase(id),
        };
        Some(Wdl::DRAW)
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
        let (position, mut plies) = (&mut self.position, 0);
        while let Some(mv) = self.strategy.roll_out(position, plies, &mut self.random) {
            position.play(mv);
            plies += 1;
            let can_move = position.has_legal_move();
            if !can_move || position.halfmove_clock() >= 100 || position.is_insufficient_material() {
                self.tree.node_mut(id).state = State::Valued;
                let is_mate = !can_move && position.is_check();
                return Descent::Settled(if is_mate { [Wdl::LOSS, Wdl::WIN][plies % 2] } else { Wdl::DRAW });
            }
        }
        if plies == 0 { Descent::Ask(otherwise) } else { Descent::RolledOut(plies) }
    }
}
