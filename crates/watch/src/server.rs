//! The server and its requests. Each is a POST of JSON to `/api/NAME`.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{self, DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use lojfer_arena::Catalogue;
use serde_json::{Value, from_value};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;

use crate::analysis::Analysis;
use crate::error::{RequestError, Result};
use crate::folder::Folder;
use crate::games::GameText;
use crate::networks::Networks;
use crate::openings::OpeningCache;
use crate::{assets, games, guard, networks, openings, opponent, progress, slots};

const MAX_REQUEST_BYTES: usize = 256 << 10;
const MAX_THREADS: usize = 16;
const MAX_SEARCHES: usize = 4;

/// The state that all requests share.
pub(crate) struct App {
    pub folder: Folder,
    pub networks: Networks,
    openings: OpeningCache,
    searches: Arc<Semaphore>,
}

impl App {
    /// Blocks the request's thread until it may search.
    pub fn take_slot(&self) -> Result<OwnedSemaphorePermit> {
        Handle::current().block_on(slots::take(&self.searches))
    }
}

fn answer(app: &App, name: &str, request: Value) -> Result<Response> {
    let answer = match name {
        "runs" => progress::list(app),
        "progress" => progress::of_run(&app.folder, &from_value(request)?)?,
        "overlay" => progress::overlay(&app.folder, &from_value(request)?)?,
        "openings" => openings::tree(&app.folder, &app.openings, &from_value(request)?)?,
        "checkpoints" => networks::checkpoints(&app.folder, &from_value(request)?)?,
        "game" => games::game_json(&from_value::<GameText>(request)?.game()?),
        "start" => games::start(app, &from_value(request)?)?,
        "read" => games::read(&from_value(request)?)?,
        "typed" => games::typed(&from_value(request)?)?,
        "pgn" => games::pgn(&from_value(request)?)?,
        "reply" => opponent::reply(app, &from_value(request)?)?,
        "analyse" => return Ok(stream(Analysis::new(app, &from_value(request)?)?)),
        _ => return Err(RequestError::new(StatusCode::NOT_FOUND, "there is no such request")),
    };
    Ok(Json(answer).into_response())
}

/// A line of JSON for each report of the search, which ends if the page stops reading.
fn stream(analysis: Analysis) -> Response {
    let mut reports = analysis.start();
    let lines = futures_util::stream::poll_fn(move |context| {
        let as_line = |report: Value| Ok::<_, Infallible>(format!("{report}\n"));
        reports.poll_recv(context).map(|received| received.map(as_line))
    });
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response()
}

/// Requests read files and search, so they run on threads that may block.
async fn api(State(app): State<Arc<App>>, name: extract::Path<String>, Json(request): Json<Value>) -> Result<Response> {
    let answered = spawn_blocking(move || answer(&app, &name, request)).await;
    answered.map_err(|error| RequestError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
}

/// Serves the page on loopback until the process ends, and returns its address. Port 0 means any free one.
///
/// `directory` is a run, a sweep or a folder of runs, and need not exist yet.
pub fn serve(directory: Option<&Path>, port: u16, catalogue: Catalogue) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(MAX_THREADS).build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;

    let app = App {
        folder: Folder::new(directory),
        networks: Networks { catalogue, loaded: Default::default() },
        openings: OpeningCache::default(),
        searches: Arc::new(Semaphore::new(MAX_SEARCHES)),
    };
    let routes = Router::new()
        .route("/api/{name}", post(api))
        .fallback(get(assets::file))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn(guard::guard))
        .with_state(Arc::new(app));
    let thread = std::thread::Builder::new().name("watch".to_owned());
    thread.spawn(move || runtime.block_on(axum::serve(listener, routes).into_future()))?;
    Ok(address)
}
