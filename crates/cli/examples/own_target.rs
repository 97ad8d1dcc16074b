//! The whole `lojfer` command, with one more value target: `n-step` is the search's value some plies later.
//!
//! ```sh
//! cargo run --release --example own_target -- train --set replay.value_target=n-step
//! ```

use lojfer_data::{GameRecord, Target};
use lojfer_eval::Wdl;

/// An even number of plies, so that the same side is to move then.
struct NStep(usize);

impl Target for NStep {
    fn values(&self, record: &GameRecord) -> Vec<Wdl> {
        let label = |position: usize| match position + self.0 {
            later if later < record.positions() => record.value(later),
            _ => record.result(record.turn(position)).unwrap_or(record.value(position)),
        };
        (0..record.positions()).map(label).collect()
    }
}

fn main() -> std::process::ExitCode {
    lojfer_cli::main(lojfer_cli::Registry::default().target("n-step", |_| NStep(8)))
}
