//! Released paths that have moved.

/// Evaluation on devices.
#[deprecated(note = "use `lojfer_eval::batching`")]
pub mod batching {
    pub use lojfer_eval::batching::{Answers, Device, Service};
}
