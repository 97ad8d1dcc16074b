//! Plays many games on many threads. They are counted in order, so that no result depends on which finish first.
//!
//! Games `2 * n` and `2 * n + 1` are pair `n`. Pairs go round by round, then pairing by pairing.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use lojfer_rules::{Game, Position};
use lojfer_search::keys;
use serde_json::json;

use crate::journal::{self, Journal, Pair};
use crate::pgn::PgnFile;
use crate::play::worker::{Job, Worker};
use crate::play::{FinishedGame, MoveRecord};
use crate::stats::{Pairing, Pairs, Rating, Sprt, Verdict, fit_ratings};
use crate::version_1::UNPROVEN;
use crate::{Adjudication, Allowance, ArenaError, EndReason, Openings, Origin, Player, Thinking};

const DEFAULT_NODES: u64 = 800;
const STOP_POLL: Duration = Duration::from_millis(20);

/// What a worker sends: a game with its number, or why it cannot go on.
type GameResult = Result<(usize, FinishedGame), ArenaError>;

/// Games to be played. Every pairing plays the same openings, by default each with both colours.
#[derive(Clone)]
pub struct Contest {
    /// The players.
    pub players: Vec<Player>,
    /// Who plays whom, by index.
    pub pairings: Vec<[usize; 2]>,
    /// Pairs of games for each pairing.
    pub rounds: usize,
    /// The limits of the players that have none of their own.
    pub allowance: Allowance,
    /// One for each round. They have the rules of the games.
    pub openings: Openings,
    /// Whether each pairing's first player is White in every game. A round then has an opening for each game.
    pub fixed_colours: bool,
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
    /// The time that each of them took.
    pub thinking: [Thinking; 2],
}

/// A contest's results so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    /// Why these games, all from the journal, may be those of other players of the same names.
    pub doubt: Option<&'static str>,
}

impl Tally {
    /// The results in the form that ratings are fitted to.
    pub fn pairing(&self) -> Pairing {
        Pairing { players: self.players, pairs: self.pairs }
    }

    /// The ratings that these tallies give `count` players, relative to their mean.
    pub fn ratings(count: usize, tallies: &[Self]) -> Vec<Rating> {
        fit_ratings(&vec![None; count], &tallies.iter().map(Self::pairing).collect::<Vec<_>>())
    }

    /// `whites` says for each game which of the two players was White.
    fn add(&mut self, pair: &Pair, whites: [usize; 2]) {
        let for_first =
            |game: usize| if whites[game] == 0 { pair[game].half_points } else { 2 - pair[game].half_points };
        let half_points = [0, 1].map(for_first).map(usize::from);
        self.pairs.0[half_points[0] + half_points[1]] += 1;
        for (index, game) in pair.iter().enumerate() {
            match half_points[index] {
                0 => self.losses += 1,
                1 => self.draws += 1,
                _ => self.wins += 1,
            }
            *self.ends.entry(game.end).or_default() += 1;
            if let Some((by_white, _)) = game.fault {
                let white = whites[index];
                let at_fault = if by_white { white } else { 1 - white };
                *self.forfeits[at_fault].entry(game.end).or_default() += 1;
            }
        }
    }

    /// `players` are all those of the contest.
    fn add_times(&mut self, pair: &Pair, whites: [usize; 2], openings: &[Game; 2], players: &[Player]) {
        for ((game, white), opening) in pair.iter().zip(whites).zip(openings) {
            let first_mover = white + opening.position().turn() as usize;
            for (ply, record) in game.moves.iter().enumerate() {
                let side = (first_mover + ply) % 2;
                let limit = players[self.players[side]].allowance.move_time;
                self.thinking[side] += Thinking::of_move(Duration::from_micros(record.microseconds), limit);
            }
        }
    }
}

impl Contest {
    /// A round robin of `rounds` pairs for each pairing, over generated openings, on all cores. The rules are those of
    /// the first player that has any; [`Player::common_rules`] refuses players that disagree.
    pub fn new(players: Vec<Player>, rounds: usize) -> Self {
        let concurrency = players.iter().map(Player::concurrency).min().unwrap_or_else(lojfer_eval::cores);
        let rules = players.iter().find_map(Player::rules).unwrap_or_default();
        let count = players.len();
        let pairings = (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second])).collect();
        Self {
            pairings,
            players,
            rounds,
            allowance: Allowance::nodes(DEFAULT_NODES),
            openings: Openings::generated(rules, 0),
            fixed_colours: false,
            seed: 0,
            adjudication: Adjudication::default(),
            sprt: None,
            concurrency,
            pgn: None,
            journal: None,
            parts: String::new(),
        }
    }

    /// Everything that determines the games. Their number, the threads and the SPRT may change on resuming.
    pub fn identity(&self, stop: &AtomicBool) -> Result<Origin, ArenaError> {
        let mut origin = Origin::default();
        for (player, number) in self.checked_players()?.iter().zip(1..) {
            origin.include(&format!("player {number}"), player.origin(stop)?);
        }
        origin.parts.add("the pairings", json!(self.pairings).to_string());
        origin.parts.add("the openings", self.openings.identity());
        origin.set("`seed`", self.seed);
        if !self.openings.rules().is_chess() {
            origin.set("the rule set", self.openings.rules());
        }
        if self.fixed_colours {
            origin.set("the colours", "fixed");
        }
        let mut rules = keys::of(&self.adjudication);
        if let Some(tablebase) = rules.shift_remove("tablebase") {
            origin.parts.add("the tablebases of `--syzygy`", tablebase.to_string());
        }
        origin.set_keys(rules, &keys::of(&Adjudication::default()));
        Ok(origin)
    }

    /// Plays until the end or until `stop` is set, and shows `progress` the standings as they change.
    pub fn play(&self, stop: &AtomicBool, progress: &mut dyn FnMut(&Standings)) -> Result<Standings, ArenaError> {
        let players = self.checked_players()?;
        for player in &players {
            // Whenever an engine is started, it is then checked to be the same.
            player.engine_identity(stop)?;
        }
        let (mut journal, mut known) = Journal::open(self, stop)?;
        let players = if journal.is_read_only { self.reported_players() } else { players };
        known.extend(journal::pairs(self.parts.lines()));
        let openings = Mutex::new(self.openings.clone());
        let opening =
            |game: usize| openings.lock().unwrap_or_else(PoisonError::into_inner).get(self.opening_number(game));
        let pgn = self.pgn.as_deref().map(|path| PgnFile::open(path, &journal.id)).transpose()?;
        known.retain(|&number, pair| {
            number < self.pair_count() && (0..2).all(|game| is_legal(&opening(2 * number + game), &pair[game]))
        });
        let resumed: HashSet<usize> = known.keys().copied().collect();
        let mut scorer = Scorer {
            contest: self,
            players: &players,
            opening: &opening,
            pgn,
            standings: Standings {
                tallies: self.pairings.iter().map(|&players| Tally { players, ..Tally::default() }).collect(),
                sprt: self.sprt,
                pairs_resumed: resumed.len(),
                doubt: journal.is_read_only.then_some(UNPROVEN),
                ..Standings::default()
            },
            waiting: known,
            seen: HashSet::new(),
        };
        scorer.count_waiting()?;
        if let Some(path) = self.journal.as_deref().filter(|_| journal.is_read_only && !scorer.standings.finished) {
            return Err(journal::cannot_extend(path, scorer.standings.pairs_played / self.pairings.len()));
        }
        progress(&scorer.standings);

        let numbers = Mutex::new((0..2 * self.pair_count()).filter(|game| !resumed.contains(&(game / 2))));
        let next = || {
            let number = numbers.lock().unwrap_or_else(PoisonError::into_inner).next()?;
            Some(self.job(number, opening(number)))
        };
        let games = 2 * (self.pair_count() - resumed.len());
        let threads = if scorer.standings.finished { 0 } else { self.concurrency.clamp(1, games.max(1)) };
        let halt = AtomicBool::new(false);
        let (sender, receiver) = channel::unbounded();
        let work = &|sender: Sender<GameResult>| {
            let mut worker = Worker::new(&players, self.adjudication, games.div_ceil(threads), &halt);
            let send = |number, game| _ = sender.send(Ok((number, game)));
            if let Err(error) = worker.run(std::iter::from_fn(next), send) {
                sender.send(Err(error)).ok();
            }
        };
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads) {
                scope.spawn(move || work(sender));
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
        let players = self.checked_players()?;
        let mut openings = self.openings.clone();
        let numbers = pairs.start.saturating_mul(2)..2 * pairs.end.min(self.pair_count());
        let mut worker = Worker::new(&players, self.adjudication, numbers.len(), stop);
        let jobs = numbers.map(|game| self.job(game, openings.get(self.opening_number(game))));
        let mut games = BTreeMap::new();
        worker.run(jobs, |number, game| _ = games.insert(number, game))?;
        let games: Vec<_> = games.into_values().collect();
        let (played, _) = games.as_chunks::<2>();
        Ok(pairs.zip(played).map(|numbered_pair| journal::line(&numbered_pair)).collect())
    }

    fn job(&self, number: usize, opening: Game) -> Job {
        Job { number, players: self.colours(number), opening, seed: self.seed.rotate_left(32) ^ number as u64 }
    }

    fn checked_players(&self) -> Result<Vec<Player>, ArenaError> {
        if let Some(pairing) = self.pairings.iter().find(|[a, b]| a == b || *a.max(b) >= self.players.len()) {
            return Err(ArenaError::Input(format!("the pairing {pairing:?} does not name two of the players")));
        }
        let players = self.limited_players();
        players.iter().try_for_each(Player::check_keys)?;
        let rules = self.openings.rules();
        players.iter().try_for_each(|player| player.check_rules(rules))?;
        if self.adjudication.tablebase.is_some() && !rules.is_chess() {
            return Err(ArenaError::Input(format!("--syzygy: tablebases are for standard chess, not for `{rules}`")));
        }
        Ok(players)
    }

    /// The players as they play, each with its limits and its search.
    pub fn limited_players(&self) -> Vec<Player> {
        let allowance = self.allowance.or(Allowance::nodes(DEFAULT_NODES));
        self.players.iter().map(|player| player.clone().limited(allowance)).collect()
    }

    pub(crate) fn pair_count(&self) -> usize {
        self.rounds.saturating_mul(self.pairings.len()).min(usize::MAX / 2)
    }

    /// White and Black in the game with this number.
    fn colours(&self, game: usize) -> [usize; 2] {
        let pairing = self.pairings[game / 2 % self.pairings.len()];
        let white = self.whites()[game % 2];
        [pairing[white], pairing[1 - white]]
    }

    /// Which of a pairing's players is White in each game of a pair.
    fn whites(&self) -> [usize; 2] {
        [0, usize::from(!self.fixed_colours)]
    }

    fn opening_number(&self, game: usize) -> usize {
        let round = game / 2 / self.pairings.len();
        if self.fixed_colours { 2 * round + game % 2 } else { round }
    }
}

/// Whether a stored game can have been played from this opening.
fn is_legal(opening: &Game, game: &FinishedGame) -> bool {
    let play = |position: Position, mv| position.is_legal(mv).then(|| position.after(mv));
    game.half_points <= 2 && game.moves.iter().map(MoveRecord::mv).try_fold(*opening.position(), play).is_some()
}

/// Tells a game from any with other players, another opening or other moves.
fn game_hash(colours: [usize; 2], opening: &Game, game: &FinishedGame) -> u64 {
    let mut hasher = DefaultHasher::new();
    (colours, opening.position().hash()).hash(&mut hasher);
    for record in &game.moves {
        hasher.write_u16(record.bits);
    }
    hasher.finish()
}

/// Counts pairs into the standings in the order of their numbers, and writes their PGN.
struct Scorer<'a> {
    contest: &'a Contest,
    players: &'a [Player],
    /// That of the game with this number.
    opening: &'a dyn Fn(usize) -> Game,
    pgn: Option<PgnFile>,
    standings: Standings,
    /// Finished pairs whose turn to be counted has not come.
    waiting: BTreeMap<usize, Pair>,
    /// The hashes of the games so far, to find duplicates.
    seen: HashSet<u64>,
}

impl Scorer<'_> {
    fn collect(
        &mut self,
        games: &Receiver<GameResult>,
        journal: &mut Journal,
        stop: &AtomicBool,
        progress: &mut dyn FnMut(&Standings),
    ) -> Result<(), ArenaError> {
        let mut unpaired = BTreeMap::new();
        while !self.standings.finished && !stop.load(Ordering::Relaxed) {
            let (number, game) = match games.recv_timeout(STOP_POLL) {
                Ok(game) => game?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ArenaError::Failed("a thread playing games panicked".to_owned()));
                }
            };
            let Some(other) = unpaired.remove(&(number ^ 1)) else {
                unpaired.insert(number, game);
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
        let openings = [0, 1].map(|game| (self.opening)(2 * number + game));
        let pairings = self.contest.pairings.len();
        let mut is_new = true;
        for (index, game) in pair.iter().enumerate() {
            let colours = self.contest.colours(2 * number + index);
            is_new &= self.seen.insert(game_hash(colours, &openings[index], game));
            if let Some(pgn) = &mut self.pgn {
                let round = format!("{}.{}", number / pairings + 1, 2 * (number % pairings) + index + 1);
                pgn.write(&round, colours.map(|player| &self.players[player]), &openings[index], game)?;
            }
        }
        let tally = &mut self.standings.tallies[number % pairings];
        if is_new {
            tally.add(pair, self.contest.whites());
            tally.add_times(pair, self.contest.whites(), &openings, self.players);
        } else {
            tally.duplicate_pairs += 1;
        }
        Ok(())
    }
}
