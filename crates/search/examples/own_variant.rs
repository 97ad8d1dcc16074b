//! A search variant from outside the crate: a flat root that gives every move the same visits, over PUCT's inner rule.
//!
//! `cargo run --release --example own_variant`

use lojfer_eval::Material;
use lojfer_rules::Game;
use lojfer_search::strategy::{Choice, PolicyTarget, Random, Selection, TargetSettings};
use lojfer_search::tree::{NodeId, Tree};
use lojfer_search::{Purpose, Search, Strategy, Task, TreeSettings};

struct FlatRoot {
    inner_rule: Selection,
}

impl Strategy for FlatRoot {
    fn select_root(&mut self, tree: &Tree, simulation: u64) -> usize {
        simulation as usize % tree.root_moves().len()
    }

    fn select(&mut self, tree: &Tree, parent: NodeId) -> Choice {
        self.inner_rule.select(tree, parent)
    }

    fn conclude(&mut self, tree: &Tree, _: &mut Random, policy: &mut Vec<f32>) -> usize {
        TargetSettings::new(PolicyTarget::CompletedQ).fill(tree, policy);
        let score = |index: &usize| tree[tree.root_moves()[*index]].score();
        (0..policy.len()).max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let strategy = FlatRoot { inner_rule: Selection::new(Purpose::Match) };
    let mut search = Search::with_strategy(strategy, TreeSettings::new(Purpose::Match));
    let mut game = Game::new("4k3/8/8/3q4/4P3/8/8/R3K3 w - -".parse()?);
    while game.outcome().is_none() {
        search.begin(&game, &Task::nodes(5000));
        search.run(&mut Material)?;
        let best = search.conclude().ok_or("there is no move")?.best;
        print!("{} ", game.position().san(best));
        game.play(best);
    }
    println!();
    Ok(())
}
