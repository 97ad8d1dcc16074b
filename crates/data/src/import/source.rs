//! One input of an import, in any format, read piece by piece: a game, a line, a record or a chunk.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use lojfer_rules::text::{self, Lines};
use lojfer_rules::{PgnError, PgnGame, PgnPlace, PgnReader};

use crate::formats::{self, bullet, lc0, viri};
use crate::{Format, GameRecord};

/// No game is longer than this as lc0's records.
const MOST_CHUNK_BYTES: u64 = 1 << 28;
const HEAD_BYTES: usize = 1 << 12;

type Input = BufReader<Box<dyn Read + Send>>;

pub(super) enum Piece {
    Pgn(Box<PgnGame>),
    Records(Vec<GameRecord>),
}

enum Pieces {
    Bullet(Input),
    Viriformat(Input),
    Text(Box<Lines<Input>>),
    /// A file, or the files of a folder.
    Chunk(Option<Input>),
    Chunks(std::vec::IntoIter<PathBuf>),
}

pub(super) struct Numbered {
    pieces: Pieces,
    /// `line` counts the pieces that have been read.
    place: PgnPlace,
}

pub(super) enum Source {
    Pgn(Box<PgnReader<Input>>),
    Other(Box<Numbered>),
}

/// By the first bytes where they tell, and otherwise by the name.
fn format_of(path: &Path, head: &[u8]) -> Format {
    let extension = text::extension(path);
    let first_line = Lines::new(head).map_while(Result::ok).find(|line| !line.trim().is_empty());
    let by_name = [Format::Bullet, Format::Viriformat].into_iter().find(|own| own.extensions().contains(&&*extension));
    match by_name.filter(|_| head.contains(&0)) {
        Some(format) => format,
        None if lc0::is_chunk(head) => Format::Lc0,
        None if first_line.is_some_and(|line| formats::text::is_line(&line)) => Format::Text,
        None => Format::Pgn,
    }
}

/// The chunks in a folder, by name.
pub(super) fn chunks_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut chunks = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let is_chunk = path.extension().is_some_and(|own| own == "gz") && text::extension(&path) != "pgn";
        chunks.extend(is_chunk.then_some(path));
    }
    if chunks.is_empty() {
        return Err(io::Error::other("it is a directory, and has none of lc0's .gz chunks"));
    }
    chunks.sort();
    Ok(chunks)
}

impl Source {
    pub fn open(path: &Path, format: Option<Format>) -> io::Result<Self> {
        let numbered = |pieces| Self::Other(Box::new(Numbered { pieces, place: PgnPlace::default() }));
        if path.is_dir() && format.is_none_or(|format| format == Format::Lc0) {
            return Ok(numbered(Pieces::Chunks(chunks_in(path)?.into_iter())));
        }
        let mut input = BufReader::with_capacity(1 << 16, text::open(path)?);
        let head = input.fill_buf()?;
        Ok(match format.unwrap_or_else(|| format_of(path, &head[..head.len().min(HEAD_BYTES)])) {
            Format::Pgn => Self::Pgn(Box::new(PgnReader::new(input).keeping_comments())),
            Format::Bullet => numbered(Pieces::Bullet(input)),
            Format::Viriformat => numbered(Pieces::Viriformat(input)),
            Format::Text => numbered(Pieces::Text(Box::new(Lines::new(input)))),
            Format::Lc0 => numbered(Pieces::Chunk(Some(input))),
        })
    }

    /// Where the next piece begins.
    pub fn place(&self) -> PgnPlace {
        match self {
            Self::Pgn(games) => games.place(),
            Self::Other(numbered) => numbered.place,
        }
    }

    /// Goes to `place`, or to the end, and returns whether the input so far is the one that `place` was taken from.
    pub fn skip_to(&mut self, place: PgnPlace) -> io::Result<bool> {
        match self {
            Self::Pgn(games) => games.skip_to(place),
            Self::Other(numbered) => {
                while numbered.place.line < place.line && numbered.next_bytes()?.is_some() {}
                Ok(numbered.place == place)
            }
        }
    }

    pub fn next(&mut self) -> Option<Result<Piece, PgnError>> {
        match self {
            Self::Pgn(games) => Some(games.next()?.map(|game| Piece::Pgn(Box::new(game)))),
            Self::Other(numbered) => Some(match numbered.next_bytes().transpose()? {
                Ok(bytes) => {
                    let line = numbered.place.line;
                    numbered.decode(&bytes).map(Piece::Records).map_err(|problem| PgnError::Game { line, problem })
                }
                Err(error) => Err(PgnError::Io(error)),
            }),
        }
    }
}

impl Numbered {
    fn next_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if let Pieces::Bullet(input) | Pieces::Viriformat(input) = &mut self.pieces
            && input.fill_buf()?.is_empty()
        {
            return Ok(None);
        }
        let read = match &mut self.pieces {
            Pieces::Bullet(input) => {
                bytes.resize(bullet::RECORD_BYTES, 0);
                input.read_exact(&mut bytes)
            }
            Pieces::Viriformat(input) => viri::split(input, &mut bytes),
            Pieces::Text(lines) => {
                let Some(line) = lines.next() else { return Ok(None) };
                line.map(|line| bytes = line.into_bytes())
            }
            Pieces::Chunk(input) => {
                let Some(input) = input.take() else { return Ok(None) };
                input.take(MOST_CHUNK_BYTES).read_to_end(&mut bytes).map(drop)
            }
            Pieces::Chunks(paths) => {
                let Some(path) = paths.next() else { return Ok(None) };
                let read = text::open(&path).and_then(|file| file.take(MOST_CHUNK_BYTES).read_to_end(&mut bytes));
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
        let record = match self.pieces {
            Pieces::Chunk(_) | Pieces::Chunks(_) => return lc0::read(bytes),
            Pieces::Text(_) if bytes.trim_ascii().is_empty() => return Ok(Vec::new()),
            Pieces::Text(_) => formats::text::read(&String::from_utf8_lossy(bytes)),
            Pieces::Bullet(_) => bullet::read(bytes.try_into().expect("it was read to this size")),
            Pieces::Viriformat(_) => viri::read(bytes),
        };
        Ok(vec![record?])
    }
}
