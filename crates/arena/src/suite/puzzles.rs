//! Problems from Lichess's puzzle table, also as spreadsheets save it.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};
use lojfer_rules::Position;
use lojfer_rules::text::{Lines, excerpt, plain};

use super::{Goal, Problem};

/// The columns that are read, and where Lichess puts them when the file has no header.
const COLUMNS: [(&str, usize); 5] = [("puzzleid", 0), ("fen", 1), ("moves", 2), ("rating", 3), ("themes", 7)];
const DELIMITERS: [u8; 4] = *b",;\t|";
/// A header is looked for this far down, below any title.
const HEADER_LINES: usize = 20;
/// Lichess's whole table is about 1 GB.
const MAX_BYTES: usize = 1 << 31;

type Columns = [Option<usize>; 5];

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
    (columns[1].is_some() && columns[2].is_some()).then_some(columns)
}

/// The delimiter, the columns, and how many rows come before the puzzles.
fn layout(text: &str) -> Option<(u8, Columns, usize)> {
    let headed = |delimiter| {
        rows(text, delimiter)
            .take(HEADER_LINES)
            .zip(1..)
            .find_map(|(row, above)| Some((delimiter, header(&row)?, above)))
    };
    let bare = |delimiter| {
        rows(text, delimiter)
            .next()?
            .get(1)?
            .parse::<Position>()
            .ok()
            .map(|_| (delimiter, COLUMNS.map(|column| Some(column.1)), 0))
    };
    DELIMITERS.into_iter().find_map(headed).or_else(|| DELIMITERS.into_iter().find_map(bare))
}

/// Whether a file that starts with this text is a table of puzzles.
pub(super) fn is_table(head: &str) -> bool {
    layout(head).is_some()
}

pub(super) fn read(file: impl Read, add: &mut dyn FnMut(usize, Result<Problem, String>)) -> Result<(), String> {
    let text = Lines::new(file).read_all(MAX_BYTES).map_err(|error| error.to_string())?;
    let (delimiter, columns, above) = layout(&text).ok_or("it has no header with the columns FEN and Moves")?;
    for row in rows(&text, delimiter)
        .skip(above)
        .filter(|row| row.iter().any(|cell| !cell.is_empty()) && header(row).is_none())
    {
        let line = row.position().map_or(0, |position| position.line() as usize);
        add(line, puzzle(columns.map(|column| column.and_then(|column| row.get(column)).unwrap_or_default()), line));
    }
    Ok(())
}

/// A whole number, which a spreadsheet may have written as `1,500`, `1 500`, `1500.0` or `1.5E+03`.
fn whole_number(text: &str) -> Option<u32> {
    if text.contains(['e', 'E']) {
        let number: f64 = text.replace(',', ".").parse().ok()?;
        return ((number - number.round()).abs() < 1e-6).then(|| u32::try_from(number.round() as i64).ok())?;
    }
    let is_mark = |c: char| matches!(c, ',' | '.' | '\'' | '’') || c.is_whitespace();
    let mut groups: Vec<&str> = text.split(is_mark).collect();
    if groups.len() > 1 && groups.last().is_some_and(|last| matches!(*last, "0" | "00")) {
        groups.pop();
    }
    groups[1..].iter().all(|group| group.len() == 3).then(|| groups.concat().parse().ok())?
}

fn puzzle([id, fen, moves, rating, themes]: [&str; 5], line: usize) -> Result<Problem, String> {
    let position = plain(fen).parse::<Position>().map_err(|error| error.to_string())?;
    let (mut reached, mut solution) = (position, Vec::new());
    for text in moves.split_whitespace() {
        let mv = reached.parse_san(text).map_err(|error| error.to_string())?;
        reached.play(mv);
        solution.push(mv);
    }
    if solution.is_empty() || solution.len() % 2 == 1 {
        return Err("its Moves must begin with the opponent's move and end with the solver's".to_owned());
    }
    let bad_rating = || format!("its Rating `{}` is not a whole number", excerpt(rating));
    Ok(Problem {
        id: if id.is_empty() { format!("line {line}") } else { id.to_owned() },
        position,
        goal: Goal::Line(solution),
        rating: (!rating.is_empty()).then(|| whole_number(rating).ok_or_else(bad_rating)).transpose()?,
        themes: themes.split_whitespace().map(str::to_owned).collect(),
    })
}
