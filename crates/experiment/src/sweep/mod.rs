//! Sweeps: variations of a config, each trained with several seeds under one budget, and then rated in one pool.
//! Arms that differ in their rules are not rated, and show their games' balance.

mod arms;
mod balances;
mod folders;
mod latex;
mod processes;
mod results;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use arms::Arm;
pub use balances::ArmBalance;
use folders::{ArmFolder, begun_plan};
use lojfer_arena::{Openings, PlayStage};
use lojfer_report::Report;
use lojfer_search::{Purpose, keys};
use lojfer_store::directory::SWEEP;
use lojfer_store::layout::RESULTS;
use lojfer_store::provenance::{Change, Provenance};
use lojfer_store::{Directory, publish, publish_json};
pub use results::{ArmResult, Results, RunResult};

use crate::config::source::{self, Entry, Layer, Reader};
use crate::config::{MAX_RUNS, SWEEP_TABLES, Seeds, SweepSettings};
use crate::run::{Code, Inputs, check_trust, keep_choices, suit_parent};
use crate::{Config, ConfigError, Parts, Plan, RunError, disk, memory};

/// The most arms that an error message lists.
const MAX_ARMS_LISTED: usize = 20;

/// One arm with one seed.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct SweepRun {
    pub arm: String,
    pub seed: u64,
    /// Its directory, within the sweep's. The name depends on its keys and inputs, so a changed arm starts afresh.
    pub folder: String,
    pub plan: Plan,
    /// A digest of what its config names: code, a book, a parent and games. See [`Config::expect_inputs`].
    pub inputs: String,
}

impl SweepRun {
    /// Whether it has spent its budget in the sweep directory `out`.
    pub fn is_finished(&self, out: &Path) -> bool {
        matches!(Provenance::read(&out.join(&self.folder)), Ok(Some(provenance)) if provenance.finished)
    }
}

/// A sweep's file, read and checked.
pub struct Sweep {
    settings: SweepSettings,
    /// Its index among the arms.
    baseline: usize,
    arms: Vec<Arm>,
    /// One for each arm.
    folders: Vec<ArmFolder>,
    runs: Vec<SweepRun>,
    code: Code,
}

/// How an arm differs from the baseline beyond the keys that were varied.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SideEffects {
    /// The arm's name.
    pub arm: String,
    /// The defaults that have followed a varied key, from the baseline's value to the arm's.
    pub changes: Vec<Change>,
}

fn read_settings(entries: &[Entry], parts: &Parts) -> Result<SweepSettings, ConfigError> {
    let mut settings = SweepSettings::default();
    for entry in entries.iter().filter(|entry| entry.path[0] == "sweep") {
        if entry.path.len() == 1 && entry.is_empty_table() {
            continue;
        }
        settings = keys::set(&settings, &entry.path[1..].join("."), &entry.value)
            .map_err(|error| entry.error(error.problem))?;
        parts.searches.named(&settings.search, Purpose::Match).map_err(|error| entry.error(error.problem))?;
    }
    Ok(settings)
}

impl Sweep {
    /// Reads a TOML file or the built-in study of that name, and applies overrides as [`Config::load`] does. It
    /// then finds each arm's runs in the sweep directory `out`, and writes nothing.
    pub fn load(path: &Path, overrides: &[String], parts: &Parts, out: &Path) -> Result<Self, RunError> {
        let mut reader = Reader::default();
        reader.named(Path::new(""), path)?;
        let mut sweep_entries = Layer::new();
        let mut base = Vec::new();
        for layer in reader.layers.into_iter().chain([source::overrides(overrides)?]) {
            let (tables, keys): (Layer, Layer) =
                layer.into_iter().partition(|entry| SWEEP_TABLES.contains(&entry.path[0].as_str()));
            sweep_entries.extend(tables);
            base.push(keys);
        }
        let settings = read_settings(&sweep_entries, parts)?;
        let first_seed = Config::from_layers(&base, parts)?.values.run.seed;
        let mut arms = arms::expand(&sweep_entries, &base, &settings, parts)?;
        let seeds: Vec<u64> = match &settings.seeds {
            Seeds::Count(count) => (first_seed..first_seed + count).collect(),
            Seeds::List(seeds) => seeds.clone(),
        };
        let refuse = |key: &str, problem: String| {
            let entry = sweep_entries.iter().rfind(|entry| entry.path == ["sweep", key]);
            RunError::from(match entry {
                Some(entry) => entry.error(&problem),
                None => ConfigError(format!("{}: {problem}", path.display())),
            })
        };
        if arms.len() * seeds.len() > MAX_RUNS {
            let problem = format!("{} arms times {} seeds is more than {MAX_RUNS} runs", arms.len(), seeds.len());
            return Err(refuse("seeds", problem));
        }
        let is_baseline = |arm: &Arm| settings.baseline.is_empty() || arm.name == settings.baseline;
        let Some(baseline) = arms.iter().position(is_baseline) else {
            let names: Vec<_> = arms.iter().take(MAX_ARMS_LISTED).map(|arm| format!("`{}`", arm.name)).collect();
            return Err(refuse("baseline", format!("there is no such arm; there are {}", names.join(", "))));
        };
        let code = Code::of(arms.iter().map(|arm| &arm.plan))?;
        let mut folders = Vec::new();
        for arm in &mut arms {
            let folder = ArmFolder::find(out, arm, &Inputs::of_run(&arm.plan, &code)?)?;
            suit_parent(&mut arm.plan, &arm.config)?;
            // Later seeds are like the first, whatever the recipe is by now.
            if let Some(earlier) = begun_plan(&out.join(&folder.path), parts)? {
                keep_choices(&mut arm.plan, &arm.config, &earlier);
            }
            folders.push(folder);
        }
        // Seed by seed, so that a machine whose speed drifts favours no arm.
        let mut runs = Vec::new();
        for seed in seeds {
            for (arm, ArmFolder { path, inputs, .. }) in arms.iter().zip(&folders) {
                let mut plan = arm.plan.clone();
                plan.set("run.seed", &seed.into()).map_err(|error| refuse("seeds", error.problem))?;
                let folder = format!("{path}/seed-{seed}");
                runs.push(SweepRun { arm: arm.name.clone(), seed, folder, plan, inputs: inputs.clone() });
            }
        }
        let sweep = Self { settings, baseline, arms, folders, runs, code };
        sweep.check_games().map_err(|(key, problem)| refuse(key, problem))?;
        Ok(sweep)
    }

    /// Refuses now a key of `[sweep]` that the games after the runs could not obey.
    fn check_games(&self) -> Result<(), (&'static str, String)> {
        let SweepSettings { book, movetime, checkpoints, search, .. } = &self.settings;
        if !self.has_several_rules() {
            let read = || Openings::from_book(book.as_ref(), self.arms[0].plan.run.rules, 0, &mut drop).map(drop);
            return if book.is_empty() { Ok(()) } else { read().map_err(|error| ("book", error.to_string())) };
        }
        let named = self.arms[0].config.parts.searches.named(search, Purpose::Match);
        let lacks_temperature = !named.is_ok_and(|search| keys::of(&search).contains_key("temperature"));
        let misfits = [
            ("book", !book.is_empty()),
            ("movetime", *movetime > 0),
            ("checkpoints", *checkpoints > 0),
            ("search", lacks_temperature),
        ];
        let problem = "the arms differ in their rules, so each run plays itself as in `lojfer balance`; leave this out";
        misfits.into_iter().find(|&(_, is_set)| is_set).map_or(Ok(()), |(key, _)| Err((key, problem.to_owned())))
    }

    /// Allows the Python code of a stored run that the sweep's file extends, as [`Config::trust_code`] does.
    pub fn trust_code(&mut self) {
        for arm in &mut self.arms {
            arm.config.trust_code();
        }
    }

    /// The arm that the others are rated against.
    pub fn baseline(&self) -> &str {
        &self.arms[self.baseline].name
    }

    /// A line for each arm that has run in `out` before and now starts afresh, with the cause.
    pub fn fresh_starts(&self, out: &Path) -> Vec<String> {
        self.arms.iter().zip(&self.folders).filter_map(|(arm, folder)| folder.fresh_start(out, arm)).collect()
    }

    /// The arms that differ from the baseline in more than was varied. Those that have begun in `out` count as they
    /// have run.
    pub fn side_effects(&self, out: &Path) -> Result<Vec<SideEffects>, RunError> {
        let plan = |index: usize| {
            let arm = &self.arms[index];
            let begun = begun_plan(&out.join(&self.folders[index].path), &arm.config.parts);
            begun.map(|begun| begun.unwrap_or_else(|| arm.plan.clone()))
        };
        let baseline_plan = plan(self.baseline)?;
        let mut all = Vec::new();
        for (index, arm) in self.arms.iter().enumerate() {
            let mut changes = plan(index)?.changes_since(&baseline_plan);
            // A key that only one of the two has comes with its search or its architecture.
            changes.retain(|change| !change.from.is_null() && !change.to.is_null());
            changes.retain(|change| !arm.explains(&change.key) && !self.arms[self.baseline].explains(&change.key));
            if !changes.is_empty() {
                all.push(SideEffects { arm: arm.name.clone(), changes });
            }
        }
        Ok(all)
    }

    /// Its runs, in the order in which they start.
    pub fn runs(&self) -> &[SweepRun] {
        &self.runs
    }

    /// The cores that each run has to itself.
    pub fn cores_per_run(&self) -> usize {
        self.settings.cores_per_run
    }

    fn open(&self, out: &Path) -> Result<Directory, RunError> {
        for arm in &self.arms {
            check_trust(&arm.config, &self.code)?;
        }
        let directory = Directory::open(out, SWEEP)?;
        for folder in &self.folders {
            folder.create(out)?;
        }
        for run in self.runs.iter().filter(|run| !run.is_finished(out)) {
            publish(&out.join(&run.folder).with_extension("toml"), run.plan.to_toml().as_bytes())?;
        }
        Ok(directory)
    }

    /// Makes the directory, and writes each unfinished run's config as `FOLDER.toml`, for training it elsewhere.
    pub fn prepare(&self, out: &Path) -> Result<(), RunError> {
        self.open(out).map(drop)
    }

    /// Trains the runs that `out` lacks, each in a process of the `lojfer` binary `program`, and rates them all through
    /// `play`. `ended` hears of each run, with the cause if it failed.
    pub fn run(
        &self,
        program: &Path,
        out: &Path,
        stop: &AtomicBool,
        ended: &mut dyn FnMut(&SweepRun, Option<&str>),
        play: &mut PlayStage,
    ) -> Result<Results, RunError> {
        let unfinished = || self.runs.iter().filter(|run| !run.is_finished(out));
        let at_once = (lojfer_eval::cores() / self.cores_per_run()).min(unfinished().count()).max(1);
        for run in unfinished() {
            memory::check_several(&run.plan, at_once)?;
        }
        disk::check_several(unfinished().map(|run| (&run.plan, out.join(&run.folder))), out)?;
        let _directory = self.open(out)?;
        let absolute_out = std::path::absolute(out).unwrap_or(out.to_owned());
        let mut errors = HashMap::new();
        let mut record_end = |run: &SweepRun, error: Option<String>| {
            ended(run, error.as_deref());
            errors.insert(run.folder.clone(), error);
        };
        processes::train_all(unfinished(), program, &absolute_out, self.cores_per_run(), stop, &mut record_end)?;
        let unrated = |SweepRun { arm, seed, folder, .. }| {
            let error = errors.remove(&folder).flatten();
            RunResult { arm, seed, folder, elo: None, error }
        };
        let runs = self.runs.iter().cloned().map(unrated).collect();
        let results = if self.has_several_rules() { self.weigh(out, runs, stop)? } else { self.rate(out, runs, play)? };
        publish_json(&out.join(RESULTS), &results)?;
        publish(&out.join("results.csv"), results.table().to_csv().as_bytes())?;
        publish(&out.join("results.tex"), latex::table(&results).as_bytes())?;
        let report = Report::of(out)?;
        publish(&out.join(Report::FILE), report.html().as_bytes())?;
        for (name, svg) in report.figures() {
            publish(&out.join("figures").join(name), svg.as_bytes())?;
        }
        Ok(results)
    }
}
