//! A pool of self-play threads, and the queue of their finished games.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use lojfer_data::{GameRecord, Ticket};
use lojfer_eval::{EvalError, Model, Usage, panic_message};

use crate::throttle::Throttle;
use crate::worker::{self, Shared};
use crate::{Plan, Played};

/// How often [`Pool::play_all`] asks whether to go on.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Why self-play stopped early.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum SelfPlayError {
    #[error(transparent)]
    Evaluation(#[from] EvalError),
    #[error("a self-play worker panicked: {0}")]
    Panic(String),
    #[error("a self-play worker could not start: {0}")]
    Spawn(std::io::Error),
}

/// Threads that play numbered games. Dropping the pool stops them, and abandons the games under way.
///
/// `T` is what a worker makes of each finished game.
pub struct Pool<T = Played> {
    shared: Arc<Shared>,
    /// The throttle bounds it.
    games: Receiver<Result<T, SelfPlayError>>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Starts `workers` threads on the games with these numbers.
    pub fn start(
        plan: Plan,
        model: Arc<dyn Model>,
        workers: usize,
        numbers: Range<u64>,
    ) -> Result<Self, SelfPlayError> {
        Self::start_with(plan, model, workers, numbers, |played| played)
    }

    /// Plays the games with these numbers, and returns them in that order. `should_continue` is called several times a
    /// second, with the number of games so far; if it returns false, the result is `None`.
    pub fn play_all(
        plan: Plan,
        model: Arc<dyn Model>,
        workers: usize,
        numbers: Range<u64>,
        mut should_continue: impl FnMut(usize) -> bool,
    ) -> Result<Option<Vec<Played>>, SelfPlayError> {
        let count = numbers.end.saturating_sub(numbers.start);
        let pool = Self::start(plan, model, workers.max(1), numbers)?;
        let mut games = Vec::new();
        while (games.len() as u64) < count {
            if !should_continue(games.len()) {
                return Ok(None);
            }
            games.extend(pool.receive(POLL_INTERVAL)?);
        }
        games.sort_by_key(|played| played.record.number);
        Ok(Some(games))
    }
}

impl<T: Send + 'static> Pool<T> {
    /// As [`start`](Pool::start), with each game passed through `finish` on the thread that played it.
    pub fn start_with(
        plan: Plan,
        model: Arc<dyn Model>,
        workers: usize,
        numbers: Range<u64>,
        finish: impl Fn(Played) -> T + Clone + Send + 'static,
    ) -> Result<Self, SelfPlayError> {
        let (sender, games) = channel::unbounded();
        let shared = Arc::new(Shared {
            throttle: Throttle::new(workers, plan.games.backlog),
            plan,
            model: model.into(),
            model_version: 0.into(),
            stop: false.into(),
            next_game: AtomicU64::new(numbers.start).into(),
            end_game: numbers.end,
            to_reanalyse: Default::default(),
            evaluations: Default::default(),
        });
        let mut pool = Self { shared, games, threads: Vec::new() };
        for index in 0..workers {
            let shared = Arc::clone(&pool.shared);
            let sender = sender.clone();
            let finish = finish.clone();
            let thread = thread::Builder::new().name(format!("selfplay-{index}"));
            let handle = thread.spawn(move || work(&shared, &sender, finish)).map_err(SelfPlayError::Spawn)?;
            pool.threads.push(handle);
        }
        Ok(pool)
    }
}

/// A worker's thread. The pool outlives it, so its messages always have a receiver.
fn work<T>(shared: &Shared, games: &Sender<Result<T, SelfPlayError>>, finish: impl Fn(Played) -> T) {
    let deliver = |played| {
        let game = finish(played);
        shared.throttle.deliver(|| drop(games.send(Ok(game))));
    };
    let failure = match catch_unwind(AssertUnwindSafe(|| worker::run(shared, &deliver))) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error.into(),
        Err(panic) => SelfPlayError::Panic(panic_message(&*panic)),
    };
    games.send(Err(failure)).ok();
}

impl<T> Pool<T> {
    /// Gives the workers new weights, which they take up at once.
    pub fn set_model(&self, model: Arc<dyn Model>) {
        *self.shared.model.lock() = model;
        self.shared.model_version.fetch_add(1, Ordering::Release);
    }

    /// Has an old game searched again, ahead of new ones. It comes back like them, with its ticket.
    pub fn reanalyse(&self, ticket: Ticket, record: GameRecord) {
        self.shared.to_reanalyse.push((ticket, record));
    }

    /// What the devices behind the present model have done so far; `None` if it evaluates inline.
    pub fn usage(&self) -> Option<Usage> {
        self.shared.model.lock().usage()
    }

    /// The evaluations since the last call, in unfinished games too. Until the pool is stopped, a few come late.
    pub fn take_evaluations(&self) -> u64 {
        self.shared.evaluations.swap(0, Ordering::Relaxed)
    }

    /// The next finished game, or `None` if there is none within `timeout`.
    pub fn receive(&self, timeout: Duration) -> Result<Option<T>, SelfPlayError> {
        let Ok(game) = self.games.recv_timeout(timeout) else { return Ok(None) };
        self.shared.throttle.take();
        game.map(Some)
    }

    /// The time, summed over workers, that they have paused because their games were not being taken.
    pub fn paused(&self) -> Duration {
        self.shared.throttle.paused_time()
    }

    /// Ends the workers, and abandons the games under way. Finished games can still be received.
    pub fn stop(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
        self.shared.throttle.lift();
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}

impl<T> Iterator for Pool<T> {
    type Item = Result<T, SelfPlayError>;

    /// Waits for the next finished game. It ends when all the games are played.
    fn next(&mut self) -> Option<Self::Item> {
        let game = self.games.recv().ok()?;
        self.shared.throttle.take();
        Some(game)
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        self.stop();
    }
}
