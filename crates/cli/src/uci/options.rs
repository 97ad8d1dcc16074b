//! The engine's options. Beside the usual ones, every search setting is an option under its own key.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lojfer_rules::CastlingStyle;
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Purpose, SearchSettings, keys};
use serde_json::Value;

const MAX_HASH: usize = 32768;
const MAX_MULTI_PV: usize = 256;
const MAX_THREADS: usize = 256;
const MAX_OVERHEAD: usize = 5000;
/// The search setting that `Hash` stands for.
const MEMORY: &str = "memory_mb";

pub struct Options {
    pub network: String,
    pub search: SearchSettings,
    /// Whether the interface has set a search key, which a new network must then leave alone.
    pub has_own_search: bool,
    pub threads: usize,
    pub multi_pv: usize,
    pub overhead: Duration,
    pub castling: CastlingStyle,
    pub show_wdl: bool,
}

/// What the engine must renew after an option is set.
pub enum Renew {
    Nothing,
    Search,
    Network,
}

impl Options {
    pub fn new(network: String) -> Self {
        Self {
            network,
            search: SearchSettings::alpha_beta(),
            has_own_search: false,
            threads: 1,
            multi_pv: 1,
            overhead: Duration::from_millis(10),
            castling: CastlingStyle::Standard,
            show_wdl: true,
        }
    }

    /// The `option` lines.
    pub fn declarations(&self) -> String {
        let network = if self.network.is_empty() { "<empty>" } else { &self.network };
        let mut own = SearchSettings::all_keys();
        own.extend(keys::of(&self.search));
        let mut options = vec![
            format!("Hash type spin default {} min 1 max {MAX_HASH}", self.search.tree.memory_mb),
            format!("Threads type spin default {} min 1 max {MAX_THREADS}", self.threads),
            format!("MultiPV type spin default {} min 1 max {MAX_MULTI_PV}", self.multi_pv),
            format!("Move Overhead type spin default {} min 0 max {MAX_OVERHEAD}", self.overhead.as_millis()),
            "Ponder type check default false".to_owned(),
            "UCI_Chess960 type check default false".to_owned(),
            format!("UCI_ShowWDL type check default {}", self.show_wdl),
            format!("EvalFile type string default {}", network.replace(char::is_control, " ")),
            format!(
                "search type combo default {} var {}",
                plain(&own["search"]),
                StrategySettings::NAMES.join(" var ")
            ),
        ];
        for (key, value) in own.iter().filter(|(key, _)| !["search", MEMORY].contains(&key.as_str())) {
            options.push(format!(
                "{key} type {} default {}",
                if value.is_boolean() { "check" } else { "string" },
                plain(value)
            ));
        }
        options.iter().fold(String::new(), |mut text, option| {
            writeln!(text, "option name {option}").ok();
            text
        })
    }

    /// Changes all search settings but `Hash`.
    pub fn set_search(&mut self, mut search: SearchSettings) {
        search.tree.memory_mb = self.search.tree.memory_mb;
        self.search = search;
    }

    /// Carries out `name NAME value VALUE`.
    pub fn set(&mut self, text: &str) -> Result<Renew> {
        let Some(text) = text.strip_prefix("name ") else { bail!("write `setoption name NAME value VALUE`") };
        let (name, value) = text.split_once(" value").map_or((text, ""), |(name, value)| (name, value.trim()));
        let number = |least: usize, most: usize| {
            let number = value.parse().ok().filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| anyhow!("{name} takes a whole number from {least} to {most}"))
        };
        let switch = || value.to_lowercase().parse::<bool>().map_err(|_| anyhow!("{name} takes true or false"));
        match name.to_lowercase().as_str() {
            "multipv" => self.multi_pv = number(1, MAX_MULTI_PV)?,
            "move overhead" => self.overhead = Duration::from_millis(number(0, MAX_OVERHEAD)? as u64),
            // It only tells the interface that `go ponder` is understood.
            "ponder" => _ = switch()?,
            "uci_chess960" => self.castling = if switch()? { CastlingStyle::Chess960 } else { CastlingStyle::Standard },
            "uci_showwdl" => self.show_wdl = switch()?,
            "evalfile" => {
                value.trim_start_matches("<empty>").clone_into(&mut self.network);
                return Ok(Renew::Network);
            }
            "threads" => {
                self.threads = number(1, MAX_THREADS)?;
                return Ok(Renew::Search);
            }
            "hash" => {
                self.search.tree.memory_mb = number(1, MAX_HASH)?;
                return Ok(Renew::Search);
            }
            key => {
                let search = self.search.with(key, &keys::typed(value), Purpose::Match)?;
                self.has_own_search |= search != self.search;
                self.set_search(search);
                return Ok(Renew::Search);
            }
        }
        Ok(Renew::Nothing)
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
