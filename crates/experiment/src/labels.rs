//! What labels a run's games: TD(λ), a target that the program has registered, or a Python function.

use std::sync::Arc;

use lojfer_data::{GameRecord, LabelledGame, Mixed, Target};

use crate::config::{names_python_function, value_target};
use crate::python::Host;
use crate::{Config, ConfigError, RunError};

#[derive(Clone)]
pub(crate) struct Labeller {
    target: Mixed<Arc<dyn Target>>,
    /// Set if a Python function has the last word on the labels.
    host: Option<Arc<Host>>,
}

impl Labeller {
    pub fn new(config: &Config) -> Self {
        let host = config.host().filter(|_| names_python_function(&config.replay.value_target)).cloned();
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
