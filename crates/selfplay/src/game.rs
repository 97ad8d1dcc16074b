use lojfer_data::{End, GameRecord};
use lojfer_eval::{Batch, EvalError, Evaluator};
use lojfer_rules::{Color, Game, Position};
use lojfer_search::strategy::{BuiltIn, Random};
use lojfer_search::{Counts, Search, Strategy, Task};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{Plan, SelfPlaySettings, StartPosition};

/// A finished game and the work that went into it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Played {
    pub record: GameRecord,
    pub counts: Counts,
}

/// Plays self-play games one after another. Like a search, it asks for evaluations through a batch.
#[derive(Debug)]
pub struct GameDriver<S = BuiltIn> {
    search: Search<S>,
    settings: SelfPlaySettings,
    seed: u64,
    task: Task,
    game: Game,
    playing: Option<Played>,
    plays_out: bool,
    /// The side that the searches have seen lost, and for how many plies in a row.
    hopeless: Option<(Color, usize)>,
}

impl GameDriver {
    /// A driver with no game under way.
    pub fn new(plan: &Plan) -> Self {
        Self::with_search(Search::new(&plan.search), plan.games, plan.seed)
    }
}

impl<S: Strategy> GameDriver<S> {
    /// A driver for any strategy.
    pub fn with_search(search: Search<S>, settings: SelfPlaySettings, seed: u64) -> Self {
        let task = Task::nodes(settings.nodes);
        Self { search, settings, seed, task, game: Game::default(), playing: None, plays_out: false, hopeless: None }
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
        let mut random = Random::seed_from_u64(Random::seed_from_u64(self.seed).random::<u64>() ^ number);
        self.game = opening(&self.settings, &mut random);
        self.playing = Some(Played { record: GameRecord::new(number, &self.game), counts: Counts::default() });
        self.plays_out = random.random::<f64>() < self.settings.play_out_share;
        self.hopeless = None;
        self.search.reset(random.random());
        self.search.begin(&self.game, &self.task);
    }

    #[inline]
    pub(crate) fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    #[inline]
    pub(crate) fn gather(&mut self, batch: &mut Batch) {
        self.search.gather(batch, 1);
    }

    /// Takes the answers, moves if the search is done, and returns the game once it is over.
    #[inline]
    pub(crate) fn apply(&mut self, batch: &Batch) -> Option<Played> {
        self.search.apply(batch);
        if self.search.is_finished() { self.make_move() } else { None }
    }

    fn make_move(&mut self) -> Option<Played> {
        let Played { record, counts } = self.playing.as_mut()?;
        let conclusion = self.search.conclude()?;
        let (mover, score) = (self.game.position().turn(), conclusion.value.score());
        *counts += self.search.counts();
        record.push(conclusion.best, conclusion.value, &conclusion.policy);
        self.game.play(conclusion.best);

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
                self.search.begin(&self.game, &self.task);
                return None;
            }
        };
        self.playing.take()
    }
}

fn opening(settings: &SelfPlaySettings, random: &mut Random) -> Game {
    let (white, black) = (random.random_range(0..960), random.random_range(0..960));
    let mut game = Game::new(match settings.start {
        StartPosition::Standard => Position::default(),
        StartPosition::Chess960 => Position::chess960(white, white),
        StartPosition::DoubleChess960 => Position::chess960(white, black),
    });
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
