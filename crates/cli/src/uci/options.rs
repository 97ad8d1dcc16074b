//! The engine's options. Beside the usual ones, every search setting is an option under its own key.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lojfer_arena::Strength;
use lojfer_rules::CastlingStyle;
use lojfer_search::keys::SettingError;
use lojfer_search::{Purpose, SearchSettings};

use super::search_keys::{MEMORY, SYZYGY_PATH, SearchKeys};

const MAX_HASH: usize = 32768;
const MAX_MULTI_PV: usize = 256;
const MAX_THREADS: usize = 256;
const MAX_OVERHEAD_MS: usize = 5000;
const DEFAULT_OVERHEAD: Duration = Duration::from_millis(10);
/// How UCI writes an empty string.
const EMPTY: &str = "<empty>";

pub struct Options {
    pub network: String,
    pub search_keys: SearchKeys,
    hash: usize,
    /// `None` leaves the tablebases to the network's name.
    syzygy_path: Option<String>,
    pub threads: usize,
    pub multi_pv: usize,
    pub overhead: Duration,
    pub castling: CastlingStyle,
    pub show_wdl: bool,
    pub limits_strength: bool,
    pub strength: Strength,
}

/// What the engine must rebuild after an option is set.
pub enum Rebuild {
    Nothing,
    Position,
    Search,
    Network,
}

impl Options {
    /// `search` has the settings that came with the network's name.
    pub fn new(network: String, search: SearchSettings) -> Self {
        Self {
            network,
            hash: search.tree.memory_mb,
            syzygy_path: None,
            search_keys: SearchKeys::new(search),
            threads: 1,
            multi_pv: 1,
            overhead: DEFAULT_OVERHEAD,
            castling: CastlingStyle::Standard,
            show_wdl: true,
            limits_strength: false,
            strength: Strength::default(),
        }
    }

    /// The `option` lines.
    pub fn declarations(&self) -> String {
        let text = |text: &str| if text.is_empty() { EMPTY.to_owned() } else { text.replace(char::is_control, " ") };
        let mut options = vec![
            format!("Hash type spin default {} min 1 max {MAX_HASH}", self.hash),
            format!("Threads type spin default {} min 1 max {MAX_THREADS}", self.threads),
            format!("MultiPV type spin default {} min 1 max {MAX_MULTI_PV}", self.multi_pv),
            format!("Move Overhead type spin default {} min 0 max {MAX_OVERHEAD_MS}", self.overhead.as_millis()),
            "Ponder type check default false".to_owned(),
            "UCI_Chess960 type check default false".to_owned(),
            format!("UCI_ShowWDL type check default {}", self.show_wdl),
            format!("UCI_LimitStrength type check default {}", self.limits_strength),
            format!(
                "UCI_Elo type spin default {} min {} max {}",
                self.strength,
                Strength::RANGE.start(),
                Strength::RANGE.end()
            ),
            format!("EvalFile type string default {}", text(&self.network)),
            format!("SyzygyPath type string default {}", text(&self.search_keys.defaults.syzygy_path)),
        ];
        options.extend(self.search_keys.declarations());
        options.iter().map(|option| format!("option name {option}\n")).collect()
    }

    /// The search's settings, and why each key that was set and is not among them could not be used.
    pub fn search(&self) -> (SearchSettings, Vec<SettingError>) {
        let (mut settings, mut unused) = self.search_keys.resolve();
        if self.limits_strength {
            if settings != self.search_keys.defaults {
                unused.push(SettingError::new("UCI_LimitStrength", "it chooses the search, so the search keys wait"));
            }
            settings = self.strength.search();
        }
        settings.tree.memory_mb = self.hash;
        settings.syzygy_path.clone_from(self.syzygy_path.as_ref().unwrap_or(&self.search_keys.defaults.syzygy_path));
        (settings, unused)
    }

    /// Takes up the rating that came with a network's name.
    pub fn limit_strength(&mut self, strength: Option<Strength>) {
        if let Some(strength) = strength {
            self.limits_strength = true;
            self.strength = strength;
        }
    }

    /// Carries out `name NAME value VALUE`.
    pub fn set(&mut self, text: &str) -> Result<Rebuild> {
        let (name, written) = name_and_value(text)?;
        let value = if written.eq_ignore_ascii_case(EMPTY) { "" } else { written };
        let number = |min: usize, max: usize| {
            let number = value.parse().ok().filter(|number| (min..=max).contains(number));
            number.ok_or_else(|| anyhow!("{name} takes a whole number from {min} to {max}"))
        };
        let switch = || value.to_lowercase().parse::<bool>().map_err(|_| anyhow!("{name} takes true or false"));
        Ok(match name.to_lowercase().as_str() {
            "multipv" => {
                self.multi_pv = number(1, MAX_MULTI_PV)?;
                Rebuild::Nothing
            }
            "move overhead" => {
                self.overhead = Duration::from_millis(number(0, MAX_OVERHEAD_MS)? as u64);
                Rebuild::Nothing
            }
            "ponder" => {
                // The option only tells the interface that `go ponder` is understood, so its value is just checked.
                switch()?;
                Rebuild::Nothing
            }
            "uci_showwdl" => {
                self.show_wdl = switch()?;
                Rebuild::Nothing
            }
            "uci_chess960" => {
                self.castling = if switch()? { CastlingStyle::Chess960 } else { CastlingStyle::Standard };
                Rebuild::Position
            }
            "uci_limitstrength" => {
                self.limits_strength = switch()?;
                Rebuild::Search
            }
            "uci_elo" => {
                self.strength = value.parse().map_err(|problem| anyhow!("{name}: {problem}"))?;
                Rebuild::Search
            }
            "evalfile" => {
                value.clone_into(&mut self.network);
                Rebuild::Network
            }
            "syzygypath" | SYZYGY_PATH => {
                // Setting the key loads the tables, and so checks the path.
                let loaded = self.search_keys.defaults.with(SYZYGY_PATH, &value.into(), Purpose::Match);
                let settings = loaded.map_err(|error| anyhow!("{name}: {}", error.problem))?;
                self.syzygy_path = Some(settings.syzygy_path);
                Rebuild::Search
            }
            "threads" => {
                self.threads = number(1, MAX_THREADS)?;
                Rebuild::Search
            }
            "hash" | MEMORY => {
                self.hash = number(1, MAX_HASH)?;
                Rebuild::Search
            }
            key => {
                self.search_keys.set(key, &value.to_lowercase())?;
                Rebuild::Search
            }
        })
    }
}

/// A text's first word, and all that follows it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

/// The name with single spaces, and the value as it was written: a path's spaces matter.
fn name_and_value(text: &str) -> Result<(String, &str)> {
    let (keyword, mut rest) = first_word(text);
    let mut name = Vec::new();
    while !rest.is_empty() {
        let (word, after) = first_word(rest);
        rest = after;
        if word.eq_ignore_ascii_case("value") {
            break;
        }
        name.push(word);
    }
    if !keyword.eq_ignore_ascii_case("name") || name.is_empty() {
        bail!("write `setoption name NAME value VALUE`");
    }
    Ok((name.join(" "), rest.trim()))
}
