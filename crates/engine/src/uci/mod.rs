//! The UCI protocol, over lines of text. A [`Session`] takes the lines, and answers through its [`Host`].

mod control;
mod engine;
mod genfens;
mod go;
mod host;
mod info;
mod inspect;
mod network;
mod options;
mod position;
mod reader;
mod search_keys;

use std::sync::Arc;

use engine::{Engine, Job};
pub use genfens::generate_fens;
use host::inform;
pub use host::{Book, Host};
use lojfer_rules::Rules;
use lojfer_search::Searches;
use reader::Reader;
pub use reader::Setting;

/// One conversation with an interface.
pub struct Session {
    reader: Reader,
    engine: Engine,
}

impl Session {
    /// Loads the network that is the first value of `EvalFile`, before any clock runs.
    pub fn new(host: Arc<dyn Host>, searches: Searches, network: &str) -> Self {
        let engine = Engine::new(Arc::clone(&host), searches, network);
        Self { reader: Reader::new(host, &engine.options.declarations()), engine }
    }

    /// The session with another default of `UCI_Variant` than its network's rules, if any is given.
    #[must_use]
    pub fn under(mut self, rules: Option<Rules>) -> Self {
        if let Some(rules) = rules {
            self.engine.options.variant = Some(rules);
            self.engine.begin_under(rules);
            self.reader = Reader::new(Arc::clone(&self.engine.host), &self.engine.options.declarations());
        }
        self
    }

    /// Carries out a line to its end, on this thread. No `stop` can reach a search meanwhile, so `go` needs a limit.
    pub fn handle(&mut self, line: &str) {
        let Some(job) = self.reader.read(line) else { return };
        if matches!(&job, Job::Go(_, control) if control.is_endless()) {
            inform(&*self.engine.host, "error: nothing could stop this search; give `go` a limit, and no `ponder`");
            self.reader.stop_endless_searches();
        }
        self.engine.execute(job);
    }

    /// Works until `quit`, the end of `lines`, or the host's closing. Another thread reads the lines, also during a
    /// search. The error says why the engine would not play, if it would not.
    #[cfg(feature = "threads")]
    pub fn serve(self, mut lines: impl Iterator<Item = String> + Send + 'static) -> Result<(), String> {
        let Self { mut reader, mut engine } = self;
        let (jobs, queue) = std::sync::mpsc::channel();
        let host = Arc::clone(&engine.host);
        // It is not joined: if the output closes first, it may wait for input for ever.
        std::thread::spawn(move || {
            while !reader.has_quit
                && !host.is_closed()
                && let Some(line) = lines.next()
            {
                if reader.read(&line).is_some_and(|job| jobs.send(job).is_err()) {
                    break;
                }
            }
            // A script that pipes in `go nodes 1000` and ends still gets its answer.
            reader.stop_endless_searches();
        });
        for job in queue {
            engine.execute(job);
            if engine.host.is_closed() {
                break;
            }
        }
        engine.first_refusal.take().or_else(|| engine.refusal()).map_or(Ok(()), Err)
    }
}
