//! Reading the journals and tunings of Lojfer 0.1.
//!
//! They describe their contest in one string, which says too little to show that a player is still the same. So their
//! games are shown, and never added to.

use lojfer_search::{Purpose, SearchSettings};
use serde_json::{Value, json};

use crate::{Contest, Player};

/// Why a file of version 1 is not added to.
pub(crate) const UNPROVEN: &str =
    "an earlier release wrote it, and it does not show that the players are still the same";

/// If the command that makes `contest` could have stored this text: its players, with the searches that they had then.
pub(crate) fn players_then(contest: &Contest, stored: &str) -> Option<Vec<Player>> {
    let (players, pairings, openings, seed, rules): (Vec<String>, Vec<[usize; 2]>, String, u64, Value) =
        serde_json::from_str(stored).ok()?;
    let has_same_openings = if contest.openings.is_book() {
        openings.starts_with("book ")
    } else {
        openings == contest.openings.identity()
    };
    let own_rules = json!(contest.adjudication);
    let has_same_terms = players.len() == contest.players.len()
        && pairings == contest.pairings
        && has_same_openings
        && contest.openings.rules().is_chess()
        && seed == contest.seed
        && ["resign", "draw", "max_moves"].iter().all(|rule| rules[rule] == own_rules[rule])
        && rules["tablebase"].is_null() == own_rules["tablebase"].is_null();
    if !has_same_terms {
        return None;
    }
    contest.limited_players().iter().zip(&players).map(|(player, stored)| player_then(player, stored)).collect()
}

/// `stored` is a name, the limits, a checksum, and for a search its settings in JSON.
fn player_then(player: &Player, stored: &str) -> Option<Player> {
    let after_limits = stored.strip_prefix(&format!("{} {} ", player.name, player.allowance))?;
    let (_checksum, detail) = after_limits.split_once(' ')?;
    if player.search().is_none() {
        return Some(player.clone());
    }
    let settings: Value = serde_json::Deserializer::from_str(detail).into_iter().next()?.ok()?;
    let search = settings["search"].as_str()?;
    if search == player.search_name() {
        return Some(player.clone());
    }
    // A player that names no search may have had another by default.
    Some(player.with_search(&player.name, SearchSettings::named(search, Purpose::Match).ok()?))
}

/// A tuning's values, as a player's keys are written: `exploration=0.4,c_scale=1.2`.
pub(crate) fn tuned_values(state: &Value) -> Option<String> {
    let (_contest, _rounds, parameters): (Value, Value, Vec<Value>) =
        serde_json::from_str(state["identity"].as_str()?).ok()?;
    let mut values = Vec::new();
    for (parameter, number) in parameters.iter().zip(state["numbers"].as_array()?) {
        let number = if parameter["is_whole"] == true { number.as_f64()?.round() } else { number.as_f64()? };
        values.push(format!("{}={number}", parameter["key"].as_str()?));
    }
    Some(values.join(","))
}
