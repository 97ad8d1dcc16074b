//! The engine's options. Beside the usual ones, every search setting is an option under its own key.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lojfer_eval::Tablebase;
use lojfer_rules::{CastlingStyle, Rules};
use lojfer_search::{Purpose, Searches};
use smart_default::SmartDefault;

use super::network::Named;
use super::search_keys::{MEMORY, SYZYGY_PATH, SearchKeys};
use crate::thinker::MAX_THREADS;
use crate::weakening::UNMEASURED;
use crate::{Player, Skill, Strength, Weakening};

const MAX_HASH: usize = 32768;
const MAX_MULTI_PV: usize = 256;
const MAX_OVERHEAD_MS: usize = 5000;
/// How UCI writes an empty string.
const EMPTY: &str = "<empty>";

#[derive(SmartDefault)]
pub struct Options {
    pub network: String,
    pub named: Named,
    pub search_keys: SearchKeys,
    /// `None` leaves each of these to the network's name.
    hash: Option<usize>,
    syzygy_path: Option<String>,
    threads: Option<usize>,
    /// The most men for which the tablebases are probed.
    #[default(Tablebase::MAX_MEN)]
    pub probe_limit: usize,
    #[default(1)]
    pub multi_pv: usize,
    #[default(Duration::from_millis(10))]
    pub overhead: Duration,
    #[default(CastlingStyle::Standard)]
    pub castling: CastlingStyle,
    /// `UCI_Variant`, if it has been set.
    pub variant: Option<Rules>,
    /// Its declared default, which the interface takes to hold until it sets another.
    pub first_rules: Rules,
    #[default(true)]
    pub show_wdl: bool,
    limits_strength: bool,
    strength: Strength,
    /// `None` leaves it to the network's name.
    skill: Option<Skill>,
    /// The options that have been set, by their [`canonical`] names.
    given: BTreeSet<String>,
    /// Those whose last value was refused, with the reason.
    refused: BTreeMap<String, String>,
}

impl Options {
    pub fn new(network: String, searches: Searches) -> Self {
        Self { network, search_keys: SearchKeys::new(searches), ..Self::default() }
    }

    /// Takes up the settings that came with a network's name.
    pub fn adopt(&mut self, named: Named) {
        if let Some(Weakening::Elo(strength)) = named.weakening {
            self.limits_strength = true;
            self.strength = strength;
        }
        self.named = named;
    }

    fn hash(&self) -> usize {
        self.hash.unwrap_or(self.named.player.search.tree.memory_mb)
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or(self.named.player.threads)
    }

    /// The rules of the game.
    pub fn rules(&self) -> Rules {
        self.variant.unwrap_or(self.first_rules)
    }

    fn skill(&self) -> Skill {
        match (self.skill, self.named.weakening) {
            (Some(skill), _) | (None, Some(Weakening::Skill(skill))) => skill,
            _ => Skill::FULL,
        }
    }

    /// The level that it is weakened to, if any. As in Stockfish, a rating comes before a skill level.
    pub fn weakening(&self) -> Option<Strength> {
        if self.limits_strength { Some(self.strength) } else { self.skill().strength() }
    }

    /// What has been asked for and cannot be obeyed, each with its mend.
    pub fn refusals(&self) -> Vec<String> {
        let not_overridden =
            self.named.refused.iter().filter(|refused| !self.given.contains(&overriding(&refused.key)));
        let in_name = not_overridden.map(|refused| refused.problem.clone());
        let in_force = self.refused.iter().filter(|(option, _)| *option != "uci_elo" || self.limits_strength);
        in_name.chain(in_force.map(|(_, problem)| format!("{problem}; set it again"))).collect()
    }

    /// The `option` lines.
    pub fn declarations(&self) -> String {
        let text = |text: &str| if text.is_empty() { EMPTY.to_owned() } else { text.replace(char::is_control, " ") };
        // An interface may send every default back, which must not pass for a mend of the path.
        let refused_path = self.named.refused.iter().find(|refused| canonical(&refused.key) == "syzygypath");
        let own_path = &self.named.player.search.syzygy_path;
        let syzygy_path = refused_path.and_then(|refused| refused.value.as_str()).unwrap_or(own_path);
        let (min_elo, max_elo) = Strength::RANGE.into_inner();
        let joined = Some(self.first_rules).filter(|&first| Rules::singles().all(|single| single != first));
        let variants: String = Rules::singles().chain(joined).map(|rules| format!(" var {rules}")).collect();
        let mut options = vec![
            format!("Hash type spin default {} min 1 max {MAX_HASH}", self.hash()),
            format!("Threads type spin default {} min 1 max {MAX_THREADS}", self.threads()),
            format!("MultiPV type spin default {} min 1 max {MAX_MULTI_PV}", self.multi_pv),
            format!("Move Overhead type spin default {} min 0 max {MAX_OVERHEAD_MS}", self.overhead.as_millis()),
            "Ponder type check default false".to_owned(),
            "UCI_Chess960 type check default false".to_owned(),
            format!("UCI_Variant type combo default {}{variants}", self.first_rules),
            format!("UCI_ShowWDL type check default {}", self.show_wdl),
            format!("UCI_LimitStrength type check default {}", self.limits_strength),
            format!("UCI_Elo type spin default {} min {min_elo} max {max_elo}", self.strength),
            format!("Skill Level type spin default {} min 0 max {}", self.skill(), Skill::FULL),
            format!("EvalFile type string default {}", text(&self.network)),
            format!("SyzygyPath type string default {}", text(syzygy_path)),
            format!("SyzygyProbeLimit type spin default {} min 0 max {}", self.probe_limit, Tablebase::MAX_MEN),
        ];
        options.extend(self.search_keys.declarations(&self.named.player.search));
        options.iter().map(|option| format!("option name {option}\n")).collect()
    }

    /// Whether a weakening has put aside search keys that were given.
    pub fn suspends_keys(&self) -> bool {
        let (settings, unused) = self.search_keys.resolve(&self.named.player);
        self.weakening().is_some() && (settings != self.named.player.search || !unused.is_empty())
    }

    /// The player that they describe, or why there is none.
    pub fn player(&self) -> Result<Player, String> {
        if self.limits_strength && !self.named.player.is_measured {
            return Err(format!("UCI_LimitStrength: {UNMEASURED}; turn it off, and set Skill Level"));
        }
        let rules = self.rules();
        if let Some(own) = self.named.player.rules.filter(|&own| own != rules && self.variant.is_none()) {
            return Err(format!(
                "the network plays `{own}`; set UCI_Variant to that, or to `{rules}` to play on under that"
            ));
        }
        let mut settings = match (self.weakening(), self.search_keys.resolve(&self.named.player)) {
            (Some(strength), _) => strength.search(),
            (None, (settings, unused)) if unused.is_empty() => settings,
            (None, (_, unused)) => return Err(unused[0].to_string()),
        };
        settings.tree.memory_mb = self.hash();
        settings.syzygy_path.clone_from(self.syzygy_path.as_ref().unwrap_or(&self.named.player.search.syzygy_path));
        let mut player = self.named.player.clone();
        player.set_search(settings);
        let player =
            Player { threads: self.threads(), strength: self.weakening(), is_rated: self.limits_strength, ..player };
        player.check_rules(rules).map_err(|error| format!("UCI_Variant: {}", error.problem))?;
        Ok(player)
    }

    /// Carries out `name NAME value VALUE`, and returns the option's [`canonical`] name.
    pub fn set(&mut self, text: &str) -> Result<String> {
        let (name, written) = name_and_value(text)?;
        let value = if written.eq_ignore_ascii_case(EMPTY) { "" } else { written };
        let option = canonical(&name);
        if let Err(error) = self.apply(&name, value) {
            // Interfaces send other engines' options too, and no later value could mend those.
            if self.declares(&option) {
                self.refused.insert(option, error.to_string());
            }
            return Err(error);
        }
        self.refused.remove(&option);
        self.given.insert(option.clone());
        Ok(option)
    }

    fn declares(&self, option: &str) -> bool {
        self.declarations().to_lowercase().lines().any(|line| line.starts_with(&format!("option name {option} type ")))
    }

    fn apply(&mut self, name: &str, value: &str) -> Result<()> {
        let number = |min: usize, max: usize| {
            let number = value.parse().ok().filter(|number| (min..=max).contains(number));
            number.ok_or_else(|| anyhow!("{name} takes a whole number from {min} to {max}"))
        };
        let switch = || value.to_lowercase().parse::<bool>().map_err(|_| anyhow!("{name} takes true or false"));
        let refusal = |problem| anyhow!("{name}: {problem}");
        match canonical(name).as_str() {
            "hash" => self.hash = Some(number(1, MAX_HASH)?),
            "threads" => self.threads = Some(number(1, MAX_THREADS)?),
            "multipv" => self.multi_pv = number(1, MAX_MULTI_PV)?,
            "move overhead" => self.overhead = Duration::from_millis(number(0, MAX_OVERHEAD_MS)? as u64),
            // The option only tells the interface that `go ponder` is understood, so its value is just checked.
            "ponder" => _ = switch()?,
            "uci_chess960" => self.castling = if switch()? { CastlingStyle::Chess960 } else { CastlingStyle::Standard },
            "uci_variant" => self.variant = Some(value.parse::<Rules>().map_err(|error| refusal(error.to_string()))?),
            "uci_showwdl" => self.show_wdl = switch()?,
            "uci_limitstrength" => self.limits_strength = switch()?,
            "uci_elo" => self.strength = value.parse().map_err(refusal)?,
            "skill level" => self.skill = Some(value.parse().map_err(refusal)?),
            "evalfile" => value.clone_into(&mut self.network),
            "syzygypath" => {
                // Setting the key loads the tables, and so checks the path.
                let loaded = self.named.player.search.with(SYZYGY_PATH, &value.into(), Purpose::Match);
                self.syzygy_path = Some(loaded.map_err(|error| refusal(error.problem))?.syzygy_path);
            }
            "syzygyprobelimit" => self.probe_limit = number(0, Tablebase::MAX_MEN)?,
            key => self.search_keys.set(key, &value.to_lowercase())?,
        }
        Ok(())
    }
}

/// The name in lower case of the option that a name stands for.
fn canonical(name: &str) -> String {
    let name = name.to_lowercase();
    let option = match name.as_str() {
        MEMORY => "hash",
        SYZYGY_PATH => "syzygypath",
        other => other,
    };
    option.to_owned()
}

/// The option that overrides a key in a network's name.
fn overriding(key: &str) -> String {
    canonical(match key {
        "elo" => "UCI_LimitStrength",
        "skill" => "Skill Level",
        "rules" => "UCI_Variant",
        other => other,
    })
}

/// A text's first word, and all that follows it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

/// The name with single spaces, and the value as it was written: a path's spaces matter.
pub fn name_and_value(text: &str) -> Result<(String, &str)> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_names_memory_and_tablebases_hold_with_and_without_a_weakening() {
        let mut named = Named { weakening: Some(Weakening::Elo(Strength(1000))), ..Named::default() };
        named.player.is_measured = true;
        named.player.search.tree.memory_mb = 3;
        named.player.search.syzygy_path = "tables".to_owned();
        let mut options = Options::new(String::new(), Searches::default());
        options.adopt(named);
        assert!(options.declarations().contains("SyzygyPath type string default tables\n"));
        for (limits_strength, variant) in [(true, "gumbel"), (false, "alphabeta")] {
            options.set(&format!("name UCI_LimitStrength value {limits_strength}")).unwrap();
            let settings = options.player().unwrap().search;
            assert_eq!((settings.name(), settings.tree.memory_mb), (variant, 3));
            assert_eq!(settings.syzygy_path, "tables");
        }
    }
}
