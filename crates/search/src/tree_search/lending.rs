//! Leaves that other threads evaluate while this one goes on with the tree.

use lojfer_eval::{Batch, EvalError, Evaluator, Wanted};

use super::descent::Descent;
use super::{Leaves, TreeSearch};
use crate::tree::NodeId;
use crate::{Searcher, Strategy};

/// Virtual loss distorts a small tree most, so a loan has a leaf for this many of the root's visits,
const VISITS_PER_LEAF: usize = 64;
/// up to this many.
const MOST_LEAVES: usize = 16;

/// Leaves and their requests.
pub(crate) struct Loan {
    pub batch: Batch,
    leaves: Leaves,
}

impl Loan {
    pub fn new(batch: Batch) -> Self {
        Self { batch, leaves: Leaves::default() }
    }
}

impl<S: Strategy> TreeSearch<S> {
    /// Fills a loan, and returns whether it has any leaves. A policy that is needed on the way comes from `evaluator`.
    pub(crate) fn lend(
        &mut self,
        loan: &mut Loan,
        evaluator: &mut dyn Evaluator,
        batch: &mut Batch,
    ) -> Result<bool, EvalError> {
        // Tidying moves the nodes, so it waits until all loans are back.
        if !self.is_prepared() || self.is_untidy() {
            return Ok(false);
        }
        loan.batch.clear();
        for _ in 0..(self.tree[NodeId::ROOT].visits as usize / VISITS_PER_LEAF).min(MOST_LEAVES) {
            if !self.has_work() {
                break;
            }
            // The policy comes with the value, since that thread has the trunk at hand and this one has not.
            let (wanted, rollout_plies) = match self.descend(false) {
                Descent::Ask(Wanted::Policy) => {
                    batch.clear();
                    self.ask(batch, Wanted::Policy, false, 0);
                    evaluator.evaluate(batch)?;
                    self.apply(batch);
                    continue;
                }
                Descent::Ask(wanted) => (wanted, 0),
                Descent::RolledOut(plies) => (Wanted::Value, plies),
                Descent::Settled(value) => {
                    self.settle(value);
                    self.path.clear();
                    continue;
                }
                Descent::Collision => {
                    self.path.clear();
                    break;
                }
            };
            std::mem::swap(&mut self.leaves, &mut loan.leaves);
            self.ask(&mut loan.batch, wanted, true, rollout_plies);
            std::mem::swap(&mut self.leaves, &mut loan.leaves);
            self.started += 1;
            self.path.clear();
        }
        self.loans += usize::from(!loan.batch.is_empty());
        Ok(!loan.batch.is_empty())
    }

    /// Takes the answers in a loan that has been evaluated.
    pub(crate) fn take_back(&mut self, loan: &mut Loan) {
        std::mem::swap(&mut self.leaves, &mut loan.leaves);
        self.apply(&loan.batch);
        std::mem::swap(&mut self.leaves, &mut loan.leaves);
        self.loans -= 1;
    }
}
