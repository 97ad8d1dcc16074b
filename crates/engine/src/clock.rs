//! Time controls, and time management: how long a search may think about one move.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use lojfer_search::Search;

/// The moves that the time on the clock is spread over when no control is in sight.
const MOVE_HORIZON: u32 = 22;
/// How far beyond its fair share a contested move may run. Clear moves end early and pay for it.
const STRETCH: f64 = 1.6;
/// The same for a search that asks for more, as alpha-beta does when its best move has just been refuted.
const EMERGENCY_STRETCH: f64 = 4.5;
/// The most of the time left that one move may take.
const MAX_SHARE: f64 = 0.6;
/// The moves whose overhead is set aside when no control is in sight: those of a long game.
const OVERHEAD_HORIZON: u32 = 80;
/// So many overheads are never spent, so that one late move is not the last.
const SPARE_OVERHEADS: u32 = 5;
/// Where the overheads leave nothing, a move may still take this long, which costs the clock little.
const MIN_TIME: Duration = Duration::from_millis(4);
/// That minimum is never more than this share of the time left.
const MIN_SHARE: f64 = 0.04;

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

/// A game's time: `60` seconds, `10+0.1` with an increment, `5:00+3` in minutes, or `40/120` for every 40 moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeControl(Clock);

impl TimeControl {
    /// The clock before the first move.
    pub fn start(self) -> Clock {
        self.0
    }

    /// The clock after a move that took `used`, or `None` if the flag fell.
    pub fn after_move(self, clock: Clock, used: Duration) -> Option<Clock> {
        let remaining = clock.remaining.checked_sub(used)? + clock.increment;
        Some(match clock.moves_to_go {
            Some(1) => Clock { remaining: remaining + self.0.remaining, ..self.0 },
            moves => Clock { remaining, moves_to_go: moves.map(|moves| moves - 1), ..clock },
        })
    }
}

impl FromStr for TimeControl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const YEAR: f64 = 365.0 * 86_400.0;
        let seconds =
            |text: &str| text.parse().ok().filter(|seconds| (0.0..YEAR).contains(seconds)).map(Duration::from_secs_f64);
        let read = || {
            let (moves_to_go, rest) = match text.split_once('/') {
                Some((moves, rest)) => (Some(moves.parse().ok().filter(|&moves| moves > 0)?), rest),
                None => (None, text),
            };
            let (base, increment) = rest.split_once('+').unwrap_or((rest, "0"));
            let (minutes, base) = base.split_once(':').unwrap_or(("0", base));
            let remaining = 60 * seconds(minutes)? + seconds(base)?;
            (!remaining.is_zero()).then_some(Self(Clock { remaining, increment: seconds(increment)?, moves_to_go }))
        };
        read().ok_or_else(|| format!("`{text}` is not a time control; write seconds as in 10+0.1, 60 or 40/120"))
    }
}

impl fmt::Display for TimeControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Clock { remaining, increment, moves_to_go } = self.0;
        let moves = moves_to_go.map(|moves| format!("{moves}/")).unwrap_or_default();
        let increment = if increment.is_zero() { String::new() } else { format!("+{}", increment.as_secs_f64()) };
        write!(f, "{moves}{}{increment}", remaining.as_secs_f64())
    }
}

/// The limits of one move. The first to be reached ends the search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Simulations.
    pub nodes: Option<u64>,
    /// A depth, as a [`Task`](lojfer_search::Task) takes it.
    pub depth: Option<u32>,
    /// A fixed time.
    pub move_time: Option<Duration>,
    /// A clock to budget from.
    pub clock: Option<Clock>,
    /// What each move costs on the clock outside the search.
    pub overhead: Duration,
}

impl Limits {
    /// When to stop. `None` if time sets no limit.
    pub(crate) fn deadline(&self) -> Option<Deadline> {
        let by_clock = |stretch| self.clock.map(|clock| budget(clock, self.overhead, stretch));
        Some(Deadline { time: least(self.move_time, by_clock(EMERGENCY_STRETCH))?, allotted: by_clock(STRETCH) })
    }
}

/// The lower of two limits.
pub(crate) fn least<T: Ord>(first: Option<T>, second: Option<T>) -> Option<T> {
    first.into_iter().chain(second).min()
}

/// So many times a move's fair share of this clock, as far as the clock allows.
fn budget(clock: Clock, overhead: Duration, stretch: f64) -> Duration {
    let moves = clock.moves_to_go.unwrap_or(MOVE_HORIZON).clamp(1, MOVE_HORIZON);
    let overhead_moves = clock.moves_to_go.unwrap_or(OVERHEAD_HORIZON).min(OVERHEAD_HORIZON);
    let spare_overheads = moves.min(SPARE_OVERHEADS);
    let left = clock.remaining.as_secs_f64();
    let overhead = overhead.as_secs_f64();
    let usable = left - overhead * f64::from(spare_overheads);
    // A net gain for each move is counted on only within the horizon, but a net loss lasts to the end of the game.
    let gain = clock.increment.as_secs_f64() - overhead;
    let later_moves = if gain >= 0.0 { moves - 1 } else { overhead_moves.saturating_sub(spare_overheads) };
    let fair = (usable + gain * f64::from(later_moves)) / f64::from(moves);
    let minimum = MIN_TIME.as_secs_f64().min(MIN_SHARE * left);
    Duration::from_secs_f64((stretch * fair).min(MAX_SHARE * usable).max(minimum))
}

/// The time at which a search stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deadline {
    time: Duration,
    /// Its share of a clock, on which time that is not used now is of use later.
    allotted: Option<Duration>,
}

impl Deadline {
    /// Whether a search that has run for `elapsed` should stop. It never stops before it has a move to give.
    pub fn is_reached(&self, elapsed: Duration, search: &Search) -> bool {
        // Alpha-beta may find every position in its table, and a reused tree may be solved already.
        let counts = search.counts();
        let has_a_move = counts.simulations + counts.transpositions + counts.terminal > 0 || search.is_finished();
        if !has_a_move {
            return false;
        }
        elapsed >= self.time
            || self.allotted.is_some_and(|allotted| search.is_decided(elapsed.div_duration_f64(allotted)))
    }
}

#[cfg(test)]
mod tests {
    use lojfer_search::Task;

    use super::*;

    #[test]
    fn a_clock_gains_its_increment_and_its_next_period_and_can_fall() {
        let control: TimeControl = "2/1:00+1".parse().unwrap();
        let seconds = Duration::from_secs;
        let first = control.after_move(control.start(), seconds(30)).unwrap();
        assert_eq!((first.remaining, first.moves_to_go), (seconds(31), Some(1)));
        let second = control.after_move(first, seconds(31)).unwrap();
        assert_eq!((second.remaining, second.moves_to_go), (seconds(61), Some(2)));
        assert_eq!(control.after_move(first, seconds(32)), None);
        assert_eq!(control.to_string(), "2/60+1");
        assert!(["", "0", "-1", "0/10", "1+x", "nan", "1e99"].iter().all(|text| text.parse::<TimeControl>().is_err()));
    }

    #[test]
    fn a_deadline_holds_for_a_tree_that_was_solved_on_the_move_before() {
        let mut game = lojfer_rules::Game::new("7k/8/8/8/8/8/R7/1R2K3 w - -".parse().unwrap());
        let mut search = Search::new(&lojfer_search::SearchSettings::new(lojfer_search::Purpose::Match));
        search.begin(&game, &Task::nodes(1_000_000));
        search.run(&mut lojfer_eval::Material).unwrap();
        for &mv in &search.lines()[0].moves[..2] {
            game.play(mv);
        }
        search.begin(&game, &Task::default());
        assert_eq!((search.counts().simulations, search.is_finished()), (0, true));
        assert!(Deadline { time: Duration::ZERO, allotted: None }.is_reached(Duration::ZERO, &search));
    }

    #[test]
    fn a_budget_is_a_fair_share_and_always_leaves_time() {
        let ms = Duration::from_millis;
        let time = |left, increment, moves_to_go| {
            budget(Clock { remaining: ms(left), increment: ms(increment), moves_to_go }, ms(10), STRETCH)
        };
        assert!((ms(3000)..ms(6000)).contains(&time(60_000, 0, None)));
        assert!(time(60_000, 1000, None) > time(60_000, 0, None) + ms(1000));
        assert!(time(60_000, 0, Some(2)) > ms(20_000));
        for (left, increment, moves_to_go) in [(5, 0, None), (100, 5000, None), (1000, 0, Some(1)), (0, 0, Some(0))] {
            let clock = Some(Clock { remaining: ms(left), increment: ms(increment), moves_to_go });
            let deadline = Limits { clock, overhead: ms(10), ..Limits::default() }.deadline().unwrap();
            assert!(deadline.allotted.unwrap() <= deadline.time && deadline.time <= ms(left * 6 / 10));
        }
        assert!(time(100, 0, None) >= ms(3), "a short clock is still used");
    }

    #[test]
    fn under_lag_a_clock_lasts_as_long_as_stockfishs() {
        let moves_made = |control: &str, lag| {
            let control: TimeControl = control.parse().unwrap();
            let lag = Duration::from_millis(lag);
            let after_move =
                |&clock: &Clock| control.after_move(clock, budget(clock, lag, STRETCH).div_f64(STRETCH) + lag);
            std::iter::successors(Some(control.start()), after_move).take(1000).count()
        };
        // Stockfish's flag falls on moves 80 and 116.
        assert!(moves_made("10", 100) >= 80 && moves_made("6", 10) >= 116);
        assert!(moves_made("10+0.05", 100) >= 100);
        assert_eq!([moves_made("40/6", 100), moves_made("1+0.15", 100)], [1000; 2]);
    }
}
