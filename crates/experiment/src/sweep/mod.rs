//! Sweeps: variations of a config, each trained with several seeds under one budget, and then rated in one pool.

mod arms;
mod processes;
mod results;
mod scaling;

use std::path::Path;
use std::sync::atomic::AtomicBool;

use arms::Arm;
use lojfer_arena::{Openings, PlayStage, Table};
use lojfer_report::Report;
use lojfer_search::{Purpose, SearchSettings, keys};
use lojfer_store::directory::SWEEP;
use lojfer_store::layout::RESULTS;
use lojfer_store::provenance::Provenance;
use lojfer_store::{Directory, publish};
pub use results::{ArmResult, Results, RunResult};
pub use scaling::ScalingPoint;

use crate::config::source::{self, Entry, Layer, Reader};
use crate::config::{MAX_RUNS, SWEEP_TABLES, Seeds, SweepSettings};
use crate::run::stored_config;
use crate::{Config, ConfigError, RunError, memory};

const MAX_SLUG_CHARS: usize = 40;
/// The most arms that an error message lists.
const MAX_ARMS_LISTED: usize = 20;

/// One arm with one seed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepRun {
    /// The arm's name.
    pub arm: String,
    /// The seed.
    pub seed: u64,
    /// Its directory, within the sweep's. The name depends on the config, so a changed arm starts afresh.
    pub folder: String,
    /// Its config.
    pub config: Config,
}

impl SweepRun {
    fn new(arm: &Arm, seed: u64) -> Self {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        let slug: String = arm.name.chars().take(MAX_SLUG_CHARS).map(safe).collect();
        // Only what differs from the defaults counts, so that a version with more keys finds the same folder. Stored
        // folders were named when one learner thread was the default.
        let mut changes = Vec::new();
        for change in arm.written.stored_changes() {
            let is_old_default = change.key == "training.threads" && change.to == 1;
            if change.key != "run.seed" && !is_old_default {
                changes.push((change.key, change.to));
            }
        }
        let checksum = crc32fast::hash(serde_json::json!([arm.name, changes]).to_string().as_bytes());
        let mut config = arm.config.clone();
        config.run.seed = seed;
        Self { arm: arm.name.clone(), seed, folder: format!("runs/{slug}-{checksum:08x}/seed-{seed}"), config }
    }

    /// Whether it has spent its budget in the sweep directory `out`.
    pub fn is_finished(&self, out: &Path) -> bool {
        matches!(Provenance::read(&out.join(&self.folder)), Ok(Some(provenance)) if provenance.finished)
    }
}

/// A sweep's file, read and checked.
pub struct Sweep {
    settings: SweepSettings,
    baseline: String,
    arms: Vec<Arm>,
    runs: Vec<SweepRun>,
}

fn read_settings(entries: &[Entry]) -> Result<SweepSettings, ConfigError> {
    let mut settings = SweepSettings::default();
    for entry in entries.iter().filter(|entry| entry.path[0] == "sweep") {
        if entry.path.len() == 1 && entry.is_empty_table() {
            continue;
        }
        settings = keys::set(&settings, &entry.path[1..].join("."), &entry.value)
            .map_err(|error| entry.error(error.problem))?;
        SearchSettings::named(&settings.search, Purpose::Match).map_err(|error| entry.error(error.problem))?;
    }
    Ok(settings)
}

impl Sweep {
    /// Reads a TOML file or the built-in study of that name, and applies overrides as [`Config::load`] does.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, ConfigError> {
        let mut reader = Reader::default();
        reader.file(Path::new(""), path)?;
        let mut sweep_entries = Layer::new();
        let mut base = Vec::new();
        for layer in reader.layers.into_iter().chain([source::overrides(overrides)?]) {
            let (tables, keys): (Layer, Layer) =
                layer.into_iter().partition(|entry| SWEEP_TABLES.contains(&entry.path[0].as_str()));
            sweep_entries.extend(tables);
            base.push(keys);
        }
        let settings = read_settings(&sweep_entries)?;
        let first_seed = Config::from_layers(&base)?.run.seed;
        let arms = arms::expand(&sweep_entries, &base, &settings)?;
        let seeds = match &settings.seeds {
            Seeds::Count(count) => (first_seed..first_seed + count).collect(),
            Seeds::List(seeds) => seeds.clone(),
        };
        let refuse = |key: &str, problem: String| {
            let entry = sweep_entries.iter().rfind(|entry| entry.path == ["sweep", key]);
            match entry {
                Some(entry) => entry.error(&problem),
                None => ConfigError(format!("{}: {problem}", path.display())),
            }
        };
        if arms.len() * seeds.len() > MAX_RUNS {
            return Err(refuse(
                "seeds",
                format!("{} arms times {} seeds is more than {MAX_RUNS} runs", arms.len(), seeds.len()),
            ));
        }
        let baseline = if settings.baseline.is_empty() { arms[0].name.clone() } else { settings.baseline.clone() };
        if !arms.iter().any(|arm| arm.name == baseline) {
            let names: Vec<_> = arms.iter().take(MAX_ARMS_LISTED).map(|arm| format!("`{}`", arm.name)).collect();
            return Err(refuse("baseline", format!("there is no such arm; there are {}", names.join(", "))));
        }
        if !settings.book.is_empty() {
            Openings::from_book(settings.book.as_ref(), 0, &mut drop)
                .map_err(|error| refuse("book", error.to_string()))?;
        }
        // Seed by seed, so that a machine whose speed drifts favours no arm.
        let runs: Vec<_> =
            seeds.iter().flat_map(|&seed| arms.iter().map(move |arm| SweepRun::new(arm, seed))).collect();
        for run in &runs {
            run.config.check()?;
        }
        Ok(Self { settings, baseline, arms, runs })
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
        let directory = Directory::open(out, SWEEP)?;
        for run in &self.runs {
            let config = self.config_in(run, out)?;
            if !run.is_finished(out) {
                publish(&out.join(&run.folder).with_extension("toml"), config.to_toml().as_bytes())?;
            }
        }
        Ok(directory)
    }

    /// A run's config with the recipe that its arm's runs in `out` have begun with, so that all seeds are alike.
    fn config_in(&self, run: &SweepRun, out: &Path) -> Result<Config, RunError> {
        let mut config = run.config.clone();
        for sibling in self.runs.iter().filter(|other| other.arm == run.arm) {
            let folder = out.join(&sibling.folder);
            let Some(earlier) = stored_config(&folder)? else { continue };
            config.keep_choices_of(&earlier, |_| true);
            // A folder's name cannot tell a key that is set to its default from one that is left open.
            if let Some(key) = config.recipe_difference(&earlier) {
                let problem = format!("it was trained with another `{key}`; rename the arm, or choose another `--out`");
                return Err(RunError::refused(&folder, problem));
            }
            break;
        }
        Ok(config)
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
            memory::check_several(&run.config, at_once)?;
        }
        let _directory = self.open(out)?;
        let unrated = |run: &SweepRun| RunResult {
            arm: run.arm.clone(),
            seed: run.seed,
            folder: run.folder.clone(),
            elo: None,
            error: None,
        };
        let mut runs: Vec<_> = self.runs.iter().map(unrated).collect();
        let absolute_out = std::path::absolute(out).unwrap_or(out.to_owned());
        let mut record_end = |run: &SweepRun, error: Option<String>| {
            ended(run, error.as_deref());
            for result in runs.iter_mut().filter(|result| result.folder == run.folder) {
                result.error.clone_from(&error);
            }
        };
        processes::train_all(unfinished(), program, &absolute_out, self.cores_per_run(), stop, &mut record_end)?;
        let results = self.rate(out, runs, play)?;
        publish(&out.join(RESULTS), format!("{:#}\n", serde_json::json!(results)).as_bytes())?;
        publish(&out.join("results.csv"), Table::new(&results.arms).to_csv().as_bytes())?;
        publish(&out.join(Report::FILE), Report::of(out)?.html().as_bytes())?;
        Ok(results)
    }
}
