//! The engine's network, and the settings that come with its name.

use std::sync::Arc;

use anyhow::{Context, Result};
use lojfer_arena::Strength;
use lojfer_eval::{Material, Model};
use lojfer_search::{Purpose, SearchSettings};

use crate::output::note;

pub struct Network {
    pub model: Arc<dyn Model>,
    pub search: SearchSettings,
    pub threads: usize,
    pub strength: Option<Strength>,
    /// Why it is not the one that was named.
    pub problem: Option<String>,
}

impl Network {
    /// Falls back on counting material. The built-in network would play so well that a mistake might go unnoticed.
    pub fn load(name: &str) -> Self {
        Self::try_load(name).unwrap_or_else(|error| {
            let reason = format!("error: cannot load the network: {error:#}");
            note(&reason);
            Self {
                model: Arc::new(Material),
                search: SearchSettings::alpha_beta(),
                threads: 1,
                strength: None,
                problem: Some(format!("{reason}: playing by material")),
            }
        })
    }

    fn try_load(name: &str) -> Result<Self> {
        let name = if name.is_empty() { "default" } else { name };
        let player = crate::network::player(name)?.into_engine();
        let (model, search) = player.search().context("it must be a network")?;
        // The weakened search must apply only while `UCI_LimitStrength` is on, so the options supply it.
        let search = if player.strength().is_some() { full_strength(model.as_ref(), search) } else { search.clone() };
        Ok(Self {
            model: Arc::clone(model),
            search,
            threads: player.threads(),
            strength: player.strength(),
            problem: None,
        })
    }
}

/// The search of a network whose name has no search keys, with the tablebases of its `weakened` search.
fn full_strength(model: &dyn Model, weakened: &SearchSettings) -> SearchSettings {
    let needs_batches = model.evaluator().needs().batch_size > 1;
    let mut settings = if needs_batches { SearchSettings::new(Purpose::Match) } else { SearchSettings::alpha_beta() };
    settings.syzygy_path.clone_from(&weakened.syzygy_path);
    settings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::uci::options::Options;

    #[test]
    fn a_weakened_player_keeps_its_tablebases_with_and_without_the_limit() {
        let mut weakened = Strength::default().search();
        weakened.syzygy_path = "tables".to_owned();
        let mut options = Options::new(String::new(), full_strength(&Material, &weakened));
        assert!(options.declarations().contains("SyzygyPath type string default tables\n"));
        for limits_strength in [true, false] {
            options.limits_strength = limits_strength;
            let (settings, unused) = options.search();
            assert_eq!(settings.syzygy_path, "tables");
            assert_eq!(unused, []);
        }
    }
}
