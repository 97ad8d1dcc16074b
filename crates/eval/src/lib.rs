//! What search asks of a network and what it gets back: the [`Evaluator`] contract, the encoders that turn positions
//! into inputs, the network file format, baseline evaluators that need no network, and tablebases.

mod baseline;
mod batch;
pub mod batching;
mod cache;
mod evaluator;
mod file;
mod placement;
pub mod planes;
#[doc(hidden)]
pub mod prefetch;
mod softmax;
pub mod sparse;
mod tablebase;
mod wdl;

pub use baseline::{Material, Uniform};
pub use batch::{Batch, Frame, Request, Wanted};
pub use cache::Cache;
#[doc(hidden)]
pub use evaluator::panic_message;
pub use evaluator::{EvalError, Evaluator, Model, Needs};
pub use file::{Array, FileError, NetworkFile, TensorFile, Tensors};
pub use placement::{Placement, Precision, Usage, cores};
pub use softmax::softmax;
pub use tablebase::{RankedMove, Tablebase, TablebaseError, Verdict};
pub use wdl::Wdl;
