//! Evaluating and searching positions.

use std::sync::atomic::{AtomicBool, Ordering};

use lojfer_eval::{Batch, EvalError, Evaluator, Wanted, Wdl, softmax};
use lojfer_search::tree::NodeId;
use lojfer_search::{Conclusion, Line, Search, Task};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::board::Board;
use crate::errors::{failed, invalid};
use crate::host::Host;
use crate::pieces::Move;
use crate::player::Player;

type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

fn chances(value: Wdl) -> [f32; 3] {
    [value.win, value.draw, value.loss]
}

/// Each board's chances, and the probabilities of its legal moves, padded with zeros.
#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    player: &Player,
    boards: Vec<Board>,
) -> PyResult<(Matrix<'py, f32>, Matrix<'py, f32>)> {
    const MIN_BATCH_SIZE: usize = 64;
    player.check_boards(&boards)?;
    let host = Host::new(py);
    let (model, _) = player.model_and_settings(&host)?;
    let (values, priors) = host.run(|stop| {
        let mut evaluator = model.evaluator();
        let mut batch = Batch::new(evaluator.needs());
        let batch_size = evaluator.needs().batch_size.max(MIN_BATCH_SIZE);
        let mut values = Vec::new();
        let mut priors = Vec::new();
        for boards in boards.chunks(batch_size).take_while(|_| !stop.load(Ordering::Relaxed)) {
            batch.clear();
            for board in boards {
                let wanted = if board.game.position().has_legal_move() { Wanted::Both } else { Wanted::Value };
                batch.push(board.game.positions(), wanted);
            }
            evaluator.evaluate(&mut batch).map_err(failed)?;
            for index in 0..boards.len() {
                let (_, logits) = batch.policy(index);
                let mut shares = logits.to_vec();
                softmax(&mut shares, 1.0);
                values.push(chances(batch.value(index)));
                priors.push(shares);
            }
        }
        let width = priors.iter().map(Vec::len).max().unwrap_or(0);
        let padded = |(row, slot): (usize, usize)| priors[row].get(slot).copied().unwrap_or(0.0);
        Ok((Array2::from(values), Array2::from_shape_fn((priors.len(), width), padded)))
    })?;
    Ok((values.into_pyarray(py), priors.into_pyarray(py)))
}

/// A finished search. The tree is in breadth-first order.
struct FinishedSearch {
    conclusion: Conclusion,
    lines: Vec<Line>,
    simulations: u64,
    /// Each node's origin, target, promotion, visits, first child and number of children.
    links: Vec<[u32; 6]>,
    /// Its prior and its chances.
    numbers: Vec<[f32; 4]>,
}

impl FinishedSearch {
    fn of(search: &mut Search, chess960: bool) -> Option<Self> {
        let conclusion = search.conclude()?;
        let tree = search.tree();
        let mut order = vec![NodeId::ROOT];
        let mut links = Vec::new();
        let mut numbers = Vec::new();
        while let Some(&id) = order.get(links.len()) {
            let node = &tree[id];
            let first = order.len();
            // In a graph, a transposition has its moves under the first path that reached it.
            if tree.resolve(id) == id {
                let visited = tree.children(id).filter(|(_, child)| child.visits() > 0);
                order.extend(visited.map(|(child_id, _)| child_id));
            }
            let mv = Move::of(node.mv(), chess960);
            let value = if id == NodeId::ROOT { node.value().flipped() } else { node.value() };
            let [from, to, promotion] = [mv.from_square, mv.to_square, mv.promotion.unwrap_or(0)].map(u32::from);
            links.push([from, to, promotion, node.visits(), first as u32, (order.len() - first) as u32]);
            numbers.push([node.prior(), value.win, value.draw, value.loss]);
        }
        Some(Self { conclusion, lines: search.lines(), simulations: search.counts().simulations, links, numbers })
    }

    /// The tuple that `search_result` in `_results.py` takes.
    fn into_python(self, py: Python, chess960: bool) -> PyResult<Py<PyAny>> {
        let Conclusion { best, value, mate, policy, .. } = self.conclusion;
        let python_move = |mv| Move::of(mv, chess960);
        let python_line = |line: Line| {
            let moves: Vec<_> = line.moves.into_iter().map(python_move).collect();
            (moves, line.prior, line.visits, chances(line.value), line.mate)
        };
        let policy: Vec<_> = policy.into_iter().map(|(mv, share)| (python_move(mv), share)).collect();
        let lines: Vec<_> = self.lines.into_iter().map(python_line).collect();
        let tree = (Array2::from(self.links).into_pyarray(py), Array2::from(self.numbers).into_pyarray(py));
        let fields = (python_move(best), chances(value), mate, policy, lines, self.simulations, tree);
        Ok(fields.into_pyobject(py)?.into_any().unbind())
    }
}

/// Searches that share their batches, with a leaf each. A lone one fills the batch itself, as does alpha-beta.
fn run_together(searches: &mut [Search], evaluator: &mut dyn Evaluator, stop: &AtomicBool) -> Result<(), EvalError> {
    let mut batch = Batch::new(evaluator.needs());
    let is_stopped = || stop.load(Ordering::Relaxed);
    if searches.len() == 1 || !searches.iter().all(Search::is_batched) {
        return searches.iter_mut().try_for_each(|search| search.think(evaluator, &mut batch, |_| is_stopped()));
    }
    while !is_stopped() && !searches.iter().all(Search::is_finished) {
        let mut unfinished: Vec<_> = searches.iter_mut().filter(|search| !search.is_finished()).collect();
        batch.clear();
        for search in &mut unfinished {
            search.gather(&mut batch, 1);
        }
        evaluator.evaluate(&mut batch)?;
        for search in &mut unfinished {
            search.apply(&batch);
        }
    }
    Ok(())
}

#[pyfunction]
pub fn search(py: Python, player: &Player, boards: Vec<Board>, nodes: u64, seed: u64) -> PyResult<Vec<Py<PyAny>>> {
    player.check_boards(&boards)?;
    if let Some(board) = boards.iter().find(|board| !board.game.position().has_legal_move()) {
        return Err(invalid(format_args!("there is no legal move to search in {}", board.game.position())));
    }
    let host = Host::new(py);
    let (model, settings) = player.model_and_settings(&host)?;
    let found = host.run(|stop| {
        let mut evaluator = model.evaluator();
        let mut found = Vec::new();
        let mut searches = Vec::new();
        for boards in boards.chunks(evaluator.needs().batch_size).take_while(|_| !stop.load(Ordering::Relaxed)) {
            searches.resize_with(boards.len(), || Search::new(&settings));
            for (index, (search, board)) in searches.iter_mut().zip(boards).enumerate() {
                search.reset(seed.wrapping_add((found.len() + index) as u64));
                search.begin(&board.game, &Task::nodes(nodes));
            }
            run_together(&mut searches, evaluator.as_mut(), stop).map_err(failed)?;
            found.extend(
                searches.iter_mut().zip(boards).map(|(search, board)| FinishedSearch::of(search, board.chess960)),
            );
        }
        Ok(found)
    })?;
    let mut results = Vec::with_capacity(found.len());
    for (search, board) in found.into_iter().zip(&boards) {
        let search = search.ok_or_else(|| failed("the search found no move"))?;
        results.push(search.into_python(py, board.chess960)?);
    }
    Ok(results)
}
