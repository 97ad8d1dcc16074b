//! One input of an import, in any format, read item by item: a game, a line, a record or a chunk.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use lojfer_rules::text::{self, Lines};
use lojfer_rules::{PgnError, PgnGame, PgnPlace, PgnReader};

use crate::formats::{self, bullet, lc0, viri};
use crate::{Format, GameRecord};

/// No game is longer than this as lc0's records.
const MAX_CHUNK_BYTES: u64 = 1 << 28;
/// The bytes from which a format is detected.
const HEAD_BYTES: usize = 1 << 12;
const BUFFER_BYTES: usize = 1 << 16;

type Input = BufReader<Box<dyn Read + Send>>;

pub(super) enum Item {
    Pgn(Box<PgnGame>),
    Records(Vec<GameRecord>),
}

enum Reader {
    Bullet(Input),
    Viriformat(Input),
    Text(Box<Lines<Input>>),
    /// One of lc0's chunks, until it has been read.
    Chunk(Option<Input>),
    /// The chunks in a folder.
    Chunks(std::vec::IntoIter<PathBuf>),
}

/// An input in any format but PGN.
pub(super) struct ItemSource {
    reader: Reader,
    /// `line` counts the items that have been read.
    place: PgnPlace,
}

pub(super) enum Source {
    Pgn(Box<PgnReader<Input>>),
    Other(Box<ItemSource>),
}

/// By the first bytes where they tell, and otherwise by the name.
fn format_of(path: &Path, head: &[u8]) -> Format {
    let extension = text::extension(path);
    let first_line = Lines::new(head).map_while(Result::ok).find(|line| !line.trim().is_empty());
    let is_binary = head.contains(&0);
    for format in [Format::Bullet, Format::Viriformat] {
        if is_binary && format.extensions().contains(&&*extension) {
            return format;
        }
    }
    if lc0::is_chunk(head) {
        Format::Lc0
    } else if first_line.is_some_and(|line| formats::text::is_line(&line)) {
        Format::Text
    } else {
        Format::Pgn
    }
}

/// The chunks in a folder, by name.
pub(super) fn chunks_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut chunks = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let is_chunk = path.extension().is_some_and(|extension| extension == "gz") && text::extension(&path) != "pgn";
        if is_chunk {
            chunks.push(path);
        }
    }
    if chunks.is_empty() {
        return Err(io::Error::other("it is a directory, and has none of lc0's .gz chunks"));
    }
    chunks.sort();
    Ok(chunks)
}

impl Source {
    pub fn open(path: &Path, format: Option<Format>) -> io::Result<Self> {
        let source = |reader| Self::Other(Box::new(ItemSource { reader, place: PgnPlace::default() }));
        if path.is_dir() && format.is_none_or(|format| format == Format::Lc0) {
            return Ok(source(Reader::Chunks(chunks_in(path)?.into_iter())));
        }
        let mut input = BufReader::with_capacity(BUFFER_BYTES, text::open(path)?);
        let head = input.fill_buf()?;
        Ok(match format.unwrap_or_else(|| format_of(path, &head[..head.len().min(HEAD_BYTES)])) {
            Format::Pgn => Self::Pgn(Box::new(PgnReader::new(input).keeping_comments())),
            Format::Bullet => source(Reader::Bullet(input)),
            Format::Viriformat => source(Reader::Viriformat(input)),
            Format::Text => source(Reader::Text(Box::new(Lines::new(input)))),
            Format::Lc0 => source(Reader::Chunk(Some(input))),
        })
    }

    /// Where the next item begins.
    pub fn place(&self) -> PgnPlace {
        match self {
            Self::Pgn(games) => games.place(),
            Self::Other(source) => source.place,
        }
    }

    /// Goes to `place`, or to the end, and returns whether the input so far is the one that `place` was taken from.
    pub fn skip_to(&mut self, place: PgnPlace) -> io::Result<bool> {
        match self {
            Self::Pgn(games) => games.skip_to(place),
            Self::Other(source) => {
                while source.place.line < place.line {
                    if source.next_bytes()?.is_none() {
                        break;
                    }
                }
                Ok(source.place == place)
            }
        }
    }

    pub fn next(&mut self) -> Option<Result<Item, PgnError>> {
        match self {
            Self::Pgn(games) => Some(games.next()?.map(|game| Item::Pgn(Box::new(game)))),
            Self::Other(source) => source.next_item().transpose(),
        }
    }
}

impl ItemSource {
    fn next_item(&mut self) -> Result<Option<Item>, PgnError> {
        let Some(bytes) = self.next_bytes().map_err(PgnError::Io)? else { return Ok(None) };
        let records = self.decode(&bytes).map_err(|problem| PgnError::Game { line: self.place.line, problem })?;
        Ok(Some(Item::Records(records)))
    }

    fn next_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if let Reader::Bullet(input) | Reader::Viriformat(input) = &mut self.reader
            && input.fill_buf()?.is_empty()
        {
            return Ok(None);
        }
        let read = match &mut self.reader {
            Reader::Bullet(input) => {
                bytes.resize(bullet::RECORD_BYTES, 0);
                input.read_exact(&mut bytes)
            }
            Reader::Viriformat(input) => viri::read_game_bytes(input, &mut bytes),
            Reader::Text(lines) => {
                let Some(line) = lines.next() else { return Ok(None) };
                line.map(|line| bytes = line.into_bytes())
            }
            Reader::Chunk(input) => {
                let Some(input) = input.take() else { return Ok(None) };
                input.take(MAX_CHUNK_BYTES).read_to_end(&mut bytes).map(drop)
            }
            Reader::Chunks(paths) => {
                let Some(path) = paths.next() else { return Ok(None) };
                let read = text::open(&path).and_then(|file| file.take(MAX_CHUNK_BYTES).read_to_end(&mut bytes));
                read.map(drop).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
            }
        };
        read.map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other("it ends within a record, or is of another `--format`"),
            _ => error,
        })?;
        let mut hasher = crc32fast::Hasher::new_with_initial(self.place.checksum);
        hasher.update(&bytes);
        self.place = PgnPlace { line: self.place.line + 1, unread: 0, checksum: hasher.finalize() };
        Ok(Some(bytes))
    }

    fn decode(&self, bytes: &[u8]) -> Result<Vec<GameRecord>, String> {
        let record = match self.reader {
            Reader::Chunk(_) | Reader::Chunks(_) => return lc0::read(bytes),
            Reader::Text(_) if bytes.trim_ascii().is_empty() => return Ok(Vec::new()),
            Reader::Text(_) => formats::text::read(&String::from_utf8_lossy(bytes)),
            Reader::Bullet(_) => bullet::read(bytes.try_into().expect("it was read to this size")),
            Reader::Viriformat(_) => viri::read(bytes),
        };
        Ok(vec![record?])
    }
}
