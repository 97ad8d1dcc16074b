//! A sparse network's sizes, and the tensors that its file holds.

use garde::Validate;
use lojfer_eval::sparse::{ENCODER, Features, InputSet, MOVE_KINDS, MOVE_ROWS, SparseEncoder};
use lojfer_eval::{Array, FileError, NetworkFile, TensorFile, Tensors};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

const ARCHITECTURE: &str = "sparse";
const WIDTH_STEP: usize = 32;

/// The sizes of a sparse network.
#[derive(Clone, Debug, SmartDefault, PartialEq, Eq, Serialize, Deserialize, Validate, JsonSchema)]
pub struct SparseShape {
    /// The trunk's width, a multiple of 32.
    #[garde(range(min = 32, max = 4096), custom(whole_steps))]
    #[default(256)]
    pub width: usize,
    /// The units of the value head's hidden layer.
    #[garde(range(min = 1, max = 256))]
    #[default(16)]
    pub value_hidden: usize,
    /// How much of a position the network is shown.
    #[garde(skip)]
    pub inputs: InputSet,
    /// Further inputs: a Python function such as `idea:isolated`, a name that the program has registered, or
    /// expressions over bitboards. Empty means none.
    #[garde(skip)]
    #[serde(default)]
    pub features: Features,
}

fn whole_steps(width: &usize, (): &()) -> garde::Result {
    let error = || garde::Error::new(format!("not a multiple of {WIDTH_STEP}"));
    width.is_multiple_of(WIDTH_STEP).then_some(()).ok_or_else(error)
}

impl SparseShape {
    /// All that it is shown.
    pub fn encoder(&self) -> SparseEncoder {
        SparseEncoder { set: self.inputs, features: self.features.clone() }
    }

    /// The name and shape of every tensor that it plays with.
    pub fn tensors(&self) -> [(&'static str, Vec<usize>); 9] {
        let Self { width, value_hidden, .. } = *self;
        [
            ("trunk.weight", vec![self.encoder().rows(), width]),
            ("trunk.bias", vec![width]),
            ("value.hidden.weight", vec![value_hidden, width]),
            ("value.hidden.bias", vec![value_hidden]),
            ("value.output.weight", vec![3, value_hidden]),
            ("value.output.bias", vec![3]),
            ("value.skip.weight", vec![3, width]),
            ("policy.weight", vec![MOVE_ROWS, width]),
            ("policy.bias", vec![MOVE_KINDS]),
        ]
    }

    /// A network file of this shape with the given [`tensors`](Self::tensors).
    pub fn file(&self, tensors: Tensors) -> NetworkFile {
        let mut network = serde_json::json!(self);
        network["architecture"] = ARCHITECTURE.into();
        NetworkFile { network, encoder: ENCODER.to_owned(), tensors }
    }

    /// The shape of a file, which is checked to hold a whole sparse network.
    pub fn of(file: &NetworkFile) -> Result<Self, FileError> {
        if file.architecture() != ARCHITECTURE || file.encoder != ENCODER {
            let found = format!("a `{}` network on the encoder `{}`", file.architecture(), file.encoder);
            return Err(FileError::Mismatch(format!("it is {found}, not a `{ARCHITECTURE}` one on `{ENCODER}`")));
        }
        let wrong = |cause: String| FileError::Mismatch(format!("its sizes are wrong: {}", cause.trim_end()));
        let shape = Self::deserialize(&file.network).map_err(|error| wrong(error.to_string()))?;
        shape.validate().map_err(|report| wrong(report.to_string()))?;
        TensorFile::check_playing_shapes(&file.tensors, shape.tensors())?;
        Ok(shape)
    }

    /// A network whose weights are drawn evenly from `-spread..spread`, the same on every machine. It plays no better
    /// than chance, and serves benchmarks and tests.
    pub fn noise(&self, seed: u64, spread: f32) -> NetworkFile {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let tensors = self.tensors().map(|(name, shape)| {
            let values = (0..shape.iter().product()).map(|_| (2.0 * rng.random::<f32>() - 1.0) * spread).collect();
            (name.to_owned(), Array { shape, values })
        });
        self.file(tensors.into())
    }
}
