//! Finding a player's place among opponents of known strength.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lojfer_eval::Material;
use lojfer_search::{Purpose, SearchSettings};

use crate::player::{EngineCommand, Kind};
use crate::stats::{Pairing, Pairs, Rating, fit_ratings};
use crate::{Allowance, ArenaError, Player};

/// Stockfish's skill levels 0 to 12, as its maintainers measured them against engines on the CCRL list.
const SKILL_RATINGS: [u32; 13] = [1320, 1468, 1608, 1742, 1923, 2204, 2363, 2500, 2596, 2703, 2788, 2855, 2923];
/// Glaurung 2.2 on the CCRL list, at long time controls.
const GLAURUNG_RATING: f64 = 2793.0;
const MATERIAL_NODES: u64 = 800;
/// Pairs played against a rung to learn whether to look higher or lower.
const PROBE_PAIRS: usize = 4;
/// Outside these scores a result says little about the size of a difference.
const TELLING_SCORES: std::ops::RangeInclusive<f64> = 0.1..=0.9;

/// An opponent on a ladder.
#[derive(Clone)]
#[non_exhaustive]
pub struct Anchor {
    /// Who it is.
    pub player: Player,
    /// Its rating; `None` for a built-in player, which is rated by its games against the next rung.
    pub rating: Option<f64>,
    /// Whether it plays as well as it can, as opposed to a rung of the graded ladder.
    pub full_strength: bool,
}

/// The graded rungs, weakest first, and then any full-strength engines.
#[derive(Clone)]
pub struct Ladder {
    anchors: Vec<Anchor>,
}

/// Where a player stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placing {
    /// Its rating.
    pub rating: Rating,
    /// For each anchor that it played: the anchor's index, its rating, and the player's results against it.
    pub results: Vec<(usize, f64, Pairs)>,
    /// Whether the rating rests on full-strength engines alone.
    pub by_full_strength: bool,
    /// Whether it is on the anchors' absolute scale; otherwise `random` is 0.
    pub is_absolute: bool,
}

/// Plays a first player against a second for some pairs. The last argument differs between calls, to vary the openings.
type Play<'a> = dyn FnMut([&Player; 2], usize, u64) -> Result<Pairs, ArenaError> + 'a;

fn engine(name: String, program: &Path, options: Vec<(String, String)>) -> Player {
    let command =
        EngineCommand { words: vec![program.display().to_string()], options, patience: Duration::from_secs(60) };
    let mut player = Player::random();
    (player.name, player.kind) = (name, Kind::Engine(command));
    player
}

impl Ladder {
    /// `random` and `material`, then the skill levels of `stockfish` if it is given.
    pub fn new(stockfish: Option<&Path>) -> Self {
        let mut material = Player::searching("material", Arc::new(Material), SearchSettings::new(Purpose::Match));
        material.allowance = Allowance::nodes(MATERIAL_NODES);
        let mut anchors =
            Vec::from([Player::random(), material].map(|player| Anchor { player, rating: None, full_strength: false }));
        for (program, (level, rating)) in stockfish.into_iter().cycle().zip((0..).zip(SKILL_RATINGS)) {
            let mut player = engine(
                format!("Stockfish skill {level}"),
                program,
                vec![("Skill Level".to_owned(), level.to_string())],
            );
            // A skill level picks its move at this depth, so stopping there makes it the same on any machine.
            player.allowance.depth = Some(level + 1);
            anchors.push(Anchor { player, rating: Some(rating.into()), full_strength: false });
        }
        Self { anchors }
    }

    /// Where a program is installed: on the `PATH`, or where Debian puts games.
    pub fn find_program(name: &str) -> Option<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path)
            .chain(["/usr/games".into()])
            .map(|folder| folder.join(name))
            .find(|file| file.is_file())
    }

    /// Adds a full-strength opponent.
    pub fn add(&mut self, player: Player, rating: f64) {
        self.anchors.push(Anchor { player, rating: Some(rating), full_strength: true });
    }

    /// Adds the installed engines whose ratings are known.
    pub fn add_installed(&mut self) {
        if let Some(program) = Self::find_program("glaurung") {
            self.add(engine("Glaurung".to_owned(), &program, Vec::new()), GLAURUNG_RATING);
        }
    }

    /// The opponents.
    pub fn anchors(&self) -> &[Anchor] {
        &self.anchors
    }

    /// Bisects the graded rungs with short matches and tries each full-strength engine, then spends `pairs` on the
    /// opponents that tell the most.
    pub fn place(&self, player: &Player, pairs: usize, play: &mut Play) -> Result<Placing, ArenaError> {
        // The player's index in the pool follows the anchors'.
        let (own, graded) = (self.anchors.len(), self.anchors.iter().filter(|anchor| !anchor.full_strength).count());
        let (mut results, mut calls) = (BTreeMap::<[usize; 2], Pairs>::new(), 0);
        let mut meet = |players: [usize; 2], pairs: usize| {
            calls += 1;
            let played = play(
                players.map(|index| self.anchors.get(index).map_or(player, |anchor| &anchor.player)),
                pairs,
                calls,
            )?;
            let total = results.entry(players).or_default();
            (0..5).for_each(|kind| total.0[kind] += played.0[kind]);
            Ok::<_, ArenaError>(total.score())
        };

        let (mut low, mut high) = (0, graded - 1);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if meet([own, middle], PROBE_PAIRS)? > 0.5 { &mut low } else { &mut high }) = middle;
        }
        let mut telling = Vec::new();
        for anchor in graded..own {
            telling.extend(TELLING_SCORES.contains(&meet([own, anchor], PROBE_PAIRS)?).then_some(anchor));
        }
        let by_full_strength = !telling.is_empty();
        let opponents = if by_full_strength { telling } else { vec![low, high] };
        for &anchor in &opponents {
            meet([own, anchor], pairs.div_ceil(opponents.len()))?;
        }
        // The built-in players have no known rating, so they are tied to the rungs above them.
        for rung in (low..graded - 1).filter(|&rung| !by_full_strength && self.anchors[rung].rating.is_none()) {
            meet([rung, rung + 1], pairs.div_ceil(2))?;
        }

        let is_absolute = by_full_strength || self.anchors[graded - 1].rating.is_some();
        let counts = |players: &[usize; 2]| {
            if by_full_strength { opponents.contains(&players[1]) } else { is_absolute || players[1] < graded }
        };
        let pairings: Vec<_> = results
            .iter()
            .filter(|result| counts(result.0))
            .map(|(&players, &pairs)| Pairing { players, pairs })
            .collect();
        let mut known: Vec<_> = self.anchors.iter().map(|anchor| anchor.rating).chain([None]).collect();
        known[0] = (!is_absolute).then_some(0.0);
        let ratings = fit_ratings(&known, &pairings);
        let own_results = results.iter().filter(|(players, _)| players[0] == own);
        let results = own_results.map(|(&[_, anchor], &pairs)| (anchor, ratings[anchor].elo, pairs)).collect();
        Ok(Placing { rating: ratings[own], results, by_full_strength, is_absolute })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Places a player of this rating, where every match goes exactly as ratings predict.
    fn place(ladder: &Ladder, rating: f64) -> Placing {
        let known = |player: &Player| match player.name.as_str() {
            "random" => 700.0,
            "material" => 1000.0,
            name => ladder
                .anchors
                .iter()
                .find(|anchor| anchor.player.name == name)
                .and_then(|anchor| anchor.rating)
                .unwrap_or(rating),
        };
        let mut player = Player::random();
        player.name = "ours".to_owned();
        let mut play = |[first, second]: [&Player; 2], pairs: usize, _| {
            let wins = (pairs as f64 / (1.0 + 10_f64.powf((known(second) - known(first)) / 400.0))).round() as u64;
            Ok(Pairs([pairs as u64 - wins, 0, 0, 0, wins]))
        };
        ladder.place(&player, 2000, &mut play).unwrap()
    }

    #[test]
    fn a_player_is_found_anywhere_on_the_ladder() {
        let mut ladder = Ladder::new(Some(Path::new("stockfish")));
        ladder.add(engine("strong".to_owned(), Path::new("strong"), Vec::new()), 2800.0);
        for (rating, by_full_strength) in [(800.0, false), (1200.0, false), (2000.0, false), (2700.0, true)] {
            let placing = place(&ladder, rating);
            assert!((placing.rating.elo - rating).abs() < 10.0 && placing.is_absolute, "{placing:?}");
            assert_eq!(placing.by_full_strength, by_full_strength);
        }
    }

    #[test]
    fn without_stockfish_random_is_zero() {
        let placing = place(&Ladder::new(None), 1100.0);
        assert!((placing.rating.elo - 400.0).abs() < 10.0 && !placing.is_absolute, "{placing:?}");
    }
}
