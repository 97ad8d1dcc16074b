//! Inference for the sparse network, in 8-bit integers.
//!
//! The trunk is the sum of the active inputs' rows, clipped to 0..1. The value is a small ReLU layer plus a linear skip
//! over it. A move's logit is the trunk's product with two rows, plus a learned number.
//!
//! Start reading at `network.rs`. The inputs are those of [`lojfer_eval::sparse`], and `lojfer-learn` trains the weights.
//!
//! ```
//! use lojfer_eval::{Batch, Evaluator, Wanted};
//! use lojfer_rules::Position;
//! use lojfer_sparse::{SparseNetwork, SparseShape};
//!
//! // Random weights. `lojfer_models::read_network` gives trained ones.
//! let file = SparseShape::default().noise(1, 0.1);
//! let mut network = SparseNetwork::new(&file).unwrap();
//! let mut batch = Batch::new(network.needs());
//! let request = batch.push(&[Position::default()], Wanted::Both);
//! network.evaluate(&mut batch).unwrap();
//!
//! let (_, logits) = batch.policy(request);
//! assert_eq!(logits.len(), 20);
//! ```

mod accumulator;
mod heads;
mod kernel;
mod network;
mod shape;
mod table;
mod trunk;

pub use kernel::Kernel;
pub use network::SparseNetwork;
pub use shape::SparseShape;
