//! The searches' tests, and the searches, games and evaluators that they share.

mod alpha_beta;
mod claims;
#[path = "../../../../tests/support/games.rs"]
mod games;
mod mates;
mod rule_sets;
mod strategies;
mod threads;
mod variants;

use std::collections::BTreeSet;

use lojfer_eval::{Batch, EvalError, Evaluator, Material, Needs, Uniform, Wdl};
use lojfer_rules::{Color, Game, Move, Position};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::tree::{Node, NodeId, Tree};
use lojfer_search::{Line, Purpose, Search, SearchSettings, Task, ThreadedSearch};
use serde_json::{Value, json};

fn search_with(purpose: Purpose, keys: Value) -> Search {
    Search::new(&SearchSettings::new(purpose).with_keys(keys.as_object().unwrap(), purpose).unwrap())
}

/// A search for match play that has spent `nodes` on the game's position.
fn searched(keys: Value, game: &Game, nodes: u64, evaluator: &mut impl Evaluator) -> Search {
    let mut search = search_with(Purpose::Match, keys);
    best_move(&mut search, game, nodes, evaluator);
    search
}

/// Each variant that takes a budget, for each purpose, with Gumbel's candidates covering all moves.
fn every_search() -> impl Iterator<Item = Search> {
    every_tree_search().chain([search_with(Purpose::Match, json!({ "search": "alphabeta" }))])
}

/// Those of them that grow a tree.
fn every_tree_search() -> impl Iterator<Item = Search> {
    let variants = [
        json!({ "search": "puct" }),
        json!({ "search": "puct", "first_play": "explored", "variance_scale": 0.8, "forced_playouts": 2, "lcb_deviations": 5 }),
        json!({ "search": "gumbel", "candidates": 256 }),
        json!({ "search": "gumbel", "candidates": 256, "inner": "mctx", "rescale_scores": true, "c_scale": 0.1 }),
        json!({ "search": "regularised" }),
        json!({ "search": "uct", "rollout_plies": 0 }),
        json!({ "search": "graph" }),
    ];
    variants
        .into_iter()
        .flat_map(|keys| [Purpose::Match, Purpose::SelfPlay].map(|purpose| search_with(purpose, keys.clone())))
}

/// The names of the variants that take a budget.
fn budgeted_names() -> impl Iterator<Item = &'static str> {
    StrategySettings::NAMES
        .iter()
        .copied()
        .filter(|name| StrategySettings::named(name, Purpose::Match).unwrap().takes_budget())
}

/// The game after some moves in SAN. An empty FEN is the standard start.
fn game(fen: &str, moves: &str) -> Game {
    let mut game = if fen.is_empty() { Game::default() } else { Game::new(fen.parse().unwrap()) };
    for san in moves.split_whitespace() {
        game.play(game.position().parse_san(san).unwrap());
    }
    game
}

fn best_move(search: &mut Search, game: &Game, nodes: u64, evaluator: &mut impl Evaluator) -> Move {
    run(search, game, &Task::nodes(nodes), evaluator);
    search.conclude().unwrap().best
}

fn run(search: &mut Search, game: &Game, task: &Task, evaluator: &mut impl Evaluator) {
    search.begin(game, task);
    search.run(evaluator).unwrap();
}

/// The best line after thinking, which also runs the mate solver.
fn best_line(mut keys: Value, game: &Game, task: &Task) -> Line {
    keys["memory_mb"] = 1.into();
    let mut search = search_with(Purpose::Match, keys);
    search.begin(game, task);
    search.think(&mut Material, &mut Batch::new(Material.needs()), |_| false).unwrap();
    let line = search.lines().remove(0);
    if line.mate.is_some() {
        let conclusion = search.conclude().unwrap();
        assert_eq!(conclusion.mate, line.mate);
    }
    line
}

fn sum_over_tree(tree: &Tree, id: NodeId, count: fn(&Node) -> u32) -> u32 {
    count(&tree[id]) + tree.children(id).map(|(child, _)| sum_over_tree(tree, child, count)).sum::<u32>()
}

/// By brute force: whether the mover can force mate within this many moves.
fn mates_within(position: &Position, moves: i32) -> bool {
    moves > 0 && position.legal_moves().iter().any(|&mv| is_mated_within(&position.after(mv), moves - 1))
}

/// By brute force: whether the mover is mated now, or within this many of the opponent's moves.
fn is_mated_within(position: &Position, moves: i32) -> bool {
    if !position.has_legal_move() {
        return position.is_check();
    }
    moves > 0 && position.legal_moves().iter().all(|&mv| mates_within(&position.after(mv), moves))
}

/// The position after the moves, or `None` if one of them is illegal.
fn after_legal_moves(start: Position, moves: &[Move]) -> Option<Position> {
    moves.iter().try_fold(start, |position, &mv| position.is_legal(mv).then(|| position.after(mv)))
}

/// An evaluator with these needs that takes a position's value from one function, and a move's logit from another.
struct Scripted<V, L>(Needs, V, L);

impl<V: Fn(&Position) -> Wdl + Send, L: Fn(&Position, Move) -> f32 + Send> Evaluator for Scripted<V, L> {
    fn needs(&self) -> Needs {
        self.0
    }

    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        let Self(_, value_of, logit_of) = self;
        for index in 0..batch.len() {
            let request = batch.request(index);
            if let Some(value) = request.value {
                *value = value_of(request.position);
            }
            for (&mv, logit) in request.moves.iter().zip(request.logits) {
                *logit = logit_of(request.position, mv);
            }
        }
        Ok(())
    }
}

/// Gives White a fixed value, and each move a logit that follows from its squares.
fn fixed(value: Wdl, needs: Needs) -> impl Evaluator {
    let value = move |position: &Position| if position.turn() == Color::White { value } else { value.flipped() };
    Scripted(needs, value, |_: &Position, mv: Move| f32::from(mv.bits() % 23) / 6.0)
}

/// Values and logits that follow from the position's hash. The values spread this far around a half.
fn hashed(spread: f32) -> impl Evaluator {
    let score = move |hash: u64| 0.5 + spread * ((hash % 1001) as f32 / 1000.0 - 0.5);
    let value = move |position: &Position| Wdl::from_score(score(position.hash()), 0.0);
    Scripted(Needs::INLINE, value, |position: &Position, mv: Move| {
        ((position.hash() ^ u64::from(mv.bits())) % 7) as f32
    })
}
