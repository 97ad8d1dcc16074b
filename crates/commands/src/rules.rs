//! The flag that names a rule set.

use anyhow::Result;
use lojfer_arena::Player;
use lojfer_rules::Rules;

#[derive(Default, clap::Args)]
pub(crate) struct RulesFlag {
    /// The rule set, such as torpedo or nocastle+3check [default: the network's own, or chess]
    #[arg(long, value_name = "NAME")]
    pub rules: Option<Rules>,
}

impl RulesFlag {
    /// The rules that this player is to play under.
    pub fn of(&self, player: &Player) -> Result<Rules> {
        Ok(player.rules_or(self.rules)?)
    }
}
