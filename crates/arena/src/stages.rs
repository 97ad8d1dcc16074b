//! Rating many players in one pool.
//!
//! A round robin would spend most of its games on pairings whose result is certain. So the games come in stages, and
//! each stage pairs players that the earlier ones have shown to be close. Steps between neighbours do not add up to what
//! a direct match finds, so a wide lead that is to be reported is then played directly.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use crate::{ArenaError, Contest, Openings, Standings, Tally, Thinking};

/// In each stage, a player meets those this many places above and below it.
const STAGES: [&[usize]; 4] = [&[1], &[1, 3], &[1, 2], &[2, 4]];
/// From this gap on, a lead is also played directly.
const WIDE_ELO: f64 = 150.0;

/// Plays a stage, given with a label, and returns its standings.
pub type PlayStage<'a> = dyn FnMut(&Contest, &str) -> Result<Standings, ArenaError> + 'a;

/// The games of a pool.
pub struct Stages {
    /// The players, their limits, the rules, the seed, the adjudication and the threads. Each stage sets the rest.
    pub contest: Contest,
    /// About how many games each player gets.
    pub games: u32,
    /// The openings, in the place of generated ones.
    pub book: Option<PathBuf>,
    /// The players whose leads over each other will be reported.
    pub rivals: Vec<[usize; 2]>,
}

impl Stages {
    /// A pool of at least two players, over generated openings.
    pub fn new(contest: Contest, games: u32) -> Self {
        Self { contest, games, book: None, rivals: Vec::new() }
    }

    /// Plays whatever the journals in the folder `state` lack, and writes the last stage's games to `pgn`. The first
    /// stage orders the players by `guess`.
    pub fn play(
        &self,
        guess: &[f64],
        state: &Path,
        pgn: &Path,
        play: &mut PlayStage,
    ) -> Result<Vec<Tally>, ArenaError> {
        let count = self.contest.players.len();
        if count < 2 || guess.len() != count {
            return Err(ArenaError::Input("a pool needs two players, and a guess at each one's strength".to_owned()));
        }
        let mut strength = guess.to_vec();
        let mut tallies = Vec::new();
        for stage in 0..STAGES.len() {
            let label = format!("stage {} of {}", stage + 1, STAGES.len());
            let pgn = (stage + 1 == STAGES.len()).then_some(pgn);
            tallies.extend(play_out(self.stage(stage, &strength)?, &label, state, pgn, play)?);
            strength = Tally::ratings(count, &tallies).iter().map(|rating| rating.elo).collect();
        }
        let is_wide = |&[one, other]: &[usize; 2]| (strength[one] - strength[other]).abs() >= WIDE_ELO;
        let wide: Vec<_> = self.rivals.iter().copied().filter(is_wide).collect();
        if !wide.is_empty() {
            let contest = self.contest_of(STAGES.len(), wide, self.games.div_ceil(2) as usize)?;
            tallies.extend(play_out(contest, "wide leads", state, None, play)?);
        }
        Ok(tallies)
    }

    /// The search and the limit of the games, and on time what the players really took.
    pub fn conditions(&self, tallies: &[Tally]) -> String {
        let players = self.contest.limited_players();
        let search = players.first().map_or("", |player| player.search_name());
        let mut text = format!("{search}, {}", self.contest.allowance);
        if self.contest.allowance.is_timed() && !tallies.is_empty() {
            let thinking: Vec<_> = (0..players.len()).map(|player| Thinking::of(player, tallies)).collect();
            let times = || thinking.iter().map(Thinking::ms_per_move);
            let (least, most) = (times().fold(f64::MAX, f64::min), times().fold(0.0, f64::max));
            text += &format!("; the players took {least:.1} to {most:.1} ms a move");
            for note in thinking.iter().zip(&players).filter_map(|(thinking, player)| thinking.note(&player.name)) {
                text += &format!("; {note}");
            }
        }
        text
    }

    fn stage(&self, stage: usize, strength: &[f64]) -> Result<Contest, ArenaError> {
        let mut order: Vec<usize> = (0..strength.len()).collect();
        order.sort_by(|&a, &b| strength[a].total_cmp(&strength[b]));
        let mut pairings = BTreeSet::new();
        for &distance in STAGES[stage] {
            let distance = distance.min(order.len() - 1);
            pairings.extend(order.windows(distance + 1).map(|window| [window[0], window[distance]]));
        }

        // A stage gets games in proportion to its distances, and each game counts for two players.
        let share = STAGES[stage].len() as f64 / STAGES.concat().len() as f64;
        let games = share * f64::from(self.games) * order.len() as f64 / 2.0;
        let rounds = (games / (2 * pairings.len()) as f64).round().max(1.0) as usize;
        self.contest_of(stage, pairings.into_iter().collect(), rounds)
    }

    fn contest_of(&self, stage: usize, pairings: Vec<[usize; 2]>, rounds: usize) -> Result<Contest, ArenaError> {
        let seed = self.contest.seed.wrapping_mul(STAGES.len() as u64).wrapping_add(stage as u64);
        let rules = self.contest.openings.rules();
        let openings = match &self.book {
            Some(path) => Openings::from_book(path, rules, seed, &mut drop)?,
            None => Openings::generated(rules, seed),
        };
        Ok(Contest { pairings, rounds, seed, openings, ..self.contest.clone() })
    }
}

/// Plays what the contest's journal in `state` lacks, and writes all of its games to `pgn`.
fn play_out(
    mut contest: Contest,
    label: &str,
    state: &Path,
    pgn: Option<&Path>,
    play: &mut PlayStage,
) -> Result<Vec<Tally>, ArenaError> {
    let journal = contest.journal_in(state, &AtomicBool::new(false))?;
    let games = journal.with_extension("pgn");
    contest.pgn = pgn.map(|_| games.clone());
    contest.journal = Some(journal);
    let standings = play(&contest, label)?;
    if !standings.finished {
        return Err(ArenaError::Interrupted);
    }
    if let Some(pgn) = pgn {
        lojfer_store::publish(pgn, &std::fs::read(&games).map_err(|error| ArenaError::in_file(&games, error))?)?;
    }
    Ok(standings.tallies)
}
