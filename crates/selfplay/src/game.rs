use std::sync::Arc;

use lojfer_data::{End, GameRecord, Ticket};
use lojfer_eval::{Batch, EvalError, Evaluator};
use lojfer_rules::{Color, Game, Move, Position};
use lojfer_search::strategy::{BuiltIn, Random};
use lojfer_search::{Counts, Search, Strategy, Task};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::economy::{Settling, surprise, weigh_by_surprise};
use crate::{Opening, Plan, SelfPlaySettings, StartPosition};

/// A finished game and the work that went into it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Played {
    /// The game.
    pub record: GameRecord,
    /// The searches' work. Answers from a cache are not among its evaluations.
    pub counts: Counts,
    /// For an old game that was searched again, its ticket.
    pub reanalysed: Option<Ticket>,
}

impl Played {
    /// A new game that was played elsewhere.
    pub fn new(record: GameRecord, counts: Counts) -> Self {
        Self { record, counts, reanalysed: None }
    }
}

/// Plays self-play games one after another. Like a search, it asks for evaluations through a batch.
#[derive(Debug)]
pub struct GameDriver<S = BuiltIn> {
    search: Search<S>,
    settings: SelfPlaySettings,
    seed: u64,
    book: Arc<[Opening]>,
    task: Task,
    random: Random,
    settling: Settling,
    /// For each searched position, under surprise weighting.
    surprises: Vec<f32>,
    game: Game,
    playing: Option<Played>,
    /// The moves still to follow in a reanalysis, last first.
    script: Vec<Move>,
    /// Answers to the present search that came from a cache.
    recalled: u64,
    plays_out: bool,
    /// The side that the searches have seen lost, and for how many plies in a row.
    hopeless: Option<(Color, usize)>,
}

impl GameDriver {
    /// A driver with no game under way.
    pub fn new(plan: &Plan) -> Self {
        Self { book: Arc::clone(&plan.book), ..Self::with_search(Search::new(&plan.search), plan.games, plan.seed) }
    }
}

impl<S: Strategy> GameDriver<S> {
    /// A driver for any strategy.
    pub fn with_search(search: Search<S>, settings: SelfPlaySettings, seed: u64) -> Self {
        Self {
            search,
            settings,
            seed,
            book: Arc::default(),
            task: Task::default(),
            random: Random::seed_from_u64(seed),
            settling: Settling::default(),
            surprises: Vec::new(),
            game: Game::default(),
            playing: None,
            script: Vec::new(),
            recalled: 0,
            plays_out: false,
            hopeless: None,
        }
    }

    /// Plays a whole game with an evaluator to itself.
    pub fn play(&mut self, number: u64, evaluator: &mut (impl Evaluator + ?Sized)) -> Result<Played, EvalError> {
        let mut batch = Batch::new(evaluator.needs());
        self.start(number);
        loop {
            batch.clear();
            self.gather(&mut batch);
            evaluator.evaluate(&mut batch)?;
            if let Some(played) = self.apply(&batch) {
                return Ok(played);
            }
        }
    }

    /// Begins a game. Its randomness comes from the seed and `number` alone.
    pub(crate) fn start(&mut self, number: u64) {
        let mut random = random_of(self.seed, number);
        self.game = opening(&self.settings, &self.book, &mut random);
        self.playing =
            Some(Played { record: GameRecord::new(number, &self.game), counts: Counts::default(), reanalysed: None });
        self.plays_out = random.random::<f64>() < self.settings.play_out_share;
        self.hopeless = None;
        self.search.reset(random.random());
        self.random = random;
        self.begin_move();
    }

    /// Begins to search an old game's positions again. Its moves and its result stay.
    pub(crate) fn start_reanalysis(&mut self, ticket: Ticket, old: GameRecord) {
        self.game = old.game();
        self.script = (0..old.positions()).filter_map(|_| self.game.undo()).collect();
        let mut record = GameRecord::new(old.number, &self.game);
        (record.end, record.winner, record.would_have_resigned) = (old.end, old.winner, old.would_have_resigned);
        self.playing = Some(Played { record, counts: Counts::default(), reanalysed: Some(ticket) });
        self.search.reset(self.seed ^ !old.number);
        self.begin_move();
    }

    fn begin_move(&mut self) {
        let SelfPlaySettings { nodes, fast_nodes, fast_share, .. } = self.settings;
        // A reanalysis is all for the targets' sake.
        let is_fast = fast_share > 0.0 && self.script.is_empty() && self.random.random::<f64>() < fast_share;
        (self.task.nodes, self.task.noiseless) = (Some(if is_fast { fast_nodes } else { nodes }), is_fast);
        self.settling.restart();
        self.search.begin(&self.game, &self.task);
    }

    fn finish(&mut self) -> Option<Played> {
        let mut played = self.playing.take()?;
        weigh_by_surprise(&mut played.record, &self.surprises, self.settings.surprise_share);
        self.surprises.clear();
        Some(played)
    }

    pub(crate) fn count_recalled(&mut self) {
        self.recalled += 1;
    }

    #[inline]
    pub(crate) fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.search.prefetch();
    }

    #[inline]
    pub(crate) fn gather(&mut self, batch: &mut Batch) {
        self.search.gather(batch, 1);
    }

    /// Takes the answers, moves if the search is done, and returns the game once it is over.
    #[inline]
    pub(crate) fn apply(&mut self, batch: &Batch) -> Option<Played> {
        self.search.apply(batch);
        let is_over = self.search.is_finished()
            || self.settling.has_settled(&self.settings, self.search.tree(), self.search.counts().simulations);
        if is_over { self.make_move() } else { None }
    }

    fn make_move(&mut self) -> Option<Played> {
        let Played { record, counts, reanalysed } = self.playing.as_mut()?;
        let conclusion = self.search.conclude()?;
        let (mover, score) = (self.game.position().turn(), conclusion.value.score());
        *counts += self.search.counts();
        counts.evaluations = counts.evaluations.saturating_sub(std::mem::take(&mut self.recalled));
        // In a reanalysis the value is that of the best move now, whichever was played then.
        let mv = self.script.pop().unwrap_or(conclusion.best);
        record.push(mv, conclusion.value, &conclusion.policy);
        if self.task.noiseless {
            record.set_weight(record.positions() - 1, 0.0);
        }
        if self.settings.surprise_share > 0.0 {
            self.surprises.push(surprise(self.search.tree(), &conclusion.policy));
        }
        self.game.play(mv);
        if reanalysed.is_some() {
            if self.script.is_empty() {
                return self.finish();
            }
            self.begin_move();
            return None;
        }

        let behind = if score > 0.5 { !mover } else { mover };
        let streak = self.hopeless.filter(|hopeless| hopeless.0 == behind).map_or(1, |hopeless| hopeless.1 + 1);
        self.hopeless = (score.max(1.0 - score) >= self.settings.resign_score).then_some((behind, streak));
        let resigns = self.hopeless.is_some() && streak >= self.settings.resign_plies;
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

fn random_of(seed: u64, number: u64) -> Random {
    Random::seed_from_u64(Random::seed_from_u64(seed).random::<u64>() ^ number)
}

impl Plan {
    /// How the game with this number begins.
    pub fn opening(&self, number: u64) -> Game {
        opening(&self.games, &self.book, &mut random_of(self.seed, number))
    }
}

fn opening(settings: &SelfPlaySettings, book: &[Opening], random: &mut Random) -> Game {
    let (white, black) = (random.random_range(0..960), random.random_range(0..960));
    let mut game = Game::new(match settings.start {
        StartPosition::Standard => Position::default(),
        StartPosition::Chess960 => Position::chess960(white, white),
        StartPosition::DoubleChess960 => Position::chess960(white, black),
    });
    if let Some((start, moves)) = book.choose(random) {
        game = Game::new(*start);
        for &mv in moves {
            game.play(mv);
        }
    }
    for _ in 0..random.random_range(0..=settings.opening_plies) {
        let Some(&mv) = game.position().legal_moves().choose(random) else { break };
        game.play(mv);
        if game.outcome().is_some() {
            game.undo();
            break;
        }
    }
    game
}
