use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use crossbeam::utils::CachePadded;
use lojfer_data::{GameRecord, Ticket};
use lojfer_eval::{EvalError, Model, Usage, panic_message};

use crate::throttle::Throttle;
use crate::{Plan, Played, worker};

/// Why self-play stopped early.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SelfPlayError {
    #[error(transparent)]
    Evaluation(#[from] EvalError),
    #[error("a self-play worker panicked: {0}")]
    Panic(String),
    #[error("a self-play worker could not start: {0}")]
    Spawn(std::io::Error),
}

type Queue<T> = (Sender<T>, Receiver<T>);

/// What the workers share with their pool.
pub(crate) struct Shared {
    pub plan: Plan,
    pub model: Mutex<Arc<dyn Model>>,
    /// Counts the changes of `model`, so that workers need not lock it to look.
    pub model_version: AtomicU64,
    pub stop: AtomicBool,
    pub next_game: CachePadded<AtomicU64>,
    pub end_game: u64,
    pub to_reanalyse: Queue<(Ticket, GameRecord)>,
    throttle: Throttle,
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

    /// Plays the games with these numbers, and returns them in that order. `None` if `goes_on`, which is asked several
    /// times a second, says no first.
    pub fn play_all(
        plan: Plan,
        model: Arc<dyn Model>,
        workers: usize,
        numbers: Range<u64>,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<Option<Vec<Played>>, SelfPlayError> {
        let count = numbers.end.saturating_sub(numbers.start);
        let pool = Self::start(plan, model, workers.max(1), numbers)?;
        let mut games = Vec::new();
        while (games.len() as u64) < count {
            if !goes_on() {
                return Ok(None);
            }
            games.extend(pool.receive(Duration::from_millis(50))?);
        }
        games.sort_by_key(|played| played.record.number);
        Ok(Some(games))
    }
}

impl<T: Send + 'static> Pool<T> {
    /// As [`start`](Pool::start), with each game passed through `finish` on the thread that played it.
    #[doc(hidden)]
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
            model: Mutex::new(model),
            model_version: AtomicU64::new(0),
            stop: AtomicBool::new(false),
            next_game: AtomicU64::new(numbers.start).into(),
            end_game: numbers.end,
            to_reanalyse: channel::unbounded(),
        });
        let mut pool = Self { shared, games, threads: Vec::new() };
        for index in 0..workers {
            let shared = Arc::clone(&pool.shared);
            let sender = sender.clone();
            let finish = finish.clone();
            let thread = thread::Builder::new().name(format!("selfplay-{index}"));
            pool.threads.push(thread.spawn(move || work(&shared, &sender, finish)).map_err(SelfPlayError::Spawn)?);
        }
        Ok(pool)
    }
}

/// A worker's thread. The pool outlives it, so its messages always have a receiver.
fn work<T>(shared: &Shared, games: &Sender<Result<T, SelfPlayError>>, finish: impl Fn(Played) -> T) {
    let deliver = |played| {
        let game = finish(played);
        shared.throttle.deliver(|| _ = games.send(Ok(game)));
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
        *self.shared.model.lock().unwrap_or_else(PoisonError::into_inner) = model;
        self.shared.model_version.fetch_add(1, Ordering::Release);
    }

    /// Has an old game searched again, ahead of new ones. It comes back like them, with its ticket.
    pub fn reanalyse(&self, ticket: Ticket, record: GameRecord) {
        self.shared.to_reanalyse.0.send((ticket, record)).ok();
    }

    /// What the devices behind the present model have done so far; `None` if it evaluates inline.
    pub fn usage(&self) -> Option<Usage> {
        self.shared.model.lock().unwrap_or_else(PoisonError::into_inner).usage()
    }

    /// The next finished game, or `None` if there is none within `patience`.
    pub fn receive(&self, patience: Duration) -> Result<Option<T>, SelfPlayError> {
        self.games.recv_timeout(patience).ok().inspect(|_| self.shared.throttle.take()).transpose()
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
        self.games.recv().ok().inspect(|_| self.shared.throttle.take())
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        self.stop();
    }
}
