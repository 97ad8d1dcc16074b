//! Results as rows and columns.

use serde::Serialize;
use serde_json::{Map, Value};

/// Records under the union of their keys. A nested record's keys become columns such as `ends.checkmate`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The columns' names.
    pub columns: Vec<String>,
    /// Each row has only its own cells, by column.
    pub rows: Vec<Map<String, Value>>,
}

fn flatten(prefix: &str, record: Map<String, Value>, row: &mut Map<String, Value>) {
    for (key, value) in record {
        match value {
            Value::Object(inner) => flatten(&format!("{prefix}{key}."), inner, row),
            value => {
                row.insert(format!("{prefix}{key}"), value);
            }
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// A spreadsheet would take text that starts like this for a formula.
fn escape_formula(text: String) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text }
}

impl Table {
    /// A row for each record.
    pub fn new(records: impl IntoIterator<Item = impl Serialize>) -> Self {
        let mut table = Self::default();
        for record in records {
            let mut row = Map::new();
            flatten("", lojfer_search::keys::of(&record), &mut row);
            // A new column goes where its own record has it.
            let mut next = 0;
            for key in row.keys() {
                let known = table.columns.iter().position(|column| column == key);
                if known.is_none() {
                    table.columns.insert(next, key.clone());
                }
                next = known.unwrap_or(next) + 1;
            }
            table.rows.push(row);
        }
        table
    }

    /// The same table with a column under another name.
    #[must_use]
    pub fn renamed(mut self, column: &str, name: &str) -> Self {
        for own in self.columns.iter_mut().filter(|own| *own == column) {
            name.clone_into(own);
        }
        for row in &mut self.rows {
            if let Some(cell) = row.remove(column) {
                row.insert(name.to_owned(), cell);
            }
        }
        self
    }

    /// The table as CSV, in which text stays text.
    pub fn to_csv(&self) -> String {
        let cell = |value: Option<&Value>| match value {
            Some(Value::Number(number)) => number.to_string(),
            other => other.map(text).map(escape_formula).unwrap_or_default(),
        };
        let heading = self.columns.iter().cloned().map(escape_formula).collect::<Vec<_>>();
        let rows = self.rows.iter().map(|row| self.columns.iter().map(|column| cell(row.get(column))).collect());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in std::iter::once(heading).chain(rows).filter(|record| !record.is_empty()) {
            writer.write_record(record).expect("rows of one length can be written to memory");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nested_and_missing_keys_become_columns_and_formulas_stay_text() {
        let rows = [json!({ "name": "=1+1", "elo": -5 }), json!({ "name": "a,b", "ends": { "mate": 2 }, "elo": null })];
        assert_eq!(Table::new(rows).to_csv(), "name,ends.mate,elo\n'=1+1,,-5\n\"a,b\",2,\n");
    }
}
