//! How long to think.

use std::time::Duration;

use lojfer_search::{Search, Task};

/// The moves that the time on the clock is spread over when no control is in sight.
const HORIZON: u32 = 22;
/// How far beyond its fair share a contested move may run. Clear moves end early and pay for it.
const STRETCH: f64 = 1.6;
/// The most of the time left that one move may take.
const MOST: f64 = 0.6;

/// The mover's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// The time left.
    pub remaining: Duration,
    /// What is added after each move.
    pub increment: Duration,
    /// The moves until more time is added, if it ever is.
    pub moves_to_go: Option<u32>,
}

/// The limits of one move. The first to be reached ends the search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Simulations.
    pub nodes: Option<u64>,
    /// A fixed time.
    pub move_time: Option<Duration>,
    /// A clock to budget from.
    pub clock: Option<Clock>,
    /// What each move costs on the clock outside the search.
    pub overhead: Duration,
}

impl Limits {
    /// A search's task under these limits.
    pub fn task(&self) -> Task {
        self.nodes.map_or_else(Task::default, Task::nodes)
    }

    /// When to stop. `None` if time sets no limit.
    pub fn deadline(&self) -> Option<Deadline> {
        let fixed = self.move_time.map(|time| Deadline { time, saves_time: false });
        let budgeted = self.clock.map(|clock| Deadline { time: budget(clock, self.overhead), saves_time: true });
        fixed.into_iter().chain(budgeted).min_by_key(|deadline| deadline.time)
    }
}

fn budget(clock: Clock, overhead: Duration) -> Duration {
    let moves = f64::from(clock.moves_to_go.unwrap_or(HORIZON).clamp(1, HORIZON));
    let (left, overhead) = (clock.remaining.as_secs_f64(), overhead.as_secs_f64());
    // Several overheads are held back, so that one late move is not the last.
    let usable = left - overhead * moves.min(5.0);
    let fair = (usable + (moves - 1.0) * (clock.increment.as_secs_f64() - overhead / 4.0)) / moves;
    Duration::from_secs_f64((STRETCH * fair).min(MOST * usable).max(0.0))
}

/// The time at which a search stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadline {
    time: Duration,
    /// Whether time not used now is of use later.
    saves_time: bool,
}

impl Deadline {
    /// Whether a search that has run for `elapsed` should stop. It never stops before it has a move to give.
    pub fn is_reached(&self, elapsed: Duration, search: &Search) -> bool {
        let (tree, simulations) = (search.tree(), search.counts().simulations);
        if tree.root_moves().is_empty() || simulations == 0 {
            return false;
        }
        if elapsed >= self.time || !self.saves_time {
            return elapsed >= self.time;
        }
        let (mut most, mut second) = (0, 0);
        for visits in tree.root_moves().iter().map(|&id| tree[id].visits()) {
            (most, second) = (most.max(visits), second.max(visits.min(most)));
        }
        let to_come = simulations as f64 * (self.time - elapsed).as_secs_f64() / elapsed.as_secs_f64().max(1e-9);
        tree.root_moves().len() == 1 || elapsed > self.time / 8 && f64::from(most - second) > to_come
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_fair_share_and_always_leaves_time() {
        let ms = Duration::from_millis;
        let time = |left, increment, moves_to_go| {
            budget(Clock { remaining: ms(left), increment: ms(increment), moves_to_go }, ms(10))
        };
        assert!((ms(3000)..ms(6000)).contains(&time(60_000, 0, None)));
        assert!(time(60_000, 1000, None) > time(60_000, 0, None) + ms(1000));
        assert!(time(60_000, 0, Some(2)) > ms(20_000));
        for (left, increment, moves_to_go) in [(5, 0, None), (100, 5000, None), (1000, 0, Some(1)), (0, 0, Some(0))] {
            assert!(time(left, increment, moves_to_go) <= ms(left * 6 / 10));
        }
    }
}
