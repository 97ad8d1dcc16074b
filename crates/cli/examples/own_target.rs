//! The whole `lojfer` command, with one more value target: `n-step` is the search's value some plies later.
//!
//! ```sh
//! cargo run --release --example own_target -- train --set replay.value_target=n-step
//! ```

use lojfer_data::{GameRecord, Target};
use lojfer_eval::Wdl;

struct NStep {
    /// An even number, so that the same side is to move then.
    plies: usize,
}

impl Target for NStep {
    fn values(&self, record: &GameRecord) -> Vec<Wdl> {
        let label = |position: usize| {
            let later = position + self.plies;
            if later < record.positions() {
                return record.value(later);
            }
            // An unfinished game has no result.
            record.result(record.turn(position)).unwrap_or(record.value(position))
        };
        (0..record.positions()).map(label).collect()
    }
}

fn main() -> std::process::ExitCode {
    let registry = lojfer_cli::Registry::default().target("n-step", |_| NStep { plies: 8 });
    // Sparse inputs are registered likewise, for `network.features`.
    lojfer_cli::main(registry.features("blocked-pawns", "us.pawns & them.pawns.shift(0, -1)"))
}
