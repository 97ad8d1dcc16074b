//! Making a source ready for search, with the runtime that its architecture needs.

use std::error::Error;
use std::sync::Arc;

use lojfer_eval::{FileError, Material, Model, NetworkFile, Placement, Uniform};
use lojfer_rules::Rules;
use lojfer_sparse::SparseNetwork;
use lojfer_store::Identity;
use lojfer_store::identity::digest;

use crate::Source;

const SPARSE: &str = "sparse";
/// A user's PyTorch module, whose file has its ONNX graph.
const MODULE: &str = "module";
/// What is added to the name of an ONNX file for the file that holds its weights, if they are kept apart.
const ONNX_DATA_SUFFIXES: [&str; 2] = [".data", "_data"];

type LoadDeep = dyn Fn(&NetworkFile, &Placement) -> Result<Arc<dyn Model>, FileError> + Send + Sync;

/// Makes models. By default it plays baselines, sparse networks, `.onnx` files and the networks of PyTorch modules.
#[derive(Clone, Default)]
pub struct Loader {
    deep: Option<Arc<LoadDeep>>,
}

/// A model, and what it is made of.
pub struct Loaded {
    /// The model.
    pub model: Arc<dyn Model>,
    /// The digest of its network. `None` for a baseline.
    pub digest: Option<String>,
    /// Those that it was trained under. `None` for a baseline.
    pub rules: Option<Rules>,
    /// All that results with it depend on.
    pub content: Identity,
}

impl Loader {
    /// A loader that gives every other architecture to `load`, such as libtorch's.
    pub fn with_deep<E: Into<Box<dyn Error>>>(
        load: impl Fn(&NetworkFile, &Placement) -> Result<Arc<dyn Model>, E> + Send + Sync + 'static,
    ) -> Self {
        let refusal = |error: E| FileError::Mismatch(error.into().to_string());
        Self { deep: Some(Arc::new(move |file, placement| load(file, placement).map_err(refusal))) }
    }

    /// Whether only a loader [`with_deep`](Self::with_deep) plays it.
    pub fn is_deep(source: &Source) -> Result<bool, FileError> {
        let is_network_file = source.file().is_some() && source.onnx_file().is_none();
        Ok(is_network_file && ![SPARSE, MODULE].contains(&source.network()?.architecture()))
    }

    /// Reads a source, and makes it ready for search.
    pub fn load(&self, source: &Source, placement: &Placement) -> Result<Loaded, FileError> {
        let mut content = Identity::default();
        if matches!(source, Source::Uniform | Source::Material) {
            content.add("the baseline", source.name().as_bytes());
            let model: Arc<dyn Model> = if *source == Source::Uniform { Arc::new(Uniform) } else { Arc::new(Material) };
            return Ok(Loaded { model, digest: None, rules: None, content });
        }
        let bytes = source.bytes()?;
        let digest = digest(&bytes);
        content.add("the network", &digest);
        let Some(graph) = source.onnx_file() else {
            let file = NetworkFile::from_bytes(&bytes)?;
            let rules = Some(file.rules()?);
            return Ok(Loaded { model: self.model(&file, placement)?, digest: Some(digest), rules, content });
        };
        for suffix in ONNX_DATA_SUFFIXES {
            let mut weights = graph.to_owned();
            weights.as_mut_os_string().push(suffix);
            if weights.is_file() {
                let added = content.add_file("the network's weights", &weights);
                added.map_err(|error| FileError::Mismatch(error.to_string()))?;
            }
        }
        let (model, rules) = lojfer_onnx::load_file(graph, placement)?;
        Ok(Loaded { model, digest: Some(digest), rules: Some(rules), content })
    }

    /// Makes weights ready for search.
    pub fn model(&self, file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, FileError> {
        match (file.architecture(), &self.deep) {
            (SPARSE, _) => {
                require_cpu(&placement.device)?;
                Ok(Arc::new(SparseNetwork::new(file)?))
            }
            (MODULE, _) => lojfer_onnx::load_module(file, placement),
            (_, Some(load)) => load(file, placement),
            (other, None) => Err(FileError::Mismatch(format!("this program has no libtorch for a `{other}` network"))),
        }
    }
}

/// The sparse network plays on the CPU, and must not seem to play anywhere else.
pub fn require_cpu(device: &str) -> Result<(), FileError> {
    if matches!(device, "auto" | "cpu") {
        return Ok(());
    }
    Err(FileError::Mismatch(format!(
        "in play the sparse network runs on the CPU alone, not on `{device}`; only `training.device` may be a GPU"
    )))
}
