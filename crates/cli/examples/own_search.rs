//! The whole `lojfer` command, with one more search: `flat` gives the likeliest root moves equal visits.
//!
//! ```sh
//! cargo run --release --example own_search -- match default,search=flat,root_moves=4 default
//! cargo run --release --example own_search -- train --set search.search=flat
//! ```

use lojfer_search::strategy::{Choice, PolicyTarget, Random, Selection, Start, TargetSettings};
use lojfer_search::tree::{NodeId, Tree};
use lojfer_search::{Purpose, Strategy, TreeSearch};

/// Its fields are the search's keys.
#[derive(serde::Serialize, serde::Deserialize)]
struct Keys {
    root_moves: std::num::NonZeroUsize,
}

impl Default for Keys {
    fn default() -> Self {
        Self { root_moves: 8.try_into().expect("it is not 0") }
    }
}

struct Flat {
    keys: Keys,
    /// The indices of the root moves that are searched.
    chosen: Vec<usize>,
}

impl Strategy for Flat {
    fn prepare(&mut self, tree: &Tree, _: Start, _: &mut Random) {
        let prior = |index: usize| tree[tree.root_moves()[index]].prior();
        self.chosen = (0..tree.root_moves().len()).collect();
        self.chosen.sort_by(|&a, &b| prior(b).total_cmp(&prior(a)));
        self.chosen.truncate(self.keys.root_moves.get());
    }

    fn select_root(&mut self, _: &Tree, simulation: u64) -> usize {
        self.chosen[simulation as usize % self.chosen.len()]
    }

    fn select(&mut self, tree: &Tree, parent: NodeId) -> Choice {
        Selection::new(Purpose::Match).select(tree, parent)
    }

    fn conclude(&mut self, tree: &Tree, _: &mut Random, policy: &mut Vec<f32>) -> usize {
        TargetSettings::new(PolicyTarget::CompletedQ).fill(tree, policy);
        let score = |index: usize| tree[tree.root_moves()[index]].score();
        self.chosen.iter().copied().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
    }
}

fn main() -> std::process::ExitCode {
    let flat = |keys, tree_settings| TreeSearch::new(Flat { keys, chosen: Vec::new() }, tree_settings);
    lojfer_cli::main(lojfer_cli::Registry::default().search("flat", flat))
}
