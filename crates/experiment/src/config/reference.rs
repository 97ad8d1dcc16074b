//! The reference of all keys and their JSON Schema, made from the settings structs: their fields, doc comments, ranges
//! and defaults.

use std::fmt::Write;

use lojfer_eval::Placement;
use lojfer_learn::TrainingSettings;
use lojfer_search::keys;
use lojfer_selfplay::SelfPlaySettings;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::recipe::{BUDGET_KEYS, CORE_KEYS};
use super::{
    ClusterSettings, Config, Parts, Plan, PretrainSettings, RatingSettings, ReplaySettings, RunSettings, SweepSettings,
    resolve,
};
use crate::Machine;

/// A bound this large only guards against overflow, so the page leaves it out.
const MAX_SHOWN_BOUND: f64 = 1e6;
/// The keys whose value names a section's variant.
const TAGS: [&str; 2] = ["architecture", "search"];

const INTRODUCTION: &str = "\
# Config keys

These are the defaults of a ten-minute run of the sparse network on two cores, and of `lojfer selfplay`. Unless you set
them, the keys marked † [follow the budget](training.md#how-long-to-train), and those marked ‡ follow the cores.
[Other kinds of run](#other-kinds-of-run) change a few more. `lojfer train --dry-run` shows what any run uses.

Brackets give a key's values; a number without them may not be negative. `lojfer keys` prints this page, and
`lojfer keys --schema` the [JSON Schema](../configs/schema.json).
[experiments.md](experiments.md) explains how configs are put together.
";

/// A key of one architecture or search. A section that has no such variants has one with no name.
struct Key {
    variant: &'static str,
    name: String,
    default: Value,
    /// Its meaning, and its type and range or else its list of values.
    schema: Map<String, Value>,
}

struct Section {
    name: &'static str,
    about: String,
    variants: Vec<&'static str>,
    keys: Vec<Key>,
}

/// The items in groups of equal `key`, in the order of their first members.
fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| key(&group[0]) == key(&item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

/// An array's items; none if it is no array.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The schema of a variant's property.
fn property<'a>(schema: &'a Value, variant: &str, name: &str) -> Option<&'a Value> {
    let properties = &schema["properties"];
    if TAGS.iter().any(|tag| properties[tag].get("const").is_some_and(|other| other != variant)) {
        return None;
    }
    let mut nested = ["oneOf", "allOf", "anyOf"].iter().flat_map(|combinator| items(&schema[combinator]));
    properties.get(name).or_else(|| nested.find_map(|inner| property(inner, variant, name)))
}

/// A property's schema as editors read it best: an enum is one list, and the description explains its values.
fn simplified(property: &Value) -> Map<String, Value> {
    let mut about = description(property);
    let mut values = items(&property["enum"]).to_vec();
    for choice in items(&property["oneOf"]) {
        values.extend_from_slice(items(&choice["enum"]));
        if let Some(value) = choice["const"].as_str() {
            values.push(value.into());
            write!(about, " `{value}`: {}", description(choice)).ok();
        }
    }
    let mut schema = Map::from_iter([("description".to_owned(), about.into())]);
    if values.is_empty() {
        let fields = ["type", "anyOf", "minimum", "maximum"].into_iter();
        schema.extend(fields.filter_map(|field| Some((field.to_owned(), property.get(field)?.clone()))));
    } else {
        schema.insert("enum".to_owned(), values.into());
    }
    schema
}

fn section<T: JsonSchema + Serialize>(name: &'static str, defaults: Vec<(&'static str, T)>) -> Section {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let root = settings.into_generator().into_root_schema_for::<T>().to_value();
    let variants: Vec<_> = defaults.iter().map(|&(variant, _)| variant).collect();
    let tag = json!({ "description": "It decides which other keys there are.", "enum": variants });
    let mut all = Vec::new();
    for (variant, settings) in &defaults {
        for (name, default) in keys::of(settings) {
            if variants.len() > 1 && TAGS.contains(&name.as_str()) {
                all.push(Key { variant, name, default: variants[0].into(), schema: simplified(&tag) });
            } else {
                let schema = simplified(property(&root, variant, &name).unwrap_or(&Value::Null));
                all.push(Key { variant, name, default, schema });
            }
        }
    }
    Section { name, about: description(&root), variants, keys: all }
}

fn plain<T: JsonSchema + Serialize + Default>(name: &'static str) -> Section {
    section(name, vec![("", T::default())])
}

fn sections(parts: &Parts) -> [Section; 11] {
    let mut searches: Vec<_> = parts.searches().into_iter().map(|search| (search.name(), search)).collect();
    // The default search comes first.
    searches.sort_by_key(|&(name, _)| name != Plan::default().search.name());
    [
        plain::<RunSettings>("run"),
        section("network", parts.architectures.all().to_vec()),
        plain::<SelfPlaySettings>("selfplay"),
        section("search", searches),
        plain::<ReplaySettings>("replay"),
        plain::<TrainingSettings>("training"),
        plain::<Placement>("inference"),
        plain::<RatingSettings>("rating"),
        plain::<PretrainSettings>("pretrain"),
        plain::<ClusterSettings>("cluster"),
        plain::<SweepSettings>("sweep"),
    ]
}

/// One schema for the variants' keys of one name, with the first default, every meaning and the widest range.
fn merged(keys: &[&Key]) -> Value {
    let mut schema = keys[0].schema.clone();
    let meanings = grouped(keys.iter().filter_map(|key| key.schema["description"].as_str()), |&meaning| meaning);
    schema["description"] = meanings.iter().map(|same| same[0]).collect::<Vec<_>>().join(" ").into();
    let mut bounds: Vec<_> =
        keys.iter().flat_map(|key| [key.schema.get("minimum"), key.schema.get("maximum")]).flatten().collect();
    bounds.sort_by(|a, b| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
    for (field, widest) in [("minimum", bounds.first()), ("maximum", bounds.last())] {
        if let Some((bound, &widest)) = schema.get_mut(field).zip(widest) {
            *bound = widest.clone();
        }
    }
    schema.insert("default".to_owned(), keys[0].default.clone());
    schema.into()
}

/// The JSON Schema of configs and sweeps.
pub fn schema(parts: &Parts) -> Value {
    let mut tables = json!({
        "extend": {
            "description": "The configs that this one starts from: files, from this one's folder, or built-in names.",
            "anyOf": [{ "type": "string" }, { "type": "array", "items": { "type": "string" } }],
        },
        "arms": { "description": "A sweep's named arms, each with the keys that it changes.", "type": "object" },
        "grid": { "description": "Keys with lists of values. A sweep tries every combination.", "type": "object" },
        "random": { "description": "Keys with the lists or ranges that a sweep draws from.", "type": "object" },
    });
    for section in sections(parts) {
        let by_name = grouped(&section.keys, |&key| &key.name);
        let properties: Map<_, _> = by_name.iter().map(|keys| (keys[0].name.clone(), merged(keys))).collect();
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

/// A key's range, or its values unless its meaning explains them.
fn values(key: &Key) -> String {
    let bound = |field| key.schema.get(field).and_then(Value::as_f64).filter(|bound| bound.abs() < MAX_SHOWN_BOUND);
    let about = key.schema["description"].as_str().unwrap_or_default();
    let choices: Vec<_> = key.schema.get("enum").map_or(&[][..], items).iter().filter_map(Value::as_str).collect();
    match (bound("minimum"), bound("maximum")) {
        (Some(least), Some(most)) => format!("{least} to {most}"),
        (Some(least), None) if least != 0.0 => format!("from {least}"),
        _ if choices.iter().all(|choice| about.contains(&format!("`{choice}`:"))) => String::new(),
        _ => choices.join(", "),
    }
}

fn variants_of(keys: &[&Key]) -> String {
    keys.iter().map(|key| key.variant).collect::<Vec<_>>().join(", ")
}

/// The row of a key that these variants share. They are named only if their defaults differ.
fn row(section: &str, keys: &[&Key]) -> String {
    let key = keys[0];
    let default = match &grouped(keys.iter().copied(), |&key| &key.default)[..] {
        [_] => format!("`{}`", key.default),
        groups => {
            let cells = groups.iter().map(|group| format!("`{}` ({})", group[0].default, variants_of(group)));
            cells.collect::<Vec<_>>().join("; ")
        }
    };
    let mark = match format!("{section}.{}", key.name).as_str() {
        _ if section == "network" && key.variant != "sparse" => "",
        name if BUDGET_KEYS.contains(&name) => " †",
        name if CORE_KEYS.contains(&name) || name == "selfplay.backlog" => " ‡",
        _ => "",
    };
    let about = key.schema["description"].as_str().unwrap_or_default();
    let values = values(key);
    let meaning = if values.is_empty() { about.to_owned() } else { format!("{about} [{values}]") };
    format!("| `{}` | {default}{mark} | {meaning} |\n", key.name)
}

/// The values that the recipe chooses for a run with these keys, where they are not the defaults.
fn chosen_for(keys: &str) -> String {
    let asked = Config::of_keys(keys).expect("the keys are valid");
    let changes = resolve(&asked, Machine { cores: asked.values.cores }).changes_since(&asked.values);
    changes.iter().map(|change| format!("`{} = {}`", change.key, change.to)).collect::<Vec<_>>().join(", ")
}

/// The reference as a Markdown page.
pub fn markdown(parts: &Parts) -> String {
    let mut page = INTRODUCTION.to_owned();
    for section in sections(parts) {
        page += &format!("\n## [{}]\n\n{}\n", section.name, section.about);
        let rows = grouped(&section.keys, |&key| (&key.name, &key.schema));
        let mut tables = grouped(rows, |row| variants_of(row));
        tables.sort_by_key(|table| table[0].len() < section.variants.len());
        for table in tables {
            if table[0].len() < section.variants.len() {
                page += &format!("\n### {}\n", variants_of(&table[0]));
            }
            page += "\n| Key | Default | Meaning |\n|---|---|---|\n";
            page.extend(table.iter().map(|keys| row(section.name, keys)));
        }
    }
    page + &format!(
        "\n## Other kinds of run\n\nAny network but the sparse one follows neither the budget nor the cores, and takes {}.\n\n\
         A deterministic sparse run does not follow the cores, and takes {}.\n",
        chosen_for("architecture=resnet"),
        // These games are the default run's budget.
        chosen_for("deterministic=true run.games=200000"),
    )
}
