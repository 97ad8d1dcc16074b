//! What a report holds: headline figures, and sections of charts, tables and games.

use std::path::Path;

use lojfer_arena::Table;
use serde_json::Value;

use crate::chart::{self, Chart};

const MAX_NAME_WORDS: usize = 7;

/// What a directory of results has to show.
pub struct Report {
    pub(crate) title: String,
    /// The kind of report, such as `Sweep`.
    pub(crate) subject: String,
    /// The figures at the top of the page, each with its meaning.
    pub(crate) headlines: Vec<(String, &'static str)>,
    pub(crate) sections: Vec<Section>,
    pub(crate) csv_only: Vec<LazyTable>,
}

/// The name of a table that is too long for the page, and what builds it when it is asked for.
type LazyTable = (&'static str, Box<dyn Fn() -> Table>);

pub(crate) struct CaptionedTable {
    /// The name that `--csv` takes.
    pub name: &'static str,
    pub caption: &'static str,
    pub table: Table,
}

/// A part of the page. An empty one is not shown.
pub(crate) struct Section {
    pub title: &'static str,
    pub about: String,
    pub charts: Vec<Chart>,
    pub tables: Vec<CaptionedTable>,
    pub games: Vec<Value>,
}

impl Section {
    pub fn new(title: &'static str, about: &str) -> Self {
        Self { title, about: about.to_owned(), charts: Vec::new(), tables: Vec::new(), games: Vec::new() }
    }

    /// Adds those of the charts that have points.
    pub fn with_charts(mut self, charts: impl IntoIterator<Item = Chart>) -> Self {
        self.charts.extend(charts.into_iter().filter(Chart::has_points));
        self
    }

    pub fn add_table(&mut self, name: &'static str, caption: &'static str, table: Table) {
        self.tables.push(CaptionedTable { name, caption, table });
    }
}

impl Report {
    /// The report's name in its directory.
    pub const FILE: &str = lojfer_store::layout::REPORT;

    /// An empty report, titled with the name of the directory `root`.
    pub(crate) fn new(root: &Path, subject: &str) -> Self {
        let absolute = root.canonicalize().unwrap_or(root.to_owned());
        let title = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { title, subject: subject.to_owned(), headlines: Vec::new(), sections: Vec::new(), csv_only: Vec::new() }
    }

    pub(crate) fn add_headline(&mut self, figure: impl ToString, meaning: &'static str) {
        self.headlines.push((figure.to_string(), meaning));
    }

    fn shown_tables(&self) -> impl Iterator<Item = &CaptionedTable> {
        self.sections.iter().flat_map(|section| &section.tables)
    }

    /// Each chart as an SVG file, with a file name that follows from its title.
    pub fn figures(&self) -> Vec<(String, String)> {
        let figure = |chart: &Chart| {
            let title = chart.title.to_lowercase();
            let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let name = words.take(MAX_NAME_WORDS).collect::<Vec<_>>().join("-");
            (format!("{name}.svg"), chart::picture(std::slice::from_ref(chart)))
        };
        self.sections.iter().flat_map(|section| &section.charts).map(figure).collect()
    }

    /// The names of its tables.
    pub fn tables(&self) -> Vec<&'static str> {
        let csv_only = self.csv_only.iter().map(|&(name, _)| name);
        csv_only.chain(self.shown_tables().map(|table| table.name)).collect()
    }

    /// The table of that name.
    pub fn table(&self, name: &str) -> Option<Table> {
        if let Some(shown) = self.shown_tables().find(|table| table.name == name) {
            return Some(shown.table.clone());
        }
        self.csv_only.iter().find(|(own, _)| *own == name).map(|(_, build)| build())
    }
}
