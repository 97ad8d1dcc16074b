//! What can be tuned: a search's numeric keys, or an outside engine's numeric options.

use lojfer_search::keys::{self, SettingError};
use lojfer_search::{Purpose, SearchSettings};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::play::{NumericOption, is_same_option, numeric_options};
use crate::player::Kind;
use crate::{ArenaError, Player};

pub(super) const OPTION: &str = "option.";
/// A setting without a range of its own may go this many times lower or higher, if it is allowed to.
const DEFAULT_REACH: f64 = 4.0;

/// A setting to tune.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Parameter {
    pub key: String,
    pub start: f64,
    pub low: f64,
    pub high: f64,
    pub nudge: f64,
    is_whole: bool,
}

impl Parameter {
    /// Reads `KEY` or `KEY=LOW:HIGH`, for a player that starts as `subject`.
    pub fn parse(text: &str, subject: &Subject) -> Result<Self, SettingError> {
        let (key, range) = text.split_once('=').map_or((text.trim(), None), |(key, range)| (key.trim(), Some(range)));
        let refuse = |problem: &str| SettingError::new(key, problem);
        let value = subject.value(key)?;
        let start = value.as_f64().ok_or_else(|| refuse("it is not a number, so it cannot be tuned"))?;
        let mut parameter =
            Self { key: key.to_owned(), start, low: start, high: start, nudge: 0.0, is_whole: !value.is_f64() };
        if let Some(range) = range {
            let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
            let ends = range.split_once(':').and_then(|(low, high)| number(low).zip(number(high)));
            let (low, high) =
                ends.filter(|(low, high)| low < high).ok_or_else(|| refuse("write its range as LOW:HIGH"))?;
            for end in [low, high] {
                subject.check(key, &parameter.value(end))?;
            }
            (parameter.low, parameter.high, parameter.start) = (low, high, start.clamp(low, high));
            parameter.nudge = (high - low) / 8.0;
        } else if start == 0.0 {
            return Err(refuse(&format!("it is 0, which gives no scale; give a range, as in {key}=0:1")));
        } else {
            let reach = |factor: f64| {
                let mut candidates = (0..8).map(|halvings| start * factor.powf(0.5_f64.powi(halvings)));
                candidates.find(|&end| subject.check(key, &parameter.value(end)).is_ok()).unwrap_or(start)
            };
            let ends = [reach(DEFAULT_REACH.recip()), reach(DEFAULT_REACH)];
            (parameter.low, parameter.high, parameter.nudge) =
                (ends[0].min(ends[1]), ends[0].max(ends[1]), start.abs() / 3.0);
        }
        parameter.nudge = parameter.nudge.max(if parameter.is_whole { 0.6 } else { 0.0 });
        Ok(parameter)
    }

    pub fn value(&self, number: f64) -> Value {
        if self.is_whole { (number.round() as i64).into() } else { keys::typed(&format!("{number:.3e}")) }
    }
}

/// The settings that a tuning starts from.
pub(super) enum Subject {
    Search(SearchSettings),
    /// Each default is the player's own value, if it gives one.
    Engine(Vec<NumericOption>),
}

impl Subject {
    pub fn of(player: &Player) -> Result<Self, ArenaError> {
        match &player.kind {
            Kind::Random => Err(ArenaError::Input("`random` has nothing to tune".to_owned())),
            Kind::Search { settings, .. } => Ok(Self::Search(settings.clone())),
            Kind::Engine(command) => {
                let mut options = numeric_options(command)?;
                for option in &mut options {
                    let own = command.options.iter().rev().find(|(name, _)| is_same_option(name, &option.name));
                    option.default = own.and_then(|(_, value)| value.trim().parse().ok()).unwrap_or(option.default);
                }
                Ok(Self::Engine(options))
            }
        }
    }

    pub fn value(&self, key: &str) -> Result<Value, SettingError> {
        match self {
            Self::Search(settings) => keys::of(settings).get(key).cloned().ok_or_else(|| {
                let unknown = settings.with(key, &Value::Null, Purpose::Match).err();
                unknown.unwrap_or_else(|| SettingError::new(key, "there is no such key"))
            }),
            Self::Engine(options) => {
                let option = find(options, key)?;
                Ok(if option.is_whole { (option.default as i64).into() } else { option.default.into() })
            }
        }
    }

    fn check(&self, key: &str, value: &Value) -> Result<(), SettingError> {
        match self {
            Self::Search(settings) => settings.with(key, value, Purpose::Match).map(drop),
            Self::Engine(options) => {
                let &NumericOption { least, most, .. } = find(options, key)?;
                match value.as_f64().is_some_and(|number| (least..=most).contains(&number)) {
                    true => Ok(()),
                    false => {
                        Err(SettingError::new(key, format!("the engine allows {least} to {most}, and not {value}")))
                    }
                }
            }
        }
    }

    /// `player` under another name, with these values.
    pub fn apply(&self, player: &Player, name: &str, values: &Map<String, Value>) -> Result<Player, SettingError> {
        if let Self::Search(settings) = self {
            return Ok(player.with_search(name, settings.with_keys(values, Purpose::Match)?));
        }
        let mut player = player.clone();
        name.clone_into(&mut player.name);
        if let Kind::Engine(command) = &mut player.kind {
            for (option, value) in values.iter().filter_map(|(key, value)| Some((key.strip_prefix(OPTION)?, value))) {
                command.options.retain(|(own, _)| !is_same_option(own, option));
                command.options.push((option.to_owned(), value.to_string()));
            }
        }
        Ok(player)
    }
}

fn find<'a>(options: &'a [NumericOption], key: &str) -> Result<&'a NumericOption, SettingError> {
    let is_named =
        |option: &&NumericOption| key.strip_prefix(OPTION).is_some_and(|name| is_same_option(name, &option.name));
    options.iter().find(is_named).ok_or_else(|| {
        let known: Vec<_> = options.iter().map(|option| format!("{OPTION}{}", option.name)).collect();
        SettingError::unknown(key, known.iter().map(String::as_str))
    })
}

/// A player's search keys, or the options that it gives its engine.
pub(super) fn keys_of(player: &Player) -> Map<String, Value> {
    match &player.kind {
        Kind::Random => Map::new(),
        Kind::Search { settings, .. } => keys::of(settings),
        Kind::Engine(command) => {
            // Text that only looks like a number must stay as it was written.
            let typed = |text: &str| {
                Some(keys::typed(text)).filter(|value| value.is_number() && value.to_string().as_str() == text)
            };
            let entry = |(name, text): &(String, String)| {
                (format!("{OPTION}{name}"), typed(text).unwrap_or(text.as_str().into()))
            };
            command.options.iter().map(entry).collect()
        }
    }
}
