//! Keys as the user gave them, each with the place to name if it is wrong.

use std::path::{Path, PathBuf};

use lojfer_rules::text::excerpt;
use lojfer_search::keys;
use lojfer_store::directory::{RUN, SWEEP};
use lojfer_store::layout::{CONFIG, LATEST, PROVENANCE};
use lojfer_store::{text, toml_problem};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::Value;
use toml::de::DeTable;

use crate::ConfigError;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../../configs/", $name, ".toml")))),*] };
}

/// The name and the text of each built-in config.
pub(super) const BUILT_IN: &[(&str, &str)] = built_in!(
    "quick",
    "hour",
    "overnight",
    "resnet-cpu",
    "module",
    "resnet-gpu",
    "transformer-gpu",
    "alphazero",
    "grow",
    "imitate",
    "studies/value-targets",
    "studies/selfplay-search",
    "studies/inputs",
    "studies/forms",
    "studies/scaling",
    "studies/rules"
);
/// The built-in configs that are named for their time, so that whoever names one has asked for that time.
const NAMED_FOR_TIME: [&str; 2] = ["hour", "overnight"];
/// The first line of a config that Lojfer writes. Version 1 had none.
pub(super) const VERSION_LINE: &str = "# Lojfer config, version 2";
/// The values of `run.keep_mb` that version 1 stored without being asked.
const UNASKED_KEEP_MB: [u64; 3] = [2000, 4000, 50_000];
const MAX_KEYS: usize = 10_000;
/// The most files that one config may be made of, through `extend`.
const MAX_FILES: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// The tables that it stands in, and its own name.
    pub path: Vec<String>,
    /// An empty table is an entry too.
    pub value: Value,
    /// A file and line, or a command-line argument.
    pub place: String,
    /// Whether it comes from a run's or a sweep's directory, which may be someone else's.
    pub is_stored: bool,
    /// Whether it comes with a built-in config or an earlier run. Such a limit gives way to one that the user gives.
    pub is_inherited: bool,
}

/// The keys of one file, or of the command line.
pub(crate) type Layer = Vec<Entry>;

impl Entry {
    fn new(path: Vec<String>, value: Value, place: String) -> Self {
        Self { path, value, place, is_stored: false, is_inherited: false }
    }

    /// Its path with dots, as in `replay.reuse`.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> ConfigError {
        ConfigError(format!("{}: `{}`: {problem}", self.place, excerpt(&self.key())))
    }

    pub fn is_empty_table(&self) -> bool {
        self.value.as_object().is_some_and(serde_json::Map::is_empty)
    }

    /// The same entry without its outermost tables.
    pub fn below(&self, tables: usize) -> Self {
        Self { path: self.path[tables..].to_vec(), ..self.clone() }
    }
}

/// Reads arguments of the form `section.key=value`.
pub(crate) fn overrides(texts: &[String]) -> Result<Layer, ConfigError> {
    let read = |text: &String| {
        let place = format!("--set {}", excerpt(text));
        let (path, value) = text.split_once('=').ok_or_else(|| {
            ConfigError(format!("{place}: write it as SECTION.KEY=VALUE, for example selfplay.nodes=64"))
        })?;
        Ok(Entry::new(path.trim().split('.').map(str::to_owned).collect(), keys::typed(value), place))
    };
    texts.iter().map(read).collect()
}

/// Whether a run still has its config.
pub(crate) fn has_config(run: &Path) -> bool {
    let path = run.join(CONFIG);
    path.exists() && !text::read(&path).is_ok_and(|text| text.trim().is_empty())
}

/// Whether a file lies in a run's or a sweep's directory, by its own path or by where its links lead.
fn is_stored(file: &Path) -> bool {
    let is_marked = |folder: &Path| [RUN, SWEEP].iter().any(|kind| kind.marker(folder).exists());
    let is_beside_run = |path: &Path| {
        path.ends_with(CONFIG) && [LATEST, PROVENANCE].iter().any(|name| path.with_file_name(name).exists())
    };
    let mut paths = [file.to_owned()].into_iter().chain(file.canonicalize());
    paths.any(|path| is_beside_run(&path) || path.ancestors().skip(1).any(is_marked))
}

/// Follows `extend` from file to file. A file's layer comes after those of the files that it extends.
#[derive(Default)]
pub(crate) struct Reader {
    pub layers: Vec<Layer>,
    /// The files that are being read, the outermost first.
    open: Vec<PathBuf>,
    files: usize,
}

impl Reader {
    /// Reads the built-in config of that name, whatever lies in `folder`. Any other name is a path.
    pub fn named(&mut self, folder: &Path, name: &Path) -> Result<(), ConfigError> {
        let Some((name, text)) = BUILT_IN.iter().find(|(built_in, _)| name.as_os_str() == *built_in) else {
            return self.file(folder, name);
        };
        self.text(name, text, folder)?;
        for entry in self.layers.last_mut().into_iter().flatten() {
            entry.is_inherited = !NAMED_FOR_TIME.contains(name);
        }
        Ok(())
    }

    /// Reads a file or a run directory's config.
    pub fn file(&mut self, folder: &Path, name: &Path) -> Result<(), ConfigError> {
        let path = folder.join(name);
        let is_run = RUN.marker(&path).exists();
        let path = if is_run || path.join(CONFIG).is_file() { path.join(CONFIG) } else { path };
        if is_run && !has_config(path.parent().unwrap_or(folder)) {
            return Err(ConfigError(format!(
                "{}: it is missing or empty; restore it, or name the config that made the run, as in \
                 `lojfer train quick --out RUN`",
                path.display()
            )));
        }
        let text = text::read(&path).map_err(|error| {
            let names = BUILT_IN.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ");
            let path = path.display();
            ConfigError(format!("{path}: {error}; give a TOML file or one of the built-in configs: {names}"))
        })?;
        let canonical = path.canonicalize().unwrap_or(path.clone());
        if self.open.contains(&canonical) {
            return Err(ConfigError(format!("{} extends itself, in a circle", path.display())));
        }
        self.open.push(canonical);
        let first_layer = self.layers.len();
        self.text(&path.display().to_string(), &text, path.parent().unwrap_or(folder))?;
        if folder.join(name).is_dir() || is_stored(&path) {
            self.mark_stored(first_layer);
        }
        if is_run {
            let is_version_1 = !text.lines().any(|line| line == VERSION_LINE);
            for entry in self.layers.last_mut().into_iter().flatten() {
                entry.is_inherited = true;
                // An old run must delete nothing, unless its user chose that.
                if is_version_1 && entry.key() == "run.keep_mb" && UNASKED_KEEP_MB.iter().any(|&mb| entry.value == mb) {
                    entry.value = 0.into();
                }
            }
            if let Some(layer) = self.layers.last_mut() {
                add_later_keys(layer, &path);
            }
        }
        self.open.pop();
        Ok(())
    }

    /// Marks the keys of the layers from `first` on as stored.
    pub fn mark_stored(&mut self, first: usize) {
        for entry in self.layers[first..].iter_mut().flatten() {
            entry.is_stored = true;
        }
    }

    /// Reads a text that errors call `name`. The files that it extends are looked for in `folder`.
    pub fn text(&mut self, name: &str, text: &str, folder: &Path) -> Result<(), ConfigError> {
        self.files += 1;
        if self.files > MAX_FILES {
            return Err(ConfigError(format!("{name}: a config may be made of at most {MAX_FILES} files")));
        }
        let (bases, layer): (Layer, Layer) =
            entries(name, text)?.into_iter().partition(|entry| entry.path == ["extend"]);
        for entry in &bases {
            for base in entry.value.as_array().map_or(std::slice::from_ref(&entry.value), Vec::as_slice) {
                let base = base.as_str().ok_or_else(|| entry.error("give a config's name in quotes, or a list"))?;
                self.named(folder, base.as_ref()).map_err(|error| entry.error(error))?;
            }
        }
        self.layers.push(layer);
        Ok(())
    }
}

/// A run stores every key. One that it lacks came later, and gets the value that does what the run did.
fn add_later_keys(layer: &mut Layer, file: &Path) {
    let path = ["training", "tactical_weight"].map(str::to_owned).to_vec();
    if layer.iter().all(|entry| entry.path != path) {
        layer.push(Entry { is_inherited: true, ..Entry::new(path, 1.0.into(), file.display().to_string()) });
    }
}

/// JSON has no infinity or NaN. As text they are refused like any other word given for a number.
fn to_json(value: &toml::Value) -> Value {
    match value {
        toml::Value::Float(number) if !number.is_finite() => value.to_string().into(),
        toml::Value::Array(items) => items.iter().map(to_json).collect(),
        _ => serde_json::json!(value),
    }
}

/// The keys of a TOML text, in the order in which they are written.
fn entries(name: &str, text: &str) -> Result<Layer, ConfigError> {
    let invalid = |error| ConfigError(format!("{name}: {}", toml_problem(error, text)));
    let root = DeTable::parse(text).map_err(invalid)?;
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut found = Vec::new();
    let mut tables = vec![(Vec::new(), root.get_ref())];
    while let Some((table_path, table)) = tables.pop() {
        for (key, value) in table {
            let path = [&table_path[..], &[key.get_ref().to_string()]].concat();
            if let Some(inner) = value.get_ref().as_table().filter(|inner| !inner.is_empty()) {
                tables.push((path, inner));
            } else {
                let offset = key.span().start;
                let line = 1 + line_ends.partition_point(|&end| end < offset);
                let value = toml::Value::deserialize(value.clone().into_deserializer()).map_err(invalid)?;
                found.push((offset, Entry::new(path, to_json(&value), format!("{name}:{line}"))));
            }
            if found.len() + tables.len() > MAX_KEYS {
                return Err(ConfigError(format!("{name}: it has more than {MAX_KEYS} keys")));
            }
        }
    }
    found.sort_by_key(|&(offset, _)| offset);
    Ok(found.into_iter().map(|(_, entry)| entry).collect())
}
