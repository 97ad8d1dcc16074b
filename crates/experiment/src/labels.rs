//! What labels a run's games: TD(λ), a target that the program has registered, or a Python function.

use std::sync::{Arc, PoisonError, RwLock};

use lojfer_data::{GameRecord, LabelledGame, Mixed, Target, TdLambda};
use lojfer_search::keys::SettingError;

use crate::python::Host;
use crate::{Config, ConfigError, ReplaySettings, RunError};

pub(crate) const TD_LAMBDA: &str = "td-lambda";

type Build = Box<dyn Fn(&ReplaySettings) -> Arc<dyn Target> + Send + Sync>;

static REGISTERED: RwLock<Vec<(&'static str, Build)>> = RwLock::new(Vec::new());

/// Adds a value of the key `replay.value_target`. `replay.result_share` is mixed into what it gives.
pub fn register_target<T: Target + 'static>(
    name: &'static str,
    build: fn(&ReplaySettings) -> T,
) -> Result<(), SettingError> {
    if names().contains(&name) || names_python(name) {
        return Err(SettingError::new("value_target", format!("the name `{name}` is taken, or has a colon")));
    }
    let build: Build = Box::new(move |settings| Arc::new(build(settings)));
    REGISTERED.write().unwrap_or_else(PoisonError::into_inner).push((name, build));
    Ok(())
}

fn names() -> Vec<&'static str> {
    let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
    [TD_LAMBDA].into_iter().chain(registered.iter().map(|entry| entry.0)).collect()
}

/// Whether a target's name is `module:function`.
pub(crate) fn names_python(name: &str) -> bool {
    name.contains(':')
}

pub(crate) fn is_known(name: &str, (): &()) -> garde::Result {
    let names = names();
    if names.contains(&name) || names_python(name) {
        return Ok(());
    }
    Err(garde::Error::new(format!("not {}, nor a Python function such as my_net:my_target", names.join(", "))))
}

/// The target that Rust computes. A Python function starts from TD(λ).
pub(crate) fn value_target(settings: &ReplaySettings) -> Mixed<Arc<dyn Target>> {
    let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
    let target = match registered.iter().find(|entry| entry.0 == settings.value_target) {
        Some((_, build)) => build(settings),
        None => Arc::new(TdLambda(settings.td_lambda)),
    };
    Mixed { target, result_share: settings.result_share }
}

#[derive(Clone)]
pub(crate) struct Labeller {
    target: Mixed<Arc<dyn Target>>,
    host: Option<Arc<Host>>,
}

impl Labeller {
    pub fn new(config: &Config) -> Self {
        let host = config.host().filter(|_| names_python(&config.replay.value_target)).cloned();
        Self { target: value_target(&config.replay), host }
    }

    pub fn label(&self, record: GameRecord) -> Result<LabelledGame, RunError> {
        let values = self.target.values(&record);
        if values.len() != record.positions() {
            let problem = format!("gave {} labels for {} positions", values.len(), record.positions());
            return Err(ConfigError(format!("`replay.value_target` {problem}")).into());
        }
        let (values, extras) = match &self.host {
            Some(host) if !values.is_empty() => host.label(&record, &values)?,
            _ => (values, Vec::new()),
        };
        Ok(LabelledGame::with_labels(record, values, extras))
    }
}
