//! Safetensors files that describe themselves: a format name, a version and a checksum beside the tensors.

use std::collections::{BTreeMap, HashMap};

use half::f16;
use lojfer_rules::Rules;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The one metadata key. Safetensors writes several in no fixed order, and equal weights should give equal bytes.
const METADATA_KEY: &str = "lojfer";

/// Why a network or checkpoint cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum FileError {
    #[error("{0}")]
    Io(std::io::Error),
    #[error("it is damaged or not a safetensors file ({0})")]
    Damaged(String),
    #[error("it is {found}, not a {expected} file")]
    OtherFormat { expected: &'static str, found: String },
    #[error("it is version {found} of {format}, and this program reads up to version {known}: upgrade Lojfer")]
    Newer { format: &'static str, found: u32, known: u32 },
    #[error("{0}")]
    Mismatch(String),
}

/// A tensor of 32-bit floats in row-major order.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// Tensors by name.
pub type Tensors = BTreeMap<String, Array>;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    crc32: u32,
    description: Value,
}

/// The container of networks and checkpoints.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorFile {
    /// What the tensors are, in the format's own terms.
    pub description: Value,
    /// The tensors.
    pub tensors: Tensors,
}

fn damaged(cause: impl ToString) -> FileError {
    FileError::Damaged(cause.to_string())
}

fn checksum<'a>(description: &Value, tensors: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.to_string().as_bytes());
    for bytes in tensors {
        hasher.update(bytes);
    }
    hasher.finalize()
}

/// `dtype` is one of the two that [`decode`] reads.
fn encode(format: &str, version: u32, description: Value, tensors: &Tensors, dtype: Dtype) -> Vec<u8> {
    let little_endian = |array: &Array| match dtype {
        Dtype::F16 => array.values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
        _ => array.values.iter().flat_map(|value| value.to_le_bytes()).collect(),
    };
    let bytes: Vec<Vec<u8>> = tensors.values().map(little_endian).collect();
    let crc32 = checksum(&description, bytes.iter().map(Vec::as_slice));
    let header = json!(Header { format: format.to_owned(), version, crc32, description });
    let views = tensors.iter().zip(&bytes).map(|((name, array), bytes)| {
        (name, TensorView::new(dtype, array.shape.clone(), bytes).expect("an array's values fill its shape"))
    });
    let metadata = HashMap::from([(METADATA_KEY.to_owned(), header.to_string())]);
    safetensors::serialize(views, Some(metadata)).expect("a header of names and shapes is valid and small")
}

fn decode(view: &TensorView) -> Option<Vec<f32>> {
    let values: Vec<f32> = match view.dtype() {
        Dtype::F32 => view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::F16 => view.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        _ => return None,
    };
    values.iter().all(|value| value.is_finite()).then_some(values)
}

impl TensorFile {
    /// The file's bytes.
    ///
    /// # Panics
    /// If an array's values do not fill its shape.
    pub fn to_bytes(&self, format: &str, version: u32) -> Vec<u8> {
        encode(format, version, self.description.clone(), &self.tensors, Dtype::F32)
    }

    /// Reads a file of this format and of at most this version, and checks that it is whole.
    pub fn from_bytes(bytes: &[u8], format: &'static str, version: u32) -> Result<Self, FileError> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let other = |found| FileError::OtherFormat { expected: format, found };
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let header = header.ok_or_else(|| other("another program's safetensors file".to_owned()))?;
        let header: Value = serde_json::from_str(header).map_err(damaged)?;
        // A newer header may have other fields, so these two are looked at first.
        if let Some(found) = header["format"].as_str().filter(|&found| found != format) {
            return Err(other(format!("a {found} file")));
        }
        if let Some(found) = header["version"].as_u64().filter(|&found| found > u64::from(version)) {
            return Err(FileError::Newer { format, found: found.try_into().unwrap_or(u32::MAX), known: version });
        }
        let header: Header = serde_json::from_value(header).map_err(damaged)?;

        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let views: BTreeMap<_, _> = file.tensors().into_iter().collect();
        if checksum(&header.description, views.values().map(|view| view.data())) != header.crc32 {
            return Err(damaged("its checksum is wrong"));
        }
        let mut tensors = Tensors::new();
        for (name, view) in views {
            let unreadable =
                || FileError::Mismatch(format!("its tensor `{name}` is not all finite 16- or 32-bit floats"));
            let values = decode(&view).ok_or_else(unreadable)?;
            tensors.insert(name, Array { shape: view.shape().to_vec(), values });
        }
        Ok(Self { description: header.description, tensors })
    }

    /// Checks that `tensors` are exactly the named ones, with these shapes.
    pub fn check_shapes<'a>(
        tensors: &Tensors,
        expected: impl IntoIterator<Item = (&'a str, Vec<usize>)>,
    ) -> Result<(), FileError> {
        Self::check_shapes_among(tensors, expected, |_| true)
    }

    /// The same, without regard to the [auxiliary](NetworkFile::AUXILIARY) ones.
    pub fn check_playing_shapes<'a>(
        tensors: &Tensors,
        expected: impl IntoIterator<Item = (&'a str, Vec<usize>)>,
    ) -> Result<(), FileError> {
        Self::check_shapes_among(tensors, expected, |name| !name.starts_with(NetworkFile::AUXILIARY))
    }

    fn check_shapes_among<'a>(
        tensors: &Tensors,
        expected: impl IntoIterator<Item = (&'a str, Vec<usize>)>,
        counts: fn(&str) -> bool,
    ) -> Result<(), FileError> {
        let expected: BTreeMap<_, _> = expected.into_iter().filter(|(name, _)| counts(name)).collect();
        let mismatch = |text| Err(FileError::Mismatch(text));
        for (&name, shape) in &expected {
            match tensors.get(name) {
                None => return mismatch(format!("it lacks the tensor `{name}`")),
                Some(found) if found.shape != *shape => {
                    return mismatch(format!("its tensor `{name}` has the shape {:?}, not {shape:?}", found.shape));
                }
                Some(_) => {}
            }
        }
        match tensors.keys().find(|name| counts(name) && !expected.contains_key(name.as_str())) {
            Some(extra) => mismatch(format!("it has a tensor `{extra}` that the architecture does not")),
            None => Ok(()),
        }
    }
}

/// A trained network, as it is stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkFile {
    /// The architecture's name, under the key `architecture`, its sizes, and any [`rules`](Self::rules).
    pub network: Value,
    /// The name of the encoding that it was trained on.
    pub encoder: String,
    /// The weights.
    pub tensors: Tensors,
}

impl NetworkFile {
    /// Begins the names of the tensors that only training uses.
    pub const AUXILIARY: &str = "auxiliary.";
    /// The key of [`trained_positions`](Self::trained_positions) in `network`.
    pub const TRAINED_POSITIONS: &str = "trained_positions";
    const FORMAT: &str = "lojfer-network";
    /// The key of [`rules`](Self::rules) in `network`.
    pub const RULES: &str = "rules";
    /// Version 2 names other rules than chess, which a reader of version 1 would overlook.
    const VERSION: u32 = 2;

    /// The architecture's name.
    pub fn architecture(&self) -> &str {
        self.network["architecture"].as_str().unwrap_or("unnamed")
    }

    /// How many positions its weights have learned from, if a run has noted that.
    pub fn trained_positions(&self) -> Option<u64> {
        self.network[Self::TRAINED_POSITIONS].as_u64()
    }

    /// The rules that it was trained under.
    pub fn rules(&self) -> Result<Rules, FileError> {
        Self::rules_in(&self.network)
    }

    /// The rules that a network's description names, or else chess.
    pub fn rules_in(network: &Value) -> Result<Rules, FileError> {
        let rules = Option::deserialize(&network[Self::RULES]).map(Option::unwrap_or_default);
        rules.map_err(|error| FileError::Mismatch(format!("its rules are not known to this program: {error}")))
    }

    /// Notes the rules that it was trained under. Standard chess is not named.
    pub fn set_rules(&mut self, rules: Rules) {
        if !rules.is_chess() {
            self.network[Self::RULES] = json!(rules);
        } else if let Some(keys) = self.network.as_object_mut() {
            keys.shift_remove(Self::RULES);
        }
    }

    /// The file's bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode(Dtype::F32)
    }

    /// The bytes of a file half as large, with the weights rounded to 16-bit floats.
    pub fn to_half_bytes(&self) -> Result<Vec<u8>, FileError> {
        let is_too_large = |array: &Array| array.values.iter().any(|value| value.abs() > f16::MAX.to_f32());
        match self.tensors.iter().find(|(_, array)| is_too_large(array)) {
            Some((name, _)) => Err(FileError::Mismatch(format!("its tensor `{name}` is too large for 16-bit floats"))),
            None => Ok(self.encode(Dtype::F16)),
        }
    }

    fn encode(&self, dtype: Dtype) -> Vec<u8> {
        let description = json!({ "network": self.network, "encoder": self.encoder });
        let version = if self.network.get(Self::RULES).is_some() { Self::VERSION } else { 1 };
        encode(Self::FORMAT, version, description, &self.tensors, dtype)
    }

    /// Reads a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        let TensorFile { description, tensors } = TensorFile::from_bytes(bytes, Self::FORMAT, Self::VERSION)?;
        let encoder = description["encoder"].as_str().ok_or_else(|| damaged("it names no encoder"))?.to_owned();
        Ok(Self { network: description["network"].clone(), encoder, tensors })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network() -> NetworkFile {
        let tensors = Tensors::from([("w".to_owned(), Array { shape: vec![2, 2], values: vec![1.0, -2.0, 0.5, 0.0] })]);
        NetworkFile { network: json!({ "architecture": "toy", "rate": 0.1 }), encoder: "none".to_owned(), tensors }
    }

    fn refusal(bytes: &[u8]) -> String {
        NetworkFile::from_bytes(bytes).unwrap_err().to_string()
    }

    #[test]
    fn both_precisions_round_trip_and_what_half_floats_cannot_hold_is_refused() {
        let mut network = network();
        assert_eq!(NetworkFile::from_bytes(&network.to_bytes()).unwrap(), network);
        let bytes = network.to_half_bytes().unwrap();
        assert!(bytes.len() < network.to_bytes().len());
        assert_eq!(NetworkFile::from_bytes(&bytes).unwrap(), network);
        network.tensors.get_mut("w").unwrap().values[0] = 1e5;
        assert!(network.to_half_bytes().unwrap_err().to_string().contains("`w` is too large"));
    }

    #[test]
    fn damage_is_noticed() {
        let mut bytes = network().to_bytes();
        assert!(refusal(&bytes[..bytes.len() - 1]).contains("damaged"));
        assert!(refusal(&[]).contains("damaged"));
        *bytes.last_mut().unwrap() ^= 1;
        assert!(refusal(&bytes).contains("checksum"));
    }

    #[test]
    fn other_formats_and_newer_versions_are_named() {
        let empty = |format, version| encode(format, version, Value::Null, &Tensors::new(), Dtype::F32);
        assert!(refusal(&empty("lojfer-checkpoint", 1)).contains("a lojfer-checkpoint"));
        assert!(refusal(&empty(NetworkFile::FORMAT, 9)).contains("version 9"));
    }

    #[test]
    fn missing_extra_and_misshapen_tensors_are_refused() {
        let check =
            |expected: Vec<_>| TensorFile::check_shapes(&network().tensors, expected).map_err(|e| e.to_string());
        assert!(check(vec![("w", vec![2, 2])]).is_ok());
        assert!(check(vec![("w", vec![4])]).unwrap_err().contains("shape [2, 2]"));
        assert!(check(vec![("w", vec![2, 2]), ("b", vec![2])]).unwrap_err().contains("lacks"));
        assert!(check(vec![]).unwrap_err().contains("`w` that"));
    }
}
