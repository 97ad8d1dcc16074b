//! The figures of `lojfer bench` that show whether this engine is the native one, and how fast it is.

use anyhow::Result;
use lojfer_engine::bench;
use lojfer_engine::signature::signature;
use lojfer_search::SearchSettings;
use lojfer_sparse::SparseNetwork;
use serde_json::{Value, json};

use crate::Searcher;

pub(crate) fn measure(Searcher { network, host, .. }: &Searcher) -> Result<Value> {
    // It comes first, so that a browser has optimised the search before it is timed.
    let signature = signature(&mut SparseNetwork::of_signature()?)?;
    let speed = bench::measure(network.model.as_ref(), &SearchSettings::alpha_beta(), bench::DEPTH, || host.now())?;
    Ok(json!({ "signature": signature, "nodes": speed.nodes, "nodes_per_second": speed.nodes_per_second }))
}
