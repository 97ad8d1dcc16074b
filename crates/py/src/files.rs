//! Network files and PGN.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use lojfer_arena::DEFAULT_NETWORK;
use lojfer_eval::{Array, FileError, NetworkFile};
use lojfer_rules::{PgnError, PgnReader, text};
use numpy::ndarray::ArrayD;
use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::board::Board;
use crate::host::Host;
use crate::player::read_keys;
use crate::{invalid, os_error};

type Arrays<'py> = BTreeMap<String, Bound<'py, PyArrayDyn<f32>>>;
type TaggedGame = (Vec<(String, String)>, Board);

/// The architecture as JSON, the encoder's name, and the tensors. With no path, those of the built-in network.
#[pyfunction]
pub fn read_network(py: Python<'_>, path: Option<PathBuf>) -> PyResult<(String, String, Arrays<'_>)> {
    let file = match path {
        None => NetworkFile::from_bytes(DEFAULT_NETWORK).map_err(invalid)?,
        Some(path) => py.detach(|| NetworkFile::read(&path)).map_err(|error| match error {
            FileError::Io(error) => os_error(&path, &error),
            error => invalid(format_args!("{}: {error}", path.display())),
        })?,
    };
    let array = |(name, Array { shape, values })| {
        Ok((name, ArrayD::from_shape_vec(shape, values).map_err(invalid)?.into_pyarray(py)))
    };
    Ok((file.network.to_string(), file.encoder, file.tensors.into_iter().map(array).collect::<PyResult<_>>()?))
}

#[pyfunction]
pub fn network_bytes(
    network: &str,
    encoder: String,
    tensors: BTreeMap<String, PyReadonlyArrayDyn<f32>>,
) -> PyResult<Vec<u8>> {
    let array = |(name, array): (String, PyReadonlyArrayDyn<f32>)| match array
        .as_array()
        .iter()
        .all(|value| value.is_finite())
    {
        true => Ok((name, Array { shape: array.shape().to_vec(), values: array.as_array().iter().copied().collect() })),
        false => Err(invalid(format_args!("the tensor `{name}` has a number that is not finite"))),
    };
    let tensors = tensors.into_iter().map(array).collect::<PyResult<_>>()?;
    Ok(NetworkFile { network: read_keys(network)?.into(), encoder, tensors }.to_bytes())
}

/// The games with their tags, and a message for each that was skipped.
#[pyfunction]
pub fn read_pgn(py: Python, path: PathBuf) -> PyResult<(Vec<TaggedGame>, Vec<String>)> {
    let source = text::open(&path).map_err(|error| os_error(&path, &error))?;
    Host::new(py).run(|stop| {
        let (mut games, mut skipped) = (Vec::new(), Vec::new());
        for read in PgnReader::new(source).take_while(|_| !stop.load(Ordering::Relaxed)) {
            match read {
                Ok(read) => games.push((read.tags, Board::of(read.game))),
                Err(PgnError::Game { line, problem }) => {
                    skipped.push(format!("{}:{line}: skipped: {problem}", path.display()))
                }
                Err(error) => return Err(invalid(format_args!("{}: {error}", path.display()))),
            }
        }
        Ok((games, skipped))
    })
}
