//! Who plays, and under which limits.

pub mod built_in;
mod spec;
mod strength;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use lojfer_eval::{Model, NetworkFile, Placement};
use lojfer_search::SearchSettings;
use serde_json::{Map, Value};
pub use spec::{PlayerSpec, checkpoints};
pub use strength::Strength;

use crate::TimeControl;

/// An outside engine's timeout, unless its player gives one.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Makes a network file ready for search. The arena knows no architecture itself.
pub type LoadModel = dyn Fn(&NetworkFile, &Placement) -> Result<Arc<dyn Model>, Box<dyn Error>> + Sync;

/// How long a player may think. Whichever limit is reached first ends a move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allowance {
    /// Simulations a move, or an outside engine's own nodes.
    pub nodes: Option<u64>,
    /// Time a move.
    pub move_time: Option<Duration>,
    /// A clock, on which the game can be lost.
    pub time_control: Option<TimeControl>,
    /// A depth in plies.
    pub depth: Option<u32>,
}

impl Allowance {
    /// This many nodes a move.
    pub fn nodes(nodes: u64) -> Self {
        Self { nodes: Some(nodes), ..Self::default() }
    }

    /// This long a move.
    pub fn move_time(time: Duration) -> Self {
        Self { move_time: Some(time), ..Self::default() }
    }

    /// These limits, or `fallback` if they set none.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        if self == Self::default() { fallback } else { self }
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.move_time.is_some() || self.time_control.is_some()
    }
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            self.nodes.map(|nodes| format!("{nodes} nodes")),
            self.move_time.map(|time| format!("{} ms a move", time.as_secs_f64() * 1000.0)),
            self.time_control.map(|control| format!("clock {control}")),
            self.depth.map(|depth| format!("depth {depth}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct EngineCommand {
    /// The program and its arguments. No shell sees them.
    pub words: Vec<String>,
    pub options: Vec<(String, String)>,
    /// How long past its time, or without a time, the engine may be silent before it has hung.
    pub timeout: Duration,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Random,
    Search { model: Arc<dyn Model>, settings: SearchSettings },
    Engine(EngineCommand),
}

/// One side of a game: a search over a model, a random mover, or an outside engine.
#[derive(Clone)]
pub struct Player {
    /// What results call it.
    pub name: String,
    /// Its own limits. With none it takes those of the contest.
    pub allowance: Allowance,
    pub(crate) kind: Kind,
    /// Whether it is a network whose name left the search and all its settings to the defaults.
    has_default_search: bool,
    strength: Option<Strength>,
    /// The threads of its search.
    pub(crate) threads: usize,
    /// Tells networks apart, so that a contest is never resumed with another.
    checksum: u32,
    /// For `default`, the network that it had in Lojfer 0.1.
    model_in_0_1: Option<Arc<dyn Model>>,
    /// The `player` line and the placement that would load its model again from any folder.
    pub(crate) source: Map<String, Value>,
}

impl Player {
    /// A player of uniformly random moves.
    pub fn random() -> Self {
        Self {
            name: "random".to_owned(),
            allowance: Allowance::default(),
            kind: Kind::Random,
            has_default_search: false,
            strength: None,
            threads: 1,
            checksum: 0,
            model_in_0_1: None,
            source: Map::new(),
        }
    }

    /// A search over a model.
    pub fn searching(name: &str, model: Arc<dyn Model>, settings: SearchSettings) -> Self {
        Self { name: name.to_owned(), kind: Kind::Search { model, settings }, ..Self::random() }
    }

    /// The model and search of a player that runs in this process.
    pub fn search(&self) -> Option<(&Arc<dyn Model>, &SearchSettings)> {
        match &self.kind {
            Kind::Search { model, settings } => Some((model, settings)),
            _ => None,
        }
    }

    /// The player as an engine: a network that is given neither search keys nor a node limit gets the search that is
    /// strongest at equal time. That is alpha-beta, except for deep networks, which need a tree to fill their batches.
    #[must_use]
    pub fn into_engine(mut self) -> Self {
        if let Kind::Search { model, settings } = &mut self.kind
            && self.has_default_search
            && self.allowance.nodes.is_none()
            && model.evaluator().needs().batch_size == 1
        {
            let syzygy_path = std::mem::take(&mut settings.syzygy_path);
            *settings = SearchSettings::alpha_beta();
            settings.syzygy_path = syzygy_path;
        }
        self
    }

    /// The player weakened to a rating, which chooses its search and its nodes. Its limits of time still hold.
    pub fn weakened(&self, strength: Strength) -> Result<Self, String> {
        if !self.has_default_search {
            return Err("only a network with no search keys can play at a rating".to_owned());
        }
        if self.allowance.nodes.is_some() || self.allowance.depth.is_some() {
            return Err("a rating chooses the nodes, so it goes with neither `nodes` nor `depth`".to_owned());
        }
        let mut search = strength.search();
        search.syzygy_path = self.search().map(|(_, own)| own.syzygy_path.clone()).unwrap_or_default();
        let mut player = self.with_search(&self.name, search);
        player.allowance.nodes = Some(strength.nodes());
        player.strength = Some(strength);
        Ok(player)
    }

    /// The rating that it has been [weakened](Self::weakened) to.
    pub fn strength(&self) -> Option<Strength> {
        self.strength
    }

    /// The player under these limits, unless it has its own. On time it plays [as an engine](Self::into_engine).
    #[must_use]
    pub fn limited(mut self, allowance: Allowance) -> Self {
        self.allowance = self.allowance.or(allowance);
        if self.allowance.is_timed() { self.into_engine() } else { self }
    }

    /// The threads of its search.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many of its searches the machine's cores can run at once, and at least one.
    #[doc(hidden)]
    pub fn concurrency(&self) -> usize {
        (lojfer_eval::cores() / self.threads).max(1)
    }

    /// The name of its search, or else `random` or `uci`.
    pub fn search_name(&self) -> &'static str {
        match &self.kind {
            Kind::Random => "random",
            Kind::Search { settings, .. } => settings.name(),
            Kind::Engine(_) => "uci",
        }
    }

    /// Its name, and how it plays: `runs/a (50 ms a move) by alphabeta on 2 threads`.
    pub fn description(&self) -> String {
        let search = self.search().map(|(_, settings)| format!(" by {}", settings.name())).unwrap_or_default();
        let threads = if self.threads > 1 { format!(" on {} threads", self.threads) } else { String::new() };
        format!("{} ({}){search}{threads}", self.name, self.allowance)
    }

    /// The same model and limits under another name and search. Any other kind of player is only renamed.
    #[must_use]
    pub fn with_search(&self, name: &str, search: SearchSettings) -> Self {
        let mut player = Self { name: name.to_owned(), has_default_search: false, ..self.clone() };
        if let Kind::Search { settings, .. } = &mut player.kind {
            *settings = search;
        }
        player
    }

    /// The same search and limits over another model. Any other kind of player stays as it is.
    #[must_use]
    pub fn with_model(mut self, other: Arc<dyn Model>) -> Self {
        if let Kind::Search { model, .. } = &mut self.kind {
            *model = other;
            self.model_in_0_1 = None;
        }
        self
    }

    /// The player with the network that its name stood for in Lojfer 0.1.
    pub(crate) fn with_network_of_0_1(mut self) -> Self {
        match self.model_in_0_1.take() {
            Some(model) => self.with_model(model).with_checksum(crc32fast::hash(built_in::NETWORK_0_1)),
            None => self,
        }
    }

    /// The player with the checksum of a model that was not loaded from a file, so that a contest is never resumed
    /// with other weights.
    #[doc(hidden)]
    #[must_use]
    pub fn with_checksum(self, checksum: u32) -> Self {
        Self { checksum, ..self }
    }

    /// Whether its games can be played side by side on one thread, sharing batches. On a clock it would be
    /// charged for the other games.
    pub(crate) fn can_share_a_thread(&self) -> bool {
        !matches!(self.kind, Kind::Engine(_)) && !self.allowance.is_timed() && self.threads == 1
    }

    /// Everything that determines how it plays.
    pub(crate) fn identity(&self) -> String {
        let detail = match &self.kind {
            Kind::Random => String::new(),
            Kind::Search { settings, .. } => settings.identity(),
            Kind::Engine(command) => serde_json::json!([command.words, command.options]).to_string(),
        };
        let threads = if self.threads > 1 { format!(" {} threads", self.threads) } else { String::new() };
        format!("{} {} {:08x} {detail}{threads}", self.name, self.allowance, self.checksum)
    }
}
