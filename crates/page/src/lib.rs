//! The page's requests about games and searches. The server of `lojfer watch` answers them with this crate, and so does
//! the worker of a shared site, as WebAssembly. The page knows no rule of chess itself.
//!
//! Start reading at [`answer`] and [`search`], which list the requests. They may change in any release.
//!
//! ```
//! let game = lojfer_page::answer("game", serde_json::json!({ "start": null, "moves": ["e2e4"] }))?;
//! assert_eq!(game["turn"], "black");
//! # Ok::<(), anyhow::Error>(())
//! ```

mod analysis;
mod bench;
pub mod games;
mod opponent;
mod pasted;
#[cfg(target_family = "wasm")]
mod worker;

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use games::GameText;
use lojfer_engine::name::Keys;
use lojfer_engine::{Network, Player};
use lojfer_rules::Game;
use lojfer_search::Searches;
use serde_json::{Value, from_value};

/// The requests that [`search`] answers.
pub const SEARCH_REQUESTS: [&str; 3] = ["reply", "analyse", "bench"];

/// What a search needs of the program that it runs in.
pub trait Host {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;
    /// Passes on a report of the search so far. It may be dropped.
    fn report(&self, report: Value);
    /// Whether the page has stopped waiting.
    fn is_abandoned(&self) -> bool;
}

/// What a request searches with.
#[allow(missing_docs)]
pub struct Searcher<'a> {
    pub network: Network,
    pub searches: &'a Searches,
    /// Of a weakened opponent's mistakes.
    pub seed: u64,
    pub host: &'a dyn Host,
}

impl Searcher<'_> {
    /// Its network as a player, unless the game is of other rules.
    fn player_for(&self, game: &Game) -> Result<Player> {
        let own = self.network.rules.unwrap_or_default();
        let rules = game.rules();
        ensure!(
            own == rules,
            "this network plays {own}, and the game is of {rules}; choose another network, or begin a new game"
        );
        Player::from_keys(Keys::new(), self.searches, |_| Ok(self.network.clone()))
    }
}

/// Answers a request that needs no network.
pub fn answer(name: &str, request: Value) -> Result<Value> {
    match name {
        "game" => Ok(games::game_json(&from_value::<GameText>(request)?.game()?)),
        "start" => games::start(&from_value(request)?),
        "read" => pasted::read(&from_value(request)?),
        "typed" => games::typed(&from_value(request)?),
        "pgn" => games::pgn(&from_value(request)?),
        _ => bail!("there is no such request"),
    }
}

/// Answers one of the [`SEARCH_REQUESTS`]. The caller has taken the key `network` out of it.
pub fn search(name: &str, request: Value, searcher: &Searcher) -> Result<Value> {
    match name {
        "reply" => opponent::reply(&from_value(request)?, searcher),
        "analyse" => analysis::analyse(&from_value(request)?, searcher),
        "bench" => bench::measure(searcher),
        _ => bail!("there is no such request"),
    }
}
