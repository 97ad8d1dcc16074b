//! The driver of one game: it searches each move, records the targets, and decides when the game ends.

use std::sync::Arc;

use lojfer_data::{End, GameRecord, Ticket};
use lojfer_eval::{Batch, EvalError, Evaluator};
use lojfer_rules::{Color, Game, Move, Rules};
use lojfer_search::strategy::Random;
use lojfer_search::{Counts, Search, Task};
use rand::{Rng, SeedableRng};

use crate::kl::{KlGainStopper, surprise, weigh_by_surprise};
use crate::opening::{draw_opening, game_random};
use crate::{Opening, Plan, SelfPlaySettings, Starts};

/// A finished game and the work that went into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Played {
    /// The game.
    pub record: GameRecord,
    /// The searches' work. Answers from a cache are not among its evaluations.
    pub counts: Counts,
    /// For an old game that was searched again, its ticket.
    pub reanalysed: Option<Ticket>,
}

/// Plays self-play games one after another. Like a search, it asks for evaluations through a batch.
pub struct GameDriver {
    pub(crate) search: Search,
    rules: Rules,
    settings: SelfPlaySettings,
    seed: u64,
    book: Arc<[Opening]>,
    starts: Starts,
    task: Task,
    random: Random,
    stopper: KlGainStopper,
    /// Each searched position's policy surprise, if that weighting is on.
    surprises: Vec<f32>,
    game: Game,
    /// The record and the counts so far; `None` between games.
    playing: Option<Played>,
    /// The moves still to follow in a reanalysis, last first.
    moves_to_replay: Vec<Move>,
    /// Answers to the present search that came from a cache.
    pub(crate) cache_hits: u64,
    /// The evaluations of all the searches that it has concluded, in any game.
    concluded_evaluations: u64,
    /// Those, and the present search's, that have been taken.
    taken_evaluations: u64,
    /// Whether this game ignores resignation.
    plays_out: bool,
    /// The side that the searches see as lost, and for how many plies in a row they have.
    losing_streak: Option<(Color, usize)>,
}

impl GameDriver {
    /// A driver with no game under way.
    pub fn new(plan: &Plan) -> Self {
        Self {
            search: Search::new(&plan.search),
            rules: plan.rules,
            settings: plan.games,
            seed: plan.seed,
            book: Arc::clone(&plan.book),
            starts: plan.starts.clone(),
            task: Task::default(),
            random: Random::seed_from_u64(plan.seed),
            stopper: KlGainStopper::default(),
            surprises: Vec::new(),
            game: Game::default(),
            playing: None,
            moves_to_replay: Vec::new(),
            cache_hits: 0,
            concluded_evaluations: 0,
            taken_evaluations: 0,
            plays_out: false,
            losing_streak: None,
        }
    }

    /// Plays a whole game with an evaluator that no other game shares.
    pub fn play(&mut self, number: u64, evaluator: &mut dyn Evaluator) -> Result<Played, EvalError> {
        let mut batch = Batch::new(evaluator.needs());
        self.start(number);
        loop {
            if let Some(played) = self.advance(evaluator, &mut batch, || false)? {
                return Ok(played);
            }
        }
    }

    /// Plays on by one request of a tree search, or by a whole move of alpha-beta unless `is_stopped` cuts that short.
    pub(crate) fn advance(
        &mut self,
        evaluator: &mut dyn Evaluator,
        batch: &mut Batch,
        is_stopped: impl Fn() -> bool,
    ) -> Result<Option<Played>, EvalError> {
        if !self.search.is_batched() {
            self.search.think(evaluator, batch, |_| is_stopped())?;
            return Ok(if is_stopped() { None } else { self.make_move() });
        }
        batch.clear();
        self.search.gather(batch, 1);
        evaluator.evaluate(batch)?;
        Ok(self.apply(batch))
    }

    /// Begins a game. Its randomness comes from the seed and `number` alone.
    pub(crate) fn start(&mut self, number: u64) {
        let mut random = game_random(self.seed, number);
        self.game = draw_opening(self.rules, &self.settings, &self.book, &self.starts, &mut random);
        let record = GameRecord::new(number, &self.game);
        self.playing = Some(Played { record, counts: Counts::default(), reanalysed: None });
        self.plays_out = random.random::<f64>() < self.settings.play_out_share;
        self.losing_streak = None;
        self.search.reset(random.random());
        self.random = random;
        self.begin_move();
    }

    /// Begins to search an old game's positions again. Its moves and its result stay.
    pub(crate) fn start_reanalysis(&mut self, ticket: Ticket, old: GameRecord) {
        self.game = old.game();
        self.moves_to_replay = (0..old.positions()).filter_map(|_| self.game.undo()).collect();
        let mut record = GameRecord::new(old.number, &self.game);
        record.end = old.end;
        record.winner = old.winner;
        record.would_have_resigned = old.would_have_resigned;
        self.playing = Some(Played { record, counts: Counts::default(), reanalysed: Some(ticket) });
        self.search.reset(self.seed ^ !old.number);
        self.begin_move();
    }

    fn begin_move(&mut self) {
        let SelfPlaySettings { nodes, fast_nodes, fast_share, .. } = self.settings;
        // A reanalysis has no fast moves, because they give no targets.
        let is_fast = fast_share > 0.0 && self.moves_to_replay.is_empty() && self.random.random::<f64>() < fast_share;
        self.task.nodes = Some(if is_fast { fast_nodes } else { nodes });
        self.task.noiseless = is_fast;
        self.stopper = KlGainStopper::default();
        self.search.begin(&self.game, &self.task);
    }

    fn finish(&mut self) -> Option<Played> {
        let mut played = self.playing.take()?;
        weigh_by_surprise(&mut played.record, &self.surprises, self.settings.surprise_share);
        self.surprises.clear();
        Some(played)
    }

    /// The evaluations since the last call, with those of the search under way.
    #[inline]
    pub(crate) fn take_evaluations(&mut self) -> u64 {
        let present = if self.is_playing() { self.search.counts().evaluations } else { 0 };
        let total = self.concluded_evaluations + present.saturating_sub(self.cache_hits);
        let new = total.saturating_sub(self.taken_evaluations);
        self.taken_evaluations += new;
        new
    }

    #[inline]
    pub(crate) fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    /// Takes the answers, moves if the search is done, and returns the game once it is over.
    #[inline]
    pub(crate) fn apply(&mut self, batch: &Batch) -> Option<Played> {
        self.search.apply(batch);
        let is_over = self.search.is_finished()
            || self.stopper.should_stop(&self.settings, self.search.tree(), self.search.counts().simulations);
        if is_over { self.make_move() } else { None }
    }

    fn make_move(&mut self) -> Option<Played> {
        let Played { record, counts, reanalysed } = self.playing.as_mut()?;
        let conclusion = self.search.conclude()?;
        let mover = self.game.position().turn();
        let score = conclusion.value.score();
        let evaluations_before = counts.evaluations;
        *counts += self.search.counts();
        counts.evaluations = counts.evaluations.saturating_sub(std::mem::take(&mut self.cache_hits));
        self.concluded_evaluations += counts.evaluations.saturating_sub(evaluations_before);
        // In a reanalysis the value is that of the best move now, whichever was played then.
        let mv = self.moves_to_replay.pop().unwrap_or(conclusion.best);
        record.push(mv, conclusion.value, &conclusion.policy);
        let was_fast = self.task.noiseless;
        if was_fast {
            record.set_weight(record.positions() - 1, 0.0);
        }
        if self.settings.surprise_share > 0.0 {
            self.surprises.push(surprise(self.search.tree(), &conclusion.policy));
        }
        self.game.play(mv);
        if reanalysed.is_some() {
            if self.moves_to_replay.is_empty() {
                return self.finish();
            }
            self.begin_move();
            return None;
        }

        let behind = if score > 0.5 { !mover } else { mover };
        let plies = match self.losing_streak {
            Some((side, plies)) if side == behind => plies + 1,
            _ => 1,
        };
        let is_lost = score.max(1.0 - score) >= self.settings.resign_score;
        self.losing_streak = is_lost.then_some((behind, plies));
        let resigns = is_lost && plies >= self.settings.resign_plies;
        if resigns && self.plays_out {
            record.would_have_resigned.get_or_insert(behind);
        }

        (record.end, record.winner) = match self.game.outcome() {
            Some(outcome) => (outcome.termination.into(), outcome.winner),
            None if resigns && !self.plays_out => (End::Resignation, Some(!behind)),
            None if record.positions() >= self.settings.max_plies => (End::PlyLimit, None),
            None => {
                self.begin_move();
                return None;
            }
        };
        self.finish()
    }
}
