//! The exports of the WebAssembly module, which `watch/page/worker.js` calls. Bytes come in through one buffer, and
//! JSON goes out through `send`.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use lojfer_engine::{MEASURED_NETWORK, Network};
use lojfer_eval::NetworkFile;
use lojfer_search::Searches;
use lojfer_sparse::SparseNetwork;
use serde_json::{Value, json};

use crate::{Host, SEARCH_REQUESTS, Searcher};

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    safe fn milliseconds() -> f64;
    safe fn send(start: *const u8, length: usize);
}

thread_local! {
    static INPUT: RefCell<Vec<u8>> = RefCell::default();
    static NETWORK: RefCell<Option<Network>> = RefCell::default();
}

struct Worker;

impl Host for Worker {
    fn now(&self) -> Duration {
        Duration::from_secs_f64(milliseconds() / 1000.0)
    }

    fn report(&self, report: Value) {
        let text = report.to_string();
        send(text.as_ptr(), text.len());
    }

    /// The page ends the whole worker instead.
    fn is_abandoned(&self) -> bool {
        false
    }
}

fn error_json(error: anyhow::Error) -> Value {
    json!({ "error": format!("{error:#}") })
}

/// Makes room for the next call's input, and returns where that is.
#[unsafe(no_mangle)]
extern "C" fn reserve(length: usize) -> *mut u8 {
    INPUT.set(vec![0; length]);
    INPUT.with_borrow_mut(Vec::as_mut_ptr)
}

fn read_network(is_measured: bool) -> Result<Network> {
    let file = NetworkFile::from_bytes(&INPUT.take())?;
    let digest = if is_measured { MEASURED_NETWORK } else { "" };
    let model = Arc::new(SparseNetwork::new(&file)?);
    Ok(Network { model, digest: Some(digest.to_owned()), rules: Some(file.rules()?) })
}

/// Takes the input as the network of later searches. It sends nothing unless it fails.
#[unsafe(no_mangle)]
extern "C" fn load(is_measured: u32) {
    NETWORK.set(read_network(is_measured != 0).map_err(|error| Worker.report(error_json(error))).ok());
}

fn answer_input(seed: u64) -> Result<Value> {
    let (name, request): (String, Value) = serde_json::from_slice(&INPUT.take())?;
    if !SEARCH_REQUESTS.contains(&name.as_str()) {
        return crate::answer(&name, request);
    }
    let network = NETWORK.with_borrow(Clone::clone).context("no network is loaded")?;
    crate::search(&name, request, &Searcher { network, searches: &Searches::default(), seed, host: &Worker })
}

/// Answers the input, which is `[name, request]`.
#[unsafe(no_mangle)]
extern "C" fn ask(seed: u32) {
    Worker.report(answer_input(seed.into()).unwrap_or_else(error_json));
}
