//! From a sweep's tables to its arms: the named ones, times the grid, times the random draws.

use lojfer_search::strategy::Random;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::settings::{MAX_RUNS, SweepSettings};
use crate::config::qualify;
use crate::config::source::{Entry, Layer};
use crate::{Config, ConfigError};

/// The arm that changes nothing.
const BASE: &str = "base";
/// Keys that all arms share.
const SHARED: [&str; 4] = ["run.seed", "run.cores", "run.workers", "run.deterministic"];
/// Keys that they share unless the sweep says otherwise.
const BUDGETS: [&str; 6] =
    ["run.minutes", "run.games", "run.generations", "run.evaluations", "run.samples", "run.cpu_seconds"];

pub(super) struct Arm {
    pub name: String,
    /// Fitted to the cores of one run.
    pub config: Config,
    /// Before that, so that it is the same on every machine.
    pub written: Config,
}

impl Arm {
    fn new(name: String, layers: &[Layer], settings: &SweepSettings) -> Result<Self, ConfigError> {
        let written = Config::as_written(layers)?;
        Ok(Self { name, config: written.fitted(settings.cores_per_run), written: written.config })
    }
}

/// Some keys, and what an arm's name says of them.
#[derive(Clone, Default)]
struct Choice {
    words: Vec<String>,
    keys: Layer,
}

impl Choice {
    fn of(entry: &Entry, value: Value) -> Self {
        let word = format!("{}={}", entry.path[1], value.as_str().map_or(value.to_string(), str::to_owned));
        Self { words: vec![word], keys: vec![Entry { value, ..entry.clone() }] }
    }

    fn and(&self, other: &Self) -> Self {
        Self { words: [&self.words[..], &other.words].concat(), keys: [&self.keys[..], &other.keys].concat() }
    }
}

/// The entry under its section and key, if arms may differ in it.
fn varied(entry: &Entry) -> Result<Entry, ConfigError> {
    let entry = qualify(entry)?.ok_or_else(|| entry.error("name a key of this section"))?;
    match SHARED.contains(&entry.path.join(".").as_str()) {
        true => Err(entry.error("all arms share their cores and seeds; set this in [run] or [sweep]")),
        false => Ok(entry),
    }
}

/// The entries in a table, without its name. A later one replaces an earlier one of the same path.
fn table(entries: &[Entry], name: &str) -> Result<Layer, ConfigError> {
    let mut found = Layer::new();
    for entry in entries.iter().filter(|entry| entry.path[0] == name) {
        match (entry.path.len(), found.iter_mut().find(|earlier| earlier.path == entry.path[1..])) {
            (1, _) if entry.is_empty_table() => {}
            (1, _) => return Err(entry.error(format!("it must be a table, under [{name}]"))),
            (_, Some(earlier)) => *earlier = entry.below(1),
            (_, None) => found.push(entry.below(1)),
        }
    }
    Ok(found)
}

fn named(entries: &[Entry]) -> Result<Vec<Choice>, ConfigError> {
    let mut arms: Vec<Choice> = Vec::new();
    for entry in entries {
        let words = entry.path[..1].to_vec();
        let index = arms.iter().position(|arm| arm.words == words).unwrap_or(arms.len());
        arms.extend((index == arms.len()).then(|| Choice { words, keys: Layer::new() }));
        match entry.path.len() {
            1 if entry.is_empty_table() => {}
            1 => return Err(entry.error("an arm is a table of keys, such as { replay.reuse = 2 }")),
            _ => arms[index].keys.push(varied(&entry.below(1))?),
        }
    }
    Ok(arms)
}

fn listed(entry: &Entry) -> Result<Vec<Choice>, ConfigError> {
    let values = entry.value.as_array().filter(|values| (1..=MAX_RUNS).contains(&values.len()));
    let values = values.ok_or_else(|| entry.error(format!("give a list of 1 to {MAX_RUNS} values, such as [1, 2]")))?;
    let key = varied(entry)?;
    Ok(values.iter().map(|value| Choice::of(&key, value.clone())).collect())
}

fn drawn(entry: &Entry, random: &mut Random) -> Result<Choice, ConfigError> {
    let (scale, key) = entry.path.split_last().expect("an entry has a name");
    if key.is_empty() || !["uniform", "log"].contains(&scale.as_str()) {
        return Ok(listed(entry)?.choose(random).cloned().unwrap_or_default());
    }
    let ends = serde_json::from_value::<[f64; 2]>(entry.value.clone()).ok();
    let is_fit = |&[low, high]: &[f64; 2]| low < high && (scale != "log" || low > 0.0);
    let problem = "give the two ends, the lower first, and above 0 for `log`";
    let ([low, high], share) = (ends.filter(is_fit).ok_or_else(|| entry.error(problem))?, random.random::<f64>());
    let key = varied(&Entry { path: key.to_vec(), ..entry.clone() })?;
    let value = if scale == "log" { low * (high / low).powf(share) } else { low + (high - low) * share };
    // `uniform = [0, 1]` for a share means its fractions too.
    let takes_fractions = Config::default().keys().get(&key.path.join(".")).is_some_and(Value::is_f64);
    Ok(Choice::of(
        &key,
        match entry.value[0].is_i64() && entry.value[1].is_i64() && !takes_fractions {
            true => json!(value.round() as i64),
            false => json!(format!("{value:.2e}").parse().unwrap_or(value).clamp(low, high)),
        },
    ))
}

/// `entries` are those of the sweep's own tables, and `base` the layers of its config.
pub(super) fn expand(entries: &[Entry], base: &[Layer], settings: &SweepSettings) -> Result<Vec<Arm>, ConfigError> {
    let (named, random_keys) = (named(&table(entries, "arms")?)?, table(entries, "random")?);
    let mut random = Random::seed_from_u64(settings.seed);
    let sample = |_| random_keys.iter().try_fold(Choice::default(), |all, key| Ok(all.and(&drawn(key, &mut random)?)));
    let samples = (0..if random_keys.is_empty() { 0 } else { settings.samples }).map(sample);
    let (has_names, mut axes) = (!named.is_empty(), vec![named]);
    axes.extend(table(entries, "grid")?.iter().map(listed).collect::<Result<Vec<_>, _>>()?);
    axes.push(samples.collect::<Result<_, ConfigError>>()?);
    axes.retain(|axis| !axis.is_empty());
    let count = axes.iter().fold(1, |count, axis| axis.len().saturating_mul(count));
    if axes.is_empty() || count > MAX_RUNS {
        let problem = format!("a sweep needs [arms], [grid] or [random], which make at most {MAX_RUNS} arms");
        return Err(ConfigError(entries.last().map_or(problem.clone(), |last| format!("{}: {problem}", last.place))));
    }

    let product = |all: Vec<Choice>, axis: &Vec<Choice>| {
        all.iter().flat_map(|one| axis.iter().map(|other| one.and(other))).collect()
    };
    let mut arms: Vec<Arm> = Vec::new();
    for Choice { words, keys } in axes.iter().fold(vec![Choice::default()], product) {
        let budget = keys.iter().find(|entry| BUDGETS.contains(&entry.path.join(".").as_str()));
        if let Some(entry) = budget.filter(|_| !settings.unequal_budgets) {
            return Err(entry.error("all arms share their budget; set this in [run], or set `sweep.unequal_budgets`"));
        }
        let new = Arm::new(words.join(" "), &[base, &[keys]].concat(), settings)?;
        // A draw may come up twice.
        if !arms.iter().any(|arm| arm.name == new.name) {
            arms.push(new);
        }
    }
    if !has_names || arms.len() == 1 && arms[0].name != BASE {
        let base = Arm::new(BASE.to_owned(), base, settings)?;
        match arms.iter().position(|arm| arm.config == base.config) {
            Some(index) => arms[..=index].rotate_right(1),
            None => arms.insert(0, base),
        }
    }
    Ok(arms)
}
