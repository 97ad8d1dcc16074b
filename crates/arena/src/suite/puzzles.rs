//! Problems from Lichess's puzzle table, also as spreadsheets save it.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};
use lojfer_rules::text::{excerpt, plain};
use lojfer_rules::{Position, Rules, table_separator};
use lojfer_store::text::Lines;

use super::problem::{Goal, Problem};

/// The columns that are read, and where Lichess puts them when the file has no header.
const COLUMNS: [(&str, usize); 5] = [("puzzleid", 0), ("fen", 1), ("moves", 2), ("rating", 3), ("themes", 7)];
/// A header is looked for this far down, below any title.
const HEADER_LINES: usize = 20;
/// Lichess's whole table is about 1 GB.
const MAX_BYTES: usize = 1 << 31;

/// Where each of [`COLUMNS`] is in a file.
type Columns = [Option<usize>; 5];

struct Layout {
    delimiter: u8,
    columns: Columns,
    /// How many rows come before the puzzles.
    header_rows: usize,
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    reader.into_records().flatten()
}

fn header(row: &StringRecord) -> Option<Columns> {
    let bare = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let columns = COLUMNS.map(|(name, _)| row.iter().position(|cell| bare(cell) == name));
    let [_, fen, moves, ..] = columns;
    (fen.is_some() && moves.is_some()).then_some(columns)
}

fn layout(text: &str) -> Option<Layout> {
    let delimiter = table_separator(text)?;
    rows(text, delimiter).take(HEADER_LINES).enumerate().find_map(|(index, row)| match header(&row) {
        Some(columns) => Some(Layout { delimiter, columns, header_rows: index + 1 }),
        None => {
            let columns = COLUMNS.map(|(_, column)| Some(column));
            Position::from_open_fen(row.get(1)?).is_ok().then_some(Layout { delimiter, columns, header_rows: index })
        }
    })
}

/// Whether a file that starts with this text is a table of puzzles.
pub(super) fn is_table(head: &str) -> bool {
    layout(head).is_some()
}

pub(super) fn read(
    file: impl Read,
    rules: Rules,
    add: &mut dyn FnMut(usize, Result<Problem, String>),
) -> Result<(), String> {
    let text = Lines::new(file).read_all(MAX_BYTES).map_err(|error| error.to_string())?;
    let Layout { delimiter, columns, header_rows } =
        layout(&text).ok_or("it has no puzzle under a header with the columns FEN and Moves")?;
    for row in rows(&text, delimiter).skip(header_rows) {
        if row.iter().all(str::is_empty) || header(&row).is_some() {
            continue;
        }
        let line = row.position().map_or(0, |position| position.line() as usize);
        let cells = columns.map(|column| column.and_then(|column| row.get(column)).unwrap_or_default());
        add(line, puzzle(cells, rules, line));
    }
    Ok(())
}

/// A whole number, which a spreadsheet may have written as `1,500`, `1 500`, `1500.0` or `1.5E+03`.
fn whole_number(text: &str) -> Option<u32> {
    if text.contains(['e', 'E']) {
        let number: f64 = text.replace(',', ".").parse().ok()?;
        let is_whole = (number - number.round()).abs() < 1e-6;
        return if is_whole { u32::try_from(number.round() as i64).ok() } else { None };
    }
    let is_mark = |c: char| matches!(c, ',' | '.' | '\'' | '’') || c.is_whitespace();
    let mut groups: Vec<&str> = text.split(is_mark).collect();
    if groups.len() > 1 && groups.last().is_some_and(|last| matches!(*last, "0" | "00")) {
        groups.pop();
    }
    let are_thousands = groups[1..].iter().all(|group| group.len() == 3);
    if are_thousands { groups.concat().parse().ok() } else { None }
}

fn puzzle([id, fen, moves, rating, themes]: [&str; 5], rules: Rules, line: usize) -> Result<Problem, String> {
    let position = Position::from_fen(&plain(fen), rules).map_err(|error| error.to_string())?;
    let mut reached = position;
    let mut solution = Vec::new();
    for text in moves.split_whitespace() {
        let mv = reached.parse_san(text).map_err(|error| error.to_string())?;
        reached.play(mv);
        solution.push(mv);
    }
    if solution.is_empty() || solution.len() % 2 == 1 {
        return Err("its Moves must begin with the opponent's move and end with the solver's".to_owned());
    }
    let bad_rating = || format!("its Rating `{}` is not a whole number", excerpt(rating));
    let rating = if rating.is_empty() { None } else { Some(whole_number(rating).ok_or_else(bad_rating)?) };
    Ok(Problem {
        id: if id.is_empty() { format!("line {line}") } else { id.to_owned() },
        position,
        goal: Goal::Line(solution),
        rating,
        themes: themes.split_whitespace().map(str::to_owned).collect(),
    })
}
