//! Running a request's search on a thread of its own, and streaming what it reports.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use lojfer_page::{Host, Searcher};
use serde_json::{Value, from_value, json};
use tokio::sync::mpsc::{self, Sender};

use crate::error::{RequestError, Result};
use crate::networks::Checkpoint;
use crate::server::App;

const REPORTS_IN_FLIGHT: usize = 4;

struct Connection {
    sender: Sender<Result<Value>>,
    opened: Instant,
}

impl Host for Connection {
    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    /// One place in the channel stays free for the answer, so that a slow reader never holds the search up.
    fn report(&self, report: Value) {
        if self.sender.capacity() > 1 {
            self.sender.try_send(Ok(report)).ok();
        }
    }

    fn is_abandoned(&self) -> bool {
        self.sender.is_closed()
    }
}

fn search(app: &App, name: &str, mut request: Value, host: &Connection) -> Result<Value> {
    let network = request.as_object_mut().and_then(|keys| keys.shift_remove("network"));
    let checkpoint: Option<Checkpoint> = from_value(network.unwrap_or_default())?;
    let network = app.networks.load(&app.folder, checkpoint.as_ref())?;
    let seed = UNIX_EPOCH.elapsed()?.as_nanos() as u64;
    let _slot = app.take_slot()?;
    let searcher = Searcher { network, searches: &app.networks.catalogue.searches, seed, host };
    lojfer_page::search(name, request, &searcher).map_err(RequestError::bad_input)
}

/// A line of JSON for each report, and one for the answer. The search ends if the page stops reading.
pub(crate) async fn respond(app: Arc<App>, name: String, request: Value) -> Result<Response> {
    let (sender, mut reports) = mpsc::channel(REPORTS_IN_FLIGHT);
    tokio::task::spawn_blocking(move || {
        let connection = Connection { sender, opened: Instant::now() };
        connection.sender.try_send(search(&app, &name, request, &connection)).ok();
    });
    let failed = || RequestError::new(StatusCode::INTERNAL_SERVER_ERROR, "the search has failed");
    let first = reports.recv().await.ok_or_else(failed)??;
    let later = stream::poll_fn(move |context| reports.poll_recv(context));
    let as_line = |report: Result<Value>| {
        Ok::<_, Infallible>(format!("{}\n", report.unwrap_or_else(|error| json!({ "error": error.text }))))
    };
    let lines = stream::iter([Ok(first)]).chain(later).map(as_line);
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}
