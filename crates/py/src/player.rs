use std::path::PathBuf;
use std::sync::Arc;

use lojfer_arena::PlayerSpec;
use lojfer_eval::planes::Encoder;
use lojfer_eval::{Model, NetworkFile, Placement};
use lojfer_search::{SearchSettings, keys};
use lojfer_sparse::SparseNetwork;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::encode::plane_encoder;
use crate::host::Host;
use crate::{arena_error, invalid};

pub type Keys = Map<String, Value>;

pub fn read_keys(text: &str) -> PyResult<Keys> {
    serde_json::from_str(text)
        .map_err(|error| invalid(format_args!("a setting is not a finite number or a word: {error}")))
}

/// A player's name as its head, its network file, and its settings.
#[pyfunction]
pub fn read_player(name: &str) -> PyResult<(String, Option<PathBuf>, String)> {
    let PlayerSpec { head, network, keys } = PlayerSpec::read(name).map_err(arena_error)?;
    Ok((head, network, json!(keys).to_string()))
}

#[pyclass(frozen)]
pub struct Player {
    player: lojfer_arena::Player,
    /// A Python evaluator, which takes the place of the player's model.
    callable: Option<(Py<PyAny>, &'static dyn Encoder, Placement)>,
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
        let (keys, mut placement) = (read_keys(keys)?, Placement::default());
        (placement.batch_size, placement.cache_mb) = (128, 0);
        for (key, value) in keys.iter().filter(|(key, _)| ["batch_size", "cache_mb"].contains(&key.as_str())) {
            placement = keys::set(&placement, key, value).map_err(invalid)?;
        }
        let callable = callable
            .map(|(callable, encoder)| PyResult::Ok((callable, plane_encoder(&encoder)?, placement)))
            .transpose()?;
        let load = |file: &NetworkFile, placement: &Placement| match lojfer_onnx::plays(file) {
            true => Ok(lojfer_onnx::load(file, placement)?),
            false => Ok(Arc::new(SparseNetwork::new(file)?) as Arc<dyn Model>),
        };
        let player = py.detach(|| lojfer_arena::Player::load(PlayerSpec { head, network, keys }, &load));
        Ok(Self { player: player.map_err(arena_error)?, callable })
    }
}

impl Player {
    pub fn seated(&self, host: &mut Host) -> PyResult<lojfer_arena::Player> {
        Ok(match &self.callable {
            Some((callable, encoder, placement)) => {
                self.player.clone().with_model(host.model(callable, *encoder, placement)?)
            }
            None => self.player.clone(),
        })
    }

    pub fn searcher(&self, host: &mut Host) -> PyResult<(Arc<dyn Model>, SearchSettings)> {
        let player = self.seated(host)?;
        let (model, settings) = player
            .search()
            .ok_or_else(|| invalid(format_args!("`{}` has no evaluator; it can only play matches", player.name)))?;
        Ok((Arc::clone(model), settings.clone()))
    }
}
