//! A run's config as keys and values. The report knows no setting by name.

use std::fs::File;
use std::path::Path;

use lojfer_rules::text::Lines;
use lojfer_store::layout::CONFIG;
use serde_json::{Map, Value};

/// A test keeps it current with the settings.
const SCHEMA: &str = include_str!("../../../configs/schema.json");
const MAX_BYTES: usize = 1 << 20;

/// Every key, as `section.key`. `None` if the file cannot be read, which only leaves a table out of the page.
pub(crate) fn keys(run: &Path) -> Option<Map<String, Value>> {
    let text = Lines::new(File::open(run.join(CONFIG)).ok()?).read_all(MAX_BYTES).ok()?;
    let mut keys = Map::new();
    for (section, table) in toml::from_str::<Map<String, Value>>(&text).ok()? {
        for (key, value) in table.as_object().into_iter().flatten() {
            keys.insert(format!("{section}.{key}"), value.clone());
        }
    }
    Some(keys)
}

/// The keys that differ from their defaults, each with its value and its default.
pub(crate) fn changed_keys(run: &Path) -> Vec<(String, Value, Value)> {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap_or_default();
    let changed = |(name, value): (String, Value)| {
        let (section, key) = name.split_once('.')?;
        let default = schema["properties"][section]["properties"][key]["default"].clone();
        (value != default).then_some((name, value, default))
    };
    keys(run).into_iter().flatten().filter_map(changed).collect()
}
