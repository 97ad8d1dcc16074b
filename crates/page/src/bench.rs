//! The figures of `lojfer bench` that show whether this engine is the native one, and how fast it is.

use anyhow::Result;
use lojfer_engine::bench;
use lojfer_engine::signature::signature;
use lojfer_search::SearchSettings;
use lojfer_sparse::SparseNetwork;
use serde_json::{Value, json};

use crate::Searcher;

pub(crate) fn measure(Searcher { network, host, .. }: &Searcher) -> Result<Value> {
    let measure = || bench::measure(network.model.as_ref(), &SearchSettings::alpha_beta(), bench::DEPTH, || host.now());
    // A browser optimises code only once it has run for a while, so the first pass is not timed.
    measure()?;
    let signature = signature(&mut SparseNetwork::of_signature()?)?;
    let speed = measure()?;
    Ok(json!({ "signature": signature, "nodes": speed.nodes, "nodes_per_second": speed.nodes_per_second }))
}
