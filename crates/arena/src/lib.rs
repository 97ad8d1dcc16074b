//! Players, clocks, matches and their statistics.

mod clock;

pub use clock::{Clock, Deadline, Limits};
