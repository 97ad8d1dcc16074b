//! The engine as a browser's worker runs it: on one thread, with no files, and by the host's clock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lojfer_engine::Network;
use lojfer_engine::name::{Keys, split};
use lojfer_engine::uci::{Book, Host, Session};
use lojfer_eval::{Material, Placement};
use lojfer_rules::Rules;
use lojfer_search::Searches;

/// Its clock gains a millisecond whenever it is read.
#[derive(Default)]
struct Worker {
    output: Mutex<String>,
    milliseconds: AtomicU64,
}

impl Host for Worker {
    fn send(&self, text: &str) {
        *self.output.lock().unwrap() += &format!("{text}\n");
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn now(&self) -> Duration {
        Duration::from_millis(self.milliseconds.fetch_add(1, Ordering::Relaxed))
    }

    fn keys(&self, name: &str) -> Result<Keys, String> {
        Ok(split(name).1)
    }

    fn network(&self, _: &str, _: &Placement) -> Result<Network, String> {
        Ok(Network { model: Arc::new(Material), digest: None, rules: None })
    }

    fn book(&self, _: &str, _: Rules, _: u64, _: &mut dyn FnMut(String)) -> Result<Book, String> {
        Err("there are no files".to_owned())
    }
}

#[test]
fn it_thinks_by_the_hosts_clock_and_never_for_ever() {
    for search in ["alphabeta", "puct"] {
        let host = Arc::new(Worker::default());
        let mut session = Session::new(host.clone(), Searches::default(), &format!("x,search={search},memory_mb=4"));
        session.handle("position fen 4k3/7p/8/3q4/4P3/8/7P/4K3 w - -");
        session.handle("go movetime 100");
        assert!(host.output.lock().unwrap().contains("bestmove e4d5"), "{:?}", host.output);
        assert!((80..=100).contains(&host.now().as_millis()), "{search}: {:?}", host.now());

        session.handle("go infinite");
        let output = host.output.lock().unwrap();
        assert!(output.contains("give `go` a limit") && output.matches("bestmove").count() == 2, "{output}");
    }
}
