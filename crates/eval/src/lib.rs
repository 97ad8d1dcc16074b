//! What search asks of a network, and what it gets back.
//!
//! Start reading at [`Evaluator`], which answers a [`Batch`] of positions with a [`Wdl`] value and move logits.
//! [`sparse`] and [`planes`] turn positions into a network's inputs, [`batching`] feeds devices such as GPUs, and
//! [`NetworkFile`] stores weights. [`Material`], [`Uniform`] and [`Tablebase`] need no network.
//! Alpha-beta calls an [`IncrementalEvaluator`]. Only the crate's features need an operating system.
//!
//! ```
//! use lojfer_eval::{Batch, Evaluator, Material, Wanted};
//! use lojfer_rules::Position;
//!
//! let queen_up: Position = "4k3/8/8/8/8/8/8/Q3K3 w - - 0 1".parse().unwrap();
//! let mut evaluator = Material;
//! let mut batch = Batch::new(evaluator.needs());
//! let request = batch.push(&[queen_up], Wanted::Both);
//! evaluator.evaluate(&mut batch).unwrap();
//!
//! assert!(batch.value(request).score() > 0.9);
//! let (moves, logits) = batch.policy(request);
//! assert_eq!(moves.len(), logits.len());
//! ```

mod baseline;
mod batch;
#[cfg(feature = "threads")]
pub mod batching;
mod evaluator;
mod file;
mod incremental;
mod pages;
mod placement;
pub mod planes;
pub mod prefetch;
mod rounding;
mod softmax;
pub mod sparse;
mod tablebase;
mod wdl;

pub use baseline::{Material, Uniform};
pub use batch::{Batch, Frame, Needs, Request, Wanted};
pub use evaluator::{EvalError, Evaluator, Model, panic_message};
pub use file::{Array, FileError, NetworkFile, TensorFile, Tensors};
pub use incremental::{BatchOfOne, IncrementalEvaluator, Policy};
pub use pages::Pages;
#[cfg(feature = "threads")]
pub use placement::cores;
pub use placement::{Placement, Precision, Usage};
pub use rounding::nearest_i16;
pub use softmax::softmax;
pub use tablebase::{RankedMove, Tablebase, TablebaseError, Verdict};
pub use wdl::Wdl;
