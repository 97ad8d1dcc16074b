//! The line being searched, and the evaluator as the recursion sees it: push a move, ask about the position, pop it.
//!
//! The recursion runs in a coroutine. A question suspends it until the driver has had the batch evaluated, so one
//! search serves inline networks, batched ones and Python alike.

use corosensei::Yielder;
use lojfer_eval::{Wanted, Wdl};
use lojfer_rules::{Move, Position, earlier_occurrences};

use super::root::{Order, Progress};
use super::score::MAX_PLIES;
use crate::Counts;

/// Positions without a question after which the driver gets a turn, so that it can look at the clock.
const POSITIONS_PER_PAUSE: u32 = 256;

/// The search has been given up for another.
pub(super) struct Stopped;

/// Why the search has given the driver a turn.
#[derive(Clone, Copy)]
pub(super) enum Pause {
    /// About the last position of the exchange's line. One at `ply` 0 does not count as a node.
    Question {
        wanted: Wanted,
        ply: usize,
    },
    Break,
    Finished,
}

/// A position's legal moves and their logits.
#[derive(Clone, Default)]
pub(super) struct Policy {
    pub hash: u64,
    pub moves: Vec<Move>,
    pub logits: Vec<f32>,
}

/// What the search and its driver hand to each other.
pub(super) struct Exchange {
    /// The next search to make.
    pub order: Option<Order>,
    pub progress: Progress,
    pub line: Vec<Position>,
    pub value: Wdl,
    /// It has no moves if the answer had none.
    pub policy: Policy,
}

pub(super) type Driver = Yielder<Box<Exchange>, (Box<Exchange>, Pause)>;

pub(super) struct Line<'a> {
    driver: &'a Driver,
    /// `None` only while the driver has it.
    exchange: Option<Box<Exchange>>,
    /// The game's positions up to the root, and then the search's.
    positions: Vec<Position>,
    hashes: Vec<u64>,
    root: usize,
    /// The newest policy at each ply. A deep network gives it with the value, before it is needed.
    policies: Vec<Policy>,
    since_pause: u32,
}

impl<'a> Line<'a> {
    pub fn new(driver: &'a Driver, exchange: Box<Exchange>) -> Self {
        Self {
            driver,
            exchange: Some(exchange),
            positions: Vec::new(),
            hashes: Vec::new(),
            root: 0,
            policies: vec![Policy::default(); MAX_PLIES + 1],
            since_pause: 0,
        }
    }

    #[inline(always)]
    fn exchange(&mut self) -> &mut Exchange {
        self.exchange.as_mut().expect("the driver gives it back")
    }

    #[inline(always)]
    pub fn progress(&mut self) -> &mut Progress {
        &mut self.exchange().progress
    }

    #[inline(always)]
    pub fn counts(&mut self) -> &mut Counts {
        &mut self.progress().counts
    }

    /// Waits for the next search, and sets the line to its game.
    pub fn next_order(&mut self) -> Order {
        loop {
            let Some(mut order) = self.exchange().order.take() else {
                self.pause(Pause::Finished).ok();
                continue;
            };
            self.positions = std::mem::take(&mut order.positions);
            self.hashes.clear();
            self.hashes.extend(self.positions.iter().map(Position::hash));
            self.root = self.positions.len() - 1;
            for policy in &mut self.policies {
                policy.hash = 0;
            }
            return order;
        }
    }

    #[inline(always)]
    fn pause(&mut self, pause: Pause) -> Result<(), Stopped> {
        self.since_pause = 0;
        let mut exchange = self.exchange.take().expect("the driver gives it back");
        std::mem::swap(&mut exchange.line, &mut self.positions);
        let exchange = self.exchange.insert(self.driver.suspend((exchange, pause)));
        std::mem::swap(&mut exchange.line, &mut self.positions);
        if exchange.order.is_some() { Err(Stopped) } else { Ok(()) }
    }

    /// Counts a position, and gives the driver a turn if one is due.
    #[inline(always)]
    pub fn poll(&mut self) -> Result<(), Stopped> {
        self.since_pause += 1;
        if self.since_pause >= POSITIONS_PER_PAUSE { self.pause(Pause::Break) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn position(&self) -> &Position {
        &self.positions[self.positions.len() - 1]
    }

    /// The distance from the root.
    #[inline(always)]
    pub fn ply(&self) -> usize {
        self.positions.len() - 1 - self.root
    }

    /// Plays a legal move, or else the null move.
    #[inline(always)]
    pub fn push(&mut self, mv: Option<Move>) {
        let last = self.positions.len() - 1;
        // It is played in place, as copying a position that was just changed stalls.
        self.positions.extend_from_within(last..);
        let position = &mut self.positions[last + 1];
        match mv {
            Some(mv) => position.play(mv),
            None => *position = position.after_passing().unwrap_or(*position),
        }
        self.hashes.push(position.hash());
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.positions.truncate(self.positions.len() - 1);
        self.hashes.pop();
    }

    /// Whether the position stands for the third time, or for the second since the root. Whoever could steer back to it
    /// within the search can do so again.
    #[inline(always)]
    pub fn is_repetition(&self) -> bool {
        let mut earlier = earlier_occurrences(&self.hashes, self.position().halfmove_clock());
        earlier.next().is_some_and(|plies| plies <= self.ply() || earlier.next().is_some())
    }

    #[inline(always)]
    pub fn ask(&mut self, wanted: Wanted) -> Result<Wdl, Stopped> {
        let ply = self.ply();
        self.pause(Pause::Question { wanted, ply })?;
        let exchange = self.exchange.as_mut().expect("the driver gives it back");
        if !exchange.policy.moves.is_empty() {
            exchange.policy.hash = self.hashes[self.root + ply];
            std::mem::swap(&mut exchange.policy, &mut self.policies[ply]);
        }
        Ok(exchange.value)
    }

    /// The position's policy, which the caller may use up.
    #[inline(always)]
    pub fn take_policy(&mut self) -> Result<(&Position, &mut Policy), Stopped> {
        let ply = self.ply();
        if self.policies[ply].hash != self.position().hash() {
            self.ask(Wanted::Policy)?;
        }
        self.policies[ply].hash = 0;
        Ok((&self.positions[self.root + ply], &mut self.policies[ply]))
    }

    /// The value of a position that is not on the line.
    pub fn ask_about(&mut self, position: Position) -> Result<Wdl, Stopped> {
        let own = std::mem::replace(&mut self.positions, vec![position]);
        let answered = self.pause(Pause::Question { wanted: Wanted::Value, ply: 0 });
        self.positions = own;
        answered.map(|()| self.exchange().value)
    }
}
