//! Finding a player's place among opponents of known strength.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lojfer_eval::Material;
use lojfer_rules::Rules;
use lojfer_search::{Purpose, SearchSettings};
use lojfer_store::placings::AnchorResult;

use crate::player::{DEFAULT_TIMEOUT, EngineCommand, Kind};
use crate::stats::{Pairing, Pairs, Rating, fit_ratings};
use crate::{Allowance, ArenaError, Player, Standings, Thinking};

/// Stockfish's skill levels 0 to 12, as its maintainers measured them against engines on the CCRL list.
const SKILL_RATINGS: [u32; 13] = [1320, 1468, 1608, 1742, 1923, 2204, 2363, 2500, 2596, 2703, 2788, 2855, 2923];
/// Glaurung 2.2 on the CCRL list, at long time controls.
const GLAURUNG_RATING: f64 = 2793.0;
const MATERIAL_NODES: u64 = 800;
/// Pairs played against a rung to learn whether to look higher or lower.
const PROBE_PAIRS: usize = 4;
/// Outside these scores a result says little about the size of a difference.
const INFORMATIVE_SCORES: std::ops::RangeInclusive<f64> = 0.1..=0.9;

/// An opponent on a ladder.
#[derive(Clone)]
pub struct Anchor {
    /// Who it is.
    pub player: Player,
    /// Its rating; `None` for a built-in player, which is rated by its games against the next rung.
    pub rating: Option<f64>,
}

/// Opponents to place a player among.
#[derive(Clone)]
pub struct Ladder {
    /// The graded rungs, weakest first, and then any full-strength engines.
    pub anchors: Vec<Anchor>,
    /// How many of the anchors are graded rungs.
    rungs: usize,
}

/// Where a player stands.
#[derive(Clone, Debug)]
pub struct Placing {
    /// Its rating by all its games. The interval includes the `disagreement`.
    pub rating: Rating,
    /// How far the rating lies outside what its games against a single anchor allow, at the most.
    pub disagreement: f64,
    /// Its results against each anchor that it played.
    pub results: Vec<AnchorResult>,
    /// The time that it took.
    pub thinking: Thinking,
    /// Whether it is on the anchors' absolute scale; otherwise `random` is 0.
    pub is_absolute: bool,
    /// Whether all its games were played.
    pub finished: bool,
}

/// One of the matches that place a player.
#[allow(missing_docs)]
pub struct Meeting<'a> {
    pub players: [&'a Player; 2],
    pub pairs: usize,
    /// Its number, from 1, by which to vary the openings.
    pub number: u64,
    /// About how many pairs are to come after these.
    pub later_pairs: usize,
}

/// Plays a meeting as a contest of one pairing. Unfinished standings end the placing.
type PlayMeeting<'a> = dyn FnMut(&Meeting) -> Result<Standings, ArenaError> + 'a;

fn engine(name: String, program: &Path, options: Vec<(String, String)>) -> Player {
    let command = EngineCommand { words: vec![program.display().to_string()], options, timeout: DEFAULT_TIMEOUT };
    let mut player = Player::random();
    player.name = name;
    player.kind = Kind::Engine(command);
    player
}

impl Ladder {
    /// The time of a move, for a player or an anchor that is given no limit.
    pub const MOVE_TIME: Duration = Duration::from_millis(50);

    /// The ladder that ratings use. Without a path for `stockfish` it is looked for, and `none` leaves it out. Without
    /// rated full-strength `engines` it has Glaurung, if that is installed.
    pub fn standard(stockfish: Option<PathBuf>, mut engines: Vec<(Player, f64)>) -> Self {
        let stockfish = stockfish.or_else(|| Self::find_program("stockfish")).filter(|path| path.as_os_str() != "none");
        if engines.is_empty()
            && let Some(program) = Self::find_program("glaurung")
        {
            engines.push((engine("Glaurung".to_owned(), &program, Vec::new()), GLAURUNG_RATING));
        }
        Self::new(stockfish.as_deref(), engines)
    }

    /// `random` and `material`, then the skill levels of `stockfish` if it is given, and then the `engines`.
    fn new(stockfish: Option<&Path>, engines: Vec<(Player, f64)>) -> Self {
        let mut material = Player::searching("material", Arc::new(Material), SearchSettings::new(Purpose::Match));
        material.allowance = Allowance::nodes(MATERIAL_NODES);
        let mut anchors = Vec::from([Player::random(), material].map(|player| Anchor { player, rating: None }));
        if let Some(program) = stockfish {
            for (level, rating) in (0..).zip(SKILL_RATINGS) {
                let options = vec![("Skill Level".to_owned(), level.to_string())];
                let mut player = engine(format!("Stockfish skill {level}"), program, options);
                // A skill level picks its move at this depth, so stopping there makes it the same on any machine.
                player.allowance.depth = Some(level + 1);
                anchors.push(Anchor { player, rating: Some(rating.into()) });
            }
        }
        let rungs = anchors.len();
        anchors.extend(engines.into_iter().map(|(player, rating)| Anchor { player, rating: Some(rating) }));
        Self { anchors, rungs }
    }

    /// Refuses other rules than those of chess, for which alone the anchors are rated.
    pub fn check_rules(rules: Rules) -> Result<(), ArenaError> {
        if rules.is_chess() {
            return Ok(());
        }
        Err(ArenaError::Input(format!(
            "the anchors are rated for standard chess, not for `{rules}`; a match or a tournament compares its players"
        )))
    }

    /// Where a program is installed: on the `PATH`, or where Debian puts games.
    pub fn find_program(name: &str) -> Option<PathBuf> {
        crate::play::on_path(name)
            .or_else(|| Some(PathBuf::from("/usr/games").join(name)).filter(|file| file.is_file()))
    }

    /// Whether it has Stockfish's skill levels.
    pub fn has_skill_levels(&self) -> bool {
        self.anchors[self.rungs - 1].rating.is_some()
    }

    /// The anchors' limits. An engine's nodes are not ours, so they get the player's time, but never its node count.
    pub fn anchor_time(player: &Player) -> Allowance {
        Allowance { nodes: None, depth: None, ..player.allowance }.or(Allowance::move_time(Self::MOVE_TIME))
    }

    /// Bisects the graded rungs with short matches and tries each full-strength engine, then spends `pairs` on the
    /// opponents whose results are the most informative.
    ///
    /// After an unfinished meeting the placing rests on the games so far, and is [`ArenaError::Interrupted`] if none of
    /// those was against an opponent of known rating.
    pub fn place(&self, player: &Player, pairs: usize, play: &mut PlayMeeting) -> Result<Placing, ArenaError> {
        let mut pool = Pool {
            anchors: &self.anchors,
            player,
            rungs: self.rungs,
            play,
            results: BTreeMap::new(),
            thinking: vec![Thinking::default(); self.anchors.len() + 1],
            informative: Vec::new(),
            meetings: 0,
        };
        match pool.play_all(pairs) {
            Ok(()) => Ok(pool.placing(true)),
            Err(ArenaError::Interrupted) if pool.has_a_scale() => Ok(pool.placing(false)),
            Err(error) => Err(error),
        }
    }
}

/// A player, the anchors, and their games so far. The player's index follows the anchors'.
struct Pool<'a> {
    anchors: &'a [Anchor],
    rungs: usize,
    player: &'a Player,
    play: &'a mut PlayMeeting<'a>,
    results: BTreeMap<[usize; 2], Pairs>,
    thinking: Vec<Thinking>,
    /// The full-strength anchors against which the player's score is informative.
    informative: Vec<usize>,
    meetings: u64,
}

impl Pool<'_> {
    /// Returns the first player's score in all its games against the second.
    fn meet(&mut self, indices: [usize; 2], pairs: usize, later_pairs: usize) -> Result<f64, ArenaError> {
        self.meetings += 1;
        let players = indices.map(|index| self.anchors.get(index).map_or(self.player, |anchor| &anchor.player));
        let Standings { tallies, finished, .. } =
            (self.play)(&Meeting { players, pairs, number: self.meetings, later_pairs })?;
        let played = &tallies[0];
        if played.pairs.count() == 0 && !finished {
            return Err(ArenaError::Interrupted);
        }
        for (index, thinking) in indices.into_iter().zip(played.thinking) {
            self.thinking[index] += thinking;
        }
        let total = self.results.entry(indices).or_default();
        *total += played.pairs;
        if finished { Ok(total.score()) } else { Err(ArenaError::Interrupted) }
    }

    fn play_all(&mut self, pairs: usize) -> Result<(), ArenaError> {
        let player_index = self.anchors.len();
        let after_probes = |probes: usize| probes * PROBE_PAIRS + pairs;

        let mut low = 0;
        let mut high = self.rungs - 1;
        while high - low > 1 {
            let middle = low.midpoint(high);
            let halvings_left = (high - low - 1).ilog2() as usize;
            let later_pairs = after_probes(halvings_left + self.anchors.len() - self.rungs);
            let score = self.meet([player_index, middle], PROBE_PAIRS, later_pairs)?;
            if score > 0.5 {
                low = middle;
            } else {
                high = middle;
            }
        }
        for anchor in self.rungs..self.anchors.len() {
            let later_pairs = after_probes(self.anchors.len() - anchor - 1);
            let score = self.meet([player_index, anchor], PROBE_PAIRS, later_pairs)?;
            if INFORMATIVE_SCORES.contains(&score) {
                self.informative.push(anchor);
            }
        }

        let opponents = if self.informative.is_empty() { vec![low, high] } else { self.informative.clone() };
        let share = pairs.div_ceil(opponents.len());
        let mut matches: Vec<_> = opponents.iter().map(|&anchor| ([player_index, anchor], share)).collect();
        if self.informative.is_empty() {
            // The built-in players have no known rating, so they are tied to the rungs above them.
            let unrated = (low..self.rungs - 1).filter(|&rung| self.anchors[rung].rating.is_none());
            matches.extend(unrated.map(|rung| ([rung, rung + 1], pairs.div_ceil(2))));
        }
        let mut later_pairs = matches.iter().map(|&(_, pairs)| pairs).sum();
        for (indices, pairs) in matches {
            later_pairs -= pairs;
            self.meet(indices, pairs, later_pairs)?;
        }
        Ok(())
    }

    fn is_absolute(&self) -> bool {
        !self.informative.is_empty() || self.anchors[self.rungs - 1].rating.is_some()
    }

    /// The ratings that fix the scale.
    fn known_ratings(&self) -> Vec<Option<f64>> {
        let mut known: Vec<_> = self.anchors.iter().map(|anchor| anchor.rating).chain([None]).collect();
        // Without an absolute scale, `random` is 0.
        known[0] = (!self.is_absolute()).then_some(0.0);
        known
    }

    /// All results, but for those against engines that have no place on the scale of `random`.
    fn pairings(&self) -> impl Iterator<Item = Pairing> {
        let is_counted = |opponent: usize| self.is_absolute() || opponent < self.rungs;
        let pairings = self.results.iter().map(|(&players, &pairs)| Pairing { players, pairs });
        pairings.filter(move |pairing| is_counted(pairing.players[1]))
    }

    fn has_a_scale(&self) -> bool {
        let known = self.known_ratings();
        self.pairings().any(|pairing| pairing.pairs.count() > 0 && known[pairing.players[1]].is_some())
    }

    fn placing(&self, finished: bool) -> Placing {
        let player_index = self.anchors.len();
        let known = self.known_ratings();
        let ratings = fit_ratings(&known, &self.pairings().collect::<Vec<_>>());
        let Rating { elo, elo_error } = ratings[player_index];
        let excess = |Pairing { players: [_, anchor], pairs }| {
            let [lowest, highest] = pairs.elo_bounds();
            known[anchor].map(|rating| (rating + lowest - elo).max(elo - rating - highest))
        };
        let own_pairings = self.pairings().filter(|pairing| pairing.players[0] == player_index);
        let disagreement = own_pairings.filter_map(excess).fold(0.0, f64::max);
        let player_results = self.results.iter().filter(|(players, _)| players[0] == player_index);
        let result = |(&[_, anchor], pairs): (&[usize; 2], &Pairs)| AnchorResult {
            name: self.anchors[anchor].player.name.clone(),
            rating: ratings[anchor].elo,
            games: 2 * pairs.count(),
            score: pairs.score(),
            ms_per_move: Some(self.thinking[anchor].ms_per_move()),
            overran: self.thinking[anchor].overran(),
        };
        Placing {
            rating: Rating { elo, elo_error: elo_error + disagreement },
            disagreement,
            results: player_results.map(result).collect(),
            thinking: self.thinking[player_index],
            is_absolute: self.is_absolute(),
            finished,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tally;

    fn played(pairs: Pairs, finished: bool) -> Result<Standings, ArenaError> {
        Ok(Standings { tallies: vec![Tally { pairs, ..Tally::default() }], finished, ..Standings::default() })
    }

    fn whole_ladder() -> Ladder {
        let strong = engine("strong".to_owned(), Path::new("strong"), Vec::new());
        Ladder::new(Some(Path::new("stockfish")), vec![(strong, 2800.0)])
    }

    /// Places a player of this rating, where every match goes exactly as ratings predict.
    fn place(ladder: &Ladder, rating: f64) -> Placing {
        let anchor = |name: &str| ladder.anchors.iter().find(|anchor| anchor.player.name == name);
        let known = |player: &Player| match player.name.as_str() {
            "random" => 700.0,
            "material" => 1000.0,
            name => anchor(name).and_then(|anchor| anchor.rating).unwrap_or(rating),
        };
        let mut player = Player::random();
        player.name = "ours".to_owned();
        let mut play = |&Meeting { players: [first, second], pairs, .. }: &Meeting| {
            let odds_against = 10_f64.powf((known(second) - known(first)) / 400.0);
            let wins = (pairs as f64 / (1.0 + odds_against)).round() as u64;
            played(Pairs([pairs as u64 - wins, 0, 0, 0, wins]), true)
        };
        ladder.place(&player, 2000, &mut play).unwrap()
    }

    #[test]
    fn a_player_is_found_anywhere_on_the_ladder() {
        for rating in [800.0, 1200.0, 2000.0, 2700.0] {
            let placing = place(&whole_ladder(), rating);
            assert!((placing.rating.elo - rating).abs() < 10.0 && placing.is_absolute, "{placing:?}");
            assert_eq!(placing.disagreement, 0.0);
        }
    }

    #[test]
    fn the_interval_reaches_what_each_anchor_says() {
        // Level with the engine, but lost against every skill level from 2363 up.
        let mut play = |&Meeting { players: [_, anchor], pairs, .. }: &Meeting| {
            let mut results = Pairs::default();
            let outcome = anchor.allowance.depth.map_or(2, |depth| if depth > 6 { 0 } else { 4 });
            results.0[outcome] = pairs as u64;
            played(results, true)
        };
        let placing = whole_ladder().place(&Player::random(), 20, &mut play).unwrap();
        let Rating { elo, elo_error } = placing.rating;
        assert!(elo < 2760.0 && elo - elo_error < 2240.0 && elo + elo_error > 2800.0, "{placing:?}");
    }

    #[test]
    fn an_interrupted_placing_rests_on_the_games_so_far() {
        let ladder = Ladder::new(Some(Path::new("stockfish")), Vec::new());
        let stopped_after = |pairs: Pairs| ladder.place(&Player::random(), 50, &mut |_| played(pairs, false));
        let level = stopped_after(Pairs([1, 0, 1, 0, 1])).unwrap();
        let [AnchorResult { rating: anchor_rating, .. }] = level.results[..] else { panic!("{level:?}") };
        assert!(!level.finished && (level.rating.elo - anchor_rating).abs() < 1.0, "{level:?}");
        assert!(matches!(stopped_after(Pairs::default()), Err(ArenaError::Interrupted)));
    }

    #[test]
    fn without_stockfish_random_is_zero() {
        let placing = place(&Ladder::new(None, Vec::new()), 1100.0);
        assert!((placing.rating.elo - 400.0).abs() < 10.0 && !placing.is_absolute, "{placing:?}");
    }
}
