//! Short matches for rating and gating, with the machine time that they take.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam::channel::{RecvTimeoutError, unbounded};
use lojfer_arena::stats::Pairs;
use lojfer_arena::{Allowance, ArenaError, Contest, Openings, Player};

use super::RatingPlan;
use crate::RunError;
use crate::machine::thread_time;

/// Games are cut here, as weak players can shuffle for ever.
const MAX_MOVES: u32 = 150;
const STOP_POLL: Duration = Duration::from_millis(20);

pub(crate) struct Matches<'a> {
    plan: &'a RatingPlan,
    seed: u64,
    threads: usize,
    is_stopped: &'a dyn Fn() -> bool,
    began: Instant,
    own_time_before: Duration,
    players_time: Duration,
    /// The most [`seconds`](Self::seconds) that all matches together may take.
    pub max_seconds: f64,
}

impl<'a> Matches<'a> {
    /// Matches whose openings follow from the run's seed and `stream`.
    pub fn new(plan: &'a RatingPlan, stream: u64, threads: usize, is_stopped: &'a dyn Fn() -> bool) -> Self {
        Self {
            plan,
            seed: plan.seed.rotate_left(32) ^ stream.rotate_left(8),
            threads,
            is_stopped,
            began: Instant::now(),
            own_time_before: thread_time(),
            players_time: Duration::ZERO,
            max_seconds: f64::INFINITY,
        }
    }

    /// The time so far, in seconds of the whole machine. For the sparse network that is CPU time over the cores. A deep
    /// one works on its devices' threads, and is charged as if it had the machine to itself.
    pub fn seconds(&self) -> f64 {
        if !self.plan.is_sparse {
            return self.began.elapsed().as_secs_f64();
        }
        let cores = self.plan.cores.min(lojfer_eval::cores());
        (thread_time() - self.own_time_before + self.players_time).as_secs_f64() / cores as f64
    }

    fn must_stop(&self) -> bool {
        (self.is_stopped)() || self.seconds() >= self.max_seconds
    }

    /// The first player's results over this many new openings. `None` if the run stops or the time is up first.
    pub fn play(&mut self, players: [Player; 2], pairs: usize) -> Result<Option<Pairs>, RunError> {
        if self.must_stop() {
            return Ok(None);
        }
        self.seed = self.seed.wrapping_add(1);
        let mut contest = Contest::new(players.into(), pairs);
        contest.seed = self.seed;
        contest.openings = Openings::of_arrays(self.plan.rules, self.seed, self.plan.is_chess960)?;
        // They are generated here once, and not again by each thread.
        contest.openings.get(pairs - 1);
        contest.allowance = Allowance::nodes(self.plan.settings.nodes);
        contest.adjudication.max_moves = Some(MAX_MOVES);
        match self.play_parts(&contest) {
            Ok(parts) => contest.parts = parts,
            Err(RunError::Arena(ArenaError::Interrupted)) => return Ok(None),
            Err(error) => return Err(error),
        }
        // The parts hold all the games, so this only tallies them.
        let result = contest.play(&AtomicBool::new(false), &mut |_| ())?;
        Ok(Some(result.tallies[0].pairs))
    }

    /// Shares the games among threads of our own, whose time can be read.
    fn play_parts(&mut self, contest: &Contest) -> Result<String, RunError> {
        let halt = &AtomicBool::new(false);
        let rounds_per_thread = contest.rounds.div_ceil(self.threads);
        std::thread::scope(|scope| {
            let (sender, results) = unbounded();
            for (index, first) in (0..contest.rounds).step_by(rounds_per_thread).enumerate() {
                let sender = sender.clone();
                let play = move || {
                    let part = contest.play_part(first..first + rounds_per_thread, halt);
                    sender.send((part, thread_time())).ok();
                };
                let thread = std::thread::Builder::new().name(format!("rating-{index}"));
                thread.spawn_scoped(scope, play).map_err(|error| RunError::Threads(error.to_string()))?;
            }
            drop(sender);
            let mut parts = Vec::new();
            loop {
                match results.recv_timeout(STOP_POLL) {
                    Ok((part, time)) => {
                        self.players_time += time;
                        parts.push(part);
                    }
                    Err(RecvTimeoutError::Timeout) if self.must_stop() => halt.store(true, Ordering::Relaxed),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Ok(parts.into_iter().collect::<Result<_, _>>()?),
                }
            }
        })
    }
}
