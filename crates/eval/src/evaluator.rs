use crate::{Batch, Usage};

/// An evaluator's failure, such as a device that ran out of memory.
#[derive(Clone, Debug, thiserror::Error)]
#[error("evaluation failed: {0}")]
pub struct EvalError(pub String);

/// The first line of what a panic said.
pub fn panic_message(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    text.and_then(|text| text.lines().next()).unwrap_or_default().to_owned()
}

/// How an evaluator wants to be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// How many earlier positions it reads.
    pub history: usize,
    /// Whether a value alone is much cheaper than a value with a policy. Search then asks for a node's policy only
    /// on its second visit, which most nodes never get.
    pub lazy_policy: bool,
    /// How many positions a call should bring to keep it efficient.
    pub batch_size: usize,
}

impl Needs {
    /// A cheap evaluator that is called for one position at a time.
    pub const INLINE: Self = Self { history: 0, lazy_policy: true, batch_size: 1 };

    /// An evaluator that answers many positions at once, with values and policies together.
    pub const fn batched(batch_size: usize, history: usize) -> Self {
        Self { history, lazy_policy: false, batch_size }
    }
}

/// Gives positions a value and their legal moves a logit each.
pub trait Evaluator: Send {
    /// How batches should be made for it.
    fn needs(&self) -> Needs {
        Needs::INLINE
    }

    /// Answers every request in `batch`.
    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError>;

    /// Answers one request at once if it is remembered, and says whether it was.
    fn recall(&mut self, _batch: &mut Batch, _index: usize) -> bool {
        false
    }

    /// Starts to fetch from memory what [`recall`](Self::recall) will look at.
    #[doc(hidden)]
    fn prefetch(&self, _batch: &Batch, _index: usize) {}

    /// Starts on a batch whose requests could not be recalled. The answers are there after [`collect`](Self::collect).
    fn submit(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        self.evaluate(batch)
    }

    /// Waits for the answers to the submitted batch, if there is one.
    fn collect(&mut self, _batch: &mut Batch) -> Result<(), EvalError> {
        Ok(())
    }
}

/// A network or baseline that threads share. Each thread evaluates through an [`Evaluator`] of its own.
pub trait Model: Send + Sync {
    /// A new evaluator with these weights.
    fn evaluator(&self) -> Box<dyn Evaluator>;

    /// What the devices behind it have done so far; `None` if it evaluates inline.
    fn usage(&self) -> Option<Usage> {
        None
    }
}

impl<E: Evaluator + Clone + Sync + 'static> Model for E {
    fn evaluator(&self) -> Box<dyn Evaluator> {
        Box::new(self.clone())
    }
}
