//! Inference for the sparse network, in 16-bit integers.
//!
//! The trunk is the sum of the active inputs' rows, clipped to 0..1. The value is a small ReLU layer plus a linear skip
//! over it. A move's logit is the trunk's product with two rows, plus a learned number.

mod accumulator;
mod kernel;
mod network;
mod recent;
mod shape;
mod table;

pub use kernel::Kernel;
pub use network::SparseNetwork;
pub use shape::SparseShape;
