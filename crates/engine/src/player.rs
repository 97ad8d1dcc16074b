//! A model with the settings of its search.

use std::sync::Arc;

use lojfer_eval::{Model, Placement};
use lojfer_rules::Rules;
use lojfer_search::keys::{self, SettingError};
use lojfer_search::{Purpose, SearchSettings, Searches};
use serde_json::Value;

use crate::name::{Keys, as_text, check_keys};
use crate::weakening::UNMEASURED;
use crate::{Allowance, MEASURED_NETWORK, Skill, Strength, Thinker, Weakening};

const RULES: &str = "rules";
/// The search keys that leave a level's strength as it is.
const NEUTRAL_KEYS: [&str; 2] = ["memory_mb", "syzygy_path"];

/// A network or a baseline that the caller has loaded.
#[derive(Clone)]
pub struct Network {
    /// The model.
    pub model: Arc<dyn Model>,
    /// The digest of a network's file. `None` for a baseline.
    pub digest: Option<String>,
    /// Those that it was trained under. `None` for a baseline.
    pub rules: Option<Rules>,
}

/// A model, and how it is searched.
#[derive(Clone)]
pub struct Player {
    /// What evaluates its positions.
    pub model: Arc<dyn Model>,
    /// Change it by [`set_search`](Self::set_search).
    pub search: SearchSettings,
    /// The rules that it plays unless it is told to play others: those of its key `rules`, or its network's.
    pub rules: Option<Rules>,
    /// The threads of its search.
    pub threads: usize,
    /// The search keys that came with its name.
    pub keys: Keys,
    /// Why one of those does not fit its search.
    pub(crate) misfit: Option<SettingError>,
    /// Whether it is a network that names no search, so that its limits choose one.
    pub(crate) has_default_search: bool,
    /// Whether its network is the one that the ratings were measured with.
    pub(crate) is_measured: bool,
    /// The level that it has been weakened to.
    pub strength: Option<Strength>,
    /// Whether that level was asked for as a rating.
    pub(crate) is_rated: bool,
}

impl Player {
    /// A search over a model, on one thread.
    pub fn new(model: Arc<dyn Model>, search: SearchSettings) -> Self {
        Self {
            model,
            search,
            rules: None,
            threads: 1,
            keys: Keys::new(),
            misfit: None,
            has_default_search: false,
            is_measured: false,
            strength: None,
            is_rated: false,
        }
    }

    /// The player with these keys of a search, of a [`Placement`], and `rules`. `load` is called once they have been
    /// checked.
    pub fn from_keys(
        mut keys: Keys,
        searches: &Searches,
        load: impl FnOnce(&Placement) -> anyhow::Result<Network>,
    ) -> anyhow::Result<Self> {
        if let Some(folders) = keys.shift_remove("SyzygyPath") {
            keys.insert("syzygy_path".to_owned(), folders);
        }
        let given_rules = keys.shift_remove(RULES).map(|name| as_text(&name).parse::<Rules>()).transpose()?;
        let mut placement = Placement::default();
        let placement_keys = keys::of(&placement);
        for key in placement_keys.keys() {
            if let Some(value) = keys.shift_remove(key) {
                placement = keys::set(&placement, key, &value)?;
            }
        }
        check_keys(&keys, searches.all_keys().keys().chain(placement_keys.keys()).map(String::as_str).chain([RULES]))?;
        let names_search = keys.contains_key("search");
        let mut search = searches.default_for(Purpose::Match);
        if names_search {
            search = search.with_keys(&keys, Purpose::Match)?;
        } else {
            keys.iter().try_for_each(|(key, value)| check_value(searches, key, value))?;
        }

        let Network { model, digest, rules } = load(&placement)?;
        let mut player = Self { keys, rules: given_rules.or(rules), ..Self::new(model, search) };
        player.has_default_search = digest.is_some() && !names_search;
        player.is_measured = digest.as_deref() == Some(MEASURED_NETWORK);
        // A deep network's threads are those of its inference.
        if placement.threads > 1 && !player.needs_batches() {
            player.threads = placement.threads;
            // Only starting them shows whether its search can have several.
            Thinker::new(&player)?;
        }
        player.apply_keys();
        Ok(player)
    }

    /// Refuses a key that its search lacks. Unless it names a search, that is known only once it has its limits.
    pub fn check_keys(&self) -> Result<(), SettingError> {
        self.misfit.clone().map_or(Ok(()), Err)
    }

    /// Refuses what holds for standard chess alone, under any other rules.
    pub fn check_rules(&self, rules: Rules) -> Result<(), SettingError> {
        if self.is_rated && !rules.is_chess() {
            let problem = format!("the ratings are for standard chess, not for `{rules}`; weaken it by a skill level");
            return Err(SettingError::new("elo", problem));
        }
        self.search.check_rules(rules)
    }

    /// Gives it another search, at full strength.
    pub fn set_search(&mut self, search: SearchSettings) {
        self.search = search;
        self.has_default_search = false;
        self.misfit = None;
        self.strength = None;
        self.is_rated = false;
    }

    /// Gives it another model.
    pub fn set_model(&mut self, model: Arc<dyn Model>) {
        self.model = model;
        self.is_measured = false;
    }

    /// Gives a network that has neither a `search` nor a node limit the search that is strongest at equal time. That is
    /// alpha-beta, except for deep networks, which need a tree to fill their batches.
    pub fn choose_search_for_time(&mut self, allowance: Allowance) {
        if self.has_default_search && allowance.nodes.is_none() && !self.needs_batches() {
            self.search = self.search.with("search", &"alphabeta".into(), Purpose::Match).expect("it is built in");
            self.apply_keys();
        }
    }

    /// Gives it a level's search and nodes. Limits of time still hold.
    pub fn weaken(&mut self, weakening: Weakening, allowance: Allowance) -> Result<(), SettingError> {
        let refuse = |problem: String| Err(SettingError::new(weakening.key(), problem));
        let Some(strength) = weakening.strength() else { return Ok(()) };
        if matches!(weakening, Weakening::Elo(_)) && !self.is_measured {
            return refuse(format!("{UNMEASURED}; weaken this player with `skill`, from 0 to {}", Skill::FULL));
        }
        if let Some(key) = self.keys.keys().find(|key| !NEUTRAL_KEYS.contains(&key.as_str())) {
            return refuse(format!("it chooses the search, so it goes with no search keys; drop `{key}`"));
        }
        if allowance.nodes.is_some() || allowance.depth.is_some() {
            return refuse("it chooses the nodes, so it goes with neither `nodes` nor `depth`".to_owned());
        }
        self.set_search(strength.search().with_keys(&self.keys, Purpose::Match)?);
        self.strength = Some(strength);
        self.is_rated = matches!(weakening, Weakening::Elo(_));
        Ok(())
    }

    fn needs_batches(&self) -> bool {
        self.model.evaluator().needs().batch_size > 1
    }

    /// Sets each of its own keys that its search has.
    fn apply_keys(&mut self) {
        self.misfit = None;
        for (key, value) in &self.keys {
            match self.search.with(key, value, Purpose::Match) {
                Ok(changed) => self.search = changed,
                Err(error) => self.misfit = self.misfit.take().or(Some(error)),
            }
        }
    }
}

/// Refuses a value that no search takes. Which search it is meant for may depend on limits that are not yet known.
pub(crate) fn check_value(searches: &Searches, key: &str, value: &Value) -> Result<(), SettingError> {
    let mut first_error = None;
    for search in searches.all().filter(|search| keys::of(search).contains_key(key)) {
        match search.with(key, value, Purpose::Match) {
            Ok(_) => return Ok(()),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.map_or(Ok(()), Err)
}
