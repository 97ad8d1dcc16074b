//! The arguments of `go`, `position` and `setoption`.

#![no_main]

use std::sync::Arc;
use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use lojfer_engine::Network;
use lojfer_engine::name::{Keys, split};
use lojfer_engine::uci::{Book, Host, Session};
use lojfer_eval::{Material, Placement};
use lojfer_rules::Position;
use lojfer_search::Searches;

/// An interface that has gone, so that every search ends at once.
struct Closed;

impl Host for Closed {
    fn send(&self, text: &str) {
        if let Some(fen) = text.lines().find_map(|line| line.strip_prefix("Fen: ")) {
            assert_eq!(fen.parse::<Position>().unwrap().to_string(), fen);
        }
    }

    fn is_closed(&self) -> bool {
        true
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn keys(&self, name: &str) -> Result<Keys, String> {
        Ok(split(name).1)
    }

    fn network(&self, _: &str, _: &Placement) -> Result<Network, String> {
        Ok(Network { model: Arc::new(Material), digest: None, rules: None })
    }

    fn book(&self, _: &str, _: lojfer_rules::Rules, _: u64, _: &mut dyn FnMut(String)) -> Result<Book, String> {
        Err("there are no files".to_owned())
    }
}

fuzz_target!(|text: &str| {
    let mut session = Session::new(Arc::new(Closed), Searches::default(), "material,memory_mb=1");
    // These would only make it run out of memory or threads.
    let is_costly =
        |line: &str| ["hash", "memory", "threads", "evalfile"].iter().any(|key| line.to_lowercase().contains(key));
    for line in text.lines().filter(|line| !is_costly(line)) {
        for command in ["setoption", "position", "d", "go"] {
            session.handle(&format!("{command} {line}"));
        }
    }
});
