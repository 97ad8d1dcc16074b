//! Players: the arena's own, or one whose evaluator is a Python callable.

use std::path::PathBuf;
use std::sync::Arc;

use lojfer_arena::{Catalogue, PlayerSpec};
use lojfer_eval::{Model, Placement};
use lojfer_rules::Rules;
use lojfer_search::{SearchSettings, keys};
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::board::Board;
use crate::encode::Inputs;
use crate::errors::{arena_error, invalid};
use crate::host::{Host, PythonEvaluator};

const DEFAULT_BATCH_SIZE: usize = 128;

pub type Keys = Map<String, Value>;

pub fn read_keys(text: &str) -> PyResult<Keys> {
    serde_json::from_str(text)
        .map_err(|error| invalid(format_args!("a setting is not a finite number or a word: {error}")))
}

/// A player's name as the fields of its [`PlayerSpec`]: its head, its network file, and its settings as JSON.
#[pyfunction]
pub fn read_player(name: &str) -> PyResult<(String, Option<PathBuf>, String)> {
    let PlayerSpec { head, network, keys } = PlayerSpec::read(name).map_err(arena_error)?;
    Ok((head, network, json!(keys).to_string()))
}

#[pyclass(frozen)]
pub struct Player {
    player: lojfer_arena::Player,
    /// It takes the place of the player's model.
    evaluator: Option<Arc<PythonEvaluator>>,
}

#[pymethods]
impl Player {
    #[new]
    fn new(
        py: Python,
        head: String,
        network: Option<PathBuf>,
        keys: &str,
        callable: Option<(Py<PyAny>, String)>,
    ) -> PyResult<Self> {
        let keys = read_keys(keys)?;
        let mut placement = Placement { batch_size: DEFAULT_BATCH_SIZE, cache_mb: 0, ..Placement::default() };
        for (key, value) in keys.iter().filter(|(key, _)| ["batch_size", "cache_mb"].contains(&key.as_str())) {
            placement = keys::set(&placement, key, value).map_err(invalid)?;
        }
        let mut evaluator = None;
        if let Some((callable, encoder)) = callable {
            evaluator = Some(Arc::new(PythonEvaluator { callable, inputs: Inputs::named(&encoder)?, placement }));
        }
        let player =
            py.detach(|| lojfer_arena::Player::load(PlayerSpec { head, network, keys }, &Catalogue::default()));
        Ok(Self { player: player.map_err(arena_error)?, evaluator })
    }

    /// The rules that it plays, if it has any of its own.
    #[getter]
    fn rules(&self) -> Option<String> {
        self.player.rules().map(String::from)
    }

    /// A digest of all that an outside engine is made of. `None` for any other player.
    fn engine_digest(&self, py: Python) -> PyResult<Option<String>> {
        let player = self.player.afresh();
        let identity = Host::new(py).run(|stop| player.engine_identity(stop).map_err(arena_error))?;
        Ok(identity.map(|identity| identity.key()))
    }
}

impl Player {
    /// The rules that were `asked` for, or else its own.
    pub fn rules_or(&self, asked: Option<Rules>) -> PyResult<Rules> {
        self.player.rules_or(asked).map_err(arena_error)
    }

    /// Refuses a board of other rules than its own.
    pub fn check_boards(&self, boards: &[Board]) -> PyResult<()> {
        let mut all: Vec<_> = boards.iter().map(|board| board.game.rules()).collect();
        all.dedup();
        for rules in all {
            if let Some(own) = self.player.rules().filter(|&own| own != rules) {
                return Err(invalid(format_args!(
                    "`{}` plays `{own}`, and a board is of `{rules}`; Player(..., rules=\"{rules}\") plays that",
                    self.player.name
                )));
            }
            self.rules_or(Some(rules))?;
        }
        Ok(())
    }

    /// The arena's player, with any Python evaluator served by `host`.
    pub fn for_arena(&self, host: &Host) -> PyResult<lojfer_arena::Player> {
        let Some(evaluator) = &self.evaluator else { return Ok(self.player.afresh()) };
        Ok(self.player.clone().with_model(host.model(evaluator)?))
    }

    pub fn model_and_settings(&self, host: &Host) -> PyResult<(Arc<dyn Model>, SearchSettings)> {
        let player = self.for_arena(host)?;
        player.check_keys().map_err(arena_error)?;
        let (model, settings) = player
            .search()
            .ok_or_else(|| invalid(format_args!("`{}` has no evaluator; it can only play matches", player.name)))?;
        Ok((Arc::clone(model), settings.clone()))
    }
}
