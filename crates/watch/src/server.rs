//! The server and its requests. Each is a POST of JSON to `/api/NAME`.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{self, DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use lojfer_arena::Catalogue;
use parking_lot::Mutex;
use serde_json::{Value, from_value};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;

use crate::error::{RequestError, Result};
use crate::folder::{Folder, RunRequest};
use crate::networks::Networks;
use crate::openings::OpeningCache;
use crate::{assets, guard, networks, openings, progress, searches, slots, sweeps};

const MAX_REQUEST_BYTES: usize = 256 << 10;
const MAX_THREADS: usize = 16;
const MAX_SEARCHES: usize = 4;
/// An open page polls more often than this, and has shown what it found.
const POLL_TIME: Duration = Duration::from_secs(3);

/// The state that all requests share.
pub(crate) struct App {
    pub folder: Folder,
    pub networks: Networks,
    openings: OpeningCache,
    searches: Arc<Semaphore>,
    last_poll: Mutex<Option<Instant>>,
}

impl App {
    /// Blocks the request's thread until it may search.
    pub fn take_slot(&self) -> Result<OwnedSemaphorePermit> {
        Handle::current().block_on(slots::take(&self.searches))
    }
}

fn answer(app: &App, name: &str, request: Value) -> Result<Value> {
    let began = Instant::now();
    let mut answer = match name {
        "runs" => {
            *app.last_poll.lock() = Some(began);
            progress::list(app)
        }
        "progress" => progress::of_run(&app.folder.run(&from_value::<RunRequest>(request)?.run)?),
        "overlay" => progress::overlay(&app.folder, &from_value(request)?)?,
        "sweeps" => sweeps::results(&app.folder.listing()),
        "openings" => openings::tree(&app.folder, &app.openings, &from_value(request)?)?,
        "checkpoints" => networks::checkpoints(app, &from_value(request)?)?,
        _ => return lojfer_page::answer(name, request).map_err(RequestError::bad_input),
    };
    // The page asks less often for what costs more. Its own clock would also count the link's delay.
    answer["cost_ms"] = (began.elapsed().as_millis() as u64).into();
    Ok(answer)
}

/// Requests read files and search, so they run on threads that may block.
async fn api(State(app): State<Arc<App>>, name: extract::Path<String>, Json(request): Json<Value>) -> Result<Response> {
    if lojfer_page::SEARCH_REQUESTS.contains(&name.as_str()) {
        return searches::respond(app, name.0, request).await;
    }
    let answered = spawn_blocking(move || answer(&app, &name, request)).await;
    let answer = answered.map_err(|error| RequestError::new(StatusCode::INTERNAL_SERVER_ERROR, error))??;
    Ok(Json(answer).into_response())
}

/// A server that runs until the process ends.
pub struct Server {
    /// Where it listens.
    pub address: SocketAddr,
    app: Arc<App>,
}

impl Server {
    /// The page's address.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// If a page is open, waits until it has seen the directory as it is now.
    pub fn let_page_catch_up(&self) {
        let is_watched = self.app.last_poll.lock().is_some_and(|poll| poll.elapsed() < 2 * POLL_TIME);
        if is_watched {
            std::thread::sleep(POLL_TIME);
        }
    }
}

/// Serves the page on loopback. Port 0 means any free one.
///
/// `directory` is a run, a sweep or a folder of runs, and need not exist yet.
pub fn serve(directory: Option<&Path>, port: u16, catalogue: Catalogue) -> io::Result<Server> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(MAX_THREADS).build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;

    let app = Arc::new(App {
        folder: Folder::new(directory),
        networks: Networks { catalogue, loaded: Default::default() },
        openings: OpeningCache::default(),
        searches: Arc::new(Semaphore::new(MAX_SEARCHES)),
        last_poll: Mutex::default(),
    });
    let routes = Router::new()
        .route("/api/{name}", post(api))
        .fallback(get(assets::file))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn(guard::guard))
        .with_state(Arc::clone(&app));
    let thread = std::thread::Builder::new().name("watch".to_owned());
    thread.spawn(move || runtime.block_on(axum::serve(listener, routes).into_future()))?;
    Ok(Server { address, app })
}
