//! Shards: game records, compressed and checksummed. docs/formats.md specifies them.
//!
//! Values of one kind are stored together, in columns, because that is what compresses. A move is its rank among the
//! legal moves sorted by [`Move::bits`], which does not depend on how moves are generated.

use std::io::{self, Read};
use std::path::Path;

use lojfer_rules::text::excerpt;
use lojfer_rules::{Color, Game, MAX_PLIES, Move, Position, Rules};

use crate::record::{FULL_WEIGHT, Searched, TOP_LEVEL};
use crate::{End, GameRecord};

const MAGIC: &[u8; 8] = b"LOJSHARD";
/// Version 2 differs only in that all games are of chess, and version 1 in that every position has a score too.
const VERSION: u32 = 3;
/// It follows the name of any other rules than chess, before a game's FEN.
const RULES_END: char = ':';
/// The most that a shard may take, packed or unpacked, and the most games and plies that it may hold. A writer is full
/// at half of any. A default run's shards unpack to some 20 MB.
const MAX_BYTES: usize = 1 << 29;
const MAX_GAMES: usize = 1 << 19;
const MAX_SHARD_PLIES: usize = 1 << 24;
/// The columns are close to noise, where higher levels find nothing more.
const ZSTD_LEVEL: i32 = 1;
/// The columns are the headers, ranks, scores' high bytes, scores' low bytes, draws, levels and weights.
const COLUMNS: usize = 7;
const HEADERS: usize = 0;
const RANKS: usize = 1;
const LEVELS: usize = 5;
/// The last column is left out if the weights are all 1.
const WEIGHTS: usize = 6;

/// Why a shard cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ShardError {
    #[error("it is not a shard")]
    NotAShard,
    #[error("it is version {0} of the shard format, and this program reads up to version {VERSION}: upgrade Lojfer")]
    Newer(u32),
    #[error("it has games of `{0}`, whose rules this program does not know: upgrade Lojfer")]
    UnknownRules(String),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it is larger than a shard may be: {MAX_BYTES} bytes, {MAX_GAMES} games or {MAX_SHARD_PLIES} plies")]
    TooLarge,
    #[error("{0}")]
    Io(io::ErrorKind),
}

const UNPLAYABLE: ShardError = ShardError::Damaged("a game in it cannot be replayed");

/// Encodes games into a shard.
#[derive(Debug, Default)]
pub struct ShardWriter {
    columns: [Vec<u8>; COLUMNS],
    games: usize,
}

/// LEB128: seven bits a byte, the lowest first, with the top bit set on all bytes but the last.
fn write_varint(column: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        column.push(number as u8 | 0x80);
        number >>= 7;
    }
    column.push(number as u8);
}

fn side_code(side: Option<Color>) -> u8 {
    side.map_or(0, |color| 1 + color as u8)
}

/// The start of a game's rules needs no FEN.
fn start_text(start: &Position) -> String {
    let rules = start.rules();
    let fen = if *start == rules.start() { String::new() } else { start.shredder_fen() };
    if rules.is_chess() { fen } else { format!("{rules}{RULES_END}{fen}") }
}

fn read_start(text: &str) -> Result<Position, ShardError> {
    let (rules, fen) = match text.split_once(RULES_END) {
        Some((name, fen)) => (name.parse().map_err(|_| ShardError::UnknownRules(excerpt(name)))?, fen),
        None => (Rules::CHESS, text),
    };
    if fen.is_empty() { Ok(rules.start()) } else { Position::from_fen(fen, rules).map_err(|_| UNPLAYABLE) }
}

impl ShardWriter {
    /// Adds a game.
    ///
    /// # Panics
    /// May panic if the record has an illegal move.
    pub fn push(&mut self, record: &GameRecord) {
        self.games += 1;
        let [headers, ranks, score_high, score_low, draws, levels, weights] = &mut self.columns;
        let fen = start_text(&record.start);
        for number in [record.number, record.opening_plies() as u64, record.positions() as u64, fen.len() as u64] {
            write_varint(headers, number);
        }
        headers.extend(fen.bytes());
        headers.extend([record.end as u8, side_code(record.winner), side_code(record.would_have_resigned)]);

        let mut position = record.start;
        for (ply, &mv) in record.moves.iter().enumerate() {
            let legal = position.legal_moves();
            let rank = |mv: Move| usize::from(legal.iter().map(|&other| u16::from(other < mv)).sum::<u16>());
            write_varint(ranks, rank(mv) as u64);
            if let Some(index) = ply.checked_sub(record.opening_plies()) {
                let Searched { score, draw, weight, .. } = record.searched[index];
                score_high.push((score >> 8) as u8);
                score_low.push(score as u8);
                draws.push(draw);
                weights.push(weight);
                let first = levels.len();
                levels.resize(first + legal.len(), 0);
                for &(mv, level) in record.levels(index) {
                    levels[first + rank(mv)] = level;
                }
            }
            position.play(mv);
        }
    }

    /// Adds the games of another writer, which another thread may have encoded.
    pub fn append(&mut self, other: Self) {
        self.games += other.games;
        for (column, more) in self.columns.iter_mut().zip(other.columns) {
            column.extend(more);
        }
    }

    /// Whether the shard should be finished now, to stay well within what readers take.
    pub fn is_full(&self) -> bool {
        let (plies, bytes) = (self.columns[RANKS].len(), self.columns[LEVELS].len());
        self.games >= MAX_GAMES / 2 || plies >= MAX_SHARD_PLIES / 2 || bytes >= MAX_BYTES / 2
    }

    /// The shard's bytes.
    pub fn finish(self) -> Vec<u8> {
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
        let is_weighted = self.columns[WEIGHTS].iter().any(|&weight| weight != FULL_WEIGHT);
        for column in &self.columns[..if is_weighted { COLUMNS } else { WEIGHTS }] {
            let packed = zstd::bulk::compress(column, ZSTD_LEVEL).expect("compressing in memory does not fail");
            write_varint(&mut bytes, packed.len() as u64);
            bytes.extend(packed);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

/// A compressed column.
struct PackedColumn<'a> {
    bytes: &'a [u8],
    /// As the column states it.
    unpacked_size: u64,
}

/// Reads from the front of some bytes. Each method gives `None` if they run out or are invalid.
struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn count(&mut self) -> Option<usize> {
        self.varint()?.try_into().ok()
    }

    fn side(&mut self) -> Option<Option<Color>> {
        [None, Some(Color::White), Some(Color::Black)].get(usize::from(self.byte()?)).copied()
    }

    fn column(&mut self) -> Option<PackedColumn<'a>> {
        let length = self.count()?;
        let bytes = self.bytes(length)?;
        let unpacked_size = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten()?;
        Some(PackedColumn { bytes, unpacked_size })
    }
}

/// The start of a game's header.
struct Heading<'a> {
    number: u64,
    opening: usize,
    positions: usize,
    start: &'a str,
}

fn read_heading<'a>(headers: &mut Cursor<'a>) -> Option<Heading<'a>> {
    let (number, opening, positions) = (headers.varint()?, headers.count()?, headers.count()?);
    let length = headers.count()?;
    Some(Heading { number, opening, positions, start: str::from_utf8(headers.bytes(length)?).ok()? })
}

fn read_game(heading: &Heading, mut position: Position, columns: &mut [Cursor; COLUMNS]) -> Option<GameRecord> {
    let [headers, ranks, score_high, score_low, draws, levels, weights] = columns;
    let Heading { number, opening, positions, .. } = *heading;
    let mut record = GameRecord::new(number, &Game::new(position));
    record.end = *End::ALL.get(usize::from(headers.byte()?))?;
    record.winner = headers.side()?;
    record.would_have_resigned = headers.side()?;

    let plies = opening.checked_add(positions)?;
    if plies > MAX_PLIES {
        return None;
    }
    for ply in 0..plies {
        let mut legal = position.legal_moves();
        legal.sort_unstable();
        let mv = *legal.get(ranks.count()?)?;
        if ply >= opening {
            let policy = levels.bytes(legal.len())?;
            if policy.iter().max() != Some(&TOP_LEVEL) {
                return None;
            }
            let entries = legal.iter().copied().zip(policy.iter().copied());
            record.policy.extend(entries.filter(|&(_, level)| level > 0));
            record.searched.push(Searched {
                policy_end: record.policy.len().try_into().ok()?,
                score: u16::from_be_bytes([score_high.byte()?, score_low.byte()?]),
                draw: draws.byte()?,
                weight: weights.byte().unwrap_or(FULL_WEIGHT),
            });
        }
        record.moves.push(mv);
        position.play(mv);
    }
    Some(record)
}

/// Checks a shard's magic number, checksum and version, and returns the bytes of its columns.
fn checked_body(bytes: &[u8]) -> Result<&[u8], ShardError> {
    let too_short = ShardError::Damaged("it is empty or cut short");
    let (magic, rest) = bytes.split_first_chunk::<8>().ok_or(too_short.clone())?;
    if magic != MAGIC {
        return Err(ShardError::NotAShard);
    }
    let (version, rest) = rest.split_first_chunk().ok_or(too_short.clone())?;
    let (body, checksum) = rest.split_last_chunk().ok_or(too_short)?;
    if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(*checksum) {
        return Err(ShardError::Damaged("its checksum is wrong"));
    }
    let version = u32::from_le_bytes(*version);
    if version > VERSION {
        return Err(ShardError::Newer(version));
    }
    Ok(body)
}

/// Checks the columns' sizes before it unpacks any.
fn unpack_columns(body: &[u8]) -> Result<Vec<Vec<u8>>, ShardError> {
    const DOES_NOT_UNPACK: ShardError = ShardError::Damaged("a column does not unpack");
    let mut body = Cursor { rest: body };
    let mut packed = Vec::new();
    while packed.len() < WEIGHTS || packed.len() < COLUMNS && !body.rest.is_empty() {
        packed.push(body.column().ok_or(DOES_NOT_UNPACK)?);
    }
    let size = packed.iter().map(|column| column.unpacked_size).fold(0, u64::saturating_add);
    // Each ply takes at least a byte of the ranks.
    if size > MAX_BYTES as u64 || packed[RANKS].unpacked_size > MAX_SHARD_PLIES as u64 {
        return Err(ShardError::TooLarge);
    }
    let unpack = |column: &PackedColumn| zstd::bulk::decompress(column.bytes, column.unpacked_size as usize);
    packed.iter().map(|column| unpack(column).map_err(|_| DOES_NOT_UNPACK)).collect()
}

/// The games in a shard's bytes. Every move in them is checked to be legal.
pub fn decode_shard(bytes: &[u8]) -> Result<Vec<GameRecord>, ShardError> {
    let unpacked = unpack_columns(checked_body(bytes)?)?;
    let mut columns = std::array::from_fn(|column| Cursor { rest: unpacked.get(column).map_or(&[], Vec::as_slice) });
    let mut games = Vec::new();
    while !columns[HEADERS].rest.is_empty() {
        if games.len() == MAX_GAMES {
            return Err(ShardError::TooLarge);
        }
        let heading = read_heading(&mut columns[HEADERS]).ok_or(UNPLAYABLE)?;
        games.push(read_game(&heading, read_start(heading.start)?, &mut columns).ok_or(UNPLAYABLE)?);
    }
    Ok(games)
}

/// The games in a shard's file.
pub fn read_shard(path: &Path) -> Result<Vec<GameRecord>, ShardError> {
    let failed = |error: io::Error| ShardError::Io(error.kind());
    let file = std::fs::File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_BYTES as u64 {
        return Err(ShardError::TooLarge);
    }
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes).map_err(failed)?;
    decode_shard(&bytes)
}
