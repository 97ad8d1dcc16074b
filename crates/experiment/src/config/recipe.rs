//! The settings of a sparse run that follow from its budget. docs/training.md gives the rule and its evidence.

use serde_json::{Value, json};

use super::{Config, RunSettings};

/// The budget of the default run on two cores, in core-minutes.
const QUICK: f64 = 20.0;
// What one core does in a minute of the default run. They turn budgets of other kinds into core-minutes.
const GAMES_PER_CORE_MINUTE: f64 = 7e3;
const EVALUATIONS_PER_CORE_MINUTE: f64 = 3e7;
const SAMPLES_PER_CORE_MINUTE: f64 = 2.5e6;

/// The nearest of a run's limits, in core-minutes.
fn core_minutes(run: &RunSettings, cores: usize) -> f64 {
    let minutes_by_generations = run.generations as f64 * run.generation_seconds / 60.0;
    let limits = [
        run.minutes * cores as f64,
        minutes_by_generations * cores as f64,
        run.cpu_seconds / 60.0,
        run.games as f64 / GAMES_PER_CORE_MINUTE,
        run.generations as f64 * run.generation_games as f64 / GAMES_PER_CORE_MINUTE,
        run.evaluations as f64 / EVALUATIONS_PER_CORE_MINUTE,
        run.samples as f64 / SAMPLES_PER_CORE_MINUTE,
    ];
    limits.into_iter().filter(|&limit| limit > 0.0).fold(f64::MAX, f64::min)
}

/// Each key of the recipe, with its value for a run of this many core-minutes that lasts about `minutes`.
fn recipe(core_minutes: f64, minutes: f64) -> Vec<(&'static str, Value)> {
    let scale = core_minutes / QUICK;
    let width = if scale < 3.0 { 128 } else { 256 };
    vec![
        ("run.generation_seconds", json!(minutes.clamp(15.0, 240.0).round())),
        ("run.keep_mb", json!(2000)),
        ("network.inputs", json!("threats")),
        ("network.width", json!(width)),
        ("network.value_hidden", json!(16)),
        ("selfplay.nodes", json!(40)),
        ("replay.td_lambda", json!(0.8)),
        ("replay.max_positions", json!(12_000_000)),
        ("training.learning_rate", json!(0.003)),
        ("rating.time_share", json!(if scale < 3.0 { 0.03 } else { 0.01 })),
    ]
}

/// The keys that the recipe chooses.
pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    recipe(QUICK, QUICK).into_iter().map(|(key, _)| key)
}

impl Config {
    /// Chooses the recipe's keys for a sparse run on `cores`, but for those that `is_set` and those of another search.
    pub(super) fn fit_recipe(&mut self, cores: usize, is_set: impl Fn(&str) -> bool) {
        if !self.is_sparse() {
            return;
        }
        let core_minutes = core_minutes(&self.run, cores);
        // A limit in generations is measured in their length, which must then stay.
        let minutes = if self.run.generations > 0 { 0.0 } else { core_minutes / cores as f64 };
        let own_keys = self.keys();
        for (key, value) in recipe(core_minutes, minutes) {
            if own_keys.contains_key(key) && !is_set(key) {
                self.set_key(key, &value);
            }
        }
    }
}
