//! `lojfer watch`: serving the live page.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use lojfer_store::layout::LATEST;
use lojfer_watch::Server;

use crate::Context;
use crate::output::{note, say, stop_flag};

/// The browser keeps a game for each port, so the same one is taken where possible.
const USUAL_PORT: u16 = 8640;
const ANY_PORT: u16 = 0;
const STOP_POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run, a sweep or a folder of runs [default: only the built-in network]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 means any [default: 8640, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

/// Serves the page until the process ends.
pub fn start(directory: Option<&Path>, port: Option<u16>, context: &Context) -> Result<Server> {
    let serve = |port| lojfer_watch::serve(directory, port, context.resident_catalogue());
    let server = match serve(port.unwrap_or(USUAL_PORT)) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => match port {
            Some(port) => bail!("port {port} is in use; choose another `--port`, or 0 for any free one"),
            None => serve(ANY_PORT),
        },
        outcome => outcome,
    };
    server.context("cannot serve the page; choose another `--port`")
}

/// Returns once `stop` is set.
pub fn wait_for(stop: &AtomicBool) {
    while !stop.load(Ordering::Relaxed) {
        std::thread::sleep(STOP_POLL);
    }
}

fn is_sparse_run(directory: &Path) -> bool {
    lojfer_models::read_network(&directory.join(LATEST)).is_ok_and(|file| file.architecture() == "sparse")
}

pub(crate) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    if let Some(directory) = &arguments.directory {
        std::fs::read_dir(directory).with_context(|| format!("{}: it is no folder to watch", directory.display()))?;
        // A restart would take the page away, so it cannot wait until a deep network is chosen.
        if !is_sparse_run(directory) {
            context.prefer_libtorch()?;
        }
    }
    let stop = stop_flag()?;
    say(start(arguments.directory.as_deref(), arguments.port, context)?.url());
    note("open that address in a browser; Ctrl-C ends the server");
    wait_for(&stop);
    Ok(())
}
