//! Evaluating and searching positions.

use std::sync::atomic::{AtomicBool, Ordering};

use lojfer_eval::{Batch, EvalError, Evaluator, Wanted, Wdl, softmax};
use lojfer_search::tree::NodeId;
use lojfer_search::{Conclusion, Line, Search, Task};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::board::Board;
use crate::host::Host;
use crate::pieces::Move;
use crate::player::Player;
use crate::{failed, invalid};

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
    const LEAST_BATCH: usize = 64;
    let mut host = Host::new(py);
    let model = player.searcher(&mut host)?.0;
    let (values, priors) = host.run(|stop| {
        let (mut evaluator, mut values, mut priors) = (model.evaluator(), Vec::new(), Vec::new());
        let mut batch = Batch::new(evaluator.needs());
        for boards in
            boards.chunks(evaluator.needs().batch_size.max(LEAST_BATCH)).take_while(|_| !stop.load(Ordering::Relaxed))
        {
            batch.clear();
            for board in boards {
                let wanted = if board.game.position().has_legal_move() { Wanted::Both } else { Wanted::Value };
                batch.push(board.game.positions(), wanted);
            }
            evaluator.evaluate(&mut batch).map_err(failed)?;
            for index in 0..boards.len() {
                let mut shares = batch.policy(index).1.to_vec();
                softmax(&mut shares, 1.0);
                values.push(chances(batch.value(index)));
                priors.push(shares);
            }
        }
        let shape = (priors.len(), priors.iter().map(Vec::len).max().unwrap_or(0));
        Ok((
            Array2::from(values),
            Array2::from_shape_fn(shape, |(row, slot)| priors[row].get(slot).copied().unwrap_or(0.0)),
        ))
    })?;
    Ok((values.into_pyarray(py), priors.into_pyarray(py)))
}

/// A finished search. The tree is in breadth-first order.
struct Found {
    conclusion: Conclusion,
    lines: Vec<Line>,
    simulations: u64,
    /// Each node's origin, target, promotion, visits, first child and number of children.
    links: Vec<[u32; 6]>,
    /// Its prior and its chances.
    numbers: Vec<[f32; 4]>,
}

impl Found {
    fn of(search: &mut Search, chess960: bool) -> Option<Self> {
        let (conclusion, tree) = (search.conclude()?, search.tree());
        let (mut order, mut links, mut numbers) = (vec![NodeId::ROOT], Vec::new(), Vec::new());
        while let Some(&id) = order.get(links.len()) {
            let (node, first) = (&tree[id], order.len());
            // In a graph, a position that was reached twice has its moves under the first way there.
            if tree.resolve(id) == id {
                order.extend(tree.children(id).filter(|child| child.1.visits() > 0).map(|child| child.0));
            }
            let (mv, value) =
                (Move::of(node.mv(), chess960), if id == NodeId::ROOT { node.value().flipped() } else { node.value() });
            let [from, to, promotion] = [mv.from_square, mv.to_square, mv.promotion.unwrap_or(0)].map(u32::from);
            links.push([from, to, promotion, node.visits(), first as u32, (order.len() - first) as u32]);
            numbers.push([node.prior(), value.win, value.draw, value.loss]);
        }
        Some(Self { conclusion, lines: search.lines(), simulations: search.counts().simulations, links, numbers })
    }

    fn into_python(self, py: Python, chess960: bool) -> PyResult<Py<PyAny>> {
        let (Conclusion { best, value, mate, policy, .. }, mv) = (self.conclusion, |mv| Move::of(mv, chess960));
        let line = |line: Line| {
            (
                line.moves.into_iter().map(mv).collect::<Vec<_>>(),
                line.prior,
                line.visits,
                chances(line.value),
                line.mate,
            )
        };
        let (policy, lines): (Vec<_>, Vec<_>) = (
            policy.into_iter().map(|(own, share)| (mv(own), share)).collect(),
            self.lines.into_iter().map(line).collect(),
        );
        let tree = (Array2::from(self.links).into_pyarray(py), Array2::from(self.numbers).into_pyarray(py));
        Ok((mv(best), chances(value), mate, policy, lines, self.simulations, tree)
            .into_pyobject(py)?
            .into_any()
            .unbind())
    }
}

/// Searches that share their batches, with a leaf each. A lone one fills the batch itself.
fn run_together(searches: &mut [Search], evaluator: &mut dyn Evaluator, stop: &AtomicBool) -> Result<(), EvalError> {
    let mut batch = Batch::new(evaluator.needs());
    while !stop.load(Ordering::Relaxed) && !searches.iter().all(Search::is_finished) {
        if let [search] = searches {
            search.think_briefly(evaluator, &mut batch)?;
            continue;
        }
        let mut going: Vec<_> = searches.iter_mut().filter(|search| !search.is_finished()).collect();
        batch.clear();
        going.iter_mut().for_each(|search| search.gather(&mut batch, 1));
        evaluator.evaluate(&mut batch)?;
        going.iter_mut().for_each(|search| search.apply(&batch));
    }
    Ok(())
}

#[pyfunction]
pub fn search(py: Python, player: &Player, boards: Vec<Board>, nodes: u64, seed: u64) -> PyResult<Vec<Py<PyAny>>> {
    if let Some(board) = boards.iter().find(|board| !board.game.position().has_legal_move()) {
        return Err(invalid(format_args!("there is no legal move to search in {}", board.game.position())));
    }
    let mut host = Host::new(py);
    let (model, settings) = player.searcher(&mut host)?;
    let found = host.run(|stop| {
        let (mut evaluator, mut found, mut searches) = (model.evaluator(), Vec::new(), Vec::new());
        for boards in boards.chunks(evaluator.needs().batch_size).take_while(|_| !stop.load(Ordering::Relaxed)) {
            searches.resize_with(boards.len(), || Search::new(&settings));
            for (index, (search, board)) in searches.iter_mut().zip(boards).enumerate() {
                search.reset(seed.wrapping_add((found.len() + index) as u64));
                search.begin(&board.game, &Task::nodes(nodes));
            }
            run_together(&mut searches, evaluator.as_mut(), stop).map_err(failed)?;
            found.extend(searches.iter_mut().zip(boards).map(|(search, board)| Found::of(search, board.chess960)));
        }
        Ok(found)
    })?;
    found
        .into_iter()
        .zip(&boards)
        .map(|(found, board)| found.ok_or_else(|| failed("the search found no move"))?.into_python(py, board.chess960))
        .collect()
}
