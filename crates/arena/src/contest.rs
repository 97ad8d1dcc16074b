//! Many games on many threads, counted in the order of their numbers, so that no result depends on which finish first.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, RecvTimeoutError};
use lojfer_rules::{Game, Move};

use crate::journal::{self, Journal, Pair};
use crate::pgn::PgnFile;
use crate::play::Finished;
use crate::play::worker::{Job, Worker};
use crate::stats::{Pairing, Pairs, Sprt, Verdict};
use crate::{Adjudication, Allowance, ArenaError, EndReason, Openings, Player};

const DEFAULT_NODES: u64 = 800;
const STOP_POLL: Duration = Duration::from_millis(20);

/// Games to be played. Every pairing plays the same openings, each with both colours.
#[derive(Clone)]
#[non_exhaustive]
pub struct Contest {
    /// The players.
    pub players: Vec<Player>,
    /// Who plays whom, by index.
    pub pairings: Vec<[usize; 2]>,
    /// Pairs of games for each pairing.
    pub rounds: usize,
    /// The limits of the players that have none of their own.
    pub allowance: Allowance,
    /// One for each round.
    pub openings: Openings,
    /// Seeds the players that use chance.
    pub seed: u64,
    /// Ways to end games early.
    pub adjudication: Adjudication,
    /// Ends the contest once it has a verdict on the first pairing.
    pub sprt: Option<Sprt>,
    /// Threads that play games.
    pub concurrency: usize,
    /// A file to add the games to.
    pub pgn: Option<PathBuf>,
    /// A file that records finished pairs. A contest that finds its own there goes on from them.
    pub journal: Option<PathBuf>,
    /// Pairs played elsewhere, as [`play_part`](Self::play_part) gave them. They count like those of the journal.
    pub parts: String,
}

/// One pairing's results, for its first player. Duplicates are in none of the other counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Tally {
    pub players: [usize; 2],
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
    pub pairs: Pairs,
    /// Pairs left out because a game in them repeats an earlier one, move for move.
    pub duplicate_pairs: u64,
    pub ends: BTreeMap<EndReason, u64>,
    /// The games that each of the two players forfeited, by reason.
    pub forfeits: [BTreeMap<EndReason, u64>; 2],
}

/// A contest's results so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standings {
    /// One for each pairing.
    pub tallies: Vec<Tally>,
    /// Pairs counted or set aside as duplicates.
    pub pairs_played: usize,
    /// How many of them came from the journal.
    pub pairs_resumed: usize,
    /// The contest's SPRT, with the overshoot that these pairs have shown.
    pub sprt: Option<Sprt>,
    /// The SPRT's verdict, once there is one.
    pub verdict: Option<Verdict>,
    /// Whether the contest has come to its end.
    pub finished: bool,
}

impl Tally {
    /// The results in the form that ratings are fitted to.
    pub fn pairing(&self) -> Pairing {
        Pairing { players: self.players, pairs: self.pairs }
    }
}

impl Standings {
    /// The results in the form that ratings are fitted to.
    pub fn pairings(&self) -> Vec<Pairing> {
        self.tallies.iter().map(Tally::pairing).collect()
    }
}

impl Contest {
    /// A round robin of `rounds` pairs for each pairing, over generated openings, on all cores.
    pub fn new(players: Vec<Player>, rounds: usize) -> Self {
        let threads_a_game = players.iter().map(Player::threads).max().unwrap_or(1);
        Self {
            pairings: (0..players.len())
                .flat_map(|first| (first + 1..players.len()).map(move |second| [first, second]))
                .collect(),
            players,
            rounds,
            allowance: Allowance::nodes(DEFAULT_NODES),
            openings: Openings::generated(0, false),
            seed: 0,
            adjudication: Adjudication::default(),
            sprt: None,
            concurrency: (lojfer_eval::cores() / threads_a_game).max(1),
            pgn: None,
            journal: None,
            parts: String::new(),
        }
    }

    /// All that decides the games. Their number, the threads and the SPRT may change when a contest is resumed.
    pub fn identity(&self) -> String {
        self.identity_with(&self.limited_players())
    }

    /// Where its journal goes unless the user names one. The error says why none can be written there.
    pub fn default_journal(&self) -> Result<PathBuf, String> {
        let first = Journal::default_path(&self.identity_with(&self.players_of_first_release()))?;
        if first.exists() { Ok(first) } else { Journal::default_path(&self.identity()) }
    }

    fn identity_with(&self, players: &[Player]) -> String {
        let players: Vec<_> = players.iter().map(Player::identity).collect();
        serde_json::json!([players, self.pairings, self.openings.identity, self.seed, self.adjudication]).to_string()
    }

    /// Plays until the end or until `stop` is set, and shows `progress` the standings as they change.
    pub fn play(&self, stop: &AtomicBool, progress: &mut dyn FnMut(&Standings)) -> Result<Standings, ArenaError> {
        let players = self.checked_players()?;
        let (mut journal, mut known) = Journal::open(self.journal.as_deref(), &self.identity())?;
        known.extend(journal::pairs(self.parts.lines()));
        let openings = Mutex::new(self.openings.clone());
        let opening =
            |pair: usize| openings.lock().unwrap_or_else(PoisonError::into_inner).get(pair / self.pairings.len());
        let mut scorer = Scorer {
            contest: self,
            players: &players,
            opening: &opening,
            pgn: self.pgn.as_deref().map(|path| PgnFile::open(path, &journal.id)).transpose()?,
            standings: Standings {
                tallies: self.pairings.iter().map(|&players| Tally { players, ..Tally::default() }).collect(),
                sprt: self.sprt,
                ..Standings::default()
            },
            waiting: known
                .into_iter()
                .filter(|(number, pair)| *number < self.pair_count() && is_legal(&opening(*number), pair))
                .collect(),
            seen: HashSet::new(),
        };
        let known: HashSet<usize> = scorer.waiting.keys().copied().collect();
        scorer.standings.pairs_resumed = known.len();
        scorer.count_waiting()?;
        progress(&scorer.standings);

        let numbers = Mutex::new((0..2 * self.pair_count()).filter(|game| !known.contains(&(game / 2))));
        let next = || {
            let number = numbers.lock().unwrap_or_else(PoisonError::into_inner).next()?;
            Some(self.job(number, opening(number / 2)))
        };
        let games = 2 * (self.pair_count() - known.len());
        let threads = if scorer.standings.finished { 0 } else { self.concurrency.clamp(1, games.max(1)) };
        let (halt, (sender, receiver)) = (AtomicBool::new(false), channel::unbounded());
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads) {
                let (players, halt, next) = (&players, &halt, &next);
                scope.spawn(move || {
                    let mut worker = Worker::new(players, self.adjudication, games.div_ceil(threads), halt);
                    if let Err(error) = worker.run(next, |number, finished| _ = sender.send(Ok((number, finished)))) {
                        sender.send(Err(error)).ok();
                    }
                });
            }
            let collected = scorer.collect(&receiver, &mut journal, stop, progress);
            halt.store(true, Ordering::Relaxed);
            collected
        })?;
        Ok(scorer.standings)
    }

    /// Plays the pairs with these numbers on this thread, so that a contest can be shared among machines. Pairs go
    /// round by round, then pairing by pairing.
    pub fn play_part(&self, pairs: Range<usize>, stop: &AtomicBool) -> Result<String, ArenaError> {
        let (players, mut openings, mut games) = (self.checked_players()?, self.openings.clone(), BTreeMap::new());
        let numbers = pairs.start.saturating_mul(2)..2 * pairs.end.min(self.pair_count());
        let jobs =
            RefCell::new(numbers.clone().map(|game| self.job(game, openings.get(game / 2 / self.pairings.len()))));
        Worker::new(&players, self.adjudication, numbers.len(), stop)
            .run(|| jobs.borrow_mut().next(), |number, finished| _ = games.insert(number, finished))?;
        let games: Vec<_> = games.into_values().collect();
        Ok(pairs.zip(games.as_chunks::<2>().0).map(|pair| journal::line(&pair)).collect())
    }

    fn job(&self, number: usize, opening: Game) -> Job {
        Job { number, players: self.colours(number), opening, seed: self.seed.rotate_left(32) ^ number as u64 }
    }

    fn checked_players(&self) -> Result<Vec<Player>, ArenaError> {
        match self.pairings.iter().find(|[a, b]| a == b || *a.max(b) >= self.players.len()) {
            Some(pairing) => {
                Err(ArenaError::Input(format!("the pairing {pairing:?} does not name two of the players")))
            }
            None => Ok(self.limited_players()),
        }
    }

    /// The players as they play, each with its limits and its search.
    pub fn limited_players(&self) -> Vec<Player> {
        let first = self.players_of_first_release();
        let is_begun = |path: &PathBuf| Journal::belongs_to(path, &self.identity_with(&first));
        if first.iter().all(|player| !player.allowance.is_timed()) || self.journal.as_ref().is_some_and(is_begun) {
            return first;
        }
        first.into_iter().map(|player| player.limited(self.allowance)).collect()
    }

    /// Lojfer 0.1 played by PUCT on a clock too. A contest that it has begun goes on that way.
    fn players_of_first_release(&self) -> Vec<Player> {
        let mut players = self.players.clone();
        for player in &mut players {
            player.allowance = player.allowance.or(self.allowance).or(Allowance::nodes(DEFAULT_NODES));
        }
        players
    }

    fn pair_count(&self) -> usize {
        self.rounds.saturating_mul(self.pairings.len()).min(usize::MAX / 2)
    }

    /// White and Black in the game with this number. Games go round by round, then pairing by pairing.
    fn colours(&self, game: usize) -> [usize; 2] {
        let pairing = self.pairings[game / 2 % self.pairings.len()];
        [pairing[game % 2], pairing[1 - game % 2]]
    }
}

fn is_legal(opening: &Game, pair: &Pair) -> bool {
    pair.iter().all(|game| {
        let mut moves = game.notes.iter().map(|note| Move::from_bits(note.0));
        game.half_points <= 2
            && moves
                .try_fold(*opening.position(), |position, mv| position.is_legal(mv).then(|| position.after(mv)))
                .is_some()
    })
}

struct Scorer<'a> {
    contest: &'a Contest,
    players: &'a [Player],
    opening: &'a dyn Fn(usize) -> Game,
    pgn: Option<PgnFile>,
    standings: Standings,
    /// Finished pairs whose turn to be counted has not come.
    waiting: BTreeMap<usize, Pair>,
    seen: HashSet<u64>,
}

impl Scorer<'_> {
    fn collect(
        &mut self,
        games: &Receiver<Result<(usize, Finished), ArenaError>>,
        journal: &mut Journal,
        stop: &AtomicBool,
        progress: &mut dyn FnMut(&Standings),
    ) -> Result<(), ArenaError> {
        let mut halves = BTreeMap::new();
        while !self.standings.finished && !stop.load(Ordering::Relaxed) {
            let (number, game) = match games.recv_timeout(STOP_POLL) {
                Ok(game) => game?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ArenaError::Failed("a thread playing games panicked".to_owned()));
                }
            };
            let Some(other) = halves.remove(&(number ^ 1)) else {
                halves.insert(number, game);
                continue;
            };
            let pair = if number % 2 == 0 { [game, other] } else { [other, game] };
            journal.append(number / 2, &pair)?;
            self.waiting.insert(number / 2, pair);
            self.count_waiting()?;
            progress(&self.standings);
        }
        Ok(())
    }

    fn count_waiting(&mut self) -> Result<(), ArenaError> {
        while self.standings.verdict.is_none()
            && let Some(pair) = self.waiting.remove(&self.standings.pairs_played)
        {
            self.count(self.standings.pairs_played, &pair)?;
            self.standings.pairs_played += 1;
            if let Some(sprt) = &mut self.standings.sprt {
                let pairs = self.standings.tallies[0].pairs;
                sprt.observe(pairs);
                self.standings.verdict = sprt.verdict(pairs);
            }
        }
        self.standings.finished =
            self.standings.verdict.is_some() || self.standings.pairs_played == self.contest.pair_count();
        Ok(())
    }

    fn count(&mut self, number: usize, pair: &Pair) -> Result<(), ArenaError> {
        let (opening, pairings) = ((self.opening)(number), self.contest.pairings.len());
        let mut is_new = true;
        for (index, game) in pair.iter().enumerate() {
            let (colours, mut hasher) = (self.contest.colours(2 * number + index), DefaultHasher::new());
            (colours, opening.position().hash()).hash(&mut hasher);
            game.notes.iter().for_each(|note| hasher.write_u16(note.0));
            is_new &= self.seen.insert(hasher.finish());
            if let Some(pgn) = &mut self.pgn {
                let round = format!("{}.{}", number / pairings + 1, 2 * (number % pairings) + index + 1);
                pgn.write(&round, colours.map(|player| &self.players[player]), &opening, game)?;
            }
        }
        let tally = &mut self.standings.tallies[number % pairings];
        if !is_new {
            tally.duplicate_pairs += 1;
            return Ok(());
        }
        let half_points = [pair[0].half_points, 2 - pair[1].half_points].map(usize::from);
        tally.pairs.0[half_points[0] + half_points[1]] += 1;
        for (index, game) in pair.iter().enumerate() {
            *[&mut tally.losses, &mut tally.draws, &mut tally.wins][half_points[index]] += 1;
            *tally.ends.entry(game.end).or_default() += 1;
            if let Some((by_white, _)) = game.fault {
                *tally.forfeits[index ^ usize::from(!by_white)].entry(game.end).or_default() += 1;
            }
        }
        Ok(())
    }
}
