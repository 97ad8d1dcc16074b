//! Who plays, and under which limits.

mod origin;
mod rules;
mod spec;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lojfer_engine::name::Keys;
use lojfer_engine::{Strength, Weakening};
use lojfer_eval::Model;
use lojfer_search::SearchSettings;
use lojfer_search::keys::SettingError;
use lojfer_store::Identity;
pub use spec::{Catalogue, PlayerSpec};

use crate::play::Build;
use crate::{Allowance, ArenaError};

/// An outside engine's timeout, unless its player gives one.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct EngineCommand {
    /// The program and its arguments. No shell sees them.
    pub words: Vec<String>,
    pub options: Vec<(String, String)>,
    /// How long past its time, or without a time, the engine may be silent before it has hung.
    pub timeout: Duration,
}

#[derive(Clone, Default)]
pub(crate) enum Kind {
    #[default]
    Random,
    Search(Box<lojfer_engine::Player>),
    Engine(EngineCommand),
}

/// One side of a game: a search over a model, a random mover, or an outside engine.
#[derive(Clone, Default)]
pub struct Player {
    /// What results call it.
    pub name: String,
    /// Its own limits. With none it takes those of the contest.
    pub allowance: Allowance,
    pub(crate) kind: Kind,
    /// What its model is made of.
    content: Identity,
    /// What its engine is made of, once that has been asked.
    pub(crate) build: Arc<OnceLock<Build>>,
    /// The files that its engine writes.
    outputs: Vec<PathBuf>,
    /// The `player` line and the placement that would load its model again from any folder.
    pub(crate) source: Keys,
}

impl Player {
    /// A player of uniformly random moves.
    pub fn random() -> Self {
        Self { name: "random".to_owned(), ..Self::default() }
    }

    /// A search over a model.
    pub fn searching(name: &str, model: Arc<dyn Model>, settings: SearchSettings) -> Self {
        let kind = Kind::Search(Box::new(lojfer_engine::Player::new(model, settings)));
        Self { name: name.to_owned(), kind, ..Self::random() }
    }

    /// The model and search of a player that runs in this process.
    pub fn search(&self) -> Option<(&Arc<dyn Model>, &SearchSettings)> {
        self.in_process().map(|player| (&player.model, &player.search))
    }

    /// The engine's player, if it is one that searches in this process.
    pub(crate) fn in_process(&self) -> Option<&lojfer_engine::Player> {
        match &self.kind {
            Kind::Search(player) => Some(player),
            _ => None,
        }
    }

    /// The player as an engine: unless it has a `search` or a node limit, it gets the strongest search at equal time.
    #[must_use]
    pub fn into_engine(mut self) -> Self {
        if let Kind::Search(player) = &mut self.kind {
            player.choose_search_for_time(self.allowance);
        }
        self
    }

    /// The player weakened to a level, which chooses its search and its nodes. Its limits of time still hold.
    pub fn weakened(mut self, weakening: Weakening) -> Result<Self, SettingError> {
        let Some(strength) = weakening.strength() else { return Ok(self) };
        let Kind::Search(player) = &mut self.kind else {
            return Err(SettingError::new(weakening.key(), "only a network or a baseline can be weakened"));
        };
        player.weaken(weakening, self.allowance)?;
        self.allowance.nodes = Some(strength.nodes());
        Ok(self)
    }

    /// The level that it has been weakened to.
    pub fn strength(&self) -> Option<Strength> {
        self.in_process()?.strength
    }

    /// Refuses a key that its search lacks. Unless it names a search, that is known only once it has its
    /// [limits](Self::limited). Contests and seats check it themselves.
    pub fn check_keys(&self) -> Result<(), ArenaError> {
        let checked = self.in_process().map_or(Ok(()), lojfer_engine::Player::check_keys);
        checked.map_err(|error| ArenaError::in_player(&self.name, error))
    }

    /// The player under these limits, unless it has its own. On time it plays [as an engine](Self::into_engine).
    #[must_use]
    pub fn limited(mut self, allowance: Allowance) -> Self {
        self.allowance = self.allowance.or(allowance);
        if self.allowance.is_timed() { self.into_engine() } else { self }
    }

    /// The threads of its search.
    pub fn threads(&self) -> usize {
        self.in_process().map_or(1, |player| player.threads)
    }

    /// How many of its searches the machine's cores can run at once, and at least one.
    pub fn concurrency(&self) -> usize {
        (lojfer_eval::cores() / self.threads()).max(1)
    }

    /// The name of its search, or else `random` or `uci`.
    pub fn search_name(&self) -> &'static str {
        match &self.kind {
            Kind::Random => "random",
            Kind::Search(player) => player.search.name(),
            Kind::Engine(_) => "uci",
        }
    }

    /// Its name, and how it plays: `runs/a (50 ms a move) by alphabeta on 2 threads`.
    pub fn description(&self) -> String {
        let search = self.search().map(|(_, settings)| format!(" by {}", settings.name())).unwrap_or_default();
        let threads = if self.threads() > 1 { format!(" on {} threads", self.threads()) } else { String::new() };
        format!("{} ({}){search}{threads}", self.name, self.allowance)
    }

    /// The same model and limits under another name and search. Any other kind of player is only renamed.
    #[must_use]
    pub fn with_search(&self, name: &str, search: SearchSettings) -> Self {
        let mut player = Self { name: name.to_owned(), ..self.clone() };
        if let Kind::Search(own) = &mut player.kind {
            own.set_search(search);
        }
        player
    }

    /// The same search and limits over another model. Any other kind of player stays as it is.
    #[must_use]
    pub fn with_model(mut self, other: Arc<dyn Model>) -> Self {
        if let Kind::Search(player) = &mut self.kind {
            player.set_model(other);
        }
        self
    }

    /// Whether its games can be played side by side on one thread, sharing batches. On a clock it would be
    /// charged for the other games.
    pub(crate) fn can_share_a_thread(&self) -> bool {
        !matches!(self.kind, Kind::Engine(_)) && !self.allowance.is_timed() && self.threads() == 1
    }
}
