//! Shards: game records, compressed and checksummed. docs/formats.md specifies them.
//!
//! Like values are stored together, in columns, because that is what compresses. A move is its rank among the legal
//! moves sorted by [`Move::bits`], which does not depend on how moves are generated.

use std::io::{self, Read};
use std::path::Path;

use lojfer_rules::{Color, Game, MAX_PLIES, Move, MoveList, Position};

use crate::record::{FULL_WEIGHT, Searched, TOP_LEVEL};
use crate::{End, GameRecord};

const MAGIC: &[u8; 8] = b"LOJSHARD";
const VERSION: u32 = 1;
/// The most that a shard may take, packed or unpacked, and the most games and plies that it may hold. A writer is full
/// at half of any. A default run's shards unpack to some 20 MB.
const MAX_BYTES: usize = 1 << 29;
const MAX_GAMES: usize = 1 << 19;
const MAX_SHARD_PLIES: usize = 1 << 24;
/// The columns are close to noise, where higher levels find nothing more.
const ZSTD_LEVEL: i32 = 1;
/// The columns before that of the weights, which is left out if they are all 1.
const ALWAYS_THERE: usize = 6;

/// Why a shard cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ShardError {
    #[error("it is not a shard")]
    NotAShard,
    #[error("it is version {0} of the shard format, and this program reads up to version {VERSION}: upgrade Lojfer")]
    Newer(u32),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it is larger than a shard may be: {MAX_BYTES} bytes, {MAX_GAMES} games or {MAX_SHARD_PLIES} plies")]
    TooLarge,
    #[error("{0}")]
    Io(io::ErrorKind),
}

#[derive(Debug, Default)]
struct Columns<T> {
    headers: T,
    ranks: T,
    score_high: T,
    score_low: T,
    draws: T,
    levels: T,
    weights: T,
}

impl<T> Columns<T> {
    fn each(&mut self) -> [&mut T; 7] {
        [
            &mut self.headers,
            &mut self.ranks,
            &mut self.score_high,
            &mut self.score_low,
            &mut self.draws,
            &mut self.levels,
            &mut self.weights,
        ]
    }
}

/// A shard in the making.
#[derive(Debug, Default)]
pub struct ShardWriter {
    columns: Columns<Vec<u8>>,
    games: usize,
}

fn write_number(column: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        column.push(number as u8 | 0x80);
        number >>= 7;
    }
    column.push(number as u8);
}

fn side_code(side: Option<Color>) -> u8 {
    side.map_or(0, |color| 1 + color as u8)
}

impl ShardWriter {
    /// Adds a game.
    ///
    /// # Panics
    /// May panic if the record has an illegal move.
    pub fn push(&mut self, record: &GameRecord) {
        self.games += 1;
        let columns = &mut self.columns;
        let fen = if record.start == Position::default() { String::new() } else { record.start.shredder_fen() };
        for number in [record.number, record.opening_plies() as u64, record.positions() as u64, fen.len() as u64] {
            write_number(&mut columns.headers, number);
        }
        columns.headers.extend(fen.bytes());
        columns.headers.extend([record.end as u8, side_code(record.winner), side_code(record.would_have_resigned)]);

        let mut position = record.start;
        for (ply, &mv) in record.moves.iter().enumerate() {
            let legal = position.legal_moves();
            let rank = |mv: Move| usize::from(legal.iter().map(|&other| u16::from(other < mv)).sum::<u16>());
            write_number(&mut columns.ranks, rank(mv) as u64);
            if let Some(index) = ply.checked_sub(record.opening_plies()) {
                let Searched { score, draw, weight, .. } = record.searched[index];
                columns.score_high.push((score >> 8) as u8);
                columns.score_low.push(score as u8);
                columns.draws.push(draw);
                columns.weights.push(weight);
                let first = columns.levels.len();
                columns.levels.resize(first + legal.len(), 0);
                record.levels(index).iter().for_each(|&(mv, level)| columns.levels[first + rank(mv)] = level);
            }
            position.play(mv);
        }
    }

    /// Adds the games of another shard in the making, which another thread may have encoded.
    #[doc(hidden)]
    pub fn append(&mut self, mut other: Self) {
        self.games += other.games;
        for (column, more) in self.columns.each().into_iter().zip(other.columns.each()) {
            column.append(more);
        }
    }

    /// Whether the shard should be finished now, to stay well within what readers take.
    pub fn is_full(&self) -> bool {
        let Columns { ranks, levels, .. } = &self.columns;
        self.games >= MAX_GAMES / 2 || ranks.len() >= MAX_SHARD_PLIES / 2 || levels.len() >= MAX_BYTES / 2
    }

    /// The shard's bytes.
    pub fn finish(mut self) -> Vec<u8> {
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
        let is_weighted = self.columns.weights.iter().any(|&weight| weight != FULL_WEIGHT);
        for column in self.columns.each().into_iter().take(ALWAYS_THERE + usize::from(is_weighted)) {
            let packed = zstd::bulk::compress(column, ZSTD_LEVEL).expect("compressing in memory does not fail");
            write_number(&mut bytes, packed.len() as u64);
            bytes.extend(packed);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

#[derive(Default)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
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
        self.number()?.try_into().ok()
    }

    fn side(&mut self) -> Option<Option<Color>> {
        [None, Some(Color::White), Some(Color::Black)].get(usize::from(self.byte()?)).copied()
    }

    /// A packed column, and the size that it says it unpacks to.
    fn column(&mut self) -> Option<(&'a [u8], u64)> {
        let packed = self.count().and_then(|length| self.bytes(length))?;
        Some((packed, zstd::zstd_safe::get_frame_content_size(packed).ok()??))
    }
}

fn read_game(columns: &mut Columns<Cursor>) -> Option<GameRecord> {
    let header = &mut columns.headers;
    let (number, opening, positions, fen_length) =
        (header.number()?, header.count()?, header.count()?, header.count()?);
    let fen = str::from_utf8(header.bytes(fen_length)?).ok()?;
    let mut position = if fen.is_empty() { Position::default() } else { fen.parse().ok()? };
    let mut record = GameRecord::new(number, &Game::new(position));
    record.end = *End::ALL.get(usize::from(header.byte()?))?;
    (record.winner, record.would_have_resigned) = (header.side()?, header.side()?);

    for ply in 0..opening.checked_add(positions).filter(|&plies| plies <= MAX_PLIES)? {
        let mut legal: MoveList = position.legal_moves();
        legal.sort_unstable();
        let mv = *legal.get(columns.ranks.count()?)?;
        if ply >= opening {
            let levels = columns.levels.bytes(legal.len()).filter(|levels| levels.iter().max() == Some(&TOP_LEVEL))?;
            record.policy.extend(legal.iter().copied().zip(levels.iter().copied()).filter(|entry| entry.1 > 0));
            record.searched.push(Searched {
                policy_end: record.policy.len().try_into().ok()?,
                score: u16::from_be_bytes([columns.score_high.byte()?, columns.score_low.byte()?]),
                draw: columns.draws.byte()?,
                weight: columns.weights.byte().unwrap_or(FULL_WEIGHT),
            });
        }
        record.moves.push(mv);
        position.play(mv);
    }
    Some(record)
}

/// The games in a shard's bytes. Every move in them is checked to be legal.
pub fn decode_shard(bytes: &[u8]) -> Result<Vec<GameRecord>, ShardError> {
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
    if u32::from_le_bytes(*version) > VERSION {
        return Err(ShardError::Newer(u32::from_le_bytes(*version)));
    }

    let (mut body, mut packed) = (Cursor(body), Vec::new());
    let does_not_unpack = ShardError::Damaged("a column does not unpack");
    while packed.len() < ALWAYS_THERE || packed.len() == ALWAYS_THERE && !body.0.is_empty() {
        packed.push(body.column().ok_or(does_not_unpack.clone())?);
    }
    let size = packed.iter().fold(0, |sum: u64, column| sum.saturating_add(column.1));
    if size > MAX_BYTES as u64 || packed[1].1 > MAX_SHARD_PLIES as u64 {
        return Err(ShardError::TooLarge);
    }
    let unpacked = packed.into_iter().map(|(packed, size)| zstd::bulk::decompress(packed, size as usize));
    let unpacked = unpacked.collect::<Result<Vec<_>, _>>().map_err(|_| does_not_unpack)?;
    let (mut columns, mut games) = (Columns::default(), Vec::new());
    columns.each().into_iter().zip(&unpacked).for_each(|(cursor, column)| *cursor = Cursor(column));
    while !columns.headers.0.is_empty() {
        if games.len() == MAX_GAMES {
            return Err(ShardError::TooLarge);
        }
        games.push(read_game(&mut columns).ok_or(ShardError::Damaged("a game in it cannot be replayed"))?);
    }
    Ok(games)
}

/// The games in a shard's file.
pub fn read_shard(path: &Path) -> Result<Vec<GameRecord>, ShardError> {
    let failed = |error: io::Error| ShardError::Io(error.kind());
    let (file, mut bytes) = (std::fs::File::open(path).map_err(failed)?, Vec::new());
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_BYTES as u64 {
        return Err(ShardError::TooLarge);
    }
    file.take(size).read_to_end(&mut bytes).map_err(failed)?;
    decode_shard(&bytes)
}
