//! One thread's games. It plays one at a time, or, for deep networks, many side by side with a batch for each network.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use lojfer_eval::{Batch, Evaluator};
use lojfer_rules::{Color, Game};

use super::referee::Referee;
use super::{Fault, Finished, Reply, Seat};
use crate::{Adjudication, ArenaError, Player};

/// A game to play.
pub(crate) struct Job {
    pub number: usize,
    /// The indices of White and Black.
    pub players: [usize; 2],
    pub opening: Game,
    pub seed: u64,
}

struct Board<'a> {
    number: usize,
    players: [usize; 2],
    seats: [Seat<'a>; 2],
    referee: Referee,
    /// Whether the mover's search is under way in a shared batch.
    is_sharing: bool,
    finished: Option<Finished>,
}

impl Board<'_> {
    fn mover(&self) -> usize {
        self.referee.game.position().turn() as usize
    }

    fn settle<T>(&mut self, side: Color, attempt: Result<T, Fault>) -> Result<Option<T>, ArenaError> {
        match attempt {
            Ok(value) => return Ok(Some(value)),
            Err(Fault::Forfeit(end, detail)) => self.finished = Some(self.referee.forfeit(side, end, detail)),
            Err(Fault::Fatal(error)) => return Err(error),
        }
        Ok(None)
    }

    fn accept(&mut self, reply: Result<Reply, Fault>) -> Result<(), ArenaError> {
        if let Some(reply) = self.settle(self.referee.game.position().turn(), reply)? {
            self.finished = self.referee.accept(reply);
        }
        Ok(())
    }
}

pub(crate) struct Worker<'a> {
    players: &'a [Player],
    adjudication: Adjudication,
    stop: &'a AtomicBool,
    /// The most games at once.
    width: usize,
    /// The batch and evaluator of each player whose games share one.
    shared: BTreeMap<usize, (Batch, Box<dyn Evaluator>)>,
    boards: Vec<Board<'a>>,
    /// The seats of the last finished game, kept so that an engine need not start again for the next.
    spare: Vec<(usize, Seat<'a>)>,
}

impl<'a> Worker<'a> {
    /// `fair_share` is the number of games that falls to this worker.
    pub fn new(players: &'a [Player], adjudication: Adjudication, fair_share: usize, stop: &'a AtomicBool) -> Self {
        let evaluators =
            players.iter().enumerate().filter_map(|(index, player)| Some((index, player.search()?.0.evaluator())));
        let can_share = players.iter().all(Player::can_share_a_thread);
        let batched = evaluators.filter(|(_, evaluator)| can_share && evaluator.needs().batch_size > 1);
        let shared: BTreeMap<_, _> =
            batched.map(|(index, evaluator)| (index, (Batch::new(evaluator.needs()), evaluator))).collect();
        let width = shared.values().map(|(batch, _)| batch.needs().batch_size).sum::<usize>().min(fair_share).max(1);
        Self { players, adjudication, stop, width, shared, boards: Vec::new(), spare: Vec::new() }
    }

    /// Plays the games that `next` hands out, and gives each to `done` with its number.
    pub fn run(
        &mut self,
        next: impl Fn() -> Option<Job>,
        mut done: impl FnMut(usize, Finished),
    ) -> Result<(), ArenaError> {
        loop {
            while self.boards.len() < self.width
                && let Some(job) = next()
            {
                self.seat(job)?;
            }
            if self.boards.is_empty() {
                return Ok(());
            }
            if self.stop.load(Ordering::Relaxed) {
                return Err(ArenaError::Interrupted);
            }
            self.move_unshared()?;
            self.evaluate_shared()?;
            for board in self.boards.extract_if(.., |board| board.finished.is_some()) {
                self.spare = board.players.into_iter().zip(board.seats).collect();
                board.finished.into_iter().for_each(|finished| done(board.number, finished));
            }
        }
    }

    fn seat(&mut self, Job { number, players, opening, seed }: Job) -> Result<(), ArenaError> {
        let seats = players.map(|player| match self.spare.iter().position(|spare| spare.0 == player) {
            Some(index) => self.spare.swap_remove(index).1,
            None => Seat::new(&self.players[player], self.stop),
        });
        self.spare.clear();
        let referee =
            Referee::new(opening, players.map(|player| self.players[player].allowance.time_control), self.adjudication);
        let mut board = Board { number, players, seats, referee, is_sharing: false, finished: None };
        for side in Color::ALL {
            let prepared = board.seats[side as usize].prepare(&board.referee.game, seed.wrapping_mul(2) + side as u64);
            if board.settle(side, prepared)?.is_none() {
                break;
            }
        }
        self.boards.push(board);
        Ok(())
    }

    /// Plays on in every game until it is over or waits for a shared batch.
    fn move_unshared(&mut self) -> Result<(), ArenaError> {
        for board in &mut self.boards {
            while board.finished.is_none() && !board.is_sharing {
                let mover = board.mover();
                board.is_sharing = self.shared.contains_key(&board.players[mover]);
                if board.is_sharing {
                    board.seats[mover].begin_shared(&board.referee.game);
                } else {
                    let reply = board.seats[mover].think(&board.referee.game, board.referee.clocks);
                    board.accept(reply)?;
                }
            }
        }
        Ok(())
    }

    /// One leaf from each waiting game, so that a game goes the same however many others there are.
    fn evaluate_shared(&mut self) -> Result<(), ArenaError> {
        for (&player, (batch, evaluator)) in &mut self.shared {
            let waits = |board: &&mut Board| board.is_sharing && board.players[board.mover()] == player;
            batch.clear();
            for board in self.boards.iter_mut().filter(waits) {
                board.seats[board.mover()].search_mut().into_iter().for_each(|search| search.gather(batch, 1));
            }
            evaluator.evaluate(batch)?;
            for board in self.boards.iter_mut().filter(waits) {
                let seat = &mut board.seats[board.mover()];
                seat.search_mut().into_iter().for_each(|search| search.apply(batch));
                if seat.search().is_some_and(|search| search.is_finished()) {
                    let reply = seat.conclude();
                    board.is_sharing = false;
                    board.accept(reply)?;
                }
            }
        }
        Ok(())
    }
}
