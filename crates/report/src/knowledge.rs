//! What a run's checkpoints know of chess. Whoever can play them measures it.

use std::collections::BTreeMap;

use lojfer_arena::Table;
use serde::Serialize;

use crate::chart::{Axis, Chart, Point, Series, Style};
use crate::content::{Report, Section};

/// Numbers under their names.
type Named = BTreeMap<&'static str, f64>;

/// What one checkpoint knows.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Knowledge {
    pub generation: u64,
    /// The centipawns by which its value falls when a piece of each kind is taken off the board.
    pub piece_values: Named,
    /// The percentage of each won ending that it wins.
    pub endings: Named,
}

impl Report {
    /// The table that [`add_knowledge`](Self::add_knowledge) adds.
    pub const KNOWLEDGE: &str = "knowledge";

    /// Adds a section to a run's report, before its last. `about` says how the endings were played.
    pub fn add_knowledge(&mut self, checkpoints: &[Knowledge], about: &str) {
        let chart = |title: &str, style: Style, of: fn(&Knowledge) -> &Named| {
            let line = |name: &&str| {
                let point = |known: &Knowledge| Point { x: known.generation as f64, y: of(known)[name], error: 0.0 };
                Series::new(name, checkpoints.iter().map(point))
            };
            let names = checkpoints.iter().take(1).flat_map(|known| of(known).keys());
            Chart::new(title, Axis::Count("generation"), style, names.map(line))
        };
        let mut section = Section::new("What it knows", about).with_charts([
            chart("Piece values, in centipawns", Style::Lines, |known| &known.piece_values),
            chart("Endings won, in percent", Style::Amounts, |known| &known.endings),
        ]);
        section.add_table(Self::KNOWLEDGE, "By generation", Table::new(checkpoints));
        self.sections.insert(self.sections.len().saturating_sub(1), section);
    }
}
