//! The sections of a config that no other crate owns.

use garde::Validate;
use lojfer_rules::Rules;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::python::CODE_SECONDS;

/// A run's budget, generations and threads. It ends at the first limit that it reaches, and a limit of 0 is none.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[garde(allow_unvalidated)]
pub struct RunSettings {
    /// The rule set, such as `torpedo`, or several joined by `+`. docs/rules.md lists them. Unless it is set, a fork
    /// has its parent's.
    #[schemars(with = "String")]
    pub rules: Rules,
    /// Seeds the weights, the games and the sampling.
    #[garde(range(max = i64::MAX as u64))]
    #[default(1)]
    pub seed: u64,
    /// The run ends after this many minutes, over all its launches. The default holds only if no other limit is given.
    #[garde(range(min = 0.0, max = 1e7))]
    #[default(10.0)]
    pub minutes: f64,
    /// The run ends after this many games.
    #[garde(range(max = 1_u64 << 50))]
    pub games: u64,
    /// The run ends after this many generations.
    #[garde(range(max = 999_999))]
    pub generations: u64,
    /// The run ends after self-play has made this many evaluations, in unfinished games too.
    #[garde(range(max = 1_u64 << 60))]
    pub evaluations: u64,
    /// The run ends after it has trained on this many samples, repeats included.
    #[garde(range(max = 1_u64 << 60))]
    pub samples: u64,
    /// The run ends after this much CPU time on this machine, over all its threads.
    #[garde(range(min = 0.0, max = 1e12))]
    pub cpu_seconds: f64,
    /// A generation ends after this long. 0 means never.
    #[garde(range(min = 0.0, max = 1e6))]
    #[default(15.0)]
    pub generation_seconds: f64,
    /// A generation ends after this many games. 0 means never.
    #[garde(range(max = 1_u64 << 50))]
    pub generation_games: u64,
    /// The cores that the run plans for. 0 means those that the process may use.
    #[garde(range(max = 4096))]
    pub cores: usize,
    /// Self-play threads. 0 means one for each core. Unless it is set, a deep run on a GPU chooses it by a trial.
    #[garde(range(max = 4096))]
    pub workers: usize,
    /// Threads that build batches. 0 means one for every two of the learner's, or for every four cores if a GPU learns.
    #[garde(range(max = 1024))]
    pub loaders: usize,
    /// Games of each generation that are also written as PGN.
    #[garde(range(max = 1_000_000))]
    #[default(4)]
    pub sample_games: usize,
    /// Whether the run gives the same games and weights on every repeat. `games` is then its only limit.
    pub deterministic: bool,
    /// A deterministic run plays this many games with the same weights, and then trains on them.
    #[garde(range(min = 1, max = 8192))]
    #[default(64)]
    pub round_games: u64,
    /// What the run starts from: a run or `RUN@GENERATION`, with its recent games; a network file; or `default`.
    /// Empty means random weights.
    pub fork: String,
    /// 0 keeps every file. Otherwise old shards and checkpoints are deleted, to stay within about this many megabytes.
    #[garde(range(max = 1_u64 << 40))]
    pub keep_mb: u64,
    /// Self-play's games begin with openings from this file: PGN, Polyglot, or a FEN on each line. Empty means none.
    pub book: String,
    /// A Python function, as `idea:curriculum`, that gives the positions which games begin from. It is asked before
    /// the first game and after each generation. Empty means none.
    pub starts: String,
    /// A Python function, as `my_net:log`, that gets each generation's metrics. It stops the run by returning `True`.
    pub on_generation: String,
    /// The run saves and ends if one call of your Python code takes longer than this. 0 means no limit.
    #[garde(range(min = 0.0, max = 1e7))]
    #[default(CODE_SECONDS)]
    pub code_seconds: f64,
}

impl RunSettings {
    /// Each key that can end a run, with its value.
    pub fn limits(&self) -> [(&'static str, f64); 6] {
        [
            ("run.minutes", self.minutes),
            ("run.games", self.games as f64),
            ("run.generations", self.generations as f64),
            ("run.evaluations", self.evaluations as f64),
            ("run.samples", self.samples as f64),
            ("run.cpu_seconds", self.cpu_seconds),
        ]
    }
}

/// How checkpoints are rated during the run, and whether self-play is gated.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct RatingSettings {
    /// The most of the run's time, on all its cores, that rating may take. 0 turns it off.
    #[garde(range(min = 0.0, max = 0.9))]
    #[default(0.03)]
    pub time_share: f64,
    /// Games for each rated checkpoint, as far as that time allows.
    #[garde(range(min = 2, max = 1_000_000))]
    #[default(120)]
    pub games: usize,
    /// Simulations a move, in rating and gating games.
    #[garde(range(min = 1, max = 100_000_000))]
    #[default(24)]
    pub nodes: u64,
    /// Whether self-play keeps its network until a generation beats it, as in AlphaGo Zero.
    #[garde(skip)]
    pub gating: bool,
    /// Games in that match. They do not count towards `time_share`.
    #[garde(range(min = 2, max = 1_000_000))]
    #[default(400)]
    pub gate_games: usize,
    /// The score that the challenger needs.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.55)]
    pub gate_score: f64,
}

/// A start on another run's games or on imported ones, before self-play.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct PretrainSettings {
    /// The run, or the folder of `lojfer import`, to learn from. Empty means none.
    #[garde(skip)]
    pub from: String,
    /// Self-play starts when the run is this many minutes old. 0 means no limit.
    #[garde(range(min = 0.0, max = 1e7))]
    pub minutes: f64,
    /// Self-play starts after this many steps. 0 means no limit.
    #[garde(range(max = 1_u64 << 50))]
    pub steps: u64,
    /// Self-play starts after this many samples for each of the positions. 0 means no limit.
    #[garde(range(min = 0.0, max = 1e6))]
    pub epochs: f64,
    /// Whether the run ends there, and plays no games.
    #[garde(skip)]
    pub only: bool,
    /// How many of that run's newest positions to learn from.
    #[garde(range(min = 1, max = 1_u64 << 50))]
    #[default(10_000_000)]
    pub positions: u64,
}

/// Self-play on a Ray cluster. A run on one machine has no use for it.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct ClusterSettings {
    /// Games in one task. 0 means 64 for the sparse network, and one worker's groups of games for a deep one.
    #[garde(range(max = 8192))]
    pub task_games: u64,
    /// A task's games are dropped if more generations than this have ended since it got its network.
    #[garde(range(min = 1, max = 999_999))]
    #[default(4)]
    pub max_age: u64,
}

pub(super) const TD_LAMBDA: &str = "td-lambda";

/// What is learned from the games, and how often.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct ReplaySettings {
    /// What labels the games: `td-lambda`, a target that the program has registered, or a Python function such as
    /// `my_net:my_target`, which is given TD(λ)'s labels to change or add to.
    #[garde(skip)]
    #[default(TD_LAMBDA.to_owned())]
    pub value_target: String,
    /// The λ of the value target: 1 is the game's result alone, 0 the search value alone.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.8)]
    pub td_lambda: f32,
    /// The share of the game's result that is then mixed into every position's target.
    #[garde(range(min = 0.0, max = 1.0))]
    pub result_share: f32,
    /// How many times each position is trained on, on average.
    #[garde(range(min = 0.001, max = 10_000.0))]
    // The network soon learns all that its labels hold, so fresh games are worth more than repeats.
    #[default(2.0)]
    pub reuse: f64,
    /// Training draws from the newest share of all positions.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.12)]
    pub window_share: f64,
    /// The window's least size. Training starts when it is reached.
    #[garde(range(min = 1))]
    #[default(16_384)]
    pub min_positions: u64,
    /// The window's greatest size, at about 120 bytes a position.
    #[garde(range(min = 1))]
    #[default(12_000_000)]
    pub max_positions: u64,
    /// Workers get new weights after this many new positions. On a GPU a wider sparse network raises it.
    #[garde(range(min = 1))]
    #[default(8192)]
    pub publish_positions: u64,
    /// One game in this many is kept out of training, to measure the validation loss. 0 means none.
    #[garde(custom(leaves_games_to_train_on))]
    #[default(100)]
    pub validation_every: u64,
    /// Old games searched again with the current network, for each new game.
    #[garde(range(min = 0.0, max = 100.0))]
    pub reanalyse: f64,
}

fn leaves_games_to_train_on(every: &u64, (): &()) -> garde::Result {
    if *every == 1 { Err(garde::Error::new("too few: it would leave no game to train on")) } else { Ok(()) }
}

impl ReplaySettings {
    /// Whether `value_target` is `module:function`.
    pub(crate) fn has_python_target(&self) -> bool {
        self.value_target.contains(':')
    }

    /// Whether `value_target` is one that the program has registered.
    pub(crate) fn has_registered_target(&self) -> bool {
        self.value_target != TD_LAMBDA && !self.has_python_target()
    }
}

/// The most runs in one sweep: arms times seeds.
pub(crate) const MAX_RUNS: usize = 1000;

/// A number of seeds, counted from `run.seed`, or the seeds themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a count, or a list of seeds")]
pub(crate) enum Seeds {
    Count(u64),
    List(Vec<u64>),
}

/// How a sweep repeats and rates its arms. Only `lojfer sweep` reads it.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[garde(allow_unvalidated)]
pub(crate) struct SweepSettings {
    /// Runs of each arm: a count, from `run.seed` on, or a list of seeds.
    #[garde(custom(are_distinct_and_few))]
    #[default(Seeds::Count(3))]
    pub seeds: Seeds,
    /// Draws from `[random]`.
    #[garde(range(min = 1, max = MAX_RUNS))]
    #[default(8)]
    pub samples: usize,
    /// Seeds those draws, and the openings of the rating games.
    pub seed: u64,
    /// The arm that the others are rated against. Empty means the first.
    pub baseline: String,
    /// Whether arms may differ in their budgets, as in a scaling study. The report then plots Elo against compute.
    pub unequal_budgets: bool,
    /// How many earlier checkpoints of each run join the pool: at a half of its CPU time, a quarter, and so on.
    #[garde(range(max = 16))]
    pub checkpoints: u32,
    /// The cores that each run has to itself.
    #[garde(range(min = 1, max = 4096))]
    #[default(1)]
    pub cores_per_run: usize,
    /// About how many rating games each run's last network plays. If arms differ in `run.rules`, it plays itself.
    #[garde(range(min = 2, max = 10_000_000))]
    #[default(400)]
    pub games: u32,
    /// Simulations a move in those games.
    #[garde(range(min = 1, max = 100_000_000))]
    #[default(200)]
    pub nodes: u64,
    /// Milliseconds a move, in the place of `nodes`, for arms whose networks differ in speed. 0 means none.
    #[garde(range(max = 3_600_000))]
    pub movetime: u64,
    /// The search in those games.
    #[default("puct")]
    pub search: String,
    /// They are drawn after this many moves.
    #[garde(range(min = 1, max = 10_000))]
    #[default(200)]
    pub max_moves: u32,
    /// Their openings, from a PGN or EPD file. Empty means generated ones.
    pub book: String,
}

fn are_distinct_and_few(seeds: &Seeds, (): &()) -> garde::Result {
    let is_valid = match seeds {
        Seeds::Count(count) => (1..=MAX_RUNS as u64).contains(count),
        Seeds::List(list) => {
            (1..=MAX_RUNS).contains(&list.len()) && (1..list.len()).all(|index| !list[..index].contains(&list[index]))
        }
    };
    if is_valid { Ok(()) } else { Err(garde::Error::new(format!("not 1 to {MAX_RUNS} different seeds"))) }
}
