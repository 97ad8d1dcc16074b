//! Keys as the user gave them, each with the place to name if it is wrong.

use lojfer_search::keys::{self, SettingError};
use serde_json::Value;
use toml::de::DeTable;

use super::ConfigError;

pub(super) struct Entry {
    pub section: String,
    pub key: String,
    pub value: Value,
    /// A file and line, or a command-line argument.
    pub place: String,
}

impl Entry {
    pub fn error(&self, problem: &str) -> ConfigError {
        ConfigError(format!("{}: `{}.{}`: {problem}", self.place, self.section, self.key))
    }

    /// Reads `section.key=value`.
    pub fn from_override(text: &str) -> Result<Self, ConfigError> {
        let parts = text.split_once('=').and_then(|(path, value)| Some((path.trim().split_once('.')?, value)));
        let ((section, key), value) = parts.ok_or_else(|| {
            ConfigError(format!("--set {text}: write it as SECTION.KEY=VALUE, for example selfplay.nodes=64"))
        })?;
        Ok(Self {
            section: section.to_owned(),
            key: key.to_owned(),
            value: keys::typed(value),
            place: format!("--set {text}"),
        })
    }
}

/// The keys of a TOML text, all of which must be in one of `sections`.
pub(super) fn entries(name: &str, text: &str, sections: &[&str]) -> Result<Vec<Entry>, ConfigError> {
    let place =
        |offset: usize| format!("{name}:{}", text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1);
    let syntax = |error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line =
            text.lines().nth(text.bytes().take(offset).filter(|&byte| byte == b'\n').count()).unwrap_or_default();
        let shown = lojfer_rules::text::excerpt(line.trim());
        ConfigError(format!("{}: this is not valid TOML: {} (in `{shown}`)", place(offset), error.message().trim_end()))
    };
    let (spans, values) = (DeTable::parse(text).map_err(syntax)?, text.parse::<toml::Table>().map_err(syntax)?);
    let mut entries = Vec::new();
    for (section, table) in spans.get_ref() {
        let (at, section) = (place(section.span().start), section.get_ref().as_ref());
        let Some(table) = table.get_ref().as_table() else {
            return Err(ConfigError(format!("{at}: `{section}` must stand under one of [{}]", sections.join("], ["))));
        };
        if !sections.contains(&section) {
            return Err(ConfigError(format!("{at}: {}", SettingError::unknown(section, sections.iter().copied()))));
        }
        for key in table.keys() {
            let value = &values[section][key.get_ref().as_ref()];
            // JSON has no infinity or NaN. As text they are refused like any other word given for a number.
            let is_odd = value.as_float().is_some_and(|number| !number.is_finite());
            let value = if is_odd { value.to_string().into() } else { serde_json::json!(value) };
            entries.push(Entry {
                section: section.to_owned(),
                key: key.get_ref().to_string(),
                value,
                place: place(key.span().start),
            });
        }
    }
    Ok(entries)
}
