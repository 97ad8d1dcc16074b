//! The contract between a depth-first search and its evaluator, and the adapter that gives it to any [`Evaluator`].

use lojfer_rules::{MoveList, Position};

use crate::{Batch, EvalError, Evaluator, Wanted, Wdl};

/// A position's legal moves and their logits.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Policy {
    pub moves: MoveList,
    pub logits: Vec<f32>,
}

/// An evaluator that follows a search down its line and back, and answers at once.
///
/// A `line` is the game's positions and then the search's, up to the one to evaluate.
pub trait IncrementalEvaluator {
    /// Notes that the line has grown by one position, which may never be evaluated.
    fn push(&mut self);

    /// Notes that the line has lost its last position.
    fn pop(&mut self);

    /// The last position's value, for the side to move.
    fn value(&mut self, line: &[Position]) -> Result<Wdl, EvalError>;

    /// That value in centipawns, within a few of [`Wdl::search_score`].
    fn score(&mut self, line: &[Position]) -> Result<i32, EvalError> {
        self.value(line).map(Wdl::search_score)
    }

    /// Sets `policy` to the last position's. Returns whether that cost as much as a value, and so counts as a node.
    fn policy(&mut self, line: &[Position], policy: &mut Policy) -> Result<bool, EvalError>;
}

/// Any evaluator as an incremental one. Each request is a batch of its own, and waits for its answer.
pub struct BatchOfOne<'a> {
    evaluator: &'a mut dyn Evaluator,
    batch: &'a mut Batch,
    ply: usize,
    /// By ply, a policy that came with its position's value and has not been used yet, and that position's hash.
    unused: Vec<(Option<u64>, Policy)>,
}

impl<'a> BatchOfOne<'a> {
    /// The evaluator at the root of a search, with a batch that was made for it.
    pub fn new(evaluator: &'a mut dyn Evaluator, batch: &'a mut Batch) -> Self {
        Self { evaluator, batch, ply: 0, unused: vec![Default::default()] }
    }

    fn evaluate(&mut self, line: &[Position], wanted: Wanted) -> Result<(), EvalError> {
        self.batch.clear();
        self.batch.push(line, if self.batch.needs().lazy_policy { wanted } else { Wanted::Both });
        self.evaluator.evaluate(self.batch)
    }
}

fn copy_policy(batch: &Batch, policy: &mut Policy) {
    let (moves, logits) = batch.policy(0);
    policy.moves.clear();
    policy.moves.extend(moves.iter().copied());
    logits.clone_into(&mut policy.logits);
}

impl IncrementalEvaluator for BatchOfOne<'_> {
    #[inline]
    fn push(&mut self) {
        self.ply += 1;
        if self.ply == self.unused.len() {
            self.unused.push(Default::default());
        }
    }

    #[inline]
    fn pop(&mut self) {
        self.ply -= 1;
    }

    fn value(&mut self, line: &[Position]) -> Result<Wdl, EvalError> {
        self.evaluate(line, Wanted::Value)?;
        if !self.batch.needs().lazy_policy {
            let (hash, unused) = &mut self.unused[self.ply];
            *hash = line.last().map(Position::hash);
            copy_policy(self.batch, unused);
        }
        Ok(self.batch.value(0))
    }

    fn policy(&mut self, line: &[Position], policy: &mut Policy) -> Result<bool, EvalError> {
        let (hash, unused) = &mut self.unused[self.ply];
        if hash.take() == line.last().map(Position::hash) {
            std::mem::swap(policy, unused);
            return Ok(false);
        }
        self.evaluate(line, Wanted::Policy)?;
        copy_policy(self.batch, policy);
        Ok(!self.batch.needs().lazy_policy)
    }
}
