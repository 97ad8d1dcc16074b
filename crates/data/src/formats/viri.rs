//! viriformat: a game as its first searched position, and each move from there with White's centipawns.

use std::io::{self, BufRead};

use lojfer_rules::{Bitboard, Color, Game, MAX_PLIES, Move, Piece, Position, Role, Square};
use viriformat::chess::board::Board;
use viriformat::chess::chessmove::Move as ViriMove;
use viriformat::dataformat::Game as ViriGame;

use super::{Unchecked, conclude, half_points, value_of, white_centipawns, winner, winner_of_half_points};
use crate::GameRecord;

const HEADER_BYTES: usize = 32;
const MOST_PIECES: usize = 32;
/// The code of a rook that may still castle.
const CASTLING_ROOK: u8 = 6;

/// The squares as in ours, then two bits for a promotion's piece and two for the kind of move.
fn bits(mv: Move) -> u16 {
    let squares = (mv.from().index() | mv.to().index() << 6) as u16;
    match mv.promotion() {
        Some(role) => squares | (role as u16 - 1) << 12 | 3 << 14,
        None => squares | u16::from(mv.is_en_passant()) << 14 | u16::from(mv.is_castle()) << 15,
    }
}

/// Returns how many positions it has added.
pub(crate) fn write(record: &GameRecord, out: &mut Vec<u8>) -> Result<u64, String> {
    let (opening, moves) = record.moves().split_at(record.opening_plies());
    let start = opening.iter().fold(*record.start(), |position, &mv| position.after(mv));
    if start.occupied().len() > MOST_PIECES || start.fullmove_number() > i16::MAX as u32 {
        return Err(format!("it has more than {MOST_PIECES} pieces, or too high a move number"));
    }
    let mut board = Board::new();
    board.set_from_fen(&start.shredder_fen(), true).map_err(|error| error.to_string())?;
    let mut game =
        ViriGame { initial_position: board.to_marlinformat(0, half_points(winner(record)), 0), moves: Vec::new() };
    for (index, &mv) in moves.iter().enumerate() {
        game.add_move(ViriMove::from_raw(bits(mv)).expect("a move has two squares"), white_centipawns(record, index));
    }
    game.serialise_into(out).expect("memory takes all");
    Ok(moves.len() as u64)
}

/// Reads one game's bytes.
pub(crate) fn split(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut limited = io::Read::take(input, (HEADER_BYTES + 4 * (MAX_PLIES + 1)) as u64);
    ViriGame::deserialise_fast_into_buffer(&mut limited, bytes)
}

/// The crate's own unpacking panics on damaged data, so the header is read here.
fn start_of(header: &[u8; HEADER_BYTES]) -> Result<Position, String> {
    let occupied = Bitboard(u64::from_le_bytes(std::array::from_fn(|index| header[index])));
    if occupied.len() > MOST_PIECES {
        return Err(format!("it has more than {MOST_PIECES} pieces"));
    }
    let mut start = Unchecked::new(Vec::new(), Color::ALL[usize::from(header[24] >> 7)]);
    for (index, square) in occupied.into_iter().enumerate() {
        let code = header[8 + index / 2] >> (4 * (index % 2)) & 15;
        let role = match code & 7 {
            CASTLING_ROOK => {
                start.castling_rooks |= Bitboard::from(square);
                Role::Rook
            }
            other => *Role::ALL.get(usize::from(other)).ok_or("it has an unknown kind of piece")?,
        };
        start.pieces.push((square, Piece { color: Color::ALL[usize::from(code >> 3)], role }));
    }
    start.en_passant = Some(header[24] & 127).filter(|&index| index < 64).map(Square::new);
    start.halfmove_clock = header[25];
    start.fullmove_number = u16::from_le_bytes([header[26], header[27]]);
    start.check()
}

/// The game in bytes that [`split`] gave.
pub(crate) fn read(bytes: &[u8]) -> Result<GameRecord, String> {
    let header = bytes.first_chunk().ok_or("it is cut short")?;
    let mut game = Game::new(start_of(header)?);
    let mut record = GameRecord::new(0, &game);
    for entry in bytes[HEADER_BYTES..].as_chunks::<4>().0.iter().take_while(|entry| **entry != [0; 4]) {
        let wanted = u16::from_le_bytes([entry[0], entry[1]]);
        let mv = game.position().legal_moves().into_iter().find(|&mv| bits(mv) == wanted);
        let mv = mv.ok_or_else(|| format!("its move {} is illegal", game.moves().len() + 1))?;
        record.push(mv, value_of(i16::from_le_bytes([entry[2], entry[3]]).into(), game.position().turn()), &[]);
        game.play(mv);
    }
    conclude(&mut record, &game, winner_of_half_points(header[30])?);
    Ok(record)
}
