//! The searches that help the main one when `Threads` is above 1.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use lojfer_eval::{Batch, EvalError, Model};
use lojfer_rules::Game;
use lojfer_search::{Search, Task};

/// Runs `main` with the helpers searching beside it. It is given the count of their nodes.
pub fn run_beside<T>(
    helpers: &mut [Search],
    model: &dyn Model,
    game: &Game,
    task: &Task,
    main: impl FnOnce(&AtomicU64) -> T,
) -> T {
    let nodes = AtomicU64::new(0);
    if helpers.is_empty() {
        return main(&nodes);
    }
    // More threads than cores would starve the main search, which watches the clock. So the others take turns.
    let spare_cores = lojfer_eval::cores().saturating_sub(1).max(1);
    let per_thread = helpers.len().div_ceil(spare_cores);
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for searches in helpers.chunks_mut(per_thread) {
            // A helper that the system refuses a thread, or whose evaluator fails, is only missed.
            std::thread::Builder::new()
                .spawn_scoped(scope, || help(searches, model, game, task, &is_over, &nodes))
                .ok();
        }
        let result = main(&nodes);
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

fn help(
    searches: &mut [Search],
    model: &dyn Model,
    game: &Game,
    task: &Task,
    is_over: &AtomicBool,
    nodes: &AtomicU64,
) -> Result<(), EvalError> {
    let mut evaluator = model.evaluator();
    let mut batch = Batch::new(evaluator.needs());
    let mut is_first_round = true;
    while is_first_round || !searches.iter().all(Search::is_finished) {
        for search in searches.iter_mut() {
            if is_over.load(Ordering::Relaxed) {
                return Ok(());
            }
            if is_first_round {
                search.begin(game, task);
            }
            if !search.is_finished() {
                let before = search.counts().simulations;
                search.think_briefly(evaluator.as_mut(), &mut batch)?;
                nodes.fetch_add(search.counts().simulations - before, Ordering::Relaxed);
            }
        }
        is_first_round = false;
    }
    Ok(())
}
