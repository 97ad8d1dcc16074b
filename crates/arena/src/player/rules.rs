//! Which rules some players play under.

use lojfer_rules::Rules;

use super::{Kind, Player};
use crate::ArenaError;

impl Player {
    /// The rules that it plays unless it is told to play others. `None` if it has none of its own.
    pub fn rules(&self) -> Option<Rules> {
        match &self.kind {
            Kind::Random => None,
            Kind::Search(player) => player.rules,
            Kind::Engine(command) => command.rules(),
        }
    }

    /// The rules of its games: those that were `asked` for, or else its own, or else chess.
    pub fn rules_or(&self, asked: Option<Rules>) -> Result<Rules, ArenaError> {
        Self::common_rules(std::slice::from_ref(self), asked)
    }

    /// The rules of these players' games: those that were `asked` for, or else those that they agree on.
    pub fn common_rules(players: &[Self], asked: Option<Rules>) -> Result<Rules, ArenaError> {
        let mut known = players.iter().filter_map(|player| Some((&player.name, player.rules()?)));
        let first = known.next();
        if let (None, Some((name, own))) = (asked, first)
            && let Some((rival, other)) = known.find(|&(_, other)| other != own)
        {
            return Err(ArenaError::Input(format!(
                "`{name}` plays `{own}` and `{rival}` plays `{other}`; they meet only under rules that you name, as by \
                 `match --rules {own}`"
            )));
        }
        let rules = asked.or(first.map(|(_, own)| own)).unwrap_or_default();
        players.iter().try_for_each(|player| player.check_rules(rules))?;
        Ok(rules)
    }

    /// Refuses settings that do not go with these rules.
    pub(crate) fn check_rules(&self, rules: Rules) -> Result<(), ArenaError> {
        let refusal = match &self.kind {
            Kind::Random => None,
            Kind::Search(player) => player.check_rules(rules).err().map(|error| error.to_string()),
            Kind::Engine(command) => {
                let other = command.rules().filter(|&own| own != rules);
                other.map(|own| format!("its UCI_Variant is `{own}`, and the games are of `{rules}`"))
            }
        };
        refusal.map_or(Ok(()), |problem| Err(ArenaError::in_player(&self.name, problem)))
    }
}
