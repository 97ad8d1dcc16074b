//! Tuning search settings by SPSA (Spall 1992), as fishtest does: two players whose settings are nudged in opposite
//! random directions play a pair of games, and the settings move towards the winner's.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use lojfer_search::keys::{self, SettingError};
use lojfer_search::strategy::Random;
use lojfer_search::{Purpose, SearchSettings};
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::files::publish;
use crate::{ArenaError, Contest, Player};

const VERSION: u32 = 1;
/// Pairs between two updates. It does not follow the threads, so that the result does not either.
const PAIRS_PER_STEP: usize = 8;
/// Over a whole tuning, chance alone moves a setting by about 0.6 times this many nudges.
const MOBILITY: f64 = 2.5;
/// A setting without a range of its own may go this many times lower or higher, if it is allowed to.
const DEFAULT_REACH: f64 = 4.0;

/// A setting to tune.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Parameter {
    key: String,
    start: f64,
    low: f64,
    high: f64,
    nudge: f64,
    is_whole: bool,
}

impl Parameter {
    /// Reads `KEY` or `KEY=LOW:HIGH`, for a search that starts from `settings`.
    fn parse(text: &str, settings: &SearchSettings) -> Result<Self, SettingError> {
        let (key, range) = text.split_once('=').map_or((text.trim(), None), |(key, range)| (key.trim(), Some(range)));
        let refuse = |problem: &str| SettingError::new(key, problem);
        let Some(value) = keys::of(settings).get(key).cloned() else {
            return Err(settings
                .with(key, &Value::Null, Purpose::Match)
                .err()
                .unwrap_or(refuse("there is no such key")));
        };
        let start = value.as_f64().ok_or_else(|| refuse("it is not a number, so it cannot be tuned"))?;
        let mut parameter =
            Self { key: key.to_owned(), start, low: start, high: start, nudge: 0.0, is_whole: value.is_u64() };
        if let Some(range) = range {
            let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
            let ends = range.split_once(':').and_then(|(low, high)| number(low).zip(number(high)));
            let (low, high) =
                ends.filter(|(low, high)| low < high).ok_or_else(|| refuse("write its range as LOW:HIGH"))?;
            for end in [low, high] {
                settings.with(key, &parameter.value(end), Purpose::Match)?;
            }
            (parameter.low, parameter.high, parameter.start) = (low, high, start.clamp(low, high));
            parameter.nudge = (high - low) / 8.0;
        } else if start == 0.0 {
            return Err(refuse(&format!("it is 0, which gives no scale; give a range, as in {key}=0:1")));
        } else {
            let reach = |factor: f64| {
                let mut candidates = (0..8).map(|halvings| start * factor.powf(0.5_f64.powi(halvings)));
                candidates
                    .find(|&end| settings.with(key, &parameter.value(end), Purpose::Match).is_ok())
                    .unwrap_or(start)
            };
            let ends = [reach(DEFAULT_REACH.recip()), reach(DEFAULT_REACH)];
            (parameter.low, parameter.high, parameter.nudge) =
                (ends[0].min(ends[1]), ends[0].max(ends[1]), start.abs() / 3.0);
        }
        parameter.nudge = parameter.nudge.max(if parameter.is_whole { 0.6 } else { 0.0 });
        Ok(parameter)
    }

    fn value(&self, number: f64) -> Value {
        if self.is_whole { (number.round() as i64).into() } else { keys::typed(&format!("{number:.3e}")) }
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    identity: String,
    steps: usize,
    numbers: Vec<f64>,
}

/// A tuning of one player's search.
pub struct Tuning {
    /// Its first player is the one to tune, and its rounds are the pairs to play. It also gives limits and openings.
    contest: Contest,
    start: SearchSettings,
    parameters: Vec<Parameter>,
}

impl Tuning {
    /// A tuning of the first player of `contest`, over as many pairs as that has rounds. Each of `parameters` is
    /// `KEY` or `KEY=LOW:HIGH`.
    pub fn new(contest: Contest, parameters: &[String]) -> Result<Self, ArenaError> {
        let search = contest.players.first().and_then(Player::search);
        let start =
            search.ok_or(ArenaError::Input("only a network or a baseline has a search to tune".to_owned()))?.1.clone();
        let parse =
            |text: &String| Parameter::parse(text, &start).map_err(|error| ArenaError::Input(error.to_string()));
        let parameters: Vec<_> = parameters.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { contest, start, parameters })
    }

    /// Each tuned key with its value in a player.
    pub fn values(&self, player: &Player) -> Map<String, Value> {
        let all = player.search().map(|search| keys::of(search.1)).unwrap_or_default();
        all.into_iter().filter(|(key, _)| self.parameters.iter().any(|parameter| parameter.key == *key)).collect()
    }

    fn player(&self, name: &str, numbers: impl Iterator<Item = f64>) -> Result<Player, ArenaError> {
        let value = |(parameter, number): (&Parameter, f64)| {
            (parameter.key.clone(), parameter.value(number.clamp(parameter.low, parameter.high)))
        };
        let settings = self.start.with_keys(&self.parameters.iter().zip(numbers).map(value).collect(), Purpose::Match);
        Ok(self.contest.players[0].with_search(name, settings.map_err(|error| ArenaError::Input(error.to_string()))?))
    }

    /// Tunes, going on from the file `state` if an earlier call left it, and returns the tuned player. `progress` is
    /// shown the games played and the player so far.
    pub fn run(
        &self,
        state_path: &Path,
        stop: &AtomicBool,
        progress: &mut dyn FnMut(u64, &Player),
    ) -> Result<Player, ArenaError> {
        let identity = serde_json::json!([self.contest.identity(), self.contest.rounds, self.parameters]).to_string();
        let mut state = State {
            version: VERSION,
            identity,
            steps: 0,
            numbers: self.parameters.iter().map(|parameter| parameter.start).collect(),
        };
        if let Ok(bytes) = std::fs::read(state_path) {
            let is_ours = |old: &State| {
                old.version == VERSION && old.identity == state.identity && old.numbers.len() == state.numbers.len()
            };
            let problem = "it holds another tuning's progress; remove it, or choose another `--out`";
            state = serde_json::from_slice(&bytes)
                .ok()
                .filter(is_ours)
                .ok_or_else(|| ArenaError::in_file(state_path, problem))?;
        }
        let (steps, mut openings) = (self.contest.rounds.div_ceil(PAIRS_PER_STEP), self.contest.openings.clone());
        loop {
            publish(state_path, &serde_json::json!(state).to_string())?;
            let player = self.player("tuned", state.numbers.iter().copied())?;
            progress((2 * PAIRS_PER_STEP * state.steps) as u64, &player);
            if state.steps >= steps {
                return Ok(player);
            }
            let contest =
                Contest { rounds: 1, pgn: None, openings: openings.only(state.steps), ..self.contest.clone() };
            self.step(contest, &mut state, steps, stop)?;
        }
    }

    fn step(&self, mut contest: Contest, state: &mut State, steps: usize, stop: &AtomicBool) -> Result<(), ArenaError> {
        let mut random = Random::seed_from_u64(contest.seed.rotate_left(32) ^ state.steps as u64);
        let mut nudges = || -> Vec<f64> {
            self.parameters
                .iter()
                .map(|parameter| if random.random() { parameter.nudge } else { -parameter.nudge })
                .collect()
        };
        let trials: Vec<_> = (0..PAIRS_PER_STEP).map(|_| nudges()).collect();
        contest.players.clear();
        for (nudges, sign) in trials.iter().flat_map(|nudges| [(nudges, 1.0), (nudges, -1.0)]) {
            contest.players.push(
                self.player("nudged", state.numbers.iter().zip(nudges).map(|(number, nudge)| number + sign * nudge))?,
            );
        }
        contest.pairings = (0..PAIRS_PER_STEP).map(|trial| [2 * trial, 2 * trial + 1]).collect();
        contest.seed = random.random();
        let standings = contest.play(stop, &mut |_| ())?;
        if !standings.finished {
            return Err(ArenaError::Interrupted);
        }
        let rate = MOBILITY / ((steps * PAIRS_PER_STEP) as f64).sqrt() * (1.0 - state.steps as f64 / steps as f64);
        for (tally, nudges) in standings.tallies.iter().zip(&trials) {
            let lead = tally.wins as f64 - tally.losses as f64;
            for ((number, nudge), parameter) in state.numbers.iter_mut().zip(nudges).zip(&self.parameters) {
                *number = (*number + rate * lead * nudge).clamp(parameter.low, parameter.high);
            }
        }
        state.steps += 1;
        Ok(())
    }

    /// Writes a player file with every search setting, under a comment.
    pub fn write(player: &Player, path: &Path, comment: &str) -> Result<(), ArenaError> {
        let mut keys = player.source.clone();
        keys.extend(player.search().map(|search| keys::of(search.1)).unwrap_or_default());
        let text = toml::to_string(&keys).map_err(|error| ArenaError::writing(path, error))?;
        publish(path, &format!("# {}\n{text}", comment.replace(char::is_control, " ")))
    }
}
