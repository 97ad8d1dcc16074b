use garde::Validate;
use serde::{Deserialize, Serialize};

use crate::Batch;

/// An evaluator's failure, such as a device that ran out of memory.
#[derive(Clone, Debug, thiserror::Error)]
#[error("evaluation failed: {0}")]
pub struct EvalError(pub String);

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
}

/// A network or baseline that threads share. Each thread evaluates through an [`Evaluator`] of its own.
pub trait Model: Send + Sync {
    /// A new evaluator with these weights.
    fn evaluator(&self) -> Box<dyn Evaluator>;
}

impl<E: Evaluator + Clone + Sync + 'static> Model for E {
    fn evaluator(&self) -> Box<dyn Evaluator> {
        Box::new(self.clone())
    }
}

/// Where and how a deep network runs. The sparse network has no use for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[non_exhaustive]
pub struct Placement {
    /// `cpu`, `cuda:N`, `mps`, or `auto` for the best there is. Self-play can take several, joined by `+`.
    #[garde(skip)]
    pub device: String,
    /// `f32`, `bf16`, `fp16`, or `auto` for the fastest on the device.
    #[garde(skip)]
    pub precision: String,
    /// Positions in one call to the device.
    #[garde(range(min = 1, max = 65_536))]
    pub batch_size: usize,
    /// Megabytes for remembering evaluations. 0 turns the cache off.
    #[garde(range(max = 1 << 20))]
    pub cache_mb: usize,
}

impl Default for Placement {
    fn default() -> Self {
        Self { device: "auto".to_owned(), precision: "auto".to_owned(), batch_size: 128, cache_mb: 64 }
    }
}
