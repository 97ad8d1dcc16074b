//! The reference of all keys and their JSON Schema, made from the settings structs: their fields, doc comments, ranges
//! and defaults.

use std::fmt::Write;
use std::sync::LazyLock;

use lojfer_eval::Placement;
use lojfer_learn::NetworkSettings;
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Purpose, SearchSettings, keys};
use lojfer_selfplay::SelfPlaySettings;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::open_keys::starting_keys;
use super::{ClusterSettings, Config, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, SweepSettings};

/// A bound this large only guards against overflow, so the page leaves it out.
const MAX_SHOWN_BOUND: f64 = 1e12;

struct Key {
    name: String,
    schema: Map<String, Value>,
    /// The variants that have it, each with its default. A section without variants has one with no name.
    defaults: Vec<VariantDefault>,
}

struct VariantDefault {
    variant: &'static str,
    value: Value,
}

struct Section {
    name: &'static str,
    about: String,
    variants: usize,
    keys: Vec<Key>,
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

/// An array's items; none if it is no array.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The values of an enum, each with its description.
fn choices(schema: &Value) -> Vec<(Value, String)> {
    let mut found: Vec<_> = items(&schema["enum"]).iter().map(|value| (value.clone(), String::new())).collect();
    if let Some(value) = schema.get("const") {
        found.push((value.clone(), description(schema)));
    }
    found.extend(items(&schema["oneOf"]).iter().flat_map(choices));
    found
}

/// Every schema of a property with this name, in an object or among its variants.
fn properties<'a>(schema: &'a Value, name: &str) -> Vec<&'a Value> {
    let mut found = Vec::from_iter(schema["properties"].get(name));
    for combinator in ["oneOf", "allOf", "anyOf"] {
        for variant in items(&schema[combinator]) {
            found.extend(properties(variant, name));
        }
    }
    found
}

/// A key's schema as editors read it best: one type, one list of values, and the widest range of any variant.
fn merged(schemas: &[&Value]) -> Map<String, Value> {
    let mut values = Vec::new();
    let mut texts = Vec::new();
    for schema in schemas.iter().filter(|schema| schema.get("const").is_none()) {
        let text = description(schema);
        if !texts.contains(&text) {
            texts.push(text);
        }
    }
    for (value, about) in schemas.iter().flat_map(|schema| choices(schema)) {
        if !values.contains(&value) {
            if !about.is_empty() {
                texts.push(format!("`{}`: {about}", value.as_str().unwrap_or_default()));
            }
            values.push(value);
        }
    }
    let mut schema = Map::from_iter([("description".to_owned(), texts.join(" ").into())]);
    if !values.is_empty() {
        schema.insert("enum".to_owned(), values.into());
        return schema;
    }
    for field in ["type", "anyOf", "minimum", "maximum"] {
        let sign = if field == "minimum" { -1.0 } else { 1.0 };
        let width = |value: &&Value| sign * value.as_f64().unwrap_or(0.0);
        let widest = schemas.iter().filter_map(|schema| schema.get(field)).max_by(|a, b| width(a).total_cmp(&width(b)));
        if let Some(value) = widest {
            schema.insert(field.to_owned(), value.clone());
        }
    }
    schema
}

fn section<T: JsonSchema + Serialize>(name: &'static str, variants: Vec<(&'static str, T)>) -> Section {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut all: Vec<Key> = Vec::new();
    for (variant, defaults) in &variants {
        for (name, value) in keys::of(defaults) {
            let default = VariantDefault { variant, value };
            match all.iter_mut().find(|key| key.name == name) {
                Some(key) => key.defaults.push(default),
                None => all.push(Key { schema: merged(&properties(&schema, &name)), name, defaults: vec![default] }),
            }
        }
    }
    Section { name, about: description(&schema), variants: variants.len(), keys: all }
}

fn plain<T: JsonSchema + Serialize + Default>(name: &'static str) -> Section {
    section(name, vec![("", T::default())])
}

fn config_sections() -> Vec<Section> {
    let networks = NetworkSettings::names().into_iter().filter_map(|name| Some((name, NetworkSettings::named(name)?)));
    let search = |&name: &&'static str| Some((name, SearchSettings::named(name, Purpose::SelfPlay).ok()?));
    let mut searches: Vec<_> = StrategySettings::names().iter().filter_map(search).collect();
    // The default search comes first.
    searches.sort_by_key(|(_, settings)| *settings != SearchSettings::new(Purpose::SelfPlay));
    vec![
        plain::<RunSettings>("run"),
        section("network", networks.collect()),
        plain::<SelfPlaySettings>("selfplay"),
        section("search", searches),
        plain::<ReplaySettings>("replay"),
        section("training", vec![("", Config::default().training)]),
        plain::<Placement>("inference"),
        plain::<RatingSettings>("rating"),
        plain::<PretrainSettings>("pretrain"),
        plain::<ClusterSettings>("cluster"),
    ]
}

fn all_sections() -> impl Iterator<Item = Section> {
    config_sections().into_iter().chain([plain::<SweepSettings>("sweep")])
}

pub(super) struct KeyName {
    pub section: &'static str,
    pub key: String,
}

/// Each section with each key that it has under any variant.
pub(super) fn key_names() -> &'static [KeyName] {
    static NAMES: LazyLock<Vec<KeyName>> = LazyLock::new(|| {
        let mut names = Vec::new();
        for section in config_sections() {
            names.extend(section.keys.into_iter().map(|key| KeyName { section: section.name, key: key.name }));
        }
        names
    });
    &NAMES
}

/// The JSON Schema of configs and sweeps.
pub fn schema() -> Value {
    let mut tables = json!({
        "extend": {
            "description": "The configs that this one starts from: files, from this one's folder, or built-in names.",
            "anyOf": [{ "type": "string" }, { "type": "array", "items": { "type": "string" } }],
        },
        "arms": { "description": "A sweep's named arms, each with the keys that it changes.", "type": "object" },
        "grid": { "description": "Keys with lists of values. A sweep tries every combination.", "type": "object" },
        "random": { "description": "Keys with the lists or ranges that a sweep draws from.", "type": "object" },
    });
    for section in all_sections() {
        let property = |mut key: Key| {
            key.schema.insert("default".to_owned(), key.defaults.swap_remove(0).value);
            (key.name, Value::Object(key.schema))
        };
        let properties: Map<_, _> = section.keys.into_iter().map(property).collect();
        tables[section.name] = json!({
            "description": section.about,
            "type": "object",
            "additionalProperties": false,
            "properties": properties,
        });
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Lojfer config",
        "type": "object",
        "additionalProperties": false,
        "properties": tables,
    })
}

impl Key {
    fn values(&self) -> String {
        let bound =
            |field| self.schema.get(field).and_then(Value::as_f64).filter(|bound| bound.abs() < MAX_SHOWN_BOUND);
        let kind = match self.schema.get("type").and_then(Value::as_str) {
            Some("integer") => "whole",
            Some("boolean") => "true, false",
            Some("string") => "text",
            Some(_) => "number",
            None => "",
        };
        match (self.schema.get("enum").and_then(Value::as_array), bound("minimum"), bound("maximum")) {
            (Some(values), ..) => values.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
            (_, Some(least), Some(most)) => format!("{kind}, {least} to {most}"),
            (_, Some(least), None) => format!("{kind}, from {least}"),
            _ => kind.to_owned(),
        }
    }

    /// Variants are named unless all of them agree.
    fn default(&self, variants: usize) -> String {
        let mut groups: Vec<(&Value, Vec<&str>)> = Vec::new();
        for VariantDefault { variant, value } in &self.defaults {
            match groups.iter_mut().find(|(shared, _)| *shared == value) {
                Some((_, names)) => names.push(variant),
                None => groups.push((value, vec![variant])),
            }
        }
        let first = &self.defaults[0];
        let (_, agreeing) = &groups[0];
        let names_a_variant = first.value.as_str() == Some(first.variant) && variants > 1;
        if agreeing.len() == variants || names_a_variant {
            return format!("`{}`", first.value);
        }
        groups.iter().map(|(value, names)| format!("`{value}` ({})", names.join(", "))).collect::<Vec<_>>().join("; ")
    }
}

/// The reference as a Markdown page.
pub fn markdown() -> String {
    let mut page = "# Config keys\n\n\
        `lojfer keys` prints this page from the settings structs, and `lojfer keys --schema` the\n\
        [JSON Schema](../configs/schema.json). A default with names beside it holds for those architectures or searches,\n\
        and no others have the key. A run of the sparse network [chooses](training.md#how-long-to-train) the keys marked †\n\
        from its budget and cores, unless you set them. [experiments.md](experiments.md) explains how configs are put together.\n"
        .to_owned();
    for section in all_sections() {
        write!(
            page,
            "\n## [{}]\n\n{}\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n",
            section.name, section.about
        )
        .ok();
        for key in &section.keys {
            let about = key.schema["description"].as_str().unwrap_or_default();
            let name = format!("{}.{}", section.name, key.name);
            let mark = if starting_keys().any(|chosen| chosen == name) { " †" } else { "" };
            let default = key.default(section.variants);
            writeln!(page, "| `{}` | {default}{mark} | {} | {about} |", key.name, key.values()).ok();
        }
    }
    page
}
