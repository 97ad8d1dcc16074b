//! Players as users name them: `runs/a@12,search=gumbel,nodes=64`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lojfer_engine::name::{Keys, as_text, check_keys, split, take_count};
use lojfer_engine::{Network, Weakening};
use lojfer_eval::Placement;
use lojfer_models::{Loaded, Loader, Source};
use lojfer_search::{Searches, keys};
use serde_json::Value;

use super::{DEFAULT_TIMEOUT, EngineCommand, Kind, Player};
use crate::files::read_toml;
use crate::{Allowance, ArenaError};

const WRITES: &str = "writes";
const ENGINE_KEYS: [&str; 3] = ["timeout", WRITES, "option.NAME"];
const FORMS: &str = "a player is default, random, material, uniform, a network file, a run directory, RUN@GENERATION, \
                     uci:COMMAND or a TOML file, and settings follow as in `,nodes=64`";

type BuildResult<T> = Result<T, Box<dyn std::error::Error>>;

/// All that players' names can stand for in a program.
#[derive(Clone, Default)]
pub struct Catalogue {
    /// Loads their models.
    pub loader: Loader,
    /// The values of their key `search`.
    pub searches: Searches,
}

/// A player file's `player` and its other keys.
fn read_file(path: &Path) -> Result<(String, Keys), String> {
    let mut keys: Keys = read_toml(path)?;
    if let Some(Value::Object(options)) = keys.get("option").cloned() {
        keys.shift_remove("option");
        keys.extend(options.into_iter().map(|(name, value)| (format!("option.{name}"), value)));
    }
    match keys.shift_remove("player") {
        Some(Value::String(player)) => Ok((player, keys)),
        _ => Err("a player file needs a line such as player = \"runs/quick\"".to_owned()),
    }
}

/// A command's words, by the system's own rules of quoting. On Windows a backslash is part of a path.
fn split_command(command: &str) -> Option<Vec<String>> {
    #[cfg(windows)]
    return Some(winsplit::split(command));
    #[cfg(not(windows))]
    shlex::split(command)
}

/// The engine of the player `uci:COMMAND`, from the keys that are not common to all players.
fn engine_command(command: &str, mut keys: Keys) -> BuildResult<EngineCommand> {
    let timeout = take_count(&mut keys, "timeout")?.map_or(DEFAULT_TIMEOUT, Duration::from_secs);
    let option = |(key, value): (&String, &Value)| Some((key.strip_prefix("option.")?.to_owned(), as_text(value)));
    let options = keys.iter().filter_map(option).collect();
    keys.retain(|key, _| !key.starts_with("option."));
    check_keys(&keys, ENGINE_KEYS.into_iter())?;
    // A program's path is taken as it is, spaces and all.
    let words = if Path::new(command).is_file() { Some(vec![command.to_owned()]) } else { split_command(command) };
    let words = words.filter(|words| !words.is_empty()).ok_or("the command is empty or has an open quotation mark")?;
    Ok(EngineCommand { words, options, timeout })
}

/// A player's name, read but not yet loaded.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct PlayerSpec {
    /// A built-in player, such as `default`, or `uci:COMMAND`; with a network file, the name that led to it.
    pub head: String,
    pub network: Option<PathBuf>,
    /// Its settings, with its `name`.
    pub keys: Keys,
}

impl PlayerSpec {
    /// Reads a name and settings, and any player file that it names. docs/arena.md has the forms.
    pub fn read(text: &str) -> Result<Self, ArenaError> {
        let (head, own_keys) = split(text);
        let read = || {
            if !head.to_lowercase().ends_with(".toml") || head.starts_with("uci:") {
                return Self::new(head, own_keys, Path::new(""), text);
            }
            let (named, file_keys) = read_file(head.as_ref())?;
            let (inner, mut keys) = split(&named);
            keys.extend(file_keys.into_iter().chain(own_keys));
            Self::new(inner, keys, Path::new(head).parent().unwrap_or(Path::new("")), text)
        };
        read().map_err(|problem| ArenaError::in_player(text, problem))
    }

    /// The network in a file, under this name and with no settings.
    pub fn of_file(name: &str, network: PathBuf) -> Self {
        Self { head: name.to_owned(), network: Some(network), keys: Keys::new() }
    }

    /// Where its evaluator comes from. `random` and outside engines have none.
    pub fn source(&self) -> Result<Source, ArenaError> {
        let source = self.network.clone().map(Source::File).or_else(|| Source::built_in(&self.head));
        source.ok_or_else(|| ArenaError::Input(format!("`{}` has no network", self.head)))
    }

    /// Whether this head names a player by itself, and is therefore no path.
    pub(crate) fn is_built_in(head: &str) -> bool {
        head == "random" || Source::built_in(head).is_some()
    }

    /// Paths are taken from `base`.
    fn new(head: &str, mut keys: Keys, base: &Path, name: &str) -> Result<Self, String> {
        keys.entry("name").or_insert(name.into());
        if head.starts_with("uci:") || Self::is_built_in(head) {
            return Ok(Self { head: head.to_owned(), network: None, keys });
        }
        let is_known_form = base.join(head).exists() || head.contains('@');
        let explain = |problem| if is_known_form { format!("{problem}") } else { format!("{problem}; {FORMS}") };
        let network = Source::find(head, base).map_err(explain)?.file().map(Path::to_owned);
        let absolute = std::path::absolute(base.join(head)).map_err(|error| error.to_string())?;
        Ok(Self { head: absolute.to_string_lossy().into_owned(), network, keys })
    }
}

impl Player {
    /// Reads a player's name and settings, and loads its network. docs/arena.md has the forms.
    pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, ArenaError> {
        Self::load(PlayerSpec::read(text)?, catalogue)
    }

    /// Checks a player's settings, and loads its network.
    pub fn load(mut spec: PlayerSpec, catalogue: &Catalogue) -> Result<Self, ArenaError> {
        let name = spec.keys.shift_remove("name").map_or(spec.head.clone(), |name| as_text(&name));
        let player = Self::build(spec, catalogue).map_err(|problem| ArenaError::in_player(&name, problem))?;
        Ok(Self { name, ..player })
    }

    fn build(mut spec: PlayerSpec, catalogue: &Catalogue) -> BuildResult<Self> {
        let mut keys = std::mem::take(&mut spec.keys);
        let mut player = Self::random();
        player.allowance = Allowance::take(&mut keys)?;
        if spec.network.is_none() && spec.head == "random" {
            check_keys(&keys, std::iter::empty())?;
            return Ok(player);
        }
        player.source.insert("player".to_owned(), spec.head.as_str().into());
        if let Some(command) = spec.head.strip_prefix("uci:") {
            if let Some(files) = keys.shift_remove(WRITES) {
                player.outputs = std::env::split_paths(&as_text(&files)).collect();
                player.source.insert(WRITES.to_owned(), files);
            }
            player.kind = Kind::Engine(engine_command(command, keys)?);
            return Ok(player);
        }

        let weakening = Weakening::take(&mut keys)?;
        let placement_keys = keys::of(&Placement::default());
        player
            .source
            .extend(keys.clone().into_iter().filter(|(key, _)| placement_keys.contains_key(key) || key == "rules"));
        let source = spec.source()?;
        let searching = lojfer_engine::Player::from_keys(keys, &catalogue.searches, |placement| {
            let Loaded { model, digest, rules, content } = catalogue.loader.load(&source, placement)?;
            player.content = content;
            Ok(Network { model, digest, rules })
        })?;
        player.kind = Kind::Search(Box::new(searching));
        Ok(match weakening {
            Some(weakening) => player.weakened(weakening)?,
            None => player,
        })
    }
}
