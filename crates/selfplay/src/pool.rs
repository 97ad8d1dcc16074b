use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use crossbeam::utils::CachePadded;
use lojfer_data::{GameRecord, Ticket};
use lojfer_eval::{EvalError, Model, Usage};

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

/// The first line of what a panic said.
pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    text.and_then(|text| text.lines().next()).unwrap_or_default().to_owned()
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
    pub paused_nanos: CachePadded<AtomicU64>,
}

/// Threads that play numbered games. Dropping the pool stops them, and abandons the games under way.
pub struct Pool {
    shared: Arc<Shared>,
    games: Receiver<Result<Played, SelfPlayError>>,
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
        let (sender, games) = channel::bounded(plan.games.backlog);
        let shared = Arc::new(Shared {
            plan,
            model: Mutex::new(model),
            model_version: AtomicU64::new(0),
            stop: AtomicBool::new(false),
            next_game: AtomicU64::new(numbers.start).into(),
            end_game: numbers.end,
            to_reanalyse: channel::unbounded(),
            paused_nanos: CachePadded::default(),
        });
        let mut pool = Self { shared, games, threads: Vec::new() };
        for index in 0..workers {
            let (shared, sender) = (Arc::clone(&pool.shared), sender.clone());
            let work = move || {
                let failure = match catch_unwind(AssertUnwindSafe(|| worker::run(&shared, &sender))) {
                    Ok(Ok(())) => return,
                    Ok(Err(error)) => error.into(),
                    Err(panic) => SelfPlayError::Panic(panic_message(&*panic)),
                };
                // Nobody listens only if the pool is being dropped.
                sender.send(Err(failure)).ok();
            };
            let thread = thread::Builder::new().name(format!("selfplay-{index}")).spawn(work);
            pool.threads.push(thread.map_err(SelfPlayError::Spawn)?);
        }
        Ok(pool)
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
        let (count, mut games) = (numbers.end.saturating_sub(numbers.start), Vec::new());
        let pool = Self::start(plan, model, workers.max(1), numbers)?;
        while (games.len() as u64) < count {
            if !goes_on() {
                return Ok(None);
            }
            games.extend(pool.receive(Duration::from_millis(50))?);
        }
        games.sort_by_key(|played| played.record.number);
        Ok(Some(games))
    }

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
    pub fn receive(&self, patience: Duration) -> Result<Option<Played>, SelfPlayError> {
        match self.games.recv_timeout(patience) {
            Ok(played) => played.map(Some),
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => Ok(None),
        }
    }

    /// The time, summed over workers, that they have paused because their games were not being taken.
    pub fn paused(&self) -> Duration {
        Duration::from_nanos(self.shared.paused_nanos.load(Ordering::Relaxed))
    }
}

impl Iterator for Pool {
    type Item = Result<Played, SelfPlayError>;

    /// Waits for the next finished game. It ends when all the games are played.
    fn next(&mut self) -> Option<Self::Item> {
        self.games.recv().ok()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
        // Closing the channel frees workers that wait to send.
        self.games = channel::never();
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}
