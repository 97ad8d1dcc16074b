//! An exact search for the shortest forced mate. It asks no evaluator, and skips no move.
//! Any other win that the rules know counts as a mate.
//!
//! A mate's length is counted in plies: odd if the side to move gives it, even if that side receives it.

use lojfer_rules::{FIFTY_MOVE_PLIES, Move, MoveList, Position};

use crate::repetitions::Repetitions;

/// The longest mate that is looked for, which bounds the recursion.
pub(crate) const MAX_PLIES: usize = 127;
const TABLE_SLOTS: usize = 1 << 15;
const POSITIONS_PER_POLL: u64 = 2048;

/// The solver had to stop before it knew the answer.
pub(crate) struct Stopped;

/// The moves up to and including the mate, with the best defence; `None` if there is no such mate.
type Answer = Result<Option<Vec<Move>>, Stopped>;

/// How long one call may work.
pub(crate) struct Budget<'a> {
    pub positions: u64,
    pub should_stop: &'a mut dyn FnMut() -> bool,
}

impl Budget<'_> {
    fn spend_one(&mut self) -> Result<(), Stopped> {
        self.positions = self.positions.checked_sub(1).ok_or(Stopped)?;
        if self.positions.is_multiple_of(POSITIONS_PER_POLL) && (self.should_stop)() {
            return Err(Stopped);
        }
        Ok(())
    }
}

/// A position whose mover has no mate within this many plies.
#[derive(Clone, Copy, Default)]
struct Disproof {
    key: u64,
    plies: usize,
}

/// Iterative deepening on one position. What it has disproved is kept, so a call that was stopped is cheap to repeat.
pub(crate) struct MateSolver {
    root: Position,
    root_moves: Vec<Move>,
    repetitions: Repetitions,
    /// The shortest lengths not yet disproved at the root, by parity: of a mate that the mover receives, and gives.
    next_plies: [usize; 2],
    table: Vec<Disproof>,
    /// The defence that last held, by the plies left.
    killers: [Move; MAX_PLIES + 1],
}

impl MateSolver {
    /// A solver for the last of a game's `positions`, where only `root_moves` may be played.
    pub fn new(positions: &[Position], root_moves: Vec<Move>) -> Self {
        Self {
            root: positions[positions.len() - 1],
            root_moves,
            repetitions: Repetitions::of(positions),
            next_plies: [2, 1],
            table: vec![Disproof::default(); TABLE_SLOTS],
            killers: [Move::default(); MAX_PLIES + 1],
        }
    }

    /// The shortest mate of at most `max_plies`: by the mover if that is odd, and of the mover if it is even.
    pub fn solve(&mut self, max_plies: usize, budget: &mut Budget) -> Answer {
        let root = self.root;
        let moves = self.root_moves.clone();
        let parity = max_plies % 2;
        while self.next_plies[parity] <= max_plies.min(MAX_PLIES) {
            let plies = self.next_plies[parity];
            let line = match parity {
                1 => self.attack(&root, &moves, plies, budget)?,
                _ => self.defend(&root, &moves, plies, budget)?,
            };
            if line.is_some() {
                return Ok(line);
            }
            self.next_plies[parity] += 2;
        }
        Ok(None)
    }

    fn shortest_mate(&mut self, position: &Position, max_plies: usize, budget: &mut Budget) -> Answer {
        // The clock tells positions apart only where the fifty-move rule is in reach.
        let clock = usize::from(position.halfmove_clock());
        let clock_matters = clock + max_plies > usize::from(FIFTY_MOVE_PLIES);
        let key = if clock_matters { position.hash() ^ clock as u64 } else { position.hash() };
        let slot = key as usize % TABLE_SLOTS;
        let known = self.table[slot];
        let first_plies = if known.key == key { known.plies + 2 } else { 1 };
        if first_plies > max_plies {
            return Ok(None);
        }
        let moves = position.legal_moves();
        for plies in (first_plies..=max_plies).step_by(2) {
            if let Some(line) = self.attack(position, &moves, plies, budget)? {
                return Ok(Some(line));
            }
        }
        // A mate in one is too quick to disprove to be worth a slot.
        if max_plies > 1 {
            self.table[slot] = Disproof { key, plies: max_plies };
        }
        Ok(None)
    }

    /// A mate in `plies` that starts with one of `moves`, given that there is no shorter one.
    fn attack(&mut self, position: &Position, moves: &[Move], plies: usize, budget: &mut Budget) -> Answer {
        if plies == 1 {
            for &mv in moves {
                budget.spend_one()?;
                if position.after(mv).is_lost() {
                    return Ok(Some(vec![mv]));
                }
            }
            return Ok(None);
        }
        let mut moves: MoveList = moves.iter().copied().collect();
        // The most forcing moves first.
        moves.sort_by_cached_key(|&mv| position.after(mv).legal_moves().len());
        for mv in moves {
            budget.spend_one()?;
            let next = position.after(mv);
            if !self.is_drawn(&next)
                && let Some(mut line) = self.defend(&next, &next.legal_moves(), plies - 1, budget)?
            {
                line.insert(0, mv);
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// The longest defence, if each of `moves` is mated within `plies`. With no moves the game is over, and not
    /// won: that would have been a shorter mate.
    fn defend(&mut self, position: &Position, moves: &[Move], plies: usize, budget: &mut Budget) -> Answer {
        let mut moves: MoveList = moves.iter().copied().collect();
        let killer = self.killers[plies];
        // The killer first, and then captures.
        moves.sort_by_key(|&mv| (mv != killer, position.captured(mv).is_none()));
        let mut longest: Option<Vec<Move>> = None;
        for mv in moves {
            budget.spend_one()?;
            let next = position.after(mv);
            let mate = if self.is_drawn(&next) { None } else { self.shortest_mate(&next, plies - 1, budget)? };
            let Some(mut line) = mate else {
                self.killers[plies] = mv;
                return Ok(None);
            };
            line.insert(0, mv);
            if longest.as_ref().is_none_or(|longest| line.len() > longest.len()) {
                longest = Some(line);
            }
        }
        Ok(longest)
    }

    /// A shortest mate repeats no position of its own, so only the game's history matters.
    fn is_drawn(&self, position: &Position) -> bool {
        position.halfmove_clock() >= FIFTY_MOVE_PLIES || self.repetitions.draws(position)
    }
}
