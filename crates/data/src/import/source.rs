//! One input of an import, in any format, read item by item: a game, a line, a record or a chunk.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use lojfer_rules::{Notation, PgnError, PgnGame, PgnPlace, PgnReader};
use lojfer_store::text::{self, Head, Lines};

use super::Filter;
use super::chunks::{self, Chunk, Chunks};
use crate::formats::text::{Problem, Table};
use crate::formats::{Scale, bullet, lc0, viri};
use crate::{Format, GameRecord};

const BUFFER_BYTES: usize = 1 << 16;

type Input = BufReader<Box<dyn Read + Send>>;

pub(super) enum Item {
    Pgn(Box<PgnGame>),
    Records(Vec<GameRecord>),
}

/// Turns an item's bytes into games.
pub(super) enum Decoder {
    Bullet(Scale),
    Viriformat(Scale),
    Text(Box<Table>),
    Lc0,
}

pub(super) enum Source {
    Pgn(Box<PgnReader<Lines<Input>>>),
    /// The `line` of the place counts the items that have been read.
    Other {
        items: Chunks,
        decoder: Decoder,
        place: PgnPlace,
    },
}

/// A file's format: by the first bytes where they tell, and otherwise by the name.
fn format_of(path: &Path, head: &Head) -> io::Result<Format> {
    let by_name = match text::extension(path).as_str() {
        "bullet" | "bin" | "data" => Some(Format::Bullet),
        "vf" | "viri" | "viriformat" => Some(Format::Viriformat),
        "txt" | "csv" | "tsv" => Some(Format::Text),
        "pgn" => Some(Format::Pgn),
        _ => None,
    };
    let by_content = match by_name {
        _ if infer::archive::is_tar(&head.0) => Some(Format::Lc0),
        // These two have no signature, but text named as they are has no zero bytes.
        Some(Format::Bullet | Format::Viriformat) if head.0.contains(&0) => None,
        _ if lc0::is_chunk(&head.0) => Some(Format::Lc0),
        _ => Notation::of(&head.text()).map(|notation| match notation {
            Notation::Pgn => Format::Pgn,
            Notation::Positions => Format::Text,
        }),
    };
    let unknown = "it is not PGN, text or lc0's data; if it is bullet's or viriformat's, say so with `--format`";
    by_content.or(by_name).ok_or_else(|| io::Error::other(unknown))
}

/// Refuses an option that would do nothing for this format.
fn check_options(format: Format, filter: &Filter) -> io::Result<()> {
    if filter.unit.is_some() && format != Format::Text {
        return Err(io::Error::other(format!("`--unit` is for text, and {format} has its own unit; leave it out")));
    }
    if !filter.rules.is_chess() && format != Format::Pgn {
        return Err(io::Error::other(format!("`--rules` is for PGN, and {format} holds only chess; leave it out")));
    }
    if filter.scale.is_some() && format == Format::Lc0 {
        return Err(io::Error::other("`--scale` is for centipawns, and lc0 stores chances; leave it out"));
    }
    Ok(())
}

/// The records of a binary format, each of which `read` takes from the input.
fn records(mut input: Input, read: fn(&mut Input) -> io::Result<Vec<u8>>) -> Chunks {
    let explain = |error: io::Error| match error.kind() {
        ErrorKind::UnexpectedEof => io::Error::other("it ends within a record, or is of another `--format`"),
        _ => error,
    };
    Box::new(std::iter::from_fn(move || match input.fill_buf() {
        Ok([]) => None,
        Ok(_) => Some(read(&mut input).map(Chunk::unnamed).map_err(explain)),
        Err(error) => Some(Err(error)),
    }))
}

/// The next item, with `place` moved past it.
fn advance(items: &mut Chunks, place: &mut PgnPlace) -> io::Result<Option<Chunk>> {
    let Some(item) = items.next().transpose()? else { return Ok(None) };
    let mut hasher = crc32fast::Hasher::new_with_initial(place.checksum);
    hasher.update(item.bytes.as_deref().unwrap_or_default());
    *place = PgnPlace { line: place.line + 1, unread: 0, checksum: hasher.finalize() };
    Ok(Some(item))
}

impl Source {
    pub fn open(path: &Path, filter: &Filter) -> io::Result<Self> {
        let place = PgnPlace::default();
        if path.is_dir() && filter.format.is_none_or(|format| format == Format::Lc0) {
            check_options(Format::Lc0, filter)?;
            return Ok(Self::Other { items: chunks::of_folder(path)?, decoder: Decoder::Lc0, place });
        }
        let (head, input) = text::open_with_head(path)?;
        let input: Input = BufReader::with_capacity(BUFFER_BYTES, Box::new(input));
        let format = filter.format.map_or_else(|| format_of(path, &head), Ok)?;
        check_options(format, filter)?;
        let scale = Scale::new(filter.scale);
        let (items, decoder) = match format {
            Format::Pgn => {
                return Ok(Self::Pgn(Box::new(PgnReader::from_lines(Lines::new(input)).under(filter.rules))));
            }
            Format::Bullet => (records(input, bullet::read_record_bytes), Decoder::Bullet(scale)),
            Format::Viriformat => (records(input, viri::read_game_bytes), Decoder::Viriformat(scale)),
            Format::Text => {
                let table = Table::new(&head.text(), scale, filter.unit).map_err(io::Error::other)?;
                let lines = Lines::new(input).map(|line| Ok(Chunk::unnamed(line?.into_bytes())));
                (Box::new(lines) as Chunks, Decoder::Text(Box::new(table)))
            }
            Format::Lc0 if infer::archive::is_tar(&head.0) => (chunks::of_tar(input), Decoder::Lc0),
            Format::Lc0 => (chunks::of_file(input), Decoder::Lc0),
        };
        Ok(Self::Other { items, decoder, place })
    }

    /// Where the next item begins.
    pub fn place(&self) -> PgnPlace {
        match self {
            Self::Pgn(games) => games.place(),
            Self::Other { place, .. } => *place,
        }
    }

    /// Goes to `goal`, or to the end, and returns whether the input so far is the one that `goal` was taken from.
    pub fn skip_to(&mut self, goal: PgnPlace) -> io::Result<bool> {
        match self {
            Self::Pgn(games) => games.skip_to(goal),
            Self::Other { items, decoder, place } => {
                while place.line < goal.line
                    && let Some(item) = advance(items, place)?
                {
                    if let Decoder::Text(table) = decoder {
                        table.pass_over(&String::from_utf8_lossy(&item.bytes?));
                    }
                }
                Ok(*place == goal)
            }
        }
    }

    pub fn next(&mut self) -> Option<Result<Item, PgnError>> {
        match self {
            Self::Pgn(games) => Some(games.next()?.map(|game| Item::Pgn(Box::new(game)))),
            Self::Other { items, decoder, place } => {
                let item = advance(items, place).map_err(PgnError::Io).transpose()?;
                Some(item.and_then(|item| decoder.decode(item, place.line)).map(Item::Records))
            }
        }
    }
}

impl Decoder {
    fn decode(&mut self, Chunk { name, bytes }: Chunk, line: usize) -> Result<Vec<GameRecord>, PgnError> {
        let records = match (self, bytes) {
            (_, Err(damage)) => Err(damage.to_string()),
            (Self::Lc0, Ok(bytes)) => lc0::read(&bytes),
            (Self::Viriformat(scale), Ok(bytes)) => viri::read(&bytes, *scale).map(|record| vec![record]),
            (Self::Bullet(scale), Ok(bytes)) => bullet::read(&bytes, *scale).map(|record| vec![record]),
            (Self::Text(table), Ok(bytes)) => match table.read(&String::from_utf8_lossy(&bytes)) {
                Ok(record) => Ok(Vec::from_iter(record)),
                Err(Problem::OfLine(problem)) => Err(problem),
                Err(Problem::OfFile(problem)) => {
                    return Err(PgnError::Io(io::Error::other(format!("line {line}: {problem}"))));
                }
            },
        };
        let file = name.map(|name| format!("{name}: ")).unwrap_or_default();
        records.map_err(|problem| PgnError::Game { line, problem: file + &problem })
    }
}
