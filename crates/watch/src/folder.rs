//! Finding the runs in the watched directory. The page names a run from this list, and never a path.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::http::StatusCode;
use lojfer_store::directory::{RUN, SWEEP};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::error::{RequestError, Result};
use crate::sweeps::{self, Sweep};

/// Enough for the runs of a sweep within a folder of experiments.
const MAX_DEPTH: usize = 5;
const MAX_FOLDERS: usize = 5000;
/// A listing is cached for this many times as long as it took to make, so that a large directory costs little.
const CACHE_TIME_FACTOR: u32 = 200;
const MAX_CACHE_TIME: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Run {
    /// Its path within the directory, or the directory's own name if that is the run.
    pub name: String,
    /// What people call it: its name, or in a sweep its arm and seed.
    pub label: String,
    /// The runs of a group are seeds of one arm, and share a line in the charts.
    pub group: String,
    pub root: PathBuf,
}

impl Run {
    /// A run that is in no sweep. Its root has no links in it.
    pub fn new(name: &str, root: PathBuf) -> Self {
        Self { name: name.to_owned(), label: name.to_owned(), group: name.to_owned(), root }
    }

    /// Passes on the path of one of its files, unless that is a link which leads out of the run.
    pub fn confined(&self, path: PathBuf) -> Result<PathBuf> {
        match path.canonicalize() {
            Ok(target) if !target.starts_with(&self.root) => {
                let text = format!("{}: it is a link that leaves the run, so it is not read", path.display());
                Err(RequestError::new(StatusCode::FORBIDDEN, text))
            }
            _ => Ok(path),
        }
    }
}

/// A file and when it was written. As a cache's key, it notices a file that has been replaced.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FileVersion {
    pub path: PathBuf,
    modified: SystemTime,
}

impl FileVersion {
    pub fn of(path: PathBuf) -> std::io::Result<Self> {
        let modified = path.metadata()?.modified()?;
        Ok(Self { path, modified })
    }
}

/// A request about one run.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunRequest {
    pub run: String,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub runs: Vec<Run>,
    pub sweeps: Vec<Sweep>,
    pub problems: Vec<String>,
    expires: Option<Instant>,
}

/// The watched directory, if there is one.
pub(crate) struct Folder {
    root: Option<PathBuf>,
    cache: Mutex<Arc<Listing>>,
}

impl Folder {
    pub fn new(root: Option<&Path>) -> Self {
        Self { root: root.map(Path::to_owned), cache: Mutex::default() }
    }

    /// The directory as the user named it.
    pub fn name(&self) -> Option<String> {
        self.root.as_ref().map(|root| root.display().to_string())
    }

    /// The directory however it was named, and whether or not it exists yet.
    pub fn key(&self) -> String {
        let Some(root) = self.root.as_ref().and_then(|root| std::path::absolute(root).ok()) else {
            return String::new();
        };
        let resolve = |above: &Path| Some(above.canonicalize().ok()?.join(root.strip_prefix(above).ok()?));
        let real = root.ancestors().find_map(resolve).unwrap_or_default();
        real.components().collect::<PathBuf>().display().to_string()
    }

    pub fn listing(&self) -> Arc<Listing> {
        let mut cache = self.cache.lock();
        let began = Instant::now();
        if cache.expires.is_none_or(|expires| began >= expires) {
            let root = self.root.as_ref().and_then(|root| root.canonicalize().ok());
            let listing = root.map(|root| list(&root)).unwrap_or_default();
            let lifetime = (CACHE_TIME_FACTOR * began.elapsed()).min(MAX_CACHE_TIME);
            *cache = Arc::new(Listing { expires: Some(began + lifetime), ..listing });
        }
        Arc::clone(&cache)
    }

    pub fn run(&self, name: &str) -> Result<Run> {
        let found = self.listing().runs.iter().find(|run| run.name == name).cloned();
        let problem = format!("there is no run `{}` in this directory", lojfer_rules::text::excerpt(name));
        found.ok_or(RequestError::new(StatusCode::NOT_FOUND, problem))
    }
}

/// Breadth first, and without following links.
fn list(root: &Path) -> Listing {
    let mut listing = Listing::default();
    let mut folders = vec![(root.to_owned(), 0)];
    for index in 0..MAX_FOLDERS {
        let Some((folder, depth)) = folders.get(index).cloned() else { break };
        match RUN.is_at(&folder) {
            Ok(true) => listing.runs.push(Run::new(&name_within(root, &folder), folder)),
            Ok(false) if depth < MAX_DEPTH => {
                if SWEEP.marker(&folder).exists() {
                    listing.sweeps.push(Sweep { name: name_within(root, &folder), root: folder.clone() });
                }
                for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                    let path = entry.path();
                    match entry.file_type() {
                        Ok(kind) if kind.is_dir() => folders.push((path, depth + 1)),
                        Ok(kind) if kind.is_symlink() && RUN.marker(&path).exists() => {
                            let problem = format!("{}: a link is not followed; watch it by itself", path.display());
                            listing.problems.push(problem);
                        }
                        _ => {}
                    }
                }
            }
            Ok(false) => {}
            Err(error) => listing.problems.push(error.to_string()),
        }
    }
    if folders.len() > MAX_FOLDERS {
        listing.problems.push(format!("only the first {MAX_FOLDERS} folders were searched for runs"));
    }
    listing.runs.sort_by(|a, b| a.name.cmp(&b.name));
    for sweep in &listing.sweeps {
        sweeps::name_runs(sweep, sweep.root == root, &mut listing.runs);
    }
    listing
}

/// The folder's path from the root, or its own name if it is the root.
fn name_within(root: &Path, folder: &Path) -> String {
    let name = match folder.strip_prefix(root) {
        Ok(relative) if folder != root => relative.as_os_str(),
        _ => folder.file_name().unwrap_or_default(),
    };
    name.to_string_lossy().into_owned()
}
