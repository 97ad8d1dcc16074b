//! From what was asked for to a plan. The defaults are those of the sparse network, for ten minutes on two cores, and
//! the rules here suit them to other runs. docs/training.md gives the evidence.

use lojfer_learn::{NetworkSettings, TrainingSettings};
use lojfer_rules::Rules;
use lojfer_search::strategy::StrategySettings;
use lojfer_selfplay::SelfPlaySettings;

use super::{Config, Plan, ReplaySettings, RunSettings};
use crate::Machine;

/// The default run's budget, in core-minutes.
const DEFAULT_BUDGET: f64 = 20.0;
// As multiples of that.
const SHORT_RUN: f64 = 0.25;
const LONG_RUN: f64 = 3.0;
const VERY_LONG_RUN: f64 = 24.0;
const LONGEST_RUN: f64 = 192.0;
/// A kill costs the generation under way.
const MAX_GENERATION_SECONDS: f64 = 120.0;
// What one core does in a minute of the default run. They turn budgets of other kinds into core-minutes.
const GAMES_PER_CORE_MINUTE: f64 = 1e4;
const EVALUATIONS_PER_CORE_MINUTE: f64 = 3e7;
const SAMPLES_PER_CORE_MINUTE: f64 = 2e6;
/// The default run's positions. They grow with this power of the budget, since longer runs search deeper.
const DEFAULT_POSITIONS: f64 = 15e6;
const POSITIONS_POWER: f64 = 0.7;
/// A fork that inherits no games gathers this share of its own before it learns, as it would overfit fewer.
const FORK_WINDOW_SHARE: f64 = 0.05;
/// The least rate for a fork that learns other games than its parent's.
const FINE_TUNING_RATE: f64 = 3e-4;
/// Games in the backlog were played with old weights. A long one holds back the start of learning.
const BACKLOG_PER_CORE: usize = 2;
/// The warm-up for a batch of any size. The default one is safe only with the default batch.
const LONG_WARMUP_STEPS: u64 = 2000;

/// The keys that [`follow_budget`] may change.
pub(super) const BUDGET_KEYS: [&str; 8] = [
    "run.generation_seconds",
    "network.width",
    "network.value_hidden",
    "selfplay.nodes",
    "replay.max_positions",
    "training.learning_rate",
    "training.weight_decay",
    "rating.time_share",
];
/// The keys that [`follow_cores`] may change, and that bear on what is learned.
pub(super) const CORE_KEYS: [&str; 3] =
    ["replay.publish_positions", "training.batch_size", "training.first_batch_size"];
/// The other keys that were tuned together with those.
const TUNED_KEYS: [&str; 12] = [
    "network.inputs",
    "network.features",
    "selfplay.resign_score",
    "search.candidates",
    "search.c_scale",
    "search.gumbel_scale",
    "search.policy_temperature",
    "replay.reuse",
    "replay.window_share",
    "training.warmup_steps",
    "training.policy_weight",
    "training.tactical_weight",
];

/// The keys that [`follow_parent`] chooses anew, whatever they were in the parent.
pub(crate) const FORK_KEYS: [&str; 4] =
    ["training.learning_rate", "training.decay_start", "training.weight_decay", "replay.min_positions"];

/// The keys that a sparse run chooses once, at its start, unless they are given.
pub(crate) fn recipe_keys() -> Vec<&'static str> {
    [&BUDGET_KEYS[..], &CORE_KEYS, &TUNED_KEYS, &FORK_KEYS].concat()
}

/// The plan of a run on a machine. Each key has the value that was asked for, or else the one that the rules choose,
/// or else its default.
pub fn resolve(asked: &Config, machine: Machine) -> Plan {
    let mut plan = asked.values.clone();
    plan.cores = if plan.run.cores > 0 { plan.run.cores } else { machine.cores };
    if !plan.is_sparse() {
        suit_deep_network(&mut plan);
    } else if plan.run.deterministic {
        follow_budget(&mut plan, 0.0);
        use_small_batches(&mut plan);
    } else {
        follow_budget(&mut plan, 0.0);
        follow_cores(&mut plan, asked.is_open("training.batch_size"));
    }
    plan.copy_keys(&asked.values, |key| !asked.is_open(key));
    plan
}

/// The nearest of a run's limits, in core-minutes.
fn core_minutes(plan: &Plan) -> f64 {
    let Plan { ref run, cores, .. } = *plan;
    let minutes_by_generations = run.generations as f64 * run.generation_seconds / 60.0;
    nearest_limit(&[
        run.minutes * cores as f64,
        minutes_by_generations * cores as f64,
        run.cpu_seconds / 60.0,
        run.games as f64 / GAMES_PER_CORE_MINUTE,
        run.generations as f64 * run.generation_games as f64 / GAMES_PER_CORE_MINUTE,
        run.evaluations as f64 / EVALUATIONS_PER_CORE_MINUTE,
        run.samples as f64 / SAMPLES_PER_CORE_MINUTE,
        plan.most_pretraining_samples() / SAMPLES_PER_CORE_MINUTE,
        if plan.pretrain.only { plan.pretrain.minutes * cores as f64 } else { 0.0 },
    ])
}

/// A limit of 0 is none.
pub(crate) fn nearest_limit(limits: &[f64]) -> f64 {
    limits.iter().copied().filter(|&limit| limit > 0.0).fold(f64::MAX, f64::min)
}

/// `earlier` is the core-minutes that the weights have had before this run.
fn follow_budget(plan: &mut Plan, earlier: f64) {
    let budget = core_minutes(plan);
    let NetworkSettings::Sparse(shape) = &mut plan.network else { return };
    let scale = (earlier + budget) / DEFAULT_BUDGET;
    if scale < SHORT_RUN {
        // A wider trunk plays fewer games, and needs more of them before it pulls ahead.
        shape.width = 128;
    }
    if scale >= LONG_RUN {
        shape.width = 512;
        // A run of many steps can afford smaller ones, which leave less noise in the weights.
        plan.training.learning_rate = 0.001;
        plan.rating.time_share = 0.01;
    }
    if scale >= VERY_LONG_RUN {
        plan.training.learning_rate = 0.0005;
        // This keeps a run within 4 GB.
        plan.replay.max_positions = 24_000_000;
    }
    if scale >= LONGEST_RUN {
        shape.width = 1024;
        shape.value_hidden = 32;
    }

    let nodes = SelfPlaySettings::default().nodes as f64 * scale.powf(0.3);
    plan.selfplay.nodes = (4.0 * (nodes / 4.0).round()).clamp(16.0, 160.0) as u64;
    // AdamW forgets in 1 / (rate × decay) steps. A longer run needs a longer memory, or its later games are wasted.
    let thousandths = 1000.0 * TrainingSettings::default().weight_decay / scale.max(1.0).sqrt();
    plan.training.weight_decay = thousandths.round().max(10.0) / 1000.0;
    // A limit in generations is measured in their length, which must then stay. Other runs get about sixty.
    if plan.run.generations == 0 {
        let shortest = RunSettings::default().generation_seconds;
        plan.run.generation_seconds = (budget / plan.cores as f64).clamp(shortest, MAX_GENERATION_SECONDS).round();
    }
}

/// Makes a fork of a sparse network the last part of one longer run, whose first part had `parent_positions`
/// under `parent_rules`.
pub(crate) fn follow_parent(plan: &mut Plan, asked: &Config, parent_positions: u64, parent_rules: Rules) {
    if !plan.is_sparse() {
        return;
    }
    let own = core_minutes(plan);
    let earlier = DEFAULT_BUDGET * (parent_positions as f64 / DEFAULT_POSITIONS).powf(POSITIONS_POWER.recip());
    let mut whole =
        Plan { run: plan.run.clone(), pretrain: plan.pretrain.clone(), cores: plan.cores, ..Plan::default() };
    follow_budget(&mut whole, earlier);

    let training = &mut whole.training;
    let own_share = 1.0 / (1.0 + earlier / own);
    let decay_share = 1.0 - training.decay_start;
    let least_rate =
        if plan.pretraining().is_some() || plan.run.rules != parent_rules { FINE_TUNING_RATE } else { 0.0 };
    let rate = (training.learning_rate * (own_share / decay_share).min(1.0)).max(least_rate);
    training.learning_rate = format!("{rate:.1e}").parse().unwrap_or(rate);
    training.decay_start = (100.0 * (1.0 - decay_share / own_share).max(0.0)).round() / 100.0;

    let positions_after = |core_minutes: f64| DEFAULT_POSITIONS * (core_minutes / DEFAULT_BUDGET).powf(POSITIONS_POWER);
    let own_positions = positions_after(earlier + own) - positions_after(earlier);
    let window = (FORK_WINDOW_SHARE * own_positions).min(plan.replay.window_share * parent_positions as f64) as u64;
    whole.replay.min_positions = window.max(whole.replay.min_positions).min(plan.replay.max_positions);
    plan.copy_keys(&whole, |key| (FORK_KEYS.contains(&key) || key == "selfplay.nodes") && asked.is_open(key));
}

fn follow_cores(plan: &mut Plan, chooses_batch: bool) {
    // The batch doubles as the cores quadruple, which keeps the threads' waits for each other small and the steps many.
    let scale: usize = 1 << (plan.cores.max(2).next_power_of_two().ilog2().div_ceil(2) - 1).min(3);
    if !chooses_batch {
        plan.training.warmup_steps = LONG_WARMUP_STEPS;
    } else if scale > 1 {
        // A large batch costs Elo while the run has made few steps, and so did raising the learning rate with it.
        plan.training.first_batch_size = TrainingSettings::default().batch_size;
        plan.training.batch_size = scale * plan.training.first_batch_size;
    }
    // Publishing is the one part of the learner's work that its threads do not share.
    plan.replay.publish_positions = ReplaySettings::default().publish_positions * scale.div_ceil(2) as u64;
    plan.selfplay.backlog = SelfPlaySettings::default().backlog.max(BACKLOG_PER_CORE * plan.cores);
}

/// For the runs whose learning does not follow the cores: deep ones, and those that must be the same on any machine.
fn use_small_batches(plan: &mut Plan) {
    plan.training.batch_size = 1024;
    plan.training.warmup_steps = LONG_WARMUP_STEPS;
    plan.selfplay.backlog = 256;
}

/// Any other network's games cost far more than the sparse one's, so it learns more from each, and forgets less.
fn suit_deep_network(plan: &mut Plan) {
    use_small_batches(plan);
    plan.selfplay.nodes = 40;
    plan.selfplay.resign_score = 0.98;
    plan.replay.reuse = 3.0;
    plan.replay.window_share = 0.3;
    plan.training.learning_rate = 0.003;
    plan.training.weight_decay = 0.01;
    plan.training.policy_weight = 0.08;
    if let StrategySettings::Gumbel(gumbel) = &mut plan.search.strategy {
        gumbel.candidates = 8;
        gumbel.target.c_scale = 0.5;
        gumbel.gumbel_scale = 1.0;
        plan.search.tree.policy_temperature = 1.0;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_budget_chooses_what_is_not_set() {
        for (keys, expected) in [
            ("run.minutes=1", json!([15.0, 128, 16, 24, 12_000_000, 0.002, 0.2, 0.03])),
            ("run.minutes=2.5", json!([15.0, 256, 16, 32, 12_000_000, 0.002, 0.2, 0.03])),
            ("", json!([15.0, 256, 16, 48, 12_000_000, 0.002, 0.2, 0.03])),
            ("run.minutes=29", json!([29.0, 256, 16, 68, 12_000_000, 0.002, 0.117, 0.03])),
            ("run.minutes=30", json!([30.0, 512, 16, 68, 12_000_000, 0.001, 0.115, 0.01])),
            ("cores=12", json!([15.0, 512, 16, 84, 12_000_000, 0.001, 0.082, 0.01])),
            ("run.minutes=480", json!([120.0, 512, 16, 152, 24_000_000, 0.0005, 0.029, 0.01])),
            ("run.minutes=1920", json!([120.0, 1024, 32, 160, 24_000_000, 0.0005, 0.014, 0.01])),
            ("run.minutes=100000", json!([120.0, 1024, 32, 160, 24_000_000, 0.0005, 0.01, 0.01])),
            ("run.minutes=480 cpu_seconds=1200", json!([15.0, 256, 16, 48, 12_000_000, 0.002, 0.2, 0.03])),
            ("run.minutes=40 width=128 selfplay.nodes=7", json!([40.0, 128, 16, 7, 12_000_000, 0.001, 0.1, 0.01])),
            ("run.minutes=480 architecture=transformer", json!([15.0, 32, 64, 40, 12_000_000, 0.003, 0.01, 0.03])),
        ] {
            let values = Plan::of_keys(keys).keys();
            assert_eq!(json!(BUDGET_KEYS.map(|key| &values[key])), expected, "{keys}");
        }
    }

    #[test]
    fn a_fork_goes_on_from_as_far_as_its_parent_has_come() {
        for (keys, parent_positions, expected) in [
            ("", 0, json!([0.002, 0.3, 0.2, 16_384])),
            ("", 15_000_000, json!([0.0014, 0.0, 0.141, 468_378])),
            ("run.minutes=1", 379_000_000, json!([7.1e-7, 0.0, 0.02, 16_384])),
            ("run.minutes=1 pretrain.from=games pretrain.steps=9", 379_000_000, json!([3e-4, 0.0, 0.02, 16_384])),
            ("run.minutes=1 learning_rate=0.01 min_positions=5", 379_000_000, json!([0.01, 0.0, 0.02, 5])),
        ] {
            let mut plan = Plan::of_keys(keys);
            follow_parent(&mut plan, &Config::of_keys(keys).unwrap(), parent_positions, Rules::CHESS);
            let values = plan.keys();
            assert_eq!(json!(FORK_KEYS.map(|key| &values[key])), expected, "{keys}");
        }
    }

    #[test]
    fn the_cores_choose_what_is_not_set() {
        for (keys, expected) in [
            ("cores=1", json!([8192, 2048, 0])),
            ("cores=16", json!([8192, 4096, 2048])),
            ("cores=64", json!([16384, 8192, 2048])),
            ("cores=64 training.batch_size=4096 publish_positions=9", json!([9, 4096, 0])),
            ("cores=64 deterministic=true run.games=9", json!([8192, 1024, 0])),
        ] {
            let values = Plan::of_keys(keys).keys();
            assert_eq!(json!(CORE_KEYS.map(|key| &values[key])), expected, "{keys}");
        }
    }

    #[test]
    fn the_lists_name_every_key_that_the_rules_change() {
        let plan = resolve(&Config::of_keys("").unwrap(), Machine { cores: 4096 });
        let changes = plan.changes_since(&Plan::default());
        let changed: BTreeSet<_> = changes.iter().map(|change| change.key.as_str()).collect();
        // Ten minutes make short generations on any machine.
        let listed = BUDGET_KEYS.into_iter().filter(|&key| key != "run.generation_seconds");
        assert_eq!(changed, listed.chain(CORE_KEYS).chain(["selfplay.backlog"]).collect());
    }
}
