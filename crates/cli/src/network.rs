//! Network files as models.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use lojfer_eval::{Model, NetworkFile};
use lojfer_sparse::SparseNetwork;

pub fn load(path: &Path) -> anyhow::Result<Arc<dyn Model>> {
    let network = NetworkFile::read(path).and_then(|file| SparseNetwork::new(&file));
    Ok(Arc::new(network.with_context(|| format!("cannot load the network {}", path.display()))?))
}
